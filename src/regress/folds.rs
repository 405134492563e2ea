//! Five folds of rows whose clusters are in random order.

use std::ops::Range;

use crate::data::clusters::Clusters;

pub(crate) const FOLDS: usize = 5;

/// Each fold is two adjacent tenths of the clusters.
pub(crate) struct Folds {
    pub tenths: Vec<Range<usize>>,
}

/// How many of the other folds a fit learns from.
#[derive(Clone, Copy)]
pub(crate) enum Training {
    All = 4,
    Half = 2,
}

impl Training {
    /// The folds that the fit for `fold` learns from.
    pub fn folds(self, fold: usize) -> impl Iterator<Item = usize> {
        (1..=self as usize).map(move |step| (fold + step) % FOLDS)
    }
}

impl Folds {
    /// There are at least ten `clusters`, and `order` is their shuffled one.
    pub fn new(clusters: &Clusters, order: &[u32]) -> Self {
        Self { tenths: clusters.folds(order, 2 * FOLDS) }
    }

    pub fn rows(&self, fold: usize) -> Range<usize> {
        self.tenths[2 * fold].start..self.tenths[2 * fold + 1].end
    }

    /// The rows of some folds.
    pub fn gather(&self, folds: impl IntoIterator<Item = usize>) -> Vec<u32> {
        folds.into_iter().flat_map(|fold| self.rows(fold)).map(|row| row as u32).collect()
    }
}
