//! The terms on offer, arranged in chains that run from smooth to rough.

use std::sync::Arc;

use super::bumps::Centres;
use super::terms::{Comparable, FENCE, Term, Terms, clip};
use crate::data::variable::{Factor, Numeric, Variable};
use crate::numeric::sums::sum;
use crate::regress::Aim;
use crate::regress::strata::Strata;

/// How many of a factor's levels take part in products.
const INTERACTING_LEVELS: usize = 12;
/// A column that correlates less with its normal scores is offered those too (`logarithms`).
const NEARLY_NORMAL: f64 = 0.97;
/// Below this, bumps are placed among the scores, as the values crowd together (`skewed hills`).
const FAR_FROM_NORMAL: f64 = 0.9;
const MOST_HARMONICS: usize = 256;
/// For a learnt column, and twice as many for a prediction. It only saves time.
const MOST_LEARNT_HARMONICS: usize = 30;

/// In more dimensions than this, a few hundred bumps resolve nothing.
const MOST_BUMP_COLUMNS: usize = 8;

/// Terms that are weighed together, as each alone may be too weak to notice.
pub(super) struct Chain {
    pub terms: Vec<usize>,
    pub source: Source,
}

/// What a chain is made of, with what it takes to lengthen it.
pub(super) enum Source {
    /// Functions of one column. `harmonics` are the terms for cos(jπt), from j = 1.
    Curve {
        column: usize,
        harmonics: Vec<usize>,
    },
    /// Products, in no meaningful order.
    Products,
    /// The order statistics of some columns.
    Ordered,
    /// The slope on a numeric column at each level of a factor.
    Slopes {
        factor: usize,
        column: usize,
    },
    /// The curve of a numeric column, times a term.
    Modulated {
        column: usize,
        term: usize,
    },
    Bumps(Centres),
}

/// A term that may be multiplied by another, and the mean that is first taken from it.
#[derive(Clone, Copy)]
pub(super) struct Ingredient {
    pub term: usize,
    pub mean: f64,
}

#[derive(Default)]
pub(super) struct Dictionary {
    pub aim: Aim,
    pub terms: Terms,
    pub chains: Vec<Chain>,
    /// The terms that every basis has: linear ones, and the levels of factors outside the strata.
    pub required: Vec<usize>,
    /// How many of the numeric columns come from `given`.
    pub observed: usize,
    /// Each numeric column's linear term.
    pub values: Vec<usize>,
    /// For each numeric column, its value or, if it is far from normal, its score.
    pub coordinates: Vec<usize>,
    /// Low-order terms of single columns.
    pub ingredients: Vec<usize>,
    /// Bounded terms along which a dependence may vary.
    pub modifiers: Vec<usize>,
    /// For each column of `given`, whether it is numeric.
    pub is_numeric: Vec<bool>,
}

impl Dictionary {
    pub fn new(given: Vec<Variable>, strata: &Strata, aim: Aim) -> Self {
        let rows = strata.rows();
        let mut dictionary = Self { aim, ..Self::default() };
        let is_exact = strata.is_exact();
        let numeric = |variable: &&Variable| matches!(variable, Variable::Numeric(_));
        let width = given.iter().filter(numeric).count();
        let harmonics = match width {
            _ if is_exact => 2,
            1 => (rows / 3).min(36),
            _ => ((rows / 5).clamp(30, 80) / width.max(1)).clamp(2, 16),
        };
        dictionary.observed = width;
        dictionary.is_numeric = given.iter().map(|variable| numeric(&variable)).collect();
        let mut linear = Vec::new();
        for (variable, &absorbed) in given.into_iter().zip(&strata.absorbed) {
            linear.push(match variable {
                Variable::Numeric(numeric) => {
                    let mean = numeric.values.iter().map(|&v| clip(v)).sum::<f64>() / rows as f64;
                    let term = dictionary.add_observed(numeric, absorbed, harmonics);
                    vec![Ingredient { term, mean }]
                }
                Variable::Factor(factor) => dictionary.add_factor(factor, absorbed),
            });
        }
        if aim == Aim::Prediction {
            // Many weak slopes show only together.
            let terms = std::mem::take(&mut dictionary.required);
            dictionary.chains.insert(0, Chain { terms, source: Source::Products });
        }
        if !is_exact {
            dictionary.add_pairs(&linear, &strata.absorbed, (rows / 2).min(120));
            let continuous = |&column: &usize| dictionary.terms.numerics[column].distinct > 2;
            let columns: Vec<usize> = (0..width).filter(continuous).collect();
            // Bumps fall off where rows are sparse, which misleads at other rows (`radius`).
            if aim == Aim::Test && (2..=MOST_BUMP_COLUMNS).contains(&columns.len()) {
                dictionary.add_bumps(&columns, first_bumps(rows));
            }
        }
        dictionary
    }

