//! A test of conditional independence that needs no model.
//!
//! 1. A [`Basis`](crate::regress::basis::Basis) grows functions of `given` until they explain what they can of x and y.
//! 2. [`residuals`] removes each continuous column's location and spread, with trees for what is [`rough`].
//! 3. [`features`] takes functions of the residuals' ranks, and projects out the whole basis.
//! 4. [`leftover`] compares each row with its neighbours, to allow for what the fits missed.
//! 5. [`global`] and [`local`] test that products of x's and y's features have mean zero.
//!    [`rare`], [`labels`] and [`rarity`] add what they would miss of rare events and of many levels.
//! 6. [`combine`] merges the p-values.
//!
//! As `given` is removed from both sides, the bias is a product of two regression errors, as in Shah and
//! Peters, "The hardness of conditional independence testing and the generalised covariance measure"
//! (2020). Names in brackets are the problems that need each part; see [`basis`](crate::regress::basis).

mod chi_square;
mod clustered;
mod combine;
mod correction;
mod features;
mod findings;
mod global;
mod ids;
mod labels;
mod leftover;
mod levels;
mod link;
mod local;
mod partial;
mod pieces;
mod profile;
mod rare;
mod rarity;
mod residuals;
mod result;
mod rough;
mod row_order;
mod sample;
mod serial;
mod side;
mod swapped;
mod tester;
mod tight;

use crate::base::error::require_length;
use crate::base::{Error, Monitor, Result, Warning};
use crate::data::missing::complete_rows;
use crate::data::{Column, Table, gather};
use crate::numeric::chunks::passes_per_task;
use crate::numeric::sort::Sorted;
use clustered::FEWEST_CLUSTERS;
use findings::{Caller, Findings};
use pieces::pieces;
pub use profile::{Along, Profile, ProfileBin};
pub use result::{CiTestResult, Dependence};
use serial::Lagged;
pub use tester::CiTester;

/// Tests whether x and y are independent given other columns, with no model and no randomness.
///
/// The result is the same to the last bit with x and y exchanged, the rows reordered or the levels
/// renamed. The level holds if the fits and the comparison of neighbours can capture how x or y depends on
/// `given`.
///
/// ```
/// use condep::rand::RngExt;
/// use condep::{CiTest, Column, Table};
/// let mut rng = condep::stream(1, 0);
/// let cause: Vec<f64> = (0..500).map(|_| rng.random()).collect();
/// let mut effect = || -> Vec<f64> {
///     cause.iter().map(|value| (6.0 * value).sin() + rng.random::<f64>()).collect()
/// };
/// let (x, y) = (Column::real(effect())?.into(), Column::real(effect())?.into());
/// assert!(CiTest::new().test(&x, &y, &Table::default())?.pvalue < 1e-9);
/// assert!(CiTest::new().test(&x, &y, &Column::real(cause)?.into())?.pvalue > 0.05);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CiTest {
    clusters: Option<Column>,
    is_serial: bool,
    steps: Option<Column>,
    monitor: Monitor,
}

impl CiTest {
    /// The test for independent rows. It has nothing to tune.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets rows with equal values of `clusters` depend on each other in any way.
    #[must_use]
    pub fn clusters(self, clusters: &Column) -> Self {
        Self { clusters: Some(clusters.clone()), ..self }
    }

    /// Says that the rows are in time order, within each cluster if there are any. The test then also
    /// conditions on the time, and on as much of the recent past of x, y and `given` as helps to predict x or y.
    #[must_use]
    pub fn serial(self, is_serial: bool) -> Self {
        Self { is_serial, ..self }
    }

    /// For [`serial`](Self::serial) rows with gaps between them: each row's step in its series, which
    /// rises by 1 where there is no gap. Rows before a gap are no past to those after it.
    #[must_use]
    pub fn steps(self, steps: &Column) -> Self {
        Self { steps: Some(steps.clone()), ..self }
    }

    /// Reports progress to `monitor`, and stops if it is cancelled.
    #[must_use]
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Whether a test of this many `rows`, and `width` columns in all, gains from a second thread.
    pub fn uses_threads(rows: usize, width: usize) -> bool {
        passes_per_task(rows) == 1 || rows * width > 10_000
    }

