//! Pearson's χ² between two labels with many levels, summed over cells of `given`.
//!
//! No basis can hold a regression for each of thousands of levels. But permuting within cells is
//! valid as soon as one label is alike throughout each, so the cells are halved for as long as both
//! labels differ within them. That choice looks at each label alone, and cannot favour dependence.

use super::basis::Basis;
use super::rows::{Columns, map_jobs};
use super::variable::Factor;
use crate::Result;
use crate::infer::{PairLaw, Pairs};
use crate::numeric::sums::{dot, sum};
use crate::rank::Sorted;

/// How many standard errors both labels must show for a split. A needless one costs a third of the
/// z-score, and an effect too weak to reach this biases the test by next to nothing.
const EVIDENCE: f64 = 2.0;
/// A label is compared between a cell's quarters, and between runs of this many rows, which show
/// effects that change fast, such as those of numeric ids.
const SHORT_RUN: usize = 8;

/// Something that cells may be split by.
struct Splitter<'a> {
    keys: &'a [u32],
    is_ordered: bool,
}

/// `None` if no cell has anything to test.
pub(super) fn pvalue(labels: [&Factor; 2], basis: &Basis<'_>) -> Result<Option<f64>> {
    let rows = basis.strata.rows();
    let strata: Vec<u32> =
        (basis.strata.iter().zip(0..)).flat_map(|(rows, at)| rows.map(move |_| at)).collect();
    let indices = discriminants(labels, basis)?;
    let ordered = basis.observed().iter().map(|numeric| &numeric.ranks).chain(&indices);
    let unordered = basis.terms().factors.iter().map(|factor| &factor.codes);
    let splitters: Vec<Splitter> = (ordered.map(|keys| Splitter { keys, is_ordered: true }))
        .chain(unordered.chain([&strata]).map(|keys| Splitter { keys, is_ordered: false }))
        .collect();
    let mut cells = Sorted::all_tied(rows);
    loop {
        basis.monitor.check()?;
        let splits = map_jobs(splitters.len(), rows, |at| splitters[at].propose(&cells, labels));
        match splits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((evidence, parts)) if evidence > EVIDENCE => cells.refine(&parts),
            _ => break,
        }
    }
    let (statistic, law) = chi_square(&cells, labels.map(|label| &label.codes[..]));
    Ok((law.variance > 0.0).then(|| law.tail(statistic)))
}

impl Splitter<'_> {
    /// The weaker of the two labels' evidence for a split, and each row's part of its cell.
    fn propose(&self, cells: &Sorted, labels: [&Factor; 2]) -> (f64, Vec<u32>) {
        let evidence = |parts: &[u32]| {
            let score = |label: &Factor| {
                let (statistic, law) = chi_square(cells, [&label.codes, parts]);
                if law.variance > 0.0 { statistic / law.variance.sqrt() } else { 0.0 }
            };
            labels.map(score)
        };
        if !self.is_ordered {
            let [x, y] = evidence(self.keys);
            return (x.min(y), self.keys.to_vec());
        }
        let mut sorted = cells.clone();
        sorted.refine(self.keys);
        let parts = |count: &dyn Fn(usize) -> usize| {
            let mut parts = vec![0; self.keys.len()];
            for cell in cells.runs() {
                // Equal keys stay together.
                for run in sorted.runs_in(cell.clone()) {
                    let middle = run.start + run.end - 2 * cell.start;
                    let part = (middle * count(cell.len()) / (2 * cell.len())) as u32;
                    sorted.order[run].iter().for_each(|&row| parts[row as usize] = part);
                }
            }
            parts
        };
        let [coarse, fine] =
            [parts(&|_| 4), parts(&|rows| rows / SHORT_RUN)].map(|parts| evidence(&parts));
        (coarse[0].max(fine[0]).min(coarse[1].max(fine[1])), parts(&|_| 2))
    }
}

