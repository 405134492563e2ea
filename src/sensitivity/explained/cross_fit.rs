//! The law of y given some columns, learnt for each fold from the others.
//!
//! The learner fits each aspect's target and, where the whole law matters, the size of its residuals.
//! A calibration turns those two predictions into the means of all the features.

use rand::RngExt;

use super::donors::Matches;
use super::outcome::Aspect;
use super::sample::FoldedSample;
use crate::base::{Monitor, Result, stream};
use crate::data::gather;
use crate::numeric::chunks::map_jobs;
use crate::numeric::sums::{dot, sum};
use crate::regress::folds::{FOLDS, Training};
use crate::regress::{Calibration, Inputs, MeanFit};

/// The mean of an aspect's target at each row, and then its spread if that matters.
pub(super) type Predictions = Vec<Vec<f64>>;

pub(super) struct CrossFit<'a> {
    sample: &'a FoldedSample,
    inputs: Inputs,
    is_thinned: bool,
    /// The rows of each fold.
    held_out: Vec<Inputs>,
    /// By fold, aspect and prediction.
    fits: Vec<Vec<Vec<MeanFit>>>,
    calibrations: Vec<Calibration>,
    /// By aspect.
    pub predictions: Vec<Predictions>,
    /// Each row's squared error, over all features.
    pub losses: Vec<f64>,
}

/// What a fit predicts on average when some columns are redrawn.
pub(super) struct Averaged {
    pub predictions: Vec<Predictions>,
    /// The variance of each of those averages, which comes from having few draws.
    pub variances: Vec<Predictions>,
    /// Each row's squared error, less that variance.
    pub losses: Vec<f64>,
}

impl Averaged {
    /// With nothing redrawn.
    pub fn of(CrossFit { predictions, losses, .. }: &CrossFit) -> Self {
        let zeros = |own: &Predictions| vec![vec![0.0; losses.len()]; own.len()];
        Self {
            predictions: predictions.clone(),
            variances: predictions.iter().map(zeros).collect(),
            losses: losses.clone(),
        }
    }
}

impl<'a> CrossFit<'a> {
    /// The fit on all training rows.
    ///
    /// A learner takes the rows of a cluster for independent evidence, and so follows the noise of whole
    /// clusters. Fits on one row of each do not, so their average is used if it predicts better.
    pub fn new(sample: &'a FoldedSample, inputs: &Inputs, monitor: &Monitor) -> Result<Self> {
        let plain = Self::fit(sample, inputs, Training::All, false, monitor)?;
        if sample.clusters.count() == sample.rows || inputs.is_empty() {
            return Ok(plain);
        }
        let thinned = Self::fit(sample, inputs, Training::All, true, &monitor.quiet())?;
        Ok(if sum(&thinned.losses) < sum(&plain.losses) { thinned } else { plain })
    }

    /// The same kind of fit on half of the training rows.
    pub fn halved(&self, monitor: &Monitor) -> Result<Self> {
        Self::fit(self.sample, &self.inputs, Training::Half, self.is_thinned, monitor)
    }

    fn fit(
        sample: &'a FoldedSample,
        inputs: &Inputs,
        training: Training,
        is_thinned: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let FoldedSample { aspects, folds, .. } = sample;
        let held_out = Vec::from_iter((0..FOLDS).map(|fold| inputs.select(&folds.gather([fold]))));
        let fit_fold = |fold: usize| {
            let rows = folds.gather(training.folds(fold));
            let known = inputs.select(&rows);
            let codes = sample.clusters.codes().filter(|_| is_thinned);
            let subsets = codes.map(|codes| one_row_each(&gather(codes, &rows)));
            let learn = |target: &[f64]| match &subsets {
                Some(subsets) => known.fit_average(target, subsets, monitor),
                None => known.fit(target, monitor),
            };
            let fit = |aspect: &Aspect| {
                let (mean, residuals) = learn(&gather(&aspect.target, &rows))?;
                let sizes = Vec::from_iter(residuals.into_iter().map(f64::abs));
                let spread = aspect.is_law().then(|| learn(&sizes)).transpose()?;
                Ok([mean].into_iter().chain(spread.map(|fit| fit.0)).collect())
            };
            let fits = aspects.iter().map(fit).collect::<Result<Vec<Vec<_>>>>()?;
            monitor.advance(1).map(|()| fits)
        };
        let fits: Vec<_> =
            map_jobs(FOLDS, inputs.job_size(), fit_fold).into_iter().collect::<Result<_>>()?;
        let (mut predictions, mut calibrations) = (Vec::new(), Vec::new());
        let mut losses = vec![0.0; sample.rows];
        for (at, aspect) in aspects.iter().enumerate() {
            let mut own = vec![Vec::new(); fits[0][at].len()];
            for (held_out, fits) in held_out.iter().zip(&fits) {
                for (own, fit) in own.iter_mut().zip(&fits[at]) {
                    own.extend(held_out.predict(fit, monitor)?);
                }
            }
            // A target that is its own feature needs only a correction to its prediction.
            let features = |row: usize, out: &mut [f64]| {
                aspect.features(row, out);
                out[0] -= if aspect.is_law() { 0.0 } else { own[0][row] };
            };
            let calibration = Calibration::new(&own, aspect.width(), features, folds, training);
            let mut errors = RowLosses::new(aspect, &calibration);
            for fold in 0..FOLDS {
                monitor.check()?;
                for row in folds.rows(fold) {
                    losses[row] += errors.loss(fold, row, std::slice::from_ref(&own), row);
                }
            }
            predictions.push(own);
            calibrations.push(calibration);
        }
        let inputs = inputs.clone();
        Ok(Self { sample, inputs, is_thinned, held_out, fits, calibrations, predictions, losses })
    }

