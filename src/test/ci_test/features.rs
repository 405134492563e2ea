//! Functions of x and of y, with all that the basis explains removed.

use std::ops::Range;

use faer::Mat;

use super::clustered;
use super::correction::Correction;
use super::side::{HIGHEST_ORDER, Side, Transform};
use super::tight::{TightFits, Verdict};
use crate::base::{Result, Warning};
use crate::infer;
use crate::numeric::chunks::{Columns, chunks, map_jobs, reduce};
use crate::numeric::dense::product;
use crate::numeric::inner::inner;
use crate::numeric::sums::dot;
use crate::regress::basis::{Basis, Effort};

/// Features up to this order are smooth.
pub(super) const SMOOTH: usize = 4;
/// With many rows, a side has fewer features, so as to hold no more values than this.
const MOST_VALUES: usize = 20_000_000;
/// Features start with values near ±1, so a mean square below this is as good as none.
const NEGLIGIBLE: f64 = 1e-9;
/// This search is for spreads (`spread of a product`), as the means of continuous columns have had theirs.
const AFTER_STANDARDIZING: Effort = Effort { share: 0.15, searches: 1, caution: 1.4 };
/// The means of discrete columns have not (`threshold of a product`).
const WITH_DISCRETE: Effort = Effort { share: 0.25, searches: 3, caution: 1.0 };

/// One column of [`Features::values`].
#[derive(Clone, Copy)]
pub(super) struct Feature {
    pub position: usize,
    /// The column of its side that it is a function of.
    pub column: usize,
    /// The caller's position of that column.
    pub source: usize,
    pub order: usize,
    pub is_discrete: bool,
    /// Whether it is the first of its column. These come before all others.
    pub is_first: bool,
    /// Its weight among the tests. The indicators of a label with many levels have 1 in all.
    pub share: f64,
}

/// Residual features. They have unit variance, and those of one side are uncorrelated if the rows
/// allow.
pub(super) struct Features {
    pub values: Columns,
    /// Lowest orders first. A side that `given` determines has none.
    pub sides: [Vec<Feature>; 2],
    /// Each feature's variance given `given`, if both sides have discrete columns.
    pub variances: Option<Columns>,
    /// For each row, the factor that makes up for its leverage in a product's variance.
    pub inflation: Columns,
    /// How large a bias the errors of nearly exact fits may leave, in standard errors.
    pub fit_error: f64,
    /// Whether all that is left of one side may be the errors of its fits.
    pub seems_determined: bool,
    /// What was taken from discrete features for their trees, each with the feature's position.
    pub tree_fits: Vec<(usize, Vec<f64>)>,
    pub warning: Option<Warning>,
}

impl Features {
    /// How many columns each side has left.
    pub fn widths(&self) -> [usize; 2] {
        self.sides.each_ref().map(|side| side.partition_point(|feature| feature.is_first))
    }

    pub fn shape(&self, position: usize) -> infer::Shape {
        infer::Shape::of_centred(self.values.column(position))
    }

    /// The largest absolute correlation between a smooth feature of each side, and the features of
    /// order 1 that stand for those two.
    pub fn strongest_pair(&self) -> (f64, Option<[Feature; 2]>) {
        let smooth =
            self.sides.each_ref().map(|side| &side[..side.partition_point(|f| f.order <= SMOOTH)]);
        let [Some(x), Some(y)] = smooth.map(|side| {
            let (first, last) = (side.first()?.position, side.last()?.position);
            Some((first, self.values.matrix().subcols(first, last + 1 - first)))
        }) else {
            return (0.0, None);
        };
        let products = inner(x.1, y.1);
        let size = |[a, b]: &[&Feature; 2]| products[(a.position - x.0, b.position - y.0)].abs();
        let pairs = smooth[0].iter().flat_map(|a| smooth[1].iter().map(move |b| [a, b]));
        let Some(best) = pairs.max_by(|a, b| size(a).total_cmp(&size(b))) else {
            return (0.0, None);
        };
        let leading = |side: usize| {
            let is_first = |f: &&Feature| best[side].order > 1 && f.column == best[side].column;
            *smooth[side].iter().find(is_first).unwrap_or(best[side])
        };
        ((size(&best) / self.values.rows as f64).min(1.0), Some([0, 1].map(leading)))
    }

