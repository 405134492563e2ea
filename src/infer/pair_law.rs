//! The law of T = Σᵢ≠ⱼ Aᵢⱼ·B_π(i)π(j) over all permutations π, less its mean.
//!
//! T can be large in two ways. Many pairs may each add a little, which a law fitted to three
//! moments describes. Or one block may add most of it, as when rare events gather in one group of
//! rows; that is far likelier than the moments suggest. The tail is the larger of the two chances.
//!
//! The variance is exact. The rest is approximate, errs on the high side, and is checked against
//! permutations by `tests/python/test_tails.py` and `benches/python/study_tails.py`.

use super::pairs::Component;
use super::skewed::Skewed;
use super::{Pairs, SumLaw};

/// Where the law of the rest is cut for summing over it, in standard deviations.
const CUTS: [f64; 12] = [-1.6, -0.8, 0.0, 0.8, 1.6, 2.4, 3.3, 4.4, 6.0, 9.0, 15.0, f64::INFINITY];

/// Above this chance the moments describe T, and the blocks would count single pairs twice.
const BULK: f64 = 0.02;
/// Steps of unequal size, as from a rare y in groups of unequal size, leave no lattice. This times
/// their coefficient of variation is the share of the continuity correction that is dropped.
const BLUR: f64 = 1.5;
/// By this many standard deviations out, the larger steps rule, and none of it is dropped.
const BLURRED_UP_TO: f64 = 8.0;

/// The law of a sum of such statistics, each permuted within rows of its own.
pub(crate) struct PairLaw<'a> {
    /// The A and the B of each.
    terms: &'a [[&'a Pairs; 2]],
    variance: f64,
    /// The third moment that single rows and pairs give, and that which triangles give.
    third: [f64; 2],
    /// The step in which T moves, times the variance.
    steps: f64,
    /// The squared coefficient of variation of those steps, times the variance.
    unevenness: f64,
    /// The share of each statistic that is left.
    left: f64,
}

/// The part of T that one component of A and one of B give: a quadratic in their sum of products.
#[derive(Clone, Copy, Debug)]
struct Block {
    count: f64,
    law: SumLaw,
    /// The coefficients of z² − 1 and of z, for the standardised sum z.
    square: f64,
    linear: f64,
    variance: f64,
}

