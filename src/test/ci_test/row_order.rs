//! Noticing rows that are not independent, from the order in which they came.

use crate::data::{Column, Values};
use crate::numeric::sort::Sorted;
use crate::numeric::sums::{dot, sum};

/// The autocorrelations of x and y must each be this many standard errors, and their product this
/// large. That raises the variance of the statistic by a fifth.
const SURE: f64 = 2.5;
const HARMFUL: f64 = 0.1;

/// Whether rows that follow each other are alike in both `residuals`, each beyond what the other explains.
pub(super) fn are_serial([x, y]: [&[f64]; 2]) -> bool {
    let autocorrelation = |own: &[f64], other: &[f64]| {
        let slope = dot(own, other) / dot(other, other);
        let rest: Vec<f64> =
            own.iter().zip(other).map(|(own, other)| own - slope * other).collect();
        let products: Vec<f64> = rest.windows(2).map(|pair| pair[0] * pair[1]).collect();
        let (total, agreement) = (dot(&rest, &rest), sum(&products));
        let is_sure = agreement > SURE * dot(&products, &products).sqrt();
        if is_sure && total > 1e-9 * rest.len() as f64 { agreement / total } else { 0.0 }
    };
    autocorrelation(x, y) * autocorrelation(y, x) > HARMFUL
}

/// Whether the rows are sorted by one of the `tested` columns, perhaps after sorting by `others`.
pub(super) fn are_sorted(tested: &[&Column], others: &[Column]) -> bool {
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
