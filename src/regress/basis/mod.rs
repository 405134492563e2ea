//! A basis of functions of some columns, grown until it explains what it can of some targets.
//!
//! This is forward selection in the manner of Friedman's "Multivariate adaptive regression splines"
//! (1991). A [`dictionary`] offers terms, and a [`selection`] keeps some. A [`search`] of the residuals
//! then adds to the dictionary, and the selection is made again. No step looks at two targets
//! jointly, so none can make them seem dependent.
//!
//! A name in brackets, such as (`steps`), is a problem of `benches/python/problems.py` or
//! `hard_nulls.py`, a table of `real_tables.py`, or a case in the Python tests. On it, `ci_test` loses its
//! level or its power without what the comment describes.

mod bumps;
mod dictionary;
mod gram;
mod indicators;
mod levels;
mod ordered;
mod products;
mod projection;
mod pursuit;
mod recipes;
mod scan;
mod search;
pub(crate) mod seasons;
mod selection;
mod slopes;
mod terms;
#[cfg(test)]
mod tests;

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, Par};

use super::strata::Strata;
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result};
use crate::data::quantiles::Quantiles;
use crate::data::variable::{Factor, Numeric, Variable};
use crate::numeric::chunks::{Columns, map_jobs};
use crate::numeric::sort::Sorted;
use crate::regress::Aim;
use dictionary::Dictionary;
use gram::{Gram, Targets};
pub(crate) use indicators::{IndicatorFits, Squares};
pub(crate) use projection::shrink;
pub(crate) use recipes::Recipes;
use search::Outcome;
use selection::{Selection, Selector};
use terms::Combination;
pub(crate) use terms::Terms;

/// How hard a basis works to explain some targets.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// The share of the spare rows that new terms may cost.
    pub share: f64,
    /// How many times the residuals may be searched.
    pub searches: usize,
    /// Multiplies the evidence that a term needs.
    pub caution: f64,
}

impl Effort {
    /// For the mean of a continuous column.
    pub const LOCATION: Self = Self { share: 0.4, searches: 4, caution: 1.0 };
}

/// A basis only grows, and its methods may be called in any order.
pub(crate) struct Basis<'a> {
    pub strata: &'a Strata,
    pub monitor: &'a Monitor,
    /// If rows of one cluster may depend on each other, terms need more evidence and more room.
    pub clusters: Option<&'a Factor>,
    /// How many rows were worth one independent row, as a geometric mean over the latest targets.
    design_effect: f64,
    dictionary: Dictionary,
    gram: Gram,
    selection: Selection,
    /// The lower Cholesky factor of the kept terms.
    factor: Mat<f64>,
    /// How many learnt columns leave the searches their room.
    linked: usize,
    /// The learnt columns that are sums of terms.
    combinations: Vec<Combination>,
}

impl<'a> Basis<'a> {
    /// A basis of the means of the `strata`, which have the rows of `columns`.
    pub fn new(columns: Vec<Variable>, strata: &'a Strata, aim: Aim, monitor: &'a Monitor) -> Self {
        let (dictionary, gram) = (Dictionary::new(columns, strata, aim), Gram::new(strata));
        let (selection, factor, combinations) = (Selection::default(), Mat::new(), Vec::new());
        Self {
            strata,
            monitor,
            clusters: None,
            design_effect: 1.0,
            dictionary,
            gram,
            selection,
            factor,
            linked: 0,
            combinations,
        }
    }

    /// The least-squares fits of some `targets` on a basis for a test, and the size of that basis.
    /// `None` if there are too few rows.
    pub fn fit_for_test(
        mut given: Vec<Variable>,
        targets: &Columns,
        monitor: &Monitor,
    ) -> Result<Option<(Columns, usize)>> {
        let (Sorted { order, .. }, strata) = Strata::new(&given, [targets.rows; 2], true);
        if targets.rows < Self::fewest_rows(&given, &strata) {
            return Ok(None);
        }
        given.iter_mut().for_each(|variable| variable.reorder(&order));
        let (strata, targets) = (strata.reordered(&order), targets.select(&order));
        let mut basis = Basis::new(given, &strata, Aim::Test, monitor);
        require_memory("the fit on given", basis.bytes())?;
        basis.extend(&targets, Effort::LOCATION)?;
        Ok(Some((basis.fit(&targets)?.unselect(&order), basis.size())))
    }

