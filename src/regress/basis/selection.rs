//! Choosing terms, from inner products alone.
//!
//! A term stays if it helps any target, alone or as part of a chain. For a test, chains are then
//! followed past the last evidence.

use faer::{Mat, MatMut, MatRef};

use super::dictionary::{Chain, Dictionary, Source};
use super::gram::{Gram, Targets};
use crate::base::{Monitor, Result};
use crate::numeric::cholesky::{eliminate, padded};
use crate::numeric::dense::{add_product, by_columns};
use crate::numeric::simd::vectorized;
use crate::regress::Aim;

/// The t² at which a term is kept on its own.
const ALONE: f64 = 13.0;
/// How many standard deviations a chain's χ² must be above its mean, for any one target.
const TOGETHER: f64 = 3.5;
/// A term adds nothing if less than this share of it is new.
const NEW_SHARE: f64 = 1e-8;
const NEW_SHARE_IF_REQUIRED: f64 = 2e-11;

/// Kept terms, orthonormalised in the order of their entry.
#[derive(Default)]
pub(super) struct Selection {
    pub kept: Vec<usize>,
    /// Those that were kept on their own evidence, strongest first.
    pub strong: Vec<usize>,
    /// For each chain, the length of the part for which there is evidence.
    pub supported: Vec<usize>,
    /// The variance of each target's residual.
    pub left: Vec<f64>,
    /// Every term's coordinate on each direction, one padded direction after another.
    coordinates: Vec<f64>,
}

impl Selection {
    /// The lower Cholesky factor of the kept terms' inner products.
    pub fn factor(&self) -> Mat<f64> {
        let (size, stride) = (self.kept.len(), self.coordinates.len() / self.kept.len().max(1));
        let entry = |row: usize, column: usize| self.coordinates[column * stride + self.kept[row]];
        Mat::from_fn(size, size, |row, column| if column <= row { entry(row, column) } else { 0.0 })
    }
}

/// A selection under way.
pub(super) struct Selector<'a> {
    gram: &'a Gram,
    selection: Selection,
    /// The sum of squares of each term that the kept ones leave; 0 for those kept.
    remaining: Vec<f64>,
    /// The targets' residuals.
    residuals: Targets,
    /// Residual sums of squares below these are rounding errors.
    floors: Vec<f64>,
    /// How many times a term's t² is too large by chance, for each target.
    design_effects: Vec<f64>,
    /// The rows, less the strata.
    degrees: usize,
    most: usize,
}

impl<'a> Selector<'a> {
    pub fn new(gram: &'a Gram, targets: &Targets, degrees: usize, most: usize) -> Self {
        Self {
            gram,
            selection: Selection::default(),
            remaining: (0..gram.len()).map(|term| gram.products[(term, term)]).collect(),
            residuals: Targets {
                products: targets.products.clone(),
                squares: targets.squares.clone(),
            },
            floors: targets.squares.iter().map(|squares| 1e-11 * squares + 1e-13).collect(),
            design_effects: vec![1.0; targets.squares.len()],
            degrees,
            most,
        }
    }

    pub fn with_design_effects(self, design_effects: &[f64]) -> Self {
        Self { design_effects: design_effects.to_vec(), ..self }
    }

    pub fn run(
        mut self,
        Dictionary { aim, required, chains, .. }: &Dictionary,
        caution: f64,
        monitor: &Monitor,
    ) -> Result<Selection> {
        self.keep_required(required, monitor)?;
        let mut stands_alone = vec![true; self.gram.len()];
        for chain in chains.iter().filter(|chain| matches!(chain.source, Source::Bumps(_))) {
            chain.terms.iter().for_each(|&term| stands_alone[term] = false);
        }
        while let Some(term) = self.strongest(&stands_alone, caution) {
            self.selection.strong.push(term);
            self.keep(term);
        }
        let mut supported = Vec::new();
        for (at, chain) in chains.iter().enumerate() {
            monitor.check()?;
            supported.push(self.supported_length(&chain.terms, caution));
            // For a prediction, the first chain holds the linear terms.
            if *aim != Aim::Prediction || at == 0 {
                self.keep_all(&chain.terms[..supported[at]]);
            }
        }
        for (chain, supported) in chains.iter().zip(&mut supported) {
            if let Source::Curve { .. } = chain.source {
                let last =
                    chain.terms.iter().rposition(|term| self.selection.strong.contains(term));
                // A chain that earlier targets took whole has no evidence left to show, but may
                // need to be longer (two labels that partly copy 100 bands of `given`).
                let is_taken = chain.terms.iter().all(|term| required.contains(term));
                *supported = if is_taken {
                    chain.terms.len()
                } else {
                    last.map_or(0, |last| last + 1).max(*supported)
                };
            }
        }
        for (chain, &supported) in
            chains.iter().zip(&supported).filter(|pair| *pair.1 > 0 && *aim != Aim::Prediction)
        {
            monitor.check()?;
            self.keep_all(&chain.terms[..with_margin(supported).min(chain.terms.len())]);
        }
        Ok(Selection { supported, left: self.noise(), ..self.selection })
    }

