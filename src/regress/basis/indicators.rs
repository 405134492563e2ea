//! The fits of all the indicators of a label at once, without forming any of them.
//!
//! The fit of level k at row i is Fᵢₖ = cₛₖ + tᵢ·wₖ: the level's share of the row's stratum s, plus
//! slopes on the centred terms. So sums of squares over k need only the levels that occur in each
//! stratum, and inner products of the slopes.

use faer::Mat;

use super::Basis;
use crate::base::Result;
use crate::base::memory::require_memory;
use crate::data::variable::Factor;
use crate::numeric::chunks::{chunks, lane_matrix};
use crate::numeric::dense::{product, row_products};
use crate::numeric::inner::inner;
use crate::numeric::sort::Sorted;

/// Fᵢₖ·scaleₖ, for the levels that repeat.
pub(crate) struct IndicatorFits<'a> {
    basis: &'a Basis<'a>,
    codes: &'a [u32],
    scales: Vec<f64>,
    /// For each stratum, each level that occurs in it and its cₛₖ. Those of large strata are slopes.
    shares: Vec<Vec<(u32, f64)>>,
    /// A large stratum's indicator counts as one more term. This is that term's position.
    columns: Vec<Option<usize>>,
    /// For each row of a small stratum, the cₛₖ of its own level.
    own_shares: Vec<f64>,
    /// A row for each level.
    slopes: Mat<f64>,
}

/// For some vectors Rᵢ, |Rᵢ|² for each row and |Σ Rᵢ|² for each level that repeats of another label.
pub(crate) struct Squares {
    pub by_row: Vec<f64>,
    pub by_level: Vec<f64>,
}

impl<'a> IndicatorFits<'a> {
    /// `scale` is a function of a level's size. Each cₛₖ is further multiplied by `factor` of the
    /// level's size in the stratum and the stratum's own.
    pub fn new(
        basis: &'a Basis<'a>,
        label @ Factor { codes, counts }: &'a Factor,
        scale: impl Fn(f64) -> f64,
        factor: impl Fn(f64, f64) -> f64,
    ) -> Result<Self> {
        let (mut slopes, sizes) = (basis.level_slopes(label)?, basis.strata.level_sizes(label));
        let scales: Vec<f64> =
            counts[..slopes.nrows()].iter().map(|&count| scale(count.into())).collect();
        slopes.col_iter_mut().for_each(|column| {
            column.iter_mut().zip(&scales).for_each(|(slope, scale)| *slope *= scale)
        });
        let (mut shares, mut columns, mut own_shares) =
            (Vec::new(), Vec::new(), vec![0.0; codes.len()]);
        for rows in basis.strata.iter() {
            let (size, mut present) = (rows.len() as f64, Vec::new());
            for row in rows.clone().filter(|&row| (codes[row] as usize) < scales.len()) {
                let own = f64::from(sizes[row]);
                own_shares[row] = own / size * factor(own, size) * scales[codes[row] as usize];
                present.push((codes[row], own_shares[row]));
            }
            present.sort_unstable_by_key(|share| share.0);
            present.dedup_by_key(|share| share.0);
            // Lists cost their length for each row, and terms their number squared.
            let is_large = present.len() > 2 * codes.len().isqrt();
            columns.push(is_large.then_some(slopes.ncols()));
            if is_large {
                let (levels, column) = slopes.shape();
                require_memory("the levels of a label", 16.0 * levels as f64 * column as f64)?;
                slopes.resize_with(levels, column + 1, |_, _| 0.0);
                present
                    .drain(..)
                    .for_each(|(level, share)| slopes[(level as usize, column)] = share);
                own_shares[rows].fill(0.0);
            }
            shares.push(present);
        }
        Ok(Self { basis, codes, scales, shares, columns, own_shares, slopes })
    }

