//! The null law of U = Σᵢ≠ⱼ pᵢ·pⱼ, for rows pᵢ of products whose mean is 0.
//!
//! The reference is the law of U when each row's sign is flipped at random, which holds whatever
//! the rows' variances are. With Kᵢⱼ = pᵢ·pⱼ its variance is 2·ΣKᵢⱼ² and its third moment
//! 8·ΣKᵢⱼKⱼₖKₖᵢ, over distinct rows. A χ² law is fitted to those.

use faer::MatRef;

use crate::numeric::inner::inner;
use crate::numeric::special::standardized_chi_square_tail;

/// Sums over some rows. All but `sums` are of rows that are inflated for their leverage.
pub(crate) struct Totals<'a> {
    /// Σ pᵢ.
    pub sums: &'a [f64],
    /// Σ pᵢ·pᵢᵀ.
    pub scatter: MatRef<'a, f64>,
    /// Σ |pᵢ|⁴ and Σ |pᵢ|⁶.
    pub powers: [f64; 2],
    /// Σ pᵢ⁴ for each product, or nothing.
    pub fourths: &'a [f64],
    /// The diagonal that `scatter` would be expected to have under independence, or zeros.
    pub expected: &'a [f64],
}

/// U and its moments, which add up over disjoint sets of rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct SignFlipLaw {
    statistic: f64,
    second: f64,
    third: f64,
}

impl SignFlipLaw {
    pub fn add(
        &mut self,
        Totals { sums, scatter, powers: [fourth, sixth], fourths, expected }: Totals<'_>,
    ) {
        let trace: f64 = scatter.diagonal().column_vector().sum();
        let (second, pairs) = (scatter.squared_norm_l2() - fourth, trace * trace - fourth);
        if pairs <= 1e-9 * fourth || second <= 0.0 {
            return;
        }
        let mut least_second = 0.0;
        for (at, (sum, expected)) in sums.iter().zip(expected).enumerate() {
            // Products of rare events are skewed: when none coincide, the observed variance is far
            // too small. A third of it and two thirds of the expected cancel that skew.
            let observed = scatter[(at, at)];
            let variance = observed.max((observed + 2.0 * expected) / 3.0);
            self.statistic += observed * (sum * sum / variance.max(f64::MIN_POSITIVE) - 1.0);
            least_second += observed.min(*expected).powi(2);
        }
        let (square, size) = (inner(scatter, scatter), sums.len());
        let cube =
            |at: usize| (0..size).map(|row| square[(row, at)] * scatter[(row, at)]).sum::<f64>();
        // Triples with a repeated row, taking Kᵢⱼ² as proportional to |pᵢ|²·|pⱼ|².
        let repeated = 3.0 * second / pairs * (trace * fourth - sixth) + sixth;
        // That is far too much if one row dwarfs the rest in one product, as that of a rare flag
        // does, and would hide the skew of the others.
        let least_third = second * least_scale(scatter, fourths);
        // A product has the variance of U at least that its own variance implies, 2σ⁴. The sum over
        // pairs of rows falls short of that if one coincidence of rare values holds most of σ².
        let widening = (least_second / second).max(1.0);
        self.second += second * widening;
        self.third +=
            ((0..size).map(cube).sum::<f64>() - repeated).max(least_third) * widening.powf(1.5);
    }

    /// `None` if fewer than two rows have anything to say.
    pub fn pvalue(self) -> Option<f64> {
        /// Even where the signs give no skew, the rows' own law leaves some.
        const MOST_DEGREES: f64 = 2000.0;
        (self.second > 0.0).then(|| {
            let skew = self.third.max(0.0) / self.second / self.second.sqrt();
            let degrees = skew.powi(-2).clamp(1.0, MOST_DEGREES);
            standardized_chi_square_tail(self.statistic / (2.0 * self.second).sqrt(), degrees)
        })
    }
}

/// A lower bound on the scale of U's exponential tail, which is its third moment over its second.
///
/// The tail of a sum is as heavy as that of its heaviest terms, so those count for most.
fn least_scale(scatter: MatRef<'_, f64>, fourths: &[f64]) -> f64 {
    /// Keeps the bound below what the moments give when no row stands out.
    const MARGIN: f64 = 0.85;
    let (mut weighted, mut total) = (0.0, f64::MIN_POSITIVE);
    for (at, fourth) in fourths.iter().enumerate() {
        // One product's own scale, by Σp⁶ ≥ (Σp⁴)²/Σp².
        let variance = scatter[(at, at)].max(f64::MIN_POSITIVE);
        let scale = (variance - 2.0 * fourth / variance).max(0.0);
        (weighted, total) = (weighted + scale.powi(4), total + scale.powi(3));
    }
    MARGIN * weighted / total
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;

    #[test]
    fn one_product_has_the_moments_of_all_sign_flips() {
        let rows = [0.3, -1.2, 2.0, 0.7, -0.1, 1.5, -0.9, 0.4];
        let power = |exponent| rows.iter().map(|row: &f64| row.powi(exponent)).sum::<f64>();
        let flipped = |signs: u32| {
            let signed = |at: usize| if signs >> at & 1 == 0 { rows[at] } else { -rows[at] };
            (0..8).map(signed).sum::<f64>().powi(2) - power(2)
        };
        let moment = |order| (0..256).map(|signs| flipped(signs).powi(order)).sum::<f64>() / 256.0;
        let mut moments = SignFlipLaw::default();
        moments.add(Totals {
            sums: &[power(1)],
            scatter: Mat::full(1, 1, power(2)).as_ref(),
            powers: [power(4), power(6)],
            fourths: &[power(4)],
            expected: &[0.0],
        });
        assert!((moments.statistic - flipped(0)).abs() < 1e-12);
        assert!((2.0 * moments.second / moment(2) - 1.0).abs() < 1e-12);
        assert!((8.0 * moments.third / moment(3) - 1.0).abs() < 1e-12);
    }
}
