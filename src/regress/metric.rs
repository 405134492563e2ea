//! Learning the distance under which near rows have the most similar residuals.
//!
//! What a fit misses is seldom spread evenly over the columns: it may follow the exact day and hardly
//! the hour. Each column gets the weight that best aligns a kernel with the products of residuals, as in
//! Cortes, Mohri and Rostamizadeh, "Algorithms for learning kernels based on centered alignment" (2012).

use crate::base::{Monitor, Result};
use crate::neighbors::z_order::{NearPairs, Space};
use crate::numeric::chunks::map_jobs;
use crate::numeric::simd::vectorized;
use crate::numeric::sums::{dot, sum};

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
        let (rows, width) = (space.shuffled.len(), space.coordinates.len());
        let round = |layout: Vec<f32>, weights: Option<Vec<f32>>| {
            let mut search = WeightSearch::new(space, layout, weights);
            search.weigh(space, residuals, shared);
            search.improve();
            monitor.check().map(|()| search)
        };
        let mut best = round(vec![1.0; width], None)?;
        if let Some(layout) = narrow_layout(space, shared.map(|at| &residuals[at][..])) {
            let narrow = round(layout, None)?;
            best = if narrow.evidence > best.evidence { narrow } else { best };
        }
        // What is too weak to show in some of the rows may still show in all.
        if best.evidence < LEAST_EVIDENCE * (MOST_ROWS as f32 / rows as f32).sqrt().min(1.0) {
            return Ok(None);
        }
        let (mut layout, mut weights) = (best.layout.clone(), best.weights.clone());
        for _ in 1..if best.evidence < LEAST_EVIDENCE { 1 } else { ROUNDS } {
            // A column in which all the pairs agree seems needless, so it keeps some of its place.
            layout
                .iter_mut()
                .zip(&weights)
                .for_each(|(place, weight)| *place = weight.max(MEMORY * *place));
            let next = round(layout.clone(), Some(weights))?;
            weights = next.weights.clone();
            best = if next.evidence > best.evidence { next } else { best };
        }
        let WeightSearch { mut pairs, mut distances, layout, weights, .. } = best;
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

/// From 0, if a few columns have most of the `effects`, to 1 if so many share them that no rows are near.
pub(crate) fn blindness(effects: &[f64]) -> f64 {
    /// In this many dimensions, the nearest of some thousand rows is half as far away as a typical one.
    const MANY: f64 = 6.0;
    let effects: Vec<f64> = effects.iter().map(|effect| effect.max(0.0)).collect();
    let dimensions = sum(&effects).powi(2) / dot(&effects, &effects).max(1.0);
    1.0 - libm::exp(-(dimensions / MANY).powi(4))
}

/// Weights for the two or three columns in whose cells some `residuals` agree most, if they clearly do.
///
/// Rows that are near in all the columns are too far apart to show an effect of a few (`patchwork`).
fn narrow_layout(space: &Space, residuals: [&[f32]; 2]) -> Option<Vec<f32>> {
    /// In standard errors, for the best of some fifty sets of columns.
    const SURE: f32 = 3.2;
    const MOST_SETS: usize = 60;
    const ROWS_PER_CELL: usize = 3;
    const OTHERS: f32 = 0.02;
    let (width, rows) =
        (space.coordinates.len(), &space.shuffled[..space.shuffled.len().min(MOST_ROWS)]);
    let pairs = || (0..width).flat_map(|a| (0..a).map(move |b| [a, b]));
    let triples = pairs().flat_map(|[a, b]| (0..b).map(move |c| vec![a, b, c]));
    let sets: Vec<Vec<usize>> = pairs()
        .map(Vec::from)
        .chain(triples)
        .filter(|set| set.len() < width)
        .take(MOST_SETS)
        .collect();
    let values: Vec<[f32; 2]> =
        rows.iter().map(|&row| residuals.map(|all| all[row as usize])).collect();
    let evidence = map_jobs(sets.len(), rows.len(), |at| {
        let (cells, bound) = space.cells(&sets[at], rows, rows.len().div_ceil(ROWS_PER_CELL));
        // Each row meets the sum of the earlier ones in its cell.
        let (mut earlier, mut sum, mut squares) = (vec![[0.0; 2]; bound], 0.0, 1e-20_f32);
        for (cell, [x, y]) in cells.into_iter().zip(&values) {
            let [a, b] = earlier[cell as usize];
            let product = a * x + b * y;
            (sum, squares, earlier[cell as usize]) =
                (sum + product, squares + product * product, [a + x, b + y]);
        }
        sum / squares.sqrt()
    });
    let (best, _) = sets
        .iter()
        .zip(evidence)
        .filter(|pair| pair.1 > SURE)
        .max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((0..width).map(|at| if best.contains(&at) { 1.0 } else { OTHERS }).collect())
}

