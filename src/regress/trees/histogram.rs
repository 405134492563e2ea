//! Sums of residuals by bin, and the best split that they show.
//!
//! Residuals are rounded to integers, so sums are exact and no division of the rows between threads
//! changes them. A sum and its count share one word, so that a row costs one addition per column.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::tree::{Rule, Splittable};
use crate::base::parallel::grain;
use crate::numeric::simd::vectorized;

/// Columns are searched side by side, in groups of this many.
const GROUP: usize = 8;
/// Adding fewer values than this is not worth a second thread.
const SHORTEST_TASK: usize = 40_000;
/// Of the sample, in each leaf.
pub(super) const FEWEST_ROWS: f32 = 3.0;
/// Sorting a label's levels by their means finds about this gain for each in noise of variance 1.
const CHANCE_PER_LEVEL: f32 = 0.5;

/// A sum of residuals in the upper half, and a count of rows in the lower.
pub(super) type BinTotal = i64;
/// A line for each bin of each group.
pub(super) type Histogram = Vec<[BinTotal; GROUP]>;

pub(super) fn tally(residual: i32) -> BinTotal {
    (i64::from(residual) << 32) + 1
}

/// The sum and the count.
#[inline(always)]
pub(super) fn unpack(tally: BinTotal) -> (f32, f32) {
    ((tally >> 32) as i32 as f32, tally as i32 as f32)
}

/// The columns' bins, row by row.
pub(super) struct BinMatrix {
    groups: Vec<ColumnGroup>,
    lines: usize,
}

struct ColumnGroup {
    columns: Vec<usize>,
    /// Its lines in a histogram.
    first: usize,
    bins: usize,
    rows: Vec<[u8; GROUP]>,
}

/// What holds a split back, in the units of the rounded residuals.
pub(super) struct Penalties {
    /// Added to each count.
    pub ridge: f32,
    /// The variance of the residuals.
    pub noise: f32,
}

#[derive(Clone, Copy)]
pub(super) struct BestSplit {
    /// The fall in the sum of squares, less what chance would give.
    pub gain: f32,
    pub column: usize,
    pub rule: Rule,
    /// Of the rows that the rule leaves where they are.
    pub left: BinTotal,
}

