//! The partial correlation: that of the residuals of x and y.
//!
//! It reads their values, as ranks would bias a strong correlation towards 0 in a small sample.

use super::correction::Correction;
use super::features::Features;
use super::residuals::typical_magnitude;
use super::side::{Side, Transform};
use crate::base::Result;
use crate::data::clusters::Clusters;
use crate::data::{Column, Table, Values, gather};
use crate::infer::{Correlation, Scores};
use crate::numeric::chunks::Columns;
use crate::numeric::sums::dot;
use crate::regress::basis::Basis;

/// The one column of a side that varies, if it is ordered or has only two levels.
fn signed_column(side: &Table) -> Option<&Column> {
    let mut varying = side.columns().iter().filter(|column| !column.is_constant());
    let column = varying.next().filter(|_| varying.next().is_none())?;
    (!matches!(column.values(), Values::Categories { levels: 3.., .. })).then_some(column)
}

/// −1 if the `residuals` of some `rows` are those of a label's first level, and otherwise 1.
fn direction(column: &Column, rows: &[u32], residuals: &[f64]) -> f64 {
    if column.is_categorical() {
        dot(&gather(&column.floats(), rows), residuals).signum()
    } else {
        1.0
    }
}

/// The residual of each side, with unit variance, if each has one column. A discrete column has its first
/// feature.
pub(super) fn residuals(sides: &[Side; 2], basis: &Basis<'_>) -> Result<Option<[Vec<f64>; 2]>> {
    /// Values are drawn in to this many times their median size. That leaves normal data as it is.
    const FENCE: f64 = 6.0;
    if sides.iter().any(|side| side.width() != 1) {
        return Ok(None);
    }
    let mut columns = Columns::from_fn(basis.strata.rows(), 2, |at, out| {
        let side = &sides[at];
        if side.discrete[0] {
            return side
                .leading_shapes(0)
                .iter()
                .take(1)
                .for_each(|&shape| side.fill(0, shape, out));
        }
        match &side.unscaled {
            Some(residuals) => out.copy_from_slice(residuals),
            None => side.fill(0, Transform::Value, out),
        }
        let limit = FENCE * typical_magnitude(out).max(f64::MIN_POSITIVE);
        out.iter_mut().for_each(|value| *value = (*value / limit).clamp(-1.0, 1.0));
    });
    basis.remove(&mut columns)?;
    Ok(Some([0, 1].map(|at| {
        let values = columns.column(at);
        let scale = (dot(values, values) / values.len() as f64).max(1e-100).sqrt().recip();
        values.iter().map(|value| scale * value).collect()
    })))
}

/// That of the `residuals`, which are those of the caller's `columns` in these `rows`.
pub(super) fn estimate(
    residuals: &[Vec<f64>; 2],
    (columns, rows): ([&Table; 2], &[u32]),
    correction: Option<&Correction>,
    features: &Features,
    clusters: &Clusters,
) -> Result<Option<Correlation>> {
    let [Some(x), Some(y)] = columns.map(signed_column) else { return Ok(None) };
    let mut correlation = correlate(residuals, correction, features, clusters)?;
    correlation.value *= direction(x, rows, &residuals[0]) * direction(y, rows, &residuals[1]);
    Ok(Some(correlation))
}

/// The correlation of two `plain` residuals, from whose moments the `correction` takes what is left of
/// `given`. Its error is inflated as the test's products are.
fn correlate(
    plain @ [x, y]: &[Vec<f64>; 2],
    correction: Option<&Correction>,
    features: &Features,
    clusters: &Clusters,
) -> Result<Correlation> {
    const SURE: f64 = 2.0;
    const PERFECT: f64 = 1.0 - 1e-9;
    let mut corrected = plain.clone();
    if let Some(correction) = correction {
        corrected.iter_mut().for_each(|values| correction.apply(values));
    }
    let times = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b));
    let products = [times(&corrected[0], y), times(&corrected[0], x), times(&corrected[1], y)];
    let [covariance, x, y] = products.each_ref().map(|products| Scores::of(products, clusters));
    let moments = [covariance?, x?, y?];
    let mut correlation = Correlation::of(moments.each_ref())?;
    let inflated = times(&products[0], features.inflation.column(0));
    let inflation = (dot(&inflated, &inflated) / dot(&products[0], &products[0])).max(1.0);
    // Rare events that never coincide show almost no variance. So, as in the test, it is at least a mix
    // with the variance under independence.
    let observed = correlation.fisher_error.powi(2);
    correlation.fisher_error =
        (inflation * observed.max((observed + 2.0 / inflated.len() as f64) / 3.0)).sqrt();
    // In standard errors.
    let [covariance, x, y] = moments.map(|moment| {
        let estimate = moment.estimate();
        estimate.value / (estimate.standard_error * inflation.sqrt()).max(1e-100)
    });
    // A ratio is far from normal unless its moments are clearly not 0. So the interval reaches 0 if the
    // covariance's does.
    let evidence = covariance.abs().max(1e-100);
    let least = libm::atanh(correlation.value).abs() / evidence * (SURE / evidence).min(1.0);
    correlation.fisher_error = correlation.fisher_error.max(least);
    let uncorrected = dot(&plain[0], &plain[1]) / plain[0].len() as f64;
    let is_impossible = correlation.value.abs() > PERFECT && uncorrected.abs() < PERFECT;
    if correction.is_some() && (x.min(y) < SURE || is_impossible) {
        // The neighbours leave too little to rule out any value.
        correlation.value = uncorrected.clamp(-PERFECT, PERFECT);
        correlation.fisher_error = f64::INFINITY;
    }
    Ok(correlation)
}