    /// The rows that a test needs, once the linear terms and levels of `given` have had theirs.
    pub fn fewest_rows(given: &[Variable], strata: &Strata) -> usize {
        const SPARE_ROWS: usize = 20;
        let columns = given.iter().zip(&strata.absorbed).filter(|pair| !pair.1);
        let linear_terms = columns.map(|(variable, _)| match variable {
            Variable::Numeric(_) => 1,
            Variable::Factor(factor) => factor.counts.len() - 1,
        });
        SPARE_ROWS + strata.means() - 1 + 2 * linear_terms.sum::<usize>()
    }

    /// About the memory that growing it takes.
    pub fn bytes(&self) -> f64 {
        // Each thread has a few partial Gram matrices, and the means are held twice while summed.
        let (terms, copies) = (self.terms().len() as f64, 8 * rayon::current_num_threads());
        8.0 * terms * (terms * copies as f64 + 2.0 * self.strata.len() as f64)
    }

    pub fn terms(&self) -> &Terms {
        &self.dictionary.terms
    }

    /// Bounded terms of low order, along which a slope may vary.
    pub fn modifiers(&self) -> &[usize] {
        &self.dictionary.modifiers
    }

    /// The numeric columns that it was given.
    pub fn observed(&self) -> &[Numeric] {
        &self.terms().numerics[..self.dictionary.observed]
    }

    /// The number of functions, counting the mean of each stratum.
    pub fn size(&self) -> usize {
        self.strata.means() + self.selection.kept.len()
    }

    fn degrees(&self) -> usize {
        self.strata.rows() - self.strata.means()
    }

    /// Adds the terms that explain `columns`.
    pub fn extend(&mut self, columns: &Columns, effort: Effort) -> Result<Targets> {
        let targets = self.select(columns, effort)?;
        self.dictionary.required = self.selection.kept.clone();
        Ok(targets)
    }

    /// Replaces `columns` by the residuals that they would have if it were extended for them.
    pub fn try_removing(&mut self, columns: &mut Columns, effort: Effort) -> Result<()> {
        let before = std::mem::take(&mut self.selection);
        let targets = self.select(columns, effort)?;
        self.remove_related(columns, &targets)?;
        self.adopt(before);
        Ok(())
    }

    fn select(&mut self, columns: &Columns, effort: Effort) -> Result<Targets> {
        let aim = self.dictionary.aim;
        let caution = effort.caution * aim.caution(self.strata.rows());
        let (mut round, mut known, mut outcome) = (0, 0, Outcome::Unfinished);
        let mut before = vec![f64::INFINITY; columns.width()];
        let design_effects = self.design_effects(columns)?;
        let logs = design_effects.iter().map(|&effect| libm::log(effect));
        self.design_effect = libm::exp(logs.sum::<f64>() / columns.width().max(1) as f64);
        loop {
            let targets =
                self.gram.update((&self.dictionary.terms, self.strata, self.monitor), columns)?;
            let required = self.dictionary.required.len();
            let most = required
                + (effort.share / self.design_effect
                    * self.degrees().saturating_sub(required) as f64) as usize;
            let selector = Selector::new(&self.gram, &targets, self.degrees(), most)
                .with_design_effects(&design_effects);
            self.adopt(selector.run(&self.dictionary, caution, self.monitor)?);

            let Selection { kept, left, .. } = &self.selection;
            let has_gained = kept.iter().any(|&term| term >= known)
                && left.iter().zip(&before).any(|(left, before)| aim.is_progress(left / before));
            let is_worthwhile = has_gained || outcome == Outcome::Unfinished;
            if !is_worthwhile || round == effort.searches || self.strata.is_exact() {
                return Ok(targets);
            }
            (known, before) = (self.terms().len(), left.clone());
            outcome = self.search(columns, &targets, round, caution)?;
            if outcome == Outcome::Nothing {
                return Ok(targets);
            }
            round += 1;
        }
    }

    /// For each of some `columns`, how many rows of its residual are worth one independent row.
    fn design_effects(&mut self, columns: &Columns) -> Result<Vec<f64>> {
        /// Blocks of a series are not quite independent, and terms that single out a spell of it are
        /// seldom needed (`unemployment`).
        const LEAST_EFFECT: f64 = 2.0;
        let Some(clusters) = self.clusters else { return Ok(vec![1.0; columns.width()]) };
        let targets =
            self.gram.update((&self.dictionary.terms, self.strata, self.monitor), columns)?;
        let selector = Selector::new(&self.gram, &targets, self.degrees(), 0);
        self.adopt(selector.fill(&self.dictionary.required, &[], self.monitor)?);
        let mut residuals = columns.clone();
        self.remove_related(&mut residuals, &targets)?;
        Ok((0..columns.width())
            .map(|at| clusters.between(residuals.column(at), 0).max(LEAST_EFFECT))
            .collect())
    }

