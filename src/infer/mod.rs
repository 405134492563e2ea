//! Inference: estimates from the rows' [`Scores`], null laws, and combining and adjusting p-values.
//!
//! The null laws hold far into the tail, also for rare events, sparse counts and heavy ties. Two are
//! laws under a random permutation of one variable against another: of a sum over rows ([`SumLaw`]),
//! and of a sum over pairs of rows ([`PairLaw`]). The third is under random [`sign_flips`].

mod correlation;
mod estimate;
mod pair_law;
mod pairs;
mod pvalues;
mod scores;
mod shape;
pub(crate) mod sign_flips;
mod skewed;
mod sum_law;

pub use correlation::Correlation;
pub use estimate::{Boundary, Estimate};
pub(crate) use pair_law::PairLaw;
pub(crate) use pairs::{Clique, Pairs, Run};
pub use pvalues::Adjustment;
pub(crate) use pvalues::{cauchy_statistic, cauchy_tail};
pub use scores::Scores;
pub(crate) use scores::student_quantile;
pub(crate) use shape::Shape;
pub(crate) use sum_law::SumLaw;
