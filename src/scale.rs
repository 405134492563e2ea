//! Columns as the coordinates in which distances are measured.

use rayon::prelude::*;

use crate::parallel::grain;
use crate::rank::{Key, Sorted};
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
            standardize(&mut values);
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
                let mut order = vec![0; ranks.len()];
                ranks.iter().zip(0..).for_each(|(rank, row)| order[*rank as usize / 2] = row);
                Sorted { order, ties: Vec::new() }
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
fn exact_factor(magnitude: f64, exponent: i32) -> f64 {
    libm::scalbn(1.0, (exponent - libm::frexp(magnitude).1).min(1023))
}

fn standardize(values: &mut [f64]) {
    let factor = exact_factor(magnitude(values), 0);
    values.iter_mut().for_each(|value| *value *= factor);
    let rows = values.len() as f64;
    // The second pass removes what rounding left of a large mean.
    for _ in 0..2 {
        let mean = values.iter().sum::<f64>() / rows;
        values.iter_mut().for_each(|value| *value -= mean);
    }
    let deviation = (values.iter().map(|value| value * value).sum::<f64>() / (rows - 1.0)).sqrt();
    values.iter_mut().for_each(|value| *value /= deviation);
}

/// The rows as points: a choice of axes, and their metric.
#[derive(Clone, Debug)]
pub(crate) struct Points<'a> {
    pub rows: usize,
    /// Numeric axes first.
    pub axes: Vec<&'a Axis>,
    /// How many of the axes are numeric.
    pub numeric: usize,
    /// The distance between two levels of an unordered axis.
    pub level_gap: f64,
    /// Squared distances this close, relatively, are tied.
    pub tolerance: f64,
    /// Multiplies real coordinates, so that their squares neither overflow nor vanish.
    factor: f64,
}

impl<'a> Points<'a> {
    /// Leaves out the axes that put all pairs of rows equally far apart.
    pub fn new(rows: usize, axes: impl IntoIterator<Item = &'a Axis>) -> Self {
        let tells_pairs_apart = |axis: &&Axis| {
            axis.distinct != Some(1) && !(axis.is_categorical() && axis.distinct == Some(rows))
        };
        let mut axes: Vec<_> = axes.into_iter().filter(tells_pairs_apart).collect();
        axes.sort_by_key(|axis| axis.is_categorical());
        let numeric = axes.iter().filter(|axis| !axis.is_categorical()).count();
        let magnitudes = axes.iter().filter_map(|axis| match axis.coordinates {
            Coordinates::Reals(_, magnitude) => Some(magnitude),
            _ => None,
        });
        let (factor, level_gap, tolerance) = match magnitudes.reduce(f64::max) {
            Some(largest) => {
                let level_gap = if numeric < axes.len() { 1.0 } else { 0.0 };
                let factor = exact_factor(largest.max(level_gap), 400);
                (factor, level_gap * factor, 1e-9)
            }
            None => (1.0, 2.0 * rows as f64, 0.0),
        };
        Self { rows, axes, numeric, level_gap, tolerance, factor }
    }

    /// Whether `f32` holds every coordinate exactly.
    pub fn fits_single_precision(&self) -> bool {
        self.tolerance == 0.0 && self.rows <= 1 << f32::MANTISSA_DIGITS
    }

    /// The coordinates of `rows` along an axis. Levels are set at least `level_gap` apart.
    pub fn gather<T: Key>(
        &self,
        axis: usize,
        rows: impl IndexedParallelIterator<Item = usize>,
        cast: impl Fn(f64) -> T + Sync,
    ) -> Vec<T> {
        match &self.axes[axis].coordinates {
            Coordinates::Ranks(ranks) => {
                let middle = self.rows as f64;
                rows.map(|row| cast(f64::from(ranks[row]) - middle)).collect()
            }
            Coordinates::Reals(values, _) => {
                rows.map(|row| cast(values[row] * self.factor)).collect()
            }
            Coordinates::Levels(codes) => {
                let step = libm::scalbn(1.0, libm::frexp(self.level_gap).1);
                rows.map(|row| cast(f64::from(codes[row]) * step)).collect()
            }
        }
    }

    /// The squared distance, in double precision, from the differences along each axis.
    #[inline(always)]
    pub fn squared_distance(&self, differences: impl Iterator<Item = f64>) -> f64 {
        let cap = self.level_gap * self.level_gap;
        let term = |(axis, difference): (usize, f64)| match difference * difference {
            square if axis >= self.numeric && square > cap => cap,
            square => square,
        };
        differences.enumerate().map(term).sum()
    }
}
