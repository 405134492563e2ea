//! Sensitivity analysis.

pub(crate) mod explained;
pub(crate) mod sobol;