    /// Returns the linear term.
    fn add_observed(&mut self, numeric: Numeric, absorbed: bool, harmonics: usize) -> usize {
        let has_outliers = has_outliers(&numeric);
        let column = self.terms.numerics.len();
        let value = self.add_curve(numeric, harmonics, true);
        if !absorbed {
            self.required.push(value);
        }
        if let Some(Chain { source: Source::Curve { harmonics, .. }, .. }) = self.chains.last() {
            self.modifiers.extend(harmonics.iter().take(2));
        }
        if has_outliers && !absorbed {
            self.add_tails(column);
        }
        value
    }

    /// Adds what it takes to follow a cubic beyond the fence, where the harmonics are flat
    /// (the power on `outlying slope` and `outlying cube`).
    fn add_tails(&mut self, column: usize) {
        let (value, excess) = (self.values[column], self.terms.add(Term::Excess(column)));
        self.required.push(excess);
        if self.aim != Aim::Test {
            return;
        }
        let mut times = |a, b| self.terms.add(Term::Product([a, b], [0.0; 2]));
        let (inner, outer) = (times(value, value), times(excess, excess));
        let terms = [(value, excess), (value, inner), (value, outer), (excess, outer)];
        let terms = terms.map(|(a, b)| times(a, b)).into_iter().chain([outer]).collect();
        self.chains.push(Chain { terms, source: Source::Products });
    }

    /// Adds a column and the chain of its functions. Returns the linear term.
    pub fn add_curve(&mut self, numeric: Numeric, harmonics: usize, observed: bool) -> usize {
        let (column, distinct) = (self.terms.numerics.len(), numeric.distinct);
        let normality = if observed { numeric.normality() } else { 1.0 };
        let mean = sum(&numeric.values).clamp(-1e9, 1e9) / numeric.values.len() as f64;
        let mean = if has_outliers(&numeric) { 0.0 } else { mean };
        self.terms.numerics.push(numeric);
        let value = self.terms.add(Term::Value(column));
        let (mut terms, mut coordinate) = (vec![value], value);
        self.ingredients.push(value);
        if distinct > 2 {
            let square = self.terms.add(Term::Product([value; 2], [mean; 2]));
            terms.push(square);
            self.ingredients.push(square);
            if normality < NEARLY_NORMAL {
                let score = self.terms.add(Term::Score(column));
                terms.push(score);
                self.ingredients.push(score);
                coordinate = if normality < FAR_FROM_NORMAL { score } else { value };
            }
        }
        if distinct <= 2 || normality >= NEARLY_NORMAL {
            // No term reads them.
            self.terms.numerics[column].scores = Vec::new();
        }
        self.values.push(value);
        self.coordinates.push(coordinate);
        self.chains.push(Chain { terms, source: Source::Curve { column, harmonics: Vec::new() } });
        self.lengthen(self.chains.len() - 1, harmonics);
        value
    }

