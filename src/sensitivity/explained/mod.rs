//! How much x tells about y, with an interval: one minus a ratio of two held-out losses.
//!
//! Names in brackets are the problems that need each part. Search for them in `tests/python/sensitivity/`.

mod confirm;
mod contrast;
mod copies;
mod cross_fit;
mod donors;
mod evidence;
mod outcome;
mod sample;
mod share;

use std::sync::Arc;

use crate::base::error::require;
use crate::base::{Monitor, Result, Warning};
use crate::data::{Column, Table};
use crate::infer::Adjustment;
use crate::numeric::chunks::map_jobs;
use crate::regress::Regressor;
use crate::test::ci_test::CiTest;
use confirm::{SecondOpinion, rivals};
use contrast::{FullFit, Refit};
pub use outcome::Measure;
use sample::FoldedSample;
pub use share::ExplainedShare;

/// Options for the share of what `given` leaves unexplained in y that x explains.
///
/// y may be numbers, labels or several columns, which then count equally. The result ignores the
/// order of the rows and the number of threads.
///
/// ```
/// use condep::rand::RngExt;
/// use condep::{Column, Explained, Measure, Table};
/// let mut rng = condep::stream(1, 0);
/// let [a, b, noise] = [(); 3].map(|()| Vec::from_iter((0..2000).map(|_| rng.random::<f64>())));
/// let y = Table::from(Column::real(Vec::from_iter((0..2000).map(|i| 2.0 * a[i] + noise[i])))?);
/// let x = Table::new([Column::real(a)?, Column::real(b)?])?;
/// let (options, nothing) = (Explained::new().measure(Measure::Variance), Table::default());
/// let (low, high) = options.compute(&x, &y, &nothing)?.share.confidence_interval(0.99)?;
/// assert!(low < 0.8 && 0.8 < high && high - low < 0.1);
/// let each = options.importance(&x, &y, &nothing, None)?;
/// assert!(each.qvalues[0] < 0.001 && each.qvalues[1] > 0.1);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Explained {
    measure: Measure,
    clusters: Option<Column>,
    learner: Option<Arc<dyn Regressor>>,
    monitor: Monitor,
}

/// What x explains.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ExplainedResult {
    /// The estimate, with its uncertainty.
    pub share: ExplainedShare,
    /// The number of rows.
    pub n: usize,
    /// Doubts about the data.
    pub warnings: Vec<Warning>,
}

/// What each column or group of x explains, given all the others.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImportanceResult {
    /// The estimate for each, with its uncertainty.
    pub shares: Vec<ExplainedShare>,
    /// Their p-values, adjusted for the false discovery rate.
    pub qvalues: Vec<f64>,
    /// Sets of near-copies, by position in `shares`, that tell about y but hide each other. Each is
    /// best made one group.
    pub hidden: Vec<Vec<usize>>,
    /// The number of rows.
    pub n: usize,
    /// Doubts about the data.
    pub warnings: Vec<Warning>,
}

impl Explained {
    /// ξ, by the built-in learner, for independent rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what is to be explained in y.
    pub fn measure(self, measure: Measure) -> Self {
        Self { measure, ..self }
    }

    /// Lets rows with equal values of `clusters` depend on each other. The share is then that for a
    /// new cluster.
    pub fn clusters(self, clusters: &Column) -> Self {
        Self { clusters: Some(clusters.clone()), ..self }
    }

    /// Fits y by `learner`, in place of the built-in [`Learner`](crate::Learner).
    pub fn learner(self, learner: impl Regressor + 'static) -> Self {
        Self { learner: Some(Arc::new(learner)), ..self }
    }

