//! Sums and extremes of slices, with the same bits on every instruction set.

use super::simd::vectorized;

/// Σ `term(leftᵢ, rightᵢ)`, in vector registers.
#[inline(always)]
pub(crate) fn sum_pairs<T: Copy>(left: &[T], right: &[T], term: impl Fn(T, T) -> f64) -> f64 {
    const WIDTH: usize = 16;
    vectorized(
        #[inline(always)]
        || {
            let (left, right) = (left.as_chunks::<WIDTH>(), right.as_chunks::<WIDTH>());
            let mut sums = [0.0; WIDTH];
            for (left, right) in left.0.iter().zip(right.0) {
                for lane in 0..WIDTH {
                    sums[lane] += term(left[lane], right[lane]);
                }
            }
            let rest: f64 = left.1.iter().zip(right.1).map(|(&a, &b)| term(a, b)).sum();
            sums.iter().sum::<f64>() + rest
        },
    )
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    sum_pairs(left, right, |a, b| a * b)
}

/// [`dot`] of single-precision values.
pub(crate) fn single_dot(left: &[f32], right: &[f32]) -> f64 {
    sum_pairs(left, right, |a, b| f64::from(a * b))
}

pub(crate) fn sum(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value)
}

pub(crate) fn mean_magnitude(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value.abs()) / values.len() as f64
}

/// The least and the greatest value.
pub(crate) fn extremes(values: &[f64]) -> (f64, f64) {
    // Integer keys with the order of the floats, as only integer extremes are vectorised.
    let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let widen = |(least, most): (i64, i64), key: i64| (least.min(key), most.max(key));
    let keys = values.iter().map(|value| flip(value.to_bits() as i64));
    let (least, most) = vectorized(
        #[inline(always)]
        || keys.fold((i64::MAX, i64::MIN), widen),
    );
    (f64::from_bits(flip(least) as u64), f64::from_bits(flip(most) as u64))
}

/// The square, the cube and the fourth power.
#[inline(always)]
pub(crate) fn higher_powers(value: f64) -> [f64; 3] {
    let square = value * value;
    [square, square * value, square * square]
}

/// The sums of [`higher_powers`].
pub(crate) fn power_sums(values: &[f64]) -> [f64; 3] {
    [
        dot(values, values),
        sum_pairs(values, values, |a, b| a * a * b),
        sum_pairs(values, values, |a, b| (a * a) * (b * b)),
    ]
}

/// For each of `count` levels, the sum of the `values` at that level and their number.
#[inline]
pub(crate) fn level_totals(
    levels: impl Iterator<Item = usize>,
    values: &[f64],
    count: usize,
) -> Vec<[f64; 2]> {
    let mut totals = vec![[0.0; 2]; count];
    for (level, value) in levels.zip(values) {
        let total = &mut totals[level];
        *total = [total[0] + value, total[1] + 1.0];
    }
    totals
}

/// Pearson's correlation, for values whose means are not far from 0 beside their spreads.
pub(crate) fn correlation(left: &[f64], right: &[f64]) -> f64 {
    let scatter = |a: &[f64], b: &[f64]| dot(a, b) - sum(a) * sum(b) / a.len() as f64;
    scatter(left, right) / (scatter(left, left) * scatter(right, right)).sqrt()
}
