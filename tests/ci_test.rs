//! What `CiTest` promises of any table: its invariances, and an answer or a clear error.

mod common;

use common::naive::Variable;
use common::on_threads;
use condep::rand::RngExt;
use condep::rand::seq::SliceRandom;
use condep::{CiTest, CiTestResult, Column, Error, Monitor, Table, Warning};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SHAPES: usize = 9;

fn variable(shape: usize, shared: &[f64], rng: &mut condep::Generator) -> Variable {
    let value = |(row, shared): (usize, &f64)| {
        let u = (shared + rng.random::<f64>()) / 2.0;
        match shape {
            0 => u,
            1 => (3.1 * (u - 0.5)).tan().powi(15),
            2 => (u - 0.6).max(0.0),
            3 | 4 => (u * 4.0).floor(),
            5 => (u * 60.0).floor(),
            // Levels of equal counts, which only the other columns can tell apart.
            6 => (row % 5) as f64,
            7 => f64::from(row == 3),
            _ => *shared,
        }
    };
    let values = shared.iter().enumerate().map(value).collect();
    Variable { values, is_categorical: (4..=6).contains(&shape) }
}

fn draw(shapes: &[Vec<usize>; 3], rows: usize, seed: u64) -> [Vec<Variable>; 3] {
    let mut rng = condep::stream(seed, 0);
    let shared: Vec<f64> = (0..rows).map(|_| rng.random()).collect();
    let mut column = |&shape: &usize| variable(shape, &shared, &mut rng);
    shapes.each_ref().map(|shapes| shapes.iter().map(&mut column).collect())
}

fn table(columns: &[Variable], order: &[usize]) -> Table {
    let reordered = |column: &Variable| Variable {
        values: order.iter().map(|&row| column.values[row]).collect(),
        is_categorical: column.is_categorical,
    };
    common::table(&columns.iter().map(reordered).collect::<Vec<_>>())
}

fn test([x, y, given]: [&[Variable]; 3], order: &[usize]) -> condep::Result<CiTestResult> {
    CiTest::new().test(&table(x, order), &table(y, order), &table(given, order))
}

fn shapes(widths: std::ops::Range<usize>) -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(0..SHAPES, widths)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn row_order_level_codes_and_the_roles_of_x_and_y_change_nothing(
        shapes in [shapes(1..4), shapes(1..4), shapes(0..5)],
        rows in 1_usize..300,
        seed: u64,
    ) {
        let [x, y, given] = draw(&shapes, rows, seed);
        let mut order: Vec<usize> = (0..rows).collect();
        let first = test([&x, &y, &given], &order);
        order.shuffle(&mut condep::stream(seed, 1));
        match (first, test([&y, &x, &given], &order)) {
            (Ok(first), Ok(second)) => {
                prop_assert!(first.pvalue > 0.0 && first.pvalue <= 1.0, "{first:?}");
                prop_assert!((0.0..=1.0).contains(&first.effect_size), "{first:?}");
                prop_assert_eq!(first.pvalue, second.pvalue);
            }
            (Err(Error::TooFewRows { required, .. }), Err(Error::TooFewRows { .. })) => {
                prop_assert!(required > rows);
            }
            other => prop_assert!(false, "{other:?}"),
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let [x, y, given] = draw(&[vec![0, 3], vec![2], vec![0, 1, 5]], 6000, 1);
    let order: Vec<usize> = (0..6000).collect();
    let on = |threads| on_threads(threads, || test([&x, &y, &given], &order).unwrap());
    assert_eq!(on(1), on(3));
}

#[test]
fn the_monitor_reports_and_cancels() {
    let order: Vec<usize> = (0..200).collect();
    let [x, y, given] = draw(&[vec![0], vec![0], vec![0]], 200, 2).map(|raw| table(&raw, &order));
    let monitor = Monitor::default();
    let test = CiTest::new().monitor(&monitor);
    test.test(&x, &y, &given).unwrap();
    assert_eq!(monitor.fraction(), 1.0);
    monitor.cancel();
    assert!(matches!(test.test(&x, &y, &given), Err(Error::Cancelled)));
}

#[test]
fn unrelated_random_walks_are_independent_once_their_order_is_declared() {
    let mut rng = condep::stream(5, 0);
    let mut walk = || {
        let steps = (0..600).map(|_| rng.random::<f64>() - 0.5);
        let totals = steps.scan(0.0, |total, step| {
            *total += step;
            Some(*total)
        });
        Table::from(Column::real(Vec::from_iter(totals)).unwrap())
    };
    let (x, y, none) = (walk(), walk(), Table::default());
    let plain = CiTest::new().test(&x, &y, &none).unwrap();
    assert!(plain.pvalue < 1e-4 && plain.warnings == [Warning::DependentRows]);
    let serial = CiTest::new().serial(true).test(&x, &y, &none).unwrap();
    assert!(serial.pvalue > 0.01 && serial.warnings.is_empty());
    let few = Column::categories((0..600).map(|row| row / 120)).unwrap();
    assert!(CiTest::new().clusters(&few).test(&x, &y, &none).is_err());
}
