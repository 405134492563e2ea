//! Binary and categorical responses.

use ndarray::ArrayView2;

use super::{Draw, IN_CACHE, PerRow, Sampler, require_length};
use crate::error::require;
use crate::numeric::variates::Variates;
use crate::rank::Sorted;
use crate::{Column, Result};

/// Up to this many classes, comparing with every end in vector registers beats a search.
const MOST_COMPARED: usize = 256;

/// y takes two values, the larger with a known probability. Draws are 0 and 1.
#[derive(Clone, Debug)]
pub struct Bernoulli(PerRow);

impl Bernoulli {
    /// `p` has one value for all rows, or one for each.
    ///
    /// ```
    /// assert!(condep::sampler::Bernoulli::new([0.2, 0.9]).is_ok());
    /// ```
    pub fn new(p: impl Into<Vec<f64>>) -> Result<Self> {
        PerRow::new("p", p.into(), "from 0 to 1", |p| (0.0..=1.0).contains(&p)).map(Self)
    }
}

impl Sampler for Bernoulli {
    fn draw(&self, Draw { mut rng, .. }: Draw<'_>, y: &mut [f64]) -> Result<()> {
        Variates::new(&mut rng).uniform(y);
        self.0.apply(0, y, |value, &p| *value = if *value < p { 1.0 } else { 0.0 });
        Ok(())
    }

    fn check(&self, observed: &Column) -> Result<()> {
        self.0.check("p", observed.len())?;
        require_levels("Bernoulli", observed, 2)
    }
}

/// y takes one of several values with known probabilities. Draws are 0, 1, 2 and so on.
#[derive(Clone, Debug)]
pub struct Categorical {
    /// Where each class but the last ends, on the unit interval.
    ends: Vec<PerRow>,
    rows: usize,
}

impl Categorical {
    /// `probs` has a column for each value of y, ascending, and one row for all rows or for each.
    ///
    /// ```
    /// use condep::{ndarray::array, sampler::Categorical};
    /// assert!(Categorical::new(array![[0.2, 0.3, 0.5]].view()).is_ok());
    /// assert!(Categorical::new(array![[0.2, 0.3]].view()).is_err());
    /// ```
    pub fn new(probs: ArrayView2<'_, f64>) -> Result<Self> {
        // Wide enough for probabilities that were held in single precision.
        const TOLERANCE: f64 = 1e-5;
        let mut ends = vec![PerRow(Vec::new()); probs.ncols().saturating_sub(1)];
        for (index, row) in probs.rows().into_iter().enumerate() {
            let total: f64 = row.iter().sum();
            require!(
                row.iter().all(|&p| p >= 0.0) && (total - 1.0).abs() <= TOLERANCE,
                "each row of the sampler's probs must be non-negative and sum to 1, \
                 but row {index} is {row}"
            );
            let mut end = 0.0;
            for (ends, p) in ends.iter_mut().zip(row) {
                end += p;
                ends.0.push(end / total);
            }
        }
        Ok(Self { ends, rows: probs.nrows() })
    }
}

impl Sampler for Categorical {
    fn draw(&self, Draw { mut rng, .. }: Draw<'_>, y: &mut [f64]) -> Result<()> {
        let (mut variates, mut uniform) = (Variates::new(&mut rng), [0.0; IN_CACHE]);
        for (first, y) in (0..).step_by(IN_CACHE).zip(y.chunks_mut(IN_CACHE)) {
            variates.uniform(&mut uniform[..y.len()]);
            if self.ends.len() >= MOST_COMPARED {
                for ((row, class), &value) in (first..).zip(y).zip(&uniform) {
                    let row = row.min(self.rows - 1);
                    *class = self.ends.partition_point(|ends| ends.0[row] <= value) as f64;
                }
                continue;
            }
            y.fill(0.0);
            for ends in &self.ends {
                let classes = y.iter_mut().zip(&uniform);
                ends.apply(first, classes, |(class, value), end| *class += f64::from(end <= value));
            }
        }
        Ok(())
    }

    fn check(&self, observed: &Column) -> Result<()> {
        if self.rows != 1 {
            require_length("probs", self.rows, observed.len())?;
        }
        require_levels("Categorical", observed, self.ends.len() + 1)
    }
}

fn require_levels(sampler: &str, observed: &Column, most: usize) -> Result<()> {
    let distinct = Sorted::of(observed).distinct();
    require!(
        distinct <= most,
        "{} takes {distinct} values, but this {sampler} sampler draws only {most}",
        observed.describe("y", None)
    );
    Ok(())
}
