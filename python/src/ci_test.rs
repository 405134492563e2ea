//! The model-free test of conditional independence.

use condep::{CiTest, Dependence};
use pyo3::prelude::*;

use crate::error::messages;
use crate::runtime::Runtime;
use crate::table::PyTable;

/// The fields of the Python result.
#[derive(IntoPyObject)]
struct Fields {
    statistic: f64,
    pvalue: f64,
    kind: Option<&'static str>,
    components: Vec<(&'static str, f64)>,
    effect_size: f64,
    basis_size: usize,
    n: usize,
}

#[pyfunction]
fn ci_test(
    py: Python<'_>,
    runtime: Runtime<'_>,
    x: &PyTable,
    y: &PyTable,
    given: &PyTable,
) -> PyResult<(Fields, Vec<String>)> {
    // A test this small starts no task and ends within milliseconds, so a pool would only delay it.
    let cells = x.cells() + y.cells() + given.cells();
    let nanoseconds = if x.0.rows() <= 768 && cells <= 10_000.0 { 0.0 } else { 200.0 * cells };
    let result = runtime.run(py, nanoseconds, |monitor| {
        CiTest::new().monitor(monitor).test(&x.0, &y.0, &given.0)
    })?;
    let fields = Fields {
        statistic: result.statistic,
        pvalue: result.pvalue,
        kind: result.kind.map(Dependence::name),
        components: result.components.iter().map(|(kind, pvalue)| (kind.name(), *pvalue)).collect(),
        effect_size: result.effect_size,
        basis_size: result.basis_size,
        n: result.n,
    };
    Ok((fields, messages(&result.warnings)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(ci_test, module)?)
}