    /// The [`Squares`] of Rᵢₖ = (`weights`ᵢ·Fᵢₖ − `observed`·1(row i has level k))·scaleₖ.
    pub fn squares(&self, weights: &[f64], observed: f64, other: &Factor) -> Result<Squares> {
        let Self { basis, slopes, .. } = self;
        let (kept, width) = (&basis.selection.kept, slopes.ncols());
        let levels = other.counts.partition_point(|&count| count > 1);
        require_memory(
            "the levels of a label",
            8.0 * width as f64 * (3 * levels + self.shares.len()) as f64,
        )?;
        let own = |row: usize| {
            self.scales.get(self.codes[row] as usize).map_or(0.0, |scale| observed * scale)
        };
        let gram = inner(slopes.as_ref(), slopes.as_ref());
        let overlaps = Mat::from_fn(self.shares.len(), width, |stratum, at| {
            let slopes = slopes.col_as_slice(at);
            self.shares[stratum]
                .iter()
                .map(|&(level, share)| share * slopes[level as usize])
                .sum::<f64>()
        });
        let mut by_row = vec![0.0; weights.len()];
        for (rows, shares) in basis.strata.iter().zip(&self.shares) {
            let square: f64 = shares.iter().map(|share| share.1 * share.1).sum();
            for row in rows {
                let (weight, own) = (weights[row], own(row));
                by_row[row] =
                    weight * weight * square + own * (own - 2.0 * weight * self.own_shares[row]);
            }
        }
        // Each Rᵢ is a sparse vector plus slopes times terms. These are the sums, by level, of the terms
        // and of the sparse vectors' products with the slopes.
        let (mut terms, mut sparse) =
            (Mat::<f64>::zeros(levels, width), Mat::<f64>::zeros(levels, width));
        let mut evaluator = basis.terms().evaluator(kept);
        for chunk in chunks(0..weights.len()).filter(|_| width > 0) {
            basis.monitor.check()?;
            let (lanes, mut values) = (evaluator.lanes(&chunk), Mat::zeros(chunk.len(), width));
            basis.centre(lanes, kept, &chunk);
            values.subcols_mut(0, kept.len()).copy_from(lane_matrix(lanes, chunk.len()));
            let mut strata = Vec::new();
            for (stratum, run) in basis.strata.within(&chunk) {
                self.columns[stratum]
                    .iter()
                    .for_each(|&at| values.col_as_slice_mut(at)[run.clone()].fill(1.0));
                strata.resize(run.end, stratum);
            }
            let squares = row_products(&product(values.as_ref(), gram.as_ref()), &values);
            chunk
                .clone()
                .zip(squares)
                .for_each(|(row, square)| by_row[row] += weights[row].powi(2) * square);
            let owns: Vec<f64> = chunk.clone().map(own).collect();
            for at in 0..width {
                let (terms, sparse) = (terms.col_as_slice_mut(at), sparse.col_as_slice_mut(at));
                let (slopes, overlaps) = (slopes.col_as_slice(at), overlaps.col_as_slice(at));
                for (((row, value), &stratum), own) in
                    chunk.clone().zip(values.col_as_slice(at)).zip(&strata).zip(&owns)
                {
                    let slope = slopes.get(self.codes[row] as usize).unwrap_or(&0.0);
                    let (term, overlap) =
                        (weights[row] * value, weights[row] * overlaps[stratum] - own * slope);
                    by_row[row] += 2.0 * term * overlap;
                    let level = other.codes[row] as usize;
                    if level < levels {
                        (terms[level], sparse[level]) =
                            (terms[level] + term, sparse[level] + overlap);
                    }
                }
            }
        }
        let dense = row_products(&(product(terms.as_ref(), gram.as_ref()) + sparse * 2.0), &terms);
        let mut by_level = self.sparse_squares(weights, own, other, levels)?;
        by_level.iter_mut().zip(dense).for_each(|(total, dense)| *total += dense);
        Ok(Squares { by_row, by_level })
    }

    /// For the first `levels` of `other`, the squared length of the sum of their rows' sparse vectors.
    fn sparse_squares(
        &self,
        weights: &[f64],
        own: impl Fn(usize) -> f64,
        other: &Factor,
        levels: usize,
    ) -> Result<Vec<f64>> {
        let (sorted, mut sums) = (Sorted::new(&other.codes), vec![0.0; self.scales.len() + 1]);
        let strata = self.basis.strata.iter().enumerate();
        let strata: Vec<usize> = strata.flat_map(|(at, rows)| rows.map(move |_| at)).collect();
        let place = |row: &u32| (self.codes[*row as usize] as usize).min(self.scales.len());
        let square = |run: std::ops::Range<usize>| {
            self.basis.monitor.check()?;
            let rows = &sorted.order[run];
            let groups = || rows.chunk_by(|&a, &b| strata[a as usize] == strata[b as usize]);
            let shares = |group: &[u32]| &self.shares[strata[group[0] as usize]];
            rows.iter().for_each(|row| sums[place(row)] -= own(*row as usize));
            for group in groups() {
                let weight: f64 = group.iter().map(|&row| weights[row as usize]).sum();
                shares(group)
                    .iter()
                    .for_each(|&(level, share)| sums[level as usize] += weight * share);
            }
            let touched = groups()
                .flat_map(shares)
                .map(|share| share.0 as usize)
                .chain(rows.iter().map(place));
            Ok(touched.map(|level| std::mem::take(&mut sums[level]).powi(2)).sum())
        };
        sorted.runs().take(levels).map(square).collect()
    }
}