    /// Returns the levels that take part in products.
    fn add_factor(&mut self, factor: Factor, absorbed: bool) -> Vec<Ingredient> {
        let (levels, rows, at) =
            (factor.counts.len(), factor.codes.len() as f64, self.terms.factors.len());
        self.terms.factors.push(factor);
        let mut interacting = Vec::new();
        // The last level is implied by the rest.
        for code in 0..(levels - 1).min(if absorbed || self.aim != Aim::Test {
            INTERACTING_LEVELS
        } else {
            levels
        }) {
            let term = self.terms.add_level(at, code);
            self.required.extend((!absorbed).then_some(term));
            if code < INTERACTING_LEVELS {
                let mean = (f64::from(self.terms.factors[at].counts[code]) / rows).sqrt();
                interacting.push(Ingredient { term, mean });
            }
        }
        self.ingredients.extend(interacting.iter().map(|level| level.term));
        self.modifiers.extend(interacting.iter().map(|level| level.term));
        interacting
    }

    /// Offers all products of the linear terms of two columns, if there are at most `most`
    /// (`checkerboard`).
    fn add_pairs(&mut self, linear: &[Vec<Ingredient>], absorbed: &[bool], most: usize) {
        let mut pairs = Vec::new();
        for (position, later) in linear.iter().enumerate() {
            // The strata already hold the products of their own columns.
            let earlier = (0..position).filter(|&at| !(absorbed[at] && absorbed[position]));
            for &first in earlier.flat_map(|at| &linear[at]) {
                pairs.extend(later.iter().map(|&second| (first, second)));
            }
            if pairs.len() > most {
                return;
            }
        }
        let terms = pairs.into_iter().map(|(a, b)| self.add_product(a, b)).collect();
        self.chains.push(Chain { terms, source: Source::Products });
    }

    pub fn add_product(&mut self, a: Ingredient, b: Ingredient) -> usize {
        self.terms.add(Term::Product([a.term, b.term], [a.mean, b.mean]))
    }

    /// Adds a step unless it is there, and makes it an ingredient.
    pub fn add_step(&mut self, column: usize, rank: u32) -> Ingredient {
        let is_same = |term: &Term| matches!(*term, Term::Step { column: c, rank: r } if (c, r) == (column, rank));
        let term = self.terms.recipes.iter().position(is_same).unwrap_or_else(|| {
            self.ingredients.push(self.terms.len());
            self.terms.add(Term::Step { column, rank })
        });
        let rows = self.terms.numerics[column].ranks.len() as f64;
        Ingredient { term, mean: 1.0 - f64::from(rank) / (2.0 * rows) }
    }

    /// Adds a chain of slopes on a column, one for each of a factor's `most` commonest levels.
    pub fn add_slopes(&mut self, factor: usize, column: usize, most: usize) {
        let slope = Ingredient { term: self.values[column], mean: 0.0 };
        let levels = self.terms.factors[factor].counts.iter().take_while(|&&count| count > 1);
        let terms = (0..levels.count().min(most)).map(|code| {
            let level = Ingredient { term: self.terms.add_level(factor, code), mean: 0.0 };
            self.add_product(level, slope)
        });
        let terms = terms.collect();
        self.chains.push(Chain { terms, source: Source::Slopes { factor, column } });
    }

    /// Adds a chain of the indicators of some `phases`.
    pub fn add_season(&mut self, phases: Factor) {
        let (factor, levels) = (self.terms.factors.len(), phases.counts.len());
        self.terms.factors.push(phases);
        let terms: Vec<usize> =
            (1..levels).map(|code| self.terms.add_level(factor, code)).collect();
        self.ingredients.extend(terms.iter().take(INTERACTING_LEVELS));
        self.chains.push(Chain { terms, source: Source::Products });
    }

    /// Adds a chain that lets the slope on `other` vary along a column, unless there is one.
    pub fn add_modulated(&mut self, column: usize, other: Ingredient) {
        const HARMONICS: usize = 24;
        let term = other.term;
        let exists = |chain: &Chain| matches!(chain.source, Source::Modulated { column: c, term: t } if (c, t) == (column, term));
        let is_curve =
            |chain: &Chain| matches!(chain.source, Source::Curve { column: c, .. } if c == column);
        let Some(curve) =
            self.chains.iter().position(is_curve).filter(|_| !self.chains.iter().any(exists))
        else {
            return;
        };
        self.lengthen(curve, HARMONICS.saturating_sub(self.chains[curve].terms.len()));
        let own: Vec<usize> = self.chains[curve].terms.iter().copied().take(HARMONICS).collect();
        let terms = own
            .into_iter()
            .map(|term| self.add_product(Ingredient { term, mean: 0.0 }, other))
            .collect();
        self.chains.push(Chain { terms, source: Source::Modulated { column, term } });
    }

