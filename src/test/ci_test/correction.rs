//! Subtracting from each row a multiple of its neighbours' mean.

use crate::regress::smoother::Smoother;

/// Replaces a feature a by (1 − g + g·Dᵢ)·aᵢ − β·Σⱼ Kᵢⱼ·aⱼ, where g is β but at most 1.
pub(super) struct Correction<'a> {
    pub smoother: Smoother<'a>,
    /// β.
    pub strength: f64,
}

impl Correction<'_> {
    pub fn apply(&self, values: &mut [f64]) {
        subtract(&self.smoother, self.strength, values);
    }
}

pub(super) fn subtract(smoother: &Smoother, strength: f64, values: &mut [f64]) {
    let (around, reliance) = (smoother.sums(values), strength.min(1.0));
    for ((value, around), degree) in values.iter_mut().zip(around).zip(&smoother.degrees) {
        *value = (1.0 - reliance + reliance * degree) * *value - strength * around;
    }
}
