//! What a fit is for, which decides how much evidence its terms need.

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Aim {
    /// A term that is left out biases a test, while a needless one costs it only a row's worth of
    /// power. So all linear terms are kept, and whole chains on little evidence.
    #[default]
    Test,
    /// The same for the law that a test draws from. It is read at other rows, and the learner's later
    /// stages fit the small levels of its labels.
    Sampler,
    /// Needless terms add variance, and swing widely at unusual rows. So each term needs evidence of
    /// its own, and rough effects are left to the learner's trees.
    Prediction,
}

impl Aim {
    /// Multiplies the evidence that a term needs.
    pub(super) fn caution(self, rows: usize) -> f64 {
        match self {
            // An effect of a given t² biases a test less the more rows there are, so asking for more
            // evidence saves time.
            Self::Test | Self::Sampler => (rows as f64 / 1000.0).powf(0.25).max(1.0),
            Self::Prediction => 1.0,
        }
    }

    /// Whether a search that left this `share` of a residual variance is worth another.
    pub(super) fn is_progress(self, share: f64) -> bool {
        share < if self == Self::Prediction { 0.95 } else { 0.98 }
    }

    /// What is added to the size of a level before its total is divided by it, if noise is `ratio` times
    /// as large as the levels' effects. What is shrunk away would bias a test (`two labels`).
    pub(super) fn shrinkage(self, ratio: f64) -> f64 {
        (if self == Self::Prediction { ratio } else { 0.02 * ratio }).max(1e-9)
    }

    /// The most terms beyond those required that the dictionary may hold. With more `rows`, a test can
    /// leave more to its trees and its neighbours.
    pub(super) fn most_terms(self, rows: usize) -> usize {
        if self == Self::Prediction { 450 } else { 190 + 250_000 / (1000 + rows) }
    }
}
