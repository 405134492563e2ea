//! The small groups of rows, nearly equal in `given`, within which y is permuted.
//!
//! Permuting within whole bins would also break the dependence that comes through `given`.

use std::ops::Range;

use rayon::prelude::*;

use super::canonical::Ranked;
use crate::base::{Monitor, Result};
use crate::numeric::sort::Sorted;

/// No stratum is wider than this share of a column's ranks, however few the bins (`strong` at 100 rows).
const WIDEST: f64 = 1.0 / 6.0;
const ROWS_PER_TASK: usize = 4096;

pub(super) struct Neighborhoods {
    /// The rows, stratum by stratum.
    pub order: Vec<u32>,
    pub strata: Vec<Range<usize>>,
}

/// The rows grouped by the labels of `given`, and the ranks of its other columns.
pub(super) struct GivenSpace {
    groups: Sorted,
    pub axes: Vec<Vec<f64>>,
}

impl GivenSpace {
    /// The columns that `are_ids` count as labels.
    pub fn new(given: &[Ranked], are_ids: &[bool], rows: usize) -> Self {
        let (mut groups, mut numbers) = (Sorted::all_tied(rows), Vec::new());
        for (ranked, &is_id) in given.iter().zip(are_ids) {
            if is_id || ranked.column.is_categorical() {
                groups.refine_by(&ranked.column);
            } else if !ranked.column.is_constant() {
                numbers.push(ranked);
            }
        }
        Self { groups, axes: numbers.into_par_iter().map(Ranked::ranks).collect() }
    }

    /// Whether two rows of one group are equal.
    pub fn are_equal(&self, a: u32, b: u32) -> bool {
        self.axes.iter().all(|axis| axis[a as usize] == axis[b as usize])
    }

    /// Halves each group along its widest axis until it has under 2·`least` rows and, if `bins`
    /// is given, is no wider than a bin. Equal rows are never parted.
    pub fn divide(
        &self,
        least: usize,
        bins: Option<usize>,
        monitor: &Monitor,
    ) -> Result<Neighborhoods> {
        let widest = bins.map_or(1.0, |bins| WIDEST.min(1.0 / bins as f64));
        let mut order = self.groups.order.clone();
        let groups: Vec<_> = self.groups.runs().collect();
        let mut strata = Vec::new();
        self.divide_groups(&mut order, &groups, (least, widest), &mut strata, monitor)?;
        Ok(Neighborhoods { order, strata })
    }

    /// Appends the strata of adjacent `groups`, the last first. `rows` holds their rows.
    fn divide_groups(
        &self,
        rows: &mut [u32],
        groups: &[Range<usize>],
        limits @ (least, widest): (usize, f64),
        strata: &mut Vec<Range<usize>>,
        monitor: &Monitor,
    ) -> Result<()> {
        monitor.check()?;
        if let [range] = groups {
            let extents = self.axes.iter().map(|axis| {
                let values = rows.iter().map(|&row| axis[row as usize].to_bits());
                // Ranks are positive, so their bits have their order.
                let (low, high) = values.fold((u64::MAX, 0), |(a, b), v| (v.min(a), v.max(b)));
                (f64::from_bits(high) - f64::from_bits(low), axis)
            });
            match extents.max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((extent, axis))
                    if extent > if rows.len() >= 2 * least { 0.0 } else { widest } =>
                {
                    let cut = range.start + halve(rows, axis);
                    let halves = [range.start..cut, cut..range.end];
                    self.divide_groups(rows, &halves, limits, strata, monitor)?;
                }
                _ => strata.push(range.clone()),
            }
            return Ok(());
        }
        let is_small = rows.len() < ROWS_PER_TASK;
        let (early, late) = groups.split_at(groups.len() / 2);
        let (early_rows, late_rows) = rows.split_at_mut(late[0].start - early[0].start);
        if is_small {
            self.divide_groups(late_rows, late, limits, strata, monitor)?;
            return self.divide_groups(early_rows, early, limits, strata, monitor);
        }
        let mut others = Vec::new();
        let (late, early) = rayon::join(
            || self.divide_groups(late_rows, late, limits, strata, monitor),
            || self.divide_groups(early_rows, early, limits, &mut others, monitor),
        );
        strata.append(&mut others);
        late.and(early)
    }
}

/// Sorts rows that are not all equal, and finds the change of value nearest to the middle.
fn halve(rows: &mut [u32], axis: &[f64]) -> usize {
    let value = |row: &u32| axis[*row as usize];
    rows.sort_by_key(|row| value(row).to_bits());
    let (half, median) = (rows.len() / 2, value(&rows[rows.len() / 2]));
    let below = rows.partition_point(|row| value(row) < median);
    let through = rows.partition_point(|row| value(row) <= median);
    if through == rows.len() || (below > 0 && half - below <= through - half) {
        below
    } else {
        through
    }
}

impl Neighborhoods {
    /// The number of rows less the number of strata: how many are free to move.
    pub fn freedom(&self) -> usize {
        self.order.len() - self.strata.len()
    }

    /// The pooled variance within strata.
    pub fn variance(&self, values: &[f64]) -> f64 {
        let squares = |range: &Range<usize>| {
            let rows = &self.order[range.clone()];
            // Measured from one of the rows, so that equal values give exactly 0.
            let gaps = || rows.iter().map(|&row| values[row as usize] - values[rows[0] as usize]);
            gaps().map(|gap| gap * gap).sum::<f64>()
                - gaps().sum::<f64>().powi(2) / rows.len() as f64
        };
        self.strata.iter().map(squares).sum::<f64>() / self.freedom().max(1) as f64
    }
}
