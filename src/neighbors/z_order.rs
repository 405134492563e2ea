//! Pairs of near rows in linear time, for any number of columns: those that follow each other closely
//! along a Z-order curve.
//!
//! A second, shifted curve joins most of the near rows that the first parts (Chan, "Approximate nearest
//! neighbor queries revisited", 1998). Some pairs are far apart, so users weigh them by their distance.

use crate::data::gather;
use crate::data::variable::{Factor, Numeric};
use crate::numeric::chunks::map_jobs;
use crate::numeric::simd::vectorized;
use crate::numeric::sort::Sorted;

/// A row is paired with this many that follow it on each curve.
const WINDOW: usize = 6;
const SHIFTS: [f32; 2] = [0.0, 1.0 / 3.0];
/// The gap between two levels of a label, which is the mean gap between two uniform ranks.
const LEVEL_GAP: f32 = 1.0 / 3.0;
/// The binary digits after the point of an `f32` from 2 to 4.
const DIGITS: u32 = 22;
/// The distance of a pair that must not count.
const BARRED: f32 = 1e30;

/// A column as places from 0 to 1.
pub(crate) struct Coordinate {
    places: Vec<f32>,
    /// How many binary digits tell its places apart.
    digits: u32,
    is_label: bool,
}

impl Coordinate {
    pub fn of_ranks(Numeric { ranks, distinct, .. }: &Numeric) -> Self {
        let scale = 0.5 / ranks.len() as f32;
        let places = ranks.iter().map(|&rank| rank as f32 * scale).collect();
        // Common values crowd the others together, which takes some more digits.
        Self { places, digits: (distinct.ilog2() + 5).min(DIGITS), is_label: false }
    }

    pub fn of_levels(Factor { codes, counts }: &Factor) -> Self {
        let digits = counts.len().next_power_of_two().ilog2().min(DIGITS);
        let place = |code: &u32| (code % (1 << digits)) as f32 / (1 << digits) as f32;
        Self { places: codes.iter().map(place).collect(), digits, is_label: true }
    }
}

/// Rows as points. The distance between two is Σ weight·gap over the coordinates.
pub(crate) struct Space<'a> {
    pub coordinates: Vec<Coordinate>,
    /// A random order of the rows, which decides among equal ones.
    pub shuffled: &'a [u32],
    /// Rows of one cluster are never paired.
    pub clusters: Option<&'a [u32]>,
}

/// Pairs of different rows. Values that belong to pairs are held in one vector, always in one order.
pub(crate) struct NearPairs {
    /// The rows along each curve.
    orders: Vec<Vec<u32>>,
}

