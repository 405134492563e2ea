//! Regression: the mean of some targets as a function of columns.

mod aim;
pub(crate) mod basis;
mod calibration;
mod cells;
pub(crate) mod curve;
mod design;
mod effects;
mod expansion;
pub(crate) mod folds;
mod inputs;
mod learner;
mod least_squares;
pub(crate) mod metric;
mod regressor;
pub(crate) mod smoother;
mod stages;
pub(crate) mod strata;
mod training;
mod trees;
pub(crate) mod whitening;

pub(crate) use aim::Aim;
pub(crate) use calibration::Calibration;
pub(crate) use design::{Design, Predictor};
pub(crate) use inputs::{Inputs, MeanFit};
pub use learner::{Learner, Regression};
pub use regressor::{Predict, Regressor};
pub(crate) use stages::{Fits, standard_units};
pub(crate) use training::TrainingSet;
