//! Least squares for terms in a fixed order, from sums over chunks of rows.
//!
//! The terms are orthonormalised in that order, so each has an *effect*: what it adds to the earlier ones.

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, MatRef, Par};

use crate::numeric::cholesky::{eliminate, padded};
use crate::numeric::chunks::CHUNK;
use crate::numeric::dense::column_of;
use crate::numeric::inner::{add_inner, add_lower};

/// The lower triangle of the Gram matrix of a constant and the terms. The next row has their inner
/// products with the target, which has mean 0.
pub(super) struct NormalEquations(pub Mat<f64>);

pub(super) struct Solution {
    factor: Mat<f64>,
    pub effects: Vec<f64>,
}

impl NormalEquations {
    pub fn new(terms: usize) -> Self {
        Self(Mat::zeros(padded(terms + 2), terms + 1))
    }

    /// Takes in at most a chunk of rows.
    pub fn add(&mut self, values: MatRef<'_, f64>, target: &[f64]) {
        let terms = values.ncols();
        self.add_terms(values);
        add_inner(self.0.submatrix_mut(terms + 1, 1, 1, terms), column_of(target), values);
    }

    /// The same with no target.
    pub fn add_terms(&mut self, values: MatRef<'_, f64>) {
        let (rows, terms) = values.shape();
        self.0[(0, 0)] += rows as f64;
        add_inner(self.0.submatrix_mut(1, 0, terms, 1), values, column_of(&[1.0; CHUNK][..rows]));
        add_lower(self.0.submatrix_mut(1, 1, terms, terms), values, values);
    }

    /// A term that the earlier ones span gets a coefficient of 0.
    pub fn solve(&self) -> Solution {
        let (height, size) = self.0.shape();
        let mut factor: Vec<f64> =
            (0..size).flat_map(|at| self.0.col_as_slice(at)).copied().collect();
        for at in 0..size {
            let (done, rest) = factor.split_at_mut(at * height);
            eliminate(&mut rest[..height], done, at, at);
            let column = &mut rest[at..height];
            let is_kept = column[0] > 1e-10 * self.0[(at, at)];
            let scale = if is_kept { column[0].sqrt().recip() } else { 0.0 };
            column.iter_mut().for_each(|entry| *entry *= scale);
            column[0] = if is_kept { column[0] } else { 1.0 };
        }
        let factor = MatRef::from_column_major_slice(&factor, height, size);
        Solution {
            factor: factor.subrows(0, size).to_owned(),
            effects: factor.row(size).iter().copied().collect(),
        }
    }
}

impl Solution {
    /// A term's coordinates on the constant, on each earlier term, and on its own direction.
    pub fn coordinates(&self, term: usize) -> Vec<f64> {
        self.factor.row(1 + term).iter().take(2 + term).copied().collect()
    }

    /// The intercept, and then a coefficient for each term.
    pub fn coefficients(&self) -> Mat<f64> {
        let mut coefficients = column_of(&self.effects).to_owned();
        solve_upper_triangular_in_place(self.factor.transpose(), coefficients.as_mut(), Par::Seq);
        coefficients
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_fit_is_found_and_a_spanned_term_gets_nothing() {
        let term = |row: usize, at: usize| [row, 2 * row + 1, row * row][at] as f64;
        let (values, mut equations) = (Mat::from_fn(5, 3, term), NormalEquations::new(3));
        let target =
            Vec::from_iter((0..5).map(|row| 3.0 * term(row, 0) - term(row, 2) / 2.0 - 3.0));
        equations.add(values.subrows(0, 2), &target[..2]);
        equations.add(values.subrows(2, 3), &target[2..]);
        let found = equations.solve().coefficients();
        for (found, expected) in found.col_as_slice(0).iter().zip([-3.0, 3.0, 0.0, -0.5]) {
            assert!((found - expected).abs() < 1e-12);
        }
    }
}
