//! Choosing how much of the past to condition on.

use super::timeline::{Timeline, as_numbers, centred};
use crate::base::{Monitor, Result};
use crate::data::variable::{Factor, Variable};
use crate::data::{Column, gather};
use crate::numeric::sort::NormalScores;
use crate::numeric::sums::{dot, level_totals};

/// The lags are chosen among this many lagged columns, on this many rows.
const MOST_CANDIDATES: usize = 300;
const MOST_ROWS: usize = 20_000;
/// The last value of a label with more levels than this must earn its place.
const FEW_LEVELS: usize = 12;

/// 10·log₁₀ n, as is usual, but it may not cost more than a fifth of the rows.
fn longest_lag(timeline: &Timeline, width: usize, needed: usize) -> usize {
    let rows = timeline.0.len();
    let usual = (10.0 * libm::log10(rows as f64)) as usize;
    let longest = usual.min(rows / timeline.0.distinct() / 5).min(MOST_CANDIDATES / width);
    (2..=longest).rfind(|&lags| timeline.places(lags).len() >= needed + 4).unwrap_or(1)
}

/// The columns and lags to condition on. The first `tested` columns are those of x and y.
///
/// These always get their last value, which may act in any way. Other lags enter by forward selection
/// under Schwarz's criterion, if they help to predict any tested column beyond its `season`. With the last
/// values alone, the test has `needed` rows.
pub(super) fn choose(
    columns: &[&Column],
    tested: usize,
    timeline: &Timeline,
    season: Option<&Factor>,
    needed: usize,
    monitor: &Monitor,
) -> Result<Vec<(usize, usize)>> {
    let longest = longest_lag(timeline, columns.len(), needed);
    let mut places = timeline.places(longest);
    places = places.iter().copied().step_by(places.len() / MOST_ROWS + 1).collect();
    let phases = season
        .map(|season| (gather(&season.codes, &timeline.rows(&places, 0)), season.counts.len()));
    let without_season = |mut values: Vec<f64>| {
        let Some((codes, count)) = &phases else { return centred(values) };
        let totals = level_totals(codes.iter().map(|&code| code as usize), &values, *count);
        for (value, &code) in values.iter_mut().zip(codes) {
            *value -= totals[code as usize][0] / totals[code as usize][1];
        }
        values
    };
    let scores = NormalScores::new(timeline.0.len());
    let (mut targets, mut candidates, mut required) = (Vec::new(), Vec::new(), Vec::new());
    for (at, column) in
        columns.iter().enumerate().filter(|pair| !pair.1.without_mask().is_constant())
    {
        monitor.check()?;
        let variable = Variable::of(&column.without_mask(), &scores);
        let is_simple = !column.is_categorical() || variable.distinct() <= FEW_LEVELS;
        // The past of a column that never changes within a series would be the column itself.
        let longest = if timeline.moves(variable.keys()) { longest } else { 0 };
        required.extend(
            (at >= tested || (is_simple && longest > 0)).then_some((at, usize::from(at < tested))),
        );
        for values in as_numbers(variable) {
            for lag in 0..=longest {
                let lagged = without_season(gather(&values, &timeline.rows(&places, lag)));
                if lag == 0 && at < tested { &mut targets } else { &mut candidates }
                    .push(((at, lag), lagged));
            }
        }
    }
    // Rounding errors are far smaller than this.
    let least = 1e-12 * places.len() as f64;
    let bar = libm::log(places.len() as f64) + libm::log(candidates.len() as f64);
    let mut chosen = required;
    for step in 1..places.len() / 4 {
        monitor.check()?;
        candidates.retain(|(_, values)| dot(values, values) > least);
        let noises: Vec<f64> = (targets.iter())
            .map(|(_, target)| (dot(target, target) + least) / (places.len() - step) as f64)
            .collect();
        let gain = |values: &[f64]| {
            let gains = targets
                .iter()
                .zip(&noises)
                .map(|((_, target), noise)| dot(values, target).powi(2) / noise);
            gains.fold(0.0, f64::max) / dot(values, values)
        };
        let best = || {
            let gains = candidates.iter().map(|(_, values)| gain(values)).enumerate();
            gains
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|best| {
                    best.1 > bar
                        && needed + 2 * (chosen.len() + 1).saturating_sub(columns.len())
                            <= places.len()
                })
                .map(|best| best.0)
        };
        let Some(next) = candidates.iter().position(|(lag, _)| chosen.contains(lag)).or_else(best)
        else {
            break;
        };
        let (lag, direction) = candidates.remove(next);
        if !chosen.contains(&lag) {
            chosen.push(lag);
        }
        let length = dot(&direction, &direction);
        for (_, values) in targets.iter_mut().chain(&mut candidates) {
            let slope = dot(values, &direction) / length;
            values.iter_mut().zip(&direction).for_each(|(value, along)| *value -= slope * along);
        }
    }
    chosen.retain(|lag| lag.1 > 0);
    Ok(chosen)
}
