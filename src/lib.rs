//! Model-free conditional dependence: what does x tell about y once the rest is known?

#![deny(missing_docs, unsafe_code)]

mod basis;
mod binned;
mod ci_test;
mod coefficient;
mod covariance;
pub mod crt;
mod error;
mod estimate;
mod foci;
mod infer;
mod memory;
mod missing;
mod neighbors;
mod numeric;
mod parallel;
mod progress;
mod quadratic;
mod rank;
mod rng;
pub mod sampler;
mod scale;
pub mod simulate;
mod sir;
mod sobol;
mod table;
pub mod theory;
mod xi_test;

pub use binned::BinnedTest;
pub use ci_test::{CiTest, CiTestResult, Dependence};
pub use coefficient::{Chatterjee, ChatterjeeMatrix, ChatterjeeResult, Xi, XiResult};
pub use covariance::standard::Centre;
pub use covariance::{ConditionalCovariance, ConditionalCovarianceResult, CovarianceMethod};
pub use crt::{Crt, CrtResult};
pub use error::{Error, Result, Warning};
pub use estimate::{Boundary, Estimate};
pub use foci::{Foci, FociResult, Stop};
pub use memory::affordable_threads;
pub use neighbors::Ties;
pub use progress::Monitor;
pub use quadratic::{QuadraticFunctional, QuadraticFunctionalResult};
pub use rng::{Generator, stream};
pub use scale::Scale;
pub use sir::{Sir, SirResult, project};
pub use sobol::{Sobol, SobolResult};
pub use table::{Column, MAX_ROWS, Table, Values};
pub use xi_test::{XiTest, XiTestResult};
pub use {ndarray, rand};
