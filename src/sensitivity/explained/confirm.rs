//! A second opinion on small shares.
//!
//! If x and y follow the same rough function of `given`, x helps any learner although it tells nothing
//! new (`row maximum`). The share that this gives is small, but its p-value is too. [`CiTest`] finds what both
//! fits miss, by comparing neighbours. The larger of two p-values holds its level if either does.

use super::contrast::Contrast;
use super::share::ExplainedShare;
use crate::base::{Error, Result};
use crate::data::Table;
use crate::test::ci_test::CiTest;

/// A share that is surely above this is more than the learner's error. It may be one that `CiTest`
/// cannot see (`parity`).
const CLEAR: f64 = 0.2;
const SURELY: f64 = 0.99;
/// A larger p-value claims nothing.
const CLAIMS: f64 = 0.2;
/// Enough for `flights`, whose fit relies on few of the six columns that matter.
const MOST_RIVALS: usize = 6;

pub(super) fn confirm(
    share: &mut ExplainedShare,
    test: &CiTest,
    [x, y, given]: [&Table; 3],
) -> Result<()> {
    let is_conditional = given.columns().iter().any(|column| !column.is_constant());
    if is_conditional && share.pvalue <= CLAIMS && share.confidence_interval(SURELY)?.0 < CLEAR {
        match test.test(x, y, given) {
            Ok(result) => share.pvalue = share.pvalue.max(result.pvalue),
            // With about as many columns as rows, or an infinite y, there is no second opinion.
            Err(Error::TooFewRows { .. } | Error::Infinite { .. }) => {}
            Err(other) => return Err(other),
        }
    }
    Ok(())
}

/// The columns of the other `groups` that the fit relies on most. What it misses of y is most likely a
/// function of those, and conditioning on all would cost `CiTest` its power (`brca`).
pub(super) fn rivals(own: usize, groups: &[Vec<usize>], contrasts: &[Contrast]) -> Vec<usize> {
    if contrasts[own].share.pvalue > CLAIMS {
        return Vec::new();
    }
    let mut rivals = Vec::from_iter((0..groups.len()).filter(|&at| at != own));
    rivals.sort_by(|&a, &b| contrasts[a].reliance.total_cmp(&contrasts[b].reliance));
    let columns = rivals.into_iter().take(MOST_RIVALS).flat_map(|at| &groups[at]).copied();
    let mut columns = Vec::from_iter(columns.filter(|column| !groups[own].contains(column)));
    columns.sort_unstable();
    columns.dedup();
    columns
}