    /// Runs the test. x and y have one or more columns of any kind; `given` may have none.
    ///
    /// # Errors
    ///
    /// [`Error::TooFewRows`](crate::Error::TooFewRows) unless there are 20 rows, and two more for
    /// each numeric column of `given`; its factors need one or two for each level. Also if there are
    /// fewer than 6 clusters.
    pub fn test(&self, x: &Table, y: &Table, given: &Table) -> Result<CiTestResult> {
        let findings = self.examine(x, y, given, true)?;
        let mut result = findings.result();
        if let Some((pair, kind)) = findings.pair.as_ref().zip(result.kind) {
            result.profile = pair.profile(kind, [x, y, given]);
            let tested = Vec::from_iter(x.columns().iter().chain(y.columns()));
            if self.clusters.is_none()
                && !self.is_serial
                && result.warnings.is_empty()
                && pair.unranked.iter().chain([&pair.values]).any(row_order::are_serial)
                && !row_order::are_sorted(&tested, given.columns())
            {
                result.warnings.push(Warning::DependentRows);
            }
        }
        Ok(result)
    }

    /// Unless it `describes` the dependence, it leaves out the partial correlation and the residuals.
    fn examine(&self, x: &Table, y: &Table, given: &Table, describes: bool) -> Result<Findings> {
        let rows = x.rows();
        x.require_shape("x", rows)?;
        y.require_shape("y", rows)?;
        given.require_length("given", rows)?;
        for (argument, column) in [("clusters", &self.clusters), ("steps", &self.steps)] {
            let Some(column) = column else { continue };
            require_length(argument, column.len(), rows)?;
            column.require_complete(argument, None)?;
        }
        let labelled = self.clusters.as_ref().map(|clusters| ids::label_clusters(given, clusters));
        let labelled = labelled.transpose()?;
        let given = labelled.as_ref().unwrap_or(given);
        if !self.is_serial || rows < 2 {
            let rows = Vec::from_iter(0..rows as u32);
            let caller = describes.then_some(Caller { sides: [x, y], rows: &rows });
            return self.examine_pieces([x, y, given], self.clusters.as_ref(), caller);
        }
        let Lagged { rows, tables, blocks } =
            Lagged::new([x, y, given], self.clusters.as_ref(), self.steps.as_ref(), &self.monitor)?;
        self.examine_pieces(
            tables.each_ref(),
            Some(&blocks),
            describes.then_some(Caller { sides: [x, y], rows: &rows }),
        )
    }

    fn examine_pieces(
        &self,
        [x, y, given]: [&Table; 3],
        clusters: Option<&Column>,
        caller: Option<Caller>,
    ) -> Result<Findings> {
        let (given, monitor) = (given.split_missing()?, &self.monitor);
        let [x, y] = [pieces(x, "x")?, pieces(y, "y")?];
        monitor.expect(10 * x.len() * y.len());
        let mut findings =
            Findings::new([&x[0].table, &y[0].table, &given], clusters, caller, monitor)?;
        if x.len() * y.len() > 1 {
            // It would be that of a column's being missing.
            findings.correlation = None;
        }
        for (at, (x_piece, y_piece)) in
            x.iter().flat_map(|x| y.iter().map(move |y| (x, y))).enumerate().skip(1)
        {
            let rows = complete_rows(x_piece.table.rows(), &[x_piece.missing, y_piece.missing]);
            let names = x_piece.name.iter().chain(&y_piece.name);
            let column = names.cloned().collect::<Vec<_>>().join(" with ");
            let [x_rows, y_rows, given] =
                [&x_piece.table, &y_piece.table, &given].map(|table| table.select(&rows));
            let clusters = clusters.map(|clusters| clusters.select(&rows)).transpose()?;
            let has_clusters = clusters
                .as_ref()
                .is_none_or(|clusters| Sorted::of(clusters).distinct() >= FEWEST_CLUSTERS);
            let numbers = caller.map(|caller| gather(caller.rows, &rows));
            let caller =
                caller.zip(numbers.as_deref()).map(|(caller, rows)| Caller { rows, ..caller });
            let tables = [&x_rows?, &y_rows?, &given?];
            match has_clusters.then(|| Findings::new(tables, clusters.as_ref(), caller, monitor)) {
                None | Some(Err(Error::TooFewRows { .. })) if rows.is_empty() => {}
                None | Some(Err(Error::TooFewRows { .. })) => {
                    findings.warnings.push(Warning::ValuesUntested { column, rows: rows.len() });
                }
                Some(more) => {
                    let more = more?;
                    findings.correlation = more.correlation.filter(|_| at + 1 == x.len() * y.len());
                    findings.add(more, [x_piece.position, y_piece.position]);
                }
            }
        }
        Ok(findings)
    }
}
