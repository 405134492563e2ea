//! Columns in the forms that the test reads: ranks, scores, standard values and level codes.

use super::{Column, Values, gather};
use crate::numeric::sort::{NormalScores, Sorted};
use crate::numeric::sums::{correlation, dot, level_totals};

/// A column that is not constant.
#[derive(Clone)]
pub(crate) enum Variable {
    Numeric(Numeric),
    Factor(Factor),
}

/// An ordered column.
#[derive(Clone, Default)]
pub(crate) struct Numeric {
    /// Centred and scaled by quantiles, so that no outlier changes the rest.
    pub values: Vec<f64>,
    /// How the `values` were made, unless they are the scores.
    pub scale: Option<RobustScale>,
    pub scores: Vec<f64>,
    /// 2·mid-rank − 1, which is below twice `ranked_among`.
    pub ranks: Vec<u32>,
    /// The number of rows, or of the earlier rows among which these were placed.
    pub ranked_among: usize,
    pub distinct: usize,
    /// The chance that two rows tie.
    pub tie_chance: f64,
    /// The least and greatest of `values`.
    pub range: (f64, f64),
    /// The mean over rows of log(d score / d value).
    pub log_slope: f64,
}

/// An unordered column.
#[derive(Clone, Default)]
pub(crate) struct Factor {
    pub codes: Vec<u32>,
    /// The number of rows at each level.
    pub counts: Vec<u32>,
}

impl Factor {
    /// In later rows, the code of a level that a fit did not see.
    pub const UNSEEN: u32 = u32::MAX;

    pub fn new(codes: Vec<u32>, levels: usize) -> Self {
        let mut counts = vec![0; levels];
        codes.iter().for_each(|&code| counts[code as usize] += 1);
        Self { codes, counts }
    }

    /// Σ (a level's sum of `values`)² / sizeᵖ, over their sum of squares.
    pub fn between(&self, values: &[f64], power: i32) -> f64 {
        let totals =
            level_totals(self.codes.iter().map(|&code| code as usize), values, self.counts.len());
        let squares: f64 =
            totals.iter().map(|[total, size]| total * total / size.powi(power)).sum();
        squares / dot(values, values).max(f64::MIN_POSITIVE)
    }

    /// A level for each different value of any column.
    pub fn of(column: &Column) -> Self {
        let (sorted, mut codes) = (Sorted::of(column), vec![0; column.len()]);
        let levels = sorted.write_bins(0, true, &mut codes);
        Self::new(codes, levels)
    }
}

impl Variable {
    /// `column` has no missing rows, and `scores` is for its length.
    pub fn of(column: &Column, scores: &NormalScores) -> Self {
        let make = || match column.values() {
            Values::Categories { codes, levels } => {
                Self::Factor(Factor::new(codes.clone(), *levels))
            }
            _ => {
                let mut numeric =
                    Numeric::new(&column.shifted_floats(), &Sorted::of(column), scores);
                if let (Values::Integer(values), Some(scale)) =
                    (column.values(), &mut numeric.scale)
                {
                    scale.origin = values.iter().copied().min().unwrap_or(0);
                }
                Self::Numeric(numeric)
            }
        };
        column.recall(|kept| &kept.variable, make)
    }

    /// The same with nothing but its [`keys`](Self::keys).
    pub fn keys_of(column: &Column) -> Self {
        if let Values::Categories { codes, levels } = column.values() {
            return Self::Factor(Factor::new(codes.clone(), *levels));
        }
        let sorted = Sorted::of(column);
        Self::Numeric(Numeric {
            ranks: sorted.scores(|start, end| start + end),
            distinct: sorted.distinct(),
            ..Numeric::default()
        })
    }

    /// Whole numbers that are equal where the rows are.
    pub fn keys(&self) -> &[u32] {
        match self {
            Self::Numeric(numeric) => &numeric.ranks,
            Self::Factor(factor) => &factor.codes,
        }
    }

    pub fn distinct(&self) -> usize {
        match self {
            Self::Numeric(numeric) => numeric.distinct,
            Self::Factor(factor) => factor.counts.len(),
        }
    }

    pub fn reorder(&mut self, order: &[u32]) {
        match self {
            Self::Numeric(numeric) => {
                numeric.values = gather(&numeric.values, order);
                numeric.scores = gather(&numeric.scores, order);
                numeric.ranks = gather(&numeric.ranks, order);
            }
            Self::Factor(factor) => factor.codes = gather(&factor.codes, order),
        }
    }
}

