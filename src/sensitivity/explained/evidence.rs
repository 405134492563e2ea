//! The test that some columns add nothing, aimed along their fitted effect.
//!
//! It is the projected covariance measure of Lundborg, Kim, Shah and Samworth (2024): the covariance of
//! what the other columns leave of y with what they leave of the full prediction.

use super::cross_fit::{Averaged, CrossFit};
use super::sample::FoldedSample;
use super::share::NEGLIGIBLE;
use crate::base::Result;
use crate::infer::Scores;
use crate::numeric::sums::{dot, sum};

/// y's residuals are from the `refit` on the other columns, if there is one. Wrong donors then do harm
/// only where that fit is wrong too.
pub(super) fn pvalue(
    sample: &FoldedSample,
    full: &CrossFit,
    averaged: &Averaged,
    refit: Option<&CrossFit>,
) -> Result<f64> {
    let rows = sample.rows as f64;
    let mut scores = vec![0.0; sample.rows];
    let (mut effect_squares, mut expected_variance) = (0.0, 0.0);
    for (at, aspect) in sample.aspects.iter().enumerate() {
        let reduced = &refit.map_or(&averaged.predictions, |refit| &refit.predictions)[at];
        let (mut target, mut mean_noise) = (aspect.target.clone(), None);
        for (kind, reduced) in reduced.iter().enumerate() {
            let residuals = centred_difference(&target, reduced);
            let effects =
                centred_difference(&full.predictions[at][kind], &averaged.predictions[at][kind]);
            let (noise, shared) =
                (dot(&residuals, &residuals) / rows, &averaged.variances[at][kind]);
            // The spread weighs against the mean by their precisions.
            let weight = aspect.weight * *mean_noise.get_or_insert(noise) / noise.max(1e-100);
            for (row, score) in scores.iter_mut().enumerate() {
                let from_draws = if refit.is_some() { 0.0 } else { shared[row] };
                *score += weight * (residuals[row] * effects[row] - from_draws);
            }
            effect_squares += weight * (dot(&effects, &effects) - sum(shared)) / rows;
            expected_variance += weight * weight * noise * dot(&effects, &effects) / (rows * rows);
            target = residuals.into_iter().map(f64::abs).collect();
        }
    }
    let scores = Scores::of(&scores, &sample.clusters)?;
    let (covariance, observed) =
        (scores.estimate().value, scores.estimate().standard_error.powi(2));
    // When no `rare events` fall where the effect is, the observed variance is far too small.
    let variance = observed.max((observed + 2.0 * expected_variance) / 3.0);
    // Noise that the fit took for an effect links each pair of folds both ways, which doubles its
    // variance (`fits noise`). The rest of the effect is what the held-out rows confirm.
    let confirmed = (covariance / effect_squares.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    // An effect that is only rounding is no evidence.
    let standard_error = ((2.0 - confirmed) * variance).sqrt().max(NEGLIGIBLE);
    Ok(scores.tail(covariance / standard_error))
}

fn centred_difference(left: &[f64], right: &[f64]) -> Vec<f64> {
    let differences = Vec::from_iter(left.iter().zip(right).map(|(left, right)| left - right));
    let mean = sum(&differences) / left.len() as f64;
    differences.into_iter().map(|difference| difference - mean).collect()
}
