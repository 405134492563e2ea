//! Allowing, in the tests of a large label, for what the basis missed of it.
//!
//! Each row exchanges its level with its neighbour in `given`. That keeps what the label shares with the
//! other side through `given` and breaks the rest, so the statistic of the swapped label estimates the
//! bias (`copied bands`).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::rough::{MOST_COORDINATES, coordinate};
use crate::base::{Result, stream};
use crate::data::clusters::Clusters;
use crate::data::gather;
use crate::data::variable::Factor;
use crate::neighbors::z_order::Space;
use crate::regress::basis::Basis;

/// A p-value above this needs no check, which saves time.
const PLAINLY_LARGE: f64 = 0.1;
/// The swapped label shows a bias if its p-value is below this.
const EVIDENCE: f64 = 0.02;
/// Some neighbours lie across a boundary, so the swapped label shows a little less than the bias.
const EXTRAPOLATION: f64 = 1.4;

/// Each row's partner within its stratum. There are none if the strata leave nothing of `given`.
#[derive(Default)]
pub(super) struct Partners {
    partners: Vec<u32>,
    pub has_shown_bias: AtomicBool,
}

impl Partners {
    pub fn new(basis: &Basis<'_>) -> Self {
        if basis.strata.is_exact() {
            return Self::default();
        }
        let (rows, width) =
            (basis.strata.rows(), basis.observed().len() + basis.terms().factors.len());
        let shuffled = Clusters::independent(rows).shuffled(&mut stream(0, 0));
        let coordinates: Vec<_> =
            (0..width.min(MOST_COORDINATES)).map(|at| coordinate(basis, at)).collect();
        let weights = vec![1.0; coordinates.len()];
        let order = Space { coordinates, shuffled: &shuffled, clusters: None }.order(&weights, 0.0);
        let (mut partners, mut waiting) =
            (Vec::from_iter(0..rows as u32), vec![None; basis.strata.len()]);
        for row in order.into_iter().map(|row| row as usize) {
            let waiting = &mut waiting[basis.strata.containing(row)];
            match waiting.take() {
                Some(other) => partners.swap(row, other),
                None => *waiting = Some(row),
            }
        }
        Self { partners, ..Self::default() }
    }

    /// The p-value of a `statistic` of `label`, whose null law has a mean of 0 and this `tail`. `test` gives
    /// the statistic of another labelling. A label that `is_suspect` needs no evidence of a bias.
    pub fn pvalue(
        &self,
        label: &Factor,
        (statistic, is_suspect): (f64, bool),
        tail: impl Fn(f64) -> f64,
        test: impl FnOnce(&Factor) -> Result<f64>,
    ) -> Result<f64> {
        let pvalue = tail(statistic);
        if pvalue > PLAINLY_LARGE || self.partners.is_empty() {
            return Ok(pvalue);
        }
        let bias = test(&Factor {
            codes: gather(&label.codes, &self.partners),
            counts: label.counts.clone(),
        })?;
        if !is_suspect && tail(bias) >= EVIDENCE {
            return Ok(pvalue);
        }
        self.has_shown_bias.store(true, Relaxed);
        let rest = (statistic - EXTRAPOLATION * bias.max(0.0)) / EXTRAPOLATION.hypot(1.0);
        Ok(tail(rest.max(0.0)).max(pvalue))
    }
}
