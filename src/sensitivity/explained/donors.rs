//! Draws of some columns given all the others, by predictive mean matching (Little, 1988).
//!
//! A row borrows the values of rows that the other columns predict alike. So draws are always values
//! that occur, whether they are numbers, labels, gaps or several columns together.

use rand::RngExt;

use super::sample::FoldedSample;
use crate::base::{Monitor, Result, stream};
use crate::data::gather;
use crate::numeric::sort::Sorted;
use crate::numeric::sums::{dot, sum};
use crate::regress::Inputs;
use crate::regress::folds::{FOLDS, Folds};

/// One from each tenth of the clusters outside a row's fold, so that they are independent.
const DRAWS: usize = 2 * (FOLDS - 1);
/// How far the donors' mean prediction may be from a row's, in standard deviations of what is not
/// predicted. Beyond it the mismatch passes for an effect, as at the extremes of a `copy`.
const CALIPER: f64 = 0.25;
/// In the same units. Fits for different folds never quite agree, so without it all rows that should tie
/// would take the same donor.
const JITTER: f64 = 0.1;

pub(super) struct Matches {
    /// For each draw, each row's donor.
    pub draws: Vec<Vec<u32>>,
    /// Whether a row's donors are near enough. The columns count as adding nothing at the other rows.
    pub is_matched: Vec<bool>,
}

impl Matches {
    /// Half as many draws, which ignore the other columns.
    pub fn at_random(sample: &FoldedSample) -> Self {
        let draws = nearest(&vec![0.0; sample.rows], &sample.folds);
        Self { draws: draws.into_iter().step_by(2).collect(), is_matched: vec![true; sample.rows] }
    }

    /// Matches rows by what `others` predict of a `summary` of the columns.
    pub fn new(
        sample: &FoldedSample,
        summary: &[f64],
        others: &Inputs,
        monitor: &Monitor,
    ) -> Result<Self> {
        let FoldedSample { folds, rows, .. } = sample;
        let means = held_out_means(summary, others, folds, monitor)?;
        let left = Vec::from_iter(summary.iter().zip(&means).map(|(value, mean)| value - mean));
        let deviation = (dot(&left, &left) / *rows as f64).sqrt();
        let (reach, jitter) = (CALIPER * deviation, JITTER * deviation);
        let mut rng = stream(0, 4);
        let blurred = means.iter().map(|mean| mean + jitter * rng.random_range(-1.0..1.0));
        let draws = nearest(&Vec::from_iter(blurred), folds);
        let is_matched = |row: usize| {
            let gaps = draws.iter().map(|donors| means[donors[row] as usize] - means[row]);
            gaps.sum::<f64>().abs() <= DRAWS as f64 * reach
        };
        Ok(Self { is_matched: (0..*rows).map(is_matched).collect(), draws })
    }
}

/// A fit to all rows would follow each row's own value, and so match it with rows of that value (`wide`).
fn held_out_means(
    summary: &[f64],
    others: &Inputs,
    Folds { tenths }: &Folds,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let (mut means, overall) = (Vec::new(), sum(summary) / summary.len() as f64);
    // Three fits take half as long as five, and most of the time of `importance` goes here.
    for part in [0..3, 3..6, 6..10] {
        let held_out = tenths[part.start].start as u32..tenths[part.end - 1].end as u32;
        let rows = Vec::from_iter((0..summary.len() as u32).filter(|row| !held_out.contains(row)));
        let known = gather(summary, &rows);
        let (fit, _) = others.select(&rows).fit(&known, monitor)?;
        let shift = overall - sum(&known) / known.len() as f64;
        let own = others.select(&Vec::from_iter(held_out)).predict(&fit, monitor)?;
        means.extend(own.into_iter().map(|mean| mean + shift));
    }
    Ok(means)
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
            donors[row as usize] =
                if distance(below) <= distance(above) { below.1 } else { above.1 };
        }
        passed[own] += 1;
    }
    draws
}
