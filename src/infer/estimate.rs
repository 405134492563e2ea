//! An estimate with its uncertainty, and confidence intervals from it.

use crate::base::Result;
use crate::base::error::require;
use crate::numeric::special::normal_quantile;

/// An estimate, with all that its confidence intervals need.
///
/// ```
/// let estimate = condep::Estimate::new(1.0, 0.5);
/// let (low, high) = estimate.confidence_interval(0.95)?;
/// assert!((low - 0.02).abs() < 1e-3 && (high - 1.98).abs() < 1e-3);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// Present if the quantity is a variance, whose estimate is not normal near zero.
    pub boundary: Option<Boundary>,
}

/// How the estimate of a variance σ behaves near zero: its variance is null_error² + slope·σ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boundary {
    /// The standard error if σ = 0.
    pub null_error: f64,
    /// The growth of the estimate's variance with σ.
    pub slope: f64,
    /// If σ = 0, the estimate is a shifted and scaled χ² with about these degrees of freedom.
    pub degrees: f64,
    /// The largest value that σ can take.
    pub ceiling: f64,
}

impl Estimate {
    /// An estimate that is about normal.
    pub fn new(value: f64, standard_error: f64) -> Self {
        Self { value, standard_error, boundary: None }
    }

    /// The two-sided interval. For a variance it holds every σ that a score test would accept.
    pub fn confidence_interval(&self, confidence_level: f64) -> Result<(f64, f64)> {
        let quantile = -normal_quantile(tail_chance(confidence_level)?);
        let Some(Boundary { null_error, slope, degrees, ceiling }) = self.boundary else {
            let margin = quantile * self.standard_error;
            return Ok((self.value - margin, self.value + margin));
        };
        if self.value.is_nan() {
            return Ok((f64::NAN, f64::NAN));
        }
        // The same quantile of the standardised χ², by Wilson and Hilferty's cube.
        let spread = (2.0 / (9.0 * degrees)).sqrt();
        let skewed = ((1.0 - spread * spread + quantile * spread).powi(3) - 1.0) / (3.0 * spread);
        let (value, shift) = (self.value.max(0.0), quantile * quantile * slope / 2.0);
        // No quantity is squared, as it may be near the limits of a float.
        let first_order = (quantile * slope.sqrt() * value.sqrt()).hypot(shift);
        let low = value + shift - first_order.hypot(skewed.max(quantile) * null_error);
        let high = value + shift + first_order.hypot(quantile * null_error);
        Ok((low.max(0.0).min(ceiling), high.min(ceiling)))
    }

    /// The estimate of the quantity times a `factor` ≥ 0.
    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            standard_error: self.standard_error * factor,
            boundary: self.boundary.map(|boundary| Boundary {
                null_error: boundary.null_error * factor,
                slope: boundary.slope * factor,
                ..boundary
            }),
        }
    }
}

/// The chance on either side of a two-sided interval.
pub(super) fn tail_chance(confidence_level: f64) -> Result<f64> {
    require!(
        confidence_level > 0.0 && confidence_level < 1.0,
        BadOption,
        "confidence_level must be between 0 and 1, such as 0.95, not {confidence_level}"
    );
    Ok((1.0 - confidence_level) / 2.0)
}