    fn adopt(&mut self, selection: Selection) {
        (self.factor, self.selection) = (selection.factor(), selection);
    }

    /// Adds the smoothest terms for which there is no evidence, against effects too weak to detect.
    /// Those bias a test by about 1/√n (`steps`, at 100 and 200 rows).
    pub fn pad(&mut self, targets: &Targets) -> Result<()> {
        const PER_COLUMN: usize = 6;
        const MOST_EXTRA: usize = 24;
        let kept = &self.selection.kept;
        // Smooth terms mostly tell clusters apart, and those are few (`thirty clusters`).
        let cost = if self.clusters.is_some() { self.design_effect.powi(2) } else { 1.0 };
        let degrees = (self.degrees() as f64 / cost) as usize;
        let spare = (degrees * 2 / 5).saturating_sub(kept.len()).min(degrees / 5);
        let columns = self.strata.absorbed.len();
        // The more that was found beyond linear terms, the more is likely to have been missed.
        let found = kept.len().saturating_sub(columns).min(MOST_EXTRA);
        let extra = ((PER_COLUMN * columns).min(MOST_EXTRA) + found).min(spare);
        let selector = Selector::new(&self.gram, targets, self.degrees(), kept.len() + extra);
        self.adopt(selector.fill(kept, &self.dictionary.chains, self.monitor)?);
        self.dictionary.required = self.selection.kept.clone();
        Ok(())
    }

    /// Whether its fits can mix several columns. One column's own curve covers any function of it.
    fn is_mixed(&self) -> bool {
        (self.selection.kept.len() > 1 && self.dictionary.observed > 1)
            || self.strata.has_covariates()
    }

    /// Offers curves of some fits, for a mean that passes through a link or a variance that follows
    /// the mean (`binary panel`, `jump beside a flag`).
    pub fn offer_curves(&mut self, fits: &[&[f64]]) {
        if self.is_mixed() {
            let rank = |at: usize| Numeric::unscored(fits[at]);
            for numeric in map_jobs(fits.len(), self.strata.rows(), rank) {
                self.offer_curve(numeric);
            }
        }
    }

    /// The same for fits that have passed through a link. They leave the searches their room.
    pub fn offer_linked(&mut self, fits: &[&[f64]]) {
        let before = self.terms().numerics.len();
        self.offer_curves(fits);
        self.linked += self.terms().numerics.len() - before;
    }

    /// Offers curves that other rows can have too: of the least-squares fits of `columns`, and along
    /// any index that those follow. Returns whether there are any.
    pub fn offer_index_curves(&mut self, columns: &Columns, targets: &Targets) -> Result<bool> {
        let (before, kept) = (self.terms().len(), &self.selection.kept);
        if kept.len() > 1 && self.strata.absorbed.len() > 1 {
            let mut weights = self.effects(&targets.products);
            solve_upper_triangular_in_place(self.factor.transpose(), weights.as_mut(), Par::Seq);
            let fit = |at| Combination {
                terms: kept.clone(),
                weights: weights.col_as_slice(at).to_vec(),
            };
            self.offer_combinations((0..columns.width()).map(fit).collect());
        }
        self.offer_indices(&Vec::from_iter((0..columns.width()).map(|at| columns.column(at))))?;
        Ok(self.terms().len() > before)
    }

    fn offer_combinations(&mut self, combinations: Vec<Combination>) {
        let rows = self.strata.rows();
        let rank = |at: usize| Numeric::unscored(&self.terms().combine(&combinations[at], rows));
        for (numeric, combination) in
            map_jobs(combinations.len(), rows, rank).into_iter().zip(combinations)
        {
            if self.offer_curve(numeric) {
                self.combinations.push(combination);
            }
        }
    }

    fn offer_curve(&mut self, numeric: Option<Numeric>) -> bool {
        const HARMONICS: usize = 6;
        let numeric = numeric.filter(|numeric| numeric.distinct > 2);
        numeric.map(|numeric| self.dictionary.add_curve(numeric, HARMONICS, false)).is_some()
    }

    /// The kept terms, for other rows. No curve may have come from [`offer_curves`](Self::offer_curves).
    pub fn into_recipes(self) -> Recipes {
        let (rows, terms) = (self.strata.rows(), &self.dictionary.terms);
        let quantiles = map_jobs(self.combinations.len(), rows, |at| {
            Quantiles::of(&terms.combine(&self.combinations[at], rows))
        });
        Recipes {
            all: self.dictionary.terms.recipes,
            kept: self.selection.kept,
            is_numeric: self.dictionary.is_numeric,
            learnt: self.combinations.into_iter().zip(quantiles).collect(),
            rows,
        }
    }
}
