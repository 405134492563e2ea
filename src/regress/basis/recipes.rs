//! A finished basis without its rows, which can be evaluated at any others.

use super::terms::{Combination, Term, Terms};
use crate::data::quantiles::Quantiles;
use crate::data::variable::{Factor, Numeric, Variable};

pub(crate) struct Recipes {
    pub(super) all: Vec<Term>,
    /// The terms of the basis.
    pub kept: Vec<usize>,
    /// For each column that the basis was given, whether it is numeric.
    pub(super) is_numeric: Vec<bool>,
    /// The columns that were learnt, with their quantiles among the `rows` rows of the fit.
    pub(super) learnt: Vec<(Combination, Quantiles)>,
    pub(super) rows: usize,
}

impl Recipes {
    /// The terms at `rows` other rows. `read` gives the columns that they need, by position.
    pub fn terms(&self, rows: usize, read: impl Fn(usize) -> Variable) -> Terms {
        let (numerics, factors) = self.needs();
        let mut terms = Terms { recipes: self.all.clone(), ..Terms::default() };
        for (at, &is_numeric) in self.is_numeric.iter().enumerate() {
            let is_needed = if is_numeric {
                numerics[terms.numerics.len()]
            } else {
                factors[terms.factors.len()]
            };
            match is_needed.then(|| read(at)) {
                Some(Variable::Numeric(numeric)) => terms.numerics.push(numeric),
                Some(Variable::Factor(factor)) => terms.factors.push(factor),
                None if is_numeric => terms.numerics.push(Numeric::default()),
                None => terms.factors.push(Factor::default()),
            }
        }
        for (combination, quantiles) in &self.learnt {
            let read = || {
                quantiles.numeric(
                    &quantiles.locate(&terms.combine(combination, rows)),
                    0..rows,
                    self.rows,
                )
            };
            let numeric = numerics[terms.numerics.len()].then(read);
            terms.numerics.push(numeric.unwrap_or_default());
        }
        terms
    }

    /// The positions of the columns that the kept terms read.
    pub fn reads(&self) -> impl Iterator<Item = usize> {
        let (numerics, factors) = self.needs();
        let mut needs = [factors.into_iter(), numerics.into_iter()];
        (0..self.is_numeric.len())
            .filter(move |&at| needs[usize::from(self.is_numeric[at])].next() == Some(true))
    }

    /// Which numeric columns, and which factors, the kept terms read.
    fn needs(&self) -> (Vec<bool>, Vec<bool>) {
        let observed = self.is_numeric.iter().filter(|&&is_numeric| is_numeric).count();
        let mut numerics = vec![false; observed + self.learnt.len()];
        let (mut factors, mut needed) =
            (vec![false; self.is_numeric.len()], vec![false; self.all.len()]);
        self.kept.iter().for_each(|&term| needed[term] = true);
        for (at, term) in self.all.iter().enumerate().rev() {
            if !needed[at] {
                continue;
            }
            term.parents().for_each(|parent| needed[parent] = true);
            if let Term::Level { factor, .. } = *term {
                factors[factor] = true;
            }
            if let Some(column) = term.column() {
                numerics[column] = true;
                let learnt = column.checked_sub(observed).map(|at| &self.learnt[at].0.terms);
                learnt.into_iter().flatten().for_each(|&term| needed[term] = true);
            }
        }
        (numerics, factors)
    }
}
