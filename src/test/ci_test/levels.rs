//! A label as the matrix A with Aᵢⱼ = 1/m for two rows of a level of m rows.
//!
//! For residuals b of the other side, Σᵢ≠ⱼ Aᵢⱼ·bᵢ·bⱼ says whether rows of one level are alike in b.

use crate::base::Result;
use crate::data::variable::Factor;
use crate::infer::{PairLaw, Pairs};
use crate::numeric::sums::{dot, level_totals, sum};
use crate::regress::basis::{Basis, Squares};

pub(super) struct Levels<'a> {
    pub factor: &'a Factor,
    pairs: Pairs,
    /// Residuals are negatively correlated through the basis's projection H. For each row, this is
    /// Σⱼ≠ᵢ Aᵢⱼ·Hᵢⱼ / (1 − Hᵢᵢ).
    overlaps: Vec<f64>,
    /// The share of the label that the basis leaves, relative to that of noise.
    pub left: f64,
}

impl<'a> Levels<'a> {
    /// `None` if `given` determines the label. `inflation` is 1/√(1 − Hᵢᵢ).
    pub fn new(factor: &'a Factor, inflation: &[f64], basis: &Basis<'_>) -> Result<Option<Self>> {
        let (rows, Factor { codes, counts }) = (factor.codes.len() as f64, factor);
        let size = |row: usize| f64::from(counts[codes[row] as usize]);
        let mut overlaps = basis.level_leverages(factor)?;
        overlaps.iter_mut().enumerate().for_each(|(row, leverage)| *leverage /= size(row));
        // The traces of A·H and of A, without the overall mean and the levels of one row.
        let repeated = &counts[..counts.partition_point(|&count| count > 1)];
        let mean = repeated.iter().map(|&count| f64::from(count)).sum::<f64>() / rows;
        let fitted = (sum(&overlaps) - mean) / (repeated.len() as f64 - mean);
        let left = (1.0 - fitted) * (rows - 1.0) / (rows - basis.size() as f64);
        for (row, (overlap, inflation)) in overlaps.iter_mut().zip(inflation).enumerate() {
            let variance = inflation * inflation;
            *overlap =
                f64::from(size(row) > 1.0) * (*overlap * variance - (variance - 1.0) / size(row));
        }
        // A degree of freedom stays if anything does.
        let least = (counts.len() as f64).recip();
        Ok((left > 1e-6).then(|| Self {
            factor,
            pairs: Pairs::of_classes(rows, classes(counts, 1.0)),
            overlaps,
            left: (left + (1.0 - left) * least).min(1.0),
        }))
    }

    /// Σᵢ≠ⱼ Aᵢⱼᵖ·vᵢ·vⱼ.
    pub fn pair_sum(&self, values: &[f64], power: i32) -> f64 {
        let mut sums = vec![[0.0; 2]; self.factor.counts.len()];
        for (&code, value) in self.factor.codes.iter().zip(values) {
            let [total, pairs] = &mut sums[code as usize];
            (*total, *pairs) = (*total + value, *pairs + 2.0 * *total * value);
        }
        sums.iter()
            .zip(&self.factor.counts)
            .map(|(sums, &count)| sums[1] / f64::from(count).powi(power))
            .sum()
    }

    /// Σᵢ≠ⱼ Aᵢⱼ·bᵢ·bⱼ for some `residuals` b, less the bias that the projection gives it.
    pub fn statistic(&self, residuals: &[f64]) -> f64 {
        let bias: f64 =
            residuals.iter().zip(&self.overlaps).map(|(b, overlap)| b * b * overlap).sum();
        self.pair_sum(residuals, 1) + bias
    }

    /// [`pair_sum`](Self::pair_sum), added up over many vectors.
    pub fn pair_sum_of(&self, Squares { by_row, by_level }: &Squares, power: i32) -> f64 {
        let Factor { codes, counts } = self.factor;
        let totals = level_totals(codes.iter().map(|&code| code as usize), by_row, counts.len());
        by_level
            .iter()
            .zip(totals)
            .map(|(whole, [own, size])| (whole - own) / size.powi(power))
            .sum()
    }

    /// [`statistic`](Self::statistic), added up over many vectors.
    pub fn statistic_of(&self, squares: &Squares) -> f64 {
        self.pair_sum_of(squares, 1) + dot(&squares.by_row, &self.overlaps)
    }

    /// Σᵢ≠ⱼ Aᵢⱼ².
    pub fn squares(&self) -> f64 {
        self.factor.counts.iter().map(|&count| 1.0 - f64::from(count).recip()).sum()
    }

    /// The p-value of a sum of [`statistic`](Self::statistic)s, from its law under permutation against
    /// the `other` side. That law keeps a `share` of its terms, each with `ratio` times the variance.
    pub fn pvalue(&self, statistic: f64, other: &Pairs, share: f64, ratio: f64) -> f64 {
        PairLaw::new(&[[&self.pairs, other]])
            .thinned(share.min(1.0))
            .tail(statistic / ratio.max(1.0).sqrt())
    }
}

/// Each level's size m, and the weight `scale`/m of a pair of its rows.
pub(super) fn classes(counts: &[u32], scale: f64) -> impl Iterator<Item = (f64, f64)> + Clone {
    counts.iter().map(move |&count| (f64::from(count), scale / f64::from(count)))
}