impl Numeric {
    pub fn new(raw: &[f64], sorted: &Sorted, table: &NormalScores) -> Self {
        let rows = raw.len();
        let scores = table.of(sorted);
        let scale = RobustScale::new(raw, sorted);
        let values = scale.map_or_else(|| scores.clone(), |scale| scale.apply_to_all(raw));
        let row_at = |position: usize| sorted.order[position] as usize;
        let (mut log_slope, mut previous) = (0.0, 0);
        let knots = (rows / 5).clamp(1, 128);
        for position in (1..=knots).map(|knot| knot * (rows - 1) / knots) {
            let (low, high) = (row_at(previous), row_at(position));
            if values[high] > values[low] {
                let slope = (scores[high] - scores[low]) / (values[high] - values[low]);
                // The logarithm of a sum of k random gaps is too small by about 1/(2k).
                log_slope += (slope.ln() * (position - previous) as f64 - 0.5) / rows as f64;
                previous = position;
            }
        }
        Self { scores, scale, log_slope, ..Self::ranked(values, sorted) }
    }

    /// A column whose scores are never read. `None` if it is constant.
    pub fn unscored(raw: &[f64]) -> Option<Self> {
        let sorted = Sorted::new(raw);
        Some(Self::ranked(RobustScale::new(raw, &sorted)?.apply_to_all(raw), &sorted))
    }

    fn ranked(values: Vec<f64>, sorted: &Sorted) -> Self {
        let rows = values.len();
        Self {
            range: (values[sorted.order[0] as usize], values[sorted.order[rows - 1] as usize]),
            ranks: sorted.scores(|start, end| start + end),
            distinct: sorted.distinct(),
            tie_chance: tie_chance(sorted),
            ranked_among: rows,
            values,
            scale: None,
            scores: Vec::new(),
            log_slope: 0.0,
        }
    }

    /// The correlation of the values with their normal scores.
    pub fn normality(&self) -> f64 {
        correlation(&self.values, &self.scores)
    }
}

/// The chance that two rows tie.
pub(super) fn tie_chance(sorted: &Sorted) -> f64 {
    let tied_pairs: f64 = sorted.ties.iter().map(|run| (run.len() as f64).powi(2)).sum();
    tied_pairs / (sorted.len() as f64).powi(2)
}

/// The median, and a spread from the quantiles. Both are halved, as halves cannot overflow when
/// subtracted.
#[derive(Clone, Copy)]
pub(crate) struct RobustScale {
    centre: f64,
    spread: f64,
    /// What was subtracted from integers before they became floats.
    origin: i64,
}

impl RobustScale {
    /// `None` for a constant, and for a column with infinite values, of which only ranks are used.
    pub fn new(raw: &[f64], sorted: &Sorted) -> Option<Self> {
        /// The distance between the outer deciles of a standard normal law.
        const DECILE_RANGE: f64 = 2.563;
        let last = raw.len() - 1;
        let half_at = |position: usize| raw[sorted.order[position] as usize] / 2.0;
        let mut spreads = [last / 10, last / 100, 0].map(|cut| half_at(last - cut) - half_at(cut));
        spreads[0] /= DECILE_RANGE;
        let spread = spreads.into_iter().find(|&spread| spread > 0.0)?;
        let centre = half_at(last / 2) / 2.0 + half_at(last - last / 2) / 2.0;
        spreads[2].is_finite().then_some(Self { centre, spread, origin: 0 })
    }

    /// The offset and the factor that turn its standard values into those of `other`.
    pub fn onto(self, other: Self) -> [f64; 2] {
        let apart = (i128::from(self.origin) - i128::from(other.origin)) as f64 / 2.0;
        [(apart + self.centre - other.centre) / other.spread, self.spread / other.spread]
    }

    fn apply_to_all(self, raw: &[f64]) -> Vec<f64> {
        raw.iter().map(|&value| self.apply(value)).collect()
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        /// Beyond this, an outlier is as far away as rounding can tell.
        const LARGEST: f64 = 1e16;
        ((value / 2.0 - self.centre) / self.spread).clamp(-LARGEST, LARGEST)
    }
}
