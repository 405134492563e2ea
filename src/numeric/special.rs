//! Tail probabilities and quantiles.

use std::f64::consts::SQRT_2;

/// P(Z > z) for a standard normal Z, accurate far into the tail.
pub(crate) fn normal_tail(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

/// The z with P(Z ≤ z) = p.
pub(crate) fn normal_quantile(p: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p)
}

/// P(χ² > x) with `degrees` > 0 degrees of freedom, which need not be whole.
pub(crate) fn chi_square_tail(x: f64, degrees: f64) -> f64 {
    if x == f64::INFINITY {
        return 0.0;
    }
    // The only arguments refused are those at or below zero.
    statrs::function::gamma::checked_gamma_ur(degrees / 2.0, x / 2.0).unwrap_or(1.0)
}

/// P(X > z) for X a χ² variable shifted and scaled to mean 0 and variance 1.
///
/// This fits a skewed law by three moments. Infinite `degrees` give the normal law.
pub(crate) fn standardized_chi_square_tail(z: f64, degrees: f64) -> f64 {
    if degrees < 1e6 {
        chi_square_tail(degrees + z * (2.0 * degrees).sqrt(), degrees)
    } else {
        normal_tail(z)
    }
}

/// cos(π·`position`) on [0, 1], by a polynomial that vectorises.
#[inline(always)]
pub(crate) fn half_wave(position: f64) -> f64 {
    let angle = std::f64::consts::PI * (0.5 - position);
    let square = angle * angle;
    let mut series = 1.0;
    for divisor in [156.0, 110.0, 72.0, 42.0, 20.0, 6.0] {
        series = 1.0 - square * (1.0 / divisor) * series;
    }
    angle * series
}