    /// Applies a `correction` to one side, and adds `doubt` to the variance of a standardised sum.
    pub fn allow_for(&mut self, correction: Option<&Correction>, doubt: f64) {
        let (own, mut scale) = (Vec::from_iter(self.sides[0].iter().map(|f| f.position)), 1.0);
        if let Some((correction, &first)) = correction.zip(own.first()) {
            self.values.for_each_mut(|at, values| {
                if own.contains(&at) {
                    correction.apply(values);
                }
            });
            let values = self.values.column(first);
            scale = dot(values, values) / values.len() as f64;
            let wanted: Vec<bool> = (0..self.values.width()).map(|at| own.contains(&at)).collect();
            normalize(&mut self.values, 0, &wanted[..=own[own.len() - 1]]);
        }
        let factor = (1.0 + doubt / scale).sqrt();
        self.inflation
            .for_each_mut(|_, values| values.iter_mut().for_each(|value| *value *= factor));
    }

    /// `blindness` is that of [`Leftover`](super::leftover::Leftover).
    pub fn new(sides: &[Side; 2], basis: &mut Basis<'_>, blindness: f64) -> Result<Self> {
        let rows = basis.strata.rows();
        let units = basis.clusters.map_or(rows, |clusters| clusters.counts.len());
        let roomy = ((rows - basis.size()).min(units) / 4).max(2);
        let most = roomy.min((MOST_VALUES / rows).max(HIGHEST_ORDER));
        let shapes = [0, 1].map(|side| sides[side].shapes(most));
        let evaluate = |shapes: &[Vec<(usize, Transform)>; 2]| {
            let of_side = |side: usize| shapes[side].iter().map(move |&shape| (side, shape));
            let wanted: Vec<_> = of_side(0).chain(of_side(1)).collect();
            Columns::from_fn(rows, wanted.len(), |at, out| {
                let (side, (column, shape)) = wanted[at];
                sides[side].fill(column, shape, out);
            })
        };
        let discrete = sides.each_ref().map(|side| side.discrete.contains(&true));
        if !basis.strata.is_exact() {
            let related = basis.extend(
                &evaluate(&[0, 1].map(|side| sides[side].targets(&shapes[side]))),
                if discrete.contains(&true) { WITH_DISCRETE } else { AFTER_STANDARDIZING },
            )?;
            basis.pad(&related)?;
        }
        let mut values = evaluate(&shapes);
        let (starts, tight) =
            ([0, shapes[0].len()], TightFits::new(&values, sides, &shapes, blindness));
        basis.remove(&mut values)?;
        let tree_fits = [0, 1].map(|side| sides[side].tree_fits_among(&shapes[side], starts[side]));
        let tree_fits = remove_tree_fits(&mut values, &tree_fits.concat(), basis)?;
        let Verdict { determined, noiseless, fit_error } = tight.judge(&values, basis.size());
        let seems_determined = (0..2).any(|side| noiseless[side] == sides[side].width());
        let both = determined.iter().all(|columns| !columns.is_empty());
        let (columns, mut sides) = (sides, [Vec::new(), Vec::new()]);
        for (side, shapes) in shapes.iter().enumerate() {
            let is_sound = |&(column, shape): &(usize, Transform)| {
                let other = if let Transform::Crossed(other) = shape { other } else { column };
                ![column, other].iter().any(|column| determined[side].contains(column))
            };
            let wanted: Vec<bool> = shapes.iter().map(is_sound).collect();
            // With so many features, the first ones would leave little of the last.
            let kept = if shapes.len() > roomy {
                normalize(&mut values, starts[side], &wanted)
            } else {
                whiten(&mut values, starts[side], &wanted, basis)?
            };
            let shares = columns[side].shares();
            let feature = |at: usize| Feature {
                position: starts[side] + at,
                column: shapes[at].0,
                source: columns[side].sources[shapes[at].0],
                order: shapes[at].1.order(),
                is_discrete: columns[side].discrete[shapes[at].0],
                is_first: shapes[at].1.is_first(),
                share: if shapes[at].1.order() == 1 { shares[shapes[at].0] } else { 1.0 },
            };
            sides[side] = kept.into_iter().map(feature).collect();
        }
        let variances = (discrete == [true; 2]).then(|| variances(&values, basis)).transpose()?;
        let warning = both.then_some(Warning::BothDetermined);
        let mut inflation = basis.inflation()?;
        if let Some(clusters) = basis.clusters {
            let firsts = sides.each_ref().map(|side| {
                side.iter().filter(|f| f.is_first).map(|f| values.column(f.position)).collect()
            });
            inflation = Columns::single(clustered::inflation(
                inflation.column(0),
                firsts,
                clusters,
                basis,
            )?);
        }
        Ok(Self {
            values,
            sides,
            variances,
            inflation,
            fit_error,
            seems_determined,
            tree_fits,
            warning,
        })
    }
}

