//! The conditional randomization test of Candès, Fan, Janson and Lv (2018), "Panning for gold:
//! 'model-X' knockoffs for high dimensional controlled variable selection".
//!
//! y is redrawn from its law given the conditioning columns, and the observed statistic is ranked
//! among those of the draws. The test is exact for any statistic and any n if that law is right.

mod adaptive;
mod graphs;

pub use super::resampling::{
    CrtResult, Draws, Evaluator, Mismatch, Plan, Statistic, draws, pvalue, require_like_draws,
};

use super::binned::{BinnedStatistic, Canonical};
use super::sampler::Sampler;
use crate::base::error::require;
use crate::base::{Monitor, Result};
use crate::data::{Column, Scale, Table};
use crate::measure::Problem;
use crate::neighbors::require_neighbors;
use graphs::GraphStatistic;

/// A built-in statistic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Builtin {
    /// The most striking of ξ at several k and of score correlations, as −log₁₀ of its weighted
    /// normal tail. It has power against both smooth and oscillating dependence.
    #[default]
    Adaptive,
    /// ξ, as in Shi, Drton and Han (2024). It is 0 for a draw that leaves nothing to explain.
    Xi {
        /// The number of neighbours.
        k: usize,
    },
    /// The statistic of [`BinnedTest`](crate::BinnedTest), which uses ranks under any scale.
    Binned {
        /// The Hölder exponent, usually 1. A smaller one gives more bins.
        smoothness: f64,
    },
}

/// Options for the conditional randomization test of "y is independent of x given `given`".
///
/// ```
/// use condep::{Column, Crt, Table, rand::RngExt, sampler::Bernoulli};
/// let mut rng = condep::stream(1, 0);
/// let mut uniform = || (0..300).map(|_| rng.random()).collect::<Vec<f64>>();
/// let (x, risk) = (uniform(), uniform());
/// // Given the risk alone, y is Bernoulli with that probability; but x decides it.
/// let y = Column::integer(x.iter().zip(&risk).map(|(x, risk)| (x < risk).into()).collect::<Vec<_>>())?;
/// let sampler = Bernoulli::new(risk.clone())?;
/// let (x, given) = (Table::from(Column::real(x)?), Table::from(Column::real(risk)?));
/// assert_eq!(Crt::new(7).test(&x, &y, &given, &sampler)?.pvalue, 0.001);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Crt {
    seed: u64,
    statistic: Builtin,
    n_resamples: usize,
    scale: Scale,
    monitor: Monitor,
}

impl Crt {
    /// The adaptive statistic, 999 draws and the rank scale. `seed` fixes the draws.
    pub fn new(seed: u64) -> Self {
        let (statistic, scale, monitor) = Default::default();
        Self { seed, statistic, n_resamples: 999, scale, monitor }
    }

    /// Chooses among the built-in statistics.
    pub fn statistic(self, statistic: Builtin) -> Self {
        Self { statistic, ..self }
    }

    /// Sets the number of draws.
    pub fn n_resamples(self, n_resamples: usize) -> Self {
        Self { n_resamples, ..self }
    }

    /// Sets how columns are made comparable.
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// Lets another thread watch or cancel the work.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Runs the test with the built-in statistic. `sampler` must be the law of y given `given`.
    ///
    /// Fails if y plainly cannot have come from `sampler`, as a binary y cannot from a normal law.
    pub fn test(
        &self,
        x: &Table,
        y: &Column,
        given: &Table,
        sampler: &dyn Sampler,
    ) -> Result<CrtResult> {
        sampler.check(y)?;
        self.run(&self.plan(x, y, given)?, sampler)
    }

    /// Runs the test with your own statistic, which holds whatever it needs of x and `given`.
    ///
    /// Fails if [`statistic`](Self::statistic) or [`scale`](Self::scale) was changed, as they apply
    /// only to the built-in statistics.
    ///
    /// ```
    /// use condep::{Column, Crt, sampler::Permutation};
    /// let x: Vec<f64> = (0..30).map(f64::from).collect();
    /// let product = |y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    /// let result = Crt::new(1).test_with(product, &Column::real(x.clone())?, &Permutation::new())?;
    /// assert_eq!(result.pvalue, 0.001);
    /// # Ok::<(), condep::Error>(())
    /// ```
    pub fn test_with(
        &self,
        statistic: impl Statistic,
        y: &Column,
        sampler: &dyn Sampler,
    ) -> Result<CrtResult> {
        require!(
            self.statistic == Builtin::default() && self.scale == Scale::default(),
            BadOption,
            "statistic and scale apply only to the built-in statistics; leave them out, or use test"
        );
        self.run(&Plan::new(y, statistic), sampler)
    }

    /// Prepares the built-in statistic, for callers who run the draws in blocks.
    pub fn plan(&self, x: &Table, y: &Column, given: &Table) -> Result<Plan<'static>> {
        let k = match self.statistic {
            Builtin::Xi { k } => Some(k),
            Builtin::Adaptive => None,
            Builtin::Binned { smoothness } => {
                let data = Canonical::new(x, y, given, &self.monitor)?;
                let mut statistic = BinnedStatistic::new(&data, smoothness, &self.monitor)?;
                let warnings = [data.warning, statistic.warning.take()];
                let mut plan = Plan::new(y, statistic);
                plan.warnings.extend(warnings.into_iter().flatten());
                return Ok(plan);
            }
        };
        require_neighbors(y.len(), k.unwrap_or(1))?;
        let mut problem = Problem::new(x, y, given, self.scale, &self.monitor)?;
        let warnings = std::mem::take(&mut problem.warnings);
        let monitor = self.monitor.quiet();
        let statistic = match k {
            Some(k) => GraphStatistic::xi(problem, k, &monitor)?,
            None => GraphStatistic::adaptive(problem, x, &monitor)?,
        };
        let is_degenerate = statistic.is_degenerate();
        let mut plan = Plan::new(y, statistic);
        (plan.is_degenerate, plan.warnings) = (is_degenerate, warnings);
        Ok(plan)
    }

    fn run(&self, plan: &Plan, sampler: &dyn Sampler) -> Result<CrtResult> {
        let blocks = plan.block(sampler, self.seed, 0..self.n_resamples, &self.monitor)?;
        plan.finish(&blocks)
    }
}
