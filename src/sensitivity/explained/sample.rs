//! Checked data, in a random order that owes nothing to the one that it came in.

use std::sync::Arc;

use super::outcome::{Aspect, Measure};
use crate::base::error::{require, require_rows};
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result, Warning, stream};
use crate::data::canonical::canonical_order;
use crate::data::clusters::Clusters;
use crate::data::repeats::repeated_rows;
use crate::data::{Column, Table, gather};
use crate::numeric::sort::Sorted;
use crate::regress::folds::{FOLDS, Folds};
use crate::regress::{Inputs, Regressor, standard_units};

const FEWEST_ROWS: usize = 20;
const FEWEST_CLUSTERS: usize = 2 * FOLDS;
/// The learner may miss an effect with a smaller t² altogether (`weak`).
const UNSEEN: f64 = 25.0;

pub(super) struct FoldedSample {
    pub rows: usize,
    /// The columns of x and then of `given`, without the constant ones.
    pub inputs: Inputs,
    pub aspects: Vec<Aspect>,
    pub clusters: Clusters,
    pub folds: Folds,
    /// The largest share that the learner may miss altogether.
    pub unseen: f64,
    pub warnings: Vec<Warning>,
}

impl FoldedSample {
    pub fn new(
        [x, y, given]: [&Table; 3],
        labels: Option<&Column>,
        measure: Measure,
        regressor: Option<Arc<dyn Regressor>>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let rows = y.rows();
        y.require_shape("y", rows)?;
        x.require_shape("x", rows)?;
        given.require_length("given", rows)?;
        require_rows("a cross-validated share", rows, FEWEST_ROWS)?;
        x.require_finite("x")?;
        given.require_finite("given")?;
        let mut warnings = check_outcome(y, measure)?;
        let clusters = Clusters::new(labels, rows)?;
        require!(
            clusters.count() >= FEWEST_CLUSTERS,
            "clusters has {} different labels, but at least {FEWEST_CLUSTERS} are needed",
            clusters.count()
        );
        let all = Table::new(x.columns().iter().chain(given.columns()).cloned())?;
        require_memory("the sample", rows as f64 * (12 * (all.width() + y.width())) as f64)?;
        // Rows of one cluster may well be equal.
        if labels.is_none() {
            warnings
                .extend(repeated_rows(&Vec::from_iter(y.columns().iter().chain(all.columns()))));
        }

        // Only which rows share a cluster counts, so its labels are taken as unordered.
        let labels = clusters.codes().map(Column::categories).transpose()?;
        let canonical = canonical_order([&all, y, &Table::new(labels.clone())?], rows, monitor)?;
        let arranged = |order: &[u32]| {
            Clusters::new(labels.as_ref().map(|all| all.select(order)).transpose()?.as_ref(), rows)
        };
        let shuffled = arranged(&canonical.order)?.shuffled(&mut stream(0, 0));
        let order = gather(&canonical.order, &shuffled);
        let constant = (0..all.width()).filter(|&at| all.columns()[at].is_constant());
        let inputs = Inputs::new(&all.select(&order)?, rows, regressor, monitor)?;
        let y = y.select(&order)?;
        let varying = Vec::from_iter(y.columns().iter().filter(|column| !column.is_constant()));
        let aspects =
            Vec::from_iter(varying.iter().flat_map(|column| Aspect::all(column, measure)));
        let each = varying.iter().map(|column| unseen(clusters.count(), events(column)));
        let unseen = each.sum::<f64>() / varying.len() as f64;
        require_memory("the predictions", rows as f64 * (96 * aspects.len() + 256) as f64)?;
        Ok(Self {
            rows,
            inputs: inputs.without(&Vec::from_iter(constant)),
            aspects,
            clusters: arranged(&order)?,
            folds: Folds::new(&clusters, &order),
            unseen,
            warnings,
        })
    }
}

/// The largest share that the learner may miss altogether. It learns from clusters, and only as much
/// as the `events` show, which are the rows without y's commonest value.
fn unseen(clusters: usize, events: usize) -> f64 {
    (UNSEEN / (clusters as f64 + UNSEEN)).max(UNSEEN / (2 * events) as f64).min(1.0)
}

/// How many rows lack the commonest value.
fn events(column: &Column) -> usize {
    column.len() - Sorted::of(column).runs().map(|run| run.len()).max().unwrap_or(0)
}

fn check_outcome(y: &Table, measure: Measure) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for (at, column) in y.columns().iter().enumerate() {
        column.require_complete("y", (y.width() > 1).then_some(at))?;
        if measure == Measure::Variance && !column.is_categorical() {
            column.require_finite("y", (y.width() > 1).then_some(at))?;
            let is_dominant = |value: &f64| 2.0 * value * value > y.rows() as f64;
            let row = standard_units(&column.shifted_floats()).iter().position(is_dominant);
            warnings
                .extend(row.map(|row| Warning::DominantRow { column: y.describe("y", at), row }));
        }
    }
    require!(
        !y.columns().iter().all(Column::is_constant),
        Constant,
        "{} is constant, so there is nothing to explain",
        if y.width() == 1 { y.describe("y", 0) } else { "y".into() }
    );
    Ok(warnings)
}
