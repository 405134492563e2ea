//! The columns of x or of y, and the functions of them that are tested.

use rand::RngExt;

use crate::base::stream;
use crate::data::variable::{Factor, Variable};
use crate::numeric::simd::vectorized;
use crate::numeric::special::half_wave;

/// A column whose rows tie more often than this is treated as discrete (`rare`, `insurance`).
const DISCRETE_TIE_CHANCE: f64 = 0.1;
/// Up to this many levels, the products of two labels' indicators have χ²'s power by themselves.
pub(super) const FEW_LEVELS: usize = 6;
/// Later levels are tested only all together, by [`labels`](super::labels).
const MOST_INDICATORS: usize = 40;
/// The indicator of a level with fewer rows is too skewed for a t² to judge terms by.
const SMALL_LEVEL: u32 = 50;
const MOST_POOLS: u32 = 16;
pub(super) const HIGHEST_ORDER: usize = 16;
const HIGHEST_DISCRETE_ORDER: usize = 4;
/// A side with several columns has about this many features.
const FEATURES: usize = 32;
/// Products of two columns are features if a side has no more columns than this.
const MOST_CROSSED: usize = 4;

/// A function of one column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transform {
    Value,
    Score,
    /// cos(jπ·rank/n). These are the eigenfunctions of the kernel behind ξ.
    Cosine(usize),
    Level(u32),
    /// Number k of m pools of the small levels, in which each level has a random sign.
    Pool(u32, u32),
    /// The product of the first cosine with that of another column.
    Crossed(usize),
}

impl Transform {
    /// Whether it is the first feature of its column.
    pub fn is_first(self) -> bool {
        matches!(self, Self::Score | Self::Level(0))
    }

    /// 1 for a monotone function or a level, and higher the more it turns.
    pub fn order(self) -> usize {
        match self {
            Self::Value | Self::Score | Self::Level(_) | Self::Pool(..) => 1,
            Self::Crossed(_) => 2,
            Self::Cosine(order) => order,
        }
    }
}

/// The columns of x, or those of y.
pub(super) struct Side {
    pub variables: Vec<Variable>,
    /// The caller's position of each.
    pub sources: Vec<usize>,
    /// Which columns have too many ties to be replaced by residuals.
    pub discrete: Vec<bool>,
    /// The typical size of each column's residual, in standard units. It is 1 for a discrete column.
    pub noises: Vec<f64>,
    /// The residual of its only column, before that was divided by its spread.
    pub unscaled: Option<Vec<f64>>,
    /// What the trees fitted of some features of discrete columns, by the column's source.
    pub tree_fits: Vec<(usize, Transform, Vec<f64>)>,
}

