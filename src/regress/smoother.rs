//! Weighted sums over each row's neighbours, without the row itself.
//!
//! The weights K are symmetric, and a row's add up to 1 on average. Those of a row with no close
//! neighbour add up to less, down to 0.

use super::metric::Similarities;
use crate::neighbors::z_order::NearPairs;
use crate::numeric::sums::{single_dot, sum};

pub(crate) struct Smoother<'a> {
    pairs: &'a NearPairs,
    weights: Vec<f32>,
    /// Σⱼ Kᵢⱼ for each row.
    pub degrees: Vec<f64>,
    /// Σᵢⱼ Kᵢⱼ² / n. With k neighbours for each row it would be 1/k.
    pub noise: f64,
    /// The mean similarity of a row and its neighbours.
    pub closeness: f64,
}

impl<'a> Smoother<'a> {
    /// Weighs pairs by their similarity, squared until the `noise` is at least `least_noise`.
    /// `None` if no two rows are alike.
    pub fn new(similarities: &'a Similarities, rows: usize, least_noise: f64) -> Option<Self> {
        const MOST_SQUARINGS: usize = 6;
        let mut powers = similarities.kernel.clone();
        let mut smoother = Self::weighted(similarities, &powers, rows)?;
        for _ in 0..MOST_SQUARINGS {
            if smoother.noise >= least_noise {
                break;
            }
            // Cutting off tiny weights keeps clear of subnormal numbers, which are slow.
            powers
                .iter_mut()
                .for_each(|power| *power = if *power > 1e-6 { *power * *power } else { 0.0 });
            smoother = Self::weighted(similarities, &powers, rows).unwrap_or(smoother);
        }
        Some(smoother)
    }

    fn weighted(
        Similarities { pairs, kernel }: &'a Similarities,
        raw: &[f32],
        rows: usize,
    ) -> Option<Self> {
        /// Added to each row's total, as a share of the mean, before that is divided out.
        const DAMPING: f64 = 0.25;
        let ones = vec![1.0; rows];
        let totals = widened(pairs.sums(raw, &ones));
        let damping = DAMPING * sum(&totals) / rows as f64;
        if damping < 1e-9 {
            return None;
        }
        let roots = totals.iter().map(|total| (total + damping).sqrt().recip() as f32);
        let mut weights = pairs.map(&Vec::from_iter(roots), |a, b| a * b);
        weights.iter_mut().zip(raw).for_each(|(weight, raw)| *weight *= raw);
        let mut degrees = widened(pairs.sums(&weights, &ones));
        let scale = rows as f64 / sum(&degrees);
        degrees.iter_mut().for_each(|degree| *degree *= scale);
        weights.iter_mut().for_each(|weight| *weight *= scale as f32);
        let [noise, closeness] =
            [&weights, kernel].map(|other| 2.0 * single_dot(&weights, other) / rows as f64);
        Some(Self { pairs, weights, degrees, noise, closeness })
    }

    /// Σⱼ Kᵢⱼ·valuesⱼ for each row. The values should be near 1 in size.
    pub fn sums(&self, values: &[f64]) -> Vec<f64> {
        let values: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        widened(self.pairs.sums(&self.weights, &values))
    }
}

fn widened(values: Vec<f32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::{Monitor, stream};
    use crate::data::variable::Factor;
    use crate::neighbors::z_order::{Coordinate, Space};
    use crate::numeric::sums::dot;

    #[test]
    fn the_learnt_weights_join_the_rows_that_share_an_effect() {
        let (mut rng, rows) = (stream(0, 0), Vec::from_iter(0..400));
        let labels = [50, 4, 3].map(|levels| {
            Factor::new(rows.iter().map(|_| rng.random_range(0..levels)).collect(), levels as usize)
        });
        let effects: Vec<f32> = (0..50).map(|_| rng.random_range(-1.5..1.5)).collect();
        let residual = labels[0]
            .codes
            .iter()
            .map(|&code| effects[code as usize] + rng.random_range(-0.8..0.8))
            .collect();
        let space = Space {
            coordinates: labels.iter().map(Coordinate::of_levels).collect(),
            shuffled: &rows,
            clusters: None,
        };
        let similarities =
            Similarities::learn(&space, &[residual], [0, 0], &Monitor::default()).unwrap().unwrap();
        let smoother = Smoother::new(&similarities, 400, 0.0).unwrap();

        let column =
            |row: u32| smoother.sums(&Vec::from_iter(rows.iter().map(|&at| f64::from(at == row))));
        let matrix: Vec<Vec<f64>> = rows.iter().copied().map(column).collect();
        let mut within = 0.0;
        for (i, line) in matrix.iter().enumerate() {
            assert!(line[i] == 0.0 && (sum(line) - smoother.degrees[i]).abs() < 1e-5);
            for (j, weight) in line.iter().enumerate() {
                assert_eq!(*weight, matrix[j][i]);
                within += weight * f64::from(labels[0].codes[i] == labels[0].codes[j]);
            }
        }
        assert!(
            (matrix.iter().map(|line| dot(line, line)).sum::<f64>() / 400.0 - smoother.noise).abs()
                < 1e-5
        );
        assert!(within > 0.97 * 400.0, "{within}");
    }
}
