//! Each search and projection against its literal definition.

use faer::Mat;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::terms::{Term, clip};
use super::*;
use crate::base::stream;
use crate::data::Column;
use crate::data::variable::Factor;
use crate::numeric::dense::{product, thin_qr};
use crate::numeric::sort::NormalScores;
use crate::numeric::sums::{correlation, dot};

const ROWS: usize = 400;
const SEARCH: Effort = Effort { share: 0.3, searches: 3, caution: 1.0 };

fn normal(index: u64) -> Vec<f64> {
    stream(1, index).sample_iter(StandardNormal).take(ROWS).collect()
}

/// Normal columns with the first `width` indices.
fn variables(width: u64) -> Vec<Variable> {
    let variable = |at| Variable::of(&Column::real(normal(at)).unwrap(), &NormalScores::new(ROWS));
    (0..width).map(variable).collect()
}

fn noisy(mean: impl Fn(usize) -> f64) -> Vec<f64> {
    normal(99).iter().enumerate().map(|(row, noise)| mean(row) + noise / 2.0).collect()
}

fn values(basis: &Basis, term: usize) -> Vec<f64> {
    basis.terms().combine(&Combination { terms: vec![term], weights: vec![1.0] }, ROWS)
}

/// The projection on the strata's indicators and some terms.
fn hat(basis: &Basis, terms: &[usize]) -> Mat<f64> {
    let indicator = |run: std::ops::Range<usize>| {
        Vec::from_iter((0..ROWS).map(|row| f64::from(run.contains(&row))))
    };
    let columns: Vec<_> = basis
        .strata
        .iter()
        .map(indicator)
        .chain(terms.iter().map(|&term| values(basis, term)))
        .collect();
    let (q, _) = thin_qr(Mat::from_fn(ROWS, columns.len(), |row, at| columns[at][row]).as_ref());
    product(q.as_ref(), q.transpose())
}

fn residuals(hat: &Mat<f64>, target: &[f64]) -> Vec<f64> {
    (0..ROWS).map(|row| target[row] - dot(hat.col_as_slice(row), target)).collect()
}

#[test]
fn residuals_and_leverages_are_those_of_the_hat_matrix() {
    let (mut given, monitor, z) = (variables(3), Monitor::default(), normal(0));
    given.push(Variable::Factor(Factor::new((0..ROWS as u32).map(|row| row / 100).collect(), 4)));
    let (_, strata) = Strata::new(&given, [ROWS; 2], true);
    let mut basis = Basis::new(given, &strata, Aim::Test, &monitor);
    let target = noisy(|row| z[row].sin() + z[row] * (row / 100) as f64);
    let mut columns = Columns::single(target.clone());
    basis.extend(&columns, SEARCH).unwrap();
    let hat = hat(&basis, &basis.selection.kept);
    assert!(strata.len() == 4 && basis.size() > 12);

    basis.remove(&mut columns).unwrap();
    // Thirty levels of 13 rows, and then ten of one.
    let codes = (0..ROWS as u32).map(|row| if row < 390 { row % 30 } else { row - 360 });
    let label = Factor::new(codes.collect(), 40);
    let (inflation, leverages) =
        (basis.inflation().unwrap(), basis.level_leverages(&label).unwrap());
    for (row, expected) in residuals(&hat, &target).into_iter().enumerate() {
        assert!((columns.column(0)[row] - expected).abs() < 1e-5);
        assert!(
            (inflation.column(0)[row].powi(-2) - (1.0 - hat[(row, row)]).max(0.02)).abs() < 1e-5
        );
        let same = (0..ROWS).filter(|&other| row < 390 && label.codes[other] == label.codes[row]);
        assert!((leverages[row] - same.map(|other| hat[(row, other)]).sum::<f64>()).abs() < 1e-5);
    }
}

