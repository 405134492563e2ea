//! T = Σⱼ σⱼωⱼUⱼ, from section A.3.4 of Shi, Drton and Han.
//!
//! A bin of `given` with σ = 4 + 4t + r rows, r < 4, is split. Its first min(t, ℓ) rows count the
//! bins of y (B), its next min(t, ℓ) count those of x (A), and its N rows after the first 2t give U.
//! With Kᵢⱼ = 1(xᵢ = xⱼ)/(1 + A) and Lᵢⱼ = 1(yᵢ = yⱼ)/(1 + B) for i ≠ j, the mean over quadruples is
//!
//! U = [ΣKᵢⱼLᵢⱼ − 2ΣKᵢⱼLᵢₖ/(N − 2) + ΣK·ΣL/((N − 1)(N − 2))] / (N(N − 3)).

use std::ops::Range;

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::bins::{bin_count, bins_of, cells_of};
use super::canonical::Canonical;
use crate::base::parallel::join;
use crate::base::rng::mix;
use crate::base::{Monitor, Result, Warning, stream};
use crate::data::gather;
use crate::numeric::simd::vectorized;
use crate::numeric::sort::{Sorted, Sorter, inverse};
use crate::test::resampling::{Draws, Evaluator, Statistic};

/// A row counts only if another shares its bins of `given` and of x. Up to half are split off.
const ROWS_PER_PAIRED: usize = 5;

pub(crate) struct BinnedStatistic {
    count: usize,
    is_labels: bool,
    /// Whether the sampler gives the bins of y, and not its values.
    pub(super) draws_are_bins: bool,
    /// The bins of the observed y, and a bound on them.
    pub(super) observed: (Vec<u32>, usize),
    bins: Vec<Bin>,
    /// 1/(1 + B) for each B.
    reciprocals: Vec<f64>,
    /// Set if most rows add nothing to the statistic.
    pub warning: Option<Warning>,
}

/// One bin of `given`.
struct Bin {
    /// σ·ω / (N(N − 3)).
    weight: f64,
    /// The rows that count the bins of y.
    counting: Vec<u32>,
    /// The rows that give U, by their bin of x.
    rows: Vec<u32>,
    /// Each bin of x among those, with its 1/(1 + A).
    groups: Vec<(Range<usize>, f64)>,
    /// ΣK.
    x_agreement: f64,
}

impl Bin {
    /// There are at least 4 `members`.
    fn new(members: &[u32], x: &[u32], count: usize) -> Self {
        let quarter = (members.len() - 4) / 4;
        let counted = quarter.min(count);
        let x_of = |&row: &u32| x[row as usize];
        let mut x_counting: Vec<_> = members[counted..2 * counted].iter().map(x_of).collect();
        x_counting.sort_unstable();
        let mut rows = members[2 * quarter..].to_vec();
        rows.sort_by_key(x_of);
        let (mut groups, mut x_agreement, mut start) = (Vec::new(), 0.0, 0);
        for group in rows.chunk_by(|a, b| x_of(a) == x_of(b)) {
            let bin = x_of(&group[0]);
            let seen = x_counting.partition_point(|&other| other <= bin)
                - x_counting.partition_point(|&other| other < bin);
            let weight = 1.0 / (1 + seen) as f64;
            x_agreement += weight * (group.len() * (group.len() - 1)) as f64;
            groups.push((start..start + group.len(), weight));
            start += group.len();
        }
        let (size, n) = (members.len(), rows.len() as f64);
        let weight = size as f64 * size.min(count) as f64 / (n * (n - 3.0));
        let counting = members[..counted].to_vec();
        Self { weight, counting, rows, groups, x_agreement }
    }

