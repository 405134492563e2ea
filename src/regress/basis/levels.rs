//! How a basis overlaps with the levels of a label.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, Par};

use super::Basis;
use super::terms::Combination;
use crate::base::Result;
use crate::base::memory::require_memory;
use crate::data::variable::Factor;
use crate::numeric::chunks::chunks;
use crate::numeric::dense::{eigen, product};

impl Basis<'_> {
    /// The slopes of each level's indicator on the kept terms, a row for each level that repeats.
    pub(super) fn level_slopes(&self, label: &Factor) -> Result<Mat<f64>> {
        let mut weights = self.level_sums(label, &self.selection.kept)?;
        solve_lower_triangular_in_place(
            self.factor.as_ref(),
            weights.as_mut().transpose_mut(),
            Par::Seq,
        );
        solve_upper_triangular_in_place(
            self.factor.transpose(),
            weights.as_mut().transpose_mut(),
            Par::Seq,
        );
        Ok(weights)
    }

    /// For each row i, Σⱼ Hᵢⱼ over the rows j of its level, where H projects on the basis.
    /// It is 0 for a level of one row.
    pub fn level_leverages(&self, label: &Factor) -> Result<Vec<f64>> {
        let weights = self.level_slopes(label)?;
        let mut leverages = vec![0.0; label.codes.len()];
        self.for_each_centred(&self.selection.kept, |at, first, values| {
            let (weights, rows) = (weights.col_as_slice(at), leverages[first..].iter_mut());
            for ((leverage, &code), value) in rows.zip(&label.codes[first..]).zip(values) {
                *leverage += weights.get(code as usize).map_or(0.0, |weight| weight * value);
            }
        })?;
        let sizes = self.strata.level_sizes(label);
        for stratum in self.strata.iter() {
            for row in stratum.clone().filter(|&row| label.counts[label.codes[row] as usize] > 1) {
                leverages[row] += f64::from(sizes[row]) / stratum.len() as f64;
            }
        }
        Ok(leverages)
    }

    /// Offers curves along the sums of numeric columns that differ most between a label's levels:
    /// Fisher's linear discriminants. No one small level could show such a direction.
    pub fn offer_discriminants(&mut self, label: &Factor) -> Result<()> {
        const MOST: usize = 2;
        let columns = &self.dictionary.values[..self.dictionary.observed];
        let terms: Vec<usize> =
            columns.iter().copied().filter(|term| self.selection.kept.contains(term)).collect();
        if terms.len() < 2 {
            return Ok(());
        }
        let total =
            Mat::from_fn(terms.len(), terms.len(), |a, b| self.gram.products[(terms[a], terms[b])]);
        let (variances, axes) = eigen(total.as_ref(), self.monitor)?;
        let least = 1e-9 * variances[0];
        let whitening = Mat::from_fn(terms.len(), terms.len(), |a, b| {
            axes[(a, b)] / variances[b].max(least).sqrt()
        });
        let sums = self.level_sums(label, &terms)?;
        let levels = sums.nrows();
        let scaled = Mat::from_fn(levels, terms.len(), |at, term| {
            sums[(at, term)] / f64::from(label.counts[at]).sqrt()
        });
        let whitened = product(scaled.as_ref(), whitening.as_ref());
        let (shares, directions) =
            eigen(product(whitened.transpose(), whitened.as_ref()).as_ref(), self.monitor)?;
        // Chance gives shares of up to about this: the edge of the Marchenko–Pastur law.
        let chance =
            ((levels as f64).sqrt() + (terms.len() as f64).sqrt()).powi(2) / self.degrees() as f64;
        let weights = product(whitening.as_ref(), directions.as_ref());
        let index =
            |at| Combination { terms: terms.clone(), weights: weights.col_as_slice(at).to_vec() };
        let before = self.terms().numerics.len();
        self.offer_combinations(
            (0..MOST).filter(|&at| shares[at] > chance.min(0.5)).map(index).collect(),
        );
        self.linked += self.terms().numerics.len() - before;
        Ok(())
    }

    /// The sums of some centred `terms`, a row for each level that repeats. Those come first.
    fn level_sums(&self, label: &Factor, terms: &[usize]) -> Result<Mat<f64>> {
        let levels = label.counts.partition_point(|&count| count > 1);
        require_memory("the levels of a label", 8.0 * levels as f64 * terms.len() as f64)?;
        let mut sums = Mat::zeros(levels, terms.len());
        self.for_each_centred(terms, |at, first, values| {
            let sums = sums.col_as_slice_mut(at);
            for (&code, value) in label.codes[first..].iter().zip(values) {
                if let Some(sum) = sums.get_mut(code as usize) {
                    *sum += value;
                }
            }
        })?;
        Ok(sums)
    }

    /// Calls `visit(position, first row, values)` for each chunk of each of `terms`.
    fn for_each_centred(
        &self,
        terms: &[usize],
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        let mut evaluator = self.terms().evaluator(terms);
        for chunk in chunks(0..self.strata.rows()) {
            self.monitor.check()?;
            let lanes = evaluator.lanes(&chunk);
            self.centre(lanes, terms, &chunk);
            lanes
                .iter()
                .enumerate()
                .for_each(|(at, lane)| visit(at, chunk.start, &lane[..chunk.len()]));
        }
        Ok(())
    }
}
