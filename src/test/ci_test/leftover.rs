//! Allowing for what the fits of x and of y both missed.
//!
//! That part is nearly the same in a row and in its neighbours in `given`, while the noise is not. So
//! the products of x's residuals with the neighbours' y estimate the bias, as they do in ξ itself.
//! They also add noise, and see only a share of the bias. So the bias gets a normal prior, whose scale
//! comes from the same agreement between neighbours. Its posterior mean is subtracted, and its
//! posterior variance is added to that of every product.
//!
//! Sizes here are in standard errors of a correlation. Under independence, products of different
//! rows are uncorrelated with those that are tested, so choosing by them does not bias the test.

use super::correction::{Correction, subtract};
use super::features::Features;
use super::tight::MOST_UNSEEN;
use crate::data::clusters::Clusters;
use crate::numeric::chunks::{Columns, map_jobs};
use crate::numeric::sums::{dot, sum_pairs};
use crate::regress::metric::Similarities;
use crate::regress::smoother::Smoother;

/// By how many standard errors neighbours must agree before the test pays for it.
const SURE: f64 = 2.0;
/// The distance was chosen to make each side agree with its own neighbours, which noise does by about this
/// many standard errors. Correlated sides pass that on to each other (`strong dependence`).
const OPTIMISM: f64 = 2.0;
/// The prior variance is this multiple of the agreement before the weak terms and the trees, times that
/// after them. The first says that there is something rough, and the second that some of it is left; it
/// counts as at least `LEAST_SEEN` standard errors (`flights`).
const PRIOR_SCALE: f64 = 2.3;
const LEAST_SEEN: f64 = 0.4;
/// The correction averages about five neighbours. Fewer are noisier, and more are farther away.
const NEIGHBOR_NOISE: f64 = 0.2;
/// Neighbours are taken to see at least this share of the bias. What the correction adds for the rest
/// is uncertain by `EXTRAPOLATION_ERROR` of itself (`storms`).
const LEAST_SHARE: f64 = 0.45;
const EXTRAPOLATION_ERROR: f64 = 0.4;
/// Trees find only a part of a rough effect, and about this much again is left (`any flag`).
const UNSEEN_PER_FOUND: f64 = 0.7;
/// If each side is rough, they may share a bias of this variance without showing it (`diamonds`).
const MOST_UNSHARED: f64 = 0.8;

/// A column of residuals.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub side: usize,
    /// The caller's column, if these residuals stand for its first feature.
    pub column: Option<usize>,
    pub is_continuous: bool,
}

/// The evidence on what the fits missed.
pub(super) struct Leftover {
    pub origins: Vec<Origin>,
    /// What the strongest terms of the basis leave. The whole basis and the trees fit some noise, which
    /// makes neighbours disagree and hides what is left.
    pub residuals: Columns,
    /// The trees' fits of those.
    pub trees: Columns,
    pub similarities: Option<Similarities>,
    /// How far, from 0 to 1, the effects of `given` spread over too many columns for rows to be near.
    pub blindness: f64,
}

/// A residual of each side, and the features that stand for them.
#[derive(Clone, Copy)]
struct TestedPair {
    residuals: [usize; 2],
    features: [usize; 2],
}

/// What is known of the bias before the nearest neighbours are asked.
#[derive(Default)]
struct Prior {
    variance: f64,
    /// How much of it all the neighbours show.
    seen: f64,
    /// The variance of a further bias, which they are too far apart to show.
    unshared: f64,
}

