//! Every family of methods, timed through the crate.

mod covariance;
mod dependence;
mod paper;

use std::time::Duration;

use condep::ndarray::Array2;
use condep::rand::RngExt;
use condep::{Column, Table};
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use rand_distr::StandardNormal;

/// Normal columns as a matrix and as a table, and a noisy response to the first.
fn data(rows: usize, width: usize) -> (Array2<f64>, Table, Column) {
    let mut rng = condep::stream(rows as u64, width as u64);
    let x = Array2::from_shape_simple_fn((rows, width), || rng.sample::<f64, _>(StandardNormal));
    let y = x.column(0).mapv(|x| x.sin() + rng.sample::<f64, _>(StandardNormal));
    let table = Table::from_array(x.view()).unwrap();
    (x, table, Column::real(y.to_vec()).unwrap())
}

fn time<T>(criterion: &mut Criterion, name: &str, size: (usize, usize), work: impl Fn() -> T) {
    let mut group = criterion.benchmark_group(name);
    let size = format!("{}x{}", size.0, size.1);
    group.sampling_mode(SamplingMode::Flat).bench_function(size, |bencher| bencher.iter(&work));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    targets = dependence::coefficients, dependence::tests, dependence::ci_test,
        dependence::selection, dependence::search, covariance::covariance, paper::paper
}
criterion_main!(benches);
