//! Laws with mean zero that are fitted to a variance and a third moment.

use statrs::function::beta::checked_beta_reg;

use crate::numeric::special::standardized_chi_square_tail;

/// A shifted negative binomial law. Its skew has two sources: rare jumps, as in a Poisson law, and
/// squares, as in a χ² law. With one source alone it is that law.
#[derive(Clone, Copy, Debug)]
pub(super) struct Skewed {
    pub variance: f64,
    /// The third moment that jumps give, over the variance. It is the size of a jump.
    pub jump: f64,
    /// The third moment that squares give, over the variance.
    pub squares: f64,
}

impl Skewed {
    /// P(X ≥ value), falling smoothly between the values that X can take.
    pub fn tail(&self, value: f64) -> f64 {
        let Self { variance, jump, .. } = *self;
        let scale = (self.squares / 2.0).max(1e-5 * jump);
        // With jumps this small the two laws agree, and the beta function is slow to converge.
        if jump < 0.05 * variance.sqrt().max(scale) {
            return self.smooth_tail(value - jump / 2.0);
        }
        let mean = variance / (jump * (jump + scale));
        let count = mean + value / jump;
        // The only arguments refused are counts at or below zero.
        checked_beta_reg(count, mean * jump / scale, scale / (scale + jump)).unwrap_or(1.0)
    }

    fn degrees(&self) -> f64 {
        8.0 * self.variance / (self.jump + self.squares).powi(2)
    }

    /// The tail of the χ² law with the same three moments.
    pub fn smooth_tail(&self, value: f64) -> f64 {
        standardized_chi_square_tail(value / self.variance.sqrt(), self.degrees())
    }

    /// E\[X; X ≥ value\] under that law.
    pub fn partial_mean(&self, value: f64) -> f64 {
        let (deviation, shape) = (self.variance.sqrt(), self.degrees().min(1e8) / 2.0);
        let point = (shape + value / deviation * shape.sqrt()).max(0.0);
        deviation / shape.sqrt() * libm::exp(shape * libm::log(point) - point - libm::lgamma(shape))
    }
}
