//! Judging what a fit still misses from what it gained over a fit to fewer rows.
//!
//! Neighbours cannot show an error that is spread over many columns, but the learning curve does
//! (`rescaled maximum`).

use crate::numeric::sums::dot;

/// The coarse fit has one in this many of the rows.
pub(super) const ROWS_PER_COARSE: usize = 4;
/// What is missed over what was gained, if the error falls as n^−0.4. More would cost much power
/// where the fit has found terms that the coarse one lacks, and misses little.
const MISSED_PER_GAINED: f64 = 1.35;

/// The fit less the coarse fit at the tested rows, in standard deviations of the noise.
#[derive(Clone, Default)]
pub(super) struct Drift {
    /// One for each score of y.
    pub gains: Vec<Vec<f64>>,
    pub reference_rows: usize,
}

impl Drift {
    /// See [`Sampler::bias`](crate::test::sampler::Sampler::bias).
    pub fn bias(&self, weights: &[f64]) -> f64 {
        let length = dot(weights, weights).max(f64::MIN_POSITIVE);
        // Two fits that miss nothing differ by this much, as their means do.
        let chance = ((ROWS_PER_COARSE - 1) * weights.len()) as f64 / self.reference_rows as f64;
        let excess = |gain: &Vec<f64>| dot(gain, weights).powi(2) / length - chance;
        MISSED_PER_GAINED * self.gains.iter().map(excess).fold(0.0, f64::max).sqrt()
    }
}
