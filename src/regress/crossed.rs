//! Additive effects of labels that cut across the strata, and have too many levels for indicators.
//!
//! Their least-squares fit is found by conjugate gradients, each step of which is a pass over the rows.

use super::strata::Strata;
use crate::data::variable::Factor;
use crate::numeric::sums::dot;

/// Well-mixed labels need about ten.
const MOST_STEPS: usize = 200;
/// Of the sum of squares that the effects first seemed to explain.
const TOLERANCE: f64 = 1e-9;

/// Subtracts the effects of the `strata`'s crossed labels from `values`, which are centred in each.
pub(super) fn remove(strata: &Strata, values: &mut [f64]) {
    let mut direction = level_means(&strata.crossed, values);
    let mut explained = dot(&direction, values);
    let enough = TOLERANCE * explained;
    for _ in 0..MOST_STEPS {
        strata.subtract_means(&mut direction);
        let length = dot(&direction, &direction);
        if explained <= enough || length == 0.0 {
            return;
        }
        let step = explained / length;
        values.iter_mut().zip(&direction).for_each(|(value, along)| *value -= step * along);
        let (means, before) = (level_means(&strata.crossed, values), explained);
        explained = dot(&means, values);
        direction
            .iter_mut()
            .zip(means)
            .for_each(|(along, mean)| *along = mean + explained / before * *along);
    }
}

/// For each row, the sum over the labels of the mean at its level.
fn level_means(labels: &[Factor], values: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; values.len()];
    for Factor { codes, counts } in labels {
        let mut means = vec![0.0; counts.len()];
        codes.iter().zip(values).for_each(|(&code, value)| means[code as usize] += value);
        means.iter_mut().zip(counts).for_each(|(mean, &count)| *mean /= f64::from(count));
        sums.iter_mut().zip(codes).for_each(|(sum, &code)| *sum += means[code as usize]);
    }
    sums
}
