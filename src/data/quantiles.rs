//! A summary of a column's distribution that gives any later value a bin, a rank and a normal score.

use std::ops::Range;

use super::variable::{Numeric, RobustScale, tie_chance};
use crate::numeric::sort::Sorted;
use crate::numeric::special::normal_quantile;
use crate::numeric::sums::extremes;

/// A bin's number fits in a byte.
pub(crate) const MOST_BINS: usize = 256;
/// Later values may lie this share of the range outside it. Farther ones are drawn in, as
/// polynomials explode there.
const MARGIN: f64 = 0.1;

/// Bins of about equal size, within which ranks and scores are linear in the value.
pub(crate) struct Quantiles {
    /// Where each bin starts, and then the largest value.
    edges: Vec<f64>,
    /// The rank, from 0 to 1, at the two ends of each bin.
    ranks: Vec<[f64; 2]>,
    scores: Vec<[f64; 2]>,
    /// None if some value is infinite. The scores then stand in for the values.
    scale: Option<RobustScale>,
    /// The least and greatest standard value.
    range: (f64, f64),
    pub distinct: usize,
    tie_chance: f64,
}

/// Some values, located among [`Quantiles`].
#[derive(Default)]
pub(crate) struct Located {
    pub bins: Vec<u8>,
    /// The share of the way through the bin, and the standard value.
    pub details: Vec<[f32; 2]>,
}

impl Quantiles {
    /// `sorted` is the order of `values`, of which there is at least one.
    pub fn new(values: &[f64], sorted: &Sorted) -> Self {
        let (rows, at) = (values.len(), |position: usize| values[sorted.order[position] as usize]);
        let starts = bin_starts(sorted);
        let edge = |&start: &usize| {
            let middle = at(start.max(1) - 1) / 2.0 + at(start) / 2.0;
            if start > 0 && middle > at(start - 1) { middle } else { at(start) }
        };
        let ends = starts.iter().skip(1).copied().chain([rows]);
        let span = |(&start, end): (&usize, usize)| match at(start) == at(end - 1) {
            true => [(start + end) as f64 / (2 * rows) as f64; 2],
            false => {
                [start, end].map(|end| (end as f64).clamp(0.5, rows as f64 - 0.5) / rows as f64)
            }
        };
        let ranks: Vec<[f64; 2]> = starts.iter().zip(ends).map(span).collect();
        let scores: Vec<_> = ranks.iter().map(|ends| ends.map(normal_quantile)).collect();
        let scale = RobustScale::new(values, sorted);
        let range = match scale {
            Some(scale) => (scale.apply(at(0)), scale.apply(at(rows - 1))),
            None => (scores[0][0], scores[scores.len() - 1][1]),
        };
        Self {
            edges: starts.iter().map(edge).chain([at(rows - 1)]).collect(),
            ranks,
            scores,
            scale,
            range,
            distinct: sorted.distinct(),
            tie_chance: tie_chance(sorted),
        }
    }

    pub fn of(values: &[f64]) -> Self {
        Self::new(values, &Sorted::new(values))
    }

    pub fn bins(&self) -> usize {
        self.ranks.len()
    }

    /// The bin of each value.
    pub fn find_bins(&self, values: &[f64]) -> Vec<u8> {
        /// Searches for this many values overlap in the processor.
        const TOGETHER: usize = 8;
        // No value is at or above NaN.
        let mut starts = [f64::NAN; MOST_BINS];
        starts[..self.bins()].copy_from_slice(&self.edges[..self.bins()]);
        let steps = self.bins().next_power_of_two().ilog2();
        let search = |values: &[f64; TOGETHER]| {
            let mut found = [0_usize; TOGETHER];
            for power in (0..steps).rev() {
                for (bin, &value) in found.iter_mut().zip(values) {
                    *bin |= usize::from(starts[(*bin | 1 << power) % MOST_BINS] <= value) << power;
                }
            }
            found.map(|bin| bin as u8)
        };
        let (whole, rest) = values.as_chunks();
        let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
        let mut bins = Vec::from_iter(whole.iter().chain([&last]).map(search)).into_flattened();
        bins.truncate(values.len());
        bins
    }

    pub fn locate(&self, values: &[f64]) -> Located {
        let (bins, margin) = (self.find_bins(values), MARGIN * (self.range.1 - self.range.0));
        let (low, high) = (self.range.0 - margin, self.range.1 + margin);
        let detail = |(&value, &bin): (&f64, &u8)| {
            let bin = usize::from(bin);
            let fraction = share(value, self.edges[bin], self.edges[bin + 1]);
            let standard = match self.scale {
                Some(scale) => scale.apply(value).clamp(low, high),
                None => between(self.scores[bin], fraction),
            };
            [fraction as f32, standard as f32]
        };
        Located { details: values.iter().zip(&bins).map(detail).collect(), bins }
    }

