//! Pearson's χ² between two labels with many levels, once `given` is removed.
//!
//! With A and B the labels' matrices of [`Levels`] and H the projection on the basis, the statistic
//! is the trace of A·(I − H)·B·(I − H), without the pairs of a row with itself.

use std::ops::Range;

use super::levels::{Levels, classes};
use super::swapped::Partners;
use crate::base::Result;
use crate::base::parallel::join;
use crate::data::variable::Factor;
use crate::infer::Pairs;
use crate::numeric::chunks::Columns;
use crate::numeric::sort::Sorted;
use crate::regress::basis::{Basis, IndicatorFits};

/// If the basis leaves less than this of both labels, what it misses of them is too fine for neighbours to
/// show clearly (`copied bands`).
const CLOSELY_FITTED: f64 = 0.9;

/// `smaller` has no more levels than `larger`.
pub(super) fn pvalue(
    larger: &Levels,
    smaller: &Levels,
    basis: &Basis<'_>,
    partners: &Partners,
) -> Result<f64> {
    let is_suspect = larger.left.max(smaller.left) < CLOSELY_FITTED;
    let smaller = smaller.factor;
    let found = match basis.size() {
        1 => ChiSquare {
            statistic: unconditional(larger.factor, smaller),
            trace: 1.0,
            variance: 1.0,
        },
        _ => ChiSquare::new(larger, smaller, basis)?,
    };
    let tail = |statistic: f64| ChiSquare { statistic, ..found }.pvalue(larger, smaller);
    partners.pvalue(smaller, (found.statistic, is_suspect), tail, |swapped| {
        Ok(ChiSquare::new(larger, swapped, basis)?.statistic)
    })
}

/// Under independence the statistic is about Σ λ·(χ²₁ − 1) for some weights λ.
///
/// Rows that `given` sends to the same few levels of both labels coincide more often, which makes the
/// weights fewer and larger. Rows whose levels it all but fixes have small residuals, and add little.
struct ChiSquare {
    statistic: f64,
    /// Σ λ and Σ λ², each relative to its value under permutation, where every λ is 1.
    trace: f64,
    variance: f64,
}

impl ChiSquare {
    fn new(larger: &Levels, smaller: &Factor, basis: &Basis<'_>) -> Result<Self> {
        let (rows, Factor { codes, counts }) = (smaller.codes.len(), smaller);
        let (n, levels) = (rows as f64, counts.partition_point(|&count| count > 1) as f64);
        let per_chance = |label: &Factor| {
            let sizes = basis.strata.level_sizes(label);
            let of_run = |run: Range<usize>| {
                Vec::from_iter(
                    sizes[run.clone()]
                        .iter()
                        .map(|&size| variance_per_chance(size.into(), run.len() as f64)),
                )
            };
            Vec::from_iter(basis.strata.iter().flat_map(of_run))
        };
        let weights = per_chance(larger.factor);
        let (residuals, chances) =
            join(
                rows,
                || {
                    IndicatorFits::new(basis, smaller, |size| (n / size).sqrt(), |_, _| 1.0)?
                        .squares(&vec![1.0; rows], 1.0, larger.factor)
                },
                || {
                    let raised = |size: f64, rows: f64| variance_per_chance(size, rows)[1];
                    let weights: Vec<f64> = weights.iter().map(|weight| weight[1]).collect();
                    IndicatorFits::new(basis, smaller, |size| n / size, raised)?.squares(
                        &weights,
                        0.0,
                        larger.factor,
                    )
                },
            );
        let scaled = codes.iter().zip(per_chance(smaller)).map(|(&code, [plain, _])| match counts
            [code as usize]
        {
            1 => 0.0,
            size => plain * n / f64::from(size),
        });
        let fits = basis.fit(&Columns::single(scaled.collect()))?;
        let terms = fits.column(0).iter().zip(&weights).zip(&larger.factor.codes);
        let trace: f64 = terms
            .map(|((fit, weight), &code)| {
                fit * weight[0] / f64::from(larger.factor.counts[code as usize])
            })
            .sum();
        Ok(Self {
            // The projection shrinks it by the share of the rows that it uses up.
            statistic: larger.statistic_of(&residuals?) * n / (rows - basis.size()) as f64,
            trace: trace / ((larger.factor.counts.len() - 1) as f64 * levels),
            variance: larger.pair_sum_of(&chances?, 2) / (larger.squares() * levels),
        })
    }

