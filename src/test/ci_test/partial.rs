//! The partial correlation: that of the first features of x and y.

use super::features::Features;
use super::leftover::Correction;
use crate::base::Result;
use crate::data::clusters::Clusters;
use crate::data::{Column, Values};
use crate::infer::{Correlation, Scores};
use crate::numeric::sums::dot;

/// Whether a column is ordered, or has only two levels.
pub(super) fn has_direction(column: &Column) -> bool {
    !matches!(column.values(), Values::Categories { levels: 3.., .. })
}

/// −1 if `residuals` are those of a label's first level, and otherwise 1.
pub(super) fn direction(column: &Column, residuals: &[f64]) -> f64 {
    if column.is_categorical() { dot(&column.floats(), residuals).signum() } else { 1.0 }
}

/// The correlation of two `plain` features, from whose moments the `correction` takes what is left of
/// `given`. Its error is inflated as the test's products are.
pub(super) fn correlate(
    plain @ [x, y]: &[Vec<f64>; 2],
    correction: Option<&Correction>,
    features: &Features,
    clusters: &Clusters,
) -> Result<Correlation> {
    let mut corrected = plain.clone();
    if let Some(correction) = correction {
        corrected.iter_mut().for_each(|values| correction.apply(values));
    }
    let times = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b));
    let products = [times(&corrected[0], y), times(&corrected[0], x), times(&corrected[1], y)];
    let [covariance, x, y] = products.each_ref().map(|products| Scores::of(products, clusters));
    let mut correlation = Correlation::of([&covariance?, &x?, &y?])?;
    let inflated = times(&products[0], features.inflation.column(0));
    correlation.fisher_error *=
        (dot(&inflated, &inflated) / dot(&products[0], &products[0])).max(1.0).sqrt();
    Ok(correlation)
}