/// A search by coordinates, on one set of pairs.
struct WeightSearch {
    /// The weights under which the pairs are near.
    layout: Vec<f32>,
    weights: Vec<f32>,
    pairs: NearPairs,
    gaps: Vec<Vec<f32>>,
    /// The products of the two rows' residuals, summed over the targets.
    products: Vec<f32>,
    distances: Vec<f32>,
    /// The [`alignment`] at those distances.
    evidence: f32,
}

impl WeightSearch {
    /// With no `weights`, it starts from the multiple of `layout` that gives a typical pair a kernel of a sixth.
    fn new(space: &Space, mut layout: Vec<f32>, weights: Option<Vec<f32>>) -> Self {
        const SPACING: usize = 8;
        let pairs = space.pairs(&layout, MOST_ROWS);
        let gaps = map_jobs(layout.len(), space.shuffled.len(), |at| space.gaps(&pairs, at));
        let weights = weights.unwrap_or_else(|| {
            let totals = gaps
                .iter()
                .zip(&layout)
                .map(|(gaps, weight)| weight * gaps.iter().step_by(SPACING).sum::<f32>());
            let mean = totals.sum::<f32>() * SPACING as f32 / gaps[0].len() as f32;
            layout.iter_mut().for_each(|weight| *weight *= 1.5 / mean.max(1e-6));
            layout.clone()
        });
        Self {
            layout,
            weights,
            pairs,
            gaps,
            products: Vec::new(),
            distances: Vec::new(),
            evidence: 0.0,
        }
    }

    fn weigh(&mut self, space: &Space, residuals: &[Vec<f32>], shared: [usize; 2]) {
        self.distances = space.bars(&self.pairs);
        self.gaps
            .iter()
            .zip(&self.weights)
            .for_each(|(gaps, &weight)| add(&mut self.distances, weight, gaps));
        self.products = vec![0.0; self.distances.len()];
        for residual in residuals {
            add(&mut self.products, 1.0, &self.pairs.map(residual, |a, b| a * b));
        }
        let both: Vec<[f32; 2]> =
            residuals[shared[0]].iter().zip(&residuals[shared[1]]).map(|(&x, &y)| [x, y]).collect();
        let crossed = self.pairs.map(&both, |a, b| a[0] * b[1] + a[1] * b[0]);
        let sign = alignment(&self.distances, 0.0, &crossed, &crossed).signum();
        add(&mut self.products, SHARED_WEIGHT * sign, &crossed);
        self.evidence = alignment(&self.distances, 0.0, &crossed, &self.products);
    }

    fn improve(&mut self) {
        let (all, mut lengths) = (std::mem::take(&mut self.gaps), vec![0.0; self.distances.len()]);
        all.iter().zip(&self.weights).for_each(|(gaps, &weight)| add(&mut lengths, weight, gaps));
        let change = self.best_change(&lengths, COMMON_FACTORS.map(|factor| factor - 1.0));
        for (at, gaps) in all.iter().enumerate() {
            let weight = self.weights[at] * (1.0 + change);
            self.weights[at] =
                weight + self.best_change(gaps, OWN_FACTORS.map(|factor| (factor - 1.0) * weight));
        }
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