impl BinMatrix {
    pub fn new(columns: &[Splittable], rows: usize) -> Self {
        let mut order: Vec<usize> =
            (0..columns.len()).filter(|&at| columns[at].count > 1).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(columns[at].count));
        let group = |members: &[usize]| {
            let mut rows = vec![[0; GROUP]; rows];
            for (lane, &column) in members.iter().enumerate() {
                rows.iter_mut().zip(columns[column].bins).for_each(|(row, &bin)| row[lane] = bin);
            }
            ColumnGroup {
                columns: members.to_vec(),
                first: 0,
                bins: columns[members[0]].count,
                rows,
            }
        };
        let mut groups: Vec<_> =
            order.par_chunks(GROUP).with_min_len(grain(rows / 8)).map(group).collect();
        let mut lines = 0;
        for group in &mut groups {
            (group.first, lines) = (lines, lines + group.bins);
        }
        Self { groups, lines }
    }

    /// Sums the `tallies` of some `rows`, both of which count from row `start`.
    pub fn histogram(&self, start: usize, rows: &[u32], tallies: &[BinTotal], out: &mut Histogram) {
        // The spare lines let any byte index a group's lines without a check.
        out.resize(self.lines + 256, [0; GROUP]);
        if rows.len() * GROUP * self.groups.len() > 2 * SHORTEST_TASK.max(20 * GROUP * self.lines)
            && rayon::current_num_threads() > 1
        {
            let (mut other, (early, late)) = (Vec::new(), rows.split_at(rows.len() / 2));
            rayon::join(
                || self.histogram(start, early, tallies, out),
                || self.histogram(start, late, tallies, &mut other),
            );
            return self.combine(out, &other, |a, b| a + b);
        }
        out[..self.lines].fill([0; GROUP]);
        for group in &self.groups {
            let Some(lines) = out[group.first..].first_chunk_mut() else { continue };
            let add = match group.columns.len() {
                ..=2 => add_rows::<2>,
                3..=4 => add_rows::<4>,
                5..=6 => add_rows::<6>,
                _ => add_rows::<GROUP>,
            };
            add(lines, &group.rows[start..][..tallies.len()], rows, tallies);
        }
    }

    #[inline(always)]
    pub fn combine(
        &self,
        out: &mut Histogram,
        other: &Histogram,
        operation: impl Fn(BinTotal, BinTotal) -> BinTotal,
    ) {
        vectorized(
            #[inline(always)]
            || {
                let ours = out[..self.lines].as_flattened_mut().iter_mut();
                for (ours, &theirs) in ours.zip(other.as_flattened()) {
                    *ours = operation(*ours, theirs);
                }
            },
        );
    }

    /// The best split of the rows that make up `histogram` and `total`, on an `allowed` column.
    pub fn best_split(
        &self,
        histogram: &Histogram,
        total: BinTotal,
        (columns, allowed): (&[Splittable], &[bool]),
        penalties: &Penalties,
    ) -> Option<BestSplit> {
        let (sum, count) = unpack(total);
        let unsplit = sum * sum / (count + penalties.ridge);
        let (mut best, mut bar) = (None, unsplit);
        for group in &self.groups {
            let lines = &histogram[group.first..][..group.bins];
            let (scores, cuts) = best_thresholds(lines, total, penalties);
            for (lane, &column) in group.columns.iter().enumerate().filter(|pair| allowed[*pair.1])
            {
                let tallies = lines[..columns[column].count].iter().map(move |line| line[lane]);
                let (score, rule) = match columns[column].is_ordered {
                    true => (scores[lane], Rule::Above(cuts[lane] as u8)),
                    false => best_subset(tallies.clone(), total, penalties),
                };
                if score > bar {
                    (best, bar) = (Some((column, rule, tallies)), score);
                }
            }
        }
        best.map(|(column, rule, tallies)| {
            let left = tallies
                .zip(0..=u8::MAX)
                .filter(|pair| !rule.moves(pair.1))
                .map(|pair| pair.0)
                .sum();
            BestSplit { gain: bar - unsplit, column, rule, left }
        })
    }
}

fn add_rows<const LANES: usize>(
    lines: &mut [[BinTotal; GROUP]; 256],
    bins: &[[u8; GROUP]],
    rows: &[u32],
    tallies: &[BinTotal],
) {
    for &row in rows {
        let (bins, tally) = (&bins[row as usize], tallies[row as usize]);
        for lane in 0..LANES {
            lines[usize::from(bins[lane])][lane] += tally;
        }
    }
}

/// The sum of squares that two leaves explain, or 0 if one is too small.
#[inline(always)]
fn score(left: (f32, f32), total: (f32, f32), penalties: &Penalties) -> f32 {
    let right = (total.0 - left.0, total.1 - left.1);
    let (a, b) = (left.1 + penalties.ridge, right.1 + penalties.ridge);
    let score = (left.0 * left.0 * b + right.0 * right.0 * a) / (a * b);
    if (left.1 >= FEWEST_ROWS) & (right.1 >= FEWEST_ROWS) { score } else { 0.0 }
}

/// For each column of a group, the best [`score`] and the last bin on its left.
fn best_thresholds(
    lines: &[[BinTotal; GROUP]],
    total: BinTotal,
    penalties: &Penalties,
) -> ([f32; GROUP], [u32; GROUP]) {
    let total = unpack(total);
    vectorized(
        #[inline(always)]
        || {
            // A score's bits keep its order, and the last eight make way for the bin.
            let (mut left, mut best) = ([0; GROUP], [0_u32; GROUP]);
            for (bin, line) in (0..).zip(lines) {
                for lane in 0..GROUP {
                    left[lane] += line[lane];
                    let score = score(unpack(left[lane]), total, penalties);
                    best[lane] = best[lane].max(score.to_bits() & !0xff | bin);
                }
            }
            (best.map(|best| f32::from_bits(best & !0xff)), best.map(|best| best & 0xff))
        },
    )
}

