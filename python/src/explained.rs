//! `explained` and `importance`.

use condep::{Error, Explained, ExplainedShare, Measure, Predict, Regressor};
use ndarray::{Array2, ArrayView1, ArrayView2};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::cost;
use crate::error::{messages, to_python};
use crate::runtime::Runtime;
use crate::table::{Matrix, PyTable, Triple, Vector};

/// A Python function that takes x and y, and returns one that predicts.
struct PyRegressor(Py<PyAny>);

fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> condep::Result<T> {
    Python::attach(call).map_err(|error| Error::Callback(error.into()))
}

impl Regressor for PyRegressor {
    fn fit(&self, x: ArrayView2<'_, f64>, y: &[f64]) -> condep::Result<Predict> {
        let predict = attached(|py| self.0.call1(py, (x.to_pyarray(py), y.to_pyarray(py))))?;
        Ok(Box::new(move |x| {
            attached(|py| {
                let values = predict.bind(py).call1((x.to_pyarray(py),))?;
                Ok(values.extract::<PyReadonlyArray1<'_, f64>>()?.as_array().to_vec())
            })
        }))
    }
}

/// Whether the measure is ξ, the clusters, and the learner.
#[derive(FromPyObject)]
struct Options<'py>(bool, Option<PyRef<'py, PyTable>>, Option<Py<PyAny>>);

impl Options<'_> {
    fn build(self) -> PyResult<Explained> {
        let Self(is_xi, clusters, learner) = self;
        let mut options =
            Explained::new().measure(if is_xi { Measure::Xi } else { Measure::Variance });
        if let Some(clusters) = clusters {
            options = options.clusters(clusters.column()?);
        }
        if let Some(learner) = learner {
            options = options.learner(PyRegressor(learner));
        }
        Ok(options)
    }
}

/// One share in each row, which Python can pickle and hand back to [`share_intervals`].
fn pack<'py>(py: Python<'py>, shares: &[ExplainedShare]) -> Matrix<'py> {
    let row =
        |&ExplainedShare { value, standard_error, pvalue, range, degrees }: &ExplainedShare| {
            [value, standard_error, pvalue, range.0, range.1, degrees]
        };
    Array2::from(Vec::from_iter(shares.iter().map(row))).into_pyarray(py)
}

#[pyfunction]
fn share_intervals<'py>(
    packed: PyReadonlyArray2<'py, f64>,
    level: f64,
) -> PyResult<(Vector<'py>, Vector<'py>)> {
    let interval = |row: ArrayView1<'_, f64>| {
        let [value, standard_error, pvalue, least, most, degrees] = row.to_vec()[..] else {
            return Err(PyValueError::new_err("these are not packed shares"));
        };
        let share = ExplainedShare { value, standard_error, pvalue, range: (least, most), degrees };
        share.confidence_interval(level).map_err(to_python)
    };
    let (low, high): (Vec<f64>, Vec<f64>) =
        packed.as_array().rows().into_iter().map(interval).collect::<PyResult<_>>()?;
    Ok((low.into_pyarray(packed.py()), high.into_pyarray(packed.py())))
}

#[pyfunction]
fn explained<'py>(
    py: Python<'py>,
    runtime: Runtime<'py>,
    tables: Triple<'py>,
    options: Options<'py>,
) -> PyResult<(Matrix<'py>, Vec<String>)> {
    let (cost, options) = (cost::explained(&tables.0, &tables.2), options.build()?);
    let (x, y, given) = (&tables.0.0, &tables.1.0, &tables.2.0);
    let result = runtime.run(py, cost, |monitor| options.monitor(monitor).compute(x, y, given))?;
    Ok((pack(py, &[result.share]), messages(&result.warnings)))
}

/// The shares, their q-values, the sets that hide each other, and the warnings.
type Importances<'py> = (Matrix<'py>, Vector<'py>, Vec<Vec<usize>>, Vec<String>);

#[pyfunction]
fn importance<'py>(
    py: Python<'py>,
    runtime: Runtime<'py>,
    tables: Triple<'py>,
    options: Options<'py>,
    groups: Vec<Vec<usize>>,
) -> PyResult<Importances<'py>> {
    let (cost, options) = (cost::explained(&tables.0, &tables.2), options.build()?);
    let (x, y, given) = (&tables.0.0, &tables.1.0, &tables.2.0);
    let work = |monitor: &_| options.monitor(monitor).importance(x, y, given, Some(&groups));
    let result = runtime.run(py, cost, work)?;
    let qvalues = result.qvalues.into_pyarray(py);
    Ok((pack(py, &result.shares), qvalues, result.hidden, messages(&result.warnings)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(explained, module)?)?;
    module.add_function(wrap_pyfunction!(importance, module)?)?;
    module.add_function(wrap_pyfunction!(share_intervals, module)?)
}
