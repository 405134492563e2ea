//! Estimates, intervals and tests from one score for each row.
//!
//! The variance is the jackknife's over clusters, and the reference law is Student's with one degree
//! of freedom fewer than there are clusters. That holds its level better than the plain sandwich
//! when clusters are few or unequal (MacKinnon, Nielsen and Webb, "Cluster-robust inference", 2023).

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Estimate;
use super::estimate::tail_chance;
use crate::base::error::require;
use crate::base::{Error, Result};
use crate::data::Column;
use crate::data::clusters::Clusters;
use crate::numeric::sums::power_sums;

/// An estimate, with how far it moves when each cluster is left out.
///
/// With the [`Learner`](crate::Learner), a new method takes a few lines. This is the generalised
/// covariance measure of Shah and Peters (2020):
///
/// ```
/// use condep::{Learner, Scores, Table, simulate::Rotation};
/// let sample = Rotation::new(0.5).sample(1000, 1)?;
/// let both = Table::new([sample.x.columns()[0].clone(), sample.y])?;
/// let residuals = Learner::new().residuals(&sample.given, &both)?;
/// let products: Vec<f64> = residuals[0].iter().zip(&residuals[1]).map(|(x, y)| x * y).collect();
/// let covariance = Scores::mean(&products, None)?;
/// assert!(covariance.pvalue() < 0.001 && covariance.confidence_interval(0.95)?.0 > 0.0);
/// # Ok::<(), condep::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    value: f64,
    shifts: Vec<f64>,
}

impl Scores {
    /// The mean of `scores`. Rows with equal values of `clusters` may depend on each other.
    pub fn mean(scores: &[f64], clusters: Option<&Column>) -> Result<Self> {
        Self::of(scores, &Clusters::new(clusters, scores.len())?)
    }

    pub(crate) fn of(scores: &[f64], clusters: &Clusters) -> Result<Self> {
        let rows = scores.len() as f64;
        require!(
            clusters.count() >= 2,
            "a standard error needs at least 2 independent rows or clusters"
        );
        require!(scores.iter().all(|score| score.is_finite()), "scores must be finite");
        let value = scores.iter().map(|score| score / rows).sum::<f64>();
        let centred: Vec<f64> = scores.iter().map(|score| score - value).collect();
        let shifts =
            clusters.totals(&centred).iter().map(|[total, size]| -total / (rows - size)).collect();
        Ok(Self { value, shifts })
    }

    /// A smooth `function` of several estimates from the same rows and clusters, such as a ratio.
    ///
    /// ```
    /// use condep::Scores;
    /// let (a, b) = (Scores::mean(&[1.0, 2.0, 6.0], None)?, Scores::mean(&[2.0, 4.0, 12.0], None)?);
    /// let ratio = Scores::combine([&a, &b], |[a, b]| a / b)?.estimate();
    /// assert!(ratio.value == 0.5 && ratio.standard_error < 1e-12);
    /// # Ok::<(), condep::Error>(())
    /// ```
    pub fn combine<const N: usize>(
        parts: [&Self; N],
        function: impl Fn([f64; N]) -> f64,
    ) -> Result<Self> {
        let count = parts.first().map_or(0, |part| part.shifts.len());
        require!(
            N > 0 && parts.iter().all(|part| part.shifts.len() == count),
            "these estimates have different numbers of rows or clusters"
        );
        let value = function(parts.map(|part| part.value));
        let shift = |at: usize| function(parts.map(|part| part.value + part.shifts[at])) - value;
        let shifts: Vec<f64> = (0..count).map(shift).collect();
        require!(
            shifts.iter().all(|shift| shift.is_finite()),
            "the function is not finite at or near the estimates"
        );
        Ok(Self { value, shifts })
    }

    /// The estimate and its standard error.
    pub fn estimate(&self) -> Estimate {
        let count = self.shifts.len() as f64;
        let length = faer::ColRef::from_slice(&self.shifts).norm_l2();
        Estimate {
            value: self.value,
            standard_error: length * (1.0 - count.recip()).sqrt(),
            boundary: None,
        }
    }

    /// The two-sided interval.
    pub fn confidence_interval(&self, confidence_level: f64) -> Result<(f64, f64)> {
        let margin =
            student_quantile(confidence_level, self.degrees())? * self.estimate().standard_error;
        Ok((self.value - margin, self.value + margin))
    }

    /// The p-value for a true value of 0, against any other.
    pub fn pvalue(&self) -> f64 {
        (2.0 * self.tail(self.value.abs() / self.estimate().standard_error)).min(1.0)
    }

    /// The p-value for a true value of at most 0, against a positive one.
    pub fn pvalue_positive(&self) -> f64 {
        self.tail(self.value / self.estimate().standard_error)
    }

    /// The chance of a larger t statistic.
    pub(crate) fn tail(&self, t: f64) -> f64 {
        // Scores that are all 0 are no evidence.
        student(self.degrees()).ok().filter(|_| !t.is_nan()).map_or(1.0, |law| law.sf(t))
    }

    /// Satterthwaite's degrees of freedom, which are fewer if a few clusters hold most of the variance.
    pub(super) fn effective_degrees(&self) -> f64 {
        let [squares, _, fourths] = power_sums(&self.shifts);
        let spread = fourths - squares * squares / self.shifts.len() as f64;
        (2.0 * squares * squares / spread.max(0.0)).min(self.degrees())
    }

    fn degrees(&self) -> f64 {
        (self.shifts.len() - 1) as f64
    }
}

fn student(degrees: f64) -> Result<StudentsT> {
    StudentsT::new(0.0, 1.0, degrees).map_err(|error| Error::Invalid(error.to_string()))
}

/// How many standard errors a two-sided interval reaches.
pub(crate) fn student_quantile(confidence_level: f64, degrees: f64) -> Result<f64> {
    /// Beyond this the law is normal to four digits, and its quantile is slow to find.
    const MOST_DEGREES: f64 = 1e5;
    Ok(student(degrees.min(MOST_DEGREES))?.inverse_cdf(1.0 - tail_chance(confidence_level)?))
}