#[test]
fn each_step_of_the_selection_takes_the_term_that_leaves_least() {
    let (strata, monitor, [a, b]) =
        (Strata::single(ROWS, 2), Monitor::default(), [0, 1].map(normal));
    let mut basis = Basis::new(variables(2), &strata, Aim::Prediction, &monitor);
    let target = noisy(|row| a[row] * b[row] + (2.0 * a[row]).sin() + b[row]);
    basis.extend(&Columns::single(target.clone()), Effort { searches: 0, ..SEARCH }).unwrap();
    for step in 0..3 {
        let earlier = &basis.selection.kept[..step];
        let left = |&term: &usize| {
            let left = residuals(&hat(&basis, &[earlier, &[term]].concat()), &target);
            dot(&left, &left)
        };
        let others = (0..basis.terms().len()).filter(|term| !earlier.contains(term));
        assert_eq!(
            others.min_by(|a, b| left(a).total_cmp(&left(b))),
            Some(basis.selection.kept[step])
        );
    }
}

#[test]
fn the_first_product_offered_has_the_largest_score() {
    let (strata, monitor, [a, b]) =
        (Strata::single(ROWS, 20), Monitor::default(), [4, 17].map(normal));
    let mut basis = Basis::new(variables(20), &strata, Aim::Test, &monitor);
    let mut target = Columns::single(noisy(|row| a[row] * b[row]));
    basis.extend(&target, Effort { searches: 0, ..SEARCH }).unwrap();
    basis.remove(&mut target).unwrap();
    let centred = |&term: &usize| {
        let mut values = values(&basis, term);
        strata.centre(&mut values);
        (term, values)
    };
    let terms: Vec<_> = basis.dictionary.ingredients.iter().map(centred).collect();
    let pairs =
        terms.iter().flat_map(|a| terms.iter().map(move |b| (a, b))).filter(|(a, b)| a.0 < b.0);
    let scored = pairs.map(|(a, b)| {
        let product: Vec<f64> = a.1.iter().zip(&b.1).map(|(a, b)| a * b).collect();
        (dot(&product, target.column(0)).powi(2) / dot(&product, &product), [a.0, b.0])
    });
    let expected = scored.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
    let (first, second) = products::promising(&basis, &[target.column(0)], 1.0).unwrap()[0];
    assert_eq!([first.term, second.term], expected);
    assert_eq!(expected, [4, 17].map(|column| basis.dictionary.values[column]));
}

#[test]
fn a_scan_places_a_jump_counts_waves_and_finds_nothing_in_noise() {
    let Variable::Numeric(numeric) = &variables(1)[0] else { unreachable!() };
    let rank = |row: usize| f64::from(numeric.ranks[row]) / (2 * ROWS) as f64;
    let scan = |target: Vec<f64>| scan::scan(numeric, &[&target], 22.0);
    let steps = scan(noisy(|row| if rank(row) > 0.3 { 2.4 } else { -5.6 })).steps;
    assert_eq!(steps, [240]);
    assert!(scan(noisy(|row| (100.0 * rank(row)).sin())).harmonics >= 32);
    let nothing = scan(noisy(|_| 0.0));
    assert!(nothing.steps.is_empty() && nothing.harmonics == 0);
}

#[test]
fn pursuit_and_discriminants_find_the_index() {
    let (strata, monitor, columns) =
        (Strata::single(ROWS, 6), Monitor::default(), [0, 1, 2, 3].map(normal));
    let index: Vec<f64> =
        (0..ROWS).map(|row| columns.iter().map(|column| column[row] / 2.0).sum()).collect();
    let mut basis = Basis::new(variables(6), &strata, Aim::Test, &monitor);
    let target = noisy(|row| 2.0 * (1.3 * index[row]).cos());
    basis.extend(&Columns::single(normal(50)), Effort { searches: 0, ..SEARCH }).unwrap();
    let codes = noisy(|row| index[row])
        .into_iter()
        .map(|value| (4.0 * value + 6.0).clamp(0.0, 11.0) as u32);
    basis.offer_discriminants(&Factor::new(codes.collect(), 12)).unwrap();
    let pursued = pursuit::indices(&basis, &[&target], 1).unwrap();
    for found in [&pursued[0], &basis.combinations[0]] {
        assert!(correlation(&basis.terms().combine(found, ROWS), &index).abs() > 0.98);
    }
}

