//! Columns and tables, and the forms in which methods read them.

pub(crate) mod canonical;
pub(crate) mod clusters;
mod column;
pub(crate) mod ids;
pub(crate) mod missing;
mod order;
mod prepared;
pub(crate) mod quantiles;
pub(crate) mod repeats;
pub(crate) mod scale;
pub(crate) mod schema;
mod table;
pub(crate) mod variable;

pub use column::{Column, MAX_ROWS, Values};
pub(crate) use column::{gather, unselect};
pub use scale::Scale;
pub use table::Table;