/// Scales the `wanted` columns from `start` on to a mean square of 1. Returns those that have any.
fn normalize(values: &mut Columns, start: usize, wanted: &[bool]) -> Vec<usize> {
    let scales = map_jobs(wanted.len(), values.rows, |at| {
        let column = values.column(start + at);
        let square = dot(column, column) / column.len() as f64;
        if wanted[at] && square > NEGLIGIBLE { square.sqrt().recip() } else { 0.0 }
    });
    values.for_each_mut(|at, column| {
        if let Some(scale) = at.checked_sub(start).and_then(|at| scales.get(at)) {
            column.iter_mut().for_each(|value| *value *= scale);
        }
    });
    (0..wanted.len()).filter(|&at| scales[at] > 0.0).collect()
}

/// [`normalize`], after taking from each column what the earlier ones explain.
fn whiten(
    values: &mut Columns,
    start: usize,
    wanted: &[bool],
    basis: &Basis<'_>,
) -> Result<Vec<usize>> {
    let (rows, width) = (values.rows, wanted.len());
    let gather = |rows: Range<usize>| {
        let part = values.chunk(&rows).subcols(start, width);
        basis.monitor.check().map(|()| inner(part, part))
    };
    let covariance = reduce(rows, gather, |early, late| early + late)? / rows as f64;
    let mut transform = Mat::<f64>::zeros(width, width);
    let mut kept: Vec<usize> = Vec::new();
    for at in (0..width).filter(|&at| wanted[at]) {
        let mut direction = vec![0.0; width];
        direction[at] = 1.0;
        let mut left = covariance[(at, at)];
        for &earlier in &kept {
            let earlier = transform.col_as_slice(earlier);
            let overlap = dot(earlier, covariance.col_as_slice(at));
            direction.iter_mut().zip(earlier).for_each(|(entry, step)| *entry -= overlap * step);
            left -= overlap * overlap;
        }
        if left > NEGLIGIBLE + 1e-6 * covariance[(at, at)] {
            (0..width).for_each(|row| transform[(row, at)] = direction[row] / left.sqrt());
            kept.push(at);
        }
    }
    values.update(|_, part| {
        let mut part = part.subcols_mut(start, width);
        for chunk in chunks(0..part.nrows()) {
            let mut chunk = part.as_mut().subrows_mut(chunk.start, chunk.len());
            let whitened = product(chunk.as_ref(), transform.as_ref());
            chunk.copy_from(whitened);
        }
        basis.monitor.check()
    })?;
    Ok(kept)
}

/// Fits each feature's square.
fn variances(values: &Columns, basis: &Basis<'_>) -> Result<Columns> {
    /// A fit of a rare event's variance is noisy, and must not say that there is none.
    const LEAST: f64 = 0.1;
    let mut fits = Columns::from_fn(values.rows, values.width(), |at, out| {
        out.iter_mut().zip(values.column(at)).for_each(|(out, value)| *out = value * value);
    });
    basis.remove(&mut fits)?;
    fits.for_each_mut(|at, out| {
        for (out, value) in out.iter_mut().zip(values.column(at)) {
            *out = (value * value - *out).max(LEAST);
        }
    });
    Ok(fits)
}

/// Takes from some `features`, which are without the basis, as much of their trees' `fits` as the basis has
/// not fitted since, and returns that. Each fit comes with its feature's position.
fn remove_tree_fits(
    features: &mut Columns,
    fits: &[(usize, &[f64])],
    basis: &Basis<'_>,
) -> Result<Vec<(usize, Vec<f64>)>> {
    if fits.is_empty() {
        return Ok(Vec::new());
    }
    let mut rests =
        Columns::from_fn(features.rows, fits.len(), |at, out| out.copy_from_slice(fits[at].1));
    basis.remove(&mut rests)?;
    rests.for_each_mut(|at, rest| {
        let share = dot(features.column(fits[at].0), rest) / dot(rest, rest).max(f64::MIN_POSITIVE);
        rest.iter_mut().for_each(|rest| *rest *= share.clamp(0.0, 1.0));
    });
    features.for_each_mut(|position, values| {
        if let Some(at) = fits.iter().position(|fit| fit.0 == position) {
            values.iter_mut().zip(rests.column(at)).for_each(|(value, rest)| *value -= rest);
        }
    });
    Ok(fits.iter().map(|fit| fit.0).zip(rests.into_vectors()).collect())
}
