//! How far one variable is from normal.

use crate::numeric::sums::power_sums;

/// The skewness and the kurtosis (3 for a normal law) of a variable over the rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub skew: f64,
    pub kurtosis: f64,
}

impl Shape {
    pub const NORMAL: Self = Self { skew: 0.0, kurtosis: 3.0 };

    /// Of values whose mean is zero.
    pub fn of_centred(values: &[f64]) -> Self {
        Self::from_sums(values.len() as f64, power_sums(values))
    }

    /// From the sums, over `rows` rows, of the second, third and fourth powers of centred values.
    pub fn from_sums(rows: f64, [second, third, fourth]: [f64; 3]) -> Self {
        let variance = second / rows;
        let (skew, kurtosis) = (third / second / variance.sqrt(), fourth / second / variance);
        if kurtosis.is_finite() { Self { skew, kurtosis } } else { Self::NORMAL }
    }

    /// The indicator of an event that holds in this share of the rows.
    pub fn of_event(share: f64) -> Self {
        let skew = (1.0 - 2.0 * share) / (share * (1.0 - share)).sqrt();
        Self { skew, kurtosis: 1.0 + skew * skew }
    }

    /// The binomial shape that has this skewness and just reaches the variable's `extremes`, which
    /// are in standard deviations.
    pub fn reaching(self, (least, most): (f64, f64)) -> Self {
        let reach = if self.skew < 0.0 { -least } else { most };
        let trials = (reach * reach / (reach * self.skew.abs() + 1.0)).max(1.0);
        Self { kurtosis: 3.0 + self.skew.powi(2) - 2.0 / trials, ..self }
    }

    /// The shape of minus the variable.
    pub fn mirrored(self) -> Self {
        Self { skew: -self.skew, ..self }
    }

    /// The number of trials d, and the odds of failure, of the binomial law with this shape.
    ///
    /// d is 1 for two values. It is as good as infinite from the Poisson law's kurtosis up.
    pub(super) fn binomial(self) -> (f64, f64) {
        let trials = ((self.skew.powi(2) + 3.0 - self.kurtosis) / 2.0).clamp(1e-6, 1.0).recip();
        (trials, libm::exp(2.0 * libm::asinh(self.skew * trials.sqrt() / 2.0)))
    }

    /// The square of the step in which sums of the variable move, in standard deviations.
    ///
    /// Skew comes from rare jumps, which are steps whatever their sizes. A bounded variable adds to
    /// that only if it is close to having two values.
    pub(super) fn squared_step(self) -> f64 {
        self.skew.powi(2) + 4.0 * self.two_valuedness().powi(8) / self.binomial().0
    }

    /// 1 for two values and less for any other variable, by Pearson's kurtosis ≥ 1 + skew².
    pub fn two_valuedness(self) -> f64 {
        ((1.0 + self.skew.powi(2)) / self.kurtosis).min(1.0)
    }
}
