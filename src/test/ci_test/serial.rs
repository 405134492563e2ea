//! Turning a test on rows in time order into one on nearly independent blocks of rows.
//!
//! The time and the recent past join `given`, which leaves innovations that are uncorrelated in time. Their products
//! may still be related, as when both have spells of high variance. So runs of rows become clusters.

use super::clustered::FEWEST_CLUSTERS;
use super::findings::FEWEST_ROWS;
use crate::base::error::require_rows;
use crate::base::{Monitor, Result};
use crate::data::variable::{Factor, Variable};
use crate::data::{Column, Table, Values, gather};
use crate::numeric::sort::{NormalScores, Sorted, inverse};
use crate::numeric::sums::{dot, mean_magnitude, sum};
use crate::regress::basis::seasons::phases;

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

    /// Whether some `values` ever differ between one row and the next.
    fn moves(&self, values: &[u32]) -> bool {
        let [now, before] = [0, 1].map(|lag| gather(values, &self.rows(&self.places(1), lag)));
        now != before
    }

    /// 10·log₁₀ n, as is usual, but it may not cost more than a fifth of the rows.
    fn longest_lag(&self, width: usize) -> usize {
        let rows = self.0.len();
        let usual = (10.0 * libm::log10(rows as f64)) as usize;
        let longest = usual.min(rows / self.0.distinct() / 5).min(MOST_CANDIDATES / width);
        (2..=longest).rfind(|&lags| self.places(lags).len() >= rows_needed(width + 3)).unwrap_or(1)
    }
}

/// For a test with this many numeric columns in `given`.
fn rows_needed(width: usize) -> usize {
    FEWEST_ROWS + 2 * width
}

impl Lagged {
    /// Rows with equal values of `series` are in time order, with no gap unless their `steps` show one.
    pub fn new(
        [x, y, given]: [&Table; 3],
        series: Option<&Column>,
        steps: Option<&Column>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let whole = series.map_or_else(|| Sorted::all_tied(x.rows()), Sorted::of);
        let starts = whole.scores(|start, _| start);
        let counts = inverse(whole.order.iter().copied()).into_iter().zip(&starts);
        let counts: Vec<f64> = counts.map(|(place, start)| f64::from(place - start)).collect();
        let times = steps.map_or(counts[..].into(), Column::floats);
        let mut timeline = Timeline(whole.clone());
        timeline
            .0
            .refine(&Vec::from_iter(times.iter().zip(&counts).map(|(time, count)| time - count)));

        let keys = |column: &Column| Variable::keys_of(&column.without_mask()).keys().to_vec();
        let mut sides = [x, y].map(|side| (Vec::from_iter(side.columns().iter().map(keys)), side));
        // The order of the lags must not depend on which side is x.
        sides.sort_by(|a, b| a.0.cmp(&b.0));
        let columns =
            Vec::from_iter([sides[0].1, sides[1].1, given].into_iter().flat_map(Table::columns));
        let purpose =
            "ci_test with serial=True, counting only the rows that follow another of their series,";
        require_rows(purpose, timeline.places(1).len(), rows_needed(columns.len() + 1))?;
        let lags = choose_lags(&columns, x.width() + y.width(), &timeline, monitor)?;
        let places = timeline.places(lags.iter().map(|lag| lag.1).max().unwrap_or(1));
        let rows = timeline.rows(&places, 0);
        let mut known = given.select(&rows)?.columns().to_vec();
        // Noisy lags cannot remove a trend or a season (`shared trend`).
        let time = Column::real(gather(&times, &rows))?.named("time");
        let spare =
            rows.len().saturating_sub(rows_needed(known.len() + lags.len() + 1) + ENOUGH_BLOCKS);
        let tested = &columns[..x.width() + y.width()];
        let season = season(&time, tested, &timeline, &places)
            .filter(|phases| 2 * phases.counts.len() <= spare);
        known.push(time);
        known.extend(season.map(|phases| Column::categories(phases.codes)).transpose()?);
        for (column, lag) in lags {
            known.push(columns[column].select(&timeline.rows(&places, lag))?);
        }

        let (starts, mut length) = (gather(&starts, &rows), usize::MAX);
        // A side that never moves can only be tested between series.
        let is_between = whole.distinct() >= FEWEST_CLUSTERS
            && sides.iter().any(|side| !side.0.iter().any(|keys| timeline.moves(keys)));
        if whole.distinct() < ENOUGH_BLOCKS && !is_between {
            // Blocks of one series share its level, unless that is given.
            known.extend(series.map(|_| Column::categories(&starts)).transpose()?);
            length =
                (libm::cbrt(rows.len() as f64) as usize).min(rows.len() / ENOUGH_BLOCKS).max(1);
        }
        let block = |(place, &start): (&usize, &u32)| (start, (place - start as usize) / length);
        let blocks = Column::categories(places.iter().zip(&starts).map(block))?;
        let [x, y] = [x, y].map(|side| {
            let each = side.columns().iter().map(|column| changes(column, &timeline, &places));
            Table::new(each.collect::<Result<Vec<_>>>()?)
        });
        Ok(Self { tables: [x?, y?, Table::new(known)?], rows, blocks })
    }
}

