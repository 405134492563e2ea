//! Functions of `given`, kept as recipes and evaluated a chunk of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use crate::numeric::dense::{add_product, column_of};
use faer::{Mat, MatMut, MatRef};

use crate::data::variable::{Factor, Numeric};
use crate::numeric::chunks::{CHUNK, Lane, Lanes, chunks, lane_matrix};
use crate::numeric::simd::vectorized;
use crate::numeric::sort::sort_across;
use crate::numeric::special::half_wave;

/// Standard values beyond this are outliers, which must not set the scale of any term.
pub(super) const FENCE: f64 = 6.0;
/// Positions spend no resolution on standard values beyond this.
const POSITION_FENCE: f64 = 4.0;

/// One function. It refers to numeric columns, to factors and to earlier terms by their numbers.
#[derive(Clone)]
pub(super) enum Term {
    /// The standard value, clipped at the fence.
    Value(usize),
    /// What the clipping took off.
    Excess(usize),
    Score(usize),
    /// cos(πt), where t averages the rank and the place in the range, both on [0, 1]. Ranks alone
    /// would squeeze the tails, and the range alone the bulk.
    Wave(usize),
    /// cos(jπt), from the terms for 1, j − 1 and j − 2.
    Harmonic {
        wave: usize,
        previous: usize,
        before: Option<usize>,
    },
    /// Whether the rank is at least `rank`.
    Step {
        column: usize,
        rank: u32,
    },
    /// A level's indicator, scaled to a mean square of 1. An unseen level gets its mean.
    Level {
        factor: usize,
        code: u32,
        height: f64,
    },
    /// The product of two terms, each less a constant.
    Product([usize; 2], [f64; 2]),
    /// The value at this `place` when a row's values in some `columns` are sorted.
    Ordered {
        columns: Arc<Comparable>,
        place: usize,
    },
    /// (1 − d²/reach²)₊⁸, a cheap Gaussian, with d the distance from `centre`.
    Bump {
        coordinates: Arc<[usize]>,
        centre: Vec<f64>,
        reach: f64,
    },
}

/// Numeric columns that seem to be in the same units.
#[derive(PartialEq)]
pub(super) struct Comparable {
    /// Their linear terms.
    pub terms: Vec<usize>,
    /// For each, the offset and the factor that put it on their common scale.
    pub maps: Vec<[f64; 2]>,
}

impl Comparable {
    /// Writes the terms' `values` on the common scale.
    #[inline(always)]
    pub fn write<'a>(&self, values: impl Iterator<Item = &'a [f64]>, lanes: &mut [Lane]) {
        for ((lane, values), [offset, factor]) in lanes.iter_mut().zip(values).zip(&self.maps) {
            map(lane, values, |value| offset + factor * value);
        }
    }
}

/// A weighted sum of terms.
pub(super) struct Combination {
    pub terms: Vec<usize>,
    pub weights: Vec<f64>,
}

impl Term {
    /// The numeric column that it reads directly.
    pub fn column(&self) -> Option<usize> {
        match *self {
            Self::Value(column)
            | Self::Excess(column)
            | Self::Score(column)
            | Self::Wave(column)
            | Self::Step { column, .. } => Some(column),
            _ => None,
        }
    }

    pub fn parents(&self) -> impl Iterator<Item = usize> {
        let (few, many): ([Option<usize>; 3], &[usize]) = match self {
            Self::Harmonic { wave, previous, before } => {
                ([Some(*wave), Some(*previous), *before], &[])
            }
            Self::Product([left, right], _) => ([Some(*left), Some(*right), None], &[]),
            Self::Bump { coordinates, .. } => ([None; 3], coordinates),
            Self::Ordered { columns, .. } => ([None; 3], &columns.terms),
            _ => ([None; 3], &[]),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }
}

/// Terms, with the columns that they read.
#[derive(Default)]
pub(crate) struct Terms {
    pub(super) recipes: Vec<Term>,
    /// The numeric columns of `given`, then functions of them that were learnt.
    pub numerics: Vec<Numeric>,
    pub factors: Vec<Factor>,
}

impl Terms {
    pub(super) fn add(&mut self, term: Term) -> usize {
        self.recipes.push(term);
        self.recipes.len() - 1
    }

