//! Tests of labels with many levels, which ask whether two rows of one level are alike on the other
//! side. They treat all levels alike, and with no `given` they are Pearson's χ² and the analysis of
//! variance, each under its permutation law.

use super::Dependence::{Monotone, Smooth};
use super::chi_square;
use super::combine::Part;
use super::features::{Feature, Features, SMOOTH};
use super::levels::Levels;
use super::rarity::Rarity;
use super::side::{FEW_LEVELS, Side};
use super::swapped::Partners;
use crate::base::Result;
use crate::data::variable::Factor;
use crate::infer::Pairs;
use crate::numeric::chunks::{Columns, map_jobs};
use crate::regress::basis::Basis;

/// With 1 for its indicators, a label of any size then weighs as much as one of [`FEW_LEVELS`].
const WEIGHT: f64 = (FEW_LEVELS - 2) as f64;
/// For a long-tailed label, the weight of its rarity's test beside that of all its levels.
const RARITY_WEIGHT: f64 = 0.5;

pub(super) struct Label {
    column: usize,
    pub factor: Factor,
}

pub(super) fn with_many_levels(side: &Side) -> Vec<Label> {
    let label = |column| Some(Label { column, factor: side.many_levels(column)?.clone() });
    (0..side.width()).filter_map(label).collect()
}

#[derive(Default)]
pub(super) struct ByLevel {
    pub parts: Vec<Part>,
    /// Whether the basis left a part of some label that the other side shares.
    pub is_confounded: bool,
}

pub(super) fn test(
    labels: &[Vec<Label>; 2],
    features: &Features,
    basis: &Basis<'_>,
) -> Result<ByLevel> {
    let mut tested = [Vec::new(), Vec::new()];
    // Their laws are for independent rows.
    for (tested, labels) in tested.iter_mut().zip(labels).filter(|_| basis.clusters.is_none()) {
        for label in labels {
            if let Some(levels) = Levels::new(&label.factor, features.inflation.column(0), basis)? {
                tested.push((levels, Rarity::new(&label.factor, basis)?));
            }
        }
    }
    if tested.iter().all(Vec::is_empty) {
        return Ok(ByLevel::default());
    }
    let (mut parts, partners) = (Vec::new(), Partners::new(basis));
    for side in (0..2).filter(|&side| !tested[side].is_empty()) {
        let is_plain = |feature: &Feature| {
            feature.order <= SMOOTH
                && labels[1 - side].iter().all(|label| label.column != feature.column)
        };
        let mut others: Vec<Feature> =
            features.sides[1 - side].iter().copied().filter(is_plain).collect();
        let key = |feature: &Feature| (feature.column, feature.order > 1);
        others.sort_by_key(key);
        for group in others.chunk_by(|a, b| key(a) == key(b)) {
            let kind = if group[0].order == 1 { Monotone } else { Smooth };
            let response = FeatureGroup::new(group, features, basis)?;
            let pvalues = map_jobs(tested[side].len(), features.values.rows, |at| {
                response.pvalue(&tested[side][at].0, &partners, features, basis)
            });
            for pvalue in pvalues {
                parts.push(Part { kind, weight: WEIGHT * group.len() as f64, pvalue: pvalue? });
            }
            let rarities = tested[side].iter().filter_map(|label| label.1.as_ref());
            for rarity in rarities.filter(|_| kind == Monotone) {
                for (at, other) in response.columns.iter().enumerate() {
                    parts.push(rarity_part(
                        rarity,
                        1.0,
                        rarity.pvalue(other, response.variances(at), features),
                    ));
                }
            }
        }
    }
    for (x, y) in tested[0].iter().flat_map(|x| tested[1].iter().map(move |y| (x, y))) {
        let is_x_smaller = x.0.factor.counts.len() < y.0.factor.counts.len();
        let (smaller, larger) = if is_x_smaller { (&x.0, &y.0) } else { (&y.0, &x.0) };
        let pvalue = chi_square::pvalue(larger, smaller, basis, &partners)?;
        parts.push(Part { kind: Monotone, weight: WEIGHT * WEIGHT, pvalue });
        if let (Some(x), Some(y)) = (&x.1, &y.1) {
            let variances = y.variances(basis)?;
            parts.push(rarity_part(
                x,
                WEIGHT * y.unevenness,
                x.pvalue(y.values(), variances.column(0), features),
            ));
        }
    }
    Ok(ByLevel { parts, is_confounded: partners.has_shown_bias.into_inner() })
}

/// `weight` is that of what the rarity was tested against.
fn rarity_part(rarity: &Rarity, weight: f64, pvalue: f64) -> Part {
    Part { kind: Monotone, weight: RARITY_WEIGHT * rarity.unevenness * WEIGHT * weight, pvalue }
}

/// Some features b of one column.
struct FeatureGroup<'a> {
    columns: Vec<&'a [f64]>,
    pairs: Pairs,
    /// The fit on `given` of each product bₖ·bₗ with l ≤ k, and how often it occurs in bbᵀ.
    covariances: Columns,
    multiplicities: Vec<f64>,
}

impl<'a> FeatureGroup<'a> {
    fn new(group: &[Feature], features: &'a Features, basis: &Basis<'_>) -> Result<Self> {
        let rows = features.values.rows;
        let columns: Vec<_> =
            group.iter().map(|feature| features.values.column(feature.position)).collect();
        let entries: Vec<_> = (0..group.len()).flat_map(|k| (0..=k).map(move |l| (k, l))).collect();
        let products = Columns::from_fn(rows, entries.len(), |at, out| {
            let factors = columns[entries[at].0].iter().zip(columns[entries[at].1]);
            out.iter_mut().zip(factors).for_each(|(out, (a, b))| *out = a * b);
        });
        let shapes = group.iter().map(|feature| features.shape(feature.position));
        Ok(Self {
            columns,
            pairs: Pairs::of_products(rows as f64, shapes),
            covariances: basis.fit(&products)?,
            multiplicities: entries.iter().map(|(k, l)| if k == l { 1.0 } else { 2.0 }).collect(),
        })
    }

    /// The fitted variance of one feature at each row.
    fn variances(&self, feature: usize) -> &[f64] {
        self.covariances.column(feature * (feature + 3) / 2)
    }

    fn pvalue(
        &self,
        levels: &Levels,
        partners: &Partners,
        features: &Features,
        basis: &Basis<'_>,
    ) -> Result<f64> {
        let statistic = |levels: &Levels| {
            self.columns.iter().map(|values| levels.statistic(values)).sum::<f64>()
        };
        let entries = self.multiplicities.iter().enumerate();
        let variance: f64 = entries
            .map(|(at, times)| times * levels.pair_sum(self.covariances.column(at), 2))
            .sum();
        let ratio = variance / (levels.squares() * self.columns.len() as f64);
        let tail = |statistic: f64| levels.pvalue(statistic, &self.pairs, levels.left, ratio);
        partners.pvalue(levels.factor, (statistic(levels), false), tail, |swapped| {
            Ok(Levels::new(swapped, features.inflation.column(0), basis)?
                .map_or(0.0, |levels| statistic(&levels)))
        })
    }
}
