//! The few coordinates that place a row among the reference rows: the fitted centre and spread of
//! y, and the ranks of the columns that matter most.

use super::drift::ROWS_PER_COARSE;
use super::response::ReferenceValues;
use crate::base::parallel::join;
use crate::base::{Monitor, Result};
use crate::data::clusters::Clusters;
use crate::data::gather;
use crate::data::quantiles::{bulk_range, share};
use crate::data::schema::Coded;
use crate::neighbors::tree::MOST_AXES;
use crate::numeric::chunks::Columns;
use crate::numeric::sort::Sorted;
use crate::numeric::sums::{correlation, level_totals};
use crate::regress::metric::blindness;
use crate::regress::{Design, Fits, Predictor, TrainingSet};

/// A y that correlates with its normal scores this well needs no fit in its own units. Others
/// do, such as a sum of skewed amounts.
const NEARLY_NORMAL: f64 = 0.999;
/// A donor is shifted to a row's centre but not scaled to its spread, so that must agree more closely.
const SPREAD_WEIGHT: f64 = 2.4;

pub(super) struct Summary {
    centre: Fits,
    /// The same from some of the rows.
    coarse: Fits,
    /// How far the gain over that counts. In few columns the fit may well be complete (`ids`), and
    /// neighbours would show it if not.
    blindness: f64,
    /// Of the root of the size of the residuals, on `given` and the centre.
    spread: Option<Fits>,
    /// The root mean square of the residuals, which is the unit of centres and spreads.
    unit: f64,
    /// The leading columns, each with the ranks of its levels if it is a label.
    leading: Vec<(usize, Vec<f64>)>,
}

/// Some rows' fits, and the ranks of their leading columns.
pub(super) struct Position {
    pub centres: Vec<Vec<f64>>,
    spread: Option<Vec<f64>>,
    pub ranks: Vec<Vec<f64>>,
}

impl Summary {
    /// Also returns the position of the reference rows, and the residuals of their `scores`.
    pub fn fit(
        given: &[Coded],
        response: &ReferenceValues,
        scores: &[Vec<f64>],
        monitor: &Monitor,
    ) -> Result<(Self, Position, Vec<Vec<f64>>)> {
        let clusters = Clusters::independent(response.rows());
        let training = TrainingSet::new(given, &clusters, monitor)?;
        let targets = Columns::from_fn(response.rows(), scores.len(), |at, out| {
            out.copy_from_slice(&scores[at])
        });
        let (guide, rows) = (own_units(response), response.rows());
        let (whole, coarse) = join(
            20 * rows,
            || training.fit_for_sampler(&targets, guide.as_deref()),
            || training.fit_some_for_sampler(&targets, guide.as_deref(), rows / ROWS_PER_COARSE),
        );
        let ((centre, residuals), coarse) = (whole?, coarse?);
        monitor.advance(1)?;
        let centres = training.fitted(&centre)?.into_vectors();

        let mut columns: Vec<usize> =
            (0..given.len()).filter(|&at| training.design.predictors[at].bins() > 1).collect();
        let must_choose = columns.len() + scores.len() >= MOST_AXES;
        let mut importance =
            if must_choose { training.sensitivities(&centre)? } else { vec![0.0; given.len()] };
        let (mut spread, mut spreads) = (None, None);
        if response.has_spread {
            // A spread that follows a sum of many columns is lost among their ranks.
            let training = training.with(Coded::Numbers(centres[0][..].into()))?;
            // Square roots are far less skewed than the sizes, and so show a trend more surely.
            let roots = residuals[0].iter().map(|residual| residual.abs().sqrt());
            let sizes = Columns::single(roots.collect());
            // A cell of one row would have a donor chosen for the size of its own residual (`near twins`).
            let fits = training.fit(&sizes)?.without_cells();
            if must_choose {
                importance
                    .iter_mut()
                    .zip(training.sensitivities(&fits)?)
                    .for_each(|(total, more)| *total += more);
            }
            (spreads, spread) = (training.fitted(&fits)?.into_vectors().pop(), Some(fits));
        }
        monitor.advance(1)?;

        columns.sort_by(|&a, &b| importance[b].total_cmp(&importance[a]));
        let with_levels = |&at: &usize| (at, level_ranks(&training, at, &scores[0]));
        let leading = columns.iter().take(MOST_AXES).map(with_levels).collect();
        let unit = mean_variance(&residuals).sqrt().max(1e-3);
        let effects = training.main_effects([&targets; 2]).into_iter().zip(given);
        let numeric = effects.filter(|pair| matches!(pair.1, Coded::Numbers(_)));
        let blindness = blindness(&Vec::from_iter(numeric.map(|pair| pair.0)));
        let summary = Self { centre, coarse, blindness, spread, unit, leading };
        let ranks = summary.ranks(&training.design).unselect(&training.order).into_vectors();
        Ok((summary, Position { centres, spread: spreads, ranks }, residuals))
    }