impl Leftover {
    /// How to correct the features of one side, and the variance of the bias that then remains.
    pub fn assess(
        &self,
        features: &Features,
        clusters: &Clusters,
    ) -> (Option<Correction<'_>>, f64) {
        let (pairs, rows) = (self.pairs(features), self.residuals.rows);
        let smoother = |noise: f64| Smoother::new(self.similarities.as_ref()?, rows, noise);
        let wide = smoother(0.0);
        let Prior { variance, seen, unshared } = wide
            .as_ref()
            .map_or(Prior::default(), |wide| self.prior(&pairs, features, wide, clusters));
        let near = if variance > 0.0 { smoother(NEIGHBOR_NOISE) } else { None };
        let found = self.unseen(&pairs, features, near.as_ref().or(wide.as_ref()));
        let unseen =
            (UNSEEN_PER_FOUND * found).powi(2).min(MOST_UNSEEN.powi(2) * clusters.count() as f64)
                + unshared;
        let Some(smoother) = near else { return (None, unseen) };
        // The share of the bias that the neighbours see. The fits have taken the smoothest part.
        let share = smoother.closeness.powi(2).max(LEAST_SHARE);
        let strength = share * variance / (share * share * variance + smoother.noise);
        let kept = (1.0 - strength * share).powi(2) * variance;
        let doubt = (EXTRAPOLATION_ERROR * (strength - 1.0).max(0.0) * seen).powi(2);
        (Some(Correction { smoother, strength }), kept + doubt + unseen)
    }

    fn pairs(&self, features: &Features) -> Vec<TestedPair> {
        let [x, y] = [0, 1].map(|side| {
            let firsts = features.sides[side].iter().filter(|feature| feature.is_first);
            let find = |column: usize| {
                self.origins.iter().position(|at| (at.side, at.column) == (side, Some(column)))
            };
            Vec::from_iter(
                firsts.filter_map(|feature| Some((find(feature.source)?, feature.position))),
            )
        });
        let pair = |x: &(usize, usize), y: &(usize, usize)| TestedPair {
            residuals: [x.0, y.0],
            features: [x.1, y.1],
        };
        x.iter().flat_map(|x| y.iter().map(move |y| pair(x, y))).collect()
    }

    /// That of the pair whose bias may be largest.
    fn prior(
        &self,
        pairs: &[TestedPair],
        features: &Features,
        smoother: &Smoother,
        clusters: &Clusters,
    ) -> Prior {
        let before = agreements(
            &self.residuals,
            pairs.iter().map(|pair| pair.residuals),
            smoother,
            clusters,
        );
        let after = agreements(
            &features.values,
            pairs.iter().map(|pair| pair.features),
            smoother,
            clusters,
        );
        let bar = (SURE.powi(2) + 2.0 * libm::log(pairs.len() as f64)).sqrt();
        // A distance under which few rows have neighbours was most likely fitted to noise
        // (`order statistics of some columns`).
        let concentration =
            libm::log(dot(&smoother.degrees, &smoother.degrees) / self.residuals.rows as f64);
        // A fit passes some of each row's noise to its neighbours with the sign reversed. So a true
        // dependence shows among them too, by up to about this share of itself (`pairs`).
        let inflation = features.inflation.column(0);
        let echo = 1.5
            * (inflation.len() as f64 / sum_pairs(inflation, inflation, |a, b| 1.0 / (a * b))
                - 1.0);
        let each = before.into_iter().zip(after).zip(pairs).map(
            |(([before, error], [after, _]), pair)| {
                let [x, y] = pair.features.map(|at| features.values.column(at));
                let opposed = (-before.signum() * dot(x, y)).max(0.0) / (x.len() as f64).sqrt();
                let [a, b] = pair.residuals.map(|at| self.residuals.column(at));
                let correlation = dot(a, b).abs() / (dot(a, a) * dot(b, b)).sqrt().max(1e-20);
                let bar = bar * correlation.hypot(1.0) + OPTIMISM * correlation + concentration;
                let sure = (before.abs() - bar * error - echo * opposed).max(0.0);
                let seen = (after * before.signum() - echo * opposed).max(0.0);
                (PRIOR_SCALE * sure * (seen + LEAST_SEEN * error), seen)
            },
        );
        let (variance, seen) =
            each.fold((0.0, 0.0), |most, own| if own.0 > most.0 { own } else { most });
        let own = agreements(
            &self.residuals,
            (0..self.origins.len()).map(|at| [at, at]),
            smoother,
            clusters,
        );
        let [x, y] = [0, 1].map(|side| {
            let of_side = own.iter().zip(&self.origins).filter(|pair| pair.1.side == side);
            of_side.map(|([agreement, error], _)| agreement - bar * error).fold(0.0, f64::max)
        });
        let unshared = (1.0 - smoother.closeness) * (PRIOR_SCALE * x * y).min(MOST_UNSHARED);
        Prior { variance, seen, unshared }
    }