    /// σωU, for bins of y that are below `bound`.
    fn term(&self, y: &[u32], bound: usize, reciprocals: &[f64], scratch: &mut Scratch) -> f64 {
        let counting = || self.counting.iter().map(|&row| y[row as usize] as usize);
        counting().for_each(|bin| scratch.counted[bin] += 1);
        let [both, chained, y_agreement] = if self.groups.len() * bound <= 4 * self.rows.len() {
            self.sums_by_cell(y, bound, reciprocals, scratch)
        } else {
            self.sums_by_row(y, reciprocals, scratch)
        };
        counting().for_each(|bin| scratch.counted[bin] = 0);
        let n = self.rows.len() as f64;
        let apart = self.x_agreement * y_agreement / ((n - 1.0) * (n - 2.0));
        let sum = both - 2.0 * chained / (n - 2.0) + apart;
        // An exact 0 must not be left as rounding, which the p-value would take for a difference.
        if sum.abs() <= 1e-11 * (both + apart) { 0.0 } else { self.weight * sum }
    }

    /// ΣKᵢⱼLᵢⱼ, ΣKᵢⱼLᵢₖ and ΣL, from the table of x against y.
    fn sums_by_cell(
        &self,
        y: &[u32],
        bound: usize,
        reciprocals: &[f64],
        scratch: &mut Scratch,
    ) -> [f64; 3] {
        let Scratch { counted, table, margins, .. } = scratch;
        table.clear();
        table.resize(self.groups.len() * bound, 0);
        for ((group, _), line) in self.groups.iter().zip(table.chunks_exact_mut(bound)) {
            self.rows[group.clone()].iter().for_each(|&row| line[y[row as usize] as usize] += 1);
        }
        margins.clear();
        margins.resize(3 * bound, 0.0);
        let (totals, rest) = margins.split_at_mut(bound);
        let (pairs, chains) = rest.split_at_mut(bound);
        vectorized(
            #[inline(always)]
            || {
                for ((group, weight), line) in self.groups.iter().zip(table.chunks_exact(bound)) {
                    let others = weight * (group.len() - 1) as f64;
                    for bin in 0..bound {
                        let count = f64::from(line[bin]);
                        totals[bin] += count;
                        pairs[bin] += weight * count * (count - 1.0);
                        chains[bin] += others * count;
                    }
                }
            },
        );
        (0..bound).fold([0.0; 3], |[both, chained, agreement], bin| {
            let weight = reciprocals[counted[bin] as usize];
            let others = weight * (totals[bin] - 1.0);
            [
                both + weight * pairs[bin],
                chained + others * chains[bin],
                agreement + others * totals[bin],
            ]
        })
    }

    /// The same sums, when the table would be mostly empty.
    fn sums_by_row(&self, y: &[u32], reciprocals: &[f64], scratch: &mut Scratch) -> [f64; 3] {
        let Scratch { counted, totals, in_group, .. } = scratch;
        let bins =
            |places: Range<usize>| self.rows[places].iter().map(|&row| y[row as usize] as usize);
        bins(0..self.rows.len()).for_each(|bin| totals[bin] += 1);
        let (mut both, mut chained, mut agreement) = (0.0, 0.0, 0.0);
        for (group, x_weight) in &self.groups {
            let (mut within, mut across) = (0.0, 0.0);
            for bin in bins(group.clone()) {
                let y_weight = reciprocals[counted[bin] as usize];
                within += y_weight * f64::from(in_group[bin]);
                across += y_weight * f64::from(totals[bin] - 1);
                in_group[bin] += 1;
            }
            bins(group.clone()).for_each(|bin| in_group[bin] = 0);
            both += 2.0 * x_weight * within;
            chained += x_weight * (group.len() - 1) as f64 * across;
            agreement += across;
        }
        bins(0..self.rows.len()).for_each(|bin| totals[bin] = 0);
        [both, chained, agreement]
    }
}

#[derive(Default)]
struct Scratch {
    /// Counts for each bin of y, which are all 0 between terms.
    counted: Vec<u32>,
    totals: Vec<u32>,
    in_group: Vec<u32>,
    table: Vec<i32>,
    margins: Vec<f64>,
}

