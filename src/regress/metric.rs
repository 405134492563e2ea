//! Learning the distance under which near rows have the most similar residuals.
//!
//! What a fit misses is seldom spread evenly over the columns: it may follow the exact day and hardly
//! the hour. Each column gets the weight that best aligns a kernel with the products of residuals, as in
//! Cortes, Mohri and Rostamizadeh, "Algorithms for learning kernels based on centered alignment" (2012).

use crate::base::{Monitor, Result};
use crate::neighbors::z_order::{NearPairs, Space};
use crate::numeric::chunks::map_jobs;
use crate::numeric::simd::vectorized;

/// The weights are chosen on no more rows than this.
const MOST_ROWS: usize = 1 << 13;
/// Each round finds the pairs that are near under the weights so far, and then improves those.
const ROUNDS: usize = 3;
/// The search ends if near rows agree by fewer standard errors than this. It only saves time.
const LEAST_EVIDENCE: f32 = 2.0;
/// A larger weight must gain this many standard errors, or noise would inflate the distances.
const LEAST_GAIN: f32 = 0.1;
/// From one round to the next, a column keeps this share of its say in which rows are paired.
const MEMORY: f32 = 0.3;
/// Of the products of one residual with the other's neighbours. Those show the bias of a test, so
/// choosing by them alone would overstate it.
const SHARED_WEIGHT: f32 = 0.4;
/// What a pass may multiply all the weights by, and then each one. The largest makes a column of ids.
const COMMON_FACTORS: [f32; 5] = [0.3, 0.6, 1.7, 3.0, 8.0];
const OWN_FACTORS: [f32; 5] = [0.1, 0.35, 3.0, 10.0, 100.0];

/// Near pairs of rows, and how alike the two rows of each are taken to be, from 0 to 1.
pub(crate) struct Similarities {
    pub pairs: NearPairs,
    pub kernel: Vec<f32>,
}

/// About exp(−distance).
#[inline(always)]
fn kernel(distance: f32) -> f32 {
    let root = 1.0 - 0.25 * distance;
    let root = if root > 0.0 { root * root } else { 0.0 };
    root * root
}

impl Similarities {
    /// `None` if near rows do not agree in these `residuals`, which have unit variance. What the two at
    /// the positions `shared` have in common counts too.
    pub fn learn(
        space: &Space,
        residuals: &[Vec<f32>],
        shared: [usize; 2],
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let (rows, mut weights) = (space.shuffled.len(), vec![1.0; space.coordinates.len()]);
        // What is too weak to show in some of the rows may still show in all.
        let least = LEAST_EVIDENCE * (MOST_ROWS as f32 / rows as f32).sqrt().min(1.0);
        let (mut layout, mut best) = (weights.clone(), None::<(Search, [Vec<f32>; 2])>);
        for round in 0..ROUNDS {
            let mut search = Search::new(space, &layout);
            if round == 0 {
                weights.fill(search.first_weight());
                layout.clone_from(&weights);
            }
            search.weigh(&weights, residuals, shared);
            monitor.check()?;
            search.improve(&mut weights);
            if best.as_ref().is_none_or(|best| search.evidence > best.0.evidence) {
                best = Some((search, [layout.clone(), weights.clone()]));
            }
            if best.as_ref().is_some_and(|best| best.0.evidence < least) {
                return Ok(None);
            }
            // A column in which all the pairs agree seems needless, so it keeps some of its place.
            layout
                .iter_mut()
                .zip(&weights)
                .for_each(|(place, weight)| *place = weight.max(MEMORY * *place));
        }
        let Some((Search { mut pairs, mut distances, .. }, [layout, weights])) = best else {
            return Ok(None);
        };
        if rows > MOST_ROWS {
            pairs = space.pairs(&layout, rows);
            distances = space.bars(&pairs);
            for (at, &weight) in weights.iter().enumerate() {
                monitor.check()?;
                add(&mut distances, weight, &space.gaps(&pairs, at));
            }
        }
        Ok(Some(Self { kernel: distances.into_iter().map(kernel).collect(), pairs }))
    }
}

/// A search by coordinates, on one set of pairs.
struct Search {
    pairs: NearPairs,
    bars: Vec<f32>,
    gaps: Vec<Vec<f32>>,
    /// The products of the two rows' residuals, summed over the targets.
    products: Vec<f32>,
    distances: Vec<f32>,
    /// The [`alignment`] at those distances.
    evidence: f32,
}

