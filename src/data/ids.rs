//! Telling numbers that are ids from numbers that measure something.

use crate::numeric::sums::{dot, sum};

/// By how many standard errors rows with equal numbers agree in their `values` more than rows with
/// adjacent numbers do. `ranks` are below twice the number of rows.
pub(crate) fn evidence_of_ids(ranks: &[u32], values: &[f64]) -> f64 {
    let (mean, mut runs) = (sum(values) / values.len() as f64, vec![[0.0; 3]; 2 * ranks.len()]);
    for (&rank, value) in ranks.iter().zip(values) {
        let [size, total, squares] = runs[rank as usize];
        runs[rank as usize] =
            [size + 1.0, total + (value - mean), squares + (value - mean).powi(2)];
    }
    // For equal and for adjacent numbers: the weighted products, their weights, and their variance.
    let (mut equal, mut adjacent, mut before) = ([0.0; 3], [0.0; 3], None);
    let add = |sums: &mut [f64; 3], more: [f64; 3]| (0..3).for_each(|at| sums[at] += more[at]);
    for [size, total, squares] in runs.into_iter().filter(|run| run[0] > 0.0) {
        let variance = 2.0 * (squares / size).powi(2) * (1.0 - size.recip());
        add(&mut equal, [(total * total - squares) / size, size - 1.0, variance]);
        if let Some([count, earlier]) = before.replace([size, total]) {
            let weight = (size * count).sqrt();
            add(&mut adjacent, [total * earlier / weight, weight, 1.0]);
        }
    }
    adjacent[2] *= (dot(values, values) / values.len() as f64 - mean * mean).powi(2);
    let variance: f64 = [equal, adjacent].iter().map(|sums| sums[2] / sums[1].powi(2)).sum();
    // With no ties or no spread this is NaN, which `max` drops.
    ((equal[0] / equal[1] - adjacent[0] / adjacent[1]) / variance.sqrt()).max(0.0)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::stream;

    #[test]
    fn unrelated_effects_are_evidence_and_a_trend_is_not() {
        let (mut rng, ranks) = (stream(0, 0), Vec::from_iter((0..600).map(|row| row / 3 * 6 + 3)));
        let noise: Vec<f64> = (0..1800).map(|_| rng.random()).collect();
        let evidence = |effect: &dyn Fn(usize) -> f64| {
            evidence_of_ids(
                &ranks,
                &Vec::from_iter((0..600).map(|row| effect(row / 3) + noise[row])),
            )
        };
        assert!(evidence(&|unit| noise[600 + unit]) > 4.0);
        assert!(evidence(&|unit| unit as f64 / 100.0) < 2.0);
        assert_eq!(evidence_of_ids(&[1, 3, 5], &[0.0, 1.0, 5.0]), 0.0);
    }
}
