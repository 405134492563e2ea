//! The reference values of y, which are all that a fitted sampler ever draws.

use std::iter::repeat_n;
use std::ops::Range;

use super::coverage::known_values;
use crate::base::Result;
use crate::base::error::require;
use crate::data::Column;
use crate::data::quantiles::share;
use crate::data::schema::Coding;
use crate::data::variable::Numeric;
use crate::neighbors::tree::MOST_AXES;
use crate::numeric::sort::{NormalScores, Sorted, inverse};
use crate::numeric::special::normal_tail;

#[derive(Clone)]
pub(super) struct ReferenceValues {
    pub coding: Coding,
    /// The values in ascending order. A position is an index into this.
    pub sorted: Vec<f64>,
    /// Each row's position.
    pub positions: Vec<u32>,
    /// What is regressed, by position: the normal score, or an indicator of each class but one.
    pub scores: Vec<Vec<f64>>,
    /// Whether y has an order and more than two values.
    pub has_spread: bool,
    /// Whether the standard values take the place of the normal scores.
    pub is_in_own_units: bool,
    /// The positions that share the value at each position.
    runs: Vec<Range<u32>>,
}

impl ReferenceValues {
    pub fn new(y: &Column) -> Result<Self> {
        let coding = Coding::of(y);
        let (values, rows) = (known_values(coding.code_original(y), "y")?, y.len());
        let order = Sorted::new(&values);
        let positions = inverse(order.order.iter().copied());
        let by_position = |score: &dyn Fn(&Range<usize>) -> f64| -> Vec<f64> {
            order.runs().flat_map(|run| repeat_n(score(&run), run.len())).collect()
        };
        let distinct = order.distinct();
        let has_spread = !y.is_categorical() && distinct > 2;
        let scores = if has_spread {
            let normal = NormalScores::new(rows);
            vec![by_position(&|run| normal.at(run.start as u32, run.end as u32))]
        } else {
            require!(
                distinct <= MOST_AXES + 1,
                "{} has {distinct} classes, but Fitted learns at most {}; merge some, or pass a \
                 classifier's probabilities to the Categorical sampler",
                y.describe("y", None),
                MOST_AXES + 1
            );
            let mut classes: Vec<_> = order.runs().collect();
            classes.sort_by_key(|class| std::cmp::Reverse(class.len()));
            classes.truncate((distinct - 1).max(1));
            classes.iter().map(|class| by_position(&|run| f64::from(run == class))).collect()
        };
        Ok(Self {
            coding,
            sorted: order.order.iter().map(|&row| values[row as usize]).collect(),
            runs: (order.runs())
                .flat_map(|run| repeat_n(run.start as u32..run.end as u32, run.len()))
                .collect(),
            positions,
            scores,
            has_spread,
            is_in_own_units: false,
        })
    }

    /// The same with standard values for scores, and the mean of log(d score / d value). `None` if the two
    /// differ by far less than the `noise`, a share of the variance.
    pub fn in_own_units(&self, noise: f64) -> Option<(Self, f64)> {
        /// The fit is least squares, which a few far values would rule.
        const FARTHEST: f64 = 20.0;
        let numeric = self.has_spread.then(|| {
            Numeric::new(&self.sorted, &Sorted::new(&self.sorted), &NormalScores::new(self.rows()))
        })?;
        let is_usable = 1.0 - numeric.normality() > noise / 150.0
            && numeric.range.1.max(-numeric.range.0) < FARTHEST;
        is_usable.then(|| {
            (
                Self { scores: vec![numeric.values], is_in_own_units: true, ..self.clone() },
                numeric.log_slope,
            )
        })
    }

    pub fn rows(&self) -> usize {
        self.sorted.len()
    }

    /// Values that are held by position, in the order of the rows.
    pub fn by_row(&self, by_position: &[f64]) -> Vec<f64> {
        self.positions.iter().map(|&position| by_position[position as usize]).collect()
    }

    /// The position of a value, or of the next above it.
    pub fn position_of(&self, value: f64) -> usize {
        self.sorted.partition_point(|&other| other < value).min(self.rows() - 1)
    }

