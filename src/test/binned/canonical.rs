//! The data in an order, and with codes, that owe nothing to the order in which the rows came.

use rayon::prelude::*;

use crate::base::error::require_rows;
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result, Warning};
use crate::data::canonical::canonical_order;
use crate::data::repeats::repeated_rows;
use crate::data::{Column, Table};
use crate::numeric::sort::Sorted;

/// A column with its order, which bins, strata and the trend all need.
pub(super) struct Ranked {
    pub column: Column,
    pub sorted: Sorted,
}

impl Ranked {
    /// The mid-rank of each row, from 0 to 1.
    pub fn ranks(&self) -> Vec<f64> {
        self.sorted.scores(|start, end| f64::from(start + end) / (2 * self.column.len()) as f64)
    }
}

pub(crate) struct Canonical {
    pub(super) x: Vec<Ranked>,
    pub(super) y: Ranked,
    pub(super) given: Vec<Ranked>,
    /// The caller's row at each place.
    pub(super) order: Vec<u32>,
    pub warning: Option<Warning>,
}

impl Canonical {
    pub fn new(x: &Table, y: &Column, given: &Table, monitor: &Monitor) -> Result<Self> {
        let rows = y.len();
        x.require_shape("x", rows)?;
        given.require_length("given", rows)?;
        y.require_complete("y", None)?;
        let (x, given) = (x.split_missing()?, given.split_missing()?);
        require_rows("the binned statistic", rows, 4)?;
        let per_row = 160 + 40 * (x.width() + given.width()) + 40 * rayon::current_num_threads();
        require_memory("the binned statistic", rows as f64 * per_row as f64)?;
        let columns: Vec<_> = given.columns().iter().chain(x.columns()).chain([y]).collect();
        let sorted = canonical_order([&x, &y.clone().into(), &given], rows, monitor)?;
        let warning = if sorted.ties.is_empty() { None } else { repeated_rows(&columns) };
        let order = sorted.order;
        let arrange = |column: &&Column| {
            column.select(&order).map(|column| Ranked { sorted: Sorted::of(&column), column })
        };
        let mut arranged: Vec<_> = columns.par_iter().map(arrange).collect::<Result<_>>()?;
        let y = arranged.remove(arranged.len() - 1);
        let x = arranged.split_off(given.width());
        Ok(Self { x, y, given: arranged, order, warning })
    }
}