impl Space<'_> {
    /// The pairs among all rows or, if there are more than `most`, among stretches of them.
    pub fn pairs(&self, weights: &[f32], most: usize) -> NearPairs {
        const STRETCHES: usize = 64;
        let rows = self.shuffled.len();
        let order = |at: usize| {
            let order = self.order(weights, SHIFTS[at]);
            if rows <= most {
                return order;
            }
            order
                .chunks_exact(rows / STRETCHES)
                .flat_map(|all| &all[..most / STRETCHES])
                .copied()
                .collect()
        };
        NearPairs { orders: map_jobs(SHIFTS.len(), rows, order) }
    }

    /// The rows along the curve whose coordinates have this `shift`, from 0 to 1.
    pub fn order(&self, weights: &[f32], shift: f32) -> Vec<u32> {
        let keys = gather(&self.keys(weights, shift), self.shuffled);
        gather(self.shuffled, &Sorted::new(&keys).order)
    }

    /// Interleaves the coordinates' binary digits, those that stand for the longest distances first.
    fn keys(&self, weights: &[f32], shift: f32) -> Vec<i64> {
        let mut digits = Vec::new();
        for (coordinate, weight) in self.coordinates.iter().zip(weights) {
            let length = |digit: u32| match coordinate.is_label {
                true => 1.5 * LEVEL_GAP * weight,
                false => weight / (1 << digit) as f32,
            };
            // Only a shift can carry a place past 1.
            let first = u32::from(coordinate.is_label || shift == 0.0);
            digits.extend((first..=coordinate.digits).map(|at| (length(at), coordinate, at)));
        }
        digits.sort_by(|a, b| b.0.total_cmp(&a.0));
        digits.truncate(i64::BITS as usize - 1);
        let mut keys = vec![0; self.shuffled.len()];
        for (_, Coordinate { places, is_label, .. }, digit) in digits {
            // Numbers from 2 to 4 have their binary digits in fixed bits.
            let (start, bit) = (2.0 + if *is_label { 0.0 } else { shift }, DIGITS - digit);
            vectorized(
                #[inline(always)]
                || {
                    for (key, place) in keys.iter_mut().zip(places) {
                        *key = *key << 1 | i64::from((start + place).to_bits() >> bit & 1);
                    }
                },
            );
        }
        keys
    }

    /// The cells of some `rows`, in a grid on some `axes` with about `most` cells, and a bound on them.
    pub fn cells(&self, axes: &[usize], rows: &[u32], most: usize) -> (Vec<u32>, usize) {
        let mut coordinates: Vec<_> = axes.iter().map(|&at| &self.coordinates[at]).collect();
        coordinates.sort_by_key(|coordinate| !coordinate.is_label);
        let (mut cells, mut bound) = (vec![0; rows.len()], 1);
        for (done, Coordinate { places, digits, is_label }) in coordinates.into_iter().enumerate() {
            let fair =
                libm::pow(most as f64 / bound as f64, 1.0 / (axes.len() - done) as f64) as usize;
            let bins = (1 << digits).min(if *is_label { 8 * most / bound } else { fair }).max(1);
            for (cell, &row) in cells.iter_mut().zip(rows) {
                *cell = *cell * bins as u32
                    + ((places[row as usize] * bins as f32) as u32).min(bins as u32 - 1);
            }
            bound *= bins;
        }
        (cells, bound)
    }

    /// The gap of each pair along one coordinate.
    pub fn gaps(&self, pairs: &NearPairs, coordinate: usize) -> Vec<f32> {
        let Coordinate { places, is_label, .. } = &self.coordinates[coordinate];
        match is_label {
            true => pairs.map(places, |a, b| if a == b { 0.0 } else { LEVEL_GAP }),
            false => pairs.map(places, |a, b| (a - b).abs()),
        }
    }

    /// Where each pair's distance starts: at 0, unless it is within a cluster or has occurred before.
    pub fn bars(&self, pairs: &NearPairs) -> Vec<f32> {
        let mut places = vec![u32::MAX; self.shuffled.len()];
        pairs.orders[0].iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        let bar = |is_barred: bool| if is_barred { BARRED } else { 0.0 };
        let is_repeat = |a: u32, b: u32| (a != b) & (a.abs_diff(b) <= WINDOW as u32);
        let mut bars = pairs.map(&places, |a, b| bar(is_repeat(a, b)));
        let of_first = bars.len() / SHIFTS.len();
        bars[..of_first].fill(0.0);
        if let Some(clusters) = self.clusters {
            let within = pairs.map(clusters, |a, b| bar(a == b));
            bars.iter_mut().zip(within).for_each(|(bar, within)| *bar += within);
        }
        bars
    }
}

impl NearPairs {
    /// `combine(valuesᵢ, valuesⱼ)` for each pair.
    #[inline(always)]
    pub fn map<T: Copy, U: Copy + Default>(
        &self,
        values: &[T],
        combine: impl Fn(T, T) -> U,
    ) -> Vec<U> {
        let mut out = Vec::with_capacity(SHIFTS.len() * WINDOW * self.orders[0].len());
        for order in &self.orders {
            let values = gather(values, order);
            for lag in lags(order) {
                let start = out.len();
                out.resize(start + values.len() - lag, U::default());
                vectorized(
                    #[inline(always)]
                    || {
                        let pairs = values.iter().zip(&values[lag..]);
                        for (out, (&a, &b)) in out[start..].iter_mut().zip(pairs) {
                            *out = combine(a, b);
                        }
                    },
                );
            }
        }
        out
    }

