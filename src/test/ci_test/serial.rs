//! Turning a test on rows in time order into one on nearly independent blocks of rows.
//!
//! The recent past joins `given`, which leaves innovations that are uncorrelated in time. Their products
//! may still be related, as when both have spells of high variance. So runs of rows become clusters.

use super::findings::FEWEST_ROWS;
use crate::base::error::require_rows;
use crate::base::{Monitor, Result};
use crate::data::variable::Variable;
use crate::data::{Column, Table, gather};
use crate::numeric::sort::{NormalScores, Sorted};
use crate::numeric::sums::{dot, sum};

/// With fewer series than this, each is cut into blocks.
const ENOUGH_BLOCKS: usize = 30;
/// The lags are chosen among this many lagged columns, on this many rows.
const MOST_CANDIDATES: usize = 300;
const MOST_ROWS: usize = 20_000;
/// How many levels of a label speak for it.
const LEADING_LEVELS: u32 = 3;
/// The last value of a label with more levels than this must earn its place.
const FEW_LEVELS: usize = 12;

/// The rows that have the past that is needed.
pub(super) struct Lagged {
    /// The caller's number for each.
    pub rows: Vec<u32>,
    /// x, y, and `given` with the past.
    pub tables: [Table; 3],
    pub blocks: Column,
}

/// The rows of each unbroken spell of each series, in time order.
struct Timeline(Sorted);

impl Timeline {
    /// The places in the order that have at least `lags` earlier rows in their series.
    fn places(&self, lags: usize) -> Vec<usize> {
        self.0.runs().flat_map(|run| run.start + lags..run.end).collect()
    }

    fn rows(&self, places: &[usize], lag: usize) -> Vec<u32> {
        places.iter().map(|place| self.0.order[place - lag]).collect()
    }

    /// 10·log₁₀ n, as is usual, but it may not cost more than a fifth of the rows.
    fn longest_lag(&self, width: usize) -> usize {
        let rows = self.0.len();
        let usual = (10.0 * libm::log10(rows as f64)) as usize;
        let longest = usual.min(rows / self.0.distinct() / 5).min(MOST_CANDIDATES / width);
        (2..=longest).rfind(|&lags| self.places(lags).len() >= rows_needed(width + 2)).unwrap_or(1)
    }
}

/// For a test with this many numeric columns in `given`.
fn rows_needed(width: usize) -> usize {
    FEWEST_ROWS + 2 * width
}

impl Lagged {
    /// Rows with equal values of `series` are in time order, with no gap unless their `spells` differ.
    pub fn new(
        [x, y, given]: [&Table; 3],
        series: Option<&Column>,
        spells: Option<&Column>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let whole = series.map_or_else(|| Sorted::all_tied(x.rows()), Sorted::of);
        let mut timeline = Timeline(whole.clone());
        spells.iter().for_each(|spells| timeline.0.refine_by(spells));
        let columns: Vec<&Column> = [x, y, given].into_iter().flat_map(Table::columns).collect();
        let purpose =
            "ci_test with serial=True, counting only the rows that follow another of their series,";
        require_rows(purpose, timeline.places(1).len(), rows_needed(columns.len()))?;
        let lags = choose_lags(&columns, x.width() + y.width(), &timeline, monitor)?;
        let places = timeline.places(lags.iter().map(|lag| lag.1).max().unwrap_or(0));
        let rows = timeline.rows(&places, 0);
        let mut known = given.select(&rows)?.columns().to_vec();
        for (column, lag) in lags {
            known.push(columns[column].select(&timeline.rows(&places, lag))?);
        }
        let starts = gather(&whole.scores(|start, _| start), &rows);
        let mut length = usize::MAX;
        if whole.distinct() < ENOUGH_BLOCKS {
            // Blocks of one series share its level, unless that is given.
            known.extend(series.map(|_| Column::categories(&starts)).transpose()?);
            length =
                (libm::cbrt(rows.len() as f64) as usize).min(rows.len() / ENOUGH_BLOCKS).max(1);
        }
        let block = |(place, &start): (&usize, &u32)| (start, (place - start as usize) / length);
        let blocks = Column::categories(places.iter().zip(&starts).map(block))?;
        Ok(Self { tables: [x.select(&rows)?, y.select(&rows)?, Table::new(known)?], rows, blocks })
    }
}

/// The columns and lags to condition on. The first `tested` columns are those of x and y.
///
/// These always get their last value, which may act in any way. Other lags enter by forward selection
/// under Schwarz's criterion, if they help to predict any tested column.
fn choose_lags(
    columns: &[&Column],
    tested: usize,
    timeline: &Timeline,
    monitor: &Monitor,
) -> Result<Vec<(usize, usize)>> {
    let longest = timeline.longest_lag(columns.len());
    let mut places = timeline.places(longest);
    places = places.iter().copied().step_by(places.len() / MOST_ROWS + 1).collect();
    let scores = NormalScores::new(timeline.0.len());
    let (mut targets, mut candidates, mut required) = (Vec::new(), Vec::new(), Vec::new());
    for (at, column) in
        columns.iter().enumerate().filter(|pair| !pair.1.without_mask().is_constant())
    {
        monitor.check()?;
        let variable = Variable::of(&column.without_mask(), &scores);
        let is_simple = !column.is_categorical() || variable.distinct() <= FEW_LEVELS;
        // The past of a column that never changes within a series would be the column itself.
        let [now, before] =
            [0, 1].map(|lag| gather(variable.keys(), &timeline.rows(&timeline.places(1), lag)));
        let longest = if now == before { 0 } else { longest };
        required.extend(
            (at >= tested || (is_simple && longest > 0)).then_some((at, usize::from(at < tested))),
        );
        for values in as_numbers(variable) {
            for lag in 0..=longest {
                let mut lagged = gather(&values, &timeline.rows(&places, lag));
                let mean = sum(&lagged) / lagged.len() as f64;
                lagged.iter_mut().for_each(|value| *value -= mean);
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
                .filter(|best| best.1 > bar && rows_needed(chosen.len() + 1) <= places.len())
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

/// A column's standard values without outliers, or the indicators of its commonest levels.
fn as_numbers(variable: Variable) -> Vec<Vec<f64>> {
    const FENCE: f64 = 6.0;
    match variable {
        Variable::Numeric(numeric) => {
            vec![numeric.values.iter().map(|value| value.clamp(-FENCE, FENCE)).collect()]
        }
        Variable::Factor(factor) => {
            let mut levels: Vec<u32> = (0..factor.counts.len() as u32).collect();
            levels.sort_by_key(|&level| std::cmp::Reverse(factor.counts[level as usize]));
            let indicator =
                |&level: &u32| factor.codes.iter().map(|&code| f64::from(code == level)).collect();
            levels.iter().take(LEADING_LEVELS as usize).map(indicator).collect()
        }
    }
}
