//! The smooth stage of the learner: least squares on a sparse basis.
//!
//! The basis is grown on a sample of the rows, and its coefficients are then fitted on all of them.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::Aim;
use super::basis::{Basis, Effort, Recipes, shrink};
use super::design::{Design, Predictor};
use super::least_squares::{NormalEquations, Solution};
use super::strata::Strata;
use crate::base::{Monitor, Result};
use crate::data::quantiles::trimmed_range;
use crate::numeric::chunks::{Columns, chunks, map_jobs, reduce};
use crate::numeric::dense::add_product;
use crate::numeric::sums::{dot, extremes, level_totals};

const EFFORT: Effort = Effort { share: 0.4, searches: 8, caution: 1.0 };
/// The basis is grown on this many rows, and one in `ROWS_PER_SAMPLED` of all. Its cost for each row
/// is then below that of the trees.
const SAMPLE: usize = 6000;
const ROWS_PER_SAMPLED: usize = 40;
/// How many terms of single columns the dictionary starts with. The rest of a wide table is left to
/// the trees.
const MOST_FIRST_TERMS: usize = 360;
/// An effect with a smaller t² is dropped.
const SHRUNK_BELOW: f64 = 4.0;

pub(super) struct Expansion {
    /// The columns of the design that the terms read.
    columns: Vec<usize>,
    /// The number of rows that the basis was grown on.
    sample: usize,
    recipes: Recipes,
    /// The intercept, and then one for each term.
    coefficients: Mat<f64>,
    /// The least and greatest prediction allowed.
    bounds: (f64, f64),
}

impl Expansion {
    /// The rows must be in random order, and the target have mean 0 and variance 1. So must a `guide`,
    /// a related target whose fit the target may follow.
    pub fn fit(
        design: &Design,
        target: &[f64],
        guide: Option<&[f64]>,
        aim: Aim,
        monitor: &Monitor,
    ) -> Result<Self> {
        let sample = design.rows.min(SAMPLE + design.rows / ROWS_PER_SAMPLED);
        let both: Vec<_> = [target].into_iter().chain(guide).collect();
        let some = Columns::from_fn(sample, both.len(), |at, out| {
            out.copy_from_slice(&both[at][..sample])
        });
        let columns = screen(design, &target[..sample]);
        let variables =
            map_jobs(columns.len(), sample, |at| design.variable(columns[at], 0..sample, sample));
        let strata = Strata::single(sample, columns.len());
        let mut basis = Basis::new(variables, &strata, aim, monitor);
        let related = basis.extend(&some, EFFORT)?;
        if basis.offer_index_curves(&some, &related)? {
            basis.extend(&some, Effort { searches: 0, ..EFFORT })?;
        }
        let (recipes, coefficients) = (basis.into_recipes(), Mat::new());
        let unsolved = Self { columns, sample, recipes, coefficients, bounds: (0.0, 0.0) };

        let mut solution = unsolved.solve(design, target, monitor)?;
        let noise = noise(&solution, target);
        shrink(&mut solution.effects, SHRUNK_BELOW * noise);
        Ok(Self {
            coefficients: solution.coefficients(),
            bounds: bounds(target, noise),
            ..unsolved
        })
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.recipes.reads().map(|at| self.columns[at])
    }