impl<'a> PairLaw<'a> {
    pub fn new(terms: &'a [[&'a Pairs; 2]]) -> Self {
        let mut law =
            Self { terms, variance: 0.0, third: [0.0; 2], steps: 0.0, unevenness: 0.0, left: 1.0 };
        terms.iter().filter(|[a, _]| a.rows >= 3.0).for_each(|[a, b]| law.add(a, b));
        law
    }

    /// The law once a regression has left only this share of T's degrees of freedom. It has less
    /// variance, but a tail as heavy.
    pub fn thinned(self, left: f64) -> Self {
        let [variance, steps, unevenness] =
            [self.variance, self.steps, self.unevenness].map(|sum| sum * left);
        Self { variance, third: self.third.map(|sum| sum * left), steps, unevenness, left, ..self }
    }

    /// The exact variance of one statistic.
    pub fn variance(a: &Pairs, b: &Pairs) -> f64 {
        let n = a.rows;
        if n < 3.0 {
            return 0.0;
        }
        let (per_row, per_pair) = factors(n);
        per_row.powi(2) * a.effects[0] * b.effects[0] / (n - 1.0)
            + per_pair * a.remainder[0] * b.remainder[0]
    }

    fn add(&mut self, a: &Pairs, b: &Pairs) {
        let (n, variance) = (a.rows, Self::variance(a, b));
        let (per_row, per_pair) = factors(n);
        let of_pairs = per_pair * a.remainder[0] * b.remainder[0];
        let rows = per_row.powi(3) * a.effects[1] * b.effects[1] * n / ((n - 1.0) * (n - 2.0));
        let pairs = 2.0 * per_pair * a.remainder[1].max(0.0) * b.remainder[1].max(0.0);
        let [a, b] = [a.typical(), b.typical()];
        self.variance += variance;
        self.third[0] += rows.max(0.0) + pairs;
        self.third[1] += 4.0 * variance * a.corner * b.corner / (n - 2.0);
        // Where hardly any pair of rare events coincides, the likeliest way to a further one is to
        // extend a chain. The third moment does not show that.
        let expected_pairs = if pairs > 0.0 { of_pairs.powi(3) / pairs.powi(2) } else { 0.0 };
        self.third[1] += 4.0 * pairs * a.share.max(b.share) / (1.0 + expected_pairs);
        self.steps += a.step * b.step * variance;
        self.unevenness += (a.unevenness + b.unevenness) * variance;
    }

    /// The blocks of one view of A with one of B. The views overlap, so their chances are not added.
    fn blocks(&self, of_ends: [bool; 2]) -> Vec<Block> {
        let mut blocks = Vec::new();
        for sides in self.terms.iter().filter(|[a, _]| a.rows >= 3.0) {
            let [a, b] =
                [0, 1].map(|at| if of_ends[at] { &sides[at].ends } else { &sides[at].components });
            let each = a.iter().flat_map(|a| b.iter().map(move |b| (a, b)));
            blocks.extend(each.filter_map(|(a, b)| Block::new(a, b, sides[0].rows)));
        }
        blocks.iter_mut().for_each(|block| block.count *= self.left);
        blocks
    }

    fn fit(&self, variance: f64) -> Skewed {
        let [jump, squares] = self.third.map(|third| third / self.variance);
        Skewed { variance, jump, squares }
    }

    /// P(T ≥ value). It is 1 if T cannot vary.
    pub fn tail(&self, value: f64) -> f64 {
        if self.variance.is_nan() || self.variance <= 0.0 {
            return 1.0;
        }
        let fit = self.fit(self.variance);
        let (step, excess) = ((self.steps / self.variance).max(fit.jump), value.max(0.0));
        let nearness = (1.0 - excess / self.variance.sqrt() / BLURRED_UP_TO).max(0.0);
        let blur = nearness * (BLUR * (self.unevenness / self.variance).sqrt()).min(1.0);
        let spread_out = fit.tail(value - (step - fit.jump - blur * step.min(excess)) / 2.0);
        if spread_out >= BULK {
            return spread_out.min(1.0);
        }
        let views = [[false, false], [false, true], [true, false], [true, true]];
        let raise =
            |floor: f64, view| floor.max(self.by_one_block(&self.blocks(view), value, floor));
        views.into_iter().fold(spread_out, raise).min(BULK)
    }

    /// The chance that T reaches `value` with exactly one block at half of that or more. Blocks that
    /// cannot matter beside `floor` are skipped.
    fn by_one_block(&self, blocks: &[Block], value: f64, floor: f64) -> f64 {
        let large = value / 2.0;
        let chances: Vec<f64> = blocks.iter().map(|block| block.tail(large)).collect();
        let each = || blocks.iter().zip(&chances);
        let expected: f64 = each().map(|(block, chance)| block.count * chance).sum();
        let alone =
            |block: &Block, chance: f64| block.count * libm::exp((chance - expected).min(0.0));
        if each().map(|(block, &chance)| alone(block, chance) * chance).sum::<f64>() <= floor {
            return 0.0;
        }
        let with_rest = |(block, &chance): (&Block, &f64)| {
            let (weight, rest) = (alone(block, chance), self.variance - block.variance);
            if weight * chance < 1e-3 * floor || rest < 1e-6 * self.variance {
                return weight * block.tail(value);
            }
            let (rest, mut above, mut total) = (self.fit(rest), (1.0, 0.0), 0.0);
            for cut in CUTS {
                let cut = (cut * rest.variance.sqrt()).min(value - large);
                let next = (rest.smooth_tail(cut), rest.partial_mean(cut));
                let mass = above.0 - next.0;
                if mass > 0.0 {
                    total += mass * block.tail(value - ((above.1 - next.1) / mass).min(cut));
                }
                above = next;
                if cut == value - large {
                    break;
                }
            }
            weight * (total + above.0 * chance)
        };
        each().map(with_rest).sum()
    }
}

/// T = 2(n − 2)·Σ rᵢ·r′_π(i) + Σ Ãᵢⱼ·B̃_π(i)π(j), and the two sums are uncorrelated. These are that
/// factor, and the one in the variance of the second sum.
fn factors(n: f64) -> (f64, f64) {
    (2.0 * (n - 2.0), if n > 3.0 { 2.0 / (n * (n - 3.0)) } else { 0.0 })
}

impl Block {
    /// `None` if it cannot vary.
    fn new(a: &Component, b: &Component, n: f64) -> Option<Self> {
        let (law, spread, (per_row, per_pair)) =
            (SumLaw::new(a.shape, b.shape, n), n * n / (n - 1.0), factors(n));
        let (square, slope) =
            (spread * a.strength * b.strength, per_row * spread.sqrt() * a.slope * b.slope);
        let variance = per_pair * a.squares * b.squares + slope * slope;
        let (count, linear) = (a.count * b.count, slope - square * law.skew());
        (variance > 0.0).then_some(Self { count, law, square, linear, variance })
    }

    /// The chance that this block reaches `value`.
    fn tail(&self, value: f64) -> f64 {
        let Self { square, linear, .. } = *self;
        let law = if linear < 0.0 { self.law.mirrored() } else { self.law };
        let discriminant = linear * linear + 4.0 * square * (square + value);
        if discriminant <= 0.0 {
            return 1.0;
        }
        // The roots of the quadratic, in a form that holds when `square` is 0.
        let half = (linear.abs() + discriminant.sqrt()) / 2.0;
        let far = if square > 0.0 { law.mirrored().tail(half / square) } else { 0.0 };
        (law.tail((square + value) / half) + far).min(1.0)
    }
}