/// The sum over cells of n·Σᵢ≠ⱼ 1(both labels agree) / (m·m′), for levels with m and m′ of the cell's
/// n rows, less its mean; and the law of that. It is Pearson's χ² without the pairs i = j.
fn chi_square(cells: &Sorted, labels: [&[u32]; 2]) -> (f64, PairLaw) {
    let (mut statistic, mut law) = (0.0, PairLaw::default());
    let mut sizes =
        labels.map(|codes| vec![0_u32; codes.iter().max().map_or(0, |&most| most as usize + 1)]);
    let mut table = Vec::new();
    for cell in &cells.ties {
        let rows = &cells.order[cell.start as usize..cell.end as usize];
        let (n, mut present) = (rows.len() as f64, [Vec::new(), Vec::new()]);
        table.clear();
        table.extend(rows.iter().map(|&row| labels.map(|codes| codes[row as usize])));
        table.sort_unstable_by_key(|&[a, b]| u64::from(a) << 32 | u64::from(b));
        for (side, &code) in table.iter().flat_map(|codes| codes.iter().enumerate()) {
            present[side].extend((sizes[side][code as usize] == 0).then_some(code as usize));
            sizes[side][code as usize] += 1;
        }
        for entry in table.chunk_by(|a, b| a == b) {
            let [a, b] = [0, 1].map(|side| f64::from(sizes[side][entry[0][side] as usize]));
            statistic += n * (entry.len() * (entry.len() - 1)) as f64 / (a * b);
        }
        statistic -= (n - present[0].len() as f64) * (n - present[1].len() as f64) / (n - 1.0);
        let [a, b] = [0, 1].map(|side| {
            let sizes = present[side].iter().map(|&code| f64::from(sizes[side][code]));
            Pairs::of_classes(n, sizes.map(|size| (size, n.sqrt() / size)))
        });
        law.add(&a, &b);
        for (sizes, present) in sizes.iter_mut().zip(present) {
            present.into_iter().for_each(|code| sizes[code] = 0);
        }
    }
    (statistic, law)
}

/// For each label, the ranks of the function of `given` that best tells its levels apart, unless
/// chance would do as well. Splitting along it takes far fewer cells than column by column.
fn discriminants(labels: [&Factor; 2], basis: &Basis<'_>) -> Result<Vec<Vec<u32>>> {
    /// Of the power method, alternating means by level and fits on the basis.
    const STEPS: usize = 8;
    if basis.strata.is_exact() {
        return Ok(Vec::new());
    }
    let rows = basis.strata.rows();
    let mut fits = Columns::from_fn(rows, 2, |at, out| {
        out.iter_mut().zip(&labels[at].codes).for_each(|(out, &code)| *out = f64::from(code).cos());
    });
    let mut means = fits.clone();
    for _ in 0..STEPS {
        means.for_each_mut(|at, out| {
            let (Factor { codes, counts }, fit) = (labels[at], fits.column(at));
            let (mut totals, mean) = (vec![0.0; counts.len()], sum(fit) / rows as f64);
            codes.iter().zip(fit).for_each(|(&code, value)| totals[code as usize] += value - mean);
            for (out, &code) in out.iter_mut().zip(codes) {
                *out = totals[code as usize] / f64::from(counts[code as usize]);
            }
        });
        fits = basis.fit(&means)?;
    }
    let index = |at: usize| {
        let [fitted, all] = [&fits, &means].map(|of| dot(of.column(at), of.column(at)));
        // The largest squared canonical correlation of noise is near this edge (Wachter, 1980).
        let [levels, terms] =
            [labels[at].counts.len(), basis.size()].map(|count| count as f64 / rows as f64);
        let edge = ((levels * (1.0 - terms)).sqrt() + (terms * (1.0 - levels)).sqrt()).powi(2);
        // Single precision hides the rounding error that would otherwise break ties.
        let rounded: Vec<f64> = fits.column(at).iter().map(|&fit| f64::from(fit as f32)).collect();
        (fitted > edge * all).then(|| Sorted::new(&rounded).scores(|start, _| start))
    };
    Ok((0..2).filter_map(index).collect())
}
