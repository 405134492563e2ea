//! Looking for a pattern that repeats along a column of evenly spaced times (`weekdays`).
//!
//! A curve would need a term for every turn, and the nearest rows are at other points of the cycle.

use crate::data::Column;
use crate::data::variable::{Factor, Numeric};
use crate::numeric::sums::{dot, level_totals};

/// The longest period that a basis tries, in steps. Neighbours see a longer cycle, as it is smooth.
pub(super) const LONGEST: usize = 60;
const FEWEST_CYCLES: usize = 4;
/// The χ² that a period needs, and how much more for each of its steps. Chance reaches that for one
/// column in some thousands.
const BAR: [f64; 2] = [12.0, 2.2];

/// Each row's place in the cycle of at most `longest` steps that best explains some `residuals`, if any does.
pub(crate) fn phases(numeric: &Numeric, residuals: &[&[f64]], longest: usize) -> Option<Factor> {
    let times = (numeric.distinct >= 2 * FEWEST_CYCLES).then(|| times(numeric))??;
    let length = 1 + *times.iter().max()? as usize;
    let (mut best, mut bar) = (None, BAR[0]);
    for residual in residuals {
        let by_time = level_totals(times.iter().map(|&time| time as usize), residual, length);
        let noise = dot(residual, residual) / residual.len() as f64;
        for period in 2..=longest.min(numeric.distinct / FEWEST_CYCLES) {
            let mut totals = vec![0.0; 2 * period];
            for cycle in by_time.as_flattened().chunks(2 * period) {
                totals.iter_mut().zip(cycle).for_each(|(total, value)| *total += value);
            }
            let explained: f64 =
                totals.chunks(2).map(|total| total[0] * total[0] / total[1].max(1.0)).sum();
            let evidence = explained / noise - BAR[1] * period as f64;
            if evidence > bar {
                (best, bar) = (Some(period), evidence);
            }
        }
    }
    // Some phases may never occur, as weekends do not among working days.
    let phase =
        |period: usize| Column::categories(times.iter().map(|&time| time as usize % period)).ok();
    best.and_then(phase).map(|phases| Factor::of(&phases))
}

/// Each row's number of steps from the first time, if nearly all gaps are whole numbers of a step.
fn times(Numeric { values, ranks, distinct, .. }: &Numeric) -> Option<Vec<u32>> {
    /// Months differ in length by a tenth.
    const TOLERANCE: f64 = 0.12;
    /// At most this many steps for each time that occurs.
    const SPARSEST: f64 = 16.0;
    let mut by_rank = vec![f64::NAN; 2 * ranks.len()];
    ranks.iter().zip(values).for_each(|(&rank, &value)| by_rank[rank as usize] = value);
    let sorted: Vec<f64> = by_rank.iter().copied().filter(|value| !value.is_nan()).collect();
    let gaps = || sorted.windows(2).map(|pair| pair[1] - pair[0]);
    let step =
        *Vec::from_iter(gaps()).select_nth_unstable_by((distinct - 1) / 10, f64::total_cmp).1;
    let is_off = |gap: &f64| (gap / step - (gap / step).round().max(1.0)).abs() > TOLERANCE;
    if step == 0.0
        || (sorted[sorted.len() - 1] - sorted[0]) > SPARSEST * step * *distinct as f64
        || gaps().filter(is_off).count() > distinct / 10
    {
        return None;
    }
    let mut steps = [0.0].into_iter().chain(gaps()).scan(0.0, |time, gap| {
        *time += (gap / step).round();
        Some(*time)
    });
    by_rank
        .iter_mut()
        .filter(|value| !value.is_nan())
        .for_each(|value| *value = steps.next().unwrap_or(0.0));
    Some(ranks.iter().map(|&rank| by_rank[rank as usize] as u32).collect())
}
