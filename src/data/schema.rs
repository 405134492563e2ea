//! What a fit saw of a table, so that later tables can be coded alike.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Column, Table, Values};
use crate::base::error::require;
use crate::base::{Error, Result};

/// The codings of a table's columns.
pub(crate) struct Schema(Vec<Coding>);

/// How one column becomes numbers or level codes.
#[derive(Clone)]
pub(crate) enum Coding {
    Numbers {
        /// Numbers are measured from here, so that large integers keep their differences.
        origin: i64,
        /// What stands for a missing value: about the median.
        stand_in: f64,
        has_missing: bool,
    },
    Levels {
        count: usize,
        names: Option<Arc<[String]>>,
        /// Whether the last level stands for a missing value.
        has_missing: bool,
    },
}

/// A complete column in the terms of a fit.
pub(crate) enum Coded<'a> {
    Numbers(Cow<'a, [f64]>),
    /// The code `count` stands for every level that the fit did not see.
    Levels {
        codes: Cow<'a, [u32]>,
        count: usize,
    },
}

impl Schema {
    pub fn of(table: &Table) -> Self {
        Self(table.columns().iter().map(Coding::of).collect())
    }

    /// The table that the schema was made from. An ordered column with missing rows gives two: its
    /// values, and whether it is missing.
    pub fn code_original<'a>(&self, table: &'a Table) -> Vec<Coded<'a>> {
        let code = |(coding, column): (&Coding, &'a Column)| {
            [coding.code_original(column)].into_iter().chain(coding.indicator(column))
        };
        self.0.iter().zip(table.columns()).flat_map(code).collect()
    }

    /// The same for a later table, which errors call `argument`.
    pub fn code<'a>(&self, table: &'a Table, argument: &str) -> Result<Vec<Coded<'a>>> {
        let (width, expected) = (table.width(), self.0.len());
        require!(
            width == expected,
            "{argument} has {width} columns but the reference sample has {expected}; pass the same \
             ones"
        );
        let mut coded = Vec::new();
        for (at, (coding, column)) in self.0.iter().zip(table.columns()).enumerate() {
            coded.push(coding.code(column, &table.describe(argument, at))?);
            coded.extend(coding.indicator(column));
        }
        Ok(coded)
    }

    pub fn codings(&self) -> &[Coding] {
        &self.0
    }
}

impl Coding {
    pub fn of(column: &Column) -> Self {
        let has_missing = column.missing().is_some();
        let origin = match column.values() {
            &Values::Categories { levels, .. } => {
                return Self::Levels { count: levels, names: column.shared_labels(), has_missing };
            }
            Values::Integer(values)
                if values.iter().any(|value| value.unsigned_abs() > 1 << 53) =>
            {
                values.iter().copied().min().unwrap_or(0)
            }
            _ => 0,
        };
        let value = |row: usize| match column.values() {
            Values::Integer(values) => offset(values[row], origin),
            _ => column.floats()[row],
        };
        // Missing rows already hold the median.
        let gap = column.missing().and_then(|missing| missing.iter().position(|&row| row));
        let stand_in = gap.map(value).unwrap_or_else(|| {
            let mut some: Vec<f64> =
                (0..column.len()).step_by(column.len() / 100 + 1).map(value).collect();
            some.sort_by(f64::total_cmp);
            some.get(some.len() / 2).copied().unwrap_or(0.0)
        });
        Self::Numbers { origin, stand_in, has_missing }
    }

    pub fn has_missing(&self) -> bool {
        let (Self::Numbers { has_missing, .. } | Self::Levels { has_missing, .. }) = self;
        *has_missing
    }

    /// The column that the coding was made from.
    pub fn code_original<'a>(&self, column: &'a Column) -> Coded<'a> {
        match column.values() {
            Values::Categories { codes, levels } => {
                Coded::Levels { codes: codes.into(), count: *levels }
            }
            _ => Coded::Numbers(self.numbers(column)),
        }
    }

    /// A later column, which errors call `name`.
    pub fn code<'a>(&self, column: &'a Column, name: &str) -> Result<Coded<'a>> {
        let Self::Levels { count, names, has_missing } = self else {
            require!(
                !column.is_categorical(),
                "{name} holds labels, but it holds numbers in the reference sample"
            );
            return Ok(Coded::Numbers(self.numbers(column)));
        };
        let (unseen, named) = (*count as u32, count - usize::from(*has_missing));
        let mut codes: Vec<u32> = match (column.values(), names, column.labels()) {
            (Values::Integer(codes), ..) => {
                let known = |&code: &i64| u32::try_from(code).ok().filter(|&at| at < named as u32);
                codes.iter().map(|code| known(code).unwrap_or(unseen)).collect()
            }
            (Values::Categories { codes, .. }, Some(names), Some(later)) => {
                let known: FxHashMap<&String, u32> = names.iter().zip(0..).collect();
                let find = |name| known.get(name).copied().unwrap_or(unseen);
                let renamed: Vec<u32> = later.iter().map(find).chain([unseen]).collect();
                codes.iter().map(|&code| renamed[code as usize]).collect()
            }
            _ => {
                return Err(Error::Invalid(format!(
                    "{name} holds labels in the reference sample, so make both with \
                     Column::from_labels, or this one with sampler::match_labels"
                )));
            }
        };
        overwrite_missing(&mut codes, column, named as u32);
        Ok(Coded::Levels { codes: codes.into(), count: *count })
    }

    fn numbers<'a>(&self, column: &'a Column) -> Cow<'a, [f64]> {
        let &Self::Numbers { origin, stand_in, .. } = self else { return column.floats() };
        let mut values = match column.values() {
            Values::Integer(values) => values.iter().map(|&at| offset(at, origin)).collect(),
            Values::Real(values) if origin != 0 => {
                values.iter().map(|value| value - origin as f64).collect()
            }
            _ => column.floats(),
        };
        if column.missing().is_some() {
            overwrite_missing(values.to_mut(), column, stand_in);
        }
        values
    }

    fn indicator(&self, column: &Column) -> Option<Coded<'static>> {
        matches!(self, Self::Numbers { has_missing: true, .. }).then(|| {
            let mut codes = vec![0; column.len()];
            overwrite_missing(&mut codes, column, 1);
            Coded::Levels { codes: codes.into(), count: 2 }
        })
    }
}

fn offset(value: i64, origin: i64) -> f64 {
    (i128::from(value) - i128::from(origin)) as f64
}

fn overwrite_missing<T: Copy>(values: &mut [T], column: &Column, with: T) {
    let rows = values.iter_mut().zip(column.missing().unwrap_or_default());
    rows.filter(|row| *row.1).for_each(|(value, _)| *value = with);
}

/// Codes `labels` as [`Column::categories`] coded `reference`, for a fit that was made on those.
///
/// ```
/// use condep::{Values, sampler::match_labels};
/// let matched = match_labels(["b", "a", "b"], ["a", "b", "new"])?;
/// assert_eq!(matched.values(), &Values::Integer(vec![1, 0, 2]));
/// # Ok::<(), condep::Error>(())
/// ```
pub fn match_labels<L: std::hash::Hash + Eq>(
    reference: impl IntoIterator<Item = L>,
    labels: impl IntoIterator<Item = L>,
) -> Result<Column> {
    let reference: Vec<_> = reference.into_iter().collect();
    let known = reference.len();
    let both = Column::categories(reference.into_iter().chain(labels))?;
    Column::integer(both.floats()[known..].iter().map(|&code| code as i64).collect::<Vec<_>>())
}
