//! Inner products of columns, AᵀB, read in place.
//!
//! A general matrix product first repacks A, which costs more than the arithmetic when B is narrow
//! or the matrices are small, as they mostly are in `ci_test`.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};
use pulp::{Simd, WithSimd};

use super::simd::arch;

/// `total += leftᵀ · right`. Each column must be contiguous.
pub(crate) fn add_inner(total: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    arch().dispatch(Inner { total, left, right, lower: false });
}

/// [`add_inner`] for the lower triangle of `total`. What lies above it is left meaningless.
pub(crate) fn add_lower(total: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    arch().dispatch(Inner { total, left, right, lower: true });
}

pub(crate) fn inner(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut total = Mat::zeros(left.ncols(), right.ncols());
    add_inner(total.as_mut(), left, right);
    total
}

struct Inner<'a, 'b> {
    total: MatMut<'a, f64>,
    left: MatRef<'b, f64>,
    right: MatRef<'b, f64>,
    lower: bool,
}

impl WithSimd for Inner<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        /// This many columns of `left` stay in the cache while all of `right` goes by.
        const BAND: usize = 64;
        for start in (0..self.left.ncols()).step_by(BAND) {
            let band = start..self.left.ncols().min(start + BAND);
            let mut column = 0;
            while column < self.right.ncols() {
                column += match self.right.ncols() - column {
                    6.. if S::REGISTER_COUNT >= 32 => self.strip::<S, 6>(simd, &band, column),
                    4.. if S::REGISTER_COUNT >= 32 => self.strip::<S, 4>(simd, &band, column),
                    2.. => self.strip::<S, 2>(simd, &band, column),
                    _ => self.strip::<S, 1>(simd, &band, column),
                };
            }
        }
    }
}

impl Inner<'_, '_> {
    /// Fills `WIDTH` columns of a band of the total's rows, and returns `WIDTH`.
    #[inline(always)]
    fn strip<S: Simd, const WIDTH: usize>(
        &mut self,
        simd: S,
        band: &Range<usize>,
        column: usize,
    ) -> usize {
        let mut row = if self.lower { column.max(band.start) } else { band.start };
        while row < band.end {
            row += match band.end - row {
                4.. => self.tile::<S, 4, WIDTH>(simd, row, column),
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
        let length = self.left.nrows() / S::F64_LANES;
        let (left, left_rest) = vectors::<S, HEIGHT>(self.left, row, length);
        let (right, right_rest) = vectors::<S, WIDTH>(self.right, column, length);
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
            let own = self.total.as_mut().col_mut(column + j).try_as_col_major_mut();
            let own = &mut own.expect("columns are contiguous").as_slice_mut()[row..row + HEIGHT];
            for i in 0..HEIGHT {
                own[i] += totals[i];
            }
        }
        HEIGHT
    }
}

/// `COUNT` columns as `length` whole vectors, and what is left over of each.
#[inline(always)]
fn vectors<'a, S: Simd, const COUNT: usize>(
    matrix: MatRef<'a, f64>,
    first: usize,
    length: usize,
) -> ([&'a [S::f64s]; COUNT], [&'a [f64]; COUNT]) {
    let (mut whole, mut rest) = ([&[][..]; COUNT], [&[][..]; COUNT]);
    for at in 0..COUNT {
        let column = matrix.col(first + at).try_as_col_major().expect("columns are contiguous");
        let parts = S::as_simd_f64s(column.as_slice());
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
                let left = Mat::from_fn(rows, width, |i, j| ((i * 7 + j * 3) % 11) as f64);
                let right = Mat::from_fn(rows, width, |i, j| ((i * 5 + j * j) % 13) as f64);
                let expected = left.transpose() * &right;
                assert_eq!(inner(left.as_ref(), right.as_ref()), expected);
                let mut lower = Mat::zeros(width, width);
                add_lower(lower.as_mut(), left.as_ref(), right.as_ref());
                assert!((0..width).all(|i| (0..=i).all(|j| lower[(i, j)] == expected[(i, j)])));
            }
        });
    }
}
