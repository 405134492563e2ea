//! Choosing the strata, and telling how much of `given` is left within them.

use rayon::prelude::*;

use super::canonical::{Canonical, Ranked};
use super::local::MOST_UNEQUAL_ROWS;
use super::strata::{GivenSpace, Neighborhoods};
use super::trend::Trend;
use crate::base::parallel::join;
use crate::base::{Monitor, Result};
use crate::data::ids::evidence_of_ids;

/// The fewest rows that halving leaves in a stratum, tried in turn. A stratum of m rows keeps
/// 1/m of the signal in each permutation, so small ones cost power.
const STRATUM_SIZES: [usize; 2] = [MOST_UNEQUAL_ROWS.div_ceil(2), 2];
/// The bias that is borne before strata shrink to pairs, in standard errors of a correlation
/// (`strong` at 100 rows).
const SLIGHT_BIAS: f64 = 0.6;
/// From this share of repeats, exchanging equal rows alone costs little power. Small samples of
/// numeric ids need this, as they are too few to show that near ids differ.
const MANY_REPEATS: f64 = 0.4;
/// The evidence that near values are unrelated, as numeric ids that seldom repeat are. It is in
/// standard errors, and high because a false alarm costs much power.
const SURE: f64 = 2.5;

pub(super) struct Layout {
    pub fine: Neighborhoods,
    /// Wider strata; none if the fine ones hold equal rows only.
    coarse: Option<Neighborhoods>,
    /// The squared width of the fine strata, over what the wider ones add to it.
    growth: f64,
    /// The [`drift`](Self::drift) of each column of x.
    x_drifts: Vec<f64>,
    pub y_drift: f64,
}

impl Layout {
    /// The strata, and the trend of y unless they make it needless.
    pub fn with_trend(
        data: &Canonical,
        bins: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Option<Trend>)> {
        let no_ids = vec![false; data.given.len()];
        let mut layout = Self::new(data, &no_ids, bins, monitor)?;
        let mut trend = if layout.is_exact() { None } else { Trend::new(data, &no_ids, monitor)? };
        // Copied rows agree too, and have their own warning.
        if let Some(residuals) =
            trend.as_ref().filter(|_| data.warning.is_none()).map(Trend::residuals)
        {
            let are_ids: Vec<bool> =
                data.given.iter().map(|column| is_id(column, &residuals, &data.y)).collect();
            if are_ids.contains(&true) {
                layout = Self::new(data, &are_ids, bins, monitor)?;
                if !layout.is_exact() {
                    trend = Trend::new(data, &are_ids, monitor)?.or(trend);
                }
            }
        }
        let trend = trend.filter(|_| !layout.is_exact());
        Ok((layout, trend))
    }

    /// The columns of `given` that `are_ids` count as labels.
    fn new(data: &Canonical, are_ids: &[bool], bins: usize, monitor: &Monitor) -> Result<Self> {
        let (space, (x, y)) = join(
            20 * data.order.len(),
            || GivenSpace::new(&data.given, are_ids, data.order.len()),
            || (data.x.par_iter().map(Ranked::ranks).collect::<Vec<_>>(), data.y.ranks()),
        );
        let of_size = |size| Self::of_size(&space, (size, bins), (&x, &y), monitor);
        let layout = of_size(STRATUM_SIZES[0])?;
        let has_ties = data.given.iter().all(|column| !column.sorted.ties.is_empty());
        if has_ties && !layout.is_exact() && repeats(&layout.fine, &space) >= MANY_REPEATS {
            return Ok(Self::exact(space.divide(1, None, monitor)?));
        }
        match layout.bias(layout.y_drift) > SLIGHT_BIAS {
            true => of_size(STRATUM_SIZES[1]),
            false => Ok(layout),
        }
    }

    fn exact(fine: Neighborhoods) -> Self {
        Self { fine, coarse: None, growth: 0.0, x_drifts: Vec::new(), y_drift: 0.0 }
    }

    fn of_size(
        space: &GivenSpace,
        (size, bins): (usize, usize),
        (x, y): (&[Vec<f64>], &[f64]),
        monitor: &Monitor,
    ) -> Result<Self> {
        let divide = |least, bins| -> Result<(f64, Neighborhoods)> {
            let strata = space.divide(least, bins, monitor)?;
            Ok((space.axes.iter().map(|axis| strata.variance(axis)).sum(), strata))
        };
        let (fine, coarse) = join(
            20 * y.len(),
            || divide(size, Some(bins)),
            || divide(size << (1 + space.axes.len().min(4)), None),
        );
        let ((narrow, fine), (wide, coarse)) = (fine?, coarse?);
        let mut layout = Self::exact(fine);
        if narrow > 0.0 {
            (layout.coarse, layout.growth) = (Some(coarse), narrow / (wide - narrow).max(narrow));
            (layout.x_drifts, layout.y_drift) = join(
                20 * y.len(),
                || x.par_iter().map(|column| layout.drift(column)).collect(),
                || layout.drift(y),
            );
        }
        Ok(layout)
    }

    /// Whether each stratum holds equal rows only.
    pub fn is_exact(&self) -> bool {
        self.coarse.is_none()
    }

    /// The share of a variance within strata that comes from `given`. That part grows with their
    /// squared width, and noise does not.
    pub fn drift(&self, values: &[f64]) -> f64 {
        let Some(coarse) = &self.coarse else { return 0.0 };
        match self.fine.variance(values) {
            within if within > 0.0 => {
                (self.growth * (coarse.variance(values) / within - 1.0)).clamp(0.0, 1.0)
            }
            _ => 0.0,
        }
    }

    /// A bound on the correlation that `given` causes within strata, in standard errors.
    pub fn bias(&self, y_drift: f64) -> f64 {
        let x_drift = self.x_drifts.iter().copied().fold(0.0, f64::max);
        (x_drift * y_drift * self.fine.order.len() as f64).sqrt()
    }
}

/// In the strata that join unequal rows, the share of rows that equal an earlier one in `given`.
fn repeats(strata: &Neighborhoods, space: &GivenSpace) -> f64 {
    let all = strata.strata.iter().map(|range| &strata.order[range.clone()]);
    let mixed = all.filter(|rows| rows.iter().any(|&row| !space.are_equal(row, rows[0])));
    let (repeats, total) = mixed.fold((0, 0), |(repeats, total), rows| {
        let is_repeat = |&at: &usize| rows[..at].iter().any(|&row| space.are_equal(row, rows[at]));
        (repeats + (1..rows.len()).filter(is_repeat).count(), total + rows.len())
    });
    repeats as f64 / total as f64
}

fn is_id(Ranked { column, sorted }: &Ranked, residuals: &[f64], y: &Ranked) -> bool {
    let follows =
        |values: &[f64]| evidence_of_ids(&sorted.scores(|start, end| start + end), values) > SURE;
    // The trend can follow a few dozen ids closely enough to hide them (`ids_beside_a_number`).
    let fill_strata = sorted.distinct() * STRATUM_SIZES[0] <= sorted.len();
    !column.is_categorical()
        && !sorted.ties.is_empty()
        && (follows(residuals) || (fill_strata && follows(&y.ranks())))
}
