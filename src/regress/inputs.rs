//! Columns to fit on and predict from, with the built-in learner or a user's.

use std::sync::Arc;

use ndarray::{Array2, ShapeBuilder};

use super::Aim;
use super::design::{Design, Predictor};
use super::regressor::{Predict, Regressor};
use super::stages::Fits;
use crate::base::error::require;
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result};
use crate::data::schema::{Coded, Schema};
use crate::data::variable::Variable;
use crate::data::{Table, gather};
use crate::numeric::chunks::Columns;

/// As many as the built-in trees tell apart.
const MOST_INDICATORS: usize = 255;

/// Some rows and columns of a table whose rows are in random order. Cloning is cheap.
///
/// Columns always go by their positions in that table.
#[derive(Clone)]
pub(crate) struct Inputs {
    design: Design,
    /// The table's column behind each of the design's, ascending. One with gaps is behind two.
    sources: Vec<usize>,
    /// The numbers of each of the design's columns, if a `regressor` needs them.
    numbers: Vec<Arc<[f64]>>,
    regressor: Option<Arc<dyn Regressor>>,
}

/// The fit of one target.
pub(crate) enum MeanFit {
    /// With the table's columns that it reads, ascending.
    BuiltIn(Fits, Vec<usize>),
    Plugged(Predict),
    Average(Vec<MeanFit>),
}

impl MeanFit {
    /// Whether any of some `columns` may move its predictions.
    pub fn reads(&self, columns: &[usize]) -> bool {
        match self {
            Self::BuiltIn(_, read) => columns.iter().any(|at| read.binary_search(at).is_ok()),
            Self::Plugged(_) => true,
            Self::Average(fits) => fits.iter().any(|fit| fit.reads(columns)),
        }
    }
}

