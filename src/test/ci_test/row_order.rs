//! Noticing rows that are not independent, from the order in which they came.

use crate::data::{Column, Values};
use crate::numeric::sort::Sorted;
use crate::numeric::sums::{dot, sum_pairs};

/// The autocorrelations of x and y must each be this many times 1/√n, and their product this large. That
/// raises the variance of the statistic by a fifth.
const SURE: f64 = 3.5;
const HARMFUL: f64 = 0.1;

/// Whether rows that follow each other are alike in both `residuals`, each beyond what the other explains.
pub(super) fn are_serial([x, y]: &[Vec<f64>; 2]) -> bool {
    let agreement = |own: &[f64], other: &[f64]| {
        let slope = dot(own, other) / dot(other, other);
        let rest: Vec<f64> =
            own.iter().zip(other).map(|(own, other)| own - slope * other).collect();
        let least = autocorrelation(own).min(autocorrelation(&rest));
        if least * (own.len() as f64).sqrt() > SURE { least } else { 0.0 }
    };
    agreement(x, y) * agreement(y, x) > HARMFUL
}

/// How much more alike adjacent rows are than rows √n apart. Sorting by some other column gives a slow
/// trend, which makes no difference between the two.
fn autocorrelation(values: &[f64]) -> f64 {
    let gap = |lag: usize| {
        let pairs = values.len() - lag;
        sum_pairs(&values[..pairs], &values[lag..], |a, b| (a - b).abs()) / pairs as f64
    };
    1.0 - ((gap(1) + 1e-9) / (gap(values.len().isqrt()) + 1e-9)).powi(2)
}

/// Whether the rows are sorted by one of the `tested` columns, perhaps after sorting by `others`.
pub(super) fn are_sorted(tested: &[&Column], others: &[Column]) -> bool {
    if tested.iter().any(|column| is_sawtooth(column)) {
        return true;
    }
    let mut groups = Sorted::all_tied(tested[0].len());
    loop {
        if tested.iter().any(|column| is_key(column, &groups)) {
            return true;
        }
        match others.iter().find(|column| is_key(column, &groups)) {
            Some(key) => groups.refine_by(key),
            None => return false,
        }
    }
}

/// Whether a column nearly always moves one way, and its few jumps back undo much of that. It is then sorted
/// within groups that were not passed.
fn is_sawtooth(column: &Column) -> bool {
    const ROWS_PER_JUMP: usize = 30;
    let (values, mut moves) = (column.floats(), [(0, 0.0); 2]);
    for step in values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step != 0.0) {
        let (count, length) = &mut moves[usize::from(step > 0.0)];
        (*count, *length) = (*count + 1, *length + step.abs());
    }
    moves.sort_by_key(|way| way.0);
    let [back, forth] = moves;
    let is_seldom = ROWS_PER_JUMP * back.0 < values.len() && 3 * back.0 < forth.0;
    !column.is_categorical() && is_seldom && back.1 > 0.4 * forth.1
}

/// Whether a column varies in some of the `groups`, and within each only rises, only falls or, if it is a
/// label, never returns to a level. Every group is a run of rows.
fn is_key(column: &Column, groups: &Sorted) -> bool {
    let (values, mut seen_in) = (column.floats(), vec![usize::MAX; column.len()]);
    let (mut rises, mut falls, mut returns) = (false, false, false);
    for (at, group) in groups.ties.iter().enumerate() {
        let rows = &groups.order[group.start as usize..group.end as usize];
        for pair in rows.windows(2) {
            let [before, after] = [0, 1].map(|at| values[pair[at] as usize]);
            (rises, falls) = (rises || after > before, falls || after < before);
            if column.is_categorical() && before != after {
                seen_in[before as usize] = at;
                returns |= seen_in[after as usize] == at;
            }
        }
    }
    match column.values() {
        Values::Categories { .. } => (rises || falls) && !returns,
        _ => rises != falls,
    }
}
