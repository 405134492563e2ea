//! Evidence that a fitted law is wrong, in which case the test must not run.

use rayon::prelude::*;

use crate::base::{Monitor, Result};
use crate::neighbors::tree::KdTree;

/// The share of the residual variance that is really a function of `given`, or 0 if none shows.
///
/// It is measured by how far the residuals of nearest rows agree.
pub(super) fn missed_share(
    ranks: &[Vec<f64>],
    residuals: &[Vec<f64>],
    monitor: &Monitor,
) -> Result<f64> {
    const NEIGHBORS: usize = 6;
    const SURE: f64 = 4.0;
    let rows = residuals[0].len();
    let tree = KdTree::new(ranks, (0..rows as u32).collect())?;
    let others = |row: usize| {
        monitor.check()?;
        let found = tree.nearest(ranks, row, NEIGHBORS + 1).filter(|&other| other != row);
        Ok((row, found.take(NEIGHBORS).collect()))
    };
    let mut probes: Vec<_> = (0..rows).step_by((rows / 4000).clamp(1, 4)).collect();
    // Probes that follow each other then meet the same leaves, which are still in the cache.
    probes.sort_by_cached_key(|&row| {
        let digit = |key: u32, axis: &Vec<f64>| 4 * key + (4.0 * axis[row]) as u32;
        ranks.iter().fold(0, digit)
    });
    let probes: Vec<(usize, Vec<usize>)> =
        probes.into_par_iter().map(others).collect::<Result<_>>()?;
    // A class that is predicted almost exactly has residuals too small to matter.
    let typical = residuals.iter().flatten().map(|residual| residual * residual).sum::<f64>()
        * probes.len() as f64
        / (rows * residuals.len()) as f64;
    let share = |residuals: &Vec<f64>| {
        let (mut agreement, mut variance, mut squares) = (0.0, 0.0, 0.0);
        for (row, others) in &probes {
            let around = others.iter().map(|&at| residuals[at]).sum::<f64>() / NEIGHBORS as f64;
            let product = residuals[*row] * around;
            agreement += product;
            // Doubled, as two probes may each count the other.
            variance += 2.0 * product * product;
            squares += residuals[*row].powi(2);
        }
        if agreement > SURE * variance.sqrt() { agreement / typical.max(squares) } else { 0.0 }
    };
    Ok(residuals.iter().map(share).fold(0.0, f64::max))
}

/// How many standard errors the observed scores lie from their pools of draws, at worst: in mean
/// or in spread, overall or along an axis. They are expected to be `optimism` times as spread.
pub(super) fn departure(
    observed: &[usize],
    pools: &[u32],
    scores: &[f64],
    axes: &[Vec<f64>],
    optimism: f64,
) -> f64 {
    let size = pools.len() / observed.len();
    // For the mean and for the spread: the observed excess, and its variance.
    let compare = |(&own, pool): (&usize, &[u32])| {
        let pool = || pool.iter().map(|&position| scores[position as usize]);
        let centre = pool().sum::<f64>() / size as f64;
        [|gap| gap, f64::abs].map(|measure: fn(f64) -> f64| {
            let moment =
                |power| pool().map(|s| measure(optimism * (s - centre)).powi(power)).sum::<f64>();
            let mean = moment(1) / size as f64;
            let excess = measure(scores[own] - centre) - mean;
            (excess, moment(2) / size as f64 - mean * mean, excess * excess)
        })
    };
    let rows: Vec<_> = observed.par_iter().zip(pools.par_chunks(size)).map(compare).collect();
    let worst = |weight: &dyn Fn(usize) -> f64| {
        let standardised = |kind: usize| {
            let (mut sum, mut expected, mut seen) = (0.0, 0.0, 0.0);
            for (row, found) in rows.iter().enumerate() {
                let (weight, (excess, variance, square)) = (weight(row), found[kind]);
                sum += weight * excess;
                expected += weight * weight * variance;
                seen += weight * weight * square;
            }
            // The larger estimate, as a pool may lack the rare value that a row happens to take.
            sum.abs() / f64::max(expected, seen).max(1e-12).sqrt()
        };
        standardised(0).max(standardised(1))
    };
    let along = |axis: &Vec<f64>| {
        let mean = axis.iter().sum::<f64>() / axis.len() as f64;
        worst(&|row| axis[row] - mean)
    };
    axes.iter().map(along).fold(worst(&|_| 1.0), f64::max)
}