    pub(super) fn add_level(&mut self, factor: usize, code: usize) -> usize {
        let Factor { codes, counts } = &self.factors[factor];
        let height = (codes.len() as f64 / f64::from(counts[code])).sqrt();
        self.add(Term::Level { factor, code: code as u32, height })
    }

    /// The values of a combination at the first `rows` rows.
    pub(super) fn combine(
        &self,
        Combination { terms, weights }: &Combination,
        rows: usize,
    ) -> Vec<f64> {
        let (mut values, mut evaluator) = (vec![0.0; rows], self.evaluator(terms));
        for chunk in chunks(0..rows) {
            let out =
                MatMut::from_column_major_slice_mut(&mut values[chunk.clone()], chunk.len(), 1);
            add_product(out, 1.0, evaluator.matrix(&chunk), column_of(weights));
        }
        values
    }

    pub(super) fn len(&self) -> usize {
        self.recipes.len()
    }

    /// Prepares to evaluate the `wanted` terms, which are distinct.
    pub fn evaluator(&self, wanted: &[usize]) -> TermValues<'_> {
        let mut slots = vec![None; self.len()];
        wanted.iter().enumerate().for_each(|(slot, &term)| slots[term] = Some(slot));
        let mut count = wanted.len();
        for term in (0..self.len()).rev() {
            if slots[term].is_some() {
                for parent in self.recipes[term].parents() {
                    if slots[parent].is_none() {
                        slots[parent] = Some(count);
                        count += 1;
                    }
                }
            }
        }
        TermValues { terms: self, slots, wanted: wanted.len(), lanes: Lanes::new(count) }
    }

    /// Values and scores of numeric columns, at no more than `most` evenly spaced rows.
    pub(super) fn subsample(&self, wanted: &[usize], most: usize) -> Mat<f64> {
        let source = |term: usize| match self.recipes[term] {
            Term::Score(column) => &self.numerics[column].scores[..],
            Term::Value(column) => &self.numerics[column].values[..],
            _ => &[],
        };
        let sources: Vec<&[f64]> = wanted.iter().map(|&term| source(term)).collect();
        let rows = sources[0].len();
        let step = rows.div_ceil(most);
        Mat::from_fn(rows.div_ceil(step), sources.len(), |row, at| clip(sources[at][row * step]))
    }