/// The rows of each bin of `given`, in the order that splits them.
///
/// Shi, Drton and Han split rows as they come, which fails on sorted data.
/// The shuffle here is keyed by
/// the data, so that it needs no seed and yet differs from one sample to the next.
fn split_order(given: &[u32], x: &[u32], y: &[u32]) -> Vec<Vec<u32>> {
    let absorb = |key, (&x, &y): (&u32, &u32)| mix(key ^ u64::from(x) << 32 ^ u64::from(y));
    let mut rng = stream(x.iter().zip(y).fold(0, absorb), 0);
    let bins = Sorted::new(given);
    let members = |run: Range<usize>| {
        let mut rows = bins.order[run].to_vec();
        rows.shuffle(&mut rng);
        rows
    };
    bins.runs().filter(|run| run.len() >= 4).map(members).collect()
}

impl BinnedStatistic {
    /// The statistic for rows in the caller's own order.
    pub fn new(data: &Canonical, smoothness: f64, monitor: &Monitor) -> Result<Self> {
        Ok(Self::canonical(data, smoothness, monitor)?.renumbered(&data.order))
    }

    pub(super) fn canonical(data: &Canonical, smoothness: f64, monitor: &Monitor) -> Result<Self> {
        let (Canonical { x, y, given, .. }, rows) = (data, data.order.len());
        let count = bin_count(rows, smoothness)?;
        let (x_cells, (given_cells, observed)) = join(
            20 * data.order.len(),
            || cells_of(x, rows, count),
            || (cells_of(given, rows, count), bins_of(y, count)),
        );
        monitor.check()?;
        let bins = split_order(&given_cells, &x_cells, &observed.0);
        let mut bins: Vec<_> =
            bins.par_iter().map(|members| Bin::new(members, &x_cells, count)).collect();
        let groups = bins.iter().flat_map(|bin| &bin.groups).map(|group| group.0.len());
        let paired: usize = groups.filter(|&size| size > 1).sum();
        let warning = (ROWS_PER_PAIRED * paired < rows).then_some(Warning::SparseBins);
        // U is 0 where x is constant.
        bins.retain(|bin| bin.groups.len() > 1);
        let reciprocals = (0..=count).map(|seen| 1.0 / (1 + seen) as f64).collect();
        let is_labels = y.column.is_categorical();
        Ok(Self { count, is_labels, draws_are_bins: false, observed, bins, reciprocals, warning })
    }

    /// Gives each row a new number.
    pub(super) fn renumbered(mut self, numbers: &[u32]) -> Self {
        self.observed.0 = gather(&self.observed.0, &inverse(numbers.iter().copied()));
        for bin in &mut self.bins {
            let rows = bin.counting.iter_mut().chain(&mut bin.rows);
            rows.for_each(|row| *row = numbers[*row as usize]);
        }
        self
    }
}