    /// Fills `pool` with the positions of the donors' y, once each normal score is shifted.
    /// `phase`, from 0 to 1, settles how shifts are rounded among tied values.
    pub fn write_shifted(&self, donors: &[(usize, f64)], phase: f64, pool: &mut [u32]) {
        let (mut slots, mut scores, mut moved) = (
            Vec::with_capacity(pool.len()),
            Vec::with_capacity(pool.len()),
            Vec::with_capacity(pool.len()),
        );
        let mut is_tied = false;
        for (slot, &(row, shift)) in pool.iter_mut().zip(donors) {
            *slot = self.positions[row];
            if !self.has_spread || self.is_isolated(*slot) {
                continue;
            }
            let score = self.scores[0][*slot as usize] + shift;
            let position = self.position_at(score);
            if !self.is_isolated(position) {
                is_tied |= [*slot, position].iter().any(|&at| self.runs[at as usize].len() > 1);
                slots.push(slot);
                scores.push(score);
                moved.push(position);
            }
        }
        if is_tied {
            self.round(&scores, phase, &mut moved);
        }
        slots.into_iter().zip(moved).for_each(|(slot, position)| *slot = position);
    }

    /// Whether a common value has only rare ones beside it, as the zero of a zero-inflated y has.
    /// No shift may leave or reach it, as there is no next value of like weight to round to.
    fn is_isolated(&self, position: u32) -> bool {
        let (run, rare) = (&self.runs[position as usize], self.rows() / 100);
        let is_slight = |at: u32| {
            self.runs.get(at as usize).is_none_or(|other| other.len() <= rare.min(run.len() / 20))
        };
        run.len() > rare && is_slight(run.start.wrapping_sub(1)) && is_slight(run.end)
    }

    fn position_at(&self, score: f64) -> u32 {
        if self.is_in_own_units {
            let scores = &self.scores[0];
            let above = scores.partition_point(|&other| other < score).clamp(1, self.rows() - 1);
            return (above - usize::from(score - scores[above - 1] < scores[above] - score)) as u32;
        }
        ((normal_tail(-score) * self.rows() as f64) as usize).min(self.rows() - 1) as u32
    }

    /// The positions of the values on either side of a score, and its share of the way between.
    fn bracket(&self, score: f64) -> ([usize; 2], f64) {
        let (at, scores) = (self.position_at(score) as usize, &self.scores[0]);
        let Range { start, end } = self.runs[at];
        let ends = match score < scores[at] {
            true => [(start as usize).saturating_sub(1), at],
            false => [at, (end as usize).min(self.rows() - 1)],
        };
        (ends, share(score, scores[ends[0]], scores[ends[1]]))
    }

    /// Rounds scores to values of y, keeping their mean and their variance.
    ///
    /// Rounding to the nearest would lose small shifts, and so the trend. Rounding up or down in
    /// proportion keeps the mean but adds noise, so the scores are first drawn in by that much. A
    /// rounded y that `given` nearly determines needs both.
    fn round(&self, scores: &[f64], phase: f64, pool: &mut [u32]) {
        const HALVINGS: usize = 7;
        let mean = scores.iter().sum::<f64>() / scores.len() as f64;
        let brackets = |factor: f64| {
            scores.iter().map(move |score| self.bracket(mean + factor * (score - mean)))
        };
        let square = |(ends, along): ([usize; 2], f64)| {
            let [low, high] = ends.map(|at| (self.scores[0][at] - mean).powi(2));
            low + along * (high - low)
        };
        let wanted: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
        let (mut factor, mut step) = (1.0, 0.5);
        for _ in 0..HALVINGS {
            let is_wide = brackets(factor - step).map(square).sum::<f64>() > wanted;
            factor -= if is_wide { step } else { 0.0 };
            step /= 2.0;
        }
        // Carrying each remainder to the next donor keeps the pool's mean closer than chance would.
        let mut carried = phase;
        for (slot, (ends, along)) in pool.iter_mut().zip(brackets(factor)) {
            carried += along;
            *slot = ends[usize::from(carried >= 1.0)] as u32;
            carried = carried.fract();
        }
    }
}
