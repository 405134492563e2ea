//! Testing a side in which an ordered column has missing rows.
//!
//! Such a column is independent of the other side exactly if two things are: whether it is missing,
//! and its value in the rows where it is not. Each is tested by itself, as any stand-in for the
//! missing values would be an outlier to the fit on `given`.

use crate::base::Result;
use crate::data::{Column, Table};

/// Some columns, to be tested in the rows that are not `missing`.
pub(super) struct Piece<'a> {
    pub table: Table,
    pub missing: Option<&'a [bool]>,
    /// The position of a column with missing rows, and how messages refer to it.
    pub position: Option<usize>,
    pub name: Option<String>,
}

/// First all that is known in every row, and then each ordered column that has missing rows.
pub(super) fn pieces<'a>(side: &'a Table, argument: &str) -> Result<Vec<Piece<'a>>> {
    let known =
        |column: &Column| column.missing_indicator().unwrap_or_else(|| column.without_mask());
    let mut pieces = vec![Piece {
        table: Table::new(side.columns().iter().map(known))?,
        missing: None,
        position: None,
        name: None,
    }];
    for (at, column) in side.columns().iter().enumerate() {
        if column.missing().is_some() && !column.is_categorical() {
            let (table, name) = (column.without_mask().into(), Some(side.describe(argument, at)));
            pieces.push(Piece { table, missing: column.missing(), position: Some(at), name });
        }
    }
    Ok(pieces)
}
