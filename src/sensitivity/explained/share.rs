//! A share of y's variation, from held-out losses with and without some columns.
//!
//! The ratio of the two losses includes the learner's own error. If that falls as 1/n, the step from
//! fits on half of the training rows to fits on all of them equals what remains, so that step is taken
//! once more (Richardson's extrapolation). The interval reaches from no such step to several.

use super::sample::FoldedSample;
use crate::base::Result;
use crate::infer::{Scores, student_quantile};

/// The steps that remain if the error falls as 1/√n, as that of trees may (`steps`).
const MOST_STEPS: f64 = 2.4;
/// A larger p-value is no evidence for a share.
pub(super) const EVIDENCE: f64 = 0.05;
/// A large share with a p-value above this is set to 0. No column that the usual q-value of 0.1 selects is.
const OVERRULED: f64 = 0.1;
/// The thresholds and knots cannot tell a smaller unexplained share from none (`identity`).
const RESOLUTION: f64 = 0.01;
/// A smaller loss is rounding, as that of y alone is about 1.
pub(super) const NEGLIGIBLE: f64 = 1e-12;

/// The share of what other columns leave unexplained in y that some columns explain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExplainedShare {
    /// The estimate, from 0 to 1. It is 0 if the fits find a large share but the p-value is above 0.1.
    pub value: f64,
    /// Its standard error, which leaves out the error of the learner.
    pub standard_error: f64,
    /// The p-value for a true share of 0. It is 1 if the fit has no use for the columns.
    pub pvalue: f64,
    /// The least and greatest estimate that the error of the learner allows.
    pub range: (f64, f64),
    /// The degrees of freedom of the standard error.
    pub degrees: f64,
}

impl ExplainedShare {
    /// Of columns that no fit reads.
    pub(super) fn nothing(sample: &FoldedSample) -> Self {
        let (range, degrees) = ((0.0, sample.unseen), sample.clusters.count() as f64 - 1.0);
        Self { value: 0.0, standard_error: 0.0, pvalue: 1.0, range, degrees }
    }

    /// With the `pvalue` of another test. A share above `unseen` would have been seen, so without evidence
    /// it is taken for the error of the fits. The interval keeps its upper end, in case the test missed it.
    pub(super) fn judged(self, pvalue: f64, unseen: f64) -> Self {
        let pvalue = self.pvalue.max(pvalue);
        match pvalue > OVERRULED && self.value > unseen {
            true => Self { value: 0.0, pvalue, range: (0.0, self.range.1), ..self },
            false => Self { pvalue, ..self },
        }
    }

    /// From the rows' losses with and without the columns, after training on `all` rows and on `half`.
    pub(super) fn new(
        all: [&[f64]; 2],
        half: [&[f64]; 2],
        pvalue: f64,
        sample: &FoldedSample,
    ) -> Result<Self> {
        let clusters = &sample.clusters;
        let log_ratio = |[with, without]: [&[f64]; 2]| {
            let losses = [&Scores::of(with, clusters)?, &Scores::of(without, clusters)?];
            Scores::combine(losses, |[with, without]| {
                libm::log(with.max(NEGLIGIBLE) / without.max(NEGLIGIBLE))
            })
        };
        let (all, half) = (log_ratio(all)?, log_ratio(half)?);
        let after = |steps: f64| {
            let share = |[all, half]: [f64; 2]| {
                // A step can at most double a share or undo it, so one near 0 stays there.
                let most = (-all).max(0.0);
                let step = (all - half).clamp(-most, most);
                -libm::expm1(all + steps * step)
            };
            Scores::combine([&all, &half], share).map(|share| share.estimate())
        };
        let (plain, estimate, far) = (after(0.0)?.value, after(1.0)?, after(MOST_STEPS)?.value);
        let (nothing, most) = (Self::nothing(sample), plain.max(far).max(0.0));
        Ok(Self {
            value: estimate.value.max(0.0),
            standard_error: estimate.standard_error,
            pvalue,
            range: (plain.min(far), most + (1.0 - most) * sample.unseen),
            ..nothing
        })
    }

    /// The two-sided interval, within [0, 1]. It starts at 0 unless the p-value rules that out.
    pub fn confidence_interval(&self, confidence_level: f64) -> Result<(f64, f64)> {
        let margin = student_quantile(confidence_level, self.degrees)? * self.standard_error;
        let is_positive = self.pvalue <= 1.0 - confidence_level;
        let low = if is_positive { (self.range.0 - margin).max(0.0) } else { 0.0 };
        let high = self.range.1 + margin;
        Ok((low, if high > 1.0 - RESOLUTION { 1.0 } else { high }))
    }
}
