//! The learner, prepared columns, and inference from scores, through the public interface.

use condep::rand::RngExt;
use condep::{Adjustment, CiTest, CiTester, Column, Learner, Monitor, Scores, Table, Xi, stream};
use proptest::prelude::*;

fn uniform(rows: usize, index: u64) -> Vec<f64> {
    stream(3, index).random_iter().take(rows).collect()
}

fn real(values: impl IntoIterator<Item = f64>) -> Column {
    Column::real(Vec::from_iter(values)).unwrap()
}

#[test]
fn later_labels_are_matched_by_name_and_a_new_one_has_no_effect() {
    let names = || (0..900).map(|row| ["a", "b", "c"][row % 3]);
    let is_missing = Vec::from_iter((0..900).map(|row| row % 3 == 0));
    let x = Column::from_labels(names()).unwrap().with_missing(is_missing).unwrap();
    assert_eq!(x.labels().unwrap(), ["b", "c"]);
    let y = real((0..900).map(|row| [5.0, -1.0, 2.0][row % 3]));
    let fit = Learner::new().fit(&x.into(), &y.into()).unwrap();
    let later = Column::from_labels(["c", "x", "b", "new"]).unwrap();
    let later = later.with_missing([false, true, false, false]).unwrap();
    let found = &fit.predict(&later.into(), &Monitor::default()).unwrap()[0];
    for (found, expected) in found.iter().zip([2.0, 5.0, -1.0, 2.0]) {
        assert!((found - expected).abs() < 1e-3, "{found} for {expected}");
    }
    let anonymous = Column::categories(["c", "b"]).unwrap();
    assert!(fit.predict(&anonymous.into(), &Monitor::default()).is_err());
}

#[test]
fn the_effects_of_ids_that_come_as_numbers_are_learnt() {
    let (effects, noise) = (uniform(1500, 0), uniform(15_000, 1));
    let ids = || (0..15_000).map(|row| row % 1500);
    let y = real(ids().zip(noise).map(|(id, noise)| effects[id] + noise / 2.0 - 0.25));
    let fit = Learner::new().fit(&real(ids().map(|id| id as f64)).into(), &y.into()).unwrap();
    let found = fit.predict(&real((0..1500).map(f64::from)).into(), &Monitor::default()).unwrap();
    let squares = found[0].iter().zip(&effects).map(|(found, effect)| (found - effect).powi(2));
    // The mean of an id's ten rows has an error of 0.046, and the effects a spread of 0.29.
    assert!((squares.sum::<f64>() / 1500.0).sqrt() < 0.07);
}

#[test]
fn prepared_columns_and_the_tester_change_no_bit() {
    let gaps = Vec::from_iter((0..1000).map(|row| row % 9 == 0));
    let labels = Column::categories(uniform(1000, 4).iter().map(|u| (u * 9.0) as u8)).unwrap();
    let table = Table::new([
        real(uniform(1000, 0)),
        real(uniform(1000, 1)).with_missing(gaps).unwrap(),
        labels,
    ])
    .unwrap();
    let (tester, prepared) = (CiTester::new(&table), table.prepared());
    for [x, y, given] in [[0, 1, 2], [0, 2, 1], [1, 2, 0], [0, 1, 2]] {
        let of = |table: &Table| [x, y, given].map(|at| Table::from(table.columns()[at].clone()));
        let ([a, b, c], [d, _, f]) = (of(&table), of(&prepared));
        let mut expected = CiTest::new().test(&a, &b, &c).unwrap();
        (expected.partial_correlation, expected.profile) = (None, None);
        assert_eq!(tester.test(&[x], &[y], &[given], &Monitor::default()).unwrap(), expected);
        let xi = |x, y: &Table, given| Xi::new().compute(x, &y.columns()[0], given).unwrap();
        assert_eq!(xi(&a, &table, &c), xi(&d, &prepared, &f));
    }
    assert!(tester.test(&[3], &[0], &[], &Monitor::default()).is_err());
}

#[test]
fn the_standard_error_of_a_ratio_is_the_jackknifes_over_clusters() {
    let (a, b) = (uniform(60, 0), uniform(60, 1));
    let cluster = |row: usize| row.isqrt();
    let ratio = |without: usize| {
        let total = |values: &[f64]| {
            (0..60).filter(|&row| cluster(row) != without).map(|row| values[row]).sum::<f64>()
        };
        total(&a) / total(&b)
    };
    let variance = (0..8).map(|at| (ratio(at) - ratio(8)).powi(2)).sum::<f64>() * 7.0 / 8.0;
    let clusters = Column::categories((0..60).map(cluster)).unwrap();
    let [a, b] = [&a, &b].map(|values| Scores::mean(values, Some(&clusters)).unwrap());
    let found = Scores::combine([&a, &b], |[a, b]| a / b).unwrap().estimate();
    assert!((found.value - ratio(8)).abs() < 1e-12);
    assert!((found.standard_error - variance.sqrt()).abs() < 1e-12);
}

#[test]
fn independent_rows_give_students_t_test() {
    // Student's own data on sleep, with the values of R's t.test.
    let gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4];
    let scores = Scores::mean(&gains, None).unwrap();
    let (low, high) = scores.confidence_interval(0.95).unwrap();
    assert!((scores.pvalue() - 0.002833).abs() < 1e-6);
    assert!((2.0 * scores.pvalue_positive() - scores.pvalue()).abs() < 1e-15);
    assert!((low - 0.700114).abs() < 1e-5 && (high - 2.459886).abs() < 1e-5);
    assert_eq!(Scores::mean(&[0.0; 5], None).unwrap().pvalue(), 1.0);
}

#[test]
fn intervals_cover_with_few_unequal_clusters() {
    let clusters = Column::categories((0..400_usize).map(usize::isqrt)).unwrap();
    let covers = |&run: &u64| {
        let (effects, noise) = (uniform(20, 2 * run), uniform(400, 2 * run + 1));
        let scores = Vec::from_iter((0..400_usize).map(|row| effects[row.isqrt()] + noise[row]));
        let (low, high) =
            Scores::mean(&scores, Some(&clusters)).unwrap().confidence_interval(0.95).unwrap();
        (low..high).contains(&1.0)
    };
    assert!((1860..1940).contains(&(0..2000).filter(covers).count()));
}

proptest! {
    #[test]
    fn adjusted_pvalues_reject_what_the_stepwise_rules_do(
        pvalues in prop::collection::vec(prop_oneof![0.0..0.1, 0.0..1.0, Just(0.011)], 0..30)
    ) {
        let (mut sorted, count) = (pvalues.clone(), pvalues.len());
        sorted.sort_by(f64::total_cmp);
        let step_up = (1..=count).rfind(|&k| sorted[k - 1] <= 0.1 * k as f64 / count as f64).unwrap_or(0);
        let step_down = (0..count).take_while(|&k| sorted[k] <= 0.1 / (count - k) as f64).count();
        for (rule, rejected) in [(Adjustment::BenjaminiHochberg, step_up), (Adjustment::Holm, step_down)] {
            for (adjusted, pvalue) in rule.apply(&pvalues).unwrap().iter().zip(&pvalues) {
                prop_assert_eq!(*adjusted <= 0.1, sorted[..rejected].contains(pvalue));
            }
        }
    }
}
