//! Telling copied rows from the repeats that discrete or rounded data has by chance.
//!
//! There are two kinds of evidence. In a table that was given twice, every row comes an even number
//! of times, which sampling never brings about. And rows that repeat by chance have about as many
//! near misses, which a resampled or badly joined table lacks.

use rayon::prelude::*;

use super::Column;
use crate::base::Warning;
use crate::numeric::sort::{Sorted, pairs};

/// A row that is commoner than this is an atom of the distribution, not a copy.
const MOST_COPIES: usize = 10;
/// Fewer atoms, such as one row of zeros, say nothing about the chances of the other rows.
const FEWEST_ATOMS: usize = 5;
/// With fewer different rows, any pattern of repeats may be chance.
const FEWEST_DISTINCT: usize = 20;
/// A rule holds for nearly all rows if it fails for at most one in this many.
const NEARLY: usize = 20;
/// Rows that come more often than this on average are classes, if one discrete column names them.
const MOST_TIMES_GIVEN: usize = 3;
/// Repeats in columns that each have ties are copies only if they hit one row in this many.
const COMMON: usize = 6;
/// Along another column, an unrelated one turns at every second step or so. A curve takes longer.
const STEPS_PER_TURN: usize = 5;

/// Warns if whole rows repeat in a way that chance does not explain.
///
/// This costs one sort unless rows do repeat. Skip it when a column is known to have no ties.
pub(crate) fn repeated_rows(columns: &[&Column]) -> Option<Warning> {
    let whole = Sorted::lexicographic(columns.iter().copied())?;
    let (rows, distinct) = (whole.len(), whole.distinct());
    let (count, fewest) = (rows - distinct, (rows / 100).max(3));
    let few_fold = || whole.ties.iter().filter(|run| run.len() <= MOST_COPIES);
    let is_multiple = [2, 3, 5, 7].into_iter().any(|times| {
        let multiples = whole.ties.iter().filter(|run| run.len() % times == 0).count();
        distinct - multiples <= distinct / NEARLY
    });
    let has_few_fold = few_fold().count() >= fewest && distinct >= rows / MOST_COPIES;
    if distinct < FEWEST_DISTINCT || !(is_multiple || has_few_fold) {
        return None;
    }
    let table = Distinct::new(columns, &whole, few_fold().count())?;
    let is_frequent = rows > MOST_TIMES_GIVEN * distinct;
    if is_frequent && table.variables.iter().any(|v| table.is_key(v)) || table.is_coded(is_frequent)
    {
        return None;
    }
    // Discrete rows whose chances differ widely, as two raters' answers do, repeat with few near misses.
    let atoms = || whole.ties.iter().map(|run| run.len()).filter(|&size| size > MOST_COPIES);
    let is_uneven = atoms().count() >= FEWEST_ATOMS
        && COMMON * atoms().sum::<usize>() > rows
        && table.variables.iter().all(ColumnProfile::is_discrete);
    let is_copied = if is_multiple {
        !table.is_design(&whole)
    } else {
        !is_uneven && table.lacks_near_misses()
    };
    let row = |position: u32| whole.order[position as usize] as usize;
    let named = whole.ties.iter().filter(|run| is_multiple || run.len() <= MOST_COPIES);
    let (copy, original) = named.map(|run| (row(run.start + 1), row(run.start))).min()?;
    is_copied.then_some(Warning::RepeatedRows { count, copy, original })
}

/// The table with each of its rows once.
struct Distinct {
    /// Those that vary, with the fewest values first.
    variables: Vec<ColumnProfile>,
    rows: usize,
    /// How many of these rows came a few times, and how many came more than once.
    few_fold: usize,
    repeated: usize,
}

impl Distinct {
    fn new(columns: &[&Column], whole: &Sorted, few_fold: usize) -> Option<Self> {
        let rows: Vec<u32> = whole.runs().map(|run| whole.order[run.start]).collect();
        let variables = columns.par_iter().map(|column| ColumnProfile::new(column, &rows));
        let mut variables: Vec<ColumnProfile> = variables.collect::<Option<_>>()?;
        variables.retain(|variable| variable.distinct > 1);
        variables.sort_by_key(|variable| variable.distinct);
        Some(Self { variables, rows: rows.len(), few_fold, repeated: whole.ties.len() })
    }

    /// Whether so many groups leave too few different rows together to matter.
    fn is_told_apart(&self, groups: usize) -> bool {
        self.rows - groups <= self.few_fold / NEARLY
    }

    /// Whether this is a discrete column that determines the others, so that its ties repeat rows.
    fn is_key(&self, variable: &ColumnProfile) -> bool {
        variable.is_discrete() && self.is_told_apart(variable.distinct)
    }

    /// Whether whole numbers on no grid, such as postcodes, determine the other columns, and those
    /// have few values. If each row `is_frequent`, they may have many.
    fn is_coded(&self, is_frequent: bool) -> bool {
        self.variables.split_last().is_some_and(|(code, others)| {
            let is_class =
                |other: &ColumnProfile| !other.is_fine() || is_frequent && other.is_discrete();
            code.is_whole && self.is_told_apart(code.distinct) && others.iter().all(is_class)
        })
    }

