//! Timings of Cov(E[x|y]) and its uses.

use condep::{ConditionalCovariance, CovarianceMethod, QuadraticFunctional, Sir, Sobol, Table};
use criterion::Criterion;

use crate::{data, time};

pub fn covariance(criterion: &mut Criterion) {
    for (rows, width) in [(500, 5), (300_000, 30), (1_000_000, 3)] {
        let (values, x, y) = data(rows, width);
        let outputs = Table::from(y.clone());
        let paper = ConditionalCovariance::new().method(CovarianceMethod::Paper { seed: 0 });
        let mut time = |name: &str, succeeds: &dyn Fn() -> bool| {
            time(criterion, name, (rows, width), || assert!(succeeds()));
        };
        time("sir", &|| Sir::new().compute(&x, &y).is_ok());
        time("sobol", &|| Sobol::new().compute(&x, &outputs).is_ok());
        time("conditional_covariance", &|| ConditionalCovariance::new().compute(&x, &y).is_ok());
        time("conditional_covariance_paper", &|| paper.compute(&x, &y).is_ok());
        if width == 3 {
            let bounded =
                Table::from_array(values.mapv(|value| value.abs().fract()).view()).unwrap();
            let columns = bounded.columns();
            time("quadratic_functional", &|| {
                let eta = |a, b, y| a * b * y;
                QuadraticFunctional::new()
                    .compute(&columns[0], &columns[1], &columns[2], eta)
                    .is_ok()
            });
        }
    }
}
