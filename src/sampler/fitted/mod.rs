//! A law of y learnt from a large separate sample (Remark 2.2 of Shi, Drton and Han).
//!
//! Regressions give each row a centre and a spread. A row then draws y from the reference rows
//! that are nearest in those and in `given`, each shifted by the difference of the centres.

mod checks;
mod model;
mod predictors;
mod regression;
mod response;
mod screen;
mod variable;

use std::sync::Arc;

use rand::Rng;
use rayon::prelude::*;

pub use predictors::match_labels;

use super::{Draw, Sampler, require_length};
use crate::error::{require, require_memory, require_rows};
use crate::neighbors::tree::{MOST_AXES, Tree};
use crate::rng::mix;
use crate::{Column, Monitor, Result, Table, Warning};
use model::{Centre, Stage};
use predictors::Predictors;
use regression::{Loss, by_importance};
use response::Response;
use variable::Variable;

/// The whole range of a column counts as this many standard deviations of the noise. Nearness in
/// `given` mends what the regression has missed.
const RANK_WEIGHT: f64 = 2.5;
/// Below this share of the variance, residuals may be no more than the error of the splines.
const LITTLE_NOISE: f64 = 3e-3;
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
    response: Arc<Response>,
    predictors: Predictors,
    summary: Summary,
    /// The first centre of each reference row.
    centres: Vec<f64>,
    /// Disjoint parts of the reference sample. Rows that are near each other mostly draw from
    /// different parts, since shared donors would make their draws look related.
    parts: Vec<Tree>,
    /// The share of the variance of y's scores that is left in the residuals.
    unexplained: f64,
    missed_share: f64,
}

/// What places a row among the reference rows.
struct Summary {
    centres: Vec<Centre>,
    spread: Option<Stage>,
    /// The root mean square of the residuals, which is the unit of centres and spreads.
    unit: f64,
    /// The variables, the most important first.
    leading: Vec<usize>,
}

impl Summary {
    fn ranks(&self, variables: &[Variable], count: usize) -> Vec<Vec<f64>> {
        let ranks = |&at: &usize| variables[at].knots.ranks(variables[at].places);
        self.leading.iter().take(count).map(ranks).collect()
    }

    fn axes(&self, all: &[Variable], centres: &[Vec<f64>], m: &Monitor) -> Result<Vec<Vec<f64>>> {
        let spread = self.spread.as_ref().map(|spread| spread.predict(all, &centres[0], m));
        let spread = spread.transpose()?;
        let scaled = |axis: &Vec<f64>, weight: f64| -> Vec<f64> {
            axis.iter().map(|value| weight * value.clamp(-5.0, 5.0) / self.unit).collect()
        };
        let mut axes: Vec<_> = centres.iter().map(|centre| scaled(centre, 1.0)).collect();
        axes.extend(spread.map(|spread| scaled(&spread, 2.0)));
        let mut ranks = self.ranks(all, MOST_AXES - axes.len());
        // Classes cannot be shifted, so their donors must agree more closely in their chances.
        let weight = if self.spread.is_some() { RANK_WEIGHT } else { 1.0 };
        ranks.iter_mut().flatten().for_each(|rank| *rank *= weight);
        axes.extend(ranks);
        Ok(axes)
    }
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
        y.require_finite("y", None)?;
        let response = Response::new(y)?;
        monitor.expect(response.scores.len() + 2);
        let scores: Vec<_> = response.scores.iter().map(|score| response.by_row(score)).collect();
        let (predictors, places) = Predictors::new(given, &scores[0]);
        let variables = predictors.variables(&places);

        let (mut models, mut centres, mut residuals) = (Vec::new(), Vec::new(), Vec::new());
        let loss = if response.has_spread { Loss::Squares } else { Loss::Chances };
        for score in &scores {
            let raw = response.has_spread.then(|| y.shifted_floats());
            let model = Centre::fit(&variables, raw.as_deref(), score, loss, monitor)?;
            let centre = model.predict(&variables, rows, monitor)?;
            residuals.push(score.iter().zip(&centre).map(|(s, c)| s - c).collect::<Vec<_>>());
            models.push(model);
            centres.push(centre);
            monitor.advance(1)?;
        }
        let sizes: Vec<_> = residuals[0].iter().map(|residual| residual.abs()).collect();
        let fit_spread = || Stage::fit(&variables, &centres[0], &sizes, Loss::Squares, monitor);
        let spread = response.has_spread.then(fit_spread).transpose()?;
        monitor.advance(1)?;

