//! Validated columns, and tables of them.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::error::{require, require_length};
use crate::memory::require_memory;
use crate::numeric::simd::any;
use crate::parallel::grain;
use crate::{Error, Result};

/// The most rows that a column may have.
pub const MAX_ROWS: usize = i32::MAX as usize;

/// The rows that one task copies or checks.
const STRETCH: usize = 1 << 16;

/// What a column holds.
#[derive(Debug, PartialEq)]
pub enum Values {
    /// Numbers. None is NaN; some may be infinite.
    Real(Vec<f64>),
    /// Whole numbers, times or ordered levels, which are ranked without a cast to float.
    Integer(Vec<i64>),
    /// Unordered levels.
    Categories {
        /// Each row's level, below `levels`.
        codes: Vec<u32>,
        /// The number of levels. Each of them occurs.
        levels: usize,
    },
}

/// One variable. Missing values are marked by [`with_missing`](Self::with_missing), never by NaN.
/// Cloning is cheap.
///
/// ```
/// use condep::Column;
/// let mass = Column::real([3.7, 3.8, 5.0])?.named("mass");
/// let species = Column::categories(["Adelie", "Adelie", "Gentoo"])?;
/// assert_eq!(mass.len(), species.len());
/// assert!(Column::real([1.0, f64::NAN]).is_err());
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Column {
    values: Arc<Values>,
    name: Option<Arc<str>>,
    missing: Option<Arc<[bool]>>,
}

impl Column {
    /// A column of numbers. Fails on NaN.
    pub fn real(values: impl Into<Vec<f64>>) -> Result<Self> {
        let values = values.into();
        if values.par_chunks(STRETCH).any(|values| any(values, f64::is_nan)) {
            let row = values.iter().take_while(|value| !value.is_nan()).count();
            return Err(Error::Missing { column: "the column".into(), row });
        }
        Self::new(Values::Real(values))
    }

    /// A column of whole numbers, times or ordered levels.
    pub fn integer(values: impl Into<Vec<i64>>) -> Result<Self> {
        Self::new(Values::Integer(values.into()))
    }

    /// A column of unordered labels, coded in order of first appearance.
    pub fn categories<L: std::hash::Hash + Eq>(
        labels: impl IntoIterator<Item = L>,
    ) -> Result<Self> {
        let mut seen = rustc_hash::FxHashMap::default();
        let code = |label| {
            let next = seen.len() as u32;
            *seen.entry(label).or_insert(next)
        };
        let codes = labels.into_iter().map(code).collect();
        Self::new(Values::Categories { codes, levels: seen.len() })
    }

    fn new(values: Values) -> Result<Self> {
        let column = Self { values: Arc::new(values), name: None, missing: None };
        require_row_limit(column.len())?;
        Ok(column)
    }

    /// Gives the column a name for error messages.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The same name for other values.
    pub(crate) fn replaced(&self, values: Values, missing: Option<Vec<bool>>) -> Self {
        Self { values: Arc::new(values), name: self.name.clone(), missing: missing.map(Arc::from) }
    }

    /// The column with its stand-ins taken as values.
    pub(crate) fn without_mask(&self) -> Self {
        Self { missing: None, ..self.clone() }
    }

    /// Which rows are missing, if any is.
    pub fn missing(&self) -> Option<&[bool]> {
        self.missing.as_deref()
    }

    /// The values. Missing rows hold the median of the others, or a level of their own.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self.values() {
            Values::Real(values) => values.len(),
            Values::Integer(values) => values.len(),
            Values::Categories { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the column holds unordered levels.
    pub fn is_categorical(&self) -> bool {
        matches!(self.values(), Values::Categories { .. })
    }

    /// Whether all rows are equal.
    pub fn is_constant(&self) -> bool {
        match self.values() {
            _ if self.missing().is_some_and(|missing| missing.contains(&false)) => false,
            Values::Real(values) => values.iter().all(|&value| value == values[0]),
            Values::Integer(values) => values.iter().all(|&value| value == values[0]),
            Values::Categories { levels, .. } => *levels <= 1,
        }
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[u32]) -> Result<Self> {
        let column = match self.values() {
            Values::Real(values) => Self::real(gather(values, rows)),
            Values::Integer(values) => Self::integer(gather(values, rows)),
            Values::Categories { codes, .. } => Self::categories(gather(codes, rows)),
        }?;
        match self.missing() {
            Some(missing) => column.with_missing(gather(missing, rows)),
            None => Ok(column),
        }
    }

    /// The values as floats. Categories give their codes.
    pub(crate) fn floats(&self) -> Cow<'_, [f64]> {
        match self.values() {
            Values::Integer(values) => values.iter().map(|&value| value as f64).collect(),
            _ => self.shifted_floats(),
        }
    }

    /// The values as floats, up to a shift: integers are measured from their minimum, so that
    /// large ones keep their differences. Categories give their codes.
    pub(crate) fn shifted_floats(&self) -> Cow<'_, [f64]> {
        match self.values() {
            Values::Real(values) => Cow::Borrowed(values),
            Values::Integer(values) => {
                let least = values.iter().copied().min().unwrap_or(0);
                values.iter().map(|value| value.abs_diff(least) as f64).collect()
            }
            Values::Categories { codes, .. } => codes.iter().map(|&code| code.into()).collect(),
        }
    }

    /// How messages refer to this column of `argument`. Unnamed columns go by `position`.
    pub(crate) fn describe(&self, argument: &str, position: Option<usize>) -> String {
        match (&self.name, position) {
            (Some(name), _) => format!("{argument} column '{name}'"),
            (None, Some(position)) => format!("{argument} column {position}"),
            (None, None) => argument.into(),
        }
    }

    /// Refuses ±∞, for methods that use more than ranks.
    pub(crate) fn require_finite(&self, argument: &str, position: Option<usize>) -> Result<()> {
        let Values::Real(values) = self.values() else { return Ok(()) };
        require!(
            !any(values, f64::is_infinite),
            "{} has an infinite value in row {}, and this method uses more than ranks; \
             replace or drop it",
            self.describe(argument, position),
            values.iter().take_while(|value| value.is_finite()).count()
        );
        Ok(())
    }
}

