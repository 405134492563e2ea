//! What clusters of dependent rows change in the variance.

use crate::base::Result;
use crate::data::gather;
use crate::data::variable::Factor;
use crate::numeric::sums::level_totals;
use crate::regress::basis::Basis;

/// Fewer clusters cannot give a p-value below 0.05 when their signs are flipped.
pub(super) const FEWEST_CLUSTERS: usize = 6;

/// The inflation of each row's cluster, from the rows' own `inflation`.
///
/// Terms that are constant in clusters take far more from a cluster's mean than from one row. The means
/// and the rest are inflated apart, as in Bell and McCaffrey, "Bias reduction in standard errors for
/// linear regression with multi-stage samples" (2002), and weighed by their parts in `features`.
pub(super) fn inflation(
    inflation: &[f64],
    features: [Vec<&[f64]>; 2],
    clusters: &Factor,
    basis: &Basis<'_>,
) -> Result<Vec<f64>> {
    const LEAST_LEFT: f64 = 0.05;
    let (rows, count) = (inflation.len() as f64, clusters.counts.len() as f64);
    let [x, y] = features
        .map(|side| side.iter().map(|values| clusters.between(values, 1)).fold(0.0, f64::max));
    // The variance of a product along a cluster's mean, and along each direction within it.
    let (of_mean, of_rest) =
        (x * y / count.powi(2), (1.0 - x) * (1.0 - y) / (rows - count).max(1.0).powi(2));
    let totals = |values: &[f64]| {
        level_totals(
            clusters.codes.iter().map(|&code| code as usize),
            values,
            clusters.counts.len(),
        )
    };
    let leverages: Vec<f64> = inflation.iter().map(|inflation| 1.0 - inflation.powi(-2)).collect();
    let blocks = totals(&basis.level_leverages(clusters)?);
    let typical = blocks.iter().map(|[block, size]| block / size).sum::<f64>() / count;
    let factor = |([trace, size], [block, _]): ([f64; 2], [f64; 2])| {
        let mean = if size > 1.0 { block / size } else { trace };
        let rest = (trace - mean).max(0.0) / (size - 1.0).max(1.0);
        // A cluster that sets much of the fit also shifts all the others' residuals alike, which their
        // signs would not show (`one large cluster`). So what leverage it has beyond the rest counts again.
        let mean = 1.0 - (1.0 - mean) * (1.0 - (mean - typical).max(0.0) * 1.5).max(0.0);
        let parts = [(of_mean + f64::MIN_POSITIVE, mean), (of_rest.max(0.0) * (size - 1.0), rest)];
        let inflated: f64 =
            parts.iter().map(|(part, leverage)| part / (1.0 - leverage).max(LEAST_LEFT)).sum();
        (inflated / (parts[0].0 + parts[1].0)).sqrt()
    };
    let factors: Vec<f64> = totals(&leverages).into_iter().zip(blocks).map(factor).collect();
    Ok(gather(&factors, &clusters.codes))
}
