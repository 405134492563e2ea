//! The model-free test of conditional independence.

use condep::{Along, CiTest, CiTestResult, CiTester, Correlation, Dependence, Profile};
use pyo3::prelude::*;

use crate::cost;
use crate::error::{messages, to_python};
use crate::runtime::{Runtime, run_attached};
use crate::table::PyTable;

/// The fields of the Python result.
#[derive(IntoPyObject)]
struct Fields {
    statistic: f64,
    pvalue: f64,
    kind: Option<&'static str>,
    components: Vec<(&'static str, f64)>,
    effect_size: f64,
    /// Its value, its error on Fisher's scale, and the degrees of freedom of that.
    correlation: Option<[f64; 3]>,
    profile: Option<ProfileFields>,
    basis_size: usize,
    n: usize,
}

#[derive(IntoPyObject)]
struct ProfileFields {
    columns: [usize; 2],
    high_rows: [usize; 2],
    /// The argument, and the position of its column.
    along: (&'static str, usize),
    /// Each one's middle row, size, position, mean, standard deviation and standard error.
    bins: Vec<(usize, usize, f64, f64, f64, f64)>,
}

fn profile_fields(Profile { columns, high_rows, along, bins, .. }: Profile) -> ProfileFields {
    let along = match along {
        Along::Given(column) => ("given", column),
        Along::Y => ("y", columns[1]),
        _ => ("x", columns[0]),
    };
    let bins = bins
        .iter()
        .map(|bin| (bin.row, bin.size, bin.position, bin.mean, bin.deviation, bin.standard_error))
        .collect();
    ProfileFields { columns, high_rows, along, bins }
}

fn fields(result: CiTestResult) -> (Fields, Vec<String>) {
    let fields = Fields {
        statistic: result.statistic,
        pvalue: result.pvalue,
        kind: result.kind.map(Dependence::name),
        components: result.components.iter().map(|(kind, pvalue)| (kind.name(), *pvalue)).collect(),
        effect_size: result.effect_size,
        correlation: result.partial_correlation.map(|c| [c.value, c.fisher_error, c.degrees]),
        profile: result.profile.map(profile_fields),
        basis_size: result.basis_size,
        n: result.n,
    };
    (fields, messages(&result.warnings))
}

/// The clusters, whether the rows are serial, and their steps if they have gaps.
type RowOrder<'py> = (Option<PyRef<'py, PyTable>>, bool, Option<PyRef<'py, PyTable>>);

#[pyfunction]
fn ci_test(
    py: Python<'_>,
    runtime: Runtime<'_>,
    x: &PyTable,
    y: &PyTable,
    given: &PyTable,
    order: RowOrder<'_>,
) -> PyResult<(Fields, Vec<String>)> {
    let (clusters, serial, steps) = order;
    let cost = cost::ci_test(x.0.rows(), x.width_with(y) + given.0.width());
    let mut test = CiTest::new();
    if let Some(clusters) = clusters {
        test = test.clusters(clusters.column()?);
    }
    if let Some(steps) = steps {
        test = test.steps(steps.column()?);
    }
    runtime
        .run(py, cost, |monitor| test.serial(serial).monitor(monitor).test(&x.0, &y.0, &given.0))
        .map(fields)
}

#[pyfunction]
fn correlation_interval(correlation: [f64; 3], level: f64) -> PyResult<(f64, f64)> {
    let [value, fisher_error, degrees] = correlation;
    Correlation::new(value, fisher_error, degrees).confidence_interval(level).map_err(to_python)
}

#[pyclass(frozen, name = "CiTester", module = "condep._core")]
struct PyCiTester {
    tester: CiTester,
    rows: usize,
}

#[pymethods]
impl PyCiTester {
    #[new]
    fn new(table: &PyTable, omit_missing: bool) -> Self {
        Self { tester: CiTester::new(&table.0).omit_missing(omit_missing), rows: table.0.rows() }
    }

    fn test(
        &self,
        py: Python<'_>,
        runtime: Runtime<'_>,
        question: [Vec<usize>; 3],
    ) -> PyResult<(Fields, Vec<String>)> {
        let [x, y, given] = &question;
        let cost = cost::ci_test(self.rows, x.len() + y.len() + given.len());
        runtime.run(py, cost, |monitor| self.tester.test(x, y, given, monitor)).map(fields)
    }

    fn tables(&self, question: [Vec<usize>; 3]) -> PyResult<(PyTable, PyTable, PyTable)> {
        let question = question.each_ref().map(Vec::as_slice);
        Ok(run_attached(Some(1), 0.0, || self.tester.tables(question))?.map(PyTable).into())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyCiTester>()?;
    module.add_function(wrap_pyfunction!(correlation_interval, module)?)?;
    module.add_function(wrap_pyfunction!(ci_test, module)?)
}
