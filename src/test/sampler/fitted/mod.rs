//! A law of y learnt from a large separate sample (Remark 2.2 of Shi, Drton and Han).
//!
//! Regressions give each row a centre and a spread. A row then draws y from the reference rows
//! that are nearest in those and in `given`, each shifted by the difference of the centres.

mod checks;
mod coverage;
mod donors;
mod drift;
mod response;
mod summary;

use std::sync::Arc;

pub use donors::Donors;

use crate::base::error::{require, require_rows};
use crate::base::memory::require_memory;
use crate::base::parallel::join;
use crate::base::{Monitor, Result, Warning};
use crate::data::schema::Schema;
use crate::data::{Column, Table};
use crate::numeric::sums::{mean_magnitude, sum_pairs};
use coverage::{Coverage, known_values};
use donors::Index;
use drift::Drift;
use response::ReferenceValues;
use summary::{Summary, mean_variance};

/// Below this share of the variance, residuals may be no more than the error of the fit.
const LITTLE_NOISE: f64 = 3e-3;
/// With less noise than this, the normal scores may stretch it far more in some rows than in others. So y's
/// own units are tried too (`nearly determined`).
const SMALL_NOISE: f64 = 0.15;
const FEWEST_ROWS: usize = 100;
const ROWS_PER_COLUMN: usize = 10;
/// Reference rows for each tested row. Their noise adds the reciprocal to a statistic's variance.
const LEAST_RATIO: usize = 2;
const ADVISED_RATIO: usize = 10;

/// Options for learning the law of y given `given` from a reference sample, which needs no x.
///
/// ```
/// use condep::{Crt, sampler::Fitted, simulate::Rotation};
/// let (reference, sample) = (Rotation::new(0.5).sample(4000, 1)?, Rotation::new(0.5).sample(200, 2)?);
/// let law = Fitted::new().fit(&reference.given, &reference.y)?;
/// let sampler = law.sampler(&sample.given, &sample.y, &Default::default())?;
/// assert!(Crt::new(3).test(&sample.x, &sample.y, &sample.given, &sampler)?.pvalue < 0.01);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Fitted {
    monitor: Monitor,
}

/// What [`Fitted`] has learnt. One law serves any number of samples.
pub struct Law {
    response: Arc<ReferenceValues>,
    schema: Schema,
    coverage: Coverage,
    summary: Summary,
    index: Index,
    /// The share of the variance of y's scores that is left in the residuals.
    unexplained: f64,
    missed_share: f64,
    /// How many times as large the residuals of new rows are as those of the donors.
    optimism: f64,
}

impl Fitted {
    /// The built-in regression. To use another, add its out-of-sample predictions to `given`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets another thread watch or cancel the work.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone() }
    }

    /// Learns the law from the reference rows.
    ///
    /// # Errors
    ///
    /// If there are fewer than 100 rows or than 10 for each column, if a value is infinite, or if
    /// y has more than 9 unordered classes.
    pub fn fit(&self, given: &Table, y: &Column) -> Result<Law> {
        let (rows, width, monitor) = (y.len(), given.width(), &self.monitor);
        given.require_length("given", rows)?;
        let purpose = format!("Fitted with {width} columns in given");
        require_rows(&purpose, rows, FEWEST_ROWS.max(ROWS_PER_COLUMN * width))?;
        require_memory("the fitted law", rows as f64 * (16 * width + 400) as f64)?;
        given.require_finite("given")?;
        y.require_complete("y", None)?;
        y.require_finite("y", None)?;
        let schema = Schema::of(given);
        let coded = schema.code_original(given);
        let attempt = |response: ReferenceValues| -> Result<_> {
            monitor.expect(2);
            let scores: Vec<_> =
                response.scores.iter().map(|score| response.by_row(score)).collect();
            let (summary, position, residuals) = Summary::fit(&coded, &response, &scores, monitor)?;
            Ok((response, scores, summary, position, residuals))
        };
        monitor.expect(1);
        let mut best = attempt(ReferenceValues::new(y)?)?;
        let noise = mean_variance(&best.4);
        if let Some((own, log_slope)) =
            (noise < SMALL_NOISE).then(|| best.0.in_own_units(noise)).flatten()
        {
            // The scale with the higher Laplace likelihood, counting the Jacobian of the scores.
            let other = attempt(own)?;
            if mean_magnitude(&other.4[0]) * libm::exp(log_slope) < mean_magnitude(&best.4[0]) {
                best = other;
            }
        }
        let (response, scores, summary, position, mut residuals) = best;
        // Draws keep the smaller residuals that each row's own part in the fit gives, as they then have
        // the variance of y. The tested rows have no such part.
        let seen =
            sum_pairs(&scores[0], &position.centres[0], |score, centre| (score - centre).abs());
        let optimism =
            (mean_magnitude(&residuals[0]) * rows as f64 / seen.max(f64::MIN_POSITIVE)).max(1.0);
        let (left, total) = (mean_variance(&residuals), mean_variance(&scores));
        let unexplained = if total > 0.0 { left / total } else { 0.0 };
        if unexplained < LITTLE_NOISE {
            // The large errors of a few extreme rows would hide what all the others show.
            residuals.iter_mut().flatten().for_each(|residual| *residual = residual.signum());
        }
        let (index, missed_share) = join(
            20 * rows,
            || {
                Index::new(
                    &summary.axes(&position),
                    position.centres[0].clone(),
                    &response,
                    monitor,
                )
            },
            || checks::missed_share(&position.ranks, &residuals, monitor),
        );
        monitor.advance(1)?;
        Ok(Law {
            response: Arc::new(response),
            coverage: Coverage::new(&schema, given),
            schema,
            summary,
            index: index?,
            unexplained,
            missed_share: missed_share?,
            optimism,
        })
    }
}

