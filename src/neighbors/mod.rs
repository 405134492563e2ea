//! The exact k-nearest-neighbour graph, with ties shared out.
//!
//! With d the distance to a row's k-th nearest row, each of the m rows nearer than d weighs 1/k,
//! and the rows at exactly d share the remaining (k − m)/k equally.
//!
//! Identical rows are first collapsed into groups. An engine then finds each group's candidates,
//! and [`builder`] turns them into weighted edges.

mod builder;
mod duplicates;
pub(crate) mod graph;
mod levels;
mod line;
mod points;
mod room;
mod self_join;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
pub(crate) mod z_order;

pub(crate) use graph::Graph;
pub(crate) use points::Points;

use crate::base::error::require_rows;
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result};
use builder::Job;
use duplicates::Groups;
use room::Room;

/// What to do when several rows are as near as the k-th.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ties {
    /// Take the exact mean over all ways of breaking the ties, which needs no seed.
    #[default]
    Average,
    /// Break them at random, as Azadkia and Chatterjee (2021) do.
    Random {
        /// Fixes the outcome.
        seed: u64,
    },
}

impl Graph {
    /// Builds one layer of edges for each number of neighbours in `ks`, which must ascend.
    ///
    /// Reports `points.rows` steps to the monitor; the caller announces them.
    pub fn new(points: &Points, ks: &[usize], ties: Ties, monitor: &Monitor) -> Result<Self> {
        let k = ks.last().copied().unwrap_or(1);
        require_neighbors(points.rows, k)?;
        // Checked for each search, as those that run beside it may have used up the memory.
        let working = points.rows as f64 * (32 + 12 * points.axes.len()) as f64;
        require_memory("the neighbour search", working)?;
        let groups = Groups::new(points, monitor)?;
        let edges = groups.len() as f64 * ks.iter().sum::<usize>() as f64;
        let edges = if ties == Ties::Average { edges } else { points.rows as f64 * k as f64 };
        let purpose = format_args!("a graph with k = {k} neighbours for each row");
        let room = Room::new(purpose, 8.0 * edges, working)?;
        let job = Job::new(points, ks, ties, monitor, edges, room);
        monitor.advance(points.rows - groups.len())?;
        if points.axes.len() == points.numeric && points.numeric <= 1 {
            line::search(&job, groups)
        } else if let Some(plan) = levels::LevelPlan::new(points, monitor)? {
            levels::search(&job, &plan)
        } else if points.fits_single_precision() {
            self_join::search::<f32>(&job, groups)
        } else {
            self_join::search::<f64>(&job, groups)
        }
    }
}

/// Checks that `rows` rows each have `k` others.
pub(crate) fn require_neighbors(rows: usize, k: usize) -> Result<()> {
    crate::base::error::require!(k >= 1, BadOption, "k must be at least 1");
    if k >= rows {
        require_rows(&format!("k = {k}"), rows, k.saturating_add(1))?;
    }
    Ok(())
}
