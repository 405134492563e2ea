//! Numeric columns of `given` that x and y both treat as labels.
//!
//! Fits on other columns would take up some of their effects, and leave a shared error that differs even
//! between rows with equal ids (`ids and more`). So they get a mean for each value.

use std::cmp::Reverse;

use crate::base::Result;
use crate::data::ids::evidence_of_ids;
use crate::data::variable::{Factor, Numeric, Variable};
use crate::data::{Column, Table};
use crate::numeric::sort::Sorted;

/// In standard errors, for each side.
const SURE: f64 = 4.0;
/// The basis can follow each of fewer values.
const FEWEST_IDS: usize = 60;
/// How many levels of a label speak for it.
const LEADING_LEVELS: u32 = 3;

/// Appends those columns as labels, as far as the rows can pay for them. The sides' levels must have their
/// canonical codes.
pub(super) fn add_labels(given: &mut Vec<Variable>, sides: &[Vec<Variable>; 2], rows: usize) {
    let mut levels: Vec<usize> = given
        .iter()
        .filter(|at| matches!(at, Variable::Factor(_)))
        .map(Variable::distinct)
        .collect();
    let mut labels = Vec::new();
    for variable in given.iter() {
        let Variable::Numeric(Numeric { ranks, distinct, .. }) = variable else { continue };
        // The largest label costs a row for each level, and every other two.
        let cost = 2 * (levels.iter().sum::<usize>() + distinct)
            - levels.iter().fold(*distinct, |a, &b| a.max(b));
        let is_affordable = *distinct >= FEWEST_IDS && cost + 2 * given.len() <= rows * 2 / 3;
        if is_affordable
            && sides.iter().all(|side| side.iter().any(|column| follows(column, ranks)))
        {
            levels.push(*distinct);
            labels.push(Variable::Factor(by_size(ranks)));
        }
    }
    given.extend(labels);
}

/// `given`, with a label for each numeric column that is the `clusters` again: it has their values, or
/// numbers them consecutively. Any other column with a value for each cluster may measure something.
pub(super) fn label_clusters(given: &Table, clusters: &Column) -> Result<Table> {
    let groups = Sorted::of(clusters);
    let is_id = |column: &Column| {
        if column.is_categorical() || column.missing().is_some() {
            return false;
        }
        let values = column.floats();
        let of = |place: usize| values[groups.order[place] as usize];
        if !groups.runs().all(|run| run.clone().all(|place| of(place) == of(run.start))) {
            return false;
        }
        let mut numbers: Vec<f64> = groups.runs().map(|run| of(run.start)).collect();
        numbers.sort_by(f64::total_cmp);
        numbers.array_windows().all(|[a, b]| b - a == 1.0)
            || (!clusters.is_categorical() && values == clusters.floats())
    };
    let label = Column::categories(groups.scores(|start, _| start))?;
    let relabel = |column: &Column| match is_id(column) {
        true => label.clone(),
        false => column.clone(),
    };
    Table::new(given.columns().iter().map(relabel))
}

/// Whether a column's location, spread or levels go with the exact values of some `ranks`.
fn follows(column: &Variable, ranks: &[u32]) -> bool {
    let is_sure = |values: &[f64]| evidence_of_ids(ranks, values) > SURE;
    match column {
        Variable::Numeric(Numeric { scores, .. }) => {
            is_sure(scores) || is_sure(&Vec::from_iter(scores.iter().map(|score| score.abs())))
        }
        Variable::Factor(Factor { codes, .. }) => (0..LEADING_LEVELS).any(|level| {
            is_sure(&Vec::from_iter(codes.iter().map(|&code| f64::from(code == level))))
        }),
    }
}

/// A level for each different rank, from the commonest down.
fn by_size(ranks: &[u32]) -> Factor {
    let (sorted, mut codes) = (Sorted::new(ranks), vec![0; ranks.len()]);
    let mut runs: Vec<_> = sorted.runs().collect();
    runs.sort_by_key(|run| Reverse(run.len()));
    for (run, code) in runs.iter().zip(0..) {
        sorted.order[run.clone()].iter().for_each(|&row| codes[row as usize] = code);
    }
    Factor::new(codes, runs.len())
}