impl Law {
    /// The sampler for the rows of a sample under test.
    ///
    /// A column that held labels in the reference sample must come from [`Column::from_labels`] in
    /// both samples, or here from [`match_labels`](super::match_labels).
    /// Labels of y are drawn as those codes, and integers beyond 2⁵³ as their distance from
    /// the least. See [`Fitted`] for an example.
    ///
    /// # Errors
    ///
    /// If the test would not hold its level: the reference sample is less than twice as large,
    /// the regression has missed too much, or `y` plainly follows another law.
    pub fn sampler(&self, given: &Table, y: &Column, monitor: &Monitor) -> Result<Donors> {
        let (rows, response) = (y.len(), &self.response);
        given.require_length("given", rows)?;
        y.require_complete("y", None)?;
        require_rows("a test", rows, 2)?;
        let purpose = format!("the reference sample of Fitted, for a test of {rows} rows,");
        require_rows(&purpose, response.rows(), LEAST_RATIO * rows)?;
        let (schema, name) = (&self.schema, y.describe("y", None));
        let coded = schema.code(given, "given")?;
        given.require_finite("given")?;
        self.coverage.require(schema, given)?;
        let observed = known_values(response.coding.code(y, &name)?, &name)?;
        let mut donors = Donors::new(response, observed);

        // What the fit has missed can shift a statistic by this many standard errors.
        let is_biased = self.missed_share * (rows as f64).sqrt() > 0.5;
        if self.unexplained < if is_biased { LITTLE_NOISE } else { 1e-5 } {
            donors.warnings.push(Warning::NoNoiseToDraw);
            return Ok(donors);
        }
        require!(
            !is_biased,
            "Fitted cannot learn how y depends on given well enough for a test of {rows} rows: \
             about {:.0}% of what it takes for noise is a function of given. Pass a regressor \
             that suits the data, test fewer rows, or use ci_test",
            100.0 * self.missed_share
        );
        let (position, gains) = self.summary.locate(&coded, rows, monitor)?;
        donors.drift = Drift { gains, reference_rows: response.rows() };
        let axes = self.summary.axes(&position);
        donors.fill(&self.index, &axes, &position.centres[0], monitor)?;
        if !y.is_constant() {
            self.require_agreement(&donors.observed, &donors.pools, &axes)?;
        }
        if response.rows() < ADVISED_RATIO * rows {
            donors.warnings.push(Warning::SmallReference { reference: response.rows(), rows });
        }
        Ok(donors)
    }

    /// The law of y given `given` is the same under the null and the alternative, so checking it
    /// on the tested rows costs no power.
    fn require_agreement(&self, observed: &[f64], pools: &[u32], axes: &[Vec<f64>]) -> Result<()> {
        const SURE: f64 = 5.5;
        let response = &self.response;
        let positions: Vec<_> = observed.iter().map(|&value| response.position_of(value)).collect();
        let departure =
            |scores: &Vec<f64>| checks::departure(&positions, pools, scores, axes, self.optimism);
        let inflation = (1.0 + observed.len() as f64 / response.rows() as f64).sqrt();
        let worst = response.scores.iter().map(departure).fold(0.0, f64::max) / inflation;
        require!(
            worst < SURE,
            SamplerMismatch,
            "y does not follow the law that Fitted learnt (it is {worst:.0} standard errors away); \
             both samples must come from one population, in the same units, and the reference must be \
             large enough to learn from. Otherwise use ci_test"
        );
        Ok(())
    }
}