    #[inline(always)]
    fn fill<'a>(
        &self,
        term: &Term,
        rows: Range<usize>,
        parent: impl Fn(usize) -> &'a [f64],
        ordered: &mut OrderedLanes,
        out: &mut [f64],
    ) {
        match *term {
            Term::Value(column) => map(out, &self.numerics[column].values[rows], clip),
            Term::Excess(column) => {
                map(out, &self.numerics[column].values[rows], |value| value - clip(value));
            }
            Term::Score(column) => out.copy_from_slice(&self.numerics[column].scores[rows]),
            Term::Wave(column) => {
                let Numeric { values, ranks, range, ranked_among, .. } = &self.numerics[column];
                let (low, high) = (range.0.max(-POSITION_FENCE), range.1.min(POSITION_FENCE));
                let (per_value, per_rank) = (0.5 / (high - low), 0.25 / *ranked_among as f64);
                for ((out, value), &rank) in
                    out.iter_mut().zip(&values[rows.clone()]).zip(&ranks[rows])
                {
                    let place = (value.max(low).min(high) - low) * per_value;
                    *out = half_wave(place + f64::from(rank) * per_rank);
                }
            }
            Term::Harmonic { wave, previous, before } => {
                let before = before.map_or(&[1.0; CHUNK][..], &parent);
                for (((out, wave), previous), before) in
                    out.iter_mut().zip(parent(wave)).zip(parent(previous)).zip(before)
                {
                    *out = 2.0 * wave * previous - before;
                }
            }
            Term::Step { column, rank } => {
                map(out, &self.numerics[column].ranks[rows], |own| {
                    f64::from(u8::from(own >= rank))
                });
            }
            Term::Level { factor, code, height } => {
                map(out, &self.factors[factor].codes[rows], |own| {
                    if own == code {
                        height
                    } else if own == Factor::UNSEEN {
                        height.recip()
                    } else {
                        0.0
                    }
                });
            }
            Term::Product([left, right], [left_shift, right_shift]) => {
                for ((out, left), right) in out.iter_mut().zip(parent(left)).zip(parent(right)) {
                    *out = (left - left_shift) * (right - right_shift);
                }
            }
            Term::Ordered { ref columns, place } => {
                if ordered.columns != Arc::as_ptr(columns) {
                    ordered.columns = Arc::as_ptr(columns);
                    ordered.lanes.resize(columns.terms.len(), [0.0; _]);
                    columns
                        .write(columns.terms.iter().map(|&term| parent(term)), &mut ordered.lanes);
                    sort_across(&mut ordered.lanes);
                }
                map(out, &ordered.lanes[place], |value| value);
            }
            Term::Bump { ref coordinates, ref centre, reach } => {
                // Lanes are whole blocks long, so only the last write needs cutting short.
                const BLOCK: usize = 64;
                let decay = reach.powi(-2);
                for (block, out) in out.chunks_mut(BLOCK).enumerate() {
                    let mut squares = [0.0; BLOCK];
                    for (&coordinate, centre) in coordinates.iter().zip(centre) {
                        let values = &parent(coordinate)[block * BLOCK..][..BLOCK];
                        for at in 0..BLOCK {
                            squares[at] += (values[at] - centre) * (values[at] - centre);
                        }
                    }
                    for square in &mut squares {
                        let height = 1.0 - *square * decay;
                        let height = if height > 0.0 { height * height } else { 0.0 };
                        *square = (height * height) * (height * height);
                    }
                    map(out, &squares, |height| height);
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn clip(value: f64) -> f64 {
    value.clamp(-FENCE, FENCE)
}

#[inline(always)]
fn map<T: Copy>(out: &mut [f64], source: &[T], function: impl Fn(T) -> f64) {
    for (out, &value) in out.iter_mut().zip(source) {
        *out = function(value);
    }
}

/// The order statistics of the latest `columns` in one chunk, as each term wants one of them.
#[derive(Default)]
struct OrderedLanes {
    columns: *const Comparable,
    lanes: Vec<Lane>,
}

/// The buffers for evaluating some terms, and those that they depend on.
pub(crate) struct TermValues<'a> {
    terms: &'a Terms,
    slots: Vec<Option<usize>>,
    wanted: usize,
    lanes: Lanes,
}

impl TermValues<'_> {
    /// A lane for each wanted term, at no more than a chunk of rows.
    pub fn lanes(&mut self, rows: &Range<usize>) -> &mut [Lane] {
        let mut ordered = OrderedLanes::default();
        vectorized(
            #[inline(always)]
            || {
                for (term, slot) in self.terms.recipes.iter().zip(&self.slots) {
                    let Some(slot) = *slot else { continue };
                    let (early, rest) = self.lanes.get().split_at_mut(slot);
                    let Some((out, late)) = rest.split_first_mut() else { continue };
                    let parent = |term: usize| match self.slots[term] {
                        Some(other) if other > slot => &late[other - slot - 1][..],
                        other => &early[other.unwrap_or(0)][..],
                    };
                    self.terms.fill(
                        term,
                        rows.clone(),
                        parent,
                        &mut ordered,
                        &mut out[..rows.len()],
                    );
                }
            },
        );
        &mut self.lanes.get()[..self.wanted]
    }

    pub fn matrix(&mut self, rows: &Range<usize>) -> MatRef<'_, f64> {
        lane_matrix(self.lanes(rows), rows.len())
    }
}
