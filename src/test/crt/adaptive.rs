//! The default statistic, which has the power that ξ lacks against n^(−1/2) alternatives.
//!
//! Half its weight goes to ξ at several k, and half to trends Σᵢ score(yᵢ)·vᵢ, where v is the
//! score of a column of x less its mean over the nearest rows in `given`.
//!
//! The scores are normal scores of the ranks, and the parts are combined by a weighted Bonferroni
//! minimum, which the draws then calibrate.

use rayon::prelude::*;

use crate::base::{Monitor, Result};
use crate::data::{Column, Table};
use crate::measure::loss::Kernel;
use crate::neighbors::Graph;
use crate::numeric::sort::{NormalScores, Sorted};
use crate::numeric::special::normal_tail;
use crate::numeric::sums::dot;

/// Further features are added onto the first ones, which bounds the cost of a draw.
const MOST_TRENDS: usize = 32;
/// A categorical column has a feature for each of its commonest levels.
const MOST_LEVELS: usize = 8;

pub(super) fn neighbor_counts(rows: usize) -> &'static [usize] {
    const ALL: [usize; 4] = [1, 4, 16, 64];
    &ALL[..ALL.partition_point(|&k| 2 * k <= rows)]
}

/// The parts of x that `given` does not predict.
pub(super) struct Trends {
    pub features: Vec<Vec<f64>>,
    scores: NormalScores,
}

#[derive(Default)]
pub(super) struct AdaptiveBuffers {
    by_rank: Vec<f64>,
    by_row: Vec<f64>,
}

impl Trends {
    /// The most bytes that making the trends of `x` takes for each row.
    pub fn bytes_per_row(x: &Table) -> usize {
        let count = |column: &Column| if column.is_categorical() { MOST_LEVELS } else { 1 };
        let features = x.columns().iter().map(count).sum::<usize>().min(MOST_TRENDS + MOST_LEVELS);
        32 + 8 * features + 16 * features.min(rayon::current_num_threads())
    }

    pub fn new(x: &Table, given: Option<&Graph>, monitor: &Monitor) -> Result<Self> {
        let scores = NormalScores::new(x.rows());
        let mut features: Vec<Vec<f64>> = Vec::new();
        for (index, feature) in
            x.columns().iter().flat_map(|column| features_of(column, &scores)).enumerate()
        {
            match features.get_mut(index % MOST_TRENDS) {
                Some(total) => total.iter_mut().zip(feature).for_each(|(sum, value)| *sum += value),
                None => features.push(feature),
            }
        }
        features.par_iter_mut().try_for_each(|feature| {
            let means = match given {
                Some(graph) => graph.neighbor_means(graph.layers() - 1, feature),
                None => vec![feature.iter().sum::<f64>() / x.rows() as f64; x.rows()],
            };
            for (value, mean) in feature.iter_mut().zip(means) {
                // What is left of a function of a discrete `given` is only rounding.
                *value = if (*value - mean).abs() < 1e-7 { 0.0 } else { *value - mean };
            }
            monitor.check()
        })?;
        Ok(Self { features, scores })
    }

    pub fn count(&self) -> usize {
        self.features.len()
    }

    /// `runs` need only have the ties of the y whose `ranks` these are.
    pub fn evaluate(
        &self,
        kernel: Kernel,
        runs: &Sorted,
        ranks: &[u32],
        buffers: &mut AdaptiveBuffers,
        values: &mut [f64],
    ) {
        let AdaptiveBuffers { by_rank, by_row } = buffers;
        by_rank.resize(ranks.len() + 1, 0.0);
        if kernel == Kernel::Classes {
            // The root of the sum of squares between classes, which no naming of them changes.
            for (value, feature) in values.iter_mut().zip(&self.features) {
                runs.runs().for_each(|run| by_rank[run.end] = 0.0);
                ranks
                    .iter()
                    .zip(feature)
                    .for_each(|(&rank, value)| by_rank[rank as usize] += value);
                *value = runs
                    .runs()
                    .map(|run| by_rank[run.end].powi(2) / run.len() as f64)
                    .sum::<f64>()
                    .sqrt();
            }
            return;
        }
        by_row.clear();
        if runs.ties.is_empty() {
            let scores = self.scores.untied();
            by_row.extend(ranks.iter().map(|&rank| scores[rank as usize - 1]));
        } else {
            runs.runs().for_each(|run| {
                by_rank[run.end] = self.scores.at(run.start as u32, run.end as u32)
            });
            by_row.extend(ranks.iter().map(|&rank| by_rank[rank as usize]));
        }
        values
            .iter_mut()
            .zip(&self.features)
            .for_each(|(value, feature)| *value = dot(by_row, feature));
    }
}

fn features_of(column: &Column, scores: &NormalScores) -> Vec<Vec<f64>> {
    let sorted = Sorted::of(column);
    if !column.is_categorical() {
        return (sorted.distinct() > 1).then(|| scores.of(&sorted)).into_iter().collect();
    }
    let mut levels = sorted.ties.clone();
    levels.sort_by_key(|run| std::cmp::Reverse(run.len()));
    // Equally common levels stay or go together, as the order of rows may follow y.
    let cut = levels.get(MOST_LEVELS).map_or(0, |run| run.len());
    levels.retain(|run| run.len() > cut);
    levels.truncate(if sorted.distinct() <= 2 { sorted.distinct() - 1 } else { MOST_LEVELS });
    levels.iter().map(|level| sorted.scores(|start, _| f64::from(start == level.start))).collect()
}

/// Standardises each component over the data sets, and gives each set −log₁₀ of its least
/// weighted normal tail. Ranks in place of tails would tie when there are few draws.
///
/// A set's last number is added to its standard scores. It is the bias that a learnt law may have in the trends,
/// which bounds that in ξ, as ξ is the less sensitive.
pub(super) fn combine(
    components: &[f64],
    coefficients: usize,
    trends: usize,
    kernel: Kernel,
) -> Vec<f64> {
    let width = coefficients + trends + 1;
    let sets = components.len() / width;
    let mut least = vec![f64::INFINITY; sets];
    for component in 0..width - 1 {
        let values = || components[component..].iter().step_by(width);
        let mean = values().sum::<f64>() / sets as f64;
        let deviation =
            (values().map(|value| (value - mean).powi(2)).sum::<f64>() / sets as f64).sqrt();
        if deviation <= 1e-11 * mean.abs().max(1.0) {
            continue;
        }
        let is_trend = component >= coefficients;
        let is_two_sided = is_trend && kernel == Kernel::Ranks;
        let weight = 0.5 / if is_trend { trends } else { coefficients } as f64;
        for (least, set) in least.iter_mut().zip(components.chunks(width)) {
            let z = (set[component] - mean) / deviation + set[width - 1];
            let tail = if is_two_sided { 2.0 * normal_tail(z.abs()) } else { normal_tail(z) };
            *least = least.min(tail / weight);
        }
    }
    let least = least.into_iter().map(|tail| if tail.is_finite() { tail } else { 1.0 });
    // Rounded so that data sets that differ only in the order of a sum tie.
    least.map(|tail| (-tail.max(1e-300).log10() * 1e9).round() / 1e9 + 0.0).collect()
}
