//! Measures of dependence.

mod chatterjee;
pub(crate) mod covariance;
mod graph_pairs;
pub(crate) mod loss;
pub(crate) mod quadratic;
mod response;
mod xi;

pub use chatterjee::{Chatterjee, ChatterjeeMatrix, ChatterjeeResult};
pub(crate) use response::{Response, baseline_loss};
pub(crate) use xi::{Problem, explained};
pub use xi::{Xi, XiResult};