/// The best division of a label's levels, which is a threshold in their means (Fisher, 1958).
fn best_subset(
    tallies: impl Iterator<Item = BinTotal>,
    total: BinTotal,
    penalties: &Penalties,
) -> (f32, Rule) {
    let whole = unpack(total);
    let excess = |(bin, tally): (usize, BinTotal)| {
        let (sum, rows) = unpack(tally);
        ((sum - whole.0 / whole.1 * rows) / (rows + penalties.ridge), bin, tally)
    };
    let mut levels: SmallVec<_, 32> =
        tallies.enumerate().filter(|pair| pair.1 != 0).map(excess).collect();
    levels.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut left, mut best) = (0, (0.0, 0, 0));
    for (count, level) in (1..).zip(&levels) {
        left += level.2;
        let score = score(unpack(left), whole, penalties);
        if score > best.0 {
            best = (score, count, left);
        }
    }
    // The smaller part moves, so that levels which these rows lack stay with the larger.
    let (low, high) = levels.split_at(best.1);
    let mut moved = [0; 4];
    for (_, bin, _) in if 2.0 * unpack(best.2).1 < whole.1 { low } else { high } {
        moved[bin / 64] |= 1 << (bin % 64);
    }
    (
        best.0 - CHANCE_PER_LEVEL * levels.len().saturating_sub(2) as f32 * penalties.noise,
        Rule::Among(moved),
    )
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::stream;
    use crate::numeric::simd::testing::for_each_arch;

    #[test]
    fn the_best_split_is_the_best_of_all_thresholds_and_subsets() {
        for_each_arch(|| {
            for seed in 0..30 {
                let mut rng = stream(seed, 0);
                let counts = [2, 40, 7, 256, 3, 9, 5, 17, 6, 2];
                let bins = counts.map(|count| {
                    Vec::from_iter((0..300).map(|_| rng.random_range(0..count) as u8))
                });
                let columns: Vec<_> = (0..10)
                    .map(|at| Splittable {
                        bins: &bins[at],
                        count: counts[at],
                        is_ordered: at != 2,
                    })
                    .collect();
                let effects: [i32; 7] = std::array::from_fn(|_| rng.random_range(-300..300));
                let residuals: Vec<i32> = bins[2]
                    .iter()
                    .map(|&bin| {
                        effects[usize::from(bin)] * (seed % 2) as i32 + rng.random_range(-999..999)
                    })
                    .collect();
                let explained = |column: usize, rule: Rule| {
                    let part = |moved: bool| {
                        let rows = residuals
                            .iter()
                            .zip(&bins[column])
                            .filter(|row| rule.moves(*row.1) == moved);
                        let (sum, count) = rows.fold((0.0, 0.0), |(sum, count), row| {
                            (sum + f64::from(*row.0), count + 1.0)
                        });
                        if count < f64::from(FEWEST_ROWS) { f64::MIN } else { sum * sum / count }
                    };
                    part(false) + part(true)
                };
                let rules = |at: usize| match at {
                    2 => Vec::from_iter((0..128).map(|set| Rule::Among([set, 0, 0, 0]))),
                    _ => Vec::from_iter((0..=255).map(Rule::Above)),
                };
                let all = (0..10).flat_map(|at| rules(at).into_iter().map(move |rule| (at, rule)));
                let expected = all.map(|(at, rule)| explained(at, rule)).fold(0.0, f64::max);

                let (matrix, mut histogram) = (BinMatrix::new(&columns, 300), Vec::new());
                let tallies: Vec<_> = residuals.iter().map(|&residual| tally(residual)).collect();
                matrix.histogram(0, &Vec::from_iter(0..300), &tallies, &mut histogram);
                let penalties = Penalties { ridge: 1e-6, noise: 0.0 };
                let found = matrix
                    .best_split(
                        &histogram,
                        tallies.iter().sum(),
                        (&columns, &[true; 10]),
                        &penalties,
                    )
                    .unwrap();
                assert!((explained(found.column, found.rule) / expected - 1.0).abs() < 1e-4);
                let kept =
                    tallies.iter().zip(&bins[found.column]).filter(|row| !found.rule.moves(*row.1));
                assert_eq!(found.left, kept.map(|row| row.0).sum());
            }
        });
    }
}
