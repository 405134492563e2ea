//! What the test reports.

use super::Profile;
use crate::base::Warning;
use crate::infer::Correlation;

/// A kind of dependence that [`CiTest`](super::CiTest) looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dependence {
    /// One variable rises or falls with the other, or shifts with its levels.
    Monotone,
    /// A curve with a few turns, or a change in spread.
    Smooth,
    /// y goes up and down many times as x grows.
    YOscillates,
    /// x goes up and down many times as y grows.
    XOscillates,
    /// A monotone dependence whose sign or strength changes smoothly with `given`.
    Varying,
    /// A dependence that shows only among rows that are close in `given`.
    Local,
}

impl Dependence {
    pub(super) const ALL: [Self; 6] = [
        Self::Monotone,
        Self::Smooth,
        Self::YOscillates,
        Self::XOscillates,
        Self::Varying,
        Self::Local,
    ];

    /// A few words for the kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Monotone => "monotone",
            Self::Smooth => "smooth",
            Self::YOscillates => "y oscillates",
            Self::XOscillates => "x oscillates",
            Self::Varying => "varying",
            Self::Local => "local",
        }
    }

    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::YOscillates => Self::XOscillates,
            Self::XOscillates => Self::YOscillates,
            other => other,
        }
    }
}

/// The outcome of [`CiTest::test`](super::CiTest::test).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CiTestResult {
    /// The Cauchy combination of the tests for each kind of dependence; 0 if none could be made.
    pub statistic: f64,
    /// The p-value for "x and y are independent given `given`". It is at least 10⁻³⁰⁰.
    pub pvalue: f64,
    /// The kind that adds most to the statistic. `None` if `given` leaves nothing of x or of y.
    pub kind: Option<Dependence>,
    /// The p-value for each kind that could be tested, not adjusted for the others.
    pub components: Vec<(Dependence, f64)>,
    /// The largest absolute partial correlation between smooth features of x and of y.
    pub effect_size: f64,
    /// The correlation of x and y once `given` is removed, if each is one ordered or two-level column
    /// and something is left of both. Of a label's two levels, that of the first row is the lower.
    pub partial_correlation: Option<Correlation>,
    /// The shape of the dependence. `None` if nothing was left to test.
    pub profile: Option<Profile>,
    /// The number of functions of `given` that were removed.
    pub basis_size: usize,
    /// The number of rows tested. With [`serial`](super::CiTest::serial), the first have no past.
    pub n: usize,
    /// Doubts about the data.
    pub warnings: Vec<Warning>,
}
