//! Cutting columns into bins of equal counts.

use rayon::prelude::*;

use super::canonical::Ranked;
use crate::base::Result;
use crate::base::error::require;
use crate::numeric::sort::Sorted;

/// ⌈n^(2/(4s+3))⌉, and at least 2.
pub(crate) fn bin_count(rows: usize, smoothness: f64) -> Result<usize> {
    require!(
        smoothness > 0.0 && smoothness.is_finite(),
        BadOption,
        "smoothness must be a positive number, not {smoothness}"
    );
    Ok(root(rows, 2.0 / (4.0 * smoothness + 3.0)).max(2))
}

/// ⌈base^power⌉, where rounding must not lift a whole number to the next.
fn root(base: usize, power: f64) -> usize {
    (libm::pow(base as f64, power) * (1.0 - 1e-12)).ceil() as usize
}

pub(super) fn bins_of(Ranked { column, sorted }: &Ranked, count: usize) -> (Vec<u32>, usize) {
    let mut bins = vec![0; column.len()];
    let bound = sorted.write_bins(count, column.is_categorical(), &mut bins);
    (bins, bound)
}

/// Each row's cell in a grid of about `count` cells, shared out among the columns of numbers.
pub(super) fn cells_of(table: &[Ranked], rows: usize, count: usize) -> Vec<u32> {
    let is_cut =
        |Ranked { column, .. }: &&Ranked| !column.is_categorical() && !column.is_constant();
    let cut = table.iter().filter(is_cut).count().max(1);
    let each = root(count, 1.0 / cut as f64).max(2);
    let columns: Vec<_> = table.par_iter().map(|column| bins_of(column, each).0).collect();
    let mut cells = Sorted::all_tied(rows);
    columns.iter().for_each(|bins| cells.refine(bins));
    cells.scores(|start, _| start)
}
