//! Taking `given`'s effect on location and spread out of each continuous column of x and y.

use super::leftover::{Leftover, Origin};
use super::link;
use super::rough;
use super::side::{Side, Transform};
use crate::base::Result;
use crate::data::clusters::Clusters;
use crate::data::variable::{Numeric, Variable};
use crate::numeric::chunks::{Columns, map_jobs};
use crate::numeric::sort::{NormalScores, Sorted};
use crate::numeric::sums::{mean_magnitude, sum};
use crate::regress::basis::{Basis, Effort};

/// For the means of discrete columns, and for spreads. A later stage searches on their behalf.
const NO_SEARCH: Effort = Effort { share: 0.15, searches: 0, caution: 1.3 };
/// How many levels of a factor guide the search.
const LEADING_LEVELS: usize = 4;
/// How many fits of each side are offered as columns of their own.
const FITS: usize = 2;
const LINKED_FITS: usize = 6;
/// A residual smaller than this, in standard units, is a rounding error.
const ROUNDING: f64 = 1e-8;

/// A quantity whose mean the basis should explain.
#[derive(Clone, Copy)]
struct Target {
    side: usize,
    column: usize,
    shape: Transform,
}

/// Replaces continuous columns by their standardised residuals, and drops those that have none.
///
/// Columns with many ties stay as they are: their residuals' ranks would mostly tell of `given`.
pub(super) fn standardize(
    sides: &mut [Side; 2],
    basis: &mut Basis<'_>,
    scores: &NormalScores,
    clusters: &Clusters,
) -> Result<Option<Leftover>> {
    let mut targets = leading_targets(sides, basis.strata.has_covariates());
    choose_scales(sides, &mut targets, basis)?;
    let mut residuals = evaluate(sides, &targets, basis);
    let mut smooth = targets.clone();
    smooth.retain(|&target| continuous(sides, target).is_some());
    let related = if smooth.len() == targets.len() {
        basis.extend(&residuals, Effort::LOCATION)?
    } else {
        // A discrete column is too noisy to guide the search (`jump beside a flag`).
        if !smooth.is_empty() {
            basis.extend(&evaluate(sides, &smooth, basis), Effort::LOCATION)?;
        }
        basis.extend(&residuals, NO_SEARCH)?
    };
    let fits = basis.shrunken_fits(&residuals, &related)?;
    residuals.for_each_mut(|at, residual| {
        residual.iter_mut().zip(fits.column(at)).for_each(|(value, fit)| *value -= fit);
    });
    let origin = |&target: &Target| Origin {
        side: target.side,
        column: (target.shape.is_first() || matches!(target.shape, Transform::Value))
            .then_some(sides[target.side].sources[target.column]),
        is_continuous: continuous(sides, target).is_some(),
    };
    let origins = targets.iter().map(origin).collect();
    let leftover = (!basis.strata.is_exact() && !targets.is_empty())
        .then(|| rough::remove(&fits, &mut residuals, origins, basis, clusters))
        .transpose()?;
    offer_fits(sides, &targets, fits, basis);
    for (at, &target @ Target { side, column, shape }) in targets.iter().enumerate() {
        let trees = leftover.as_ref().map_or(&[][..], |leftover| leftover.trees.column(at));
        if continuous(sides, target).is_none() && trees.iter().any(|&fit| fit != 0.0) {
            sides[side].tree_fits.push((sides[side].sources[column], shape, trees.to_vec()));
        }
    }

    for (at, target) in targets.iter().enumerate() {
        if continuous(sides, *target)
            .is_some_and(|numeric| is_coarse(numeric, target.shape, residuals.column(at)))
        {
            sides[target.side].discrete[target.column] = true;
        }
    }
    let is_continuous = |&at: &usize| continuous(sides, targets[at]).is_some();
    let continuous: Vec<usize> = (0..targets.len()).filter(is_continuous).collect();
    let residuals: Vec<&[f64]> = continuous.iter().map(|&at| residuals.column(at)).collect();
    let scaled = scale_by_spread(&residuals, basis)?;
    let ranked = map_jobs(residuals.len(), scaled.rows, |at| {
        let is_left = mean_magnitude(residuals[at]) > ROUNDING;
        let values = scaled.column(at);
        is_left.then(|| Numeric::new(values, &Sorted::new(values), scores))
    });
    for ((&at, residual), unscaled) in continuous.iter().zip(ranked).zip(residuals).rev() {
        let Target { side, column, .. } = targets[at];
        match residual {
            Some(residual) => {
                sides[side].variables[column] = Variable::Numeric(residual);
                sides[side].noises[column] = typical_magnitude(unscaled);
                sides[side].unscaled = (sides[side].width() == 1).then(|| unscaled.to_vec());
            }
            None => sides[side].remove(column),
        }
    }
    Ok(leftover)
}

/// Whether a column is rounded to steps as large as its noise. The residuals then lie on a lattice
/// that slides with `given`, so that functions of them oscillate with `given` (`coarse rounding`).
fn is_coarse(numeric: &Numeric, shape: Transform, residuals: &[f64]) -> bool {
    const TIE_CHANCE_GIVEN_FIT: f64 = 0.3;
    let values = if let Transform::Value = shape { &numeric.values } else { &numeric.scores };
    let ties = numeric.tie_chance * typical_magnitude(values);
    ties > TIE_CHANCE_GIVEN_FIT * typical_magnitude(residuals)
        && mean_magnitude(residuals) > ROUNDING
}

