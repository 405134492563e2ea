//! Main effects of labels, as random effects: each level's mean, shrunk as far as it may be noise.
//!
//! This is the best linear unbiased predictor of a one-way layout, with the variances estimated by
//! the analysis of variance. It costs one pass over the rows however many levels there are.

use std::sync::Arc;

use super::Aim;
use super::design::{Design, Predictor};
use crate::base::{Monitor, Result};
use crate::numeric::sums::{dot, level_totals};

/// Labels that go together need a second turn to share out what they explain.
const SWEEPS: usize = 2;

/// For each label that has any effect, its column and the effect of each level.
pub(super) struct LevelEffects(Vec<(usize, Vec<f64>)>);

/// The ratio of the variance within levels to that between them, if there is any between.
///
/// A level with a given total and size then has the effect total / (size + ratio). `levels` gives
/// those two, for values with a mean of 0 and the sum of squares `squares`.
pub(super) fn noise_ratio(levels: impl Iterator<Item = [f64; 2]>, squares: f64) -> Option<f64> {
    let (mut rows, mut count, mut between) = (0.0, 0.0, 0.0);
    for [total, size] in levels.filter(|level| level[1] > 0.0) {
        (rows, count, between) = (rows + size, count + 1.0, between + total * total / size);
    }
    let noise = (squares - between).max(0.0) / (rows - count);
    let signal = (between - (count - 1.0) * noise) / rows;
    (rows > count && signal > 0.0).then_some(noise / signal)
}

impl LevelEffects {
    /// Subtracts from each residual the effects that the *other* rows give. A row that is alone in
    /// its level thus keeps its residual for later stages to explain.
    pub fn fit(
        design: &Design,
        residuals: &mut [f64],
        aim: Aim,
        monitor: &Monitor,
    ) -> Result<Self> {
        let levels = |(column, predictor): (usize, &Arc<Predictor>)| match &**predictor {
            Predictor::Label { counts, .. } => Some((column, counts.len(), Vec::new(), Vec::new())),
            Predictor::Numeric(_) => None,
        };
        let mut labels: Vec<(_, _, Vec<f64>, Vec<f32>)> =
            design.predictors.iter().enumerate().filter_map(levels).collect();
        for _ in 0..SWEEPS {
            for (column, count, effects, fits) in &mut labels {
                monitor.check()?;
                residuals
                    .iter_mut()
                    .zip(&*fits)
                    .for_each(|(residual, &fit)| *residual += f64::from(fit));
                let codes = &design.inputs[*column].codes;
                let sums = level_totals(codes.iter().map(|&code| code as usize), residuals, *count);
                effects.clear();
                fits.clear();
                let Some(ratio) = noise_ratio(sums.iter().copied(), dot(residuals, residuals))
                else {
                    continue;
                };
                let ratio = aim.shrinkage(ratio);
                effects.extend(sums.iter().map(|[total, size]| total / (size + ratio)));
                fits.extend(codes.iter().zip(residuals.iter_mut()).map(|(&code, residual)| {
                    let [total, size] = sums[code as usize];
                    let fit = ((total - *residual) / (size - 1.0 + ratio)) as f32;
                    *residual -= f64::from(fit);
                    fit
                }));
            }
        }
        let effects = labels.into_iter().map(|(column, _, effects, _)| (column, effects));
        Ok(Self(effects.filter(|(_, effects)| !effects.is_empty()).collect()))
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(column, _)| *column)
    }

    pub fn add_to(&self, design: &Design, predictions: &mut [f64]) {
        for (column, effects) in &self.0 {
            for (prediction, &code) in predictions.iter_mut().zip(&design.inputs[*column].codes) {
                *prediction += effects.get(code as usize).unwrap_or(&0.0);
            }
        }
    }
}