    /// For each row i, Σⱼ weightᵢⱼ·valuesⱼ over the rows that it is paired with.
    pub fn sums(&self, mut weights: &[f32], values: &[f32]) -> Vec<f32> {
        let mut totals = vec![0.0; values.len()];
        for order in &self.orders {
            let (values, mut sums) = (gather(values, order), vec![0.0; order.len()]);
            for lag in lags(order) {
                let own;
                (own, weights) = weights.split_at(order.len() - lag);
                for (to, from) in [(0, lag), (lag, 0)] {
                    vectorized(
                        #[inline(always)]
                        || {
                            let terms = own.iter().zip(&values[from..]);
                            for (sum, (weight, value)) in sums[to..].iter_mut().zip(terms) {
                                *sum += weight * value;
                            }
                        },
                    );
                }
            }
            order.iter().zip(sums).for_each(|(&row, sum)| totals[row as usize] += sum);
        }
        totals
    }
}

fn lags(order: &[u32]) -> std::ops::Range<usize> {
    1..order.len().min(WINDOW + 1)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use super::*;
    use crate::base::stream;

    #[test]
    fn pairs_count_once_and_hold_most_nearest_neighbours() {
        let (mut rng, rows) = (stream(0, 0), Vec::from_iter(0..600));
        let mut coordinate = |is_label: bool| {
            let place =
                |_| if is_label { rng.random_range(0..4) as f32 / 4.0 } else { rng.random() };
            Coordinate {
                places: rows.iter().map(place).collect(),
                digits: if is_label { 2 } else { 12 },
                is_label,
            }
        };
        let coordinates = vec![coordinate(false), coordinate(true), coordinate(false)];
        let clusters: Vec<u32> = rows.iter().map(|row| row % 50).collect();
        let (space, weights) =
            (Space { coordinates, shuffled: &rows, clusters: Some(&clusters) }, [1.0, 3.0, 9.0]);
        let pairs = space.pairs(&weights, usize::MAX);
        let ends = pairs.map(&rows, |a, b| (a.min(b), a.max(b)));
        let open: Vec<f32> = space.bars(&pairs).iter().map(|&bar| f32::from(bar == 0.0)).collect();
        let kept: Vec<_> =
            ends.iter().zip(&open).filter(|pair| *pair.1 > 0.0).map(|pair| *pair.0).collect();
        let apart = ends.iter().copied().filter(|(a, b)| a % 50 != b % 50);
        assert_eq!(BTreeSet::from_iter(kept.clone()), BTreeSet::from_iter(apart));
        assert_eq!(BTreeSet::from_iter(&kept).len(), kept.len());

        let distance = |a: u32, b: u32| {
            let gap = |at: usize| [a, b].map(|row| space.coordinates[at].places[row as usize]);
            let [first, level, second] = [0, 1, 2].map(gap).map(|[a, b]| (a - b).abs());
            first + f32::from(level > 0.0) + 9.0 * second
        };
        let has_nearest = |&&row: &&u32| {
            let others = rows.iter().filter(|&&other| other != row);
            let nearest =
                *others.min_by(|&&a, &&b| distance(row, a).total_cmp(&distance(row, b))).unwrap();
            ends.contains(&(row.min(nearest), row.max(nearest)))
        };
        assert!(rows.iter().filter(has_nearest).count() > 540);

        let mut expected = vec![0.0; rows.len()];
        for (a, b) in kept {
            expected[a as usize] += b as f32;
            expected[b as usize] += a as f32;
        }
        assert_eq!(
            pairs.sums(&open, &Vec::from_iter(rows.iter().map(|&row| row as f32))),
            expected
        );
    }
}
