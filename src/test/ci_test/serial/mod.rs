//! Turning a test on rows in time order into one on nearly independent blocks of rows.
//!
//! The time and the recent past join `given`, which leaves innovations that are uncorrelated in time. Their products
//! may still be related, as when both have spells of high variance. So runs of rows become clusters.

mod lags;
mod season;
mod timeline;

use super::findings::FEWEST_ROWS;
use crate::base::error::require_rows;
use crate::base::{Monitor, Result};
use crate::data::variable::Variable;
use crate::data::{Column, Table, Values, gather};
use crate::numeric::sort::{Sorted, inverse};
use crate::numeric::sums::mean_magnitude;
use timeline::{Timeline, centred};

/// With fewer series than this, each is cut into blocks.
const ENOUGH_BLOCKS: usize = 30;

/// The rows that have the past that is needed.
pub(super) struct Lagged {
    /// The caller's number for each.
    pub rows: Vec<u32>,
    /// x, y, and `given` with the past.
    pub tables: [Table; 3],
    pub blocks: Column,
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
        let (available, mut needed) =
            (timeline.places(1).len(), FEWEST_ROWS + 2 * columns.len() + 2);
        require_rows(purpose, available, needed)?;
        // A side that never moves can only be tested between series.
        let is_between = whole.distinct() > 1
            && sides.iter().any(|side| !side.0.iter().any(|keys| timeline.moves(keys)));
        let is_cut = whole.distinct() < ENOUGH_BLOCKS && !is_between;
        needed += if is_cut { 2 * (whole.distinct() - 1) } else { 0 };

        // Noisy lags cannot remove a trend or a season (`shared trend`).
        let (time, tested) = (Column::real(times)?.named("time"), x.width() + y.width());
        let clocks = [&time].into_iter().chain(given.columns());
        let season = season::find(clocks, &columns[..tested], &timeline)
            .filter(|phases| needed + phases.counts.len() <= available);
        needed += season.as_ref().map_or(0, |phases| phases.counts.len());
        let lags = lags::choose(&columns, tested, &timeline, season.as_ref(), needed, monitor)?;
        let places = timeline.places(lags.iter().map(|lag| lag.1).max().unwrap_or(1));
        let rows = timeline.rows(&places, 0);
        let mut known = given.select(&rows)?.columns().to_vec();
        known.push(time.select(&rows)?);
        known.extend(
            season.map(|phases| Column::categories(gather(&phases.codes, &rows))).transpose()?,
        );
        for (column, lag) in lags {
            known.push(columns[column].select(&timeline.rows(&places, lag))?);
        }

        let (starts, mut length) = (gather(&starts, &rows), usize::MAX);
        if is_cut {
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
    // Changes that differ by rounding alone are no data.
    Ok(if (1e-9..0.5).contains(&(spread(&changes) / spread(&later))) {
        now.replaced(Values::Real(changes), None)
    } else {
        now
    })
}
