//! Finding the reference rows that each tested row draws from, and drawing.

use std::sync::Arc;

use rand::Rng;
use rayon::prelude::*;

use super::drift::Drift;
use super::response::ReferenceValues;
use crate::base::memory::require_memory;
use crate::base::rng::mix;
use crate::base::{Monitor, Result, Warning};
use crate::data::Column;
use crate::neighbors::tree::KdTree;
use crate::test::sampler::{Draw, Sampler, require_length};

/// The base-2 logarithm of the number of donors for each row.
///
/// Chance in the choice of donors both moves a row's law and narrows it. Classes suffer most from
/// that, and get more.
fn donor_bits(response: &ReferenceValues) -> u32 {
    match response.rows() {
        rows if !response.has_spread => ((2 * rows.isqrt()).ilog2() + 1).min(8),
        ..2048 => 5,
        _ => 6,
    }
}

/// Which of `count` parts a row belongs to. A hash, as the rows may be in a periodic order.
fn part_of(row: usize, count: usize) -> usize {
    (mix(row as u64) % count as u64) as usize
}

/// The reference rows, ready to be searched.
pub(super) struct Index {
    /// Disjoint parts of the reference sample. Rows that are near each other mostly draw from
    /// different parts, since shared donors would make their draws look related.
    parts: Vec<KdTree>,
    /// The first centre of each reference row.
    centres: Vec<f64>,
}

impl Index {
    /// So many parts that a row's donors are spread over its 2√N nearest reference rows.
    pub fn new(
        axes: &[Vec<f64>],
        centres: Vec<f64>,
        response: &ReferenceValues,
        monitor: &Monitor,
    ) -> Result<Self> {
        let rows = response.rows();
        let count = ((2 * rows.isqrt()) >> donor_bits(response)).max(1);
        let mut members = vec![Vec::new(); count];
        (0..rows).for_each(|row| members[part_of(row, count)].push(row as u32));
        let tree = |rows| monitor.check().and_then(|()| KdTree::new(axes, rows));
        Ok(Self { parts: members.into_par_iter().map(tree).collect::<Result<_>>()?, centres })
    }
}

/// Draws each row's y from the reference rows that resemble it. Made by
/// [`Law::sampler`](super::Law::sampler).
#[derive(Clone)]
pub struct Donors {
    response: Arc<ReferenceValues>,
    /// 2^`bits` positions for each row; none if y has no noise, when draws repeat the observed y.
    pub(super) pools: Vec<u32>,
    bits: u32,
    pub(super) observed: Vec<f64>,
    pub(super) drift: Drift,
    pub(super) warnings: Vec<Warning>,
}

impl Donors {
    /// With no pools yet.
    pub(super) fn new(response: &Arc<ReferenceValues>, observed: Vec<f64>) -> Self {
        let (response, bits) = (response.clone(), donor_bits(response));
        Self {
            response,
            pools: Vec::new(),
            bits,
            observed,
            drift: Drift::default(),
            warnings: Vec::new(),
        }
    }

    /// Finds the donors of the tested rows, which have these `axes` and `centres`.
    pub(super) fn fill(
        &mut self,
        index: &Index,
        axes: &[Vec<f64>],
        centres: &[f64],
        monitor: &Monitor,
    ) -> Result<()> {
        let (rows, size) = (self.observed.len(), 1 << self.bits);
        require_memory("the donors of each row", rows as f64 * (4 * size + 200) as f64)?;
        monitor.expect(rows);
        self.pools = vec![0; rows * size];
        let queries = self.pools.chunks_mut(size).enumerate();
        let mut queries: Vec<_> =
            queries.map(|(row, pool)| (part_of(row, index.parts.len()), row, pool)).collect();
        // One part at a time fits in the cache.
        queries.sort_unstable_by_key(|query| query.0);
        queries.into_par_iter().try_for_each(|(part, row, pool)| {
            let nearest = index.parts[part].nearest(axes, row, size);
            let shift = |donor: usize| (donor, centres[row] - index.centres[donor]);
            let phase = (mix(row as u64) >> 32) as f64 / (1_u64 << 32) as f64;
            self.response.write_shifted(&nearest.map(shift).collect::<Vec<_>>(), phase, pool);
            monitor.advance(1)
        })
    }
}

impl Sampler for Donors {
    fn draw(&self, mut draw: Draw<'_>, y: &mut [f64]) -> Result<()> {
        if self.pools.is_empty() {
            y.copy_from_slice(&self.observed);
        }
        let (size, per_word) = (1 << self.bits, (u64::BITS / self.bits) as usize);
        for (values, pools) in y.chunks_mut(per_word).zip(self.pools.chunks(per_word * size)) {
            let mut word = draw.rng.next_u64();
            for (value, pool) in values.iter_mut().zip(pools.chunks_exact(size)) {
                *value = self.response.sorted[pool[word as usize & (size - 1)] as usize];
                word >>= self.bits;
            }
        }
        Ok(())
    }

    fn check(&self, observed: &Column) -> Result<()> {
        require_length("given", self.observed.len(), observed.len())
    }

    fn bias(&self, weights: &[f64]) -> f64 {
        self.drift.bias(weights)
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
