//! Regression: the mean of some targets as a function of columns.

mod aim;
pub(crate) mod basis;
mod cells;
pub(crate) mod curve;
mod design;
mod effects;
mod expansion;
mod learner;
mod least_squares;
pub(crate) mod metric;
pub(crate) mod smoother;
mod stages;
pub(crate) mod strata;
mod training;
mod trees;
pub(crate) mod whitening;

pub(crate) use aim::Aim;
pub(crate) use design::{Design, Predictor};
pub use learner::{Learner, Regression};
pub(crate) use stages::Fits;
pub(crate) use training::TrainingSet;
