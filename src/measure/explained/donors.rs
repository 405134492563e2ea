//! Draws of some columns given all the others, by predictive mean matching (Little, 1988).
//!
//! A row borrows the values of rows that the other columns predict alike. So draws are always values
//! that occur, whether they are numbers, labels, gaps or several columns together.

use rand::RngExt;

use super::sample::FoldedSample;
use crate::base::{Monitor, Result, stream};
use crate::data::gather;
use crate::numeric::sort::Sorted;
use crate::numeric::sums::dot;
use crate::regress::Inputs;
use crate::regress::folds::{FOLDS, Folds, Training};

/// One from each tenth of the clusters outside a row's fold, so that they are independent.
const DRAWS: usize = 2 * (FOLDS - 1);
/// How far the donors' mean prediction may be from a row's, in standard deviations of what is not
/// predicted. Beyond it the mismatch passes for an effect, as at the extremes of a `copy`.
const CALIPER: f64 = 0.25;

pub(super) struct Donors {
    /// For each draw, each row's donor.
    pub draws: Vec<Vec<u32>>,
    /// Whether a row's donors are near enough. The columns count as adding nothing at the other rows.
    pub is_matched: Vec<bool>,
}

impl Donors {
    /// Half as many draws, which ignore the other columns.
    pub fn at_random(sample: &FoldedSample) -> Self {
        let draws = nearest(&vec![0.0; sample.rows], &sample.folds);
        Self { draws: draws.into_iter().step_by(2).collect(), is_matched: vec![true; sample.rows] }
    }

    /// Matches rows by what `others` predict of a `summary` of the columns.
    pub fn matched(
        sample: &FoldedSample,
        summary: &[f64],
        others: &Inputs,
        monitor: &Monitor,
    ) -> Result<Self> {
        let FoldedSample { folds, rows, .. } = sample;
        let mut means = Vec::new();
        if sample.clusters.codes().is_none() {
            let (_, residuals) = others.fit(summary, monitor)?;
            means.extend(summary.iter().zip(residuals).map(|(value, residual)| value - residual));
        } else {
            // A fit to all rows would recognise each cluster, and with it any column that describes clusters.
            for fold in 0..FOLDS {
                let known = folds.gather(Training::All.folds(fold));
                let (fit, _) = others.select(&known).fit(&gather(summary, &known), monitor)?;
                means.extend(others.select(&folds.gather([fold])).predict(&fit, monitor)?);
            }
        }
        let left = Vec::from_iter(summary.iter().zip(&means).map(|(value, mean)| value - mean));
        let reach = CALIPER * (dot(&left, &left) / *rows as f64).sqrt();
        // Rounding must not tell equal predictions apart, as it depends on a row's own value.
        let unit = (1e-6 * reach).max(f64::MIN_POSITIVE.sqrt());
        means.iter_mut().for_each(|mean| *mean = (*mean / unit).round() * unit);
        let draws = nearest(&means, folds);
        let is_matched = |row: usize| {
            let gaps = draws.iter().map(|donors| means[donors[row] as usize] - means[row]);
            gaps.sum::<f64>().abs() <= DRAWS as f64 * reach
        };
        Ok(Self { is_matched: (0..*rows).map(is_matched).collect(), draws })
    }
}

/// For each row, the row with the nearest of the `means` in each tenth outside its fold.
fn nearest(means: &[f64], Folds { tenths }: &Folds) -> Vec<Vec<u32>> {
    let (mut sorted, mut rng) = (Sorted::new(means), stream(0, 3));
    sorted.refine(&Vec::from_iter(means.iter().map(|_| rng.random::<u32>())));
    let tenth_of = |row: u32| tenths.partition_point(|tenth| tenth.end <= row as usize);
    let mut members = vec![Vec::new(); tenths.len()];
    for (place, &row) in sorted.order.iter().enumerate() {
        members[tenth_of(row)].push((place, row));
    }
    let (mut draws, mut passed) = (vec![vec![0; means.len()]; DRAWS], vec![0_usize; tenths.len()]);
    for (place, &row) in sorted.order.iter().enumerate() {
        let own = tenth_of(row);
        for (draw, donors) in draws.iter_mut().enumerate() {
            let tenth = (own / 2 * 2 + 2 + draw) % tenths.len();
            let (members, next) = (&members[tenth], passed[tenth]);
            let distance = |(other_place, other): (usize, u32)| {
                ((means[other as usize] - means[row as usize]).abs(), other_place.abs_diff(place))
            };
            let (below, above) =
                (members[next.saturating_sub(1)], members[next.min(members.len() - 1)]);
            donors[row as usize] = if distance(below) <= distance(above) { below.1 } else { above.1 };
        }
        passed[own] += 1;
    }
    draws
}