impl Side {
    pub fn new(columns: Vec<(usize, Variable)>) -> Self {
        let (sources, variables): (_, Vec<_>) = columns.into_iter().unzip();
        let is_discrete = |variable: &Variable| match variable {
            Variable::Numeric(numeric) => numeric.tie_chance > DISCRETE_TIE_CHANCE,
            Variable::Factor(_) => true,
        };
        let noises = vec![1.0; variables.len()];
        Self {
            discrete: variables.iter().map(is_discrete).collect(),
            variables,
            sources,
            noises,
            unscaled: None,
            tree_fits: Vec::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.variables.len()
    }

    pub fn remove(&mut self, column: usize) {
        self.variables.remove(column);
        self.sources.remove(column);
        self.discrete.remove(column);
        self.noises.remove(column);
    }

    /// The `tree_fits` of some `shapes`, each with its shape's position counted from `start`.
    pub fn tree_fits_among(
        &self,
        shapes: &[(usize, Transform)],
        start: usize,
    ) -> Vec<(usize, &[f64])> {
        let place = |source: usize, shape: Transform| {
            shapes.iter().position(|own| (self.sources[own.0], own.1) == (source, shape))
        };
        self.tree_fits
            .iter()
            .filter_map(|(source, shape, fit)| Some((start + place(*source, *shape)?, &fit[..])))
            .collect()
    }

    /// The shapes of order 1.
    pub fn leading_shapes(&self, column: usize) -> Vec<Transform> {
        match &self.variables[column] {
            Variable::Numeric(_) => vec![Transform::Score],
            Variable::Factor(Factor { counts, .. }) => {
                // The last level is implied by the rest, and a single row cannot show dependence.
                let repeated = counts[..counts.len() - 1].partition_point(|&count| count > 1);
                (0..repeated.min(MOST_INDICATORS) as u32).map(Transform::Level).collect()
            }
        }
    }

    /// For each column, the weight of each of its shapes of order 1.
    pub fn shares(&self) -> Vec<f64> {
        let share = |column: usize| match self.many_levels(column) {
            Some(_) => (self.leading_shapes(column).len().max(2) as f64).recip(),
            None => 1.0,
        };
        (0..self.width()).map(share).collect()
    }

    /// The column, if it is a label with more than [`FEW_LEVELS`].
    pub fn many_levels(&self, column: usize) -> Option<&Factor> {
        match &self.variables[column] {
            Variable::Factor(factor) if factor.counts.len() > FEW_LEVELS => Some(factor),
            _ => None,
        }
    }

    /// About `most` features, lowest orders first. Every column has its first two, whatever `most`.
    pub fn shapes(&self, most: usize) -> Vec<(usize, Transform)> {
        let highest = (FEATURES / self.width().max(1)).clamp(2, HIGHEST_ORDER);
        let mut shapes = Vec::new();
        for column in 0..self.width() {
            let mut own = self.leading_shapes(column);
            if let Variable::Numeric(numeric) = &self.variables[column] {
                let limit = if self.discrete[column] { HIGHEST_DISCRETE_ORDER } else { highest };
                own.extend(
                    (2..=limit.min(highest).min(numeric.distinct - 1)).map(Transform::Cosine),
                );
            }
            if self.width() <= MOST_CROSSED {
                own.extend((0..column).map(Transform::Crossed));
            }
            shapes.extend(own.into_iter().map(|shape| (column, shape)));
        }
        // Each column has its turn before any factor has a second level.
        shapes.sort_by_key(|&(_, shape)| match shape {
            Transform::Level(code) => (1, code),
            _ => (shape.order(), 0),
        });
        let is_essential =
            |shape: Transform| shape.is_first() || matches!(shape, Transform::Cosine(2));
        let mut room =
            most.saturating_sub(shapes.iter().filter(|pair| is_essential(pair.1)).count());
        shapes.retain(|&(_, shape)| {
            is_essential(shape) || room.checked_sub(1).map(|left| room = left).is_some()
        });
        shapes
    }

    /// What the basis should explain on behalf of some features: those of order up to 2.
    ///
    /// Terms would fit the few rows of a small level by chance. So a large label's small levels are
    /// pooled, with random signs so that their effects do not cancel.
    pub fn targets(&self, shapes: &[(usize, Transform)]) -> Vec<(usize, Transform)> {
        let is_small = |column: usize, level: u32| {
            self.many_levels(column).is_some_and(|label| label.counts[level as usize] < SMALL_LEVEL)
        };
        let mut targets = shapes.to_vec();
        targets.retain(|&(column, shape)| match shape {
            Transform::Level(level) => !is_small(column, level),
            _ => shape.order() <= 2,
        });
        for column in 0..self.width() {
            let Some(label) = self.many_levels(column) else { continue };
            let small = label.counts.iter().filter(|&&count| count < SMALL_LEVEL);
            let pools = small.sum::<u32>().div_ceil(2 * SMALL_LEVEL).min(MOST_POOLS);
            targets.extend((0..pools).map(|pool| (column, Transform::Pool(pool, pools))));
        }
        targets
    }

    pub fn fill(&self, column: usize, shape: Transform, out: &mut [f64]) {
        match (&self.variables[column], shape) {
            (Variable::Numeric(numeric), Transform::Value) => out.copy_from_slice(&numeric.values),
            (Variable::Numeric(numeric), Transform::Score) => out.copy_from_slice(&numeric.scores),
            (_, Transform::Crossed(other)) => {
                let mut second = vec![0.0; out.len()];
                self.fill(column, Transform::Cosine(1), out);
                self.fill(other, Transform::Cosine(1), &mut second);
                out.iter_mut().zip(second).for_each(|(out, second)| *out *= second);
            }
            (Variable::Numeric(numeric), shape) => {
                let turns = shape.order() as f64 / (4 * out.len()) as f64;
                vectorized(
                    #[inline(always)]
                    || {
                        for (out, &rank) in out.iter_mut().zip(&numeric.ranks) {
                            let turns = f64::from(rank) * turns;
                            *out = half_wave(2.0 * (turns - turns.round_ties_even()).abs());
                        }
                    },
                );
            }
            (Variable::Factor(Factor { codes, counts }), Transform::Pool(pool, pools)) => {
                let mut rng = stream(0, pool.into());
                let sign = |(&count, level): (&u32, u32)| match count < SMALL_LEVEL
                    && level % pools == pool
                {
                    true if rng.random() => 1.0,
                    true => -1.0,
                    false => 0.0,
                };
                let signs: Vec<f64> = counts.iter().zip(0..).map(sign).collect();
                out.iter_mut().zip(codes).for_each(|(out, &code)| *out = signs[code as usize]);
            }
            (Variable::Factor(factor), shape) => {
                let level = if let Transform::Level(level) = shape { level } else { 0 };
                for (out, code) in out.iter_mut().zip(&factor.codes) {
                    *out = if *code == level { 1.0 } else { -1.0 };
                }
            }
        }
    }
}
