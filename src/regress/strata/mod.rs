//! The cells of the discrete columns of `given`. Each has a mean of its own, at no cost in terms.

mod crossed;

use std::cmp::Reverse;
use std::ops::Range;

use super::effects::noise_ratio;
use crate::data::gather;
use crate::data::variable::{Factor, Variable};
use crate::numeric::sort::Sorted;
use crate::numeric::sums::{sum, sum_pairs};

/// A numeric column with no more values than this is treated like a factor.
const FEW_VALUES: usize = 10;
/// The most indicators that factors outside the strata may cost.
const MOST_INDICATORS: usize = 600;

/// Runs of consecutive rows.
pub(crate) struct Strata {
    /// Where each starts, and then the number of rows.
    bounds: Vec<usize>,
    /// Which columns of `given` are constant within each, or are `crossed`.
    pub absorbed: Vec<bool>,
    /// Large labels that would leave too few rows in each cell. Their effects are taken to add.
    pub crossed: Vec<Factor>,
}

impl Strata {
    /// Also returns the rows in order of their strata. Cells are paid for from the number of independent
    /// `units` among the rows. Unless it `may_cross`, no label is `crossed`.
    pub fn new(given: &[Variable], [rows, units]: [usize; 2], may_cross: bool) -> (Sorted, Self) {
        let (order, absorbed, crossed) = match all_cells(given, rows, units) {
            Some(order) => (order, vec![true; given.len()], Vec::new()),
            None => some_cells(given, [rows, units], may_cross),
        };
        let bounds = order.runs().map(|run| run.start).chain([rows]).collect();
        (order, Self { bounds, absorbed, crossed })
    }

    /// The strata once the rows are put in an `order` that refines theirs.
    pub fn reordered(mut self, order: &[u32]) -> Self {
        self.crossed.iter_mut().for_each(|label| label.codes = gather(&label.codes, order));
        self
    }

    /// One stratum of all the rows, which absorbs none of `width` columns.
    pub fn single(rows: usize, width: usize) -> Self {
        Self { bounds: vec![0, rows], absorbed: vec![false; width], crossed: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// How many means are fitted, with those of the crossed labels.
    pub fn means(&self) -> usize {
        self.len() + self.crossed.iter().map(|label| label.counts.len() - 1).sum::<usize>()
    }

    pub fn rows(&self) -> usize {
        self.bounds[self.len()]
    }

    /// Whether these are the cells of all of `given`, which leaves nothing to learn.
    pub fn is_exact(&self) -> bool {
        self.crossed.is_empty() && self.absorbed.iter().all(|&absorbed| absorbed)
    }

    /// Whether there are several, and some column of `given` varies within them.
    pub fn has_covariates(&self) -> bool {
        self.len() > 1 && !self.is_exact()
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

    /// For each row, how many rows of its stratum have its level of `label`.
    pub fn level_sizes(&self, label: &Factor) -> Vec<u32> {
        let (mut counts, mut sizes) = (vec![0; label.counts.len()], Vec::new());
        for codes in self.iter().map(|rows| &label.codes[rows]) {
            codes.iter().for_each(|&code| counts[code as usize] += 1);
            sizes.extend(gather(&counts, codes));
            codes.iter().for_each(|&code| counts[code as usize] = 0);
        }
        sizes
    }

    /// Subtracts each stratum's mean, and the effects of the crossed labels.
    pub fn centre(&self, values: &mut [f64]) {
        self.subtract_means(values);
        if !self.crossed.is_empty() {
            crossed::remove(self, values);
        }
    }

    pub(super) fn subtract_means(&self, values: &mut [f64]) {
        for rows in self.iter() {
            let mean = sum(&values[rows.clone()]) / rows.len() as f64;
            values[rows].iter_mut().for_each(|value| *value -= mean);
        }
    }

    /// Adds to `fit` each stratum's mean residual, shrunk towards the overall mean as far as it
    /// may be noise. With crossed labels, it adds the least-squares effects of all.
    pub fn add_effects(&self, fit: &mut [f64], values: &[f64]) {
        if !self.crossed.is_empty() {
            fit.iter_mut().zip(values).for_each(|(fit, value)| *fit = value - *fit);
            self.centre(fit);
            return fit.iter_mut().zip(values).for_each(|(fit, value)| *fit = value - *fit);
        }
        let rows = values.len() as f64;
        let overall = sum_pairs(values, fit, |value, fit| value - fit) / rows;
        fit.iter_mut().for_each(|fit| *fit += overall);
        if self.len() == 1 {
            return;
        }
        let total = |run: Range<usize>| sum_pairs(&values[run.clone()], &fit[run], |v, f| v - f);
        let totals: Vec<f64> = self.iter().map(total).collect();
        let squares = sum_pairs(values, fit, |value, fit| (value - fit) * (value - fit));
        let levels = totals.iter().enumerate().map(|(at, &total)| [total, self.size(at)]);
        let Some(ratio) = noise_ratio(levels, squares) else { return };
        for (run, total) in self.iter().zip(totals) {
            let shift = total / (run.len() as f64 + ratio);
            fit[run].iter_mut().for_each(|fit| *fit += shift);
        }
    }
}

fn is_discrete(variable: &Variable) -> bool {
    matches!(variable, Variable::Factor(_)) || variable.distinct() <= FEW_VALUES
}

/// The cells of all the columns, if they are few enough. Conditioning on them is exact.
fn all_cells(given: &[Variable], rows: usize, units: usize) -> Option<Sorted> {
    let most = if units == rows && given.iter().all(is_discrete) { rows / 2 } else { units / 5 };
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
fn some_cells(
    given: &[Variable],
    [rows, units]: [usize; 2],
    may_cross: bool,
) -> (Sorted, Vec<bool>, Vec<Factor>) {
    let levels = |at: usize| match &given[at] {
        Variable::Factor(factor) => factor.counts.len(),
        Variable::Numeric(_) => 0,
    };
    let mut candidates: Vec<usize> =
        (0..given.len()).filter(|&at| is_discrete(&given[at])).collect();
    candidates.sort_by_key(|&at| Reverse(levels(at)));
    let (mut order, mut absorbed) = (Sorted::all_tied(rows), vec![false; given.len()]);
    let (most, mut crossed) = ((units / 10).min(2 * rows.isqrt()), Vec::new());
    for at in candidates {
        let mut finer = order.clone();
        finer.refine(given[at].keys());
        let is_needed = levels(at) > if order.distinct() == 1 { 0 } else { MOST_INDICATORS };
        let is_cheap = finer.distinct() <= most.max(order.distinct());
        // A label that nearly follows the others costs fewer means by cells than by its own levels.
        let is_costly = finer.distinct() > order.distinct() + levels(at);
        absorbed[at] = is_needed || is_cheap;
        match &given[at] {
            Variable::Factor(label) if is_needed && !is_cheap && is_costly && may_cross => {
                crossed.push(label.clone())
            }
            _ if absorbed[at] => order = finer,
            _ => {}
        }
    }
    // A column that is constant in each cell anyway, as the numbers behind a label of ids are.
    for (absorbed, variable) in
        absorbed.iter_mut().zip(given).filter(|pair| pair.1.distinct() <= order.distinct())
    {
        let key = |row: &u32| variable.keys()[*row as usize];
        *absorbed |= order
            .runs()
            .all(|run| order.order[run].windows(2).all(|pair| key(&pair[0]) == key(&pair[1])));
    }
    (order, absorbed, crossed)
}