    /// From the permutation law, with fewer and larger terms as in Satterthwaite's approximation.
    fn pvalue(&self, larger: &Levels, smaller: &Factor) -> f64 {
        let rows = smaller.codes.len() as f64;
        let cells = larger.factor.counts.len() as f64 * smaller.counts.len() as f64;
        // In a sparse table, the tail is set by what one coincidence adds rather than by the weights.
        let coincidence = 2.0 * cells / rows;
        let weight = self.variance / self.trace.max(cells.recip()) / (coincidence / 2.0).max(1.0);
        let ratio = (weight * weight).max(self.variance).max(1.0);
        // There is at least the variance of one degree of freedom, and that of one coincidence.
        let variance = self.variance.max(cells.recip()).max(coincidence / rows);
        let pairs = Pairs::of_classes(rows, classes(&smaller.counts, rows));
        larger.pvalue(self.statistic, &pairs, variance / ratio, ratio)
    }
}

/// For a level that has `size` of a stratum's `rows`, its indicator's variance p·(1 − p) over p. Then
/// the same raised for the covariances with the other levels, whose squares add up to at most its own.
///
/// Only the strata count here. Where numeric columns all but fix the levels, the errors of the fit are
/// as large as the residuals, so a smaller variance would mislead.
fn variance_per_chance(size: f64, rows: f64) -> [f64; 2] {
    let plain = (rows - size) / (rows - 1.0).max(1.0);
    let odds = (size - 1.0).max(0.0) / (rows - size).max(1.0);
    [plain, plain * (1.0 + (2.0 * odds).min(1.0)).sqrt()]
}

/// n·Σᵢ≠ⱼ Aᵢⱼ·Bᵢⱼ, less its mean under permutation.
fn unconditional(a: &Factor, b: &Factor) -> f64 {
    let (rows, mut cells) = (a.codes.len() as f64, Sorted::new(&a.codes));
    cells.refine(&b.codes);
    let pairs = cells.ties.iter().map(|cell| {
        let (row, size) = (cells.order[cell.start as usize] as usize, cell.len() as f64);
        let [m, k] = [a, b].map(|label| f64::from(label.counts[label.codes[row] as usize]));
        size * (size - 1.0) / (m * k)
    });
    let [a, b] = [a, b].map(|label| rows - label.counts.len() as f64);
    rows * pairs.sum::<f64>() - a * b / (rows - 1.0)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_statistic_is_its_sum_over_pairs_less_the_mean() {
        let mut rng = crate::base::stream(0, 0);
        let [a, b] = [4, 9].map(|levels| {
            Factor::new((0..90).map(|_| rng.random_range(0..levels)).collect(), levels as usize)
        });
        let matrix = |label: &Factor| -> Vec<f64> {
            let entry = |(i, j): (usize, usize)| {
                f64::from(label.codes[i] == label.codes[j])
                    / f64::from(label.counts[label.codes[i] as usize])
            };
            (0..90)
                .flat_map(|i| (0..90).map(move |j| (i, j)))
                .filter(|(i, j)| i != j)
                .map(entry)
                .collect()
        };
        let (left, right) = (matrix(&a), matrix(&b));
        let mean = right.iter().sum::<f64>() / right.len() as f64;
        let expected: f64 = left.iter().zip(right).map(|(a, b)| 90.0 * a * (b - mean)).sum();
        assert!((unconditional(&a, &b) - expected).abs() < 1e-9);
    }
}