    /// Whether equal counts come from a balanced design: of one discrete column and a function of
    /// it, or of crossed factors.
    fn is_design(&self, whole: &Sorted) -> bool {
        // A year with its temperature, each twice, is a copy. An age with its square is not.
        let fine: Vec<_> = self.variables.iter().filter(|variable| variable.is_fine()).collect();
        let is_keyed = self.variables.iter().any(|v| self.is_key(v)) && self.is_one_curve(&fine);
        let cells: f64 = self.variables.iter().map(|variable| variable.distinct as f64).product();
        let is_crossed = cells <= 2.0 * self.rows as f64
            && whole.ties.iter().all(|run| run.len() * self.rows <= 2 * whole.len());
        self.variables.iter().all(ColumnProfile::is_discrete) && (is_keyed || is_crossed)
    }

    fn lacks_near_misses(&self) -> bool {
        let (keys, others): (Vec<_>, Vec<_>) = self.variables.iter().partition(|v| self.is_key(v));
        // Ages drawn often enough to leave few holes in their range must also repeat often. Years
        // that leave no holes but seldom repeat are an index, with some rows copied.
        let is_drawn = |key: &&ColumnProfile| {
            key.is_label || 4.0 * self.repeated as f64 > key.evenness * self.rows as f64
        };
        // Beside several measurements a key is a row's id, as a patient's is beside height and weight.
        if keys.iter().any(is_drawn) && others.iter().filter(|v| !v.is_discrete()).count() < 2 {
            return false;
        }
        // Once some columns tell the rows apart, the rest may be functions of them and say nothing.
        let mut groups = Sorted::all_tied(self.rows);
        for variable in others.iter().filter(|variable| variable.is_fine()) {
            let before = groups.clone();
            groups.refine(&variable.places);
            if self.is_told_apart(groups.distinct()) {
                // Generous, as the count of near misses is itself random, and dependence hides some.
                let expected = variable.chance_repeats(&before, &groups);
                // Within groups, values may lie on grids of their own, which hides the near misses.
                let is_common = before.distinct() == 1 || COMMON * self.few_fold >= self.rows;
                return self.few_fold as f64 > 2.0 + 4.0 * (expected + expected.sqrt())
                    && is_common
                    && !self.is_one_curve(&others);
            }
        }
        false
    }

    /// Whether these follow the finest column with few turns, as a price and its logarithm do.
    /// Round prices then repeat whole rows, and dropping those would change nothing.
    fn is_one_curve(&self, variables: &[&ColumnProfile]) -> bool {
        let Some(finest) = self.variables.last() else { return true };
        let order = Sorted::new(&finest.places).order;
        variables.iter().all(|variable| {
            let place = |row: u32| variable.places[row as usize];
            let steps = order.windows(2).map(|pair| place(pair[0]).cmp(&place(pair[1])));
            let mut directions: Vec<_> = steps.filter(|step| step.is_ne()).collect();
            directions.dedup();
            directions.len() <= 1 + self.rows / STEPS_PER_TURN
        })
    }
}

/// One column of the different rows.
struct ColumnProfile {
    /// Each row's place among the values. Places differ by 1 only for neighbours on a grid.
    places: Vec<u32>,
    distinct: usize,
    is_label: bool,
    is_whole: bool,
    /// The share of the gaps between values that are within a tenth of the next gap.
    evenness: f64,
    /// The chance that two rows agree.
    agreement: f64,
}

impl ColumnProfile {
    fn new(column: &Column, rows: &[u32]) -> Option<Self> {
        let column = column.select(rows).ok()?;
        let (sorted, values) = (Sorted::of(&column), column.shifted_floats());
        let levels: Vec<f64> =
            sorted.runs().map(|run| values[sorted.order[run.start] as usize]).collect();
        let gaps: Vec<f64> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let even = gaps.windows(2).filter(|pair| (pair[1] - pair[0]).abs() <= 0.1 * pair[1]);
        let evenness =
            if gaps.len() < 2 { 1.0 } else { even.count() as f64 / (gaps.len() - 1) as f64 };
        let mut variable = Self {
            places: vec![0; rows.len()],
            distinct: levels.len(),
            is_label: column.is_categorical(),
            is_whole: levels.iter().all(|level| level.fract() == 0.0),
            evenness,
            agreement: sorted.tied_pairs() / pairs(rows.len()),
        };
        let (step, mut place) = (gaps.iter().copied().fold(f64::INFINITY, f64::min), 0);
        for (run, gap) in sorted.runs().skip(1).zip(gaps) {
            place += if variable.is_discrete() || gap < 1.5 * step { 1 } else { 2 };
            sorted.order[run].iter().for_each(|&row| variable.places[row as usize] = place);
        }
        Some(variable)
    }

    /// Whether it holds labels, fills a grid, or has each value in several different rows.
    fn is_discrete(&self) -> bool {
        /// Continuous values have 0.05.
        const EVENNESS_OF_A_GRID: f64 = 0.25;
        self.is_label
            || self.evenness > EVENNESS_OF_A_GRID
            || 3 * self.distinct <= self.places.len()
    }

    /// Whether it has values enough for neighbouring ones to be about equally likely.
    fn is_fine(&self) -> bool {
        self.agreement < 0.1
    }

    /// The rows that chance would repeat, where this column has refined `before` into `after`.
    ///
    /// Two rows are half as likely to agree as to be one step apart, unless values are heaped.
    fn chance_repeats(&self, before: &Sorted, after: &Sorted) -> f64 {
        let place = |row: u32| self.places[row as usize];
        let groups =
            before.ties.iter().map(|run| &after.order[run.start as usize..run.end as usize]);
        let neighbours = groups.flat_map(|rows| rows.windows(2));
        let near_misses = neighbours.filter(|pair| place(pair[1]) - place(pair[0]) == 1).count();
        (near_misses as f64 / 2.0).max(before.tied_pairs() * self.agreement)
    }
}
