//! Additive effects of labels that cut across the strata, and have too many levels for indicators.
//!
//! Their least-squares fit is found by conjugate gradients, each step of which is a pass over the rows.

use super::Strata;
use crate::data::variable::Factor;
use crate::numeric::sums::{dot, level_totals};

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
        let totals = level_totals(codes.iter().map(|&code| code as usize), values, counts.len());
        let means: Vec<f64> = totals.iter().map(|[total, size]| total / size).collect();
        sums.iter_mut().zip(codes).for_each(|(sum, &code)| *sum += means[code as usize]);
    }
    sums
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use rand::RngExt;

    use super::*;
    use crate::base::stream;
    use crate::numeric::dense::{column_of, product, thin_qr};

    #[test]
    fn the_residuals_are_those_of_least_squares_on_indicators() {
        let (mut rng, mut strata) = (stream(0, 0), Strata::single(200, 0));
        let mut label = |levels: u32| {
            Factor::new((0..200).map(|_| rng.random_range(0..levels)).collect(), levels as usize)
        };
        strata.crossed = vec![label(15), label(20)];
        let mut values: Vec<f64> = (0..200).map(|_| rng.random()).collect();
        let indicator = |row: usize, at: usize| match at {
            ..15 => strata.crossed[0].codes[row] as usize == at,
            _ => strata.crossed[1].codes[row] as usize == at - 15,
        };
        let (q, _) =
            thin_qr(Mat::from_fn(200, 34, |row, at| f64::from(indicator(row, at))).as_ref());
        let expected = column_of(&values)
            - product(q.as_ref(), product(q.transpose(), column_of(&values)).as_ref());
        strata.centre(&mut values);
        assert!((expected - column_of(&values)).norm_max() < 1e-4);
    }
}