    /// Whether any of some `columns` may move a prediction.
    pub fn reads(&self, columns: &[usize]) -> bool {
        self.fits.iter().flatten().flatten().any(|fit| fit.reads(columns))
    }

    /// Averages over the values that each row's `donors` have in some `columns`.
    pub fn averaged(
        &self,
        columns: &[usize],
        donors: &Matches,
        monitor: &Monitor,
    ) -> Result<Averaged> {
        let FoldedSample { aspects, folds, inputs, .. } = self.sample;
        let mut averaged = Averaged::of(self);
        let matched = (0..self.sample.rows).filter(|&row| donors.is_matched[row]);
        matched.for_each(|row| averaged.losses[row] = 0.0);
        let (block, count) = (inputs.only(columns), donors.draws.len() as f64);
        for fold in 0..FOLDS {
            let (rows, mut redrawn) = (folds.rows(fold), self.held_out[fold].clone());
            let blocks = donors.draws.iter().map(|donors| block.select(&donors[rows.clone()]));
            let blocks = Vec::from_iter(blocks);
            for (at, aspect) in aspects.iter().enumerate() {
                let draw = |block: &Inputs| {
                    redrawn.overlay(block);
                    let fits = self.fits[fold][at].iter().zip(&self.predictions[at]);
                    let predict = |(fit, own): (&MeanFit, &Vec<f64>)| match fit.reads(columns) {
                        true => redrawn.predict(fit, monitor),
                        false => Ok(own[rows.clone()].to_vec()),
                    };
                    fits.map(predict).collect()
                };
                let draws = blocks.iter().map(draw).collect::<Result<Vec<Predictions>>>()?;
                let mut errors = RowLosses::new(aspect, &self.calibrations[at]);
                for (place, row) in rows.clone().enumerate().filter(|row| donors.is_matched[row.1])
                {
                    averaged.losses[row] += errors.loss(fold, row, &draws, place);
                    for (kind, own) in self.predictions[at].iter().enumerate() {
                        // Differences keep a prediction that never moves exactly as it is.
                        let moves = draws.iter().map(|draw| draw[kind][place] - own[row]);
                        let shift = moves.clone().sum::<f64>() / count;
                        let squares: f64 = moves.map(|moved| (moved - shift).powi(2)).sum();
                        averaged.predictions[at][kind][row] += shift;
                        averaged.variances[at][kind][row] = squares / (count * (count - 1.0));
                    }
                }
            }
        }
        Ok(averaged)
    }

    /// What the fits make of some `columns` at each row, with the others held at a few fixed rows.
    pub fn effect(&self, columns: &[usize], monitor: &Monitor) -> Result<Vec<f64>> {
        let FoldedSample { folds, inputs, .. } = self.sample;
        let mut effect = vec![0.0; self.sample.rows];
        for (fold, fits) in self.fits.iter().enumerate() {
            let mut fixed = inputs.select(&vec![folds.rows(fold).start as u32; self.sample.rows]);
            fixed.overlay(&inputs.only(columns));
            // Unequal weights, as the effects on all classes add up to nothing.
            for (fit, divisor) in fits.iter().flatten().zip(1_u32..) {
                if fit.reads(columns) {
                    let pairs = effect.iter_mut().zip(fixed.predict(fit, monitor)?);
                    pairs.for_each(|(effect, value)| *effect += value / f64::from(divisor).sqrt());
                }
            }
        }
        Ok(effect)
    }
}

/// A few random choices of one row from each run of equal `codes`.
fn one_row_each(codes: &[u32]) -> Vec<Vec<u32>> {
    const CHOICES: usize = 8;
    let (mut subsets, mut rng, mut start) = (vec![Vec::new(); CHOICES], stream(0, 5), 0);
    for cluster in codes.chunk_by(|a, b| a == b) {
        let end = start + cluster.len() as u32;
        subsets.iter_mut().for_each(|subset| subset.push(rng.random_range(start..end)));
        start = end;
    }
    subsets
}

/// The errors of one aspect's calibrated predictions.
struct RowLosses<'a> {
    aspect: &'a Aspect,
    calibration: &'a Calibration,
    buffers: [Vec<f64>; 3],
}

impl<'a> RowLosses<'a> {
    fn new(aspect: &'a Aspect, calibration: &'a Calibration) -> Self {
        Self { aspect, calibration, buffers: std::array::from_fn(|_| vec![0.0; aspect.width()]) }
    }

    /// The squared error at a `row`, whose predictions are at `place` in the `draws`. Of several draws it
    /// is the mean product of two different ones' errors, which is unbiased for that of their mean.
    fn loss(&mut self, fold: usize, row: usize, draws: &[Predictions], place: usize) -> f64 {
        let ([features, mean, total], count) = (&mut self.buffers, draws.len() as f64);
        self.aspect.features(row, features);
        total.fill(0.0);
        let mut products = 0.0;
        for draw in draws {
            self.calibration.mean(fold, draw, place, mean);
            mean[0] += if self.aspect.is_law() { 0.0 } else { draw[0][place] };
            mean.iter_mut().zip(&*features).for_each(|(mean, feature)| *mean -= feature);
            products += dot(mean, if draws.len() == 1 { mean } else { total });
            total.iter_mut().zip(&*mean).for_each(|(total, error)| *total += error);
        }
        self.aspect.weight * products / (count * (count - 1.0) / 2.0).max(1.0)
    }
}
