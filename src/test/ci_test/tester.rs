//! Many tests on the columns of one table, as feature selection and causal searches make.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{CiTest, CiTestResult};
use crate::base::{Monitor, Result};
use crate::data::Table;
use crate::data::missing::complete_rows;

/// Beyond this many, the answers are forgotten, so that a long search keeps to a few tens of MB.
const MOST_ANSWERS: usize = 100_000;

/// [`CiTest`] for one table. Each column is prepared once, and each question is answered once.
/// Its results have no partial correlation and no profile.
///
/// ```
/// use condep::{CiTester, Table, simulate::Rotation};
/// let sample = Rotation::new(1.0).sample(500, 1)?;
/// let columns = [&sample.x.columns()[0], &sample.y, &sample.given.columns()[0]];
/// let tester = CiTester::new(&Table::new(columns.map(Clone::clone))?);
/// assert!(tester.test(&[0], &[1], &[2], &Default::default())?.pvalue < 0.01);
/// # Ok::<(), condep::Error>(())
/// ```
pub struct CiTester {
    table: Table,
    omits_missing: bool,
    answers: Mutex<FxHashMap<[Vec<usize>; 3], CiTestResult>>,
}

impl CiTester {
    /// A tester for which "missing" is one more value of a column.
    pub fn new(table: &Table) -> Self {
        Self { table: table.prepared(), omits_missing: false, answers: Mutex::default() }
    }

    /// Makes each test use only the rows that are complete in its own columns.
    #[must_use]
    pub fn omit_missing(self, omits_missing: bool) -> Self {
        Self { omits_missing, answers: Mutex::default(), ..self }
    }

    /// Tests the columns at the positions `x` against those at `y`, given those at `given`.
    pub fn test(
        &self,
        x: &[usize],
        y: &[usize],
        given: &[usize],
        monitor: &Monitor,
    ) -> Result<CiTestResult> {
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let question = [x, y, given].map(<[usize]>::to_vec);
        if let Some(answer) = answers().get(&question) {
            return Ok(answer.clone());
        }
        let [x, y, given] = self.tables([x, y, given])?;
        let answer = CiTest::new().monitor(monitor).examine(&x, &y, &given, false)?.result();
        let mut answers = answers();
        if answers.len() >= MOST_ANSWERS {
            answers.clear();
        }
        answers.insert(question, answer.clone());
        Ok(answer)
    }

    /// The columns of a question, in the rows that its test would use.
    pub fn tables(&self, [x, y, given]: [&[usize]; 3]) -> Result<[Table; 3]> {
        let tables = [self.table.pick(x)?, self.table.pick(y)?, self.table.pick(given)?];
        let masks: Vec<_> =
            tables.iter().flat_map(Table::columns).map(|column| column.missing()).collect();
        if !self.omits_missing || masks.iter().all(Option::is_none) {
            return Ok(tables);
        }
        let rows = complete_rows(self.table.rows(), &masks);
        let [x, y, given] = tables.each_ref().map(|table| table.select(&rows));
        Ok([x?, y?, given?])
    }
}
