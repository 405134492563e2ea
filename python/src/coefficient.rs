//! `xi` and `chatterjee`.

use condep::{Chatterjee, Ties, Xi};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::error::messages;
use crate::options::{scale_named, search_cost};
use crate::runtime::Runtime;
use crate::table::{Matrix, PyTable, Triple};

type Counts<'py> = Bound<'py, PyArray2<i64>>;

#[pyfunction]
fn xi(
    py: Python<'_>,
    runtime: Runtime<'_>,
    tables: Triple<'_>,
    k: usize,
    scale: &str,
    seed: Option<u64>,
) -> PyResult<(f64, f64, f64, Vec<String>)> {
    let (x, y, given) = tables;
    let ties = seed.map_or(Ties::Average, |seed| Ties::Random { seed });
    let options = Xi::new().k(k).scale(scale_named(scale)).ties(ties);
    let cost = search_cost(y.0.rows(), x.width_with(&given), k);
    let (x, y, given) = (&x.0, y.column()?, &given.0);
    let found = runtime.run(py, cost, |monitor| options.monitor(monitor).compute(x, y, given))?;
    Ok((found.statistic, found.numerator, found.denominator, messages(&found.warnings)))
}

#[pyfunction]
fn chatterjee<'py>(
    py: Python<'py>,
    runtime: Runtime<'_>,
    x: &PyTable,
    y: &PyTable,
    omit_missing: bool,
) -> PyResult<(Matrix<'py>, Matrix<'py>, Option<Counts<'py>>, Vec<String>)> {
    let cost = 6.0 * (x.cells() + y.cells()) + x.cells() * y.0.width() as f64;
    let options = Chatterjee::new().omit_missing(omit_missing);
    let found = runtime.run(py, cost, |monitor| options.monitor(monitor).pairwise(&x.0, &y.0))?;
    let omits = found.rows_used.iter().any(|&rows| rows < found.n);
    let counts = omits.then(|| found.rows_used.mapv(|rows| rows as i64).into_pyarray(py));
    let (statistic, pvalue) = (found.statistic.into_pyarray(py), found.pvalue.into_pyarray(py));
    Ok((statistic, pvalue, counts, messages(&found.warnings)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(xi, module)?)?;
    module.add_function(wrap_pyfunction!(chatterjee, module)?)
}
