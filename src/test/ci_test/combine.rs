//! Merging the p-values of the parts into one for each kind of dependence, and one in all.

use super::Dependence;
use crate::infer::cauchy_statistic;

/// One test. Its weight is relative to the others of its kind.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub kind: Dependence,
    pub weight: f64,
    pub pvalue: f64,
}

impl Dependence {
    /// In proportion to the share of the level that this kind is given.
    fn weight(self, has_clusters: bool) -> f64 {
        match self {
            // Clusters are seldom enough to show more than a slope (`thirty clusters`).
            Self::Monotone if has_clusters => 1.56,
            Self::Monotone => 0.56,
            Self::Smooth => 0.2,
            Self::YOscillates | Self::XOscillates => 0.05,
            Self::Varying => 0.09,
            Self::Local => 0.05,
        }
    }
}

/// Allowing for a bias of variance `doubt` drives the p-values of the parts that have none towards 1. There
/// they would count against the evidence of the others (`strong dependence`), so they are capped.
pub(super) fn cap(parts: &mut [Part], doubt: f64) {
    const LOWEST_CAP: f64 = 0.9;
    let cap = LOWEST_CAP + (1.0 - LOWEST_CAP) / (1.0 + doubt).powi(2);
    parts.iter_mut().for_each(|part| part.pvalue = part.pvalue.min(cap));
}

/// The evidence for one kind of dependence.
pub(super) struct Evidence {
    pub kind: Dependence,
    /// A standard Cauchy variable under independence.
    pub statistic: f64,
    /// Its part in the overall statistic.
    pub share: f64,
}

/// The evidence for each kind that has parts.
pub(super) fn by_kind(parts: &[Part], has_clusters: bool) -> Vec<Evidence> {
    let is_tested = |kind: &&Dependence| parts.iter().any(|part| part.kind == **kind);
    let kinds = || Dependence::ALL.iter().filter(is_tested);
    let total: f64 = kinds().map(|kind| kind.weight(has_clusters)).sum();
    let merge = |&kind: &Dependence| {
        let own = parts.iter().filter(|part| part.kind == kind);
        let statistic = cauchy_statistic(own.map(|part| (part.weight, part.pvalue)));
        Evidence { kind, statistic, share: statistic * kind.weight(has_clusters) / total }
    };
    kinds().map(merge).collect()
}
