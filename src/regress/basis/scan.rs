//! Reading residuals in the order of one column, for jumps and for fast oscillation.

use crate::data::variable::Numeric;
use crate::numeric::simd::vectorized;

/// A first look pools rows into this many slots; a jump is then placed among many more.
const COARSE_SLOTS: usize = 512;
const FINE_SLOTS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Finding {
    /// The first rank after each jump.
    pub steps: Vec<u32>,
    /// How many harmonics it would take to follow the residuals.
    pub harmonics: usize,
}

/// Reports the jumps whose t² is above `bar`.
pub(super) fn scan(numeric: &Numeric, residuals: &[&[f64]], bar: f64) -> Finding {
    let mut finding = Finding::default();
    let rows = numeric.ranks.len();
    for residual in residuals.iter().filter(|_| numeric.distinct > 3) {
        let (coarse, _) =
            running_sums(&numeric.ranks, residual, (rows / 2).clamp(64, COARSE_SLOTS));
        finding.harmonics = finding.harmonics.max(harmonics_needed(&coarse, rows));
        if sharpest_jump(&coarse, 0.8 * bar).is_some() {
            let (fine, shift) = running_sums(&numeric.ranks, residual, FINE_SLOTS);
            finding.steps.extend(sharpest_jump(&fine, bar).map(|slot| (slot as u32) << shift));
        }
    }
    finding
}

/// Cumulative sums of the residuals and of their squares, in at most `slots` steps of rank, and the
/// shift that turns a rank into a slot.
fn running_sums(ranks: &[u32], residuals: &[f64], slots: usize) -> (Vec<[f64; 2]>, u32) {
    let shift = 1 + ranks.len().div_ceil(slots).next_power_of_two().ilog2();
    let mut running = vec![[0.0; 2]; ((2 * ranks.len()) >> shift) + 2];
    for (&rank, value) in ranks.iter().zip(residuals) {
        let slot = &mut running[(rank >> shift) as usize + 1];
        *slot = [slot[0] + value, slot[1] + value * value];
    }
    let mut total = [0.0; 2];
    for slot in &mut running {
        total = [total[0] + slot[0], total[1] + slot[1]];
        *slot = total;
    }
    (running, shift)
}

/// Where the sums on either side differ most, if their t² is above `bar`.
fn sharpest_jump(running: &[[f64; 2]], mut bar: f64) -> Option<usize> {
    /// Few blocks hold a better place, so each is first screened in vector registers.
    const BLOCK: usize = 256;
    let slots = running.len() - 1;
    let mut best = None;
    let per_slot = running[slots][1] / slots as f64;
    for window in [8, 24, 72, 200].map(|parts| slots / parts).into_iter().filter(|&w| w >= 2) {
        let evidence = |low: &[f64; 2], middle: &[f64; 2], high: &[f64; 2]| {
            let contrast = high[0] - 2.0 * middle[0] + low[0];
            // The window's own squares allow for unequal noise, but they also hold the jump.
            (contrast * contrast, 0.25 * (high[1] - low[1]) + 1.5 * per_slot * window as f64)
        };
        for (block, high) in running[2 * window..].chunks(BLOCK).enumerate() {
            let first = block * BLOCK;
            let (low, middle) =
                (&running[first..][..high.len()], &running[first + window..][..high.len()]);
            let has_better = vectorized(
                #[inline(always)]
                || {
                    let mut found = false;
                    for at in 0..high.len() {
                        let (contrast, variance) = evidence(&low[at], &middle[at], &high[at]);
                        found |= contrast > bar * variance;
                    }
                    found
                },
            );
            for at in 0..if has_better { high.len() } else { 0 } {
                let (contrast, variance) = evidence(&low[at], &middle[at], &high[at]);
                if contrast > bar * variance {
                    (best, bar) = (Some(first + at + window), contrast / variance);
                }
            }
        }
    }
    best
}

/// Twice the number of bins whose sums are most clearly larger than chance, or 0.
fn harmonics_needed(running: &[[f64; 2]], rows: usize) -> usize {
    let slots = running.len() - 1;
    let (mut best, mut bar) = (0, 4.5);
    for power in 3..=slots.ilog2().min(8) {
        let bins = 1 << power;
        let bin = |bin: usize| {
            let (low, high) =
                (running[(bin * slots) >> power], running[((bin + 1) * slots) >> power]);
            [high[0] - low[0], high[1] - low[1]]
        };
        // That score takes the groups for large. The square of a sum of m rows varies less by this factor.
        let size = (rows / bins).max(2) as f64;
        let score = excess_score((0..bins).map(bin)) * ((size + 2.0) / (size - 1.0)).sqrt();
        if score > bar {
            (best, bar) = (2 * bins, score);
        }
    }
    best
}

/// By how many standard deviations groups' squared sums exceed their sums of squares.
pub(super) fn excess_score(groups: impl Iterator<Item = [f64; 2]>) -> f64 {
    let (mut excess, mut variance) = (0.0, f64::MIN_POSITIVE);
    for [sum, squares] in groups {
        excess += sum * sum - squares;
        variance += 2.0 * squares * squares;
    }
    excess / variance.sqrt()
}