    /// Also returns the gains of a [`Drift`](super::drift::Drift).
    pub fn locate(
        &self,
        given: &[Coded],
        rows: usize,
        monitor: &Monitor,
    ) -> Result<(Position, Vec<Vec<f64>>)> {
        let design = self.centre.design_for(0, given, rows, monitor)?;
        let centres = self.centre.predict(&design, monitor)?.into_vectors();
        let mut gains = self.coarse.predict(&design, monitor)?;
        gains.for_each_mut(|at, out| {
            out.iter_mut()
                .zip(&centres[at])
                .for_each(|(out, centre)| *out = self.blindness * (centre - *out) / self.unit);
        });
        let predict = |spread: &Fits| {
            let centre = spread.design_for(
                given.len(),
                &[Coded::Numbers(centres[0][..].into())],
                rows,
                monitor,
            )?;
            spread.predict(&design.beside(centre), monitor)
        };
        let spread =
            self.spread.as_ref().map(predict).transpose()?.map(|fit| fit.column(0).to_vec());
        Ok((
            Position { centres, spread, ranks: self.ranks(&design).into_vectors() },
            gains.into_vectors(),
        ))
    }

    fn ranks(&self, design: &Design) -> Columns {
        Columns::from_fn(design.rows, self.leading.len(), |at, out| {
            let (column, levels) = &self.leading[at];
            let (input, out) = (&design.inputs[*column], out.iter_mut());
            match &*design.predictors[*column] {
                Predictor::Numeric(quantiles) => {
                    out.zip(quantiles.ranks(&input.located, 0..design.rows))
                        .for_each(|(out, rank)| *out = rank);
                }
                Predictor::Label { .. } => {
                    out.zip(&input.codes).for_each(|(out, &code)| *out = levels[code as usize])
                }
            }
        })
    }

    /// The coordinates in which donors are sought. Their unit is the noise's standard deviation, which
    /// the whole range of a column also counts as.
    pub fn axes(&self, Position { centres, spread, ranks }: &Position) -> Vec<Vec<f64>> {
        let scaled = |axis: &Vec<f64>, weight: f64| -> Vec<f64> {
            axis.iter().map(|value| weight * value.clamp(-8.0, 8.0)).collect()
        };
        let centres = centres.iter().map(|centre| scaled(centre, 1.0 / self.unit));
        let squared = |roots: &Vec<f64>| Vec::from_iter(roots.iter().map(|root| root * root.abs()));
        let spread = spread.iter().map(|roots| scaled(&squared(roots), SPREAD_WEIGHT / self.unit));
        centres.chain(spread).chain(ranks.iter().cloned()).take(MOST_AXES).collect()
    }
}

/// y without its outliers, if it is skewed. Effects often add in those units, and the normal score is
/// then a curve of the fit to them.
fn own_units(response: &ReferenceValues) -> Option<Vec<f64>> {
    let (low, high) = bulk_range(&response.sorted);
    let bounded: Vec<f64> = response.sorted.iter().map(|&y| share(y, low, high)).collect();
    let is_skewed =
        response.has_spread && correlation(&bounded, &response.scores[0]) < NEARLY_NORMAL;
    is_skewed.then(|| response.by_row(&bounded))
}

/// A label's levels are ranked by their mean `score`, which puts similar levels side by side.
fn level_ranks(training: &TrainingSet, column: usize, score: &[f64]) -> Vec<f64> {
    let Predictor::Label { counts, .. } = &*training.design.predictors[column] else {
        return Vec::new();
    };
    let codes = training.design.inputs[column].codes.iter().map(|&code| code as usize);
    let totals = level_totals(codes, &gather(score, &training.order), counts.len());
    let means: Vec<f64> = totals.iter().map(|[total, size]| total / size.max(1.0)).collect();
    let (mut ranks, mut before) = (vec![0.0; counts.len()], 0.0);
    for level in Sorted::new(&means).order {
        let share = totals[level as usize][1] / score.len() as f64;
        ranks[level as usize] = before + share / 2.0;
        before += share;
    }
    ranks
}

pub(super) fn mean_variance(columns: &[Vec<f64>]) -> f64 {
    let variance = |values: &Vec<f64>| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64
    };
    columns.iter().map(variance).sum::<f64>() / columns.len() as f64
}