#[test]
fn each_bump_is_centred_on_the_row_farthest_from_the_earlier_centres() {
    let (strata, monitor) = (Strata::single(ROWS, 2), Monitor::default());
    let basis = Basis::new(variables(2), &strata, Aim::Test, &monitor);
    let point =
        |row: usize| Vec::from_iter(basis.observed().iter().map(|column| clip(column.values[row])));
    let mut centres = vec![vec![0.0; 2]];
    for term in &basis.terms().recipes {
        let Term::Bump { centre, .. } = term else { continue };
        let gap = |point: &Vec<f64>| {
            centres
                .iter()
                .map(|other| (other[0] - point[0]).hypot(other[1] - point[1]))
                .fold(f64::MAX, f64::min)
        };
        assert_eq!(
            Some(centre),
            (0..ROWS).map(point).max_by(|a, b| gap(a).total_cmp(&gap(b))).as_ref()
        );
        centres.push(centre.clone());
    }
    assert!(centres.len() > 30);
}

#[test]
fn the_squares_of_all_indicators_are_those_of_one_regression_each() {
    let (mut given, monitor, mut rng) = (variables(2), Monitor::default(), stream(2, 0));
    // The first stratum has enough levels to count as a term, and the others do not.
    let stratum = |row: u32| row.saturating_sub(270) / 30;
    given.push(Variable::Factor(Factor::new((0..ROWS as u32).map(stratum).collect(), 5)));
    let (_, strata) = Strata::new(&given, [ROWS; 2], true);
    let mut basis = Basis::new(given, &strata, Aim::Test, &monitor);
    basis.extend(&Columns::single(noisy(|_| 0.0)), SEARCH).unwrap();
    let hat = hat(&basis, &basis.selection.kept);
    let [label, other] = [55, 70].map(|levels: u32| {
        // Five levels have one row each, and come last.
        let mut codes =
            Vec::from_iter((0..ROWS as u32 - 5).map(|row| row % levels).chain(levels..levels + 5));
        codes.shuffle(&mut rng);
        Factor::new(codes, levels as usize + 5)
    });
    let weights = normal(7);
    let fits = IndicatorFits::new(&basis, &label, f64::sqrt, |_, _| 1.0).unwrap();
    let Squares { by_row, by_level } = fits.squares(&weights, 1.0, &other).unwrap();

    let (mut rows, mut levels) = (vec![0.0; ROWS], vec![0.0; 70]);
    for level in 0..55 {
        let indicator = Vec::from_iter(label.codes.iter().map(|&code| f64::from(code == level)));
        let (scale, mut sums) = (f64::from(label.counts[level as usize]).sqrt(), [0.0; 75]);
        for row in 0..ROWS {
            let value =
                scale * (weights[row] * dot(hat.col_as_slice(row), &indicator) - indicator[row]);
            rows[row] += value * value;
            sums[other.codes[row] as usize] += value;
        }
        levels.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum * sum);
    }
    assert_eq!(by_level.len(), 70);
    for (found, expected) in by_row.iter().chain(&by_level).zip(rows.iter().chain(&levels)) {
        assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
    }
}

#[test]
fn a_cycle_is_found_among_working_days_and_not_in_noise() {
    let days: Vec<f64> = (0..).filter(|day| day % 7 < 5).take(ROWS).map(f64::from).collect();
    let scores = NormalScores::new(ROWS);
    let [even, uneven] =
        [days.clone(), normal(3)].map(|times| Numeric::new(&times, &Sorted::new(&times), &scores));
    let pattern = noisy(|row| f64::from(days[row] % 7.0 == 2.0) - 0.2);
    let phases = seasons::phases(&even, &[&pattern], seasons::LONGEST).unwrap();
    assert!(phases.codes.iter().enumerate().all(|(row, &code)| code as usize == row % 5));
    assert!(seasons::phases(&even, &[&normal(4)], seasons::LONGEST).is_none());
    assert!(seasons::phases(&uneven, &[&pattern], seasons::LONGEST).is_none());
}
