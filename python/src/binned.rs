//! `binned_test`.

use condep::BinnedTest;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::error::messages;
use crate::runtime::Runtime;
use crate::table::{Triple, Vector};

#[pyfunction]
fn binned_test<'py>(
    py: Python<'py>,
    runtime: Runtime<'_>,
    tables: Triple<'_>,
    smoothness: f64,
    n_resamples: usize,
    seed: u64,
) -> PyResult<(f64, f64, Vector<'py>, Vec<String>)> {
    let (x, y, given) = tables;
    let options = BinnedTest::new(seed).smoothness(smoothness).n_resamples(n_resamples);
    let cost = 4.0 * y.cells() * n_resamples as f64 + 100.0 * (x.cells() + given.cells());
    let (x, y, given) = (&x.0, y.column()?, &given.0);
    let found = runtime.run(py, cost, |monitor| options.monitor(monitor).test(x, y, given))?;
    let null = found.null_distribution.into_pyarray(py);
    Ok((found.statistic, found.pvalue, null, messages(&found.warnings)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(binned_test, module)?)
}
