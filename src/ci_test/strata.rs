//! The cells of the discrete columns of `given`. Each has a mean of its own, at no cost in terms.

use std::cmp::Reverse;
use std::ops::Range;

use super::variable::Variable;
use crate::numeric::sums::{dot, sum};
use crate::rank::Sorted;

/// A numeric column with no more values than this is treated like a factor.
const FEW_VALUES: usize = 10;
/// The most indicators that factors outside the strata may cost.
const MOST_INDICATORS: usize = 600;

/// Runs of consecutive rows.
pub(super) struct Strata {
    /// Where each starts, and then the number of rows.
    bounds: Vec<usize>,
    /// Which columns of `given` are constant within each.
    pub absorbed: Vec<bool>,
}

impl Strata {
    /// Also returns the rows in order of their strata.
    pub fn new(given: &[Variable], rows: usize) -> (Sorted, Self) {
        let (order, absorbed) = match all_cells(given, rows) {
            Some(order) => (order, vec![true; given.len()]),
            None => some_cells(given, rows),
        };
        let bounds = order.runs().map(|run| run.start).chain([rows]).collect();
        (order, Self { bounds, absorbed })
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn rows(&self) -> usize {
        self.bounds[self.len()]
    }

    /// Whether these are the cells of all of `given`, which leaves nothing to learn.
    pub fn is_exact(&self) -> bool {
        self.absorbed.iter().all(|&absorbed| absorbed)
    }

    pub fn size(&self, stratum: usize) -> f64 {
        (self.bounds[stratum + 1] - self.bounds[stratum]) as f64
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }

    pub fn containing(&self, row: usize) -> usize {
        self.bounds.partition_point(|&start| start <= row) - 1
    }

    /// Each stratum that meets `rows`, with the part of `rows` in it, counted from their start.
    pub fn within(&self, rows: &Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let Range { start, end } = *rows;
        (self.containing(start)..=self.containing(end - 1)).map(move |stratum| {
            let (low, high) = (self.bounds[stratum].max(start), self.bounds[stratum + 1].min(end));
            (stratum, low - start..high - start)
        })
    }

    /// Subtracts each stratum's mean.
    pub fn centre(&self, values: &mut [f64]) {
        for rows in self.iter() {
            let mean = sum(&values[rows.clone()]) / rows.len() as f64;
            values[rows].iter_mut().for_each(|value| *value -= mean);
        }
    }

    /// Subtracts each stratum's mean, shrunk towards the overall mean as far as it may be noise.
    pub fn centre_cautiously(&self, values: &mut [f64]) {
        let (rows, count) = (values.len() as f64, self.len() as f64);
        let overall = sum(values) / rows;
        values.iter_mut().for_each(|value| *value -= overall);
        if self.len() == 1 {
            return;
        }
        let between: f64 =
            self.iter().map(|run| sum(&values[run.clone()]).powi(2) / run.len() as f64).sum();
        let noise = (dot(values, values) - between).max(0.0) / (rows - count);
        let signal = (between - (count - 1.0) * noise) / rows;
        for run in self.iter().filter(|_| signal > 0.0) {
            let shift = sum(&values[run.clone()]) / (run.len() as f64 + noise / signal);
            values[run].iter_mut().for_each(|value| *value -= shift);
        }
    }
}

fn is_discrete(variable: &Variable) -> bool {
    matches!(variable, Variable::Factor(_)) || variable.distinct() <= FEW_VALUES
}

/// The cells of all the columns, if they are few enough. Conditioning on them is exact.
fn all_cells(given: &[Variable], rows: usize) -> Option<Sorted> {
    let most = if given.iter().all(is_discrete) { rows / 2 } else { rows / 5 };
    let mut order = Sorted::all_tied(rows);
    for variable in given {
        if variable.distinct() > most {
            return None;
        }
        order.refine(variable.keys());
    }
    (order.distinct() <= most).then_some(order)
}

/// The cells of as many discrete columns as are cheap, and of those too fine for indicators.
fn some_cells(given: &[Variable], rows: usize) -> (Sorted, Vec<bool>) {
    let levels = |at: usize| match &given[at] {
        Variable::Factor(factor) => factor.counts.len(),
        Variable::Numeric(_) => 0,
    };
    let mut candidates: Vec<usize> =
        (0..given.len()).filter(|&at| is_discrete(&given[at])).collect();
    candidates.sort_by_key(|&at| Reverse(levels(at)));
    let (mut order, mut absorbed) = (Sorted::all_tied(rows), vec![false; given.len()]);
    let most = (rows / 10).min(2 * rows.isqrt());
    for at in candidates {
        let mut finer = order.clone();
        finer.refine(given[at].keys());
        let is_needed = levels(at) > if order.distinct() == 1 { 0 } else { MOST_INDICATORS };
        if is_needed || finer.distinct() <= most.max(order.distinct()) {
            (order, absorbed[at]) = (finer, true);
        }
    }
    (order, absorbed)
}
