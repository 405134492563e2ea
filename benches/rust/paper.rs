//! The binned test, the fitted sampler, the models and the null constants, through the crate.

use condep::sampler::Fitted;
use condep::simulate::{Holder, Rotation};
use condep::{BinnedTest, Crt, Monitor, theory};
use criterion::Criterion;

use crate::time;

pub fn paper(criterion: &mut Criterion) {
    for rows in [500, 20_000] {
        let sample = Rotation::new(0.1).sample(rows, 1).unwrap();
        time(criterion, "binned_test", (rows, 3), || {
            BinnedTest::new(0).test(&sample.x, &sample.y, &sample.given).unwrap()
        });
    }
    let model = Rotation::new(0.1).dimensions(1, 4);
    let (reference, sample) = (model.sample(20_000, 1).unwrap(), model.sample(1000, 2).unwrap());
    let fit = || Fitted::new().fit(&reference.given, &reference.y).unwrap();
    time(criterion, "fitted", (20_000, 5), fit);
    let law = fit();
    time(criterion, "crt fitted", (1000, 6), || {
        let sampler = law.sampler(&sample.given, &sample.y, &Monitor::default()).unwrap();
        Crt::new(0).test(&sample.x, &sample.y, &sample.given, &sampler).unwrap()
    });
    time(criterion, "holder", (100_000, 3), || Holder::new(0.5).sample(100_000, 1).unwrap());
    criterion.bench_function("null_variance/5", |bencher| {
        bencher.iter(|| theory::null_variance(std::hint::black_box(2), 3).unwrap());
    });
}
