//! Testing a side in which an ordered column has missing rows.
//!
//! Such a column is independent of the other side exactly if two things are: whether it is missing,
//! and its value in the rows where it is not. Each is tested by itself, as any stand-in for the
//! missing values would be an outlier to the fit on `given`.

use crate::{Column, Result, Table};

/// Some columns, to be tested in the rows that are not `missing`.
pub(super) struct Piece<'a> {
    pub table: Table,
    pub missing: Option<&'a [bool]>,
}

/// First all that is known in every row, and then each ordered column that has missing rows.
pub(super) fn pieces(side: &Table) -> Result<Vec<Piece<'_>>> {
    let known =
        |column: &Column| column.missing_indicator().unwrap_or_else(|| column.without_mask());
    let mut pieces =
        vec![Piece { table: Table::new(side.columns().iter().map(known))?, missing: None }];
    for column in side.columns().iter().filter(|column| !column.is_categorical()) {
        let piece = |missing| Piece { table: column.without_mask().into(), missing: Some(missing) };
        pieces.extend(column.missing().map(piece));
    }
    Ok(pieces)
}
