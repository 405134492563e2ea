//! Model-free conditional dependence: what does x tell about y once the rest is known?

#![deny(missing_docs, unsafe_code)]

// Each layer uses only those before it.
mod base;

mod numeric;

mod data;

mod neighbors;

mod regress;

mod infer;

mod measure;

mod test;

mod reduce;
mod select;
mod sensitivity;
pub mod simulate;
pub mod theory;

pub use base::memory::affordable_threads;
pub use base::{Error, Generator, Monitor, Result, Warning, stream};
pub use data::{Column, MAX_ROWS, Scale, Table, Values};
pub use infer::{Adjustment, Boundary, Correlation, Estimate, Scores};
pub use measure::covariance::standard::Centre;
pub use measure::covariance::{
    ConditionalCovariance, ConditionalCovarianceResult, CovarianceMethod,
};
pub use measure::quadratic::{QuadraticFunctional, QuadraticFunctionalResult};
pub use measure::{Chatterjee, ChatterjeeMatrix, ChatterjeeResult, Xi, XiResult};
pub use neighbors::Ties;
pub use reduce::sir::{Sir, SirResult, project};
pub use regress::{Learner, Predict, Regression, Regressor};
pub use select::foci::{Foci, FociResult, Stop};
pub use sensitivity::explained::{
    Explained, ExplainedResult, ExplainedShare, ImportanceResult, Measure,
};
pub use sensitivity::sobol::{Sobol, SobolResult};
pub use test::binned::BinnedTest;
pub use test::ci_test::{Along, CiTest, CiTestResult, CiTester, Dependence, Profile, ProfileBin};
pub use test::crt::{Crt, CrtResult};
pub use test::xi_test::{XiTest, XiTestResult};
pub use test::{crt, sampler};
pub use {ndarray, rand};
