//! Laws of y given the conditioning columns, for the [conditional randomization test](crate::Crt).

mod discrete;
mod fitted;
mod linear;
mod normal;
mod permutation;
mod poisson;
mod ready;

pub use crate::data::schema::match_labels;
pub use discrete::{Bernoulli, Categorical};
pub use fitted::{Donors, Fitted, Law};
pub use linear::LinearDensity;
pub use normal::Normal;
pub use permutation::Permutation;
pub use poisson::Poisson;
pub use ready::Ready;

use crate::base::error::{self, require};
use crate::base::{Error, Generator, Result, Warning};
use crate::data::Column;
use crate::numeric::simd::vectorized;

/// Values drawn and transformed together.
const IN_CACHE: usize = 1024;

/// What a sampler may use to make one draw.
#[non_exhaustive]
pub struct Draw<'a> {
    /// The draw's number, from 0.
    pub index: usize,
    /// The draw's own random stream.
    pub rng: Generator,
    /// The observed y; class labels appear as their codes.
    pub observed: &'a [f64],
}

/// Draws y afresh for every row, from its law given the conditioning columns.
///
/// A closure `Fn(&mut Generator, &mut [f64])` is a sampler.
///
/// ```
/// use condep::sampler::{Draw, Sampler};
/// use condep::rand::RngExt;
///
/// /// y is uniform between 0 and a known bound for each row.
/// struct Uniform(Vec<f64>);
///
/// impl Sampler for Uniform {
///     fn draw(&self, mut draw: Draw<'_>, y: &mut [f64]) -> condep::Result<()> {
///         for (value, bound) in y.iter_mut().zip(&self.0) {
///             *value = bound * draw.rng.random::<f64>();
///         }
///         Ok(())
///     }
/// }
/// ```
pub trait Sampler: Sync {
    /// Fills `y`. Use no randomness but `draw.rng`, or results will depend on the threads.
    fn draw(&self, draw: Draw<'_>, y: &mut [f64]) -> Result<()>;

    /// Fails if the observed y cannot have come from this sampler.
    fn check(&self, _observed: &Column) -> Result<()> {
        Ok(())
    }

    /// Doubts about the law, which a test adds to its own.
    fn warnings(&self) -> &[Warning] {
        &[]
    }

    /// By about how many standard errors the error of a learnt law may shift Σ weightᵢ·yᵢ. The default
    /// statistic allows for that.
    fn bias(&self, _weights: &[f64]) -> f64 {
        0.0
    }

    /// The permutation that this sampler is, which spares statistics the ranking of each draw.
    #[doc(hidden)]
    fn as_permutation(&self) -> Option<&Permutation> {
        None
    }
}

impl<F: Fn(&mut Generator, &mut [f64]) + Sync> Sampler for F {
    fn draw(&self, mut draw: Draw<'_>, y: &mut [f64]) -> Result<()> {
        self(&mut draw.rng, y);
        Ok(())
    }
}

/// One value for all rows, or one for each.
#[derive(Clone, Debug)]
struct PerRow(Vec<f64>);

impl PerRow {
    fn new(name: &str, values: Vec<f64>, rule: &str, is_valid: fn(f64) -> bool) -> Result<Self> {
        match values.iter().find(|&&value| !is_valid(value)) {
            Some(value) => {
                Err(Error::BadOption(format!("the sampler's {name} must be {rule}, not {value}")))
            }
            None => Ok(Self(values)),
        }
    }

    fn at(&self, row: usize) -> f64 {
        self.0[row.min(self.0.len() - 1)]
    }

    fn check(&self, name: &str, expected: usize) -> Result<()> {
        if self.0.len() == 1 { Ok(()) } else { require_length(name, self.0.len(), expected) }
    }

    /// Updates each value of `y`, which starts at row `first`, with its row's parameter.
    #[inline(always)]
    fn apply<V>(&self, first: usize, y: impl IntoIterator<Item = V>, update: impl Fn(V, &f64)) {
        vectorized(
            #[inline(always)]
            || match &self.0[..] {
                [shared] => {
                    for value in y {
                        update(value, shared);
                    }
                }
                each => {
                    for (value, own) in y.into_iter().zip(&each[first..]) {
                        update(value, own);
                    }
                }
            },
        );
    }
}

fn require_length(name: &str, actual: usize, expected: usize) -> Result<()> {
    error::require_length(format_args!("the sampler's {name}"), actual, expected)
}

fn impossible(sampler: &str, observed: &Column, row: usize) -> Error {
    Error::SamplerMismatch(format!(
        "{} cannot have come from this {sampler} sampler, which gives the value in row {row} a \
         probability of 0; check that the parameters are in the order of the rows and of y's values",
        observed.describe("y", None)
    ))
}

fn require_numbers(sampler: &str, observed: &Column) -> Result<()> {
    require!(
        !observed.is_categorical(),
        SamplerMismatch,
        "{} holds unordered labels, which a {sampler} sampler cannot draw; use Categorical",
        observed.describe("y", None)
    );
    Ok(())
}
