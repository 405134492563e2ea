//! Least squares on the kept terms: fits, residuals and leverages.

use std::ops::Range;

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, Par};

use super::Basis;
use super::gram::Targets;
use super::terms::Terms;
use crate::base::{Monitor, Result};
use crate::data::variable::Factor;
use crate::numeric::chunks::{CHUNK, Columns, Lane, chunks, lane_matrix};
use crate::numeric::dense::{add_product, product, row_products};
use crate::numeric::simd::vectorized;
use crate::regress::strata::Strata;

const CROSSED_TURNS: usize = 3;

impl Basis<'_> {
    /// The targets' coordinates on the orthonormalised basis.
    pub(super) fn effects(&self, products: &Mat<f64>) -> Mat<f64> {
        let kept = &self.selection.kept;
        let mut effects =
            Mat::from_fn(kept.len(), products.ncols(), |at, target| products[(kept[at], target)]);
        solve_lower_triangular_in_place(self.factor.as_ref(), effects.as_mut(), Par::Seq);
        effects
    }

    /// Adds `sign` times the functions with these coordinates, up to a constant in each stratum.
    fn add(&self, sign: f64, mut effects: Mat<f64>, columns: &mut Columns) -> Result<()> {
        solve_upper_triangular_in_place(self.factor.transpose(), effects.as_mut(), Par::Seq);
        let is_used = |&at: &usize| effects.row(at).iter().any(|&effect| effect != 0.0);
        let Some(last) = (0..effects.nrows()).rfind(is_used) else { return Ok(()) };
        let (terms, effects) = (&self.selection.kept[..=last], effects.subrows(0, last + 1));
        columns.update(|rows, mut part| {
            let mut evaluator = self.terms().evaluator(terms);
            for chunk in chunks(rows.clone()) {
                self.monitor.check()?;
                let part = part.as_mut().subrows_mut(chunk.start - rows.start, chunk.len());
                add_product(part, sign, evaluator.matrix(&chunk), effects);
            }
            Ok(())
        })
    }

    /// Replaces columns by their least-squares residuals.
    pub fn remove(&self, columns: &mut Columns) -> Result<()> {
        // The terms are not orthogonal to crossed labels, so the two are removed by turns.
        for _ in 0..if self.strata.crossed.is_empty() { 1 } else { CROSSED_TURNS } {
            let targets = self.gram.relate_some(self.context(), &self.selection.kept, columns)?;
            self.remove_related(columns, &targets)?;
        }
        Ok(())
    }

    /// The least-squares fits of some columns.
    pub fn fit(&self, columns: &Columns) -> Result<Columns> {
        let mut fits = columns.clone();
        self.remove(&mut fits)?;
        fits.for_each_mut(|at, out| {
            out.iter_mut().zip(columns.column(at)).for_each(|(out, value)| *out = value - *out);
        });
        Ok(fits)
    }

    fn context(&self) -> (&Terms, &Strata, &Monitor) {
        (self.terms(), self.strata, self.monitor)
    }

    /// [`remove`](Self::remove), for columns whose `targets` are at hand.
    pub fn remove_related(&self, columns: &mut Columns, targets: &Targets) -> Result<()> {
        self.remove_effects(self.effects(&targets.products), columns)
    }

    pub(super) fn remove_effects(&self, effects: Mat<f64>, columns: &mut Columns) -> Result<()> {
        self.add(-1.0, effects, columns)?;
        columns.for_each_mut(|_, column| self.strata.centre(column));
        Ok(())
    }

    /// Fits only the effects that stand out from noise, as a noisy fit blurs fine patterns (`wiggle`).
    ///
    /// A column less its residual would not do: its rounding errors tell of the column itself.
    pub fn shrunken_fits(&self, columns: &Columns, targets: &Targets) -> Result<Columns> {
        let mut effects = self.effects(&targets.products);
        let rows = self.strata.rows();
        for (target, squares) in targets.squares.iter().enumerate() {
            let effects = effects.col_as_slice_mut(target);
            let explained: f64 = effects.iter().map(|effect| effect * effect).sum();
            let noise = (squares - explained).max(0.0) / (rows - self.size()) as f64;
            shrink(effects, noise * (rows as f64).ln());
        }
        let mut fits = Columns::zeros(rows, columns.width());
        self.add(1.0, effects, &mut fits)?;
        fits.for_each_mut(|at, fit| self.strata.add_effects(fit, columns.column(at)));
        Ok(fits)
    }

    /// Subtracts each stratum's mean from the values of some `terms` at a `chunk` of rows.
    pub(super) fn centre(&self, lanes: &mut [Lane], terms: &[usize], chunk: &Range<usize>) {
        vectorized(
            #[inline(always)]
            || {
                for (stratum, run) in self.strata.within(chunk) {
                    for (lane, &term) in lanes.iter_mut().zip(terms) {
                        let centre = self.gram.means[(term, stratum)];
                        for value in &mut lane[run.clone()] {
                            *value -= centre;
                        }
                    }
                }
            },
        );
    }

    /// For each row, 1/√(1 − leverage), which restores the variance that projection takes from it.
    pub fn inflation(&self) -> Result<Columns> {
        /// With this many rows for each term, the terms' leverage is replaced by its mean.
        const PLENTY: usize = 50;
        const BAND: usize = 24;
        const LEAST_LEFT: f64 = 0.02;
        let (rows, kept) = (self.strata.rows(), &self.selection.kept);
        let exact = if kept.len() * PLENTY > rows { &kept[..] } else { &[] };
        let mean = (kept.len() - exact.len()) as f64 / self.degrees() as f64;
        let mut inverse = Mat::identity(exact.len(), exact.len());
        if !exact.is_empty() {
            solve_lower_triangular_in_place(self.factor.as_ref(), inverse.as_mut(), Par::Seq);
        }
        let mut inflation = Columns::zeros(rows, 1);
        inflation.update(|rows, mut part| {
            let mut evaluator = self.terms().evaluator(exact);
            for chunk in chunks(rows.clone()) {
                self.monitor.check()?;
                let lanes = evaluator.lanes(&chunk);
                self.centre(lanes, exact, &chunk);
                let mut left = [0.0; CHUNK];
                for (stratum, run) in self.strata.within(&chunk) {
                    left[run].fill((1.0 - 1.0 / self.strata.size(stratum)) * (1.0 - mean));
                }
                for Factor { codes, counts } in &self.strata.crossed {
                    for (left, &code) in left.iter_mut().zip(&codes[chunk.clone()]) {
                        *left -= f64::from(counts[code as usize]).recip();
                    }
                }
                // The inverse is triangular, so early directions read only the early terms.
                for first in (0..exact.len()).step_by(BAND) {
                    let end = exact.len().min(first + BAND);
                    let band = inverse.submatrix(first, 0, end - first, end).transpose();
                    let coordinates = product(lane_matrix(&lanes[..end], chunk.len()), band);
                    let squares = row_products(&coordinates, &coordinates);
                    left.iter_mut().zip(squares).for_each(|(left, square)| *left -= square);
                }
                for (row, left) in chunk.zip(left) {
                    part[(row - rows.start, 0)] = 1.0 / left.max(LEAST_LEFT).sqrt();
                }
            }
            Ok(())
        })?;
        Ok(inflation)
    }
}

/// Drops the effects whose squares are below `bar`, and hardly changes those far above it.
pub(crate) fn shrink(effects: &mut [f64], bar: f64) {
    effects
        .iter_mut()
        .for_each(|effect| *effect *= (1.0 - (bar / effect.powi(2)).powi(2)).max(0.0));
}
