//! What some columns add to all the others.
//!
//! The mean of y given the others is that of the full fit, over draws of the columns given the others.
//! That needs no fresh fit of y, and most of the learner's error cancels in the comparison.

use super::cross_fit::{Averaged, CrossFit};
use super::donors::Matches;
use super::evidence::pvalue;
use super::outcome::Aspect;
use super::sample::FoldedSample;
use super::share::{EVIDENCE, ExplainedShare};
use crate::base::{Monitor, Result};
use crate::data::gather;
use crate::numeric::sums::sum;
use crate::regress::Inputs;
use crate::regress::folds::{FOLDS, Training};

/// Columns are matched only if shuffling them harms the fit with this p-value. Few others would be
/// found, and matching costs three fits.
const WORTH_MATCHING: f64 = 0.05;
/// With a smaller share of y's variance left, a ratio of losses mostly compares the errors of two fits.
const NEARLY_DETERMINED: f64 = 1e-3;
/// The same for its law, whose loss falls only as the square root of that.
const NEARLY_DETERMINED_LAW: f64 = 0.02;
/// The same for classes, where the rows near a boundary stay in doubt (`obesity`).
const NEARLY_DETERMINED_CLASS: f64 = 0.05;
/// Up to this share may be only the error of a fit, if columns that add nothing remove it.
const MOSTLY_DETERMINED: f64 = 0.2;
/// Donors mislead if a fit without the columns has less than this share of their loss.
const MISLED: f64 = 0.8;

/// When y is also fitted without the columns, in case donors do not match in all that matters (`circle`).
#[derive(Clone, Copy)]
pub(super) enum Refit {
    Always,
    /// If the columns seem to add something, and a trial on one fold beats the donors.
    IfMisled,
}

/// The fits of y on all columns.
pub(super) struct FullFit<'a> {
    sample: &'a FoldedSample,
    all: CrossFit<'a>,
    half: CrossFit<'a>,
    shuffles: Matches,
    /// y is nearly determined if less of its variation is left.
    least_left: f64,
    monitor: &'a Monitor,
}

pub(super) struct Contrast {
    pub share: ExplainedShare,
    /// The p-value for the fit having no use for the columns, though others might stand in for them.
    pub reliance: f64,
    /// The share of y's variation that the other columns leave.
    pub unexplained: f64,
}

impl<'a> FullFit<'a> {
    /// The steps of progress that this, and a refit, each report.
    pub const STEPS: usize = 2 * FOLDS;

    pub fn new(sample: &'a FoldedSample, monitor: &'a Monitor) -> Result<Self> {
        let all = CrossFit::new(sample, &sample.inputs, monitor)?;
        let half = all.halved(monitor)?;
        let least_left = sample.aspects.iter().map(nearly_determined).fold(0.0, f64::max);
        Ok(Self { sample, all, half, shuffles: Matches::at_random(sample), least_left, monitor })
    }

    /// One number for each row that stands for some ascending `columns`.
    pub fn summary(&self, columns: &[usize]) -> Result<Vec<f64>> {
        let scores = self.sample.inputs.only(columns).as_scores();
        scores.map_or_else(|| self.all.effect(columns, self.monitor), Ok)
    }

    /// [`Contrast::reliance`] for some ascending `columns`.
    pub fn reliance(&self, columns: &[usize]) -> Result<f64> {
        let shuffled = self.all.averaged(columns, &self.shuffles, self.monitor)?;
        pvalue(self.sample, &self.all, &shuffled, None)
    }

    /// The largest share that the fit may miss altogether.
    pub fn unseen(&self) -> f64 {
        self.sample.unseen
    }