    /// The ranks of some `rows`, from 0 to 1.
    pub fn ranks<'a>(
        &'a self,
        located: &'a Located,
        rows: Range<usize>,
    ) -> impl Iterator<Item = f64> + 'a {
        interpolate(&self.ranks, located, rows)
    }

    /// Some `rows`, ranked as if among `ranked_among` rows.
    pub fn numeric(&self, located: &Located, rows: Range<usize>, ranked_among: usize) -> Numeric {
        let top = (2 * ranked_among - 1) as f64;
        Numeric {
            values: located.details[rows.clone()].iter().map(|detail| detail[1].into()).collect(),
            scale: self.scale,
            scores: interpolate(&self.scores, located, rows.clone()).collect(),
            ranks: self.ranks(located, rows).map(|rank| (rank * top + 0.5) as u32).collect(),
            ranked_among,
            distinct: self.distinct,
            tie_chance: self.tie_chance,
            range: self.range,
            log_slope: 0.0,
        }
    }
}

/// The first position of each bin. Equal values stay together.
fn bin_starts(sorted: &Sorted) -> Vec<usize> {
    let rows = sorted.len();
    // Searching bins costs as much as filling them once there are about this many.
    let most = (2 * rows.isqrt()).next_multiple_of(16).min(MOST_BINS);
    if sorted.distinct() <= most {
        return sorted.runs().map(|run| run.start).collect();
    }
    let mut starts = vec![0];
    for bin in 1..most {
        // Bins are smaller in the tails, where equal shares of the rows span long distances.
        let even = bin as f64 / most as f64;
        let share = (even + even * even * (3.0 - 2.0 * even)) / 2.0;
        let run = sorted.run_at((share * rows as f64) as usize);
        // A value that fills a bin gets one to itself.
        let last = starts[starts.len() - 1];
        starts.extend([run.start, run.end].into_iter().find(|&start| last < start && start < rows));
    }
    starts
}

fn interpolate<'a>(
    ends: &'a [[f64; 2]],
    located: &'a Located,
    rows: Range<usize>,
) -> impl Iterator<Item = f64> + 'a {
    let places = located.bins[rows.clone()].iter().zip(&located.details[rows]);
    places.map(|(&bin, detail)| between(ends[usize::from(bin)], detail[0].into()))
}

fn between([low, high]: [f64; 2], share: f64) -> f64 {
    low + share * (high - low)
}

/// How far `value` is from `low` to `high`, from 0 to 1. Halving keeps the differences finite.
pub(crate) fn share(value: f64, low: f64, high: f64) -> f64 {
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    // NaN, from ends that are equal or infinite, becomes 0.
    let share = if share > 0.0 { share } else { 0.0 };
    if share < 1.0 { share } else { 1.0 }
}

/// The range without the few most extreme values, so that no outlier sets it, unless all others tie.
pub(crate) fn bulk_range(values: &[f64]) -> (f64, f64) {
    let last = values.len() - 1;
    match trimmed_range(values, (1 + last / 2000).min(last / 2)) {
        (low, high) if low < high => (low, high),
        _ => extremes(values),
    }
}

/// The range without the `cut` least and the `cut` greatest values.
pub(crate) fn trimmed_range(values: &[f64], cut: usize) -> (f64, f64) {
    let (last, mut values) = (values.len() - 1, values.to_vec());
    [cut, last - cut].map(|at| *values.select_nth_unstable_by(at, f64::total_cmp).1).into()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::stream;

    #[test]
    fn bins_follow_the_values_and_ranks_are_near_the_true_ones() {
        let laws: [fn(f64) -> f64; 5] = [
            |u| u,
            |u| (20.0 * u).exp(),
            |u| (9.0 * u).floor(),
            |u| if (0.2..0.8).contains(&u) { 0.5 } else { u },
            |u| if u > 0.99 { f64::INFINITY } else { -1e300 * u },
        ];
        for (law, rows) in laws.iter().flat_map(|law| [1, 2, 50, 20_000].map(|rows| (law, rows))) {
            let mut rng = stream(rows as u64, 0);
            let values: Vec<f64> = (0..rows).map(|_| law(rng.random())).collect();
            let (quantiles, sorted) = (Quantiles::of(&values), Sorted::new(&values));
            let located = quantiles.locate(&values);
            for (value, &bin) in values.iter().zip(&located.bins) {
                let starts = &quantiles.edges[1..quantiles.bins()];
                assert_eq!(usize::from(bin), starts.iter().filter(|&start| start <= value).count());
            }
            let exact = sorted.scores(|start, end| f64::from(start + end) / (2 * rows) as f64);
            let errors = quantiles.ranks(&located, 0..rows).zip(exact).map(|(a, b)| (a - b).abs());
            assert!(errors.fold(0.0, f64::max) < 0.8 / (rows as f64).sqrt());
            assert!(located.details.as_flattened().iter().all(|detail| detail.is_finite()));
        }
    }
}
