//! What the randomization test needs of a statistic.

use std::ops::Range;

use rand::RngExt;
use rand::distr::Open01;

use crate::base::error::require;
use crate::base::{Result, stream};
use crate::numeric::simd::any;
use crate::numeric::special::normal_quantile;
use crate::test::sampler::{Draw, Sampler};

/// Computes a statistic for a batch of draws, writing [`Statistic::width`] numbers for each.
pub type Evaluator<'a> = Box<dyn FnMut(&Draws<'_>, &mut [f64]) -> Result<()> + 'a>;

/// A function of y, with x and `given` held fixed, that is large under dependence.
///
/// A closure `Fn(&[f64]) -> f64` is a statistic. Implement the trait to keep buffers between
/// draws, to treat several draws at once, or to combine several measures.
pub trait Statistic: Send + Sync {
    /// One thread's means of evaluation.
    fn evaluator(&self) -> Evaluator<'_>;

    /// The memory that an evaluator takes. The test is refused if its threads would not have that.
    fn evaluator_bytes(&self) -> usize {
        0
    }

    /// How many draws an evaluator would like at a time.
    fn batch_size(&self) -> usize {
        1
    }

    /// How many numbers an evaluator writes for each draw.
    fn width(&self) -> usize {
        1
    }

    /// Reduces the numbers of all data sets to one for each. It must treat the sets alike.
    fn combine(&self, components: Vec<f64>) -> Vec<f64> {
        components
    }
}

impl<F: Fn(&[f64]) -> f64 + Send + Sync> Statistic for F {
    fn evaluator(&self) -> Evaluator<'_> {
        let mut y = Vec::new();
        Box::new(move |draws, values| {
            for (at, value) in values.iter_mut().enumerate() {
                draws.write(at, &mut y)?;
                *value = self(&y);
            }
            Ok(())
        })
    }
}

/// A batch of responses, made on request. The observed y comes as a batch of one.
pub struct Draws<'a> {
    pub(crate) observed: &'a [f64],
    pub(crate) sampler: Option<&'a dyn Sampler>,
    pub(crate) seed: u64,
    pub(crate) indices: Range<usize>,
}

impl Draws<'_> {
    /// The number of responses.
    pub fn count(&self) -> usize {
        self.indices.len()
    }

    /// Replaces the contents of `y` by response number `at` of the batch.
    pub fn write(&self, at: usize, y: &mut Vec<f64>) -> Result<()> {
        y.resize(self.observed.len(), 0.0);
        let Some(sampler) = self.sampler else {
            y.copy_from_slice(self.observed);
            return Ok(());
        };
        let index = self.indices.start + at;
        let rng = stream(self.seed, index as u64);
        sampler.draw(Draw { index, rng, observed: self.observed }, y)?;
        require!(
            !any(y, f64::is_nan),
            "the sampler drew a missing value (NaN); check its parameters"
        );
        Ok(())
    }

    /// For each response, a standard normal multiple of the sampler's largest [`bias`](Sampler::bias) among
    /// some `weights`. The observed y gets 0.
    pub(crate) fn biases(&self, weights: &[Vec<f64>]) -> impl Iterator<Item = f64> {
        let each = weights.iter().filter_map(|weights| Some(self.sampler?.bias(weights)));
        let (bias, seed) = (each.fold(0.0, f64::max), !self.seed);
        let normal = move |index: usize| normal_quantile(stream(seed, index as u64).sample(Open01));
        self.indices.clone().map(move |index| if bias > 0.0 { bias * normal(index) } else { 0.0 })
    }

    /// Whether every response is the observed one in another order.
    pub(crate) fn only_rearrange(&self) -> bool {
        self.sampler.is_none_or(|sampler| sampler.as_permutation().is_some())
    }

    /// Puts values that belong to the observed rows in the order of response number `at`.
    pub(crate) fn rearrange<T>(&self, at: usize, values: &mut [T]) {
        if let Some(permutation) = self.sampler.and_then(Sampler::as_permutation) {
            permutation.shuffle(values, stream(self.seed, (self.indices.start + at) as u64));
        }
    }
}
