//! Sorting rows by columns.

use super::{Column, Values};
use crate::numeric::sort::Sorted;

impl Sorted {
    /// Sorts a column. Categories go by their codes, and missing rows come last.
    pub fn of(column: &Column) -> Self {
        column.recall(|kept| &kept.sorted, || Self::sort(column))
    }

    fn sort(column: &Column) -> Self {
        if column.missing().is_some() {
            let mut sorted = Self::all_tied(column.len());
            sorted.refine_by(column);
            return sorted;
        }
        match column.values() {
            Values::Real(values) => Self::new(values),
            Values::Integer(values) => Self::new(values),
            Values::Categories { codes, .. } => Self::new(codes),
        }
    }

    /// Sorts by the first column, its ties by the second, and so on. `None` if there are none.
    pub fn lexicographic<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Option<Self> {
        let mut columns = columns.into_iter();
        let mut sorted = Self::of(columns.next()?);
        columns.for_each(|column| sorted.refine_by(column));
        Some(sorted)
    }

    /// [`refine`](Self::refine) by a column.
    pub fn refine_by(&mut self, column: &Column) {
        if let Some(missing) = column.missing() {
            self.refine(&Vec::from_iter(missing.iter().map(|&missing| u32::from(missing))));
        }
        match column.values() {
            Values::Real(values) => self.refine(values),
            Values::Integer(values) => self.refine(values),
            Values::Categories { codes, .. } => self.refine(codes),
        }
    }
}