impl Statistic for BinnedStatistic {
    fn evaluator(&self) -> Evaluator<'_> {
        let (mut y, mut sorter, mut sorted) = (Vec::new(), Sorter::default(), Sorted::default());
        let (mut bins, mut scratch) = (self.observed.0.clone(), Scratch::default());
        Box::new(move |draws: &Draws, values| {
            for (at, value) in values.iter_mut().enumerate() {
                let mut bound = self.observed.1;
                if draws.only_rearrange() {
                    bins.copy_from_slice(&self.observed.0);
                    draws.rearrange(at, &mut bins);
                } else if self.draws_are_bins {
                    draws.write(at, &mut y)?;
                    // Adding 2⁵² leaves a whole number in the low bits; a cast is not vectorised.
                    let whole = |value: f64| (value + (1_u64 << 52) as f64).to_bits() as u32;
                    bins.iter_mut().zip(&y).for_each(|(bin, &value)| *bin = whole(value));
                } else {
                    draws.write(at, &mut y)?;
                    sorter.sort(&y, &mut sorted);
                    bound = sorted.write_bins(self.count, self.is_labels, &mut bins);
                }
                for counts in [&mut scratch.counted, &mut scratch.totals, &mut scratch.in_group] {
                    counts.resize(bound, 0);
                }
                let term = |bin: &Bin| bin.term(&bins, bound, &self.reciprocals, &mut scratch);
                *value = self.bins.iter().map(term).fold(0.0, |sum, term| sum + term);
            }
            Ok(())
        })
    }

    fn batch_size(&self) -> usize {
        (20_000 / self.observed.0.len()).clamp(1, 32)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::RngExt;

    use super::*;
    use crate::data::Column;
    use crate::data::Values;
    use crate::test::resampling::Plan;

    /// σωU by its definition, for one bin whose rows are in the order of their split.
    fn by_quadruples(rows: &[(u32, u32)], count: usize) -> f64 {
        let Some(t) = rows.len().checked_sub(4).map(|extra| extra / 4) else { return 0.0 };
        let (for_y, for_x) = rows[..2 * t.min(count)].split_at(t.min(count));
        let third = &rows[2 * t..];
        let n = third.len();
        let (mut sum, mut quadruples) = (0.0, 0.0);
        for code in 0..n.pow(4) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|digit| code / n.pow(digit) % n);
            if a == b || a == c || a == d || b == c || b == d || c == d {
                continue;
            }
            quadruples += 1.0;
            // φ is zero unless u is the first row's x.
            let u = third[a].0;
            for v in 0..count as u32 {
                let phi = |i: usize, j: usize| {
                    f64::from(third[i] == (u, v)) - f64::from(third[i].0 == u && third[j].1 == v)
                };
                let seen_x = for_x.iter().filter(|row| row.0 == u).count();
                let seen_y = for_y.iter().filter(|row| row.1 == v).count();
                sum += phi(a, b) * phi(c, d) / ((1 + seen_x) * (1 + seen_y)) as f64;
            }
        }
        (rows.len() * rows.len().min(count)) as f64 * sum / quadruples
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn equals_the_sum_over_quadruples(
            seed: u64,
            rows in 4_usize..110,
            levels in prop::sample::select(vec![2, 3, 12, 1_000_000]),
            smoothness in 0.25..1.5,
        ) {
            let mut rng = stream(seed, 0);
            let mut column = || (0..rows).map(|_| rng.random_range(0..levels)).collect::<Vec<i64>>();
            let (x, noise, given) = (column(), column(), column());
            let y: Vec<_> = x.iter().zip(noise).map(|(x, noise)| noise.max(*x)).collect();
            let count = ((rows as f64).powf(2.0 / (4.0 * smoothness + 3.0)).ceil() as usize).max(2);
            let cut = |values: &[i64]| -> Vec<u32> {
                let distinct: std::collections::BTreeSet<_> = values.iter().collect();
                let bin = |value: &i64| match distinct.len() <= count {
                    true => distinct.iter().filter(|&&other| other < value).count(),
                    false => {
                        let doubled = values.iter().map(|v| usize::from(v < value) + usize::from(v <= value));
                        doubled.sum::<usize>() * count / (2 * rows)
                    }
                };
                values.iter().map(|value| bin(value) as u32).collect()
            };
            let [x, y, given] = [x, y, given].map(|values| Column::integer(values).unwrap());
            let data = Canonical::new(&x.into(), &y, &given.into(), &Monitor::default()).unwrap();
            let [x_bins, y_bins, given_bins] =
                [&data.x[0], &data.y, &data.given[0]].map(|ranked| {
                    let Values::Integer(values) = ranked.column.values() else { unreachable!() };
                    cut(values)
                });
            let split = split_order(&given_bins, &cells_of(&data.x, rows, count), &y_bins);
            let expected: f64 = (split.iter())
                .map(|bin| bin.iter().map(|&row| (x_bins[row as usize], y_bins[row as usize])))
                .map(|pairs| by_quadruples(&pairs.collect::<Vec<_>>(), count))
                .sum();
            let statistic = BinnedStatistic::new(&data, smoothness, &Monitor::default());
            let found = Plan::new(&y, statistic.unwrap()).finish(&[]).unwrap().statistic;
            prop_assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
        }
    }
}
