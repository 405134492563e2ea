//! The learner's four stages, each fitted to what the earlier ones leave.
//!
//! Targets share the coded columns and nothing else, so none is fitted worse for the others' sake.

use std::sync::Arc;

use super::Aim;
use super::cells::CellEffects;
use super::design::{Design, Predictor};
use super::effects::LevelEffects;
use super::expansion::Expansion;
use super::trees::BoostedTrees;
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result};
use crate::data::scale::exact_factor;
use crate::data::schema::Coded;
use crate::numeric::chunks::{Columns, map_jobs};
use crate::numeric::sums::{dot, extremes, sum};

/// The fits of some targets.
pub(crate) struct Fits {
    predictors: Vec<Arc<Predictor>>,
    targets: Vec<Stages>,
}

struct Stages {
    units: TargetUnits,
    expansion: Expansion,
    effects: LevelEffects,
    trees: BoostedTrees,
    cells: CellEffects,
}

/// A target t is fitted as (t·factor − mean) / deviation.
pub(super) struct TargetUnits {
    factor: f64,
    mean: f64,
    deviation: f64,
}

/// The values with mean 0 and variance 1.
pub(super) fn standardized(values: &[f64]) -> (Vec<f64>, TargetUnits) {
    let (low, high) = extremes(values);
    let factor = exact_factor(high.max(-low), 0);
    let mut values: Vec<f64> = values.iter().map(|value| value * factor).collect();
    let mean = if low == high { low * factor } else { sum(&values) / values.len() as f64 };
    values.iter_mut().for_each(|value| *value -= mean);
    let deviation = (dot(&values, &values) / values.len() as f64).sqrt().max(f64::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= deviation);
    (values, TargetUnits { factor, mean, deviation })
}

/// [`standardized`], without the way back.
pub(crate) fn standard_units(values: &[f64]) -> Vec<f64> {
    standardized(values).0
}

impl Stages {
    /// Also returns the residuals.
    fn fit(
        design: &Design,
        target: &[f64],
        guide: Option<&[f64]>,
        aim: Aim,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<f64>)> {
        let (mut residuals, units) = standardized(target);
        let guide = guide.map(|guide| standardized(guide).0);
        let expansion = Expansion::fit(design, &residuals, guide.as_deref(), aim, monitor)?;
        let smooth = expansion.predict(design, monitor)?;
        residuals.iter_mut().zip(&smooth).for_each(|(residual, fit)| *residual -= fit);
        let effects = LevelEffects::fit(design, &mut residuals, aim, monitor)?;
        let trees = BoostedTrees::fit(design, &smooth, &mut residuals, Aim::Prediction, monitor)?;
        let cells = CellEffects::fit(design, &mut residuals, aim, monitor)?;
        let scale = trees.optimism * units.deviation / units.factor;
        residuals.iter_mut().for_each(|residual| *residual *= scale);
        Ok((Self { units, expansion, effects, trees, cells }, residuals))
    }

    fn predict(&self, design: &Design, out: &mut [f64], monitor: &Monitor) -> Result<()> {
        let smooth = self.expansion.predict(design, monitor)?;
        out.copy_from_slice(&smooth);
        self.effects.add_to(design, out);
        self.trees.add_to(design, &smooth, out, monitor)?;
        self.cells.add_to(design, out);
        let TargetUnits { factor, mean, deviation } = self.units;
        out.iter_mut().for_each(|value| *value = (*value * deviation + mean) / factor);
        Ok(())
    }
}

impl Fits {
    /// The same without the last stage.
    pub fn without_cells(mut self) -> Self {
        self.targets.iter_mut().for_each(|stages| stages.cells = CellEffects::default());
        self
    }

    /// The rows must be in random order. The targets may be curves of the fit to a `guide`.
    ///
    /// Also returns the residuals, in which no row has a part in the effect of its own level or cell. They
    /// are enlarged by as much as the trees flatter their own rows.
    pub(super) fn new(
        design: &Design,
        targets: &Columns,
        guide: Option<&[f64]>,
        aim: Aim,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<Vec<f64>>)> {
        let at_once = targets.width().min(rayon::current_num_threads());
        require_memory(
            "the regression",
            design.rows as f64 * (at_once * (48 + 4 * design.inputs.len())) as f64,
        )?;
        let fits = map_jobs(targets.width(), design.rows, |at| {
            Stages::fit(design, targets.column(at), guide, aim, monitor)
        });
        let (targets, residuals) = fits.into_iter().collect::<Result<_>>()?;
        Ok((Self { predictors: design.predictors.clone(), targets }, residuals))
    }

    /// The columns of the design that may move a prediction, with repeats.
    pub fn reads(&self) -> impl Iterator<Item = usize> {
        let read =
            self.targets.iter().flat_map(|Stages { expansion, effects, trees, cells, .. }| {
                expansion.reads().chain(effects.reads()).chain(trees.reads()).chain(cells.reads())
            });
        read.filter(|&column| column < self.predictors.len())
    }

    /// The design of some later rows. Their `columns` stand for those of the fit from `first` on.
    pub fn design_for(
        &self,
        first: usize,
        columns: &[Coded],
        rows: usize,
        monitor: &Monitor,
    ) -> Result<Design> {
        Design::with_predictors(self.predictors[first..].to_vec(), columns, rows, None, monitor)
    }

    pub fn predict(&self, design: &Design, monitor: &Monitor) -> Result<Columns> {
        let mut predictions = Columns::zeros(design.rows, self.targets.len());
        predictions.try_for_each_mut(|at, out| self.targets[at].predict(design, out, monitor))?;
        Ok(predictions)
    }
}
