//! Rows in time order, and their values as numbers for linear fits.

use crate::data::gather;
use crate::data::variable::Variable;
use crate::numeric::sort::Sorted;
use crate::numeric::sums::sum;

/// How many levels of a label speak for it.
const LEADING_LEVELS: u32 = 3;

/// The rows of each unbroken spell of each series, in time order.
pub(super) struct Timeline(pub Sorted);

impl Timeline {
    /// The places in the order that have at least `lags` earlier rows in their series.
    pub fn places(&self, lags: usize) -> Vec<usize> {
        self.0.runs().flat_map(|run| run.start + lags..run.end).collect()
    }

    pub fn rows(&self, places: &[usize], lag: usize) -> Vec<u32> {
        places.iter().map(|place| self.0.order[place - lag]).collect()
    }

    /// Whether some `values` ever differ between one row and the next.
    pub fn moves(&self, values: &[u32]) -> bool {
        let [now, before] = [0, 1].map(|lag| gather(values, &self.rows(&self.places(1), lag)));
        now != before
    }
}

pub(super) fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = sum(&values) / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

/// A column's standard values without outliers, or the indicators of its commonest levels.
pub(super) fn as_numbers(variable: Variable) -> Vec<Vec<f64>> {
    const FENCE: f64 = 6.0;
    match variable {
        Variable::Numeric(numeric) => {
            vec![numeric.values.iter().map(|value| value.clamp(-FENCE, FENCE)).collect()]
        }
        Variable::Factor(factor) => {
            let mut levels: Vec<u32> = (0..factor.counts.len() as u32).collect();
            levels.sort_by_key(|&level| std::cmp::Reverse(factor.counts[level as usize]));
            let indicator =
                |&level: &u32| factor.codes.iter().map(|&code| f64::from(code == level)).collect();
            levels.iter().take(LEADING_LEVELS as usize).map(indicator).collect()
        }
    }
}
