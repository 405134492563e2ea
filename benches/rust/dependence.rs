//! The coefficients, their tests and feature selection, through the crate.

use std::hint::black_box;

use condep::crt::Builtin;
use condep::sampler::Normal;
use condep::{Chatterjee, CiTest, Column, Crt, Foci, Scale, Stop, Table, Xi, XiTest};
use criterion::Criterion;
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;

use crate::{data, time};

pub fn coefficients(criterion: &mut Criterion) {
    let none = Table::default();
    for (rows, width, k) in
        [(300, 2, 1), (1_000_000, 3, 1), (100_000, 10, 1), (15_000, 27, 1), (150_000, 3, 10)]
    {
        let (_, x, y) = data(rows, width);
        time(criterion, &format!("xi k={k}"), (rows, width), || {
            Xi::new().k(k).compute(&x, &y, &none).unwrap()
        });
    }
    for rows in [150, 2_000_000] {
        let (_, x, y) = data(rows, 1);
        time(criterion, "chatterjee", (rows, 1), || {
            Chatterjee::new().compute(&x.columns()[0], &y).unwrap()
        });
    }
}

pub fn tests(criterion: &mut Criterion) {
    for rows in [100, 20_000] {
        let (values, all, y) = data(rows, 3);
        let given = Table::new(all.columns()[..2].to_vec()).unwrap();
        let x = all.columns()[2].clone().into();
        let sampler = Normal::new(values.column(0).mapv(f64::sin).to_vec(), [1.0]).unwrap();
        let statistics = [
            ("crt", Builtin::Adaptive),
            ("crt xi k=1", Builtin::Xi { k: 1 }),
            ("crt xi k=20", Builtin::Xi { k: 20 }),
        ];
        for (name, statistic) in statistics {
            let crt = Crt::new(0).statistic(statistic);
            time(criterion, name, (rows, 3), || crt.test(&x, &y, &given, &sampler).unwrap());
        }
        time(criterion, "xi_test", (rows, 3), || XiTest::new().test(&all, &y).unwrap());
    }
}

pub fn ci_test(criterion: &mut Criterion) {
    for (rows, width) in [(400, 1), (400, 5), (1500, 5), (30_000, 5), (30_000, 20)] {
        let ((values, given, y), (noise, ..)) = (data(rows, width), data(rows, 2));
        let x = values.column(0).mapv(f64::sin) + noise.column(0);
        let (x, y) = (Column::real(x.to_vec()).unwrap().into(), y.into());
        time(criterion, "ci_test", (rows, width), || CiTest::new().test(&x, &y, &given).unwrap());
    }
}

pub fn selection(criterion: &mut Criterion) {
    for rows in [100, 8000] {
        let (_, x, y) = data(rows, 30);
        let four_steps = Foci::new().k(1).max_features(4).stop(Stop::Never);
        time(criterion, "foci k=1, 4 steps", (rows, 30), || four_steps.select(&x, &y).unwrap());
        time(criterion, "foci", (rows, 30), || Foci::new().select(&x, &y).unwrap());
    }
}

/// All of ξ beside kiddo's search alone, which gets single precision and its queries in tree order.
fn beside_kiddo<const D: usize>(criterion: &mut Criterion, rows: usize) {
    let (values, x, y) = data(rows, D);
    let xi = Xi::new().scale(Scale::None);
    time(criterion, "xi unscaled", (rows, D), || xi.compute(&x, &y, &Table::default()).unwrap());
    let points: Vec<[f32; D]> =
        values.rows().into_iter().map(|row| std::array::from_fn(|axis| row[axis] as f32)).collect();
    time(criterion, "kiddo search", (rows, D), || {
        let tree = ImmutableKdTree::<f32, D>::new_from_slice_parallel(&points).unwrap();
        let queries: Vec<[f32; D]> = tree.iter().map(|(_, point)| point).collect();
        queries.par_iter().for_each(|point| {
            let two = std::num::NonZero::new(2).unwrap();
            black_box(tree.query(point).nearest_n::<SquaredEuclidean<f32>>(two).execute());
        });
    });
}

pub fn search(criterion: &mut Criterion) {
    beside_kiddo::<2>(criterion, 1000);
    beside_kiddo::<2>(criterion, 1_000_000);
    beside_kiddo::<3>(criterion, 1_000_000);
    beside_kiddo::<5>(criterion, 100_000);
    beside_kiddo::<10>(criterion, 20_000);
}
