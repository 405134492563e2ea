//! The columns that the learner reads, coded once for all its stages, targets and folds.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::base::{Monitor, Result};
use crate::data::gather;
use crate::data::quantiles::{Located, MOST_BINS, Quantiles};
use crate::data::schema::Coded;
use crate::data::variable::{Factor, Variable};
use crate::numeric::chunks::map_jobs;
use crate::numeric::sort::inverse;

/// Smaller levels share one bin, and are told apart only by their main effects.
const FEWEST_LEVEL_ROWS: u32 = 8;

/// What a fit keeps of one column. It does not depend on the targets.
pub(crate) enum Predictor {
    Numeric(Quantiles),
    Label {
        /// For each code, and then for an unseen one, its level's place by size.
        places: Vec<u32>,
        /// The sizes, descending.
        counts: Vec<u32>,
    },
}

/// Some rows of one column.
pub(crate) struct DesignColumn {
    pub located: Located,
    /// For a label, each row's level by size.
    pub codes: Vec<u32>,
}

/// Some rows of all columns. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Design {
    pub predictors: Vec<Arc<Predictor>>,
    pub inputs: Vec<Arc<DesignColumn>>,
    pub rows: usize,
}

impl Predictor {
    pub fn new(column: &Coded) -> Self {
        match column {
            Coded::Numbers(values) => Self::Numeric(Quantiles::of(values)),
            Coded::Levels { codes, count } => {
                let counts = Factor::new(codes.to_vec(), *count).counts;
                let mut by_size: Vec<u32> = (0..*count as u32).collect();
                by_size.sort_by_key(|&code| Reverse(counts[code as usize]));
                let mut places = inverse(by_size.iter().copied());
                places.push(Factor::UNSEEN);
                Self::Label { places, counts: gather(&counts, &by_size) }
            }
        }
    }

    pub fn distinct(&self) -> usize {
        match self {
            Self::Numeric(quantiles) => quantiles.distinct,
            Self::Label { counts, .. } => counts.len(),
        }
    }

    /// How many bins its rows may fall in.
    pub fn bins(&self) -> usize {
        match self {
            Self::Numeric(quantiles) => quantiles.bins(),
            Self::Label { counts, .. } => {
                let large = counts.partition_point(|&count| count >= FEWEST_LEVEL_ROWS);
                (large + 1).min(counts.len()).min(MOST_BINS)
            }
        }
    }

    fn read(&self, column: &Coded, order: Option<&[u32]>) -> DesignColumn {
        match (self, column) {
            (Self::Numeric(quantiles), Coded::Numbers(values)) => {
                let arranged = order.map(|order| gather(values, order));
                DesignColumn {
                    located: quantiles.locate(arranged.as_deref().unwrap_or(values)),
                    codes: Vec::new(),
                }
            }
            (Self::Label { places, counts }, Coded::Levels { codes, .. }) => {
                let arranged = order.map(|order| gather(codes, order));
                let codes = gather(places, arranged.as_deref().unwrap_or(codes));
                let last = self.bins() as u32 - 1;
                // An unseen level joins the small ones or, if there are none, the commonest.
                let has_small = counts.last().is_some_and(|&count| count < FEWEST_LEVEL_ROWS)
                    || counts.len() > MOST_BINS;
                let bin = |&code: &u32| {
                    if has_small || code != Factor::UNSEEN { code.min(last) as u8 } else { 0 }
                };
                let bins = codes.iter().map(bin).collect();
                DesignColumn { located: Located { bins, details: Vec::new() }, codes }
            }
            _ => unreachable!("a schema gives each column the kind that it had in the fit"),
        }
    }
}

impl Design {
    /// Summarises some `columns`, and reads their rows in the given `order`.
    pub fn new(columns: &[Coded], order: &[u32], monitor: &Monitor) -> Result<Self> {
        let predictors = map_jobs(columns.len(), order.len(), |at| {
            monitor.check().map(|()| Arc::new(Predictor::new(&columns[at])))
        });
        Self::with_predictors(
            predictors.into_iter().collect::<Result<_>>()?,
            columns,
            order.len(),
            Some(order),
            monitor,
        )
    }

    /// Reads the `rows` of some `columns`, in the given `order` if there is one.
    pub fn with_predictors(
        predictors: Vec<Arc<Predictor>>,
        columns: &[Coded],
        rows: usize,
        order: Option<&[u32]>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let inputs = map_jobs(columns.len(), rows, |at| {
            monitor.check().map(|()| Arc::new(predictors[at].read(&columns[at], order)))
        });
        Ok(Self { predictors, inputs: inputs.into_iter().collect::<Result<_>>()?, rows })
    }

    /// The same rows with some `more` columns.
    pub fn beside(&self, more: Self) -> Self {
        Self {
            predictors: [&self.predictors[..], &more.predictors].concat(),
            inputs: [&self.inputs[..], &more.inputs].concat(),
            rows: self.rows,
        }
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            if values.is_empty() { Vec::new() } else { gather(values, rows) }
        }
        let inputs = map_jobs(self.inputs.len(), rows.len(), |at| {
            let DesignColumn { located, codes } = &*self.inputs[at];
            let located =
                Located { bins: pick(&located.bins, rows), details: pick(&located.details, rows) };
            Arc::new(DesignColumn { located, codes: pick(codes, rows) })
        });
        Self { predictors: self.predictors.clone(), inputs, rows: rows.len() }
    }

    /// Some `rows` of a column, as a basis that was grown on `sample` rows reads them.
    pub fn variable(&self, column: usize, rows: Range<usize>, sample: usize) -> Variable {
        let DesignColumn { located, codes } = &*self.inputs[column];
        match &*self.predictors[column] {
            Predictor::Numeric(quantiles) => {
                Variable::Numeric(quantiles.numeric(located, rows, sample))
            }
            predictor @ Predictor::Label { counts, .. } => {
                // Levels without a bin of their own become one.
                let (total, bins) =
                    (counts.iter().map(|&count| u64::from(count)).sum::<u64>(), predictor.bins());
                let scaled =
                    |&count: &u32| (u64::from(count) * sample as u64).div_ceil(total) as u32;
                let pooled = |&code: &u32| {
                    if code == Factor::UNSEEN { code } else { code.min(bins as u32 - 1) }
                };
                let codes = codes[rows].iter().map(pooled).collect();
                Variable::Factor(Factor {
                    codes,
                    counts: counts[..bins].iter().map(scaled).collect(),
                })
            }
        }
    }
}
