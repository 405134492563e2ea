//! A user's regression, in place of the built-in one.

use ndarray::ArrayView2;

use crate::base::Result;

/// Gives a prediction for each row of a matrix.
pub type Predict = Box<dyn Fn(ArrayView2<'_, f64>) -> Result<Vec<f64>> + Send + Sync>;

/// Any way to estimate the mean of a target from a matrix of numbers.
///
/// A label arrives as an indicator for each of its 255 largest levels, and an ordered column with
/// gaps as its values, with the median filled in, and an indicator of the gaps. Calls never overlap.
///
/// ```
/// use condep::{Column, Explained, Predict, Regressor, Result, Table, ndarray::ArrayView2};
/// struct Slope;
/// impl Regressor for Slope {
///     fn fit(&self, x: ArrayView2<'_, f64>, y: &[f64]) -> Result<Predict> {
///         let products: f64 = x.column(0).iter().zip(y).map(|(x, y)| x * y).sum();
///         let slope = products / x.column(0).dot(&x.column(0));
///         Ok(Box::new(move |x| Ok(x.column(0).iter().map(|x| slope * x).collect())))
///     }
/// }
/// let x = Table::from(Column::real(Vec::from_iter((-200..=200).map(f64::from)))?);
/// let result = Explained::new().learner(Slope).compute(&x, &x, &Table::default())?;
/// assert!(result.share.value > 0.9);
/// # Ok::<(), condep::Error>(())
/// ```
pub trait Regressor: Send + Sync {
    /// Fits `y`, which has a value for each row of `x`.
    fn fit(&self, x: ArrayView2<'_, f64>, y: &[f64]) -> Result<Predict>;
}

impl std::fmt::Debug for dyn Regressor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Regressor")
    }
}
