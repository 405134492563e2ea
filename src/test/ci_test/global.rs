//! Tests that products of a feature of x and one of y have mean zero over all rows.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;

use super::Dependence;
use super::combine::Part;
use super::features::{Features, SMOOTH};
use super::rare::RareEvents;
use crate::base::Result;
use crate::base::memory::require_memory;
use crate::data::clusters::Clusters;
use crate::infer::sign_flips::{SignFlipLaw, Totals};
use crate::numeric::chunks::{CHUNK, Lane, Lanes, chunks, lane_matrix, reduce};
use crate::numeric::dense::mirror;
use crate::numeric::inner::add_lower;
use crate::numeric::simd::vectorized;
use crate::numeric::sums::{dot, sum, sum_pairs};
use crate::regress::basis::Basis;

/// A group's cost grows as the square of its size, so larger ones are split.
const LARGEST_GROUP: usize = 64;
/// Each group holds a scatter matrix until its pass over the rows is done.
const GROUPS_AT_ONCE: usize = 64;
/// How many pairs of leading features are multiplied by functions of `given`, if a few columns
/// make up each side.
const VARYING_PAIRS: usize = 4;

/// `weight` times two features, and perhaps a function of `given`.
#[derive(Clone, Copy)]
struct Product {
    features: [usize; 2],
    modifier: Option<usize>,
    weight: f64,
    /// What it adds to the weight of its group's p-value.
    share: f64,
}

/// The sums for one group, as [`Totals`] describes them.
struct Sums {
    sums: Vec<f64>,
    scatter: Mat<f64>,
    powers: [f64; 2],
    fourths: Vec<f64>,
    expected: Vec<f64>,
}