    /// Calls `visit(rows, values)` with the values of the terms at each chunk of some `rows`.
    fn for_each_chunk(
        &self,
        design: &Design,
        rows: Range<usize>,
        monitor: &Monitor,
        mut visit: impl FnMut(Range<usize>, MatRef<'_, f64>),
    ) -> Result<()> {
        let read = |at: usize| design.variable(self.columns[at], rows.clone(), self.sample);
        let terms = self.recipes.terms(rows.len(), read);
        let mut evaluator = terms.evaluator(&self.recipes.kept);
        chunks(0..rows.len()).try_for_each(|chunk| {
            visit(rows.start + chunk.start..rows.start + chunk.end, evaluator.matrix(&chunk));
            monitor.check()
        })
    }

    fn solve(&self, design: &Design, target: &[f64], monitor: &Monitor) -> Result<Solution> {
        let gather = |rows: Range<usize>| {
            let mut equations = NormalEquations::new(self.recipes.kept.len());
            self.for_each_chunk(design, rows, monitor, |rows, values| {
                equations.add(values, &target[rows])
            })?;
            Ok(equations.0)
        };
        Ok(NormalEquations(reduce(design.rows, gather, |early, late| early + late)?).solve())
    }

    pub fn predict(&self, design: &Design, monitor: &Monitor) -> Result<Vec<f64>> {
        let (intercept, slopes) = self.coefficients.split_at_row(1);
        let mut predictions = Columns::zeros(design.rows, 1);
        predictions.update(|stretch, mut part| {
            self.for_each_chunk(design, stretch.clone(), monitor, |rows, values| {
                add_product(
                    part.as_mut().subrows_mut(rows.start - stretch.start, rows.len()),
                    1.0,
                    values,
                    slopes,
                );
            })
        })?;
        let (intercept, (low, high)) = (intercept[(0, 0)], self.bounds);
        Ok(predictions
            .column(0)
            .iter()
            .map(|value| (value + intercept).max(low).min(high))
            .collect())
    }
}

/// Polynomials swing widely at unusual rows, so predictions are bounded. A nearly exact fit may leave
/// the target's range a little, and a noisy one must stay clear of its few most extreme values.
fn bounds(target: &[f64], noise: f64) -> (f64, f64) {
    /// How far an exact fit may go, as a share of the range.
    const MARGIN: f64 = 0.3;
    /// A fit is noisy if its residuals are this share of the range.
    const NOISY: f64 = 0.03;
    const EXTREME_ROWS: usize = 5;
    let (low, high) = extremes(target);
    let (least, most) = trimmed_range(target, EXTREME_ROWS.min(target.len() / 40));
    let exactness = (1.0 - noise.sqrt() / (NOISY * (most - least))).max(0.0);
    let margin = MARGIN * (high - low);
    (least + exactness * (low - margin - least), most + exactness * (high + margin - most))
}

/// The variance of the residuals.
fn noise(Solution { effects, .. }: &Solution, target: &[f64]) -> f64 {
    let used = effects.iter().filter(|&&effect| effect != 0.0).count();
    (dot(target, target) - dot(effects, effects)).max(0.0)
        / target.len().saturating_sub(used + 1).max(1) as f64
}

/// For each column, the standardised χ² between a few of its cells of a `target` in standard units.
pub(super) fn main_effects(design: &Design, target: &[f64]) -> Vec<f64> {
    const CELLS: usize = 8;
    map_jobs(design.inputs.len(), target.len(), |column: usize| {
        let (predictor, bins) = (&*design.predictors[column], &design.inputs[column].located.bins);
        let by_bin = level_totals(bins.iter().map(|&bin| bin.into()), target, predictor.bins());
        let step =
            if let Predictor::Numeric(_) = predictor { by_bin.len().div_ceil(CELLS) } else { 1 };
        let cells = by_bin
            .chunks(step)
            .map(|bins| [0, 1].map(|at| bins.iter().map(|bin| bin[at]).sum::<f64>()));
        let excess: f64 =
            cells.filter(|cell| cell[1] > 0.0).map(|[sum, size]| sum * sum / size - 1.0).sum();
        excess / (by_bin.len().div_ceil(step) as f64).sqrt()
    })
}

/// The columns that seem to matter most on their own, as many as the basis can afford.
fn screen(design: &Design, target: &[f64]) -> Vec<usize> {
    let evidence = main_effects(design, target);
    let mut columns: Vec<usize> =
        (0..evidence.len()).filter(|&at| design.predictors[at].bins() > 1).collect();
    columns.sort_by(|&a, &b| evidence[b].total_cmp(&evidence[a]));
    let mut room = MOST_FIRST_TERMS;
    columns.retain(|&column| {
        let most = if let Predictor::Numeric(_) = *design.predictors[column] { 4 } else { 12 };
        room.checked_sub(most.min(design.predictors[column].bins() - 1))
            .map(|left| room = left)
            .is_some()
    });
    columns
}
