//! Looking for a cycle in x and y.
//!
//! The basis would look only once the lags have taken up most of it, and then find it too weak.

use super::timeline::{Timeline, as_numbers, centred};
use crate::data::Column;
use crate::data::variable::{Factor, Variable};
use crate::numeric::sort::NormalScores;
use crate::regress::basis::seasons::phases;

/// The days of a year.
const LONGEST: usize = 366;

/// Each row's phase in a cycle that the `tested` columns or their changes follow, by the first of the
/// `clocks` that shows one.
pub(super) fn find<'a>(
    clocks: impl Iterator<Item = &'a Column>,
    tested: &[&Column],
    timeline: &Timeline,
) -> Option<Factor> {
    let (scores, places) = (NormalScores::new(timeline.0.len()), timeline.places(1));
    let [later, earlier] = [0, 1].map(|lag| timeline.rows(&places, lag));
    let mut series = Vec::new();
    for values in
        tested.iter().flat_map(|column| as_numbers(Variable::of(&column.without_mask(), &scores)))
    {
        // A trend would hide the cycle in the values, but not in their changes.
        let mut changes = vec![0.0; values.len()];
        for (&now, &before) in later.iter().zip(&earlier) {
            changes[now as usize] = values[now as usize] - values[before as usize];
        }
        series.extend([changes, values].map(centred));
    }
    let series = Vec::from_iter(series.iter().map(Vec::as_slice));
    let mut clocks = clocks.filter(|clock| !clock.is_constant() && clock.missing().is_none());
    clocks.find_map(|clock| match Variable::of(clock, &scores) {
        Variable::Numeric(times) => phases(&times, &series, LONGEST),
        Variable::Factor(_) => None,
    })
}
