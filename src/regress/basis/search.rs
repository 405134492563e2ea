//! Looking in residuals for what the dictionary lacks.

use faer::Mat;

use super::dictionary::{Chain, Ingredient, Source, first_bumps};
use super::gram::Targets;
use super::selection::with_margin;
use super::terms::Term;
use super::{Basis, ordered, products, pursuit, scan, seasons, slopes};
use crate::base::Result;
use crate::numeric::chunks::{Columns, chunks, map_jobs};
use crate::numeric::sums::dot;
use crate::regress::Aim;

/// Only this many targets are searched: those that `given` explains best.
const MOST_TARGETS: usize = 6;
/// The t² at which a step is offered (`jump`).
const JUMP: f64 = 22.0;
/// The same within a product that is known to matter (`checkerboard`).
const LIKELY_JUMP: f64 = 11.0;
/// Each learnt column is as large as one of the data.
const MOST_LEARNT_COLUMNS: usize = 6;
/// The most bytes for the terms' means in each stratum.
const MEANS_BYTES: usize = 1 << 28;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Nothing,
    Offered,
    /// There are more terms to offer, even if these prove useless.
    Unfinished,
}

impl Basis<'_> {
    /// Adds terms that may explain more of `columns`.
    pub(super) fn search(
        &mut self,
        columns: &Columns,
        targets: &Targets,
        round: usize,
        caution: f64,
    ) -> Result<Outcome> {
        let before = self.terms().len();
        let most = (self.dictionary.required.len()
            + self.dictionary.aim.most_terms(self.strata.rows()))
        .min(MEANS_BYTES / 8 / self.strata.len());
        if before >= most {
            return Ok(Outcome::Nothing);
        }
        let (open, residuals) = self.best_explained(columns, targets)?;
        let residuals: Vec<&[f64]> = open.iter().map(|&(at, _)| residuals.column(at)).collect();

        self.offer_products(&residuals, caution)?;
        let lacks_products = self.terms().len() > before;
        let harmonics = self.offer_steps(&residuals, caution)?;
        // One set of columns may hide another.
        if (round == 0
            || self.dictionary.chains.iter().any(|chain| matches!(chain.source, Source::Ordered)))
            && let Some(comparable) = ordered::promising(self, targets, &residuals)?
        {
            self.dictionary.add_ordered(comparable.into());
        }
        let is_for_test = self.dictionary.aim != Aim::Prediction;
        if lacks_products {
            self.offer_modulated();
        }
        if is_for_test {
            self.offer_joint_steps(&residuals)?;
            self.offer_slopes(&residuals, most)?;
            // Later rows could not be given their phases.
            if round == 0 && self.dictionary.aim == Aim::Test {
                self.offer_seasons(&residuals);
            }
            if round == 0 {
                // The kept terms explain part of a curve along an index, and what they leave of it
                // no longer follows the index. So this search reads the targets themselves.
                self.offer_indices(&Vec::from_iter(
                    open.iter().map(|&(_, at)| columns.column(at)),
                ))?;
            }
        }
        // Harmonics and bumps come by the hundred. It saves time to see first whether the few steps
        // and products just offered are enough.
        let is_deferred = round == 0 && self.terms().len() > before;
        let has_needs = self.lengthen_chains(&harmonics, if is_deferred { 0 } else { most });
        if is_for_test && !is_deferred {
            self.offer_focused_bumps();
        }
        Ok(match self.terms().len() > before {
            true if is_deferred && has_needs => Outcome::Unfinished,
            true => Outcome::Offered,
            false => Outcome::Nothing,
        })
    }

    /// Some residuals, and for each one to be searched its place among them and among `columns`.
    fn best_explained(
        &self,
        columns: &Columns,
        targets: &Targets,
    ) -> Result<(Vec<(usize, usize)>, Columns)> {
        /// Inner products cannot tell a smaller share from none.
        const DOUBTFUL: f64 = 1e-8;
        let effects = self.effects(&targets.products);
        let left = |at: usize| 1.0 - effects.col(at).squared_norm_l2() / targets.squares[at];
        let mut shares: Vec<_> = (0..columns.width()).map(|at| (left(at), at)).collect();
        shares.retain(|share| share.0.is_finite());
        shares.sort_by(|a, b| a.0.total_cmp(&b.0));
        shares.truncate(shares.partition_point(|share| share.0 < DOUBTFUL) + MOST_TARGETS);
        let mut residuals = Columns::from_fn(columns.rows, shares.len(), |at, out| {
            out.copy_from_slice(columns.column(shares[at].1));
        });
        let chosen = |term, at: usize| effects[(term, shares[at].1)];
        self.remove_effects(Mat::from_fn(effects.nrows(), shares.len(), chosen), &mut residuals)?;
        let is_open = |&(at, target): &(usize, usize)| {
            dot(residuals.column(at), residuals.column(at)) > 1e-12 * targets.squares[target]
        };
        let places = shares.iter().map(|share| share.1).enumerate();
        Ok((places.filter(is_open).take(MOST_TARGETS).collect(), residuals))
    }

    fn offer_products(&mut self, residuals: &[&[f64]], caution: f64) -> Result<()> {
        for (first, second) in products::promising(self, residuals, caution)? {
            self.dictionary.add_product(first, second);
        }
        Ok(())
    }

    /// Returns, for each chain, the number of harmonics that the residuals call for (`faster wave`).
    fn offer_steps(&mut self, residuals: &[&[f64]], caution: f64) -> Result<Vec<usize>> {
        let findings = map_jobs(self.selection.supported.len(), self.strata.rows(), |chain| {
            let Source::Curve { column, .. } = self.dictionary.chains[chain].source else {
                return Ok((0, scan::Finding::default()));
            };
            self.monitor.check()?;
            Ok((column, scan::scan(&self.terms().numerics[column], residuals, caution * JUMP)))
        });
        let offer = |finding: Result<(usize, scan::Finding)>| {
            let (column, finding) = finding?;
            for rank in finding.steps {
                self.dictionary.add_step(column, rank);
            }
            Ok(finding.harmonics)
        };
        findings.into_iter().map(offer).collect()
    }

    /// Lengthens the chains whose evidence runs to their end or lies beyond it, until there are
    /// `most` terms (`fast wave`). Returns whether there are such chains.
    fn lengthen_chains(&mut self, harmonics: &[usize], most: usize) -> bool {
        let (rows, mut has_needs) = (self.strata.rows(), false);
        for (chain, (&supported, &harmonics)) in
            self.selection.supported.iter().zip(harmonics).enumerate()
        {
            let length = self.dictionary.chains[chain].terms.len();
            let is_exhausted = supported > 0 && with_margin(supported) > length;
            let wanted = harmonics.min(rows / 3).max(if is_exhausted { 2 * length } else { 0 });
            let more = wanted.min(rows / 2).saturating_sub(length);
            has_needs |= more > 0;
            let room = most.saturating_sub(self.dictionary.terms.len());
            self.dictionary.lengthen(chain, more.min(room));
        }
        has_needs
    }

    /// The two halves of each of the strongest products.
    fn strongest_products(&self) -> Vec<[Ingredient; 2]> {
        const MOST_PRODUCTS: usize = 2;
        let halves = |&term: &usize| match self.terms().recipes[term] {
            Term::Product(terms, means) if terms[0] != terms[1] => {
                Some([0, 1].map(|at| Ingredient { term: terms[at], mean: means[at] }))
            }
            _ => None,
        };
        self.selection.strong.iter().filter_map(halves).take(MOST_PRODUCTS).collect()
    }

    /// The one numeric column that a term reads, if there is only one.
    fn only_column(&self, term: usize) -> Option<usize> {
        let mut columns = Vec::new();
        self.dictionary.columns_of(term, &mut columns);
        (columns.len() == 1).then(|| columns[0])
    }

    /// Tries a whole curve in place of either half of the strongest product (`nearly determined`).
    fn offer_modulated(&mut self) {
        for [first, second] in self.strongest_products().into_iter().take(1) {
            for (half, other) in [(first, second), (second, first)] {
                if let Some(column) = self.only_column(half.term) {
                    self.dictionary.add_modulated(column, other);
                }
            }
        }
    }

    /// Tries a step in place of either half of the strongest products, and of both (`checkerboard`).
    fn offer_joint_steps(&mut self, residuals: &[&[f64]]) -> Result<()> {
        for halves in self.strongest_products() {
            let ranks = map_jobs(2, self.strata.rows(), |at| {
                self.step_for(halves[at], halves[1 - at], residuals)
            });
            let mut sharpened = halves;
            for (at, found) in ranks.into_iter().enumerate() {
                let known = self.terms().len();
                if let Some((column, rank)) = found? {
                    sharpened[at] = self.dictionary.add_step(column, rank);
                    if sharpened[at].term >= known {
                        self.dictionary.add_product(sharpened[at], halves[1 - at]);
                    }
                }
            }
            if (0..2).all(|at| sharpened[at].term != halves[at].term) {
                self.dictionary.add_product(sharpened[0], sharpened[1]);
            }
        }
        Ok(())
    }

    /// The column and rank at which the residuals' slope on `other` jumps, along `half`'s column.
    fn step_for(
        &self,
        half: Ingredient,
        other: Ingredient,
        residuals: &[&[f64]],
    ) -> Result<Option<(usize, u32)>> {
        let Some(column) = self.only_column(half.term) else { return Ok(None) };
        let (mut evaluator, mut weights) = (self.terms().evaluator(&[other.term]), Vec::new());
        for chunk in chunks(0..self.strata.rows()) {
            weights
                .extend(evaluator.lanes(&chunk)[0][..chunk.len()].iter().map(|v| v - other.mean));
        }
        for residual in residuals {
            self.monitor.check()?;
            let weighted: Vec<f64> = residual.iter().zip(&weights).map(|(r, w)| r * w).collect();
            if let [rank] =
                scan::scan(&self.terms().numerics[column], &[&weighted], LIKELY_JUMP).steps[..]
            {
                return Ok(Some((column, rank)));
            }
        }
        Ok(None)
    }

    fn offer_slopes(&mut self, residuals: &[&[f64]], most: usize) -> Result<()> {
        for factor in 0..self.terms().factors.len() {
            let differ = map_jobs(self.dictionary.observed, self.strata.rows(), |column| {
                let levels = &self.terms().factors[factor];
                self.monitor
                    .check()
                    .map(|()| slopes::differ(levels, &self.observed()[column], residuals))
            });
            for (column, differ) in differ.into_iter().enumerate() {
                let is_same = |chain: &Chain| matches!(chain.source, Source::Slopes { factor: f, column: c } if (f, c) == (factor, column));
                if differ? && !self.dictionary.chains.iter().any(is_same) {
                    let room = most.saturating_sub(self.terms().len());
                    self.dictionary.add_slopes(factor, column, room / 2);
                }
            }
        }
        Ok(())
    }

    fn offer_seasons(&mut self, residuals: &[&[f64]]) {
        let find =
            |column: usize| seasons::phases(&self.observed()[column], residuals, seasons::LONGEST);
        for phases in
            map_jobs(self.dictionary.observed, self.strata.rows(), find).into_iter().flatten()
        {
            self.dictionary.add_season(phases);
        }
    }

    /// Offers bumps over the few columns that are seen to act together (`hills among many`).
    fn offer_focused_bumps(&mut self) {
        const MOST_COLUMNS: usize = 3;
        let mut focus = Vec::new();
        for &term in &self.selection.strong {
            let (mut own, mut joined) = (Vec::new(), focus.clone());
            self.dictionary.columns_of(term, &mut own);
            self.dictionary.columns_of(term, &mut joined);
            if own.len() > 1 && joined.len() <= MOST_COLUMNS {
                focus = joined;
            }
        }
        focus.retain(|&column| self.terms().numerics[column].distinct > 2);
        if focus.len() > 1 {
            focus.sort_unstable();
            self.dictionary.add_bumps(&focus, first_bumps(self.strata.rows()));
        }
    }

    pub(super) fn offer_indices(&mut self, targets: &[&[f64]]) -> Result<()> {
        let learnt = self.terms().numerics.len() - self.dictionary.observed - self.linked;
        let room = MOST_LEARNT_COLUMNS.saturating_sub(learnt);
        if room > 0 && self.dictionary.observed > 1 {
            let indices = pursuit::indices(self, targets, room)?;
            self.offer_combinations(indices);
        }
        Ok(())
    }
}
