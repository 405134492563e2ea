//! The shape of the dependence that was found, as means in bins.

use rustc_hash::FxHashMap;

use super::Dependence;
use super::features::{Feature, Features};
use crate::data::clusters::Clusters;
use crate::data::{Column, Table, gather, unselect};
use crate::numeric::sort::Sorted;

/// Of a label, only the commonest levels are shown.
const MOST_LEVELS: usize = 20;

/// What the bins of a [`Profile`] are cut along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Along {
    /// The residual of x, or its levels if it is a label. The bins describe the residual of y.
    X,
    /// The same with x and y exchanged.
    Y,
    /// This column of `given`. The bins describe the product of the two residuals.
    Given(usize),
}

/// Some rows that are alike in what a [`Profile`] is cut along.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProfileBin {
    /// The row in its middle, which has its level or a typical value.
    pub row: usize,
    /// How many rows it has.
    pub size: usize,
    /// The value at that row of what the bins are cut along.
    pub position: f64,
    /// The mean of what the bins describe.
    pub mean: f64,
    /// Its standard deviation.
    pub deviation: f64,
    /// The standard error of the mean, by cluster if there are any.
    pub standard_error: f64,
}

/// How the residuals of one column of x and one of y go together. Residuals have unit variance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// The positions of the two columns.
    pub columns: [usize; 2],
    /// For each, a row with its highest residual. A label's residual is that of this row's level.
    pub high_rows: [usize; 2],
    /// What the bins are cut along.
    pub along: Along,
    /// The bins, in ascending order or from the commonest level down.
    pub bins: Vec<ProfileBin>,
}

/// The residuals of the two columns that go together most, in the caller's order and roles.
pub(super) struct ResidualPair {
    pub columns: [usize; 2],
    pub values: [Vec<f64>; 2],
    /// Their residuals before ranking, in either order, if each side has one column.
    pub unranked: Option<[Vec<f64>; 2]>,
    /// The caller's number for each row.
    pub rows: Vec<u32>,
    pub clusters: Option<Vec<u32>>,
}

impl ResidualPair {
    /// Those of a `pair` of features, whose rows are these `rows` of the caller's in this `order`.
    pub fn new(
        pair: [Feature; 2],
        features: &Features,
        order: &[u32],
        rows: &[u32],
        clusters: &Clusters,
    ) -> Self {
        Self {
            columns: pair.map(|feature| feature.source),
            values: pair.map(|feature| unselect(features.values.column(feature.position), order)),
            unranked: None,
            rows: rows.to_vec(),
            clusters: clusters.codes().map(|codes| unselect(codes, order)),
        }
    }

    pub fn swapped(mut self) -> Self {
        self.columns.reverse();
        self.values.reverse();
        self
    }

    /// For each side, the caller's row with the highest residual.
    pub fn high_rows(&self) -> [usize; 2] {
        self.values.each_ref().map(|values| {
            let rows = values.iter().zip(&self.rows);
            rows.max_by(|a, b| a.0.total_cmp(b.0)).map_or(0, |row| *row.1 as usize)
        })
    }

    /// The clearest profile of those that suit this `kind` of dependence.
    pub fn profile(&self, kind: Dependence, tables: [&Table; 3]) -> Option<Profile> {
        let sides = [0, 1].map(|side| &tables[side].columns()[self.columns[side]]);
        let candidates: Vec<Along> = match kind {
            Dependence::Varying | Dependence::Local if tables[2].width() > 0 => {
                (0..tables[2].width()).map(Along::Given).collect()
            }
            _ if sides[0].is_categorical() => vec![Along::X],
            _ if sides[1].is_categorical() => vec![Along::Y],
            Dependence::Smooth => vec![Along::X, Along::Y],
            Dependence::XOscillates => vec![Along::Y],
            _ => vec![Along::X],
        };
        let most =
            if matches!(kind, Dependence::Monotone | Dependence::Smooth | Dependence::Varying) {
                16
            } else {
                40
            };
        let count = (self.rows.len() / 20).clamp(3, most);
        let [x, y] = &self.values;
        let bins = |along: Along| {
            let (column, residual, response) = match along {
                Along::X => (sides[0], Some(x), y.clone()),
                Along::Y => (sides[1], Some(y), x.clone()),
                Along::Given(at) => {
                    (&tables[2].columns()[at], None, x.iter().zip(y).map(|(x, y)| x * y).collect())
                }
            };
            (along, self.bins(column, residual, &response, count))
        };
        let profiles = candidates.into_iter().map(bins);
        let (along, bins) = profiles.max_by(|a, b| clarity(a).total_cmp(&clarity(b)))?;
        Some(Profile { columns: self.columns, high_rows: self.high_rows(), along, bins })
    }

    fn bins(
        &self,
        column: &Column,
        residual: Option<&Vec<f64>>,
        response: &[f64],
        count: usize,
    ) -> Vec<ProfileBin> {
        let positions = match residual.filter(|_| !column.is_categorical()) {
            Some(residual) => residual.clone(),
            None => gather(&column.floats(), &self.rows),
        };
        let sorted = Sorted::new(&positions);
        let mut codes = vec![0; positions.len()];
        sorted.write_bins(count, column.is_categorical(), &mut codes);
        let bin = |members: &[u32]| {
            let (size, middle) = (members.len(), members[members.len() / 2] as usize);
            let values = || members.iter().map(|&row| response[row as usize]);
            let mean = values().sum::<f64>() / size as f64;
            let squares: f64 = values().map(|value| (value - mean).powi(2)).sum();
            let deviation = (squares / (size - 1).max(1) as f64).sqrt();
            let by_cluster = |clusters: &Vec<u32>| {
                let mut totals = FxHashMap::<u32, f64>::default();
                members.iter().zip(values()).for_each(|(&row, value)| {
                    *totals.entry(clusters[row as usize]).or_default() += value - mean
                });
                totals.values().map(|total| total * total).sum::<f64>()
            };
            let variance =
                self.clusters.as_ref().map_or(0.0, by_cluster).max(deviation.powi(2) * size as f64);
            ProfileBin {
                standard_error: variance.sqrt() / size as f64,
                row: self.rows[middle] as usize,
                size,
                position: positions[middle],
                mean,
                deviation,
            }
        };
        let mut bins: Vec<_> = sorted
            .order
            .chunk_by(|&a, &b| codes[a as usize] == codes[b as usize])
            .map(bin)
            .collect();
        if column.is_categorical() {
            bins.sort_by_key(|bin| std::cmp::Reverse(bin.size));
            bins.truncate(MOST_LEVELS);
        }
        bins
    }
}

/// By about how many standard errors the bins differ in mean and, along a residual, in spread.
fn clarity((along, bins): &(Along, Vec<ProfileBin>)) -> f64 {
    let spread = if matches!(along, Along::Given(_)) { 0.0 } else { 2.0 };
    let excess = |bin: &ProfileBin| {
        bin.size as f64 * (bin.mean.powi(2) + spread * (bin.deviation - 1.0).powi(2)) - 1.0
    };
    bins.iter().map(excess).sum::<f64>() / (bins.len() as f64).sqrt()
}
