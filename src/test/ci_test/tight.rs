//! Columns that `given` determines, or nearly so.
//!
//! What is left of such a column may be the error of its fit more than noise. That shows when the weak
//! terms of the basis explain much of the residual's scores, which they cannot do to noise.

use super::side::{Side, Transform};
use crate::numeric::chunks::Columns;
use crate::numeric::sums::dot;

/// Residuals of this typical size, in standard units, leave about 2% of the variance. The allowance for
/// the errors of the fits fades from there on, as the noise then sets how good a fit can be.
const SMALL: f64 = 0.1;
/// The same allowance, with this weight, stands in where neighbours can see nothing (`rescaled maximum`).
const WHEN_BLIND: f64 = 0.5;
/// An allowance for what cannot be seen is at most a correlation of this size. On few rows or clusters, what
/// was found may be noise that both sides share (`strong dependence`).
pub(super) const MOST_UNSEEN: f64 = 0.15;
/// About this share of the terms were too weak to be in the fit that made the residuals.
const WEAK_SHARE: f64 = 0.7;
/// A residual below this size, of which the weak terms leave less than this share, is mostly the error of
/// its fit. Two such errors look dependent, so they are left out.
const BOTH: [f64; 2] = [0.02, 0.7];
/// The same for one side. Its error is harmless beside the other's noise, so it is tested all the same.
const ALONE: [f64; 2] = [0.02, 0.85];

/// The score of one column's residual, before the whole basis is removed from it.
struct TightColumn {
    column: usize,
    position: usize,
    noise: f64,
    before: Vec<f64>,
}

pub(super) struct TightFits {
    columns: [Vec<TightColumn>; 2],
    least_weight: f64,
}

pub(super) struct Verdict {
    /// For each side, the columns to leave out.
    pub determined: [Vec<usize>; 2],
    /// For each side, how many columns seem to have no noise.
    pub noiseless: [usize; 2],
    /// How large a bias the others' errors may leave, in standard errors.
    pub fit_error: f64,
}

impl TightFits {
    /// `values` has the features with these `shapes`, of one side after the other. The allowance has at least
    /// the weight that the `blindness` of the neighbours calls for.
    pub fn new(
        values: &Columns,
        sides: &[Side; 2],
        shapes: &[Vec<(usize, Transform)>; 2],
        blindness: f64,
    ) -> Self {
        let least_weight = WHEN_BLIND * blindness;
        let columns = [(0, 0), (1, shapes[0].len())].map(|(side, start)| {
            let keep = |(&(column, shape), position): (&(usize, Transform), usize)| {
                let noise = sides[side].noises[column];
                let matters =
                    noise < 3.0 * SMALL || (least_weight > 0.01 && !sides[side].discrete[column]);
                (shape == Transform::Score && matters).then(|| TightColumn {
                    column,
                    position,
                    noise,
                    before: values.column(position).to_vec(),
                })
            };
            shapes[side].iter().zip(start..).filter_map(keep).collect()
        });
        Self { columns, least_weight }
    }

    /// `values` are now without a basis of this `size`.
    pub fn judge(&self, values: &Columns, size: usize) -> Verdict {
        let (rows, spare) = (values.rows as f64, (values.rows - size) as f64);
        let after = |own: &TightColumn| values.column(own.position);
        let left = |own: &TightColumn| dot(after(own), after(own)) / spare;
        let below = |[noise, share]: [f64; 2]| {
            let is_below = |own: &&TightColumn| own.noise < noise && left(own) < share;
            self.columns
                .each_ref()
                .map(|side| Vec::from_iter(side.iter().filter(is_below).map(|own| own.column)))
        };
        let determined = Some(below(BOTH)).filter(|both| both.iter().all(|side| !side.is_empty()));
        let determined = determined.unwrap_or_default();
        // What the weak terms explained of both is a specimen of what they missed.
        let bias = |x: &TightColumn, y: &TightColumn| {
            let explained = dot(&x.before, &y.before) - dot(after(x), after(y));
            let real = |own: &TightColumn| {
                let chance = left(own) * WEAK_SHARE * size as f64;
                (1.0 - chance / (dot(&own.before, &own.before) - left(own) * spare).max(1e-9))
                    .max(0.0)
            };
            let fading = libm::exp(-(x.noise.powi(2) + y.noise.powi(2)) / (2.0 * SMALL.powi(2)));
            let scale = (left(x) * left(y) * rows).sqrt().max(1e-9);
            let specimen = (real(x) * real(y)).sqrt() * explained.abs() / scale;
            (fading * specimen).max((self.least_weight * specimen).min(MOST_UNSEEN * rows.sqrt()))
        };
        let [x, y] = [0, 1].map(|side| {
            Vec::from_iter(
                self.columns[side].iter().filter(|own| !determined[side].contains(&own.column)),
            )
        });
        let fit_error = x.iter().flat_map(|x| y.iter().map(|y| bias(x, y))).fold(0.0, f64::max);
        Verdict { determined, noiseless: below(ALONE).map(|side| side.len()), fit_error }
    }
}