/// Offers the basis curves of each side's first fits.
fn offer_fits(sides: &[Side; 2], targets: &[Target], mut fits: Columns, basis: &mut Basis<'_>) {
    let first = |is_linked: bool, most: usize| -> Vec<usize> {
        let is_wanted = |side: usize, at: usize| {
            let has_link =
                basis.strata.has_covariates() && continuous(sides, targets[at]).is_none();
            targets[at].side == side && has_link == is_linked
        };
        let of_side = |side| (0..targets.len()).filter(move |&at| is_wanted(side, at)).take(most);
        of_side(0).chain(of_side(1)).collect()
    };
    let (plain, linked) = (first(false, FITS), first(true, LINKED_FITS));
    fits.for_each_mut(|at, fit| {
        if linked.contains(&at) {
            link::bend(fit, evaluate(sides, &targets[at..=at], basis).column(0), basis.strata);
        }
    });
    let columns = |places: &[usize]| places.iter().map(|&at| fits.column(at)).collect::<Vec<_>>();
    basis.offer_curves(&columns(&plain));
    basis.offer_linked(&columns(&linked));
}

/// If fits pass through a link, a factor's last level is no longer implied by the rest.
fn leading_targets(sides: &[Side; 2], has_link: bool) -> Vec<Target> {
    let mut targets = Vec::new();
    for (side, columns) in sides.iter().enumerate() {
        for column in 0..columns.width() {
            let mut shapes = columns.leading_shapes(column);
            if has_link && shapes.len() > 1 {
                shapes.push(Transform::Level(shapes.len() as u32));
            }
            let shapes = shapes.into_iter().take(LEADING_LEVELS);
            targets.extend(shapes.map(|shape| Target { side, column, shape }));
        }
    }
    targets
}

fn continuous(sides: &[Side; 2], target: Target) -> Option<&Numeric> {
    let side = &sides[target.side];
    match &side.variables[target.column] {
        Variable::Numeric(numeric) if !side.discrete[target.column] => Some(numeric),
        _ => None,
    }
}

fn evaluate(sides: &[Side; 2], targets: &[Target], basis: &Basis<'_>) -> Columns {
    Columns::from_fn(basis.strata.rows(), targets.len(), |at, out| {
        let Target { side, column, shape } = targets[at];
        sides[side].fill(column, shape, out);
    })
}

/// Decides for each continuous column whether `given` shifts its values or its normal scores.
///
/// The winner has the higher Laplace likelihood, counting the Jacobian of the scores (`strong`).
fn choose_scales(sides: &[Side; 2], targets: &mut [Target], basis: &mut Basis<'_>) -> Result<()> {
    /// A column that correlates this well with its scores fits alike on both scales.
    const NORMAL: f64 = 0.997;
    /// About four ranks, in units of 1/n on the scale of the scores.
    const FEW_RANKS: f64 = 20.0;
    let mut contests = Vec::new();
    for (at, target) in targets.iter_mut().enumerate() {
        match continuous(sides, *target) {
            Some(numeric) if numeric.normality() > NORMAL => target.shape = Transform::Value,
            Some(numeric) => contests.push((at, numeric.log_slope)),
            None => {}
        }
    }
    if contests.is_empty() {
        return Ok(());
    }
    let both =
        |&(at, _): &(usize, f64)| [targets[at], Target { shape: Transform::Value, ..targets[at] }];
    let mut columns = evaluate(sides, &contests.iter().flat_map(both).collect::<Vec<_>>(), basis);
    basis.try_removing(&mut columns, Effort { searches: 0, caution: 2.0, ..Effort::LOCATION })?;
    for (contest, &(at, log_slope)) in contests.iter().enumerate() {
        let [scores, values] = [0, 1].map(|at| mean_magnitude(columns.column(2 * contest + at)));
        // Scores carry the noise of the ranks, so they must win by about a standard error.
        // The ranks of a steadily rising series follow their own past exactly, whatever its noise (`trend`).
        let is_hidden = basis.clusters.is_some() && scores * (columns.rows as f64) < FEW_RANKS;
        if values < ROUNDING
            || is_hidden
            || values.ln() + log_slope < scores.ln() + (columns.rows as f64).sqrt().recip()
        {
            targets[at].shape = Transform::Value;
        }
    }
    Ok(())
}

/// Divides residuals by a fit of their spread, so that precise rows count for more (`spread`).
fn scale_by_spread(residuals: &[&[f64]], basis: &mut Basis<'_>) -> Result<Columns> {
    /// Keeps the logarithm of a chance zero from being an outlier.
    const OFFSET: f64 = 0.1;
    const LARGEST_LOG: f64 = 3.0;
    let rows = basis.strata.rows();
    let logs = Columns::from_fn(rows, residuals.len(), |at, out| {
        let offset = OFFSET * typical_magnitude(residuals[at]) + f64::MIN_POSITIVE;
        for (out, residual) in out.iter_mut().zip(residuals[at]) {
            *out = (residual.abs() + offset).ln();
        }
    });
    if residuals.is_empty() {
        return Ok(logs);
    }
    let related = basis.extend(&logs, NO_SEARCH)?;
    let mut scaled = basis.shrunken_fits(&logs, &related)?;
    scaled.for_each_mut(|at, out| {
        let mean = sum(logs.column(at)) / rows as f64;
        for (out, residual) in out.iter_mut().zip(residuals[at]) {
            let log_spread = (*out - mean).clamp(-LARGEST_LOG, LARGEST_LOG);
            // Single precision hides the rounding error that would otherwise break ties.
            *out = residual * f64::from((-log_spread as f32).exp());
        }
    });
    Ok(scaled)
}

/// The median of |value| over some evenly spaced rows.
pub(super) fn typical_magnitude(values: &[f64]) -> f64 {
    let spaced = values.iter().step_by(values.len().div_ceil(256));
    let mut magnitudes: Vec<f64> = spaced.map(|value| value.abs()).collect();
    let middle = magnitudes.len() / 2;
    *magnitudes.select_nth_unstable_by(middle, f64::total_cmp).1
}
