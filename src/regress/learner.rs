//! The learner for E\[t | columns\]: a smooth expansion, then effects of labels, then boosted trees,
//! then effects of ids and cells.

use std::borrow::Cow;

use super::stages::Fits;
use super::training::TrainingSet;
use crate::base::error::{require, require_rows};
use crate::base::{Monitor, Result};
use crate::data::clusters::Clusters;
use crate::data::schema::Schema;
use crate::data::{Column, Table};
use crate::numeric::chunks::Columns;

/// Regression of several targets on numbers, labels and missing values, with nothing to tune.
///
/// The result depends on the order of the rows, which decides the held-out ones, but never on the
/// number of threads.
///
/// ```
/// use condep::{Column, Learner, Table};
/// let grid = |shift: f64| (0..500).map(move |row| (f64::from(row) + shift) / 100.0);
/// let table = |values: Vec<f64>| Column::real(values).map(Table::from);
/// let (x, y) = (table(grid(0.0).collect())?, table(grid(0.0).map(f64::sin).collect())?);
/// let (fit, later) = (Learner::new().fit(&x, &y)?, table(grid(0.5).collect())?);
/// let predictions = fit.predict(&later, &Default::default())?;
/// assert!(grid(0.5).zip(&predictions[0]).all(|(x, fit)| (x.sin() - fit).abs() < 0.01));
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Learner {
    clusters: Option<Column>,
    monitor: Monitor,
}

/// What a [`Learner`] has fitted.
pub struct Regression {
    schema: Schema,
    names: Vec<Option<String>>,
    fits: Fits,
}

impl Learner {
    /// The learner, for independent rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Holds rows out only together with all others that have their value of `clusters`.
    pub fn clusters(self, clusters: &Column) -> Self {
        Self { clusters: Some(clusters.clone()), ..self }
    }

    /// Lets another thread watch or cancel the work.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Fits the mean of each column of `targets`, which must be finite numbers.
    pub fn fit(&self, x: &Table, targets: &Table) -> Result<Regression> {
        let (targets, schema) = (checked(x, targets, Column::floats)?, Schema::of(x));
        let clusters = Clusters::new(self.clusters.as_ref(), targets.rows)?;
        let training = TrainingSet::new(&schema.code_original(x), &clusters, &self.monitor)?;
        let names = x.columns().iter().map(|column| column.name().map(String::from)).collect();
        Ok(Regression { fits: training.fit(&targets)?, schema, names })
    }

    /// For each target, each row's value less its prediction from the other four of five folds.
    ///
    /// The folds are chosen without looking at x or at the targets.
    ///
    /// ```
    /// use condep::rand::RngExt;
    /// use condep::{Column, Learner};
    /// let mut rng = condep::stream(1, 0);
    /// let x: Vec<f64> = (0..1000).map(|_| rng.random()).collect();
    /// let y: Vec<f64> = x.iter().map(|x| 9.0 * x * x + rng.random_range(-1.0..1.0)).collect();
    /// let left = Learner::new().residuals(&Column::real(x)?.into(), &Column::real(y)?.into())?;
    /// let variance = left[0].iter().map(|left| left * left).sum::<f64>() / 1000.0;
    /// assert!((variance - 1.0 / 3.0).abs() < 0.03);
    /// # Ok::<(), condep::Error>(())
    /// ```
    pub fn residuals(&self, x: &Table, targets: &Table) -> Result<Vec<Vec<f64>>> {
        let targets = checked(x, targets, Column::shifted_floats)?;
        let clusters = Clusters::new(self.clusters.as_ref(), targets.rows)?;
        require!(clusters.count() >= 2, "out-of-fold residuals need at least 2 clusters");
        let training = TrainingSet::new(&Schema::of(x).code_original(x), &clusters, &self.monitor)?;
        Ok(training.residuals(&targets)?.into_vectors())
    }
}

fn checked(x: &Table, targets: &Table, floats: fn(&Column) -> Cow<'_, [f64]>) -> Result<Columns> {
    let rows = targets.rows();
    targets.require_shape("targets", rows)?;
    x.require_length("x", rows)?;
    require_rows("a regression", rows, 2)?;
    targets.require_finite("targets")?;
    for (at, column) in targets.columns().iter().enumerate() {
        column.require_complete("targets", Some(at))?;
        require!(
            !column.is_categorical(),
            Labels,
            "{} holds labels; regress an indicator of each",
            targets.describe("targets", at)
        );
    }
    let copy = |at: usize, out: &mut [f64]| out.copy_from_slice(&floats(&targets.columns()[at]));
    Ok(Columns::from_fn(rows, targets.width(), copy))
}

impl Regression {
    /// For each target, its prediction at each row of `x`.
    ///
    /// Labels must be made by [`Column::from_labels`] in both tables, or here by
    /// [`match_labels`](crate::sampler::match_labels). A new label counts as an average one, and a
    /// gap in a column that had none as its median.
    pub fn predict(&self, x: &Table, monitor: &Monitor) -> Result<Vec<Vec<f64>>> {
        require_rows("a prediction", x.rows(), 1)?;
        for (column, name) in x.columns().iter().zip(&self.names) {
            if let (Some(later), Some(name)) = (column.name(), name) {
                require!(
                    later == name,
                    "x has the column '{later}' where the fit had '{name}'; pass the same ones in the same order"
                );
            }
        }
        let design = self.fits.design_for(0, &self.schema.code(x, "x")?, x.rows(), monitor)?;
        Ok(self.fits.predict(&design, monitor)?.into_vectors())
    }
}
