//! Inner products of columns, AᵀB, read in place.
//!
//! A general matrix product first repacks A, which costs more than the arithmetic when B is narrow
//! or the matrices are small, as they mostly are in `ci_test`. Columns of zeros are skipped, as the
//! indicators of most levels are in any one chunk of rows.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};
use pulp::{Simd, WithSimd};

use super::dense::values_of;
use super::simd::arch;

/// `total += leftᵀ · right`. Each column must be contiguous.
pub(crate) fn add_inner(total: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    arch().dispatch(Inner::new(total, left, right, false));
}

/// [`add_inner`] for the lower triangle of `total`. What lies above it is left meaningless.
pub(crate) fn add_lower(total: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    arch().dispatch(Inner::new(total, left, right, true));
}

pub(crate) fn inner(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut total = Mat::zeros(left.ncols(), right.ncols());
    add_inner(total.as_mut(), left, right);
    total
}

struct Inner<'a, 'b> {
    total: MatMut<'a, f64>,
    left: Vec<Nonzero<'b>>,
    right: Vec<Nonzero<'b>>,
    lower: bool,
}

/// A column that is not all zeros, with its position.
type Nonzero<'a> = (usize, &'a [f64]);

fn nonzero(matrix: MatRef<'_, f64>) -> Vec<Nonzero<'_>> {
    let mut columns = Vec::from_iter((0..matrix.ncols()).map(|at| (at, values_of(matrix, at))));
    let has_bits =
        |block: &[f64]| block.iter().fold(0, |bits, value| bits | value.to_bits()) << 1 != 0;
    columns.retain(|(_, values)| values.chunks(16).any(has_bits));
    columns
}

impl WithSimd for Inner<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        /// This many columns of `left` stay in the cache while all of `right` goes by.
        const BAND: usize = 64;
        for start in (0..self.left.len()).step_by(BAND) {
            let band = start..self.left.len().min(start + BAND);
            let mut column = 0;
            while column < self.right.len() {
                column += match self.right.len() - column {
                    6.. if S::REGISTER_COUNT >= 32 => self.strip::<S, 6>(simd, &band, column),
                    4.. => self.strip::<S, 4>(simd, &band, column),
                    3 => self.strip::<S, 3>(simd, &band, column),
                    2.. => self.strip::<S, 2>(simd, &band, column),
                    _ => self.strip::<S, 1>(simd, &band, column),
                };
            }
        }
    }
}

impl<'a, 'b> Inner<'a, 'b> {
    fn new(
        total: MatMut<'a, f64>,
        left: MatRef<'b, f64>,
        right: MatRef<'b, f64>,
        lower: bool,
    ) -> Self {
        Self { total, left: nonzero(left), right: nonzero(right), lower }
    }

    /// Fills `WIDTH` columns of a band of the total's rows, and returns `WIDTH`.
    #[inline(always)]
    fn strip<S: Simd, const WIDTH: usize>(
        &mut self,
        simd: S,
        band: &Range<usize>,
        column: usize,
    ) -> usize {
        let is_above = |left: &Nonzero| self.lower && left.0 < self.right[column].0;
        let mut row = band.start + self.left[band.clone()].partition_point(is_above);
        while row < band.end {
            row += match band.end - row {
                // The sums, a vector of each left column and one of a right column need a register each.
                4.. if 4 * WIDTH + 5 <= S::REGISTER_COUNT => {
                    self.tile::<S, 4, WIDTH>(simd, row, column)
                }
                3.. => self.tile::<S, 3, WIDTH>(simd, row, column),
                2.. => self.tile::<S, 2, WIDTH>(simd, row, column),
                _ => self.tile::<S, 1, WIDTH>(simd, row, column),
            };
        }
        WIDTH
    }

    /// Returns `HEIGHT`.
    #[inline(always)]
    fn tile<S: Simd, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) -> usize {
        let length = self.left[row].1.len() / S::F64_LANES;
        let (left, left_rest) = vectors::<S, HEIGHT>(&self.left[row..], length);
        let (right, right_rest) = vectors::<S, WIDTH>(&self.right[column..], length);
        let mut sums = [[simd.splat_f64s(0.0); HEIGHT]; WIDTH];
        for at in 0..length {
            for j in 0..WIDTH {
                for i in 0..HEIGHT {
                    sums[j][i] = simd.mul_add_e_f64s(left[i][at], right[j][at], sums[j][i]);
                }
            }
        }
        let mut totals = [[0.0; HEIGHT]; WIDTH];
        for j in 0..WIDTH {
            for i in 0..HEIGHT {
                totals[j][i] = simd.reduce_sum_f64s(sums[j][i]);
            }
        }
        for at in 0..left_rest[0].len() {
            for j in 0..WIDTH {
                for i in 0..HEIGHT {
                    totals[j][i] += left_rest[i][at] * right_rest[j][at];
                }
            }
        }
        for (j, totals) in totals.iter().enumerate() {
            let own = self.total.as_mut().col_mut(self.right[column + j].0).try_as_col_major_mut();
            let own = own.expect("columns are contiguous").as_slice_mut();
            for i in 0..HEIGHT {
                own[self.left[row + i].0] += totals[i];
            }
        }
        HEIGHT
    }
}

/// The first `COUNT` columns as `length` whole vectors, and what is left over of each.
#[inline(always)]
fn vectors<'a, S: Simd, const COUNT: usize>(
    columns: &[Nonzero<'a>],
    length: usize,
) -> ([&'a [S::f64s]; COUNT], [&'a [f64]; COUNT]) {
    let (mut whole, mut rest) = ([&[][..]; COUNT], [&[][..]; COUNT]);
    for at in 0..COUNT {
        let parts = S::as_simd_f64s(columns[at].1);
        // One visible length spares the inner loop its bounds checks.
        (whole[at], rest[at]) = (&parts.0[..length], parts.1);
    }
    (whole, rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::simd::testing::for_each_arch;

    #[test]
    fn agrees_with_a_general_product_for_every_remainder() {
        for_each_arch(|| {
            for (rows, width) in [(0, 3), (5, 1), (37, 7), (256, 70)] {
                // Each has its own columns of zeros.
                let left =
                    Mat::from_fn(rows, width, |i, j| ((i * 7 + j * 3) % 11 * ((j + 1) % 5)) as f64);
                let right =
                    Mat::from_fn(rows, width, |i, j| ((i * 5 + j * j) % 13 * ((j + 2) % 7)) as f64);
                let expected = left.transpose() * &right;
                assert_eq!(inner(left.as_ref(), right.as_ref()), expected);
                let mut lower = Mat::zeros(width, width);
                add_lower(lower.as_mut(), left.as_ref(), right.as_ref());
                assert!((0..width).all(|i| (0..=i).all(|j| lower[(i, j)] == expected[(i, j)])));
            }
        });
    }
}