impl Search {
    /// On the pairs that are near under the weights `layout`.
    fn new(space: &Space, layout: &[f32]) -> Self {
        let pairs = space.pairs(layout, MOST_ROWS);
        let bars = space.bars(&pairs);
        let gaps = map_jobs(layout.len(), space.shuffled.len(), |at| space.gaps(&pairs, at));
        Self {
            pairs,
            distances: bars.clone(),
            products: vec![0.0; bars.len()],
            bars,
            gaps,
            evidence: 0.0,
        }
    }

    fn weigh(&mut self, weights: &[f32], residuals: &[Vec<f32>], shared: [usize; 2]) {
        self.gaps
            .iter()
            .zip(weights)
            .for_each(|(gaps, &weight)| add(&mut self.distances, weight, gaps));
        for residual in residuals {
            add(&mut self.products, 1.0, &self.pairs.map(residual, |a, b| a * b));
        }
        let both: Vec<[f32; 2]> =
            residuals[shared[0]].iter().zip(&residuals[shared[1]]).map(|(&x, &y)| [x, y]).collect();
        let crossed = self.pairs.map(&both, |a, b| a[0] * b[1] + a[1] * b[0]);
        let sign = alignment(&self.distances, 0.0, &self.bars, &crossed).signum();
        add(&mut self.products, SHARED_WEIGHT * sign, &crossed);
        self.evidence = alignment(&self.distances, 0.0, &self.bars, &self.products);
    }

    /// The weight that gives a typical pair a kernel of about a sixth.
    fn first_weight(&self) -> f32 {
        let total: f32 = self.gaps.iter().flat_map(|gaps| gaps.iter().step_by(8)).sum();
        1.5 / (8.0 * total / self.bars.len() as f32).max(1e-6)
    }

    fn improve(&mut self, weights: &mut [f32]) {
        let mut lengths = vec![0.0; self.bars.len()];
        self.gaps.iter().zip(&*weights).for_each(|(gaps, &weight)| add(&mut lengths, weight, gaps));
        let change = self.best_change(&lengths, COMMON_FACTORS.map(|factor| factor - 1.0));
        weights.iter_mut().for_each(|weight| *weight *= 1.0 + change);
        let all = std::mem::take(&mut self.gaps);
        for (gaps, weight) in all.iter().zip(weights) {
            *weight += self.best_change(gaps, OWN_FACTORS.map(|factor| (factor - 1.0) * *weight));
        }
        self.gaps = all;
    }

    /// Adds to the distances the best multiple of `part`, which may be 0, and returns that multiple.
    fn best_change(&mut self, part: &[f32], changes: [f32; 5]) -> f32 {
        let (mut best, mut bar) = (0.0, self.evidence);
        for change in changes {
            let evidence = alignment(&self.distances, change, part, &self.products);
            let merit = evidence - if change > 0.0 { LEAST_GAIN } else { 0.0 };
            if merit > bar {
                (best, bar, self.evidence) = (change, merit, evidence);
            }
        }
        if best != 0.0 {
            add(&mut self.distances, best, part);
        }
        best
    }
}

fn add(totals: &mut [f32], multiple: f32, values: &[f32]) {
    vectorized(
        #[inline(always)]
        || totals.iter_mut().zip(values).for_each(|(total, value)| *total += multiple * value),
    );
}

/// The z-score of Σ kernel·product, if `change` times `part` were added to the distances.
fn alignment(distances: &[f32], change: f32, part: &[f32], products: &[f32]) -> f32 {
    const WIDTH: usize = 32;
    let [distances, part, products] =
        [distances, part, products].map(|all| all.as_chunks::<WIDTH>().0);
    vectorized(
        #[inline(always)]
        || {
            let (mut sums, mut squares) = ([0.0; WIDTH], [0.0; WIDTH]);
            for ((distances, part), products) in distances.iter().zip(part).zip(products) {
                for lane in 0..WIDTH {
                    let term = kernel(distances[lane] + change * part[lane]) * products[lane];
                    sums[lane] += term;
                    squares[lane] += term * term;
                }
            }
            sums.iter().sum::<f32>() / (squares.iter().sum::<f32>() + 1e-20).sqrt()
        },
    )
}
