//! Coefficients of dependence.

mod chatterjee;
mod response;
mod xi;

pub use chatterjee::{Chatterjee, ChatterjeeMatrix, ChatterjeeResult};
pub(crate) use response::{Response, baseline_loss};
pub(crate) use xi::{Problem, explained};
pub use xi::{Xi, XiResult};
