//! How y follows `given`, which even the nearest rows show a little of.

use rayon::prelude::*;

use super::canonical::{Canonical, Ranked};
use crate::base::{Monitor, Result};
use crate::data::Column;
use crate::data::variable::{Factor, Variable};
use crate::numeric::chunks::Columns;
use crate::numeric::sort::{NormalScores, Sorted};
use crate::numeric::sums::{dot, level_totals};
use crate::regress::basis::Basis;

/// Of a label, only the commonest levels are fitted.
const LEADING_LEVELS: usize = 4;

/// The normal scores of y, or the indicators of its levels, with their fits. Only ranks are used.
pub(super) struct Trend {
    pub targets: Columns,
    pub fits: Columns,
    /// For each row, the variance of the residuals of the rows whose fits are like its own.
    pub variances: Columns,
}

impl Trend {
    /// `None` if there are too few rows for a fit. The columns of `given` that `are_ids` count as labels.
    pub fn new(
        Canonical { y, given, .. }: &Canonical,
        are_ids: &[bool],
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let (rows, normal) = (y.column.len(), NormalScores::new(y.column.len()));
        let targets = if y.column.is_categorical() {
            let Factor { codes, counts } = Factor::of(&y.column);
            let mut levels: Vec<u32> = (0..counts.len() as u32).collect();
            levels.sort_by_key(|&level| std::cmp::Reverse(counts[level as usize]));
            let width = if counts.len() == 2 { 1 } else { counts.len().min(LEADING_LEVELS) };
            Columns::from_fn(rows, width, |at, out| {
                out.iter_mut()
                    .zip(&codes)
                    .for_each(|(out, &code)| *out = f64::from(code == levels[at]));
            })
        } else {
            Columns::single(normal.of(&y.sorted))
        };
        let variable = |(Ranked { column, sorted }, &is_id): (&Ranked, &bool)| {
            let column = match (column.is_categorical(), is_id) {
                (true, _) => column.clone(),
                (false, true) => Column::categories(sorted.scores(|start, _| start))?,
                (false, false) => Column::real(normal.of(sorted))?,
            };
            Ok(Variable::of(&column, &normal))
        };
        let varying = given.par_iter().zip(are_ids).filter(|pair| !pair.0.column.is_constant());
        let given = varying.map(variable).collect::<Result<_>>()?;
        let Some((fits, size)) = Basis::fit_for_test(given, &targets, monitor)? else {
            return Ok(None);
        };
        let variances = Columns::from_fn(rows, fits.width(), |at, out| {
            write_variances(
                targets.column(at),
                fits.column(at),
                rows as f64 / (rows - size) as f64,
                out,
            );
        });
        Ok(Some(Self { targets, fits, variances }))
    }

    /// Those of the first target.
    pub fn residuals(&self) -> Vec<f64> {
        self.targets
            .column(0)
            .iter()
            .zip(self.fits.column(0))
            .map(|(target, fit)| target - fit)
            .collect()
    }
}

fn write_variances(target: &[f64], fit: &[f64], inflation: f64, out: &mut [f64]) {
    /// Each bin is drawn to the overall variance by this many rows, so that none has a variance of 0.
    const PRIOR_ROWS: f64 = 3.0;
    let residuals: Vec<f64> = target.iter().zip(fit).map(|(target, fit)| target - fit).collect();
    let overall = dot(&residuals, &residuals) / fit.len() as f64 + 1e-12;
    let mut bins = vec![0; fit.len()];
    let count = Sorted::new(fit).write_bins((fit.len() / 40).clamp(1, 16), false, &mut bins);
    let squares: Vec<f64> = residuals.iter().map(|residual| residual * residual).collect();
    let totals = level_totals(bins.iter().map(|&bin| bin as usize), &squares, count);
    for (out, bin) in out.iter_mut().zip(bins) {
        let [total, size] = totals[bin as usize];
        *out = inflation * (total + PRIOR_ROWS * overall) / (size + PRIOR_ROWS);
    }
}