    /// Keeps the `required` terms, and then the smoothest of every chain, up to the limit.
    pub fn fill(
        mut self,
        required: &[usize],
        chains: &[Chain],
        monitor: &Monitor,
    ) -> Result<Selection> {
        self.keep_required(required, monitor)?;
        let mut places: Vec<_> =
            chains.iter().flat_map(|chain| chain.terms.iter().copied().enumerate()).collect();
        places.sort_unstable();
        self.keep_all(&places.into_iter().map(|(_, term)| term).collect::<Vec<_>>());
        Ok(self.selection)
    }

    /// A panel of terms at a time, so that most of the work is a matrix product.
    fn keep_required(&mut self, required: &[usize], monitor: &Monitor) -> Result<()> {
        const PANEL: usize = 24;
        let (size, height) = (self.gram.len(), padded(self.gram.len()));
        for terms in required.chunks(PANEL) {
            monitor.check()?;
            let done = self.selection.kept.len();
            let known = MatRef::from_column_major_slice(&self.selection.coordinates, height, done);
            let own =
                Mat::from_fn(done, terms.len(), |direction, at| known[(terms[at], direction)]);
            let mut panel = by_columns(
                size,
                terms.len(),
                #[inline(always)]
                |at, out| {
                    out.copy_from_slice(self.gram.products.col_as_slice(terms[at]));
                },
            );
            add_product(panel.as_mut(), -1.0, known.subrows(0, size), own.as_ref());
            for (at, &term) in terms.iter().enumerate() {
                if self.remaining[term] > NEW_SHARE_IF_REQUIRED * self.gram.squares[term] {
                    self.keep_from(term, panel.col_as_slice(at), done);
                }
            }
        }
        Ok(())
    }

    fn is_open(&self, term: usize) -> bool {
        self.remaining[term] > NEW_SHARE * self.gram.squares[term]
    }

    /// What the best of many targets adds to a χ² by chance.
    fn multiplicity(&self) -> f64 {
        const FEW_TARGETS: f64 = 6.0;
        2.0 * (self.floors.len() as f64 / FEW_TARGETS).max(1.0).ln()
    }

    fn is_full(&self) -> bool {
        self.selection.kept.len() >= self.most
    }

    /// The variance of each target's residual, times its design effect.
    fn noise(&self) -> Vec<f64> {
        let degrees = (self.degrees - self.selection.kept.len()) as f64;
        let squares = self.residuals.squares.iter().zip(&self.floors);
        let variances = squares.map(|(squares, floor)| (squares / degrees).max(*floor));
        variances.zip(&self.design_effects).map(|(variance, effect)| variance * effect).collect()
    }

    fn strongest(&self, eligible: &[bool], caution: f64) -> Option<usize> {
        if self.is_full() {
            return None;
        }
        let mut largest = vec![0.0; eligible.len()];
        for (target, noise) in self.noise().into_iter().enumerate() {
            let products = self.residuals.products.col_as_slice(target);
            let precision = 1.0 / noise;
            vectorized(
                #[inline(always)]
                || {
                    for (largest, product) in largest.iter_mut().zip(products) {
                        let gain: f64 = product * product * precision;
                        *largest = if gain > *largest { gain } else { *largest };
                    }
                },
            );
        }
        let (mut best, mut bar) = (None, caution * ALONE + self.multiplicity());
        for (term, gain) in largest.into_iter().enumerate() {
            if gain > bar * self.remaining[term] && eligible[term] && self.is_open(term) {
                // Of terms that are equal but for rounding, the first wins.
                (best, bar) = (Some(term), gain / self.remaining[term] * (1.0 + 1e-6));
            }
        }
        best
    }

    fn keep_all(&mut self, terms: &[usize]) {
        for &term in terms {
            if self.is_open(term) && !self.is_full() {
                self.keep(term);
            }
        }
    }