        let stages = || models.iter().flat_map(|model| &model.stages).chain(&spread);
        let importance = |at: usize| stages().map(|stage| stage.regression.importance[at]).sum();
        let leading = by_importance(&(0..variables.len()).map(importance).collect::<Vec<_>>());
        let (left, total) = (mean_variance(&residuals), mean_variance(&scores));
        let unexplained = if total > 0.0 { left / total } else { 0.0 };
        if unexplained < LITTLE_NOISE {
            // The few rows beyond the last knots would hide what all the others show.
            residuals.iter_mut().flatten().for_each(|residual| *residual = residual.signum());
        }
        let summary = Summary { centres: models, spread, unit: left.sqrt().max(1e-3), leading };
        let axes = summary.axes(&variables, &centres, monitor)?;
        let (parts, missed_share) = rayon::join(
            || parts(&axes, &response, monitor),
            || checks::missed_share(&summary.ranks(&variables, MOST_AXES), &residuals, monitor),
        );
        monitor.advance(1)?;
        Ok(Law {
            response: Arc::new(response),
            summary,
            centres: centres.swap_remove(0),
            parts: parts?,
            unexplained,
            missed_share: missed_share?,
            predictors,
        })
    }
}

/// The built-in regression's fitted values, for the rows that it is fitted on.
pub(crate) fn fitted_centres(given: &Table, score: &[f64], monitor: &Monitor) -> Result<Vec<f64>> {
    let (predictors, places) = Predictors::new(given, score);
    let variables = predictors.variables(&places);
    Centre::fit(&variables, None, score, Loss::Squares, monitor)?.predict(
        &variables,
        score.len(),
        monitor,
    )
}

fn mean_variance(columns: &[Vec<f64>]) -> f64 {
    let variance = |values: &Vec<f64>| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64
    };
    columns.iter().map(variance).sum::<f64>() / columns.len() as f64
}

/// The base-2 logarithm of the number of donors for each row.
///
/// Chance in the choice of donors both moves a row's law and narrows it. Classes suffer most from
/// that, and get more.
fn donor_bits(response: &Response) -> u32 {
    match response.rows() {
        rows if !response.has_spread => ((2 * rows.isqrt()).ilog2() + 1).min(8),
        ..2048 => 5,
        _ => 6,
    }
}

/// Which of `count` parts a row belongs to. A hash, as the rows may be in a periodic order.
fn part_of(row: usize, count: usize) -> usize {
    (mix(row as u64) % count as u64) as usize
}

/// So many parts that a row's donors are spread over its 2√N nearest reference rows.
fn parts(axes: &[Vec<f64>], response: &Response, monitor: &Monitor) -> Result<Vec<Tree>> {
    let rows = response.rows();
    let count = ((2 * rows.isqrt()) >> donor_bits(response)).max(1);
    let mut members = vec![Vec::new(); count];
    (0..rows).for_each(|row| members[part_of(row, count)].push(row as u32));
    members
        .into_par_iter()
        .map(|rows| monitor.check().and_then(|()| Tree::new(axes, rows)))
        .collect()
}

