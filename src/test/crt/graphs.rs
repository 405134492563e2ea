//! The statistics that read y along fixed neighbour graphs.
//!
//! A batch of draws is ranked and laid side by side, so that an edge costs one vector operation.

use super::adaptive::{self, Trends};
use crate::base::memory::require_memory;
use crate::base::{Monitor, Result, parallel};
use crate::data::Table;
use crate::measure::{Problem, Response, baseline_loss, explained};
use crate::neighbors::{Graph, Points, Ties};
use crate::numeric::simd::{aligned_rows, vectorized};
use crate::numeric::sort::Ranker;
use crate::test::resampling::{Draws, Evaluator, Statistic};

const LANES: usize = 16;
/// Above this many rows in all threads together, draws go one at a time to save memory.
const MOST_ROWS_IN_LANES: usize = 1 << 22;

/// ξ for each k; for the adaptive test also ξ on x alone, trends, and a bias to allow for.
pub(super) struct GraphStatistic {
    response: Response,
    joint: Graph,
    given: Option<Graph>,
    x_alone: Option<Graph>,
    trends: Option<Trends>,
}

fn batch_size(rows: usize) -> usize {
    if rows * rayon::current_num_threads() <= MOST_ROWS_IN_LANES { LANES } else { 1 }
}

/// What one thread's buffers take for each row.
fn buffer_bytes(rows: usize) -> usize {
    48 + 12 * batch_size(rows)
}

fn build(
    points: Points,
    ks: &[usize],
    is_wanted: bool,
    monitor: &Monitor,
) -> Result<Option<Graph>> {
    is_wanted.then(|| Graph::new(&points, ks, Ties::Average, monitor)).transpose()
}

impl GraphStatistic {
    pub fn xi(problem: Problem, k: usize, monitor: &Monitor) -> Result<Self> {
        Self::new(problem, &[k], &[], monitor)
    }

    pub fn adaptive(problem: Problem, x: &Table, monitor: &Monitor) -> Result<Self> {
        let ks = adaptive::neighbor_counts(problem.rows());
        let alone_ks = if problem.given.is_empty() { &[] } else { &ks[1..] };
        let mut statistic = Self::new(problem, ks, alone_ks, monitor)?;
        let x = &x.split_missing()?;
        require_memory("the test's trends", x.rows() as f64 * Trends::bytes_per_row(x) as f64)?;
        statistic.trends = Some(Trends::new(x, statistic.given.as_ref(), monitor)?);
        Ok(statistic)
    }

    fn new(problem: Problem, ks: &[usize], alone_ks: &[usize], monitor: &Monitor) -> Result<Self> {
        let neighbors = 2 * ks.iter().sum::<usize>() + alone_ks.iter().sum::<usize>();
        let per_row =
            32 + 8 * neighbors + buffer_bytes(problem.rows()) * rayon::current_num_threads();
        require_memory("the test's neighbour graphs", problem.rows() as f64 * per_row as f64)?;
        let (joint, (given, x_alone)) = parallel::join(
            problem.rows() * neighbors,
            || Graph::new(&problem.joint_points(), ks, Ties::Average, monitor),
            || {
                let given = build(problem.given_points(), ks, !problem.given.is_empty(), monitor);
                (given, build(problem.x_points(), alone_ks, !alone_ks.is_empty(), monitor))
            },
        );
        Ok(Self {
            response: problem.response,
            joint: joint?,
            given: given?,
            x_alone: x_alone?,
            trends: None,
        })
    }

    /// Whether the observed y leaves nothing for x to explain.
    pub fn is_degenerate(&self) -> bool {
        let left = self.given.as_ref().map(|given| self.response.loss(given).value());
        left.unwrap_or(self.response.baseline) == 0.0
    }

    fn coefficients(&self) -> usize {
        self.joint.layers() + self.x_alone.as_ref().map_or(0, Graph::layers)
    }

