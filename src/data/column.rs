//! One validated variable.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::ArrayView1;
use rayon::prelude::*;

use super::prepared::Prepared;
use crate::base::{Error, Result};
use crate::numeric::simd::any;

/// The most rows that a column may have.
pub const MAX_ROWS: usize = i32::MAX as usize;

/// The rows that one task copies or checks.
pub(super) const STRETCH: usize = 1 << 16;

/// What a column holds.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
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
    labels: Option<Arc<[String]>>,
    pub(super) prepared: Option<Arc<Prepared>>,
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

    /// [`categories`](Self::categories) that remembers its [`labels`](Self::labels), by which a fit
    /// recognises the levels of a later column.
    ///
    /// ```
    /// let column = condep::Column::from_labels(["b", "a", "b"])?;
    /// assert_eq!(column.labels().unwrap(), ["b", "a"]);
    /// # Ok::<(), condep::Error>(())
    /// ```
    pub fn from_labels<L: AsRef<str>>(labels: impl IntoIterator<Item = L>) -> Result<Self> {
        let labels: Vec<L> = labels.into_iter().collect();
        let column = Self::categories(labels.iter().map(L::as_ref))?;
        Ok(column.labelled(|row| labels[row].as_ref().into()))
    }

    /// Gives each level the label of its first row. Levels are numbered in that order.
    pub(super) fn labelled(self, label: impl Fn(usize) -> String) -> Self {
        let Values::Categories { codes, .. } = self.values() else { return self };
        let mut labels = Vec::new();
        for (row, &code) in codes.iter().enumerate() {
            if code as usize == labels.len() && !self.missing().is_some_and(|missing| missing[row])
            {
                labels.push(label(row));
            }
        }
        Self { labels: Some(labels.into()), ..self }
    }

    /// Takes its labels from `source`, in which each of its rows is `source_row(row)`.
    pub(super) fn labelled_like(self, source: &Self, source_row: impl Fn(usize) -> usize) -> Self {
        match (source.values(), source.labels()) {
            (Values::Categories { codes, .. }, Some(labels)) => {
                self.labelled(|row| labels[codes[source_row(row)] as usize].clone())
            }
            _ => self,
        }
    }

    /// The label of each level code, if the column was made [`from_labels`](Self::from_labels).
    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    pub(super) fn shared_labels(&self) -> Option<Arc<[String]>> {
        self.labels.clone()
    }

    /// Copies a vector of numbers, with any stride. Fails on NaN.
    ///
    /// ```
    /// let matrix = condep::ndarray::array![[1.0, 2.0], [3.0, 4.0]];
    /// let column = condep::Column::from_array(matrix.column(1))?;
    /// assert_eq!(column.values(), &condep::Values::Real(vec![2.0, 4.0]));
    /// # Ok::<(), condep::Error>(())
    /// ```
    pub fn from_array<T: Copy + Into<f64>>(array: ArrayView1<'_, T>) -> Result<Self> {
        Self::real(Vec::from_iter(array.iter().map(|&value| value.into())))
    }

    fn new(values: Values) -> Result<Self> {
        let column = Self {
            values: Arc::new(values),
            name: None,
            missing: None,
            labels: None,
            prepared: None,
        };
        require_row_limit(column.len())?;
        Ok(column)
    }

    /// Gives the column a name for error messages.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The same name for other values.
    pub(crate) fn replaced(&self, values: Values, missing: Option<Vec<bool>>) -> Self {
        Self {
            values: Arc::new(values),
            name: self.name.clone(),
            missing: missing.map(Arc::from),
            labels: None,
            prepared: None,
        }
    }

    /// The column with its stand-ins taken as values.
    pub(crate) fn without_mask(&self) -> Self {
        if self.missing.is_none() {
            return self.clone();
        }
        let prepared = self.prepared.as_ref().map(|_| Arc::default());
        let unmasked =
            self.recall(|kept| &kept.unmasked, || Self { missing: None, prepared, ..self.clone() });
        Self { name: self.name.clone(), ..unmasked }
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
        let column = match self.missing() {
            Some(missing) => column.with_missing(gather(missing, rows))?,
            None => column,
        };
        Ok(Self { name: self.name.clone(), ..column }.labelled_like(self, |row| rows[row] as usize))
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
        if any(values, f64::is_infinite) {
            let row = values.iter().take_while(|value| value.is_finite()).count();
            return Err(Error::Infinite { column: self.describe(argument, position), row });
        }
        Ok(())
    }
}

/// The values of `rows`, in that order.
pub(crate) fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// Undoes a [`gather`] of all the rows.
pub(crate) fn unselect<T: Copy + Default>(values: &[T], order: &[u32]) -> Vec<T> {
    let mut restored = vec![T::default(); values.len()];
    values.iter().zip(order).for_each(|(&value, &row)| restored[row as usize] = value);
    restored
}

pub(super) fn require_row_limit(rows: usize) -> Result<()> {
    if rows > MAX_ROWS {
        return Err(Error::TooLarge(format!("there are {rows} rows; the limit is {MAX_ROWS}")));
    }
    Ok(())
}
