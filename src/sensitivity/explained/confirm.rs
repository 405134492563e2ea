//! A second opinion on every share that claims something.
//!
//! If x and y follow the same function of `given` that the learner misses, x helps it although it tells
//! nothing new. The false share may be of any size (`row maximum`, `pairs`). [`CiTest`] finds what both
//! fits miss, by comparing neighbours. The larger of two p-values holds its level if either does.

use super::contrast::{Contrast, FullFit};
use super::share::ExplainedShare;
use crate::base::{Error, Result};
use crate::data::Table;
use crate::test::ci_test::{CiTest, CiTestResult};

/// A larger p-value claims nothing.
const CLAIMS: f64 = 0.2;
/// `CiTest` is not aimed, so more columns cost it its power (`brca`, `one product among many`).
const MOST_COLUMNS: usize = 6;
/// A p-value that leaves no doubt.
const DECISIVE: f64 = 1e-3;

pub(super) struct SecondOpinion<'a> {
    pub fit: &'a FullFit<'a>,
    pub test: CiTest,
    /// x, y and `given`.
    pub tables: [&'a Table; 3],
}

impl SecondOpinion<'_> {
    /// The `share` of some `columns` of x as far as the test bears it out. That conditions on `given`,
    /// and on the `rivals` among the other columns.
    pub fn confirm(
        &self,
        share: ExplainedShare,
        columns: &[usize],
        rivals: impl FnOnce() -> Vec<usize>,
    ) -> Result<ExplainedShare> {
        if share.pvalue > CLAIMS {
            return Ok(share.judged(share.pvalue, self.fit.unseen()));
        }
        let rivals = rivals();
        let others = Vec::from_iter((0..self.tables[0].width()).filter(|at| !columns.contains(at)));
        let mut verdict = self.test(columns, &rivals)?;
        // A column may act only together with one that is no rival (`partner`). So the test is made
        // again on all the others before it overrules a fit that has no doubt.
        if let Some(first) = verdict.as_mut().filter(|first| first.kind.is_some())
            && share.pvalue <= DECISIVE
            && first.pvalue > DECISIVE
            && rivals.len() < others.len()
            && let Some(second) = self.test(columns, &others)?
        {
            first.pvalue = first.pvalue.min(2.0 * second.pvalue);
        }
        Ok(match verdict {
            // `given` leaves nothing of x or of y.
            Some(CiTestResult { kind: None, .. }) => share.judged(1.0, 0.0),
            Some(result) => share.judged(result.pvalue, self.fit.unseen()),
            None => share.judged(share.pvalue, self.fit.unseen()),
        })
    }

    /// `None` if there is no second opinion.
    fn test(&self, columns: &[usize], rivals: &[usize]) -> Result<Option<CiTestResult>> {
        let [x, y, given] = self.tables;
        let known = Table::new([x.pick(rivals)?.columns(), given.columns()].concat())?;
        if known.columns().iter().all(|column| column.is_constant()) {
            return Ok(None);
        }
        let mut tested = columns.to_vec();
        if columns.len() > MOST_COLUMNS {
            let each = columns.iter().map(|&column| Ok((self.fit.reliance(&[column])?, column)));
            tested = strongest(each.collect::<Result<_>>()?).collect();
        }
        match self.test.test(&x.pick(&tested)?, y, &known) {
            Ok(result) => Ok(Some(result)),
            // With about as many columns as rows, or an infinite y.
            Err(Error::TooFewRows { .. } | Error::Infinite { .. }) => Ok(None),
            Err(other) => Err(other),
        }
    }
}

/// The columns of the other `groups` that the fit relies on most. What it misses of y is most likely a
/// function of those.
pub(super) fn rivals(own: usize, groups: &[Vec<usize>], contrasts: &[Contrast]) -> Vec<usize> {
    let others = (0..groups.len()).filter(|&at| at != own).map(|at| (contrasts[at].reliance, at));
    let columns = strongest(others.collect()).flat_map(|at| &groups[at]).copied();
    let mut columns = Vec::from_iter(columns.filter(|column| !groups[own].contains(column)));
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// The positions with the smallest p-values.
fn strongest(mut pvalues: Vec<(f64, usize)>) -> impl Iterator<Item = usize> {
    pvalues.sort_by(|a, b| a.0.total_cmp(&b.0));
    pvalues.into_iter().take(MOST_COLUMNS).map(|(_, at)| at)
}