impl Inputs {
    pub fn new(
        table: &Table,
        rows: usize,
        regressor: Option<Arc<dyn Regressor>>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let coded = Schema::of(table).code_original(table);
        require_memory("the regression", rows as f64 * (48 * coded.len()) as f64)?;
        let sources = table.columns().iter().enumerate().flat_map(|(at, column)| {
            let has_indicator = column.missing().is_some() && !column.is_categorical();
            std::iter::repeat_n(at, 1 + usize::from(has_indicator))
        });
        let numbers = coded.iter().map(|column| match column {
            Coded::Numbers(values) if regressor.is_some() => Arc::from(&values[..]),
            _ => Arc::default(),
        });
        Ok(Self {
            design: Design::new(&coded, &Vec::from_iter(0..rows as u32), monitor)?,
            sources: sources.collect(),
            numbers: numbers.collect(),
            regressor,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// The `rows` to pass to `map_jobs` for jobs that fit or predict. A user's learner is called
    /// from one thread at a time.
    pub fn job_size(&self) -> usize {
        if self.regressor.is_some() { 0 } else { usize::MAX }
    }

    /// The same for the built-in learner.
    pub fn built_in(self) -> Self {
        Self { regressor: None, ..self }
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[u32]) -> Self {
        let pick = |values: &Arc<[f64]>| match values.is_empty() {
            true => Arc::default(),
            false => Arc::from(gather(values, rows)),
        };
        Self {
            design: self.design.select(rows),
            numbers: self.numbers.iter().map(pick).collect(),
            sources: self.sources.clone(),
            regressor: self.regressor.clone(),
        }
    }

    /// Only some ascending `columns`.
    pub fn only(&self, columns: &[usize]) -> Self {
        self.filter(|source| columns.binary_search(source).is_ok())
    }

    /// All but some ascending `columns`.
    pub fn without(&self, columns: &[usize]) -> Self {
        self.filter(|source| columns.binary_search(source).is_err())
    }

    fn filter(&self, keep: impl Fn(&usize) -> bool) -> Self {
        fn pick<T: Clone>(items: &[T], kept: &[usize]) -> Vec<T> {
            kept.iter().map(|&at| items[at].clone()).collect()
        }
        let kept = Vec::from_iter((0..self.sources.len()).filter(|&at| keep(&self.sources[at])));
        let Design { predictors, inputs, rows } = &self.design;
        Self {
            design: Design {
                predictors: pick(predictors, &kept),
                inputs: pick(inputs, &kept),
                rows: *rows,
            },
            sources: pick(&self.sources, &kept),
            numbers: pick(&self.numbers, &kept),
            regressor: self.regressor.clone().filter(|_| !kept.is_empty()),
        }
    }

    /// Takes the columns that `other` has from it. It has equally many rows.
    pub fn overlay(&mut self, other: &Self) {
        for (from, source) in other.sources.iter().enumerate() {
            let first = |sources: &[usize]| sources.partition_point(|earlier| earlier < source);
            let to = first(&self.sources) + from - first(&other.sources);
            self.design.inputs[to] = other.design.inputs[from].clone();
            self.numbers[to] = other.numbers[from].clone();
        }
    }

    /// If one number says all about a row, those numbers: normal scores, or the codes of two levels.
    pub fn as_scores(&self) -> Option<Vec<f64>> {
        let rows = self.design.rows;
        match (self.sources.len() == 1).then(|| self.design.variable(0, 0..rows, rows))? {
            Variable::Numeric(numeric) => Some(numeric.scores),
            Variable::Factor(_) => (self.design.predictors[0].distinct() == 2)
                .then(|| self.design.inputs[0].codes.iter().map(|&code| code.into()).collect()),
        }
    }

    /// For each coded column, its column of the table, and each row's cell among at most `most` if it
    /// is ordered, or else its level.
    pub fn cells(&self, most: usize) -> impl Iterator<Item = (usize, Vec<usize>)> {
        let columns = self.design.predictors.iter().zip(&self.design.inputs);
        let cells = columns.map(move |(predictor, input)| match **predictor {
            Predictor::Numeric(_) => {
                let step = predictor.bins().div_ceil(most);
                input.located.bins.iter().map(|&bin| usize::from(bin) / step).collect()
            }
            Predictor::Label { .. } => input.codes.iter().map(|&code| code as usize).collect(),
        });
        self.sources.iter().copied().zip(cells)
    }

    /// Also returns the residuals. The built-in learner's are about as large as those of new rows.
    pub fn fit(&self, target: &[f64], monitor: &Monitor) -> Result<(MeanFit, Vec<f64>)> {
        let Some(regressor) = &self.regressor else {
            let target = Columns::single(target.to_vec());
            let (fits, residuals) =
                Fits::new(&self.design, &target, None, Aim::Prediction, monitor)?;
            let mut read = Vec::from_iter(fits.reads().map(|at| self.sources[at]));
            read.sort_unstable();
            read.dedup();
            return Ok((MeanFit::BuiltIn(fits, read), residuals.concat()));
        };
        let fit = MeanFit::Plugged(regressor.fit(self.matrix()?.view(), target)?);
        self.with_residuals(fit, target, monitor)
    }

    /// The average of fits on some `subsets` of the rows, and its residuals at all of them.
    pub fn fit_average(
        &self,
        target: &[f64],
        subsets: &[Vec<u32>],
        monitor: &Monitor,
    ) -> Result<(MeanFit, Vec<f64>)> {
        let fit = |rows: &Vec<u32>| Ok(self.select(rows).fit(&gather(target, rows), monitor)?.0);
        let fit = MeanFit::Average(subsets.iter().map(fit).collect::<Result<_>>()?);
        self.with_residuals(fit, target, monitor)
    }

    fn with_residuals(
        &self,
        fit: MeanFit,
        target: &[f64],
        monitor: &Monitor,
    ) -> Result<(MeanFit, Vec<f64>)> {
        let fitted = self.predict(&fit, monitor)?;
        Ok((fit, target.iter().zip(fitted).map(|(target, fitted)| target - fitted).collect()))
    }

    /// The `fit` must be from the same columns.
    pub fn predict(&self, fit: &MeanFit, monitor: &Monitor) -> Result<Vec<f64>> {
        /// Targets are in standard units, and sums of fourth powers must not overflow.
        const LARGEST: f64 = 1e50;
        monitor.check()?;
        let predict = match fit {
            MeanFit::BuiltIn(fits, _) => {
                return Ok(fits.predict(&self.design, monitor)?.column(0).to_vec());
            }
            MeanFit::Average(fits) => {
                let mut means = vec![0.0; self.design.rows];
                for fit in fits {
                    let pairs = means.iter_mut().zip(self.predict(fit, monitor)?);
                    pairs.for_each(|(mean, value)| *mean += value / fits.len() as f64);
                }
                return Ok(means);
            }
            MeanFit::Plugged(predict) => predict,
        };
        let (predictions, rows) = (predict(self.matrix()?.view())?, self.design.rows);
        require!(
            predictions.len() == rows && predictions.iter().all(|value| value.abs() < LARGEST),
            "learner must predict one finite number for each of the {rows} rows that it is given"
        );
        Ok(predictions)
    }

    fn matrix(&self) -> Result<Array2<f64>> {
        let Design { predictors, inputs, rows } = &self.design;
        let widths = predictors.iter().map(|predictor| match &**predictor {
            Predictor::Numeric(_) => 1,
            Predictor::Label { counts, .. } if counts.len() == 2 => 1,
            Predictor::Label { counts, .. } => counts.len().min(MOST_INDICATORS),
        });
        let width: usize = widths.clone().sum();
        require_memory("the learner's matrix", 16.0 * *rows as f64 * width as f64)?;
        let (mut matrix, mut first) = (Array2::zeros((*rows, width).f()), 0);
        for ((input, numbers), width) in inputs.iter().zip(&self.numbers).zip(widths) {
            numbers.iter().enumerate().for_each(|(row, &value)| matrix[(row, first)] = value);
            for (row, &code) in input.codes.iter().enumerate() {
                if (code as usize) < width {
                    matrix[(row, first + code as usize)] = 1.0;
                }
            }
            first += width;
        }
        Ok(matrix)
    }
}
