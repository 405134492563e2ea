//! Sorting each row of a chunk, by Batcher's merge exchange (Knuth, "Sorting and Searching", 5.2.2 M).

use crate::numeric::chunks::Lane;
use crate::numeric::simd::vectorized;

/// Leaves each row's least value in the first lane, its next in the second, and so on.
pub(crate) fn sort_across(lanes: &mut [Lane]) {
    let count = lanes.len();
    let top = count.next_power_of_two() / 2;
    for bit in (0..(2 * top).max(1).ilog2()).rev().map(|power| 1 << power) {
        let (mut merged, mut side, mut distance) = (top, 0, bit);
        while distance > 0 {
            for at in (0..count - distance).filter(|at| at & bit == side) {
                let (early, late) = lanes.split_at_mut(at + distance);
                exchange(&mut early[at], &mut late[0]);
            }
            (distance, merged, side) = (merged - bit, merged / 2, bit);
        }
    }
}

fn exchange(low: &mut Lane, high: &mut Lane) {
    vectorized(
        #[inline(always)]
        || {
            for (low, high) in low.iter_mut().zip(high) {
                (*low, *high) = if *low < *high { (*low, *high) } else { (*high, *low) };
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::stream;

    #[test]
    fn every_row_is_sorted_for_any_number_of_lanes() {
        let mut rng = stream(0, 0);
        for count in 0..40 {
            let lane = |_| std::array::from_fn(|_| f64::from(rng.random_range(-9..9)));
            let before: Vec<Lane> = (0..count).map(lane).collect();
            let mut after = before.clone();
            sort_across(&mut after);
            for row in 0..size_of::<Lane>() / 8 {
                let mut expected = Vec::from_iter(before.iter().map(|lane| lane[row]));
                expected.sort_by(f64::total_cmp);
                assert!(after.iter().map(|lane| lane[row]).eq(expected));
            }
        }
    }
}
