//! Columns as the coordinates in which distances are measured.

use rayon::prelude::*;

use crate::parallel::grain;
use crate::rank::Sorted;
use crate::table::{Column, Table, Values};
use crate::{Monitor, Result};

/// How columns are made comparable before Euclidean distances are taken.
///
/// Under every scale, two different levels of an unordered column add 1 to the squared distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// Mid-rank / n, which no unit, monotone map or outlier can change.
    #[default]
    Rank,
    /// Unit sample standard deviation.
    Standard,
    /// The values as they are, as in the paper.
    None,
}

#[derive(Debug)]
pub(crate) enum Coordinates {
    /// 2·mid-rank − 1, a whole number, so that ties in distance are exact.
    Ranks(Vec<u32>),
    /// Values, and the largest of their magnitudes.
    Reals(Vec<f64>, f64),
    /// Codes of unordered levels.
    Levels(Vec<u32>),
}

/// One scaled column.
#[derive(Debug)]
pub(crate) struct Axis {
    pub coordinates: Coordinates,
    /// The number of different values, where scaling has had to count them.
    pub distinct: Option<usize>,
}

impl Axis {
    /// Scales each column of `table`, which errors call `argument`.
    pub fn all(
        table: &Table,
        argument: &str,
        scale: Scale,
        monitor: &Monitor,
    ) -> Result<Vec<Self>> {
        if scale != Scale::Rank {
            table.require_finite(argument)?;
        }
        table
            .columns()
            .par_iter()
            .with_min_len(grain(table.rows()))
            .map(|column| monitor.check().map(|()| Self::new(column, scale)))
            .collect()
    }

    fn new(column: &Column, scale: Scale) -> Self {
        if let Values::Categories { codes, levels } = column.values() {
            return Self {
                coordinates: Coordinates::Levels(codes.clone()),
                distinct: Some(*levels),
            };
        }
        if scale == Scale::Rank {
            let sorted = Sorted::of(column);
            let coordinates = Coordinates::Ranks(sorted.scores(|start, end| start + end));
            return Self { coordinates, distinct: Some(sorted.distinct()) };
        }
        let mut values = column.shifted_floats().into_owned();
        let is_constant = column.is_constant();
        if scale == Scale::Standard && !is_constant {
            to_unit_deviation(&mut values);
        }
        let magnitude = magnitude(&values);
        Self {
            coordinates: Coordinates::Reals(values, magnitude),
            distinct: is_constant.then_some(1),
        }
    }

    pub fn is_categorical(&self) -> bool {
        matches!(self.coordinates, Coordinates::Levels(_))
    }

    /// Breaks the ties of `sorted` by this axis.
    pub fn refine(&self, sorted: &mut Sorted) {
        match &self.coordinates {
            Coordinates::Ranks(values) | Coordinates::Levels(values) => sorted.refine(values),
            Coordinates::Reals(values, _) => sorted.refine(values),
        }
    }

    pub fn sorted(&self) -> Sorted {
        match &self.coordinates {
            Coordinates::Ranks(ranks) if self.distinct == Some(ranks.len()) => {
                Sorted::from_places(ranks.iter().map(|rank| rank / 2))
            }
            Coordinates::Ranks(values) | Coordinates::Levels(values) => Sorted::new(values),
            Coordinates::Reals(values, _) => Sorted::new(values),
        }
    }
}

fn magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

/// A power of two that brings `magnitude` near 2^`exponent`, or as near as a float can.
pub(crate) fn exact_factor(magnitude: f64, exponent: i32) -> f64 {
    libm::scalbn(1.0, (exponent - libm::frexp(magnitude).1).min(1023))
}

/// Measures values from their median. From the mean, one outlier would round away their gaps.
fn to_unit_deviation(values: &mut [f64]) {
    let factor = exact_factor(magnitude(values), 0);
    let median = *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1;
    values.iter_mut().for_each(|value| *value = *value * factor - median * factor);
    let rows = values.len() as f64;
    let mean = values.iter().sum::<f64>() / rows;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let deviation = (squares / (rows - 1.0)).sqrt();
    values.iter_mut().for_each(|value| *value /= deviation);
}
