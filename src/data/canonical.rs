//! Codes for levels, and an order of the rows and of two sides, that owe nothing to the names, the order
//! and the roles that they came with.
//!
//! This is colour refinement (Weisfeiler and Leman, 1968) on the graph of rows and levels.

use std::cmp::Reverse;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Table;
use super::variable::{Factor, Variable};
use crate::base::rng::mix;
use crate::base::{Monitor, Result, stream};
use crate::numeric::sort::Sorted;

/// How many rows are worth a thread when hashing.
const HASHED_ROWS: usize = 4096;

/// Orders the two sides, and the levels of each factor, by what the data says of them.
///
/// A level's colour starts as its count, and then absorbs the colours of the rows that hold it.
/// Early levels get features of their own, so the other side must have no say in which come first:
/// that would look like dependence. Levels that their own side and `given` cannot tell apart are
/// therefore shuffled. The other side only fixes the order that the shuffle starts from.
///
/// Returns whether the sides were swapped.
pub(crate) fn canonicalize(
    sides: &mut [Vec<Variable>; 2],
    given: &mut [Variable],
    rows: usize,
    monitor: &Monitor,
) -> Result<bool> {
    const REFINEMENTS: usize = 4;
    let [x, y] = sides;
    let mut groups = [&mut x[..], &mut y[..], given].map(Coloured::new);
    let mut colours = [0, 1, 2].map(|at| groups[at].row_colours(rows));
    let mut one_sided = [0, 1, 2].map(|at| groups[at].levels.clone());
    let has_ties = groups.iter().any(Coloured::has_equal_levels);
    let repeats = if has_ties { repeats(&groups, rows) } else { Vec::new() };
    for round in 0..if has_ties { REFINEMENTS } else { 0 } {
        monitor.check()?;
        let [x, y, given] = &colours;
        let other = |colour: u64, row: usize| if round == 0 { 0 } else { colour ^ repeats[row] };
        groups[0].refine(|row| combine(x[row], other(y[row], row), given[row]));
        groups[1].refine(|row| combine(y[row], other(x[row], row), given[row]));
        groups[2].refine(|row| combine(other(x[row].wrapping_add(y[row]), row), 0, given[row]));
        colours = [0, 1, 2].map(|at| groups[at].row_colours(rows));
        if round == 0 {
            one_sided = [0, 1, 2].map(|at| groups[at].levels.clone());
        }
    }
    let signature = |first: &[u64], second: &[u64]| {
        let each = (0..rows).into_par_iter().with_min_len(HASHED_ROWS);
        each.map(|row| combine(first[row], second[row], colours[2][row]))
            .reduce(|| 0, u64::wrapping_add)
    };
    let [x, y] = [signature(&colours[0], &colours[1]), signature(&colours[1], &colours[0])];
    for ((group, one_sided), seed) in groups.into_iter().zip(one_sided).zip([x, y, mix(x.min(y))]) {
        group.recode(&one_sided, seed);
    }
    if x > y {
        sides.swap(0, 1);
    }
    Ok(x > y)
}

/// Refines an `order` by some `variables` with canonical codes.
pub(crate) fn break_ties<'a>(
    order: &mut Sorted,
    variables: impl Iterator<Item = &'a Variable>,
    monitor: &Monitor,
) -> Result<()> {
    for variable in variables {
        monitor.check()?;
        let keys = variable.keys();
        let is_ranked = matches!(variable, Variable::Numeric(_));
        if is_ranked && variable.distinct() == keys.len() && order.distinct() == 1 {
            // Untied ranks already say where each row goes.
            *order = Sorted::from_places(keys.iter().map(|rank| rank / 2));
        } else {
            order.refine(keys);
        }
    }
    Ok(())
}