    /// Lets another thread watch or cancel the work.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Estimates the share. A `given` with no columns conditions on nothing.
    ///
    /// # Errors
    ///
    /// With fewer than 20 rows or 10 clusters, if y is constant or has missing rows, or if a value is
    /// infinite. ξ allows that in y.
    pub fn compute(&self, x: &Table, y: &Table, given: &Table) -> Result<ExplainedResult> {
        let sample = self.sample([x, y, given])?;
        self.monitor.expect(FullFit::STEPS * if given.width() == 0 { 1 } else { 2 });
        let columns = Vec::from_iter(0..x.width());
        let fit = FullFit::new(&sample, &self.monitor)?;
        let contrast = fit.contrast(&columns, Refit::Always)?;
        let share =
            self.opinion(&fit, [x, y, given]).confirm(contrast.share, &columns, Vec::new)?;
        let warning = (fit.is_determined(&contrast, &share))
            .then_some(Warning::NearlyDetermined { unexplained: contrast.unexplained });
        let warnings = sample.warnings.iter().cloned().chain(warning).collect();
        Ok(ExplainedResult { share, n: sample.rows, warnings })
    }

    /// Estimates the share of each column of x, or of each of some `groups` of their positions, given
    /// all other columns of x and `given`.
    ///
    /// # Errors
    ///
    /// As [`compute`](Self::compute), and if a group is empty or names a column that x lacks.
    pub fn importance(
        &self,
        x: &Table,
        y: &Table,
        given: &Table,
        groups: Option<&[Vec<usize>]>,
    ) -> Result<ImportanceResult> {
        let singles = || (0..x.width()).map(|column| vec![column]).collect();
        let mut groups = groups.map_or_else(singles, <[_]>::to_vec);
        for (at, group) in groups.iter_mut().enumerate() {
            require!(!group.is_empty(), BadOption, "group {at} has no columns");
            x.pick(group)?;
            group.sort_unstable();
        }
        let sample = self.sample([x, y, given])?;
        self.monitor.expect(FullFit::STEPS + groups.len());
        let fit = FullFit::new(&sample, &self.monitor)?;
        let contrasts = map_jobs(groups.len(), sample.inputs.job_size(), |at| {
            self.monitor.advance(1).and_then(|()| fit.contrast(&groups[at], Refit::IfMisled))
        });
        let contrasts = contrasts.into_iter().collect::<Result<Vec<_>>>()?;
        let opinion = self.opinion(&fit, [x, y, given]);
        let shares = map_jobs(groups.len(), sample.inputs.job_size(), |at| {
            opinion.confirm(contrasts[at].share, &groups[at], || rivals(at, &groups, &contrasts))
        });
        let shares = shares.into_iter().collect::<Result<Vec<_>>>()?;
        let pvalues = Vec::from_iter(shares.iter().map(|share| share.pvalue));
        let qvalues = Adjustment::BenjaminiHochberg.apply(&pvalues)?;
        let hidden = copies::hidden_sets(&fit, &sample.inputs, &groups, &contrasts, &qvalues)?;
        let mut unstable =
            (0..groups.len()).filter(|&at| fit.is_determined(&contrasts[at], &shares[at]));
        let doubt = unstable.next().map(|at| Warning::DeterminedWithout {
            column: x.describe("x", groups[at][0]),
            unexplained: contrasts[at].unexplained,
            count: 1 + unstable.count(),
        });
        let warnings = sample.warnings.iter().cloned().chain(doubt).collect();
        Ok(ImportanceResult { shares, qvalues, hidden, n: sample.rows, warnings })
    }

    fn opinion<'a>(&self, fit: &'a FullFit, tables: [&'a Table; 3]) -> SecondOpinion<'a> {
        let test = CiTest::new().monitor(&self.monitor.quiet());
        SecondOpinion { fit, test: self.clusters.iter().fold(test, CiTest::clusters), tables }
    }

    fn sample(&self, tables: [&Table; 3]) -> Result<FoldedSample> {
        let (clusters, learner) = (self.clusters.as_ref(), self.learner.clone());
        FoldedSample::new(tables, clusters, self.measure, learner, &self.monitor)
    }
}