    fn keep(&mut self, term: usize) {
        self.keep_from(term, self.gram.products.col_as_slice(term), 0);
    }

    /// Keeps a term, given its `products` with all terms once the first `done` directions are taken out.
    fn keep_from(&mut self, term: usize, products: &[f64], done: usize) {
        let (start, height) = (self.selection.coordinates.len(), padded(self.gram.len()));
        self.selection.coordinates.extend(products);
        self.selection.coordinates.resize(start + height, 0.0);
        let (known, direction) = self.selection.coordinates.split_at_mut(start);
        let scale = 1.0 / self.remaining[term].sqrt();
        vectorized(
            #[inline(always)]
            || {
                eliminate(direction, &known[done * height..], term, 0);
                for (coordinate, remaining) in direction.iter_mut().zip(&mut self.remaining) {
                    *coordinate *= scale;
                    *remaining -= *coordinate * *coordinate;
                }
                for (target, squares) in self.residuals.squares.iter_mut().enumerate() {
                    let products = self.residuals.products.col_as_slice_mut(target);
                    let effect = products[term] * scale;
                    *squares -= effect * effect;
                    for (product, coordinate) in products.iter_mut().zip(&*direction) {
                        *product -= effect * coordinate;
                    }
                }
            },
        );
        self.remaining[term] = 0.0;
        self.selection.kept.push(term);
    }

    /// How far along a chain the evidence for any one target is strongest.
    fn supported_length(&self, chain: &[usize], caution: f64) -> usize {
        let room = self.most.saturating_sub(self.selection.kept.len());
        let open: Vec<usize> = (0..chain.len()).filter(|&at| self.is_open(chain[at])).collect();
        let terms: Vec<usize> = open.iter().take(2 * room).map(|&at| chain[at]).collect();
        if terms.is_empty() {
            return 0;
        }
        let (size, noise) = (terms.len(), self.noise());
        // A Cholesky factorisation whose last rows are the targets'.
        let height = padded(size + noise.len());
        let mut factor = vec![0.0; height * size];
        for (column, &term) in factor.chunks_mut(height).zip(&terms) {
            pick(self.gram.products.col_as_slice(term), &terms, column);
            let products = self.residuals.products.row(term).iter();
            column[size..].iter_mut().zip(products).for_each(|(entry, product)| *entry = *product);
        }
        let directions = self.selection.coordinates.chunks(padded(self.gram.len()));
        let mut known = vec![0.0; size * directions.len()];
        for (out, direction) in known.chunks_mut(size).zip(directions) {
            pick(direction, &terms, out);
        }
        let known = MatRef::from_column_major_slice(&known, size, self.selection.kept.len());
        let among =
            MatMut::from_column_major_slice_mut(&mut factor, height, size).subrows_mut(0, size);
        add_product(among, -1.0, known, known.transpose());

        let (mut excess, mut count) = (vec![0.0; noise.len()], 0.0_f64);
        let (mut best_length, mut best) = (0, 0.0);
        for at in 0..size {
            let (done, rest) = factor.split_at_mut(at * height);
            vectorized(
                #[inline(always)]
                || eliminate(&mut rest[..height], done, at, at),
            );
            let column = &mut rest[at..height];
            if column[0] <= NEW_SHARE * self.gram.squares[terms[at]] {
                column.fill(0.0);
                continue;
            }
            let scale = 1.0 / column[0].sqrt();
            column.iter_mut().for_each(|entry| *entry *= scale);
            count += 1.0;
            for ((excess, effect), noise) in excess.iter_mut().zip(&column[size - at..]).zip(&noise)
            {
                *excess += effect * effect / noise - 1.0;
            }
            let largest = excess.iter().copied().fold(0.0, f64::max);
            let deviation = caution * (2.0 * count).sqrt();
            let evidence = largest - TOGETHER * deviation - self.multiplicity() - 2.0;
            if evidence > best {
                (best_length, best) = (open[at] + 1, evidence);
            }
        }
        best_length
    }
}

/// How much of a chain to keep when there is evidence for its first `supported` terms. A smooth
/// function's coefficients decay gradually, so those just past the evidence are not 0 (`steep logarithms`).
pub(super) fn with_margin(supported: usize) -> usize {
    supported + supported / 3 + 2
}

fn pick(values: &[f64], places: &[usize], out: &mut [f64]) {
    out.iter_mut().zip(places).for_each(|(out, &at)| *out = values[at]);
}
