//! Groups of rows that may depend on each other. Rows of different clusters are independent.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::Column;
use super::variable::Factor;
use crate::base::error::require_length;
use crate::base::{Generator, Result};
use crate::numeric::sort::Sorted;
use crate::numeric::sums::level_totals;

pub(crate) struct Clusters {
    /// Each row's cluster, unless each row is one.
    codes: Option<Vec<u32>>,
    count: usize,
}

impl Clusters {
    /// Rows with equal `labels` form a cluster. With none, each of the `rows` is its own.
    pub fn new(labels: Option<&Column>, rows: usize) -> Result<Self> {
        let Some(labels) = labels else { return Ok(Self::independent(rows)) };
        require_length("clusters", labels.len(), rows)?;
        labels.require_complete("clusters", None)?;
        Ok(Self::of_factor(&Factor::of(labels)))
    }

    pub fn of_factor(Factor { codes, counts }: &Factor) -> Self {
        Self { codes: Some(codes.clone()), count: counts.len() }
    }

    pub fn independent(rows: usize) -> Self {
        Self { codes: None, count: rows }
    }

    /// The sum of `values` in each cluster, and its number of rows.
    pub fn totals(&self, values: &[f64]) -> Vec<[f64; 2]> {
        match &self.codes {
            Some(codes) => {
                level_totals(codes.iter().map(|&code| code as usize), values, self.count)
            }
            None => values.iter().map(|&value| [value, 1.0]).collect(),
        }
    }

    /// Each row's cluster, unless each row is one.
    pub fn codes(&self) -> Option<&[u32]> {
        self.codes.as_deref()
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The rows, cluster by cluster in random order.
    pub fn shuffled(&self, rng: &mut Generator) -> Vec<u32> {
        let mut places: Vec<u32> = (0..self.count as u32).collect();
        places.shuffle(rng);
        match &self.codes {
            Some(codes) => Sorted::new(&super::gather(&places, codes)).order,
            None => places,
        }
    }

    /// Cuts a [`shuffled`](Self::shuffled) order into up to `count` parts with equally many clusters.
    pub fn folds(&self, order: &[u32], count: usize) -> Vec<Range<usize>> {
        let is_start = |&at: &usize| {
            let differ =
                |codes: &Vec<u32>| codes[order[at - 1] as usize] != codes[order[at] as usize];
            at == 0 || self.codes.as_ref().is_none_or(differ)
        };
        let starts: Vec<usize> = (0..order.len()).filter(is_start).chain([order.len()]).collect();
        let bound = |fold: usize| starts[fold * self.count / count];
        (0..count)
            .map(|fold| bound(fold)..bound(fold + 1))
            .filter(|fold| !fold.is_empty())
            .collect()
    }
}