/// The canonical order of the rows of x, y and `given`, for a method that has no [`Variable`]s of its own.
pub(crate) fn canonical_order(
    tables: [&Table; 3],
    rows: usize,
    monitor: &Monitor,
) -> Result<Sorted> {
    let variables = |table: &Table| -> Result<Vec<Variable>> {
        let table = table.split_missing()?;
        Ok(table
            .columns()
            .par_iter()
            .filter(|column| !column.is_constant())
            .map(Variable::keys_of)
            .collect())
    };
    let (mut sides, mut given) =
        ([variables(tables[0])?, variables(tables[1])?], variables(tables[2])?);
    canonicalize(&mut sides, &mut given, rows, monitor)?;
    let mut order = Sorted::all_tied(rows);
    break_ties(&mut order, given.iter().chain(sides.iter().flatten()), monitor)?;
    Ok(order)
}

/// How many rows equal each row. In a balanced table nothing else tells the levels apart.
fn repeats(groups: &[Coloured<'_>; 3], rows: usize) -> Vec<u64> {
    let mut equal = Sorted::all_tied(rows);
    groups
        .iter()
        .flat_map(|group| &*group.variables)
        .for_each(|variable| equal.refine(variable.keys()));
    equal.scores(|start, end| mix((end - start).into()))
}

fn combine(own: u64, other: u64, given: u64) -> u64 {
    mix(own ^ other.rotate_left(21) ^ given.rotate_left(42))
}

/// Some variables, with a colour for each level of each factor.
struct Coloured<'a> {
    variables: &'a mut [Variable],
    levels: Vec<Vec<u64>>,
}

impl<'a> Coloured<'a> {
    fn new(variables: &'a mut [Variable]) -> Self {
        let counts = |variable: &Variable| match variable {
            Variable::Factor(factor) => factor.counts.iter().map(|&count| count.into()).collect(),
            Variable::Numeric(_) => Vec::new(),
        };
        Self { levels: variables.iter().map(counts).collect(), variables }
    }

    fn row_colours(&self, rows: usize) -> Vec<u64> {
        let mut colours = vec![0_u64; rows];
        colours.par_chunks_mut(HASHED_ROWS).enumerate().for_each(|(block, colours)| {
            for (variable, levels) in self.variables.iter().zip(&self.levels) {
                for (colour, &key) in
                    colours.iter_mut().zip(&variable.keys()[block * HASHED_ROWS..])
                {
                    *colour =
                        mix(*colour ^ levels.get(key as usize).copied().unwrap_or(key.into()));
                }
            }
        });
        colours
    }

    fn refine(&mut self, row_colour: impl Fn(usize) -> u64) {
        let coloured = self.variables.iter().zip(&mut self.levels);
        for (variable, levels) in coloured.filter(|(_, levels)| !levels.is_empty()) {
            for (row, &code) in variable.keys().iter().enumerate() {
                levels[code as usize] = levels[code as usize].wrapping_add(row_colour(row));
            }
        }
    }

    fn has_equal_levels(&self) -> bool {
        self.levels.iter().any(|colours| FxHashSet::from_iter(colours).len() < colours.len())
    }

    /// Numbers the levels from the most frequent down, then by their `one_sided` colours, and then
    /// at random.
    fn recode(self, one_sided: &[Vec<u64>], seed: u64) {
        let mut rng = stream(seed, 0);
        for ((variable, colours), own) in self.variables.iter_mut().zip(self.levels).zip(one_sided)
        {
            let Variable::Factor(Factor { codes, counts }) = variable else { continue };
            let key = |level: usize| (Reverse(counts[level]), own[level]);
            let mut levels: Vec<usize> = (0..counts.len()).collect();
            levels.sort_by_key(|&level| (key(level), colours[level]));
            levels.chunk_by_mut(|&a, &b| key(a) == key(b)).for_each(|tied| tied.shuffle(&mut rng));
            let mut new_codes = vec![0; levels.len()];
            levels.iter().zip(0..).for_each(|(&level, code)| new_codes[level] = code);
            codes.iter_mut().for_each(|code| *code = new_codes[*code as usize]);
            *counts = levels.iter().map(|&level| counts[level]).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;

    #[test]
    fn an_id_leaves_every_row_in_the_order() {
        let ids = Table::from(Column::categories(0..50).unwrap());
        let mut order = canonical_order([&ids; 3], 50, &Monitor::default()).unwrap().order;
        order.sort_unstable();
        assert_eq!(order, Vec::from_iter(0..50));
    }
}