    /// What some ascending `columns` add.
    pub fn contrast(&self, columns: &[usize], refit: Refit) -> Result<Contrast> {
        let Self { sample, all, half, shuffles, monitor, .. } = self;
        let others = sample.inputs.without(columns);
        if sample.inputs.only(columns).is_empty() || !all.reads(columns) {
            let (share, unexplained) = (ExplainedShare::nothing(sample), self.left(&all.losses));
            return Ok(Contrast { share, reliance: 1.0, unexplained });
        }
        // Only work that is certain counts as progress.
        let progress = match refit {
            Refit::Always => (*monitor).clone(),
            Refit::IfMisled => monitor.quiet(),
        };
        let fit = || CrossFit::new(sample, &others, &progress);
        let finish = |without: [&[f64]; 2], pvalue: f64, reliance: f64| {
            let losses = ([&all.losses, without[0]], [&half.losses, without[1]]);
            let share = ExplainedShare::new(losses.0, losses.1, pvalue, sample)?;
            Ok(Contrast { share, reliance, unexplained: self.left(without[0]) })
        };
        if others.is_empty() {
            let constant = fit()?;
            let pvalue = pvalue(sample, all, &Averaged::of(&constant), Some(&constant))?;
            return finish([&constant.losses; 2], pvalue, pvalue);
        }

        let shuffled = all.averaged(columns, shuffles, monitor)?;
        let reliance = pvalue(sample, all, &shuffled, None)?;
        if reliance > WORTH_MATCHING {
            let losses = [&all.losses[..], &shuffled.losses];
            let share = ExplainedShare::new(losses, losses, 1.0, sample)?;
            return Ok(Contrast { share, reliance, unexplained: self.left(&all.losses) });
        }

        let summary = self.summary(columns)?;
        let donors = Matches::new(sample, &summary, &others.clone().built_in(), monitor)?;
        let averaged = all.averaged(columns, &donors, monitor)?;
        let is_needed = match refit {
            Refit::Always => true,
            Refit::IfMisled => {
                pvalue(sample, all, &averaged, None)? <= EVIDENCE
                    && self.is_misled(&averaged, &others)?
            }
        };
        let refit = is_needed.then(fit).transpose()?;
        let pvalue = pvalue(sample, all, &averaged, refit.as_ref())?;
        // Either loss is too high by its own error, so the lower is the better.
        match refit.filter(|refit| sum(&refit.losses) < sum(&averaged.losses)) {
            Some(refit) => {
                finish([&refit.losses, &refit.halved(&progress)?.losses], pvalue, reliance)
            }
            None => {
                let early = half.averaged(columns, &donors, monitor)?;
                finish([&averaged.losses, &early.losses], pvalue, reliance)
            }
        }
    }

    /// Whether a fit on the `others` clearly beats the `averaged` full fit, in the fold where that loses
    /// most. Folds differ in which of two stand-ins their fits rely on.
    fn is_misled(&self, averaged: &Averaged, others: &Inputs) -> Result<bool> {
        let FoldedSample { aspects, folds, .. } = self.sample;
        let harm = |&fold: &usize| {
            sum(&averaged.losses[folds.rows(fold)]) - sum(&self.all.losses[folds.rows(fold)])
        };
        let fold = (0..FOLDS).max_by(|a, b| harm(a).total_cmp(&harm(b))).unwrap_or(0);
        let training = folds.gather(Training::All.folds(fold));
        let (known, held_out) = (others.select(&training), others.select(&folds.gather([fold])));
        let (mut refitted, mut borrowed) = (0.0, 0.0);
        for (aspect, predictions) in aspects.iter().zip(&averaged.predictions) {
            let loss = |means: &[f64]| {
                let pairs = aspect.target[folds.rows(fold)].iter().zip(means);
                aspect.weight * pairs.map(|(value, mean)| (value - mean).powi(2)).sum::<f64>()
            };
            let (fit, _) = known.fit(&gather(&aspect.target, &training), self.monitor)?;
            refitted += loss(&held_out.predict(&fit, self.monitor)?);
            borrowed += loss(&predictions[0][folds.rows(fold)]);
        }
        Ok(refitted < MISLED * borrowed)
    }

    /// Whether the other columns nearly determine y, given the `confirmed` share of a `contrast`.
    pub fn is_determined(&self, contrast: &Contrast, confirmed: &ExplainedShare) -> bool {
        let adds_nothing = confirmed.pvalue > EVIDENCE && contrast.unexplained < MOSTLY_DETERMINED;
        contrast.unexplained < self.least_left
            || (adds_nothing && self.left(&self.all.losses) < self.least_left)
    }

    /// The share of y's variation that some `losses` make up.
    fn left(&self, losses: &[f64]) -> f64 {
        let total: f64 = self.sample.aspects.iter().map(|aspect| aspect.weight).sum();
        (sum(losses) / (total * losses.len() as f64)).max(0.0)
    }
}

fn nearly_determined(aspect: &Aspect) -> f64 {
    match (aspect.is_law(), aspect.is_class()) {
        (true, _) => NEARLY_DETERMINED_LAW,
        (_, true) => NEARLY_DETERMINED_CLASS,
        _ => NEARLY_DETERMINED,
    }
}
