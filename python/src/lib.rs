//! The extension module `condep._core`: conversion and threads, but no statistics.

mod binned;
mod chatterjee;
mod ci_test;
mod cost;
mod covariance;
mod crt;
mod error;
mod estimates;
mod explained;
mod fitted;
mod foci;
mod learner;
mod options;
mod pools;
mod quadratic;
mod runtime;
mod sampler;
mod simulate;
mod sir;
mod sobol;
mod table;
mod theory;
mod xi;
mod xi_test;

use pyo3::prelude::*;

// Arrays are read in place, and forks are kept clear of locks, only because the GIL is held.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    ci_test::register(module)?;
    xi::register(module)?;
    chatterjee::register(module)?;
    crt::register(module)?;
    pools::register(module)?;
    foci::register(module)?;
    binned::register(module)?;
    fitted::register(module)?;
    learner::register(module)?;
    sampler::register(module)?;
    covariance::register(module)?;
    estimates::register(module)?;
    explained::register(module)?;
    quadratic::register(module)?;
    sir::register(module)?;
    sobol::register(module)?;
    simulate::register(module)?;
    theory::register(module)?;
    error::register(module)?;
    table::register(module)?;
    xi_test::register(module)?;
    Ok(())
}