/// Columns of equal length; rows are observations. Cloning is cheap.
///
/// ```
/// use condep::{Column, Table, ndarray::array};
/// let numbers = Table::from_array(array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]].view())?;
/// let mixed = Table::new([numbers.columns()[0].clone(), Column::categories(["a", "b", "a"])?])?;
/// assert_eq!((mixed.rows(), mixed.width()), (3, 2));
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Table {
    columns: Vec<Column>,
}

impl Table {
    /// A table of the given columns. Fails if their lengths differ.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Result<Self> {
        let table = Self { columns: columns.into_iter().collect() };
        for (position, column) in table.columns.iter().enumerate() {
            if column.len() != table.rows() {
                let argument = column.describe("table", Some(position));
                let (actual, expected) = (column.len(), table.rows());
                return Err(Error::RowMismatch { argument, actual, expected });
            }
        }
        Ok(table)
    }

    /// Copies a matrix of numbers, in any memory order. Fails on NaN.
    pub fn from_array<T: Copy + Sync + Into<f64>>(array: ArrayView2<'_, T>) -> Result<Self> {
        Self::copy(array, Column::real)
    }

    /// Copies a matrix of whole numbers, in any memory order.
    pub fn from_integers(array: ArrayView2<'_, i64>) -> Result<Self> {
        Self::copy(array, Column::integer)
    }

    fn copy<T: Copy + Sync + Into<U>, U: Send>(
        array: ArrayView2<'_, T>,
        make: fn(Vec<U>) -> Result<Column>,
    ) -> Result<Self> {
        // Columns copied together share cache lines when the matrix is in row order.
        let together = (array.ncols() / rayon::current_num_threads()).clamp(1, 16);
        require_row_limit(array.nrows())?;
        require_memory("a copy of the table", 8.0 * array.len() as f64)?;
        let bands: Vec<_> = array.axis_chunks_iter(Axis(1), together).collect();
        let bands = bands.into_par_iter().with_min_len(grain(together * array.nrows() / 16));
        let columns: Vec<_> = bands.map(|band| copy_band(band, make)).collect();
        let locate = |(position, column)| match column {
            Err(Error::Missing { row, .. }) => {
                Err(Error::Missing { column: format!("column {position}"), row })
            }
            other => other,
        };
        Ok(Self {
            columns: columns
                .into_iter()
                .flatten()
                .enumerate()
                .map(locate)
                .collect::<Result<_>>()?,
        })
    }

    /// The columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of rows, or 0 if there are no columns.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[u32]) -> Result<Self> {
        let columns = self.columns.iter().map(|column| column.select(rows));
        Ok(Self { columns: columns.collect::<Result<_>>()? })
    }

    /// How messages refer to the column at `position` of `argument`.
    pub(crate) fn describe(&self, argument: &str, position: usize) -> String {
        self.columns[position].describe(argument, (self.width() > 1).then_some(position))
    }

    /// Requires `expected` rows of a table that may have no columns.
    pub(crate) fn require_length(&self, argument: &str, expected: usize) -> Result<()> {
        if self.width() == 0 { Ok(()) } else { require_length(argument, self.rows(), expected) }
    }

    /// Requires at least one column, and `expected` rows.
    pub(crate) fn require_shape(&self, argument: &str, expected: usize) -> Result<()> {
        require!(self.width() > 0, "{argument} has no columns; it needs at least 1");
        self.require_length(argument, expected)
    }

    /// Refuses ±∞, for methods that use more than ranks.
    pub(crate) fn require_finite(&self, argument: &str) -> Result<()> {
        let several = self.width() > 1;
        let mut columns = self.columns.iter().enumerate();
        columns.try_for_each(|(at, column)| column.require_finite(argument, several.then_some(at)))
    }
}

impl From<Column> for Table {
    fn from(column: Column) -> Self {
        Self { columns: vec![column] }
    }
}

/// The values of `rows`, in that order.
pub(crate) fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

fn require_row_limit(rows: usize) -> Result<()> {
    if rows > MAX_ROWS {
        return Err(Error::TooLarge(format!("there are {rows} rows; the limit is {MAX_ROWS}")));
    }
    Ok(())
}

fn copy_band<T: Copy + Sync + Into<U>, U: Send, C>(
    band: ArrayView2<'_, T>,
    make: fn(Vec<U>) -> C,
) -> Vec<C> {
    const ROWS_IN_CACHE: usize = 256;
    if band.ncols() == 1 && band.nrows() >= 2 * STRETCH {
        let (source, rows) = (band.column(0), (0..band.nrows()).into_par_iter());
        return vec![make(rows.with_min_len(STRETCH).map(|row| source[row].into()).collect())];
    }
    let mut columns: Vec<_> = (0..band.ncols()).map(|_| Vec::with_capacity(band.nrows())).collect();
    let contiguous = band.strides()[0] == 1;
    let step = if contiguous { band.nrows().max(1) } else { ROWS_IN_CACHE };
    for block in band.axis_chunks_iter(Axis(0), step) {
        for (column, source) in columns.iter_mut().zip(block.columns()) {
            match source.as_slice() {
                Some(source) => column.extend(source.iter().map(|&value| value.into())),
                None => column.extend((0..source.len()).map(|row| source[row].into())),
            }
        }
    }
    columns.into_iter().map(make).collect()
}