impl Law {
    /// The sampler for the rows of a sample under test.
    ///
    /// A column that held labels in the reference sample must come from [`match_labels`], here
    /// only. Labels of y are drawn as those codes, and integers beyond 2⁵³ as their distance from
    /// the least. See [`Fitted`] for an example.
    ///
    /// # Errors
    ///
    /// If the test would not hold its level: the reference sample is less than twice as large,
    /// the regression has missed too much, or `y` plainly follows another law.
    pub fn sampler(&self, given: &Table, y: &Column, monitor: &Monitor) -> Result<Donors> {
        let (rows, response) = (y.len(), &self.response);
        given.require_length("given", rows)?;
        require_rows("a test", rows, 2)?;
        let purpose = format!("the reference sample of Fitted, for a test of {rows} rows,");
        require_rows(&purpose, response.rows(), LEAST_RATIO * rows)?;
        let places = self.predictors.place(given)?;
        let observed = response.coding.later(y, &y.describe("y", None))?;
        let bits = donor_bits(response);
        let mut donors = Donors {
            response: response.clone(),
            pools: Vec::new(),
            bits,
            observed,
            warnings: Vec::new(),
        };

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
             that suits the data, supply more reference rows, or use ci_test",
            100.0 * self.missed_share
        );
        let axes = self.fill(&mut donors, &self.predictors.variables(&places), monitor)?;
        if !y.is_constant() {
            self.require_agreement(&donors.observed, &donors.pools, &axes)?;
        }
        if response.rows() < ADVISED_RATIO * rows {
            donors.warnings.push(Warning::SmallReference { reference: response.rows(), rows });
        }
        Ok(donors)
    }

    /// Finds each row's donors, and returns the axes along which they were sought.
    fn fill(&self, donors: &mut Donors, all: &[Variable], m: &Monitor) -> Result<Vec<Vec<f64>>> {
        let (rows, size) = (donors.observed.len(), 1 << donors.bits);
        require_memory("the donors of each row", rows as f64 * (4 * size + 200) as f64)?;
        let predict = |centre: &Centre| centre.predict(all, rows, m);
        let centres = self.summary.centres.iter().map(predict).collect::<Result<Vec<_>>>()?;
        let axes = self.summary.axes(all, &centres, m)?;
        m.expect(rows);
        donors.pools = vec![0; rows * size];
        donors.pools.par_chunks_mut(size).enumerate().try_for_each(|(row, pool)| {
            let nearest = self.parts[part_of(row, self.parts.len())].nearest(&axes, row, size);
            let shift = |donor: usize| (donor, centres[0][row] - self.centres[donor]);
            let phase = (mix(row as u64) >> 32) as f64 / (1_u64 << 32) as f64;
            self.response.write_shifted(&nearest.map(shift).collect::<Vec<_>>(), phase, pool);
            m.advance(1)
        })?;
        Ok(axes)
    }

    /// The law of y given `given` is the same under the null and the alternative, so checking it
    /// on the tested rows costs no power.
    fn require_agreement(&self, observed: &[f64], pools: &[u32], axes: &[Vec<f64>]) -> Result<()> {
        const SURE: f64 = 5.5;
        let response = &self.response;
        let positions: Vec<_> = observed.iter().map(|&value| response.position_of(value)).collect();
        let departure = |scores: &Vec<f64>| checks::departure(&positions, pools, scores, axes);
        let inflation = (1.0 + observed.len() as f64 / response.rows() as f64).sqrt();
        let worst = response.scores.iter().map(departure).fold(0.0, f64::max) / inflation;
        require!(
            worst < SURE,
            "y does not follow the law that Fitted learnt (it is {worst:.0} standard errors away); \
             both samples must come from one population, in the same units. Otherwise use ci_test"
        );
        Ok(())
    }
}

/// Draws each row's y from the reference rows that resemble it. Made by [`Law::sampler`].
#[derive(Clone)]
pub struct Donors {
    response: Arc<Response>,
    /// 2^`bits` positions for each row; none if y has no noise, when draws repeat the observed y.
    pools: Vec<u32>,
    bits: u32,
    observed: Vec<f64>,
    warnings: Vec<Warning>,
}

impl Sampler for Donors {
    fn draw(&self, mut draw: Draw<'_>, y: &mut [f64]) -> Result<()> {
        if self.pools.is_empty() {
            y.copy_from_slice(&self.observed);
        }
        let (size, per_word) = (1 << self.bits, (u64::BITS / self.bits) as usize);
        for (values, pools) in y.chunks_mut(per_word).zip(self.pools.chunks(per_word * size)) {
            let mut word = draw.rng.next_u64();
            for (value, pool) in values.iter_mut().zip(pools.chunks_exact(size)) {
                *value = self.response.sorted[pool[word as usize & (size - 1)] as usize];
                word >>= self.bits;
            }
        }
        Ok(())
    }

    fn check(&self, observed: &Column) -> Result<()> {
        require_length("given", self.observed.len(), observed.len())
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
