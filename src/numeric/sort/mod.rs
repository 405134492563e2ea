//! Orders, ties and ranks.

mod across;
mod buckets;
mod key;
mod lanes;
mod ranker;
mod scores;
mod short;
mod sorter;
mod spread;

use std::ops::Range;

pub(crate) use across::sort_across;
pub(crate) use key::Key;
pub(crate) use lanes::sort_lanes;
pub(crate) use ranker::Ranker;
pub(crate) use scores::NormalScores;
pub(crate) use sorter::Sorter;

/// Rows in ascending order of their values. Equal values keep the order of their rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sorted {
    /// The row at each position.
    pub order: Vec<u32>,
    /// The positions of each run of two or more equal values, ascending.
    pub ties: Vec<Range<u32>>,
}

impl Sorted {
    /// Sorts a slice, in parallel if it is long.
    pub fn new<T: Key>(values: &[T]) -> Self {
        let mut sorted = Self::default();
        Sorter::default().sort(values, &mut sorted);
        sorted
    }

    /// The order of rows that each have a position of their own.
    pub fn from_places(places: impl ExactSizeIterator<Item = u32>) -> Self {
        Self { order: inverse(places), ties: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// The number of different values.
    pub fn distinct(&self) -> usize {
        self.len() - self.ties.iter().map(|run| run.len() - 1).sum::<usize>()
    }

    /// The number of pairs of rows that tie.
    pub fn tied_pairs(&self) -> f64 {
        self.ties.iter().map(|run| pairs(run.len())).sum()
    }

    /// The positions of each different value, tied or not, ascending.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        self.runs_in(0..self.len())
    }

    /// The one of the [`runs`](Self::runs) that holds `position`.
    pub fn run_at(&self, position: usize) -> Range<usize> {
        let next = self.ties.get(self.ties.partition_point(|run| run.end as usize <= position));
        let tied = next.filter(|run| run.start as usize <= position);
        tied.map_or(position..position + 1, |run| run.start as usize..run.end as usize)
    }

    /// The [`runs`](Self::runs) that make up `positions`.
    pub fn runs_in(&self, positions: Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone {
        let passed = self.ties.partition_point(|run| (run.start as usize) < positions.start);
        let (mut ties, mut next) = (self.ties[passed..].iter().peekable(), positions.start);
        std::iter::from_fn(move || {
            let start = next;
            next += ties.next_if(|run| run.start as usize == start).map_or(1, |run| run.len());
            (start < positions.end).then_some(start..next)
        })
    }

    /// For each row, `score(start, end)` of the positions that its value takes.
    ///
    /// So `end` is the rank R = #{j: yⱼ ≤ yᵢ}, and `(start + end) / 2` is the mid-rank less ½.
    pub fn scores<T: Copy + Default>(&self, score: impl Fn(u32, u32) -> T) -> Vec<T> {
        let mut scores = vec![T::default(); self.len()];
        self.write_scores(&mut scores, score);
        scores
    }

    /// [`scores`](Self::scores), into a buffer.
    pub fn write_scores<T: Copy>(&self, scores: &mut [T], score: impl Fn(u32, u32) -> T) {
        let end = self.len() as u32;
        let mut next = 0;
        for run in self.ties.iter().chain([&(end..end)]) {
            for (position, &row) in (next..).zip(&self.order[next as usize..run.start as usize]) {
                scores[row as usize] = score(position, position + 1);
            }
            if !run.is_empty() {
                let shared = score(run.start, run.end);
                for &row in &self.order[run.start as usize..run.end as usize] {
                    scores[row as usize] = shared;
                }
            }
            next = run.end;
        }
    }

    /// Writes each row's bin among `count` of about equal size, and returns a bound on the bins.
    ///
    /// Equal values share the bin of their mid-rank. Labels, and few values, each have their own.
    pub fn write_bins(&self, count: usize, is_labels: bool, bins: &mut [u32]) -> usize {
        let distinct = self.distinct();
        if is_labels || distinct <= count {
            for (run, bin) in self.runs().zip(0..) {
                self.order[run].iter().for_each(|&row| bins[row as usize] = bin);
            }
            return distinct;
        }
        let per_rank = count as f64 / (2 * self.len()) as f64;
        // The half keeps a mid-rank off the edge of a bin, where rounding would decide.
        let offset = 0.5 / (2 * self.len()) as f64;
        self.write_scores(bins, |start, end| (f64::from(start + end) * per_rank + offset) as u32);
        count
    }

    /// Breaks ties by a further variable, which makes the order lexicographic.
    pub fn refine<T: Key>(&mut self, values: &[T]) {
        sorter::refine(self, values);
    }

    /// `rows` rows that are all tied, ready to be refined.
    pub fn all_tied(rows: usize) -> Self {
        let ties = (rows > 1).then_some(0..rows as u32);
        Self { order: (0..rows as u32).collect(), ties: ties.into_iter().collect() }
    }
}

/// Where each number stands in a permutation.
pub(crate) fn inverse(permutation: impl ExactSizeIterator<Item = u32>) -> Vec<u32> {
    let mut places = vec![0; permutation.len()];
    permutation.zip(0..).for_each(|(number, place)| places[number as usize] = place);
    places
}

/// The number of pairs among some `rows`.
pub(crate) fn pairs(rows: usize) -> f64 {
    rows as f64 * (rows as f64 - 1.0) / 2.0
}
