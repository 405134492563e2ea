//! y as features whose conditional variances add up to the loss.
//!
//! For ξ the loss is ∫ E Var(1{y ≥ t} | columns) dμ(t), with μ the law of y (Azadkia and Chatterjee,
//! 2021, equation 2.1). For labels it is the sum of that variance over the classes' indicators.

use std::cmp::Reverse;
use std::ops::Range;

use crate::base::rng::mix;
use crate::data::{Column, Values};
use crate::numeric::sort::{NormalScores, Sorted};
use crate::regress::standard_units;

/// The points of the midpoint rule for the integral.
const THRESHOLDS: usize = 32;
/// More classes than this share their targets.
const MOST_CLASS_TARGETS: usize = 32;

/// What is to be explained in y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// Its whole law: the population value of [`Xi`](crate::Xi).
    #[default]
    Xi,
    /// Its mean: 1 − E Var(y | x, given) / E Var(y | given).
    Variance,
}

/// A target for the learner, and the features whose means follow from its fit.
pub(super) struct Aspect {
    /// In standard units.
    pub target: Vec<f64>,
    /// Its share of the variation of its column of y.
    pub weight: f64,
    /// Values of the target, each with the height of the step there. With none, the only feature is
    /// the target.
    steps: Vec<(f64, f64)>,
}

impl Aspect {
    /// The aspects of a column that is not constant.
    pub fn all(column: &Column, measure: Measure) -> Vec<Self> {
        if let Values::Categories { codes, levels } = column.values() {
            return Self::of_classes(codes, *levels);
        }
        let (target, steps) = match measure {
            Measure::Variance => (standard_units(&column.shifted_floats()), Vec::new()),
            Measure::Xi => {
                let sorted = Sorted::of(column);
                let target = standard_units(&NormalScores::new(column.len()).of(&sorted));
                let steps =
                    if sorted.distinct() > 2 { steps(&sorted, &target) } else { Vec::new() };
                (target, steps)
            }
        };
        vec![Self { target, weight: 1.0, steps }]
    }

    /// Classes that share a target get random signs, which keeps the loss in expectation (the count
    /// sketch of Charikar, Chen and Farach-Colton, 2002).
    fn of_classes(codes: &[u32], levels: usize) -> Vec<Self> {
        let mut counts = vec![0_usize; levels];
        codes.iter().for_each(|&code| counts[code as usize] += 1);
        let mut by_size = Vec::from_iter(0..levels);
        by_size.sort_by_key(|&level| Reverse(counts[level]));
        // The second of two indicators repeats the first.
        let width = if levels == 2 { 1 } else { levels.min(MOST_CLASS_TARGETS) };
        let aspect = |first: usize| {
            let mut signs = vec![0.0; levels];
            for place in (first..levels).step_by(MOST_CLASS_TARGETS) {
                signs[by_size[place]] = if mix(place as u64) & 1 == 0 { 1.0 } else { -1.0 };
            }
            let values = Vec::from_iter(codes.iter().map(|&code| signs[code as usize]));
            let target = standard_units(&values);
            let deviation: f64 = values.iter().zip(&target).map(|(a, b)| a * b).sum();
            Self { target, weight: deviation * deviation, steps: Vec::new() }
        };
        let mut aspects = Vec::from_iter((0..width).map(aspect));
        let total: f64 = aspects.iter().map(|aspect| aspect.weight).sum();
        aspects.iter_mut().for_each(|aspect| aspect.weight /= total);
        aspects
    }

    /// Whether more than the target's mean matters.
    pub fn is_law(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Whether the target only says which class a row is in.
    pub fn is_class(&self) -> bool {
        let mut others = self.target.iter().filter(|&&value| value != self.target[0]);
        let second = others.next();
        others.all(|value| Some(value) == second)
    }

    pub fn width(&self) -> usize {
        self.steps.len().max(1)
    }

    /// Writes a row's features, whose variances add up to 1.
    pub fn features(&self, row: usize, out: &mut [f64]) {
        let value = self.target[row];
        out[0] = value;
        for (out, &(threshold, height)) in out.iter_mut().zip(&self.steps) {
            *out = if value >= threshold { height } else { 0.0 };
        }
    }
}

/// The least value of y is no threshold, as every row reaches it. The other rows are cut into groups,
/// and each group's mass goes to its median. So the integral is exact for a y with few values.
fn steps(sorted: &Sorted, target: &[f64]) -> Vec<(f64, f64)> {
    let (rows, runs) = (sorted.len(), Vec::from_iter(sorted.runs().skip(1)));
    let first = runs[0].start;
    let group = |run: &Range<usize>| match runs.len() <= THRESHOLDS {
        true => run.start,
        false => (run.start + run.end - 2 * first) * THRESHOLDS / (2 * (rows - first)),
    };
    let mut variance = 0.0;
    let step = |runs: &[Range<usize>]| {
        let (start, end) = (runs[0].start, runs[runs.len() - 1].end);
        let median = sorted.run_at(start.midpoint(end)).start;
        let (mass, below) = ((end - start) as f64, median as f64 / rows as f64);
        variance += mass * below * (1.0 - below);
        (target[sorted.order[median] as usize], mass)
    };
    let masses = Vec::from_iter(runs.chunk_by(|a, b| group(a) == group(b)).map(step));
    masses.into_iter().map(|(threshold, mass)| (threshold, (mass / variance).sqrt())).collect()
}
