//! Looking for an effect of a row's order statistics: its largest value, its median, its range.
//!
//! Such an effect is spread over all the interactions of its columns. No product shows much of it, and
//! no rows are near enough in so many columns (`row maximum`, `row median`).

use super::Basis;
use super::dictionary::{Chain, Source};
use super::gram::Targets;
use super::terms::Comparable;
use crate::base::Result;
use crate::data::variable::RobustScale;
use crate::numeric::chunks::{Lanes, chunks, lane_matrix};
use crate::numeric::sort::sort_across;
use crate::numeric::special::chi_square_tail;
use crate::numeric::sums::dot;
use crate::regress::least_squares::NormalEquations;

/// Products, bumps and neighbours resolve fewer columns.
const FEWEST_COLUMNS: usize = 4;
/// The search's time grows as the cube of this.
const MOST_COLUMNS: usize = 64;
/// A column matters on its own if its value and its square have this χ², which noise does once in fifty times.
const MATTERS: f64 = 8.0;
/// Columns seem to be in the same units if their spreads are within this factor, and their medians within
/// this many spreads.
const ALIKE: f64 = 5.0;
/// The p-value at which order statistics are offered. It only saves time.
const LEVEL: f64 = 0.002;
/// The search reads this many rows, or one in `ROWS_PER_READ` if that is more.
const ENOUGH_ROWS: usize = 4096;
const ROWS_PER_READ: usize = 8;

/// A numeric column, with the χ² of its linear `term` and its square for the targets.
#[derive(Clone, Copy)]
struct Graded {
    term: usize,
    scale: RobustScale,
    strength: f64,
}

/// The columns whose order statistics explain most of the `residuals`, if any explain some.
pub(super) fn promising(
    basis: &Basis<'_>,
    targets: &Targets,
    residuals: &[&[f64]],
) -> Result<Option<Comparable>> {
    let mut graded = graded(basis, targets);
    loop {
        let relevant = &graded[..graded.partition_point(|column| column.strength > MATTERS)];
        let size = |common: &&Graded| like(relevant, common).terms.len();
        let largest =
            relevant.iter().max_by_key(size).filter(|common| size(common) >= FEWEST_COLUMNS);
        let Some(&common) = largest else { return Ok(None) };
        let set = like(relevant, &common);
        let is_significant =
            |&chi_square: &f64| chi_square_tail(chi_square, set.terms.len() as f64) < LEVEL;
        if chi_squares(basis, &set, &set, residuals)?.iter().any(is_significant) {
            // The strongest come first. Trying all of a wide table would take as long as the fit.
            let (mut all, most) = (like(&graded, &common), 2 * set.terms.len());
            all.terms.truncate(most);
            all.maps.truncate(most);
            return refined(basis, set, &all, residuals).map(Some);
        }
        graded.retain(|column| !set.terms.contains(&column.term));
    }
}

/// A column that is seldom the largest hardly matters on its own (`unlike maximum`), and one that matters may
/// act apart. So each of `all` in turn joins or leaves the `best` set, if that explains more.
fn refined(
    basis: &Basis<'_>,
    mut best: Comparable,
    all: &Comparable,
    residuals: &[&[f64]],
) -> Result<Comparable> {
    let merit = |set: &Comparable| {
        let excess = |chi_square: f64| (chi_square - set.terms.len() as f64).max(0.0);
        Ok(chi_squares(basis, set, all, residuals)?.into_iter().map(excess).sum::<f64>())
    };
    let mut bar = merit(&best)?;
    for &toggled in &all.terms {
        let is_in = |term: &usize| best.terms.contains(term) != (*term == toggled);
        let (terms, maps) =
            all.terms.iter().zip(&all.maps).filter(|column| is_in(column.0)).unzip();
        let other = Comparable { terms, maps };
        let merit = merit(&other)?;
        if merit > bar {
            (best, bar) = (other, merit);
        }
    }
    Ok(best)
}

/// For each residual, the χ² of the order statistics of a `set`, beyond the values and squares of `all`.
fn chi_squares(
    basis: &Basis<'_>,
    set: &Comparable,
    all: &Comparable,
    residuals: &[&[f64]],
) -> Result<Vec<f64>> {
    let (rows, known) = (basis.strata.rows(), 2 * all.terms.len());
    let width = known + set.terms.len();
    // The residuals come last among the terms, so that one factorisation serves them all.
    let (mut equations, mut buffer) =
        (NormalEquations::new(width + residuals.len()), Lanes::new(width + residuals.len()));
    let (mut evaluator, mut read) = (basis.terms().evaluator(&all.terms), 0);
    let places =
        Vec::from_iter((0..all.terms.len()).filter(|&at| set.terms.contains(&all.terms[at])));
    for chunk in chunks(0..rows).step_by((rows / ENOUGH_ROWS).clamp(1, ROWS_PER_READ)) {
        basis.monitor.check()?;
        let (values, lanes) = (evaluator.lanes(&chunk), buffer.get());
        for (own, values) in lanes.chunks_mut(2).zip(&*values) {
            own[0] = *values;
            own[1].iter_mut().zip(values).for_each(|(square, value)| *square = value * value);
        }
        set.write(places.iter().map(|&at| &values[at][..]), &mut lanes[known..width]);
        sort_across(&mut lanes[known..width]);
        for (lane, residual) in lanes[width..].iter_mut().zip(residuals) {
            lane[..chunk.len()].copy_from_slice(&residual[chunk.clone()]);
        }
        equations.add_terms(lane_matrix(lanes, chunk.len()));
        read += chunk.len();
    }
    let solution = equations.solve();
    let chi_square = |at: usize| {
        let coordinates = solution.coordinates(width + at);
        let (own, beyond) = (&coordinates[1 + known..1 + width], &coordinates[1 + known..]);
        dot(own, own) / dot(beyond, beyond) * read.saturating_sub(known) as f64
    };
    Ok((0..residuals.len()).map(chi_square).collect())
}

/// The numeric columns with more than two values, strongest first.
fn graded(basis: &Basis<'_>, targets: &Targets) -> Vec<Graded> {
    let strength = |&term: &usize| {
        let shares = targets
            .products
            .row(term)
            .iter()
            .zip(&targets.squares)
            .map(|(product, squares)| product * product / squares);
        let share = shares.fold(0.0, f64::max) / basis.gram.products[(term, term)];
        share.max(0.0) * basis.degrees() as f64
    };
    let of_chain = |chain: &Chain| {
        let Source::Curve { column, .. } = chain.source else { return None };
        let scale = basis.observed().get(column).filter(|numeric| numeric.distinct > 2)?.scale?;
        Some(Graded {
            term: chain.terms[0],
            scale,
            strength: chain.terms[..2].iter().map(strength).sum(),
        })
    };
    let mut columns = Vec::from_iter(basis.dictionary.chains.iter().filter_map(of_chain));
    columns.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    columns.truncate(MOST_COLUMNS);
    columns
}

/// Those `columns` that seem to be in the units of `common`.
fn like(columns: &[Graded], common: &Graded) -> Comparable {
    let (terms, maps) = (columns
        .iter()
        .map(|column| (column.term, column.scale.onto(common.scale))))
    .filter(|(_, [offset, factor])| offset.abs() < ALIKE && (1.0 / ALIKE..ALIKE).contains(factor))
    .unzip();
    Comparable { terms, maps }
}
