//! The mean of many features as a function of one or two predictions.
//!
//! It is a tensor product of linear splines, with a slight penalty on the differences between
//! adjacent coefficients (Eilers and Marx, 1996) and as many knots as cross-validation asks for.

use faer::Mat;

use super::folds::{FOLDS, Folds, Training};
use crate::numeric::dense::{cholesky, product, solve_cholesky};
use crate::numeric::sums::dot;

/// The numbers of knots to try for one prediction.
const KNOTS: [usize; 9] = [1, 2, 3, 5, 9, 17, 33, 65, 129];
const MOST_COEFFICIENTS: usize = 165;
const ROWS_PER_COEFFICIENT: usize = 8;
/// Enough for the most coefficients. It only saves time.
const MOST_ROWS_PER_FOLD: usize = 20_000;
/// In rows. It is just enough to fill in cells that have none.
const PENALTY: f64 = 0.05;

/// Places a prediction on [0, 1], halfway between its rank and its place in the range. Ranks alone
/// would spend all knots on the near-zero chances of a rare class.
struct Placing(Vec<f64>);

impl Placing {
    const STEPS: usize = 128;

    fn new(values: &[f64]) -> Self {
        let step = values.len().div_ceil(FOLDS * MOST_ROWS_PER_FOLD);
        let mut sorted = Vec::from_iter(values.iter().copied().step_by(step));
        sorted.sort_unstable_by(f64::total_cmp);
        let last = sorted.len() - 1;
        let range = (sorted[last] - sorted[0]).max(f64::MIN_POSITIVE);
        let place = |at: usize| (at as f64 / last as f64 + (sorted[at] - sorted[0]) / range) / 2.0;
        let mut at = 1;
        let mark = |mark: usize| {
            let wanted = mark as f64 / Self::STEPS as f64;
            while at < last && place(at) < wanted {
                at += 1;
            }
            let share = ((wanted - place(at - 1)) / (place(at) - place(at - 1))).min(1.0);
            sorted[at - 1] + share * (sorted[at] - sorted[at - 1])
        };
        Self((0..=Self::STEPS).map(mark).collect())
    }

