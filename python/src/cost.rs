//! Roughly the nanoseconds that each call takes on one thread.
//!
//! They only decide whether a call is worth a pool of threads, so no result depends on them.

use condep::CiTest;

use crate::table::PyTable;

/// Ranking, and a search for `k` neighbours.
pub fn search(rows: usize, dimensions: usize, k: usize) -> f64 {
    let (rows, dimensions) = (rows as f64, dimensions as f64);
    let scanned = rows.min(32.0 * dimensions.exp2());
    rows * (15.0 * (dimensions + k as f64) + scanned * dimensions / 50.0)
}

pub fn copy(cells: usize) -> f64 {
    cells as f64 / 2.0
}

pub fn sort(table: &PyTable) -> f64 {
    6.0 * table.cells()
}

pub fn chatterjee(x: &PyTable, y: &PyTable) -> f64 {
    sort(x) + sort(y) + x.cells() * y.0.width() as f64
}

pub fn xi_test(x: &PyTable, k: usize) -> f64 {
    2.0 * search(x.0.rows(), x.0.width(), k)
}

pub fn binned_test(x: &PyTable, y: &PyTable, given: &PyTable, draws: usize) -> f64 {
    4.0 * y.cells() * draws as f64 + 100.0 * (x.cells() + given.cells())
}

pub fn draws(y: &PyTable, count: usize) -> f64 {
    2.0 * y.cells() * count as f64
}

/// Comparing the ties of y with those of a draw.
pub fn mismatch(y: &PyTable) -> f64 {
    20.0 * y.cells()
}

/// One draw of `crt`, with its statistic.
pub fn crt_draw(y: &PyTable, neighbors: usize) -> f64 {
    y.cells() * (5.0 + neighbors as f64 / 20.0)
}

pub fn crt_finish(draw_cost: f64, statistics: usize) -> f64 {
    2.0 * draw_cost + 20.0 * statistics as f64
}

/// Sorting the rows, and the products and eigenvalues of x.
pub fn sir(x: &PyTable) -> f64 {
    let (rows, width) = (x.0.rows() as f64, x.0.width() as f64);
    rows * (15.0 + width * (3.0 + width / 10.0)) + width.powi(3)
}

pub fn project(x: &PyTable) -> f64 {
    x.cells()
}

pub fn covariance(x: &PyTable) -> f64 {
    2.0 * sir(x)
}

pub fn vech_covariance(x: &PyTable) -> f64 {
    covariance(x) + x.cells() * (x.0.width() as f64).powi(3) / 100.0
}

pub fn sobol(x: &PyTable, y: &PyTable) -> f64 {
    25.0 * x.cells() * y.0.width() as f64
}

pub fn quadratic_functional(rows: usize) -> f64 {
    200.0 * rows as f64
}

pub fn simulate(rows: usize, (x_dim, given_dim): (usize, usize)) -> f64 {
    3.0 * rows as f64 * (1.0 + x_dim as f64 + given_dim as f64)
}

/// A test that would start no task ends within milliseconds, so a pool would only delay it.
pub fn ci_test(rows: usize, width: usize) -> f64 {
    if CiTest::uses_threads(rows, width) { 200.0 * rows as f64 * width as f64 } else { 0.0 }
}

pub fn foci(x: &PyTable, k: Option<usize>) -> f64 {
    search(x.0.rows(), 3, k.unwrap_or(10)) * (x.0.width() as f64).powi(2)
}

pub fn regression(x: &PyTable) -> f64 {
    200.0 * x.cells()
}

pub fn explained(x: &PyTable, given: &PyTable) -> f64 {
    15.0 * (regression(x) + regression(given))
}

pub fn prediction(x: &PyTable) -> f64 {
    30.0 * x.cells()
}

pub fn fitted(given: &PyTable, y: &PyTable) -> f64 {
    2000.0 * (given.cells() + y.cells())
}

pub fn donors(y: &PyTable) -> f64 {
    10_000.0 * y.cells()
}
