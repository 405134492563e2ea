//! Features that tell nothing alone, and so give a greedy step no reason to take them.

use super::search::Search;
use crate::base::Result;
use crate::data::Table;
use crate::data::canonical::canonical_order;
use crate::measure::Problem;

/// About how many rows all the graphs of one screen may hold together.
const ROW_BUDGET: usize = 1_000_000;
const FEWEST_ROWS: usize = 250;
const MOST_ROWS: usize = 1000;
/// The most candidates whose pairs, and whose triples, are all tried.
const WIDEST_FOR_PAIRS: usize = 500;
const WIDEST_FOR_TRIPLES: usize = 20;
/// Beyond this many selected features, a subsample is too sparse to show two more.
const MOST_SELECTED: usize = 6;
const FINALISTS: usize = 8;

/// The pair or triple that most lowers the loss of `selected`, with that loss.
///
/// All are screened with one neighbour on a subsample, and the best again on all rows.
pub(super) fn best_group(search: &Search, selected: &[usize]) -> Result<Option<(Vec<usize>, f64)>> {
    let candidates = search.candidates(selected);
    let mut groups = Vec::new();
    if selected.len() <= MOST_SELECTED && candidates.len() <= WIDEST_FOR_PAIRS {
        for (at, &first) in candidates.iter().enumerate() {
            for (next, &second) in candidates.iter().enumerate().skip(at + 1) {
                groups.push(vec![first, second]);
                if candidates.len() <= WIDEST_FOR_TRIPLES {
                    groups.extend(
                        candidates[next + 1..].iter().map(|&third| vec![first, second, third]),
                    );
                }
            }
        }
    }
    if groups.len() > FINALISTS {
        let rows = subsample(search, (ROW_BUDGET / groups.len()).clamp(FEWEST_ROWS, MOST_ROWS))?;
        let (x, y) = (search.x.select(&rows)?, search.y.select(&rows)?);
        let problem = Problem::new(&x, &y, &Table::default(), search.scale, search.monitor)?;
        let ranked =
            Search { x: &x, y: &y, problem: &problem, k: 1, ..*search }.rank(selected, groups)?;
        groups = ranked.into_iter().take(FINALISTS).map(|(group, _)| group).collect();
    }
    Ok(search.rank(selected, groups)?.into_iter().next())
}

/// Rows evenly spaced in an order that their values decide.
fn subsample(search: &Search, size: usize) -> Result<Vec<u32>> {
    let tables = [search.x, &Table::default(), &search.y.clone().into()];
    let order = canonical_order(tables, search.y.len(), &search.monitor.quiet())?.order;
    let size = size.min(order.len());
    Ok((0..size).map(|index| order[index * order.len() / size]).collect())
}
