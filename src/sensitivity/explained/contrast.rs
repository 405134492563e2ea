//! What some columns add to all the others.
//!
//! The mean of y given the others is that of the full fit, over draws of the columns given the others.
//! That needs no fresh fit of y, and most of the learner's error cancels in the comparison.

use super::cross_fit::{Averaged, CrossFit};
use super::donors::Matches;
use super::evidence::pvalue;
use super::sample::FoldedSample;
use super::share::ExplainedShare;
use crate::base::{Monitor, Result, Warning};
use crate::numeric::sums::sum;
use crate::regress::folds::FOLDS;

/// Columns are matched only if shuffling them harms the fit with this p-value. Few others would be
/// found, and matching costs three fits.
const WORTH_MATCHING: f64 = 0.05;
/// With a smaller share of y's variance left, a ratio of losses mostly compares the errors of two fits.
const NEARLY_DETERMINED: f64 = 1e-3;
/// The same for its law, whose loss falls only as the square root of that.
const NEARLY_DETERMINED_LAW: f64 = 0.02;

/// The fits of y on all columns.
pub(super) struct FullFit<'a> {
    sample: &'a FoldedSample,
    all: CrossFit<'a>,
    half: CrossFit<'a>,
    shuffles: Matches,
    monitor: &'a Monitor,
}

pub(super) struct Contrast {
    pub share: ExplainedShare,
    /// The p-value for the fit having no use for the columns, though others might stand in for them.
    pub reliance: f64,
    pub warning: Option<Warning>,
}

impl<'a> FullFit<'a> {
    /// The steps of progress that this, and a refit, each report.
    pub const STEPS: usize = 2 * FOLDS;

    pub fn new(sample: &'a FoldedSample, monitor: &'a Monitor) -> Result<Self> {
        let all = CrossFit::new(sample, &sample.inputs, monitor)?;
        let half = all.halved(monitor)?;
        Ok(Self { sample, all, half, shuffles: Matches::at_random(sample), monitor })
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

    /// What some ascending `columns` add. With `refit`, y is also fitted without them, in case donors
    /// do not match in all that matters.
    pub fn contrast(&self, columns: &[usize], refit: bool) -> Result<Contrast> {
        let Self { sample, all, half, shuffles, monitor } = self;
        let (clusters, others) = (&sample.clusters, sample.inputs.without(columns));
        if sample.inputs.only(columns).is_empty() || !all.reads(columns) {
            let (share, warning) = (ExplainedShare::nothing(clusters), self.doubt(&all.losses));
            return Ok(Contrast { share, reliance: 1.0, warning });
        }
        let fit = || CrossFit::new(sample, &others, monitor);
        let finish = |without: [&[f64]; 2], pvalue: f64, reliance: f64| {
            let losses = ([&all.losses, without[0]], [&half.losses, without[1]]);
            let share = ExplainedShare::new(losses.0, losses.1, pvalue, clusters)?;
            Ok(Contrast { share, reliance, warning: self.doubt(without[0]) })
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
            let share = ExplainedShare::new(losses, losses, 1.0, clusters)?;
            return Ok(Contrast { share, reliance, warning: self.doubt(&all.losses) });
        }

        let summary = self.summary(columns)?;
        let donors = Matches::new(sample, &summary, &others.clone().built_in(), monitor)?;
        let averaged = all.averaged(columns, &donors, monitor)?;
        let refit = refit.then(fit).transpose()?;
        let pvalue = pvalue(sample, all, &averaged, refit.as_ref())?;
        // Either loss is too high by its own error, so the lower is the better.
        match refit.filter(|refit| sum(&refit.losses) < sum(&averaged.losses)) {
            Some(refit) => {
                finish([&refit.losses, &refit.halved(monitor)?.losses], pvalue, reliance)
            }
            None => {
                let early = half.averaged(columns, &donors, monitor)?;
                finish([&averaged.losses, &early.losses], pvalue, reliance)
            }
        }
    }

    fn doubt(&self, losses: &[f64]) -> Option<Warning> {
        let total: f64 = self.sample.aspects.iter().map(|aspect| aspect.weight).sum();
        let unexplained = (sum(losses) / (total * losses.len() as f64)).max(0.0);
        let is_law = self.sample.aspects.iter().any(|aspect| aspect.is_law());
        (unexplained < if is_law { NEARLY_DETERMINED_LAW } else { NEARLY_DETERMINED })
            .then_some(Warning::NearlyDetermined { unexplained })
    }
}
