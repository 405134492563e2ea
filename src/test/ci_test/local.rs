//! Tests that products of features have mean zero in every cell of a partition of `given`.
//!
//! This finds a dependence whose form changes so fast with `given` that it cancels overall (`modular`).

use std::ops::Range;

use faer::MatRef;
use rayon::prelude::*;

use super::Dependence;
use super::combine::Part;
use super::features::{Feature, Features};
use crate::base::Result;
use crate::data::variable::Numeric;
use crate::infer::sign_flips::{SignFlipLaw, Totals};
use crate::numeric::chunks::{CHUNK, Columns, chunks, map_jobs, passes_per_task};
use crate::numeric::simd::vectorized;
use crate::regress::basis::Basis;

/// Three features of each side, less the roughest pair: one vector register of products.
const PAIRS: [[usize; 2]; WIDTH] = [[0, 0], [0, 1], [1, 0], [1, 1], [0, 2], [2, 0], [1, 2], [2, 1]];
const WIDTH: usize = 8;
const WINDOW: usize = 3;
const MOST_CELLS: usize = 2048;
const ROWS_PER_CELL: usize = 10;
/// The products of this many rows are held at once.
const BLOCK_ROWS: usize = 1 << 14;

type Products = [f64; WIDTH];

enum Partition<'a> {
    Strata,
    /// Some columns, each cut by rank into this many bins. Tied rows share a bin.
    Grid(&'a [Numeric], usize),
}

#[derive(Clone, Copy, Default)]
struct Cell {
    sums: Products,
    scatter: [Products; WIDTH],
    expected: Products,
    powers: [f64; 2],
}

pub(super) fn test(features: &Features, basis: &Basis<'_>) -> Result<Vec<Part>> {
    let partitions = partitions(basis);
    // Its law needs independent cells, and a cluster may span several.
    if partitions.is_empty() || basis.clusters.is_some() {
        return Ok(Vec::new());
    }
    // Every further column meets the first features of the other side.
    let [x, y] = features.widths().map(|width| (WINDOW..width).step_by(WINDOW));
    let mut parts = Vec::new();
    for firsts in [[0, 0]].into_iter().chain(x.map(|x| [x, 0])).chain(y.map(|y| [0, y])) {
        let windows = [0, 1].map(|side| &features.sides[side][firsts[side]..]);
        parts.extend(test_windows(windows, &partitions, features, basis)?);
    }
    Ok(parts)
}

fn test_windows(
    windows: [&[Feature]; 2],
    partitions: &[(Partition<'_>, f64)],
    features: &Features,
    basis: &Basis<'_>,
) -> Result<Vec<Part>> {
    let mut cells: Vec<_> =
        partitions.iter().map(|pair| vec![Cell::default(); pair.0.len(basis)]).collect();
    let (rows, inflation) = (features.values.rows, features.inflation.column(0));
    for start in (0..rows).step_by(BLOCK_ROWS) {
        let block = start..rows.min(start + BLOCK_ROWS);
        let products = by_row(&features.values, windows, &block);
        let expected = features.variances.as_ref().map(|values| by_row(values, windows, &block));
        let jobs = cells.par_iter_mut().zip(partitions).with_min_len(passes_per_task(rows));
        jobs.try_for_each(|(cells, (partition, _))| {
            for chunk in chunks(block.clone()) {
                vectorized(
                    #[inline(always)]
                    || {
                        for (row, cell) in chunk.clone().zip(partition.cells(&chunk, basis)) {
                            let expected = expected.as_ref().map(|values| &values[row - start]);
                            cells[cell as usize].add(
                                &products[row - start],
                                expected,
                                inflation[row],
                            );
                        }
                    },
                );
            }
            basis.monitor.check()
        })?;
    }
    let parts = map_jobs(partitions.len(), rows, |at| {
        let mut moments = SignFlipLaw::default();
        for Cell { sums, scatter, expected, powers } in &cells[at] {
            let scatter = MatRef::from_column_major_slice(scatter.as_flattened(), WIDTH, WIDTH);
            moments.add(Totals { sums, scatter, powers: *powers, fourths: &[], expected });
        }
        Some(Part { kind: Dependence::Local, weight: partitions[at].1, pvalue: moments.pvalue()? })
    });
    Ok(parts.into_iter().flatten().collect())
}

/// Each partition with its weight.
fn partitions<'a>(basis: &'a Basis<'_>) -> Vec<(Partition<'a>, f64)> {
    let (rows, columns) = (basis.strata.rows(), basis.observed());
    let bins = ((rows as f64).powf(0.4) as usize).min(64);
    let single = |column| (Partition::Grid(column, bins), 1.0 / columns.len() as f64);
    let mut partitions: Vec<_> = columns.chunks(1).map(single).collect();
    let cells = (rows / ROWS_PER_CELL).min(MOST_CELLS) as f64;
    let joint_bins = (cells.powf(1.0 / columns.len() as f64) + 1e-9) as usize;
    if columns.len() > 1 && joint_bins > 1 {
        partitions.push((Partition::Grid(columns, joint_bins), 1.0));
    }
    if basis.strata.len() > 1 {
        partitions.push((Partition::Strata, 1.0));
    }
    partitions
}

fn by_row(values: &Columns, windows: [&[Feature]; 2], rows: &Range<usize>) -> Vec<Products> {
    let column = |side: usize, at: usize| Some(values.column(windows[side].get(at)?.position));
    let pairs = PAIRS.map(|[x, y]| column(0, x).zip(column(1, y)));
    let products = |row: usize| pairs.map(|pair| pair.map_or(0.0, |(x, y)| x[row] * y[row]));
    rows.clone().into_par_iter().with_min_len(8 * CHUNK).map(products).collect()
}

impl Partition<'_> {
    fn len(&self, basis: &Basis<'_>) -> usize {
        match self {
            Self::Strata => basis.strata.len().min(MOST_CELLS),
            Self::Grid(columns, bins) => bins.pow(columns.len() as u32),
        }
    }

    #[inline(always)]
    fn cells(&self, rows: &Range<usize>, basis: &Basis<'_>) -> [u32; CHUNK] {
        let mut cells = [0; CHUNK];
        match *self {
            Self::Strata => {
                for (stratum, run) in basis.strata.within(rows) {
                    cells[run].fill((stratum % MOST_CELLS) as u32);
                }
            }
            Self::Grid(columns, bins) => {
                for Numeric { ranks, .. } in columns {
                    let per_rank = ((bins as u64) << 32) / (2 * ranks.len() as u64);
                    for (cell, &rank) in cells.iter_mut().zip(&ranks[rows.clone()]) {
                        *cell = *cell * bins as u32 + ((u64::from(rank) * per_rank) >> 32) as u32;
                    }
                }
            }
        }
        cells
    }
}

impl Cell {
    #[inline(always)]
    fn add(&mut self, products: &Products, expected: Option<&Products>, inflation: f64) {
        let inflation = inflation * inflation;
        add_multiple(&mut self.sums, products, 1.0);
        let mut length = 0.0;
        for (row, product) in self.scatter.iter_mut().zip(products) {
            add_multiple(row, products, product * inflation);
            length += product * product * inflation;
        }
        self.powers = [self.powers[0] + length * length, self.powers[1] + length * length * length];
        if let Some(expected) = expected {
            add_multiple(&mut self.expected, expected, inflation);
        }
    }
}

#[inline(always)]
fn add_multiple(total: &mut Products, values: &Products, multiple: f64) {
    let mut sum = *total;
    for at in 0..WIDTH {
        sum[at] += values[at] * multiple;
    }
    *total = sum;
}