    /// Adds a chain of the order statistics of some columns, unless there is one.
    pub fn add_ordered(&mut self, columns: Arc<Comparable>) {
        let exists =
            |term: &Term| matches!(term, Term::Ordered { columns: own, .. } if *own == columns);
        if !self.terms.recipes.iter().any(exists) {
            let add = |place| self.terms.add(Term::Ordered { columns: columns.clone(), place });
            let terms = (0..columns.terms.len()).map(add).collect();
            self.chains.push(Chain { terms, source: Source::Ordered });
        }
    }

    /// Adds a chain of bumps over some numeric columns, unless there is one (`triple product`).
    pub fn add_bumps(&mut self, columns: &[usize], count: usize) {
        let coordinates: Arc<[usize]> = columns.iter().map(|&at| self.coordinates[at]).collect();
        let exists = |chain: &Chain| matches!(&chain.source, Source::Bumps(centres) if centres.coordinates == coordinates);
        if !self.chains.iter().any(exists) {
            let centres = Centres::new(&self.terms, coordinates);
            self.chains.push(Chain { terms: Vec::new(), source: Source::Bumps(centres) });
            self.lengthen(self.chains.len() - 1, count);
        }
    }

    /// Adds up to `count` rougher terms to a chain.
    pub fn lengthen(&mut self, chain: usize, count: usize) {
        let Chain { terms, source } = &mut self.chains[chain];
        for _ in 0..count {
            let term = match source {
                Source::Curve { column, harmonics } => {
                    let useful = self.terms.numerics[*column].distinct - 1;
                    let is_learnt = *column >= self.observed;
                    let most = match self.aim {
                        _ if is_learnt => MOST_LEARNT_HARMONICS,
                        Aim::Prediction | Aim::Sampler => 2 * MOST_LEARNT_HARMONICS,
                        Aim::Test => MOST_HARMONICS,
                    };
                    if harmonics.len() >= useful.min(most) {
                        return;
                    }
                    harmonics.push(self.terms.len());
                    match harmonics[..harmonics.len() - 1] {
                        [] => Term::Wave(*column),
                        [wave] => Term::Harmonic { wave, previous: wave, before: None },
                        ref known @ [.., before, previous] => {
                            Term::Harmonic { wave: known[0], previous, before: Some(before) }
                        }
                    }
                }
                Source::Bumps(centres) => {
                    let Some(bump) = centres.next() else { return };
                    bump
                }
                Source::Products
                | Source::Ordered
                | Source::Slopes { .. }
                | Source::Modulated { .. } => return,
            };
            terms.push(self.terms.add(term));
        }
    }

    /// The observed numeric columns that a term reads.
    pub fn columns_of(&self, term: usize, columns: &mut Vec<usize>) {
        match self.terms.recipes[term] {
            Term::Value(column)
            | Term::Score(column)
            | Term::Wave(column)
            | Term::Step { column, .. }
                if column < self.observed && !columns.contains(&column) =>
            {
                columns.push(column);
            }
            Term::Harmonic { wave, .. } => self.columns_of(wave, columns),
            Term::Product(parents, _) => parents.iter().for_each(|&p| self.columns_of(p, columns)),
            _ => {}
        }
    }
}

fn has_outliers(numeric: &Numeric) -> bool {
    numeric.range.0 < -FENCE || numeric.range.1 > FENCE
}

/// The length at which a chain of bumps starts.
pub(super) fn first_bumps(rows: usize) -> usize {
    (rows / 3).min(40)
}
