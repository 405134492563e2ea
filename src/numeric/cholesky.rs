//! The step of a Cholesky factorisation that grows one column at a time.

const LINE: usize = 8;

/// The length that [`eliminate`] needs for a column of `rows` entries.
pub(crate) fn padded(rows: usize) -> usize {
    rows.next_multiple_of(LINE)
}

/// Subtracts each of the `earlier` columns times its entry at `pivot`. Entries before `from` are
/// left meaningless.
#[inline(always)]
pub(crate) fn eliminate(column: &mut [f64], earlier: &[f64], pivot: usize, from: usize) {
    let mut start = from / LINE * LINE;
    while start < column.len() {
        start += match (column.len() - start) / LINE {
            8.. => block::<{ 8 * LINE }>(column, earlier, pivot, start),
            4.. => block::<{ 4 * LINE }>(column, earlier, pivot, start),
            2.. => block::<{ 2 * LINE }>(column, earlier, pivot, start),
            _ => block::<LINE>(column, earlier, pivot, start),
        };
    }
}

/// Keeps `ROWS` entries in registers while the earlier columns go by. Returns `ROWS`.
#[inline(always)]
fn block<const ROWS: usize>(
    column: &mut [f64],
    earlier: &[f64],
    pivot: usize,
    start: usize,
) -> usize {
    let mut entries = [0.0; ROWS];
    entries.copy_from_slice(&column[start..start + ROWS]);
    let mut rest = earlier;
    while let Some((other, later)) = rest.split_at_checked(column.len()) {
        let (amount, other) = (other[pivot], &other[start..start + ROWS]);
        for at in 0..ROWS {
            entries[at] -= amount * other[at];
        }
        rest = later;
    }
    column[start..start + ROWS].copy_from_slice(&entries);
    ROWS
}