    fn place(&self, value: f64) -> f64 {
        let above = self.0.partition_point(|&mark| mark < value).clamp(1, Self::STEPS);
        let (low, high) = (self.0[above - 1], self.0[above]);
        let share = ((value - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        ((above - 1) as f64 + share) / Self::STEPS as f64
    }
}

/// The four basis functions that may be positive at some `places`, with their values.
fn hats(knots: [usize; 2], places: [f64; 2]) -> [(usize, f64); 4] {
    let [first, second] = [0, 1].map(|at| {
        let position = places[at] * (knots[at] - 1) as f64;
        let below = position as usize;
        let share = position - below as f64;
        [(below, 1.0 - share), ((below + 1).min(knots[at] - 1), share)]
    });
    std::array::from_fn(|corner| {
        let ((a, left), (b, right)) = (first[corner / 2], second[corner % 2]);
        (a * knots[1] + b, left * right)
    })
}

/// The splines for each fold, which have not seen its rows.
struct Splines {
    knots: [usize; 2],
    /// A row for each feature.
    coefficients: Vec<Mat<f64>>,
    /// The held-out sum of squares, up to a constant.
    error: f64,
}

pub(crate) struct Calibration {
    placings: Vec<Placing>,
    splines: Splines,
}

/// For each fold, its rows' places, and their features one row after another.
type FoldPoints = Vec<(Vec<[f64; 2]>, Vec<f64>)>;

impl Calibration {
    /// `features(row, out)` writes the `width` features of a row.
    pub fn new(
        predictions: &[Vec<f64>],
        width: usize,
        features: impl Fn(usize, &mut [f64]),
        folds: &Folds,
        training: Training,
    ) -> Self {
        let placings = Vec::from_iter(predictions.iter().map(|values| Placing::new(values)));
        let points = FoldPoints::from_iter((0..FOLDS).map(|fold| {
            let rows = folds.rows(fold);
            let rows = rows.clone().step_by(rows.len().div_ceil(MOST_ROWS_PER_FOLD));
            let mut values = vec![0.0; rows.len() * width];
            rows.clone().zip(values.chunks_mut(width)).for_each(|(row, out)| features(row, out));
            (rows.map(|row| places(&placings, predictions, row)).collect(), values)
        }));
        let rows = predictions[0].len() * training as usize / FOLDS;
        let most = (rows / ROWS_PER_COEFFICIENT).clamp(2, MOST_COEFFICIENTS);
        let mut splines = Splines::new([1, 1], &points, width, training);
        // Each prediction in turn gets the best number of knots, and the first then has another turn.
        for &turn in if placings.len() == 1 { &[0][..] } else { &[0, 1, 0] } {
            let (mut knots, mut failures) = (splines.knots, 0);
            let before = knots[turn];
            for count in KNOTS.into_iter().filter(|&count| 2 * count > before && count != before) {
                knots[turn] = count;
                if knots[0] * knots[1] > most || failures == 2 {
                    break;
                }
                match Splines::new(knots, &points, width, training) {
                    better if better.error < splines.error => (splines, failures) = (better, 0),
                    _ => failures += 1,
                }
            }
            if turn == 1 && splines.knots[1] == 1 {
                break;
            }
        }
        Self { placings, splines }
    }

    /// Writes the mean of the features at one `row` of some `predictions` that are for `fold`.
    pub fn mean(&self, fold: usize, predictions: &[Vec<f64>], row: usize, out: &mut [f64]) {
        let Splines { knots, coefficients, .. } = &self.splines;
        out.fill(0.0);
        for (at, weight) in hats(*knots, places(&self.placings, predictions, row)) {
            add_scaled(out, weight, coefficients[fold].col_as_slice(at));
        }
    }
}

fn places(placings: &[Placing], predictions: &[Vec<f64>], row: usize) -> [f64; 2] {
    [0, 1].map(|at| placings.get(at).map_or(0.0, |placing| placing.place(predictions[at][row])))
}

fn add_scaled(total: &mut [f64], weight: f64, values: &[f64]) {
    if weight != 0.0 {
        total.iter_mut().zip(values).for_each(|(total, value)| *total += weight * value);
    }
}

impl Splines {
    fn new(knots: [usize; 2], points: &FoldPoints, width: usize, training: Training) -> Self {
        let size = knots[0] * knots[1];
        let sums = Vec::from_iter(points.iter().map(|(places, features)| {
            let (mut gram, mut totals) = (Mat::<f64>::zeros(size, size), Mat::zeros(width, size));
            for (&places, features) in places.iter().zip(features.chunks(width)) {
                let hats = hats(knots, places);
                for (at, weight) in hats.into_iter().filter(|hat| hat.1 != 0.0) {
                    hats.iter().for_each(|&(other, value)| gram[(other, at)] += weight * value);
                    add_scaled(totals.col_as_slice_mut(at), weight, features);
                }
            }
            (gram, totals)
        }));
        let mut error = 0.0;
        let fit = |fold: usize| {
            let (mut gram, mut totals) = (roughness(knots), Mat::<f64>::zeros(width, size));
            for other in training.folds(fold) {
                gram += &sums[other].0;
                totals += &sums[other].1;
            }
            // The penalty and any one row make the matrix positive definite.
            let coefficients = cholesky(gram.as_ref()).map_or(Mat::zeros(width, size), |factor| {
                let right = totals.transpose().to_owned();
                solve_cholesky(factor.as_ref(), right).transpose().to_owned()
            });
            let fitted = product(coefficients.as_ref(), sums[fold].0.as_ref());
            for at in 0..size {
                let with =
                    |other: &Mat<f64>| dot(coefficients.col_as_slice(at), other.col_as_slice(at));
                error += with(&fitted) - 2.0 * with(&sums[fold].1);
            }
            coefficients
        };
        let coefficients = (0..FOLDS).map(fit).collect();
        Self { knots, coefficients, error }
    }
}

/// The penalty on the squared differences between adjacent coefficients.
fn roughness([first, second]: [usize; 2]) -> Mat<f64> {
    let size = first * second;
    let mut penalty = Mat::zeros(size, size);
    let across = (second..size).map(|at| (at - second, at));
    for (a, b) in across.chain((0..size).filter(|at| at % second > 0).map(|at| (at - 1, at))) {
        for (row, column, sign) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
            penalty[(row, column)] += sign * PENALTY;
        }
    }
    penalty
}
