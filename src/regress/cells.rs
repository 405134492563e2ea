//! Effects of the exact value of a number, as of an id, and of the exact combination of several columns.
//!
//! Neither curves nor trees can follow thousands of unrelated values. Each such grouping gets random
//! effects, if what the other stages leave clearly differs between its cells.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Aim;
use super::design::{Design, Predictor};
use super::effects::noise_ratio;
use crate::base::rng::mix;
use crate::base::{Monitor, Result};
use crate::numeric::sums::{dot, level_totals};

/// The trees can isolate each value of a column with no more than this.
const FEW_VALUES: usize = 32;
/// Or each of this many cells of two columns. Only the pairs with the most cells are tried.
const MANY_CELLS: usize = 200;
const MOST_PAIRS: usize = 3;
/// By how many standard errors rows of one cell must agree.
const SURE: f64 = 4.0;
/// A row that is alone in its cell is fitted exactly, and has no noise left to lend to a sampler's draws. So
/// those must be rare (`near twins`).
const ROWS_PER_LONE_ROW: usize = 10;
/// A grouping is first tried on this many rows. It only saves time.
const TRIAL_ROWS: usize = 1 << 15;

/// For each grouping, its columns and the effect of each cell.
#[derive(Default)]
pub(super) struct CellEffects(Vec<(Vec<usize>, FxHashMap<u64, f64>)>);

impl CellEffects {
    /// Fits `residuals`, whose rows are in random order, and subtracts the effects that the *other* rows give.
    pub fn fit(
        design: &Design,
        residuals: &mut [f64],
        aim: Aim,
        monitor: &Monitor,
    ) -> Result<Self> {
        let distinct = |column: usize| design.predictors[column].distinct();
        let repeats = |&column: &usize| (2..design.rows * 3 / 4).contains(&distinct(column));
        let repeating: Vec<usize> = (0..design.inputs.len()).filter(repeats).collect();
        let is_label =
            |&column: &usize| matches!(*design.predictors[column], Predictor::Label { .. });
        let (labels, numbers): (Vec<_>, Vec<_>) = repeating.iter().copied().partition(is_label);
        let ids = numbers
            .iter()
            .filter(|&&column| distinct(column) > FEW_VALUES)
            .map(|&column| vec![column]);
        let mut pairs: Vec<_> = (repeating.iter())
            .flat_map(|&a| repeating.iter().take_while(move |&&b| b < a).map(move |&b| vec![b, a]))
            .collect();
        let cells = |pair: &Vec<usize>| distinct(pair[0]) * distinct(pair[1]);
        pairs.retain(|pair| {
            repeating.len() > 2 && (MANY_CELLS..design.rows / 2).contains(&cells(pair))
        });
        pairs.sort_by_key(|pair| (!pair.iter().all(is_label), Reverse(cells(pair))));
        pairs.truncate(MOST_PAIRS);
        let joint = [
            (labels.len() > 1).then_some(labels),
            (repeating.len() > 1 && !numbers.is_empty()).then_some(repeating),
        ];
        let mut groupings = Vec::new();
        for columns in ids.chain(pairs).chain(joint.into_iter().flatten()) {
            monitor.check()?;
            let trial = design.rows.min(TRIAL_ROWS);
            if trial < design.rows
                && Cells::new(design, &columns, &residuals[..trial]).evidence < SURE / 2.0
            {
                continue;
            }
            let Cells { keys, codes, totals, evidence } = Cells::new(design, &columns, residuals);
            let alone = totals.iter().filter(|total| total[1] == 1.0).count();
            if aim == Aim::Sampler && alone * ROWS_PER_LONE_ROW > design.rows {
                continue;
            }
            let ratio = noise_ratio(totals.iter().copied(), dot(residuals, residuals));
            if let Some(ratio) = ratio.filter(|_| evidence > SURE).map(|ratio| aim.shrinkage(ratio))
            {
                let effect = |code: usize| totals[code][0] / (totals[code][1] + ratio);
                for (residual, code) in residuals.iter_mut().zip(codes) {
                    let [total, size] = totals[code];
                    *residual -= (total - *residual) / (size - 1.0 + ratio);
                }
                groupings.push((
                    columns,
                    keys.into_iter().map(|(key, code)| (key, effect(code))).collect(),
                ));
            }
        }
        Ok(Self(groupings))
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|(columns, _)| columns).copied()
    }

    pub fn add_to(&self, design: &Design, predictions: &mut [f64]) {
        for (columns, effects) in &self.0 {
            for (prediction, key) in predictions.iter_mut().zip(keys(design, columns, design.rows))
            {
                *prediction += effects.get(&key).unwrap_or(&0.0);
            }
        }
    }
}

/// The cells of the first rows.
struct Cells {
    keys: FxHashMap<u64, usize>,
    codes: Vec<usize>,
    /// The sum of the residuals in each, and their number.
    totals: Vec<[f64; 2]>,
    /// The z-score of the products of two residuals of one cell.
    evidence: f64,
}

impl Cells {
    fn new(design: &Design, columns: &[usize], residuals: &[f64]) -> Self {
        let mut seen = FxHashMap::default();
        let code = |key: u64| {
            let next = seen.len();
            *seen.entry(key).or_insert(next)
        };
        let codes: Vec<usize> =
            keys(design, columns, residuals.len()).into_iter().map(code).collect();
        let totals = level_totals(codes.iter().copied(), residuals, seen.len());
        // Each row meets the sum of the earlier ones in its cell.
        let (mut earlier, mut sum, mut squares) = (vec![0.0; seen.len()], 0.0, f64::MIN_POSITIVE);
        for (&code, residual) in codes.iter().zip(residuals) {
            let product = residual * earlier[code] / totals[code][1];
            (sum, squares) = (sum + product, squares + product * product);
            earlier[code] += residual;
        }
        Self { keys: seen, codes, totals, evidence: sum / squares.sqrt() }
    }
}

/// A hash of the values of some `columns`, for each of the first `rows`.
fn keys(design: &Design, columns: &[usize], rows: usize) -> Vec<u64> {
    let mut keys = vec![0_u64; rows];
    for input in columns.iter().map(|&column| &design.inputs[column]) {
        let numbers =
            input.located.details.iter().map(|detail| {
                u64::from(detail[0].to_bits()) << 32 | u64::from(detail[1].to_bits())
            });
        // A column has either of the two.
        let values = numbers.chain(input.codes.iter().map(|&code| code.into()));
        keys.iter_mut().zip(values).for_each(|(key, value)| *key = mix(key.rotate_left(1) ^ value));
    }
    keys
}
