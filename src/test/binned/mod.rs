//! The binned test of Theorem 5.1(ii) of Shi, Drton and Han. It needs 4 rows.
//!
//! They leave its threshold unspecified. Here y is permuted among rows that are nearly equal
//! in `given`, which is exact for labels or values with 4 rows each, and approximate otherwise.

mod bins;
mod canonical;
mod layout;
mod local;
mod statistic;
mod strata;
mod trend;

pub(crate) use bins::bin_count;
pub(crate) use canonical::Canonical;
pub(crate) use statistic::BinnedStatistic;

use super::resampling::{CrtResult, Plan};
use crate::base::parallel::join;
use crate::base::{Monitor, Result, Warning};
use crate::data::{Column, Table};
use crate::numeric::sort::inverse;
use layout::Layout;
use local::LocalPermutation;
use trend::Trend;

/// In standard errors of a correlation.
const LARGE_BIAS: f64 = 1.5;
/// y counts as a function of `given` if this share of its variance within strata comes from that.
const DETERMINED: f64 = 0.7;

/// Options for the binned test of "y is independent of x given `given`".
///
/// Each variable is cut at its quantiles into ⌈n^(2/(4s+3))⌉ bins, and a χ²-like U-statistic of x
/// and y is summed over the bins of `given`. It suits one or two continuous conditioning columns,
/// and any discrete ones.
///
/// ```
/// use condep::{BinnedTest, simulate::Rotation};
/// let sample = Rotation::new(1.0).sample(1000, 1)?;
/// assert!(BinnedTest::new(7).test(&sample.x, &sample.y, &sample.given)?.pvalue < 0.01);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct BinnedTest {
    seed: u64,
    smoothness: f64,
    n_resamples: usize,
    monitor: Monitor,
}

impl BinnedTest {
    /// Smoothness 1 and 999 permutations, which `seed` fixes.
    pub fn new(seed: u64) -> Self {
        Self { seed, smoothness: 1.0, n_resamples: 999, monitor: Monitor::default() }
    }

    /// Sets the Hölder exponent s of the density. A smaller one gives more bins.
    pub fn smoothness(self, smoothness: f64) -> Self {
        Self { smoothness, ..self }
    }

    /// Sets the number of permutations.
    pub fn n_resamples(self, n_resamples: usize) -> Self {
        Self { n_resamples, ..self }
    }

    /// Lets another thread watch or cancel the work.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Runs the test.
    pub fn test(&self, x: &Table, y: &Column, given: &Table) -> Result<CrtResult> {
        let (rows, monitor) = (y.len(), &self.monitor);
        let data = Canonical::new(x, y, given, monitor)?;
        let bins = bin_count(rows, self.smoothness)?;
        let within_strata = || Layout::with_trend(&data, bins, monitor);
        let (within, statistic) = join(20 * data.order.len(), within_strata, || {
            BinnedStatistic::canonical(&data, self.smoothness, monitor)
        });
        let ((layout, trend), mut statistic) = (within?, statistic?);
        let (strata, trend) = (&layout.fine, trend.as_ref());
        let sparse_bins = statistic.warning.take();
        let (sampler, (mut statistic, doubt)) = join(
            20 * data.order.len(),
            || LocalPermutation::new(strata, trend, self.seed),
            || {
                (
                    statistic.renumbered(&inverse(strata.order.iter().copied())),
                    doubt(&layout, trend),
                )
            },
        );
        statistic.draws_are_bins = true;
        let observed: Vec<f64> = statistic.observed.0.iter().map(|&bin| bin.into()).collect();
        let plan = Plan::new(&Column::real(observed)?, statistic);
        let draws = plan.block(&sampler, self.seed, 0..self.n_resamples, monitor)?;
        let mut result = plan.finish(&draws)?;
        if doubt == Some(Warning::NoNoiseToDraw) {
            result.pvalue = 1.0;
        }
        // One reason for little power is enough.
        let sparse_bins = sparse_bins.filter(|_| doubt != Some(Warning::SparseStrata));
        result.warnings.extend([data.warning.clone(), doubt, sparse_bins].into_iter().flatten());
        Ok(result)
    }
}

/// Why permuting within these strata may mislead.
fn doubt(layout: &Layout, trend: Option<&Trend>) -> Option<Warning> {
    let rows = layout.fine.order.len();
    if 4 * layout.fine.freedom() < rows {
        Some(Warning::SparseStrata)
    } else if layout.y_drift > DETERMINED {
        Some(Warning::NoNoiseToDraw)
    } else {
        let drift = trend.map_or(layout.y_drift, |trend| layout.drift(&trend.residuals()));
        (layout.bias(drift) > LARGE_BIAS).then_some(Warning::Confounded)
    }
}
