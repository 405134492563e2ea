//! A correlation, with an interval on Fisher's scale.

use super::Scores;
use super::scores::student_quantile;
use crate::base::Result;

/// An estimated correlation.
///
/// ```
/// let (low, high) = condep::Correlation::new(0.5, 0.1, 1e6).confidence_interval(0.95)?;
/// assert!((low - 0.3393).abs() < 1e-4 && (high - 0.6323).abs() < 1e-4);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Correlation {
    /// The estimate, from −1 to 1.
    pub value: f64,
    /// The standard error of its inverse hyperbolic tangent.
    pub fisher_error: f64,
    /// The degrees of freedom of that standard error.
    pub degrees: f64,
}

impl Correlation {
    /// A correlation from its fields.
    pub fn new(value: f64, fisher_error: f64, degrees: f64) -> Self {
        Self { value, fisher_error, degrees }
    }

    /// From estimates of a covariance and of two variances near 1.
    pub(crate) fn of(moments: [&Scores; 3]) -> Result<Self> {
        const LARGEST: f64 = 1.0 - 1e-15;
        const LEAST_VARIANCE: f64 = 0.01;
        let fisher = Scores::combine(moments, |[covariance, x, y]| {
            let value = covariance / (x.max(LEAST_VARIANCE) * y.max(LEAST_VARIANCE)).sqrt();
            libm::atanh(value.clamp(-LARGEST, LARGEST))
        })?;
        let estimate = fisher.estimate();
        Ok(Self::new(
            libm::tanh(estimate.value),
            estimate.standard_error,
            fisher.effective_degrees(),
        ))
    }

    /// The two-sided interval.
    pub fn confidence_interval(&self, confidence_level: f64) -> Result<(f64, f64)> {
        let margin = student_quantile(confidence_level, self.degrees)? * self.fisher_error;
        Ok([-margin, margin].map(|shift| libm::tanh(libm::atanh(self.value) + shift)).into())
    }
}