/// A tested column at some `places`, or its change since the last step if that varies less.
///
/// As the last value is given, the question is the same. But a fit's errors would drown the small steps of
/// a series that travels far (`drifting walks`).
fn changes(column: &Column, timeline: &Timeline, places: &[usize]) -> Result<Column> {
    let now = column.select(&timeline.rows(places, 0))?;
    // Columns with few values keep them, as tests of discrete data are more exact.
    if column.is_categorical()
        || column.missing().is_some()
        || 2 * Sorted::of(&now).distinct() < now.len()
    {
        return Ok(now);
    }
    let [later, earlier] =
        [0, 1].map(|lag| gather(&column.shifted_floats(), &timeline.rows(places, lag)));
    let changes: Vec<f64> =
        later.iter().zip(earlier).map(|(later, earlier)| later - earlier).collect();
    let spread = |values: &[f64]| mean_magnitude(&centred(values.to_vec()));
    Ok(if spread(&changes) < spread(&later) / 2.0 {
        now.replaced(Values::Real(changes), None)
    } else {
        now
    })
}

/// The phase at each of some `places` of a cycle that the `tested` columns or their changes follow.
///
/// The basis would look only once the lags have taken up most of it, and then find it too weak.
fn season(
    time: &Column,
    tested: &[&Column],
    timeline: &Timeline,
    places: &[usize],
) -> Option<Factor> {
    let Variable::Numeric(time) = Variable::of(time, &NormalScores::new(places.len())) else {
        return None;
    };
    let (scores, rows) = (NormalScores::new(timeline.0.len()), timeline.rows(places, 0));
    let earlier = timeline.rows(places, 1);
    let mut series = Vec::new();
    for values in
        tested.iter().flat_map(|column| as_numbers(Variable::of(&column.without_mask(), &scores)))
    {
        let now = gather(&values, &rows);
        let changes =
            now.iter().zip(gather(&values, &earlier)).map(|(now, before)| now - before).collect();
        series.extend([changes, now].map(centred));
    }
    phases(&time, &Vec::from_iter(series.iter().map(Vec::as_slice)))
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = sum(&values) / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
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
        let longest = if timeline.moves(variable.keys()) { longest } else { 0 };
        required.extend(
            (at >= tested || (is_simple && longest > 0)).then_some((at, usize::from(at < tested))),
        );
        for values in as_numbers(variable) {
            for lag in 0..=longest {
                let lagged = centred(gather(&values, &timeline.rows(&places, lag)));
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
                .filter(|best| best.1 > bar && rows_needed(chosen.len() + 2) <= places.len())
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