    /// The largest covariance of the trees' fits that comparing neighbours would not have removed.
    fn unseen(
        &self,
        pairs: &[TestedPair],
        features: &Features,
        smoother: Option<&Smoother>,
    ) -> f64 {
        let rows = self.trees.rows as f64;
        let left = |at: usize| {
            sum_pairs(self.residuals.column(at), self.trees.column(at), |r, t| (r - t) * (r - t))
        };
        let lefts =
            map_jobs(self.trees.width(), self.trees.rows, |at| (left(at) / rows).max(1e-20).sqrt());
        let mut trees = self.trees.clone();
        trees.for_each_mut(|at, fit| {
            // Trees also find the curve of a link, which the basis has since fitted in full (`binary panel`).
            let mut places =
                pairs.iter().flat_map(|pair| pair.residuals.into_iter().zip(pair.features));
            let position = places.find(|place| place.0 == at).map(|place| place.1);
            if let Some((_, taken)) = features.tree_fits.iter().find(|own| Some(own.0) == position)
            {
                fit.copy_from_slice(taken);
            }
            fit.iter_mut().for_each(|fit| *fit /= lefts[at]);
        });
        let mut rests = trees.clone();
        if let Some(smoother) = smoother {
            let correction = |at: usize, fit: &mut [f64]| {
                if self.origins[at].side == 0 && fit.iter().any(|&fit| fit != 0.0) {
                    subtract(smoother, 1.0, fit);
                }
            };
            rests.for_each_mut(correction);
        }
        let covariance = |&TestedPair { residuals: [x, y], .. }: &TestedPair| {
            dot(rests.column(x), trees.column(y)).abs()
        };
        pairs.iter().map(covariance).fold(0.0, f64::max) / rows.sqrt()
    }
}

/// For some `pairs` of columns a and b, Σ Kᵢⱼ·aᵢ·bⱼ and its standard error. Equal a's must be adjacent.
fn agreements(
    columns: &Columns,
    pairs: impl Iterator<Item = [usize; 2]>,
    smoother: &Smoother,
    clusters: &Clusters,
) -> Vec<[f64; 2]> {
    let (pairs, rows) = (Vec::from_iter(pairs), columns.rows as f64);
    let length = |values: &[f64]| dot(values, values).max(1e-20 * rows).sqrt();
    let of_run = |run: &[[usize; 2]]| {
        let a = columns.column(run[0][0]);
        let scale = rows.sqrt() / length(a);
        let around = smoother.sums(&Vec::from_iter(a.iter().map(|value| scale * value)));
        let agreement = |&[_, b]: &[usize; 2]| {
            let b = columns.column(b);
            // One coincidence of rare values is no evidence.
            let mut variance = sum_pairs(&around, b, |a, b| (a * b) * (a * b));
            if clusters.codes().is_some() {
                // Nor is one coincidence of two clusters (`thirty clusters`).
                let totals =
                    clusters.totals(&Vec::from_iter(around.iter().zip(b).map(|(a, b)| a * b)));
                variance = variance.max(totals.iter().map(|[total, _]| total * total).sum());
            }
            let observed = variance.sqrt() / length(b);
            [dot(&around, b) / length(b), observed.max(smoother.noise.sqrt())]
        };
        Vec::from_iter(run.iter().map(agreement))
    };
    pairs.chunk_by(|a, b| a[0] == b[0]).flat_map(of_run).collect()
}
