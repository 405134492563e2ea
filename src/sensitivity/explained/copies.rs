//! Near-copies, which hide each other because each adds little to the rest.

use super::contrast::{Contrast, FullFit};
use crate::base::Result;
use crate::numeric::sums::{dot, level_totals};
use crate::regress::{Inputs, standard_units};

/// The false discovery rate at which a group counts as found.
const FOUND: f64 = 0.1;
/// The fit must rely on a group with this p-value, after Bonferroni's correction.
const RELIED_ON: f64 = 0.01;
/// A near-copy explains this share of a column's variance, as at a correlation of 0.9.
const NEAR: f64 = 0.8;
const MOST_CELLS: usize = 32;

/// Sets of `groups`, by position, that tell about y together although none was found to.
pub(super) fn hidden_sets(
    fit: &FullFit,
    inputs: &Inputs,
    groups: &[Vec<usize>],
    contrasts: &[Contrast],
    qvalues: &[f64],
) -> Result<Vec<Vec<usize>>> {
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for (at, columns) in groups.iter().enumerate() {
        if qvalues[at] <= FOUND || contrasts[at].reliance * groups.len() as f64 > RELIED_ON {
            continue;
        }
        let summary = standard_units(&fit.summary(columns)?);
        let others = inputs.without(columns);
        let near = others.cells(MOST_CELLS).filter(|(_, cells)| between(cells, &summary) >= NEAR);
        let near = Vec::from_iter(near.map(|(column, _)| column));
        let holds_copy = |&other: &usize| groups[other].iter().any(|column| near.contains(column));
        let mut set = Vec::from_iter((0..groups.len()).filter(holds_copy));
        // A copy that was found is the original, and hides nothing.
        if set.is_empty() || set.iter().any(|&other| qvalues[other] <= FOUND) {
            continue;
        }
        set.push(at);
        let overlapping = sets.extract_if(.., |other| other.iter().any(|at| set.contains(at)));
        let merged = Vec::from_iter(overlapping.flatten());
        set.extend(merged);
        set.sort_unstable();
        set.dedup();
        sets.push(set);
    }
    sets.sort_unstable();
    Ok(sets)
}

/// The adjusted share of the variance of some centred `values` that lies between `cells`.
fn between(cells: &[usize], values: &[f64]) -> f64 {
    let count = cells.iter().max().map_or(0, |last| last + 1);
    let mut totals = level_totals(cells.iter().copied(), values, count);
    totals.retain(|[_, size]| *size > 0.0);
    let explained: f64 = totals.iter().map(|[total, size]| total * total / size).sum();
    let (rows, degrees) = (values.len(), values.len() - totals.len());
    // With few rows to a cell, as for an id, nothing can be told.
    if 2 * degrees < rows {
        return 0.0;
    }
    1.0 - (1.0 - explained / dot(values, values)) * (rows - 1) as f64 / degrees as f64
}
