//! Permuting y within strata, each permutation as often as y's trend in `given` makes it likely.
//!
//! Even nearest rows differ in `given`, most of all in its tails. A plain exchange would erase that
//! much of y's trend, which x shares, and so make the observed data look dependent. This is the test of
//! Berrett, Wang, Barber and Samworth, "The conditional permutation test for independence while
//! controlling for confounders" (2020), with a normal likelihood.

use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::strata::Neighborhoods;
use super::trend::Trend;
use crate::base::{Generator, Result, stream};
use crate::test::sampler::{Draw, Sampler};

/// A larger stratum holds rows that are equal in `given`, and so have one trend.
pub(super) const MOST_UNEQUAL_ROWS: usize = 7;
/// A small stratum's permutations are drawn once, and each resample picks among them. As the observed
/// order is one of them, it is exchangeable with the resamples.
const POOL: usize = 32;

/// For each row, in three bits, the row whose y it takes.
type Sources = u32;
const IDENTITY: Sources = 0o6543210;
type Likelihoods = [[f64; MOST_UNEQUAL_ROWS]; MOST_UNEQUAL_ROWS];

/// Draws the bins of y, for rows in the strata's order.
pub(super) struct LocalPermutation {
    strata: Vec<Range<usize>>,
    /// One for each stratum if there is a trend.
    pools: Vec<[Sources; POOL]>,
}

impl LocalPermutation {
    pub fn new(
        Neighborhoods { order, strata }: &Neighborhoods,
        trend: Option<&Trend>,
        seed: u64,
    ) -> Self {
        let strata: Vec<_> = strata.iter().filter(|range| range.len() > 1).cloned().collect();
        let pool = |trend: &Trend, range: &Range<usize>| match range.len() {
            ..=MOST_UNEQUAL_ROWS => {
                let mut rng = stream(!seed, range.start as u64);
                draw_pool(&likelihoods(&order[range.clone()], trend), range.len(), &mut rng)
            }
            _ => [IDENTITY; POOL],
        };
        let pools = trend.map(|trend| {
            strata.par_iter().with_min_len(64).map(|range| pool(trend, range)).collect()
        });
        Self { strata, pools: pools.unwrap_or_default() }
    }
}

/// How likely each row is to have each row's y, up to factors that every permutation shares.
fn likelihoods(rows: &[u32], Trend { targets, fits, variances }: &Trend) -> Likelihoods {
    /// Keeps products of seven within the range of a float.
    const LARGEST_LOG: f64 = 80.0;
    let mut logs = Likelihoods::default();
    for at in 0..targets.width() {
        let [targets, fits, variances] = [targets, fits, variances].map(|all| all.column(at));
        let mean = |values: &[f64]| {
            rows.iter().map(|&row| values[row as usize]).sum::<f64>() / rows.len() as f64
        };
        let [target, fit, variance] = [targets, fits, variances].map(mean);
        for (logs, &row) in logs.iter_mut().zip(rows) {
            let slope = (fits[row as usize] - fit) / variance;
            logs.iter_mut()
                .zip(rows)
                .for_each(|(log, &other)| *log += slope * (targets[other as usize] - target));
        }
    }
    for logs in &mut logs[..rows.len()] {
        logs[..rows.len()]
            .iter_mut()
            .for_each(|log| *log = libm::exp(log.clamp(-LARGEST_LOG, LARGEST_LOG)));
    }
    logs
}

/// The identity, and exact draws in which a permutation's chance is the product of its `likelihoods`.
fn draw_pool(likelihoods: &Likelihoods, size: usize, rng: &mut Generator) -> [Sources; POOL] {
    let members = |mut set: usize| {
        std::iter::from_fn(move || {
            let member = (set != 0).then(|| set.trailing_zeros() as usize)?;
            set &= set - 1;
            Some(member)
        })
    };
    // For each set of k values, the total over all the ways to give them to the first k rows.
    let mut totals = [1.0; 1 << MOST_UNEQUAL_ROWS];
    for set in 1..1_usize << size {
        let last = &likelihoods[set.count_ones() as usize - 1];
        totals[set] = members(set).map(|value| last[value] * totals[set ^ 1 << value]).sum();
    }
    let mut pool = [IDENTITY; POOL];
    for permutation in &mut pool[1..] {
        let mut set = (1 << size) - 1;
        *permutation = 0;
        for row in (0..size).rev() {
            let (mut rest, mut chosen) = (rng.random::<f64>() * totals[set], 0);
            for value in members(set) {
                chosen = if rest >= 0.0 { value } else { chosen };
                rest -= likelihoods[row][value] * totals[set ^ 1 << value];
            }
            *permutation |= (chosen as u32) << (3 * row);
            set ^= 1 << chosen;
        }
    }
    pool
}

impl Sampler for LocalPermutation {
    fn draw(&self, Draw { mut rng, observed, .. }: Draw<'_>, y: &mut [f64]) -> Result<()> {
        y.copy_from_slice(observed);
        for (at, range) in self.strata.iter().enumerate() {
            let (y, observed) = (&mut y[range.clone()], &observed[range.clone()]);
            match self.pools.get(at).filter(|_| range.len() <= MOST_UNEQUAL_ROWS) {
                Some(pool) => {
                    let mut sources = pool[rng.next_u32() as usize % POOL] as usize;
                    for bin in y {
                        *bin = observed[sources & 7];
                        sources >>= 3;
                    }
                }
                None => y.shuffle(&mut rng),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permutation_is_drawn_in_proportion_to_its_likelihood() {
        let mut rng = stream(0, 0);
        let likelihoods: Likelihoods =
            std::array::from_fn(|_| std::array::from_fn(|_| rng.random_range(0.2..3.0)));
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let weights =
            orders.map(|order| (0..3).map(|row| likelihoods[row][order[row]]).product::<f64>());
        let draws: Vec<_> = (0..2000)
            .flat_map(|_| draw_pool(&likelihoods, 3, &mut rng).into_iter().skip(1))
            .collect();
        for ([a, b, c], weight) in orders.into_iter().zip(weights) {
            let count = draws.iter().filter(|&&draw| draw as usize == a | b << 3 | c << 6).count();
            let expected = weight / weights.iter().sum::<f64>();
            assert!((count as f64 / draws.len() as f64 - expected).abs() < 0.006);
        }
    }
}
