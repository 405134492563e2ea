//! A table that is ready for any number of fits.

use rand::seq::SliceRandom;

use super::Aim;
use super::design::Design;
use super::expansion::main_effects;
use super::folds::FOLDS;
use super::stages::{Fits, standardized};
use super::trees::BoostedTrees;
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result, stream};
use crate::data::clusters::Clusters;
use crate::data::schema::Coded;
use crate::data::{gather, unselect};
use crate::numeric::chunks::Columns;
use crate::numeric::sums::sum_pairs;

/// Targets and results are in the caller's order of the rows. Inside, the clusters are shuffled,
/// so that any stretch of rows is a random sample of them.
#[derive(Clone)]
pub(crate) struct TrainingSet<'a> {
    pub design: Design,
    /// The caller's row at each place.
    pub order: Vec<u32>,
    clusters: &'a Clusters,
    monitor: &'a Monitor,
}

impl<'a> TrainingSet<'a> {
    pub fn new(columns: &[Coded], clusters: &'a Clusters, monitor: &'a Monitor) -> Result<Self> {
        let order = clusters.shuffled(&mut stream(0, 0));
        require_memory("the regression", order.len() as f64 * (12 * columns.len() + 64) as f64)?;
        Ok(Self { design: Design::new(columns, &order, monitor)?, order, clusters, monitor })
    }

    /// The same rows with one more column.
    pub fn with(&self, column: Coded) -> Result<Self> {
        let more = Design::new(&[column], &self.order, self.monitor)?;
        Ok(Self { design: self.design.beside(more), ..self.clone() })
    }

    /// The `targets` must be finite.
    pub fn fit(&self, targets: &Columns) -> Result<Fits> {
        Ok(Fits::new(
            &self.design,
            &targets.select(&self.order),
            None,
            Aim::Prediction,
            self.monitor,
        )?
        .0)
    }

    /// A rich fit that hardly shrinks the effects of levels, and its residuals without each row's own part in
    /// the effects of levels and cells. The `targets` may be curves of the fit to a `guide`.
    pub fn fit_for_sampler(
        &self,
        targets: &Columns,
        guide: Option<&[f64]>,
    ) -> Result<(Fits, Vec<Vec<f64>>)> {
        let (fits, residuals) = self.fit_richly(&self.design, targets, guide)?;
        Ok((fits, residuals.iter().map(|residuals| unselect(residuals, &self.order)).collect()))
    }

    /// The same fit to a random sample of `rows` rows.
    pub fn fit_some_for_sampler(
        &self,
        targets: &Columns,
        guide: Option<&[f64]>,
        rows: usize,
    ) -> Result<Fits> {
        Ok(self.fit_richly(&self.design.select(&Vec::from_iter(0..rows as u32)), targets, guide)?.0)
    }

    /// The `design` has the first rows of the shuffled order.
    fn fit_richly(
        &self,
        design: &Design,
        targets: &Columns,
        guide: Option<&[f64]>,
    ) -> Result<(Fits, Vec<Vec<f64>>)> {
        let order = &self.order[..design.rows];
        let guide = guide.map(|guide| gather(guide, order));
        Fits::new(design, &targets.select(order), guide.as_deref(), Aim::Sampler, self.monitor)
    }

    /// What the learner's trees find in the `residuals` that a basis left of some `fits`.
    pub fn rough_fits(&self, fits: &Columns, residuals: &Columns) -> Result<Columns> {
        let (design, fits) = (&self.design, fits.select(&self.order));
        let mut rough = residuals.select(&self.order);
        rough.try_for_each_mut(|at, out| {
            let mut left = out.to_vec();
            BoostedTrees::fit(design, fits.column(at), &mut left, Aim::Test, self.monitor)?;
            out.iter_mut().zip(left).for_each(|(out, left)| *out -= left);
            Ok(())
        })?;
        Ok(rough.unselect(&self.order))
    }

    /// For each column, the evidence of its main effects on some targets, each given as two `parts`.
    pub fn main_effects(&self, parts: [&Columns; 2]) -> Vec<f64> {
        let mut totals = vec![0.0; self.design.inputs.len()];
        for at in 0..parts[0].width() {
            let value = |&row: &u32| parts.iter().map(|part| part.column(at)[row as usize]).sum();
            let (target, _) = standardized(&Vec::from_iter(self.order.iter().map(value)));
            let effects = main_effects(&self.design, &target);
            totals.iter_mut().zip(effects).for_each(|(total, effect)| *total += effect);
        }
        totals
    }

    /// The predictions of `fits` at these rows.
    pub fn fitted(&self, fits: &Fits) -> Result<Columns> {
        Ok(fits.predict(&self.design, self.monitor)?.unselect(&self.order))
    }

    /// Each row's targets, less their prediction from the other folds. There must be two clusters.
    pub fn residuals(&self, targets: &Columns) -> Result<Columns> {
        let (Self { design, order, monitor, .. }, rows) = (self, targets.rows);
        let (targets, folds) = (targets.select(order), self.clusters.folds(order, FOLDS));
        let mut residuals = targets.clone();
        monitor.expect(folds.len());
        for fold in folds {
            let others: Vec<u32> =
                (0..fold.start).chain(fold.end..rows).map(|row| row as u32).collect();
            let (fits, _) = Fits::new(
                &design.select(&others),
                &targets.select(&others),
                None,
                Aim::Prediction,
                monitor,
            )?;
            let own: Vec<u32> = fold.clone().map(|row| row as u32).collect();
            let predictions = fits.predict(&design.select(&own), monitor)?;
            residuals.for_each_mut(|at, out| {
                let pairs = out[fold.clone()].iter_mut().zip(predictions.column(at));
                pairs.for_each(|(out, prediction)| *out -= prediction);
            });
            monitor.advance(1)?;
        }
        Ok(residuals.unselect(order))
    }

    /// For each column, the mean square by which shuffling it moves the predictions of `fits`.
    pub fn sensitivities(&self, fits: &Fits) -> Result<Vec<f64>> {
        const MOST_ROWS: usize = 500;
        let rows = self.design.rows;
        let mut some: Vec<u32> = (0..rows as u32).step_by(rows.div_ceil(MOST_ROWS)).collect();
        let design = self.design.select(&some);
        some.shuffle(&mut stream(0, 2));
        let (shuffled, before) = (self.design.select(&some), fits.predict(&design, self.monitor)?);
        let moved = |column: usize| {
            let mut changed = design.clone();
            changed.inputs[column] = shuffled.inputs[column].clone();
            let after = fits.predict(&changed, self.monitor)?;
            let squares =
                |at| sum_pairs(before.column(at), after.column(at), |a, b| (a - b) * (a - b));
            Ok((0..before.width()).map(squares).sum::<f64>() / some.len() as f64)
        };
        (0..design.inputs.len()).map(moved).collect()
    }
}
