//! Gradient-boosted regression trees on histograms, stopped by the error on held-out rows.
//!
//! Friedman, "Stochastic gradient boosting" (2002); Ke et al., "LightGBM: a highly efficient gradient
//! boosting decision tree" (2017).

mod grow;
mod histogram;
mod tree;

use std::ops::Range;

use rayon::prelude::*;

use super::Aim;
use super::design::{Design, Predictor};
use crate::base::{Monitor, Result, stream};
use crate::data::quantiles::Quantiles;
use crate::numeric::sums::{dot, level_totals, mean_magnitude, sum_pairs};
use grow::{Grower, step};
use tree::{RegressionTree, Splittable};

/// The rows of one task. Their bins, leaves and residuals stay in the cache.
const STRETCH: usize = 1 << 13;
const ROWS_PER_HELD_OUT: usize = 7;
/// Enough to judge a tree by, or to place quantiles.
const ENOUGH_ROWS: usize = 1 << 15;
const MOST_TREES: usize = 120;
/// A test compares neighbours for what more trees would find, which is quicker.
const MOST_TREES_FOR_TEST: usize = 40;
/// For a test, the held-out error must fall by this many standard errors. Trees that fit noise take up
/// some of the dependence (`binary`).
const SURE_FOR_TEST: f64 = 1.5;
/// This many times the best number of trees are kept. The held-out error is flat past its least, and
/// the leaves are then refitted on more rows. What too few trees miss would also bias a test.
const OVERSHOOT: usize = 2;
/// Growth stops this many trees later still, unless the error has fallen again.
const PATIENCE: usize = 6;

pub(super) struct BoostedTrees {
    trees: Vec<RegressionTree>,
    /// Of the earlier stages' fit. It is one more column, so that the trees can correct it by level,
    /// as where the mean passes through a link.
    earlier: Quantiles,
    /// About how many times as large the trees leave the errors of new rows as those of their own.
    pub optimism: f64,
}

fn splittables<'a>(design: &'a Design, earlier: &'a [u8], count: usize) -> Vec<Splittable<'a>> {
    let columns =
        design.predictors.iter().zip(&design.inputs).map(|(predictor, input)| Splittable {
            bins: &input.located.bins,
            count: predictor.bins(),
            is_ordered: matches!(**predictor, Predictor::Numeric(_)) || predictor.bins() <= 2,
        });
    columns.chain([Splittable { bins: earlier, count, is_ordered: true }]).collect()
}

impl BoostedTrees {
    /// Fits `residuals`, whose rows are in random order, and subtracts the fit from them.
    pub fn fit(
        design: &Design,
        earlier: &[f64],
        residuals: &mut [f64],
        aim: Aim,
        monitor: &Monitor,
    ) -> Result<Self> {
        let quantiles = Quantiles::of(&earlier[..earlier.len().min(ENOUGH_ROWS)]);
        let bins = quantiles.find_bins(earlier);
        let columns = splittables(design, &bins, quantiles.bins());
        let (rows, mut rng) = (design.rows, stream(0, 1));
        let held_out = (rows / ROWS_PER_HELD_OUT).min(ENOUGH_ROWS);
        let (mut grower, mut trial) = (Grower::new(&columns, rows), residuals.to_vec());
        let error = |residuals: &[f64]| dot(&residuals[..held_out], &residuals[..held_out]);
        let (mut trees, mut best) = (Vec::new(), (0, error(&trial)));
        let (most, patience) = if aim == Aim::Test {
            (MOST_TREES_FOR_TEST, PATIENCE / 2)
        } else {
            (MOST_TREES, PATIENCE)
        };
        while trees.len() < most.min(OVERSHOOT * best.0 + patience) {
            monitor.check()?;
            let tree = grower.grow(&trial, held_out..rows, &mut rng);
            add_trees(std::slice::from_ref(&tree), &columns, -1.0, &mut trial, monitor)?;
            trees.push(tree);
            let is_sure = || {
                let moved =
                    sum_pairs(&trial[..held_out], &residuals[..held_out], |a, b| (a - b) * (a - b));
                let noise = 2.0 * (moved * error(&trial) / held_out as f64).sqrt();
                error(residuals) - error(&trial) > SURE_FOR_TEST * noise
            };
            if error(&trial) < best.1 && (aim == Aim::Prediction || is_sure()) {
                best = (trees.len(), error(&trial));
            }
        }
        trees.truncate(OVERSHOOT * best.0);
        let shrinkage = |rows: Range<usize>| {
            mean_magnitude(&trial[rows.clone()]) / mean_magnitude(&residuals[rows])
        };
        let optimism = if trees.is_empty() {
            1.0
        } else {
            (shrinkage(0..held_out) / shrinkage(held_out..rows).max(0.1)).max(1.0)
        };

        // The splits stay, but the leaves' values are fitted again, now on all the rows.
        let mut leaves = vec![0; rows];
        for tree in &mut trees {
            monitor.check()?;
            let stretches = leaves.par_chunks_mut(STRETCH).zip(residuals.par_chunks(STRETCH));
            let sums = stretches.enumerate().map(|(at, (leaves, residuals))| {
                tree.find_leaves(&columns, at * STRETCH..at * STRETCH + leaves.len(), leaves);
                level_totals(leaves.iter().map(|&leaf| leaf.into()), residuals, tree.values.len())
            });
            let sums: Vec<_> = sums.collect();
            for (leaf, value) in tree.values.iter_mut().enumerate() {
                let [sum, count] = [0, 1].map(|at| sums.iter().map(|sums| sums[leaf][at]).sum());
                *value = step(sum, count);
            }
            let stretches = leaves.par_chunks(STRETCH).zip(residuals.par_chunks_mut(STRETCH));
            stretches.for_each(|(leaves, residuals)| tree.add_values(leaves, -1.0, residuals));
        }
        Ok(Self { trees, earlier: quantiles, optimism })
    }

    /// The column of each split. One past the design's is the earlier fit.
    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.trees.iter().flat_map(|tree| &tree.forks).map(|fork| fork.column)
    }

    pub fn add_to(
        &self,
        design: &Design,
        earlier: &[f64],
        predictions: &mut [f64],
        monitor: &Monitor,
    ) -> Result<()> {
        if self.trees.is_empty() {
            return Ok(());
        }
        let bins = self.earlier.find_bins(earlier);
        add_trees(
            &self.trees,
            &splittables(design, &bins, self.earlier.bins()),
            1.0,
            predictions,
            monitor,
        )
    }
}

fn add_trees(
    trees: &[RegressionTree],
    columns: &[Splittable],
    sign: f64,
    out: &mut [f64],
    monitor: &Monitor,
) -> Result<()> {
    out.par_chunks_mut(STRETCH).enumerate().try_for_each(|(at, out)| {
        let mut leaves = vec![0; out.len()];
        for tree in trees {
            tree.find_leaves(columns, at * STRETCH..at * STRETCH + out.len(), &mut leaves);
            tree.add_values(&leaves, sign, out);
        }
        monitor.check()
    })
}
