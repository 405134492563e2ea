//! The law of a graph's loss when y is permuted at random. It needs 4 rows.
//!
//! The loss is a constant less Σᵢⱼ aᵢⱼ·h(yᵢ, yⱼ), with h the smaller rank or the agreement of two
//! classes. Each of a and h splits into a constant, an additive part and a remainder, and the
//! exact variance is a sum of products of their norms.

use crate::Result;
use crate::coefficient::{KernelMoments, Response};
use crate::neighbors::Graph;
use crate::numeric::special::standardized_chi_square_tail;
use crate::parallel::join;

/// The exact mean and variance of the loss, and a χ² law that is at least as skewed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NullLaw {
    pub mean: f64,
    pub variance: f64,
    degrees: f64,
}

impl NullLaw {
    pub fn new(graph: &Graph, response: &Response) -> Result<Self> {
        let n = response.ranks.len() as f64;
        let (edges, kernel) =
            join(response.ranks.len(), || graph.moments(), || KernelMoments::new(response));
        let edges = edges?;
        let remainder = edges.squares - 2.0 * edges.degree_spread / (n - 2.0) - n / (n - 1.0);
        if remainder <= 1e-9 * edges.squares && edges.degree_spread <= 1e-9 {
            return Ok(Self { mean: kernel.mean_loss, variance: 0.0, degrees: f64::INFINITY });
        }
        let remainder = remainder.max(0.0);
        let additive = 4.0 * edges.degree_spread * kernel.additive_squares / (n - 1.0);
        let variance = additive + 2.0 * remainder * kernel.squares / (n * (n - 3.0));
        // Paths and triangles, as if the graph fell into cliques; and single edges, which matter
        // for rare values.
        let pairs = n * (n - 1.0);
        let third_moment = 4.0 * variance * (kernel.squares / pairs).sqrt()
            + 4.0 * remainder * edges.typical_weight * (kernel.cubes / pairs).max(0.0);
        Ok(Self {
            mean: kernel.mean_loss,
            variance,
            degrees: 8.0 * variance.powi(3) / third_moment.powi(2),
        })
    }

    /// The chance of a loss as small as this.
    pub fn pvalue(&self, loss: f64) -> f64 {
        self.tail(self.mean - loss, self.variance)
    }

    /// The chance that noise of this law's shape, with the given variance, reaches `gain`.
    pub fn tail(&self, gain: f64, variance: f64) -> f64 {
        if variance > 0.0 {
            standardized_chi_square_tail(gain / variance.sqrt(), self.degrees)
        } else {
            1.0
        }
    }
}