    fn evaluate<const N: usize>(
        &self,
        draws: &Draws,
        values: &mut [f64],
        buffers: &mut Buffers,
    ) -> Result<()> {
        let Buffers { y, ranker, ranks, side_by_side, arranged, trend } = buffers;
        let (rows, kernel, width) = (self.response.ranks.len(), self.response.kernel, self.width());
        ranks.resize(N * rows, 0);
        let mut baselines = [self.response.baseline; N];
        for (at, (ranks, values)) in
            ranks.chunks_mut(rows).zip(values.chunks_mut(width)).enumerate()
        {
            let runs = if draws.only_rearrange() {
                ranks.copy_from_slice(&self.response.ranks);
                draws.rearrange(at, ranks);
                &self.response.sorted
            } else {
                draws.write(at, y)?;
                let runs = ranker.rank(y, ranks);
                baselines[at] = baseline_loss(kernel, runs);
                runs
            };
            if let Some(trends) = &self.trends {
                trends.evaluate(kernel, runs, ranks, trend, &mut values[self.coefficients()..]);
            }
        }
        if let Some(trends) = &self.trends {
            let biases = values.chunks_mut(width).zip(draws.biases(&trends.features));
            biases.for_each(|(values, bias)| values[width - 1] = bias);
        }
        let side_by_side = aligned_rows::<N>(side_by_side, rows);
        interleave(ranks, side_by_side);
        let mut losses = |graph: &Graph| -> Vec<[f64; N]> {
            let layers = graph.losses(kernel, side_by_side, arranged).into_iter();
            layers.map(|lanes| lanes.map(|loss| loss.value())).collect()
        };
        let before = self.given.as_ref().map(&mut losses).unwrap_or_default();
        let after =
            [Some(&self.joint), self.x_alone.as_ref()].into_iter().flatten().flat_map(losses);
        for (component, after) in after.enumerate() {
            let before = before.get(component).unwrap_or(&baselines);
            for (at, values) in values.chunks_mut(width).enumerate() {
                values[component] = explained(after[at], before[at]);
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Buffers {
    y: Vec<f64>,
    ranker: Ranker,
    ranks: Vec<u32>,
    side_by_side: Vec<u32>,
    arranged: Vec<u32>,
    trend: adaptive::AdaptiveBuffers,
}

/// Transposes `N` draws, in tiles of four by four where they fit.
fn interleave<const N: usize>(draws: &[u32], side_by_side: &mut [[u32; N]]) {
    let rows = side_by_side.len();
    let tiled_rows = if N.is_multiple_of(4) { rows - rows % 4 } else { 0 };
    let (tiled, rest) = side_by_side.split_at_mut(tiled_rows);
    let tiled = tiled.as_chunks_mut::<4>().0;
    let quads: [&[[u32; 4]]; N] =
        std::array::from_fn(|at| &draws[at * rows..].as_chunks().0[..tiled.len()]);
    vectorized(
        #[inline(always)]
        || {
            for (index, four_rows) in tiled.iter_mut().enumerate() {
                for first in (0..N).step_by(4) {
                    let [a, b, c, d] = [
                        quads[first][index],
                        quads[first + 1][index],
                        quads[first + 2][index],
                        quads[first + 3][index],
                    ];
                    for (row, lanes) in four_rows.iter_mut().enumerate() {
                        lanes[first..first + 4].copy_from_slice(&[a[row], b[row], c[row], d[row]]);
                    }
                }
            }
        },
    );
    for (row, lanes) in (tiled_rows..).zip(rest) {
        *lanes = std::array::from_fn(|at| draws[at * rows + row]);
    }
}

impl Statistic for GraphStatistic {
    fn evaluator(&self) -> Evaluator<'_> {
        let mut buffers = Buffers::default();
        Box::new(move |draws, values| match draws.count() {
            1 => self.evaluate::<1>(draws, values, &mut buffers),
            _ => self.evaluate::<LANES>(draws, values, &mut buffers),
        })
    }

    fn evaluator_bytes(&self) -> usize {
        let rows = self.response.ranks.len();
        rows * buffer_bytes(rows)
    }

    fn batch_size(&self) -> usize {
        batch_size(self.response.ranks.len())
    }

    fn width(&self) -> usize {
        self.coefficients() + self.trends.as_ref().map_or(0, |trends| trends.count() + 1)
    }

    fn combine(&self, components: Vec<f64>) -> Vec<f64> {
        match &self.trends {
            Some(trends) => adaptive::combine(
                &components,
                self.coefficients(),
                trends.count(),
                self.response.kernel,
            ),
            None => components,
        }
    }
}
