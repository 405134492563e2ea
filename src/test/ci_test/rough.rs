//! Fitting what is too rough for the basis, with the learner's trees.

use super::leftover::{Leftover, Origin};
use crate::base::Result;
use crate::data::clusters::Clusters;
use crate::data::schema::Coded;
use crate::neighbors::z_order::{Coordinate, Space};
use crate::numeric::chunks::Columns;
use crate::numeric::sums::{dot, mean_magnitude};
use crate::regress::TrainingSet;
use crate::regress::basis::Basis;
use crate::regress::metric::{Similarities, blindness};

/// A continuous residual is cut off at this multiple of its mean size, as in Huber's loss. The test
/// reads its ranks, which the bulk of the rows decides.
const CLIP: f64 = 3.0;
/// Rows are never near in more columns than this.
pub(super) const MOST_COORDINATES: usize = 10;

/// Subtracts what the trees find from the `residuals` of some `fits`.
pub(super) fn remove(
    fits: &Columns,
    residuals: &mut Columns,
    origins: Vec<Origin>,
    basis: &Basis<'_>,
    clusters: &Clusters,
) -> Result<Leftover> {
    let mut clipped = residuals.clone();
    clipped.for_each_mut(|at, values| {
        if origins[at].is_continuous {
            let limit = CLIP * mean_magnitude(values);
            values.iter_mut().for_each(|value| *value = value.clamp(-limit, limit));
        }
        basis.strata.centre(values);
    });
    let (numerics, factors) = (basis.observed(), &basis.terms().factors);
    let numbers = numerics.iter().map(|numeric| Coded::Numbers(numeric.values[..].into()));
    let levels = (factors.iter())
        .map(|factor| Coded::Levels { codes: factor.codes[..].into(), count: factor.counts.len() });
    let training =
        TrainingSet::new(&Vec::from_iter(numbers.chain(levels)), clusters, basis.monitor)?;
    let mut trees = training.rough_fits(fits, &clipped)?;
    // The strata get their own means, so nothing is left to allow for there.
    trees.for_each_mut(|_, fit| basis.strata.centre(fit));
    residuals.for_each_mut(|at, out| {
        out.iter_mut().zip(trees.column(at)).for_each(|(out, fit)| *out -= fit);
    });

    let effects = training.main_effects([fits, &clipped]);
    let mut leading: Vec<usize> = (0..effects.len()).collect();
    if leading.len() > MOST_COORDINATES {
        leading.sort_by(|&a, &b| effects[b].total_cmp(&effects[a]));
        leading.truncate(MOST_COORDINATES);
    }
    let coordinates = leading.into_iter().map(|column| coordinate(basis, column)).collect();
    let space = Space { coordinates, shuffled: &training.order, clusters: clusters.codes() };
    let standard = |at: usize| {
        let values = clipped.column(at);
        let scale = (dot(values, values) / values.len() as f64).max(1e-20).sqrt().recip();
        values.iter().map(|value| (scale * value) as f32).collect()
    };
    let standard: Vec<_> = (0..clipped.width()).map(standard).collect();
    let firsts =
        [0, 1].map(|side| origins.iter().position(|origin| origin.side == side).unwrap_or(0));
    let similarities = Similarities::learn(&space, &standard, firsts, basis.monitor)?;
    let blindness = blindness(&effects[..numerics.len()]);
    Ok(Leftover { origins, residuals: clipped, trees, similarities, blindness })
}

/// The numeric columns of `given` come first, and then its labels.
pub(super) fn coordinate(basis: &Basis<'_>, column: usize) -> Coordinate {
    match basis.observed().get(column) {
        Some(numeric) => Coordinate::of_ranks(numeric),
        None => Coordinate::of_levels(&basis.terms().factors[column - basis.observed().len()]),
    }
}