/// If a large label `is_confounded`, its single levels are left to the test of them all, which allows for that.
pub(super) fn test(
    features: &Features,
    basis: &Basis<'_>,
    clusters: &Clusters,
    is_confounded: bool,
) -> Result<Vec<Part>> {
    let [x, y] = features.sides.each_ref().map(|side| side.len() as f64);
    let pairs = x * y + (x + y) * basis.modifiers().len() as f64;
    require_memory("ci_test on every pair of columns", 3.0 * size_of::<Product>() as f64 * pairs)?;
    let mut groups = groups(features, basis.modifiers().len());
    groups.retain(|group| !is_confounded || group.1[0].share == 1.0);
    // A coincidence of rare events counts for less if it may be the same cluster's again.
    let rare = clusters.codes().is_none().then(|| RareEvents::new(features));
    let batches = groups.par_chunks(GROUPS_AT_ONCE).map(|batch| {
        let totals = match clusters.codes() {
            Some(codes) => batch
                .iter()
                .map(|group| sum_clusters(&group.1, features, basis, (codes, clusters.count())))
                .collect(),
            None => sum_rows(batch, features, basis),
        };
        Ok(test_groups(batch, totals?, rare.as_ref()))
    });
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn sum_rows(
    groups: &[(Dependence, Vec<Product>)],
    features: &Features,
    basis: &Basis<'_>,
) -> Result<Vec<Sums>> {
    let gather = |rows: Range<usize>| {
        let mut totals: Vec<Sums> = groups.iter().map(|group| Sums::new(group.1.len())).collect();
        let mut evaluator = basis.terms().evaluator(basis.modifiers());
        let mut buffer = Lanes::new(groups.iter().map(|group| group.1.len()).max().unwrap_or(0));
        for chunk in chunks(rows) {
            let modifiers = evaluator.lanes(&chunk);
            for (total, (_, products)) in totals.iter_mut().zip(groups) {
                basis.monitor.check()?;
                let lanes = &mut buffer.get()[..products.len()];
                total.multiply(products, features, modifiers, &chunk, lanes);
                total.add_squares(lanes, chunk.len());
            }
        }
        Ok(totals)
    };
    let merge = |early: Vec<Sums>, late| early.into_iter().zip(late).map(Sums::merged).collect();
    reduce(features.values.rows, gather, merge)
}

/// The sums for one group when each cluster's total takes the place of a row.
fn sum_clusters(
    products: &[Product],
    features: &Features,
    basis: &Basis<'_>,
    (codes, count): (&[u32], usize),
) -> Result<Sums> {
    require_memory("ci_test by cluster", 8.0 * count as f64 * products.len() as f64)?;
    let (mut sums, mut totals) =
        (Sums::new(products.len()), vec![vec![0.0; count]; products.len()]);
    let (mut evaluator, mut buffer) =
        (basis.terms().evaluator(basis.modifiers()), Lanes::new(products.len()));
    for chunk in chunks(0..codes.len()) {
        basis.monitor.check()?;
        sums.multiply(products, features, evaluator.lanes(&chunk), &chunk, buffer.get());
        for (totals, lane) in totals.iter_mut().zip(buffer.get()) {
            codes[chunk.clone()]
                .iter()
                .zip(lane)
                .for_each(|(&code, value)| totals[code as usize] += *value);
        }
    }
    for chunk in chunks(0..count) {
        for (totals, lane) in totals.iter().zip(buffer.get()) {
            lane[..chunk.len()].copy_from_slice(&totals[chunk.clone()]);
        }
        sums.add_squares(buffer.get(), chunk.len());
    }
    Ok(sums)
}

fn test_groups(
    groups: &[(Dependence, Vec<Product>)],
    totals: Vec<Sums>,
    rare: Option<&RareEvents>,
) -> Vec<Part> {
    let mut parts = Vec::new();
    for ((kind, products), mut total) in groups.iter().zip(totals) {
        mirror(&mut total.scatter);
        let Sums { sums, scatter, powers, fourths, expected } = &total;
        let mut weight: f64 = products.iter().map(|product| product.share).sum();
        if *kind == Dependence::Monotone {
            let singly = (products.iter().zip(sums).zip(expected)).filter_map(
                |((product, &sum), &variance)| {
                    let part = rare?.test(product.features, sum, variance)?;
                    Some(Part { weight: part.weight * product.share, ..part })
                },
            );
            parts.extend(singly.inspect(|part| weight -= part.weight));
        }
        let mut moments = SignFlipLaw::default();
        moments.add(Totals { sums, scatter: scatter.as_ref(), powers: *powers, fourths, expected });
        parts.extend(moments.pvalue().filter(|_| weight > 0.0).map(|pvalue| Part {
            kind: *kind,
            weight,
            pvalue,
        }));
    }
    parts
}

fn groups(features: &Features, modifiers: usize) -> Vec<(Dependence, Vec<Product>)> {
    use Dependence::{Monotone, Smooth, Varying, XOscillates, YOscillates};
    let mut by_kind =
        [Monotone, Smooth, YOscillates, XOscillates, Varying].map(|kind| (kind, Vec::new()));
    let pairs =
        features.sides[0].iter().flat_map(|x| features.sides[1].iter().map(move |y| (x, y)));
    for (x, y) in pairs {
        let (kind, weight) = match (x.order, y.order) {
            (1, 1) => (0, 1.0),
            (..=SMOOTH, ..=SMOOTH) => (1, ((x.order * y.order) as f64).powf(-0.5)),
            (_, 1) => (2, 1.0),
            (1, _) => (3, 1.0),
            _ => continue,
        };
        by_kind[kind].1.push(Product {
            features: [x.position, y.position],
            modifier: None,
            weight,
            share: x.share * y.share,
        });
    }
    let leading = [0, 1].map(|side| features.sides[side].iter().filter(|f| f.order == 1).count());
    let other = |side: usize| leading[1 - side].clamp(1, VARYING_PAIRS.isqrt());
    let few = [0, 1].map(|side| leading[side].min(VARYING_PAIRS / other(side)));
    let ([x, y], widths) = (&features.sides, features.widths());
    // Every further column meets the first few features of the other side.
    let blocks = [
        (&x[..few[0].max(widths[0])], &y[..few[1]]),
        (&x[..few[0]], &y[few[1]..few[1].max(widths[1])]),
    ];
    for modifier in (0..modifiers).map(Some) {
        for (x, y) in blocks {
            let pairs = x.iter().flat_map(|x| y.iter().map(|y| [x.position, y.position]));
            by_kind[4].1.extend(pairs.map(|features| Product {
                features,
                modifier,
                weight: 1.0,
                share: 1.0,
            }));
        }
    }
    let split = |(kind, products): (Dependence, Vec<Product>)| {
        let size = products.len().div_ceil(products.len().div_ceil(LARGEST_GROUP).max(1)).max(1);
        products.chunks(size).map(|group| (kind, group.to_vec())).collect::<Vec<_>>()
    };
    // The many indicators of one label would drown the other columns in their group.
    let apart = |(kind, products): (Dependence, Vec<Product>)| {
        let (minor, major) = products.into_iter().partition(|product| product.share < 1.0);
        [(kind, major), (kind, minor)]
    };
    by_kind.into_iter().flat_map(apart).flat_map(split).collect()
}

impl Sums {
    fn new(size: usize) -> Self {
        let [sums, fourths, expected] = [(); 3].map(|()| vec![0.0; size]);
        Self { sums, scatter: Mat::zeros(size, size), powers: [0.0; 2], fourths, expected }
    }

    /// Writes the inflated products of some `rows` to `buffer`, and adds what is linear in the rows.
    fn multiply(
        &mut self,
        products: &[Product],
        features: &Features,
        modifiers: &[Lane],
        rows: &Range<usize>,
        buffer: &mut [Lane],
    ) {
        let inflation = &features.inflation.column(0)[rows.clone()];
        let mut variances = [0.0; CHUNK];
        vectorized(
            #[inline(always)]
            || {
                for (at, (product, lane)) in products.iter().zip(buffer.iter_mut()).enumerate() {
                    let lane = &mut lane[..rows.len()];
                    let modifier = product.modifier.map_or(&[1.0; CHUNK][..], |at| &modifiers[at]);
                    let [x, y] =
                        product.features.map(|at| &features.values.column(at)[rows.clone()]);
                    for (((out, x), y), modifier) in lane.iter_mut().zip(x).zip(y).zip(modifier) {
                        *out = x * y * modifier * product.weight;
                    }
                    self.sums[at] += sum(lane);
                    lane.iter_mut().zip(inflation).for_each(|(out, inflation)| *out *= inflation);
                    if let Some(fitted) = &features.variances {
                        let [x, y] = product.features.map(|at| &fitted.column(at)[rows.clone()]);
                        for (row, out) in variances[..rows.len()].iter_mut().enumerate() {
                            *out =
                                x[row] * (modifier[row] * inflation[row] * product.weight).powi(2);
                        }
                        self.expected[at] += dot(&variances[..rows.len()], y);
                    }
                }
            },
        );
    }

    /// Adds the higher powers of the first `count` values of each lane, which are independent.
    fn add_squares(&mut self, lanes: &[Lane], count: usize) {
        let mut lengths = [0.0; CHUNK];
        vectorized(
            #[inline(always)]
            || {
                for (lane, fourth) in lanes.iter().zip(&mut self.fourths) {
                    let lane = &lane[..count];
                    lengths
                        .iter_mut()
                        .zip(lane)
                        .for_each(|(length, value)| *length += value * value);
                    *fourth += sum_pairs(lane, lane, |a, b| (a * b) * (a * b));
                }
            },
        );
        let values = lane_matrix(lanes, count);
        add_lower(self.scatter.as_mut(), values, values);
        self.powers[0] += dot(&lengths, &lengths);
        self.powers[1] += sum_pairs(&lengths, &lengths, |a, b| a * a * b);
    }

    fn merged((mut early, late): (Self, Self)) -> Self {
        let ours = early.sums.iter_mut().chain(&mut early.expected).chain(&mut early.powers);
        let theirs = late.sums.iter().chain(&late.expected).chain(&late.powers);
        let (ours, theirs) = (ours.chain(&mut early.fourths), theirs.chain(&late.fourths));
        ours.zip(theirs).for_each(|(total, more)| *total += more);
        early.scatter += late.scatter;
        early
    }
}
