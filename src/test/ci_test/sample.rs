//! The data in a canonical form, on which the order of rows, the names of levels and the roles of
//! x and y have left no trace. All later choices are made on this form.

use rayon::prelude::*;

use super::ids;
use super::side::FEW_LEVELS;
use crate::base::{Monitor, Result, Warning};
use crate::data::canonical::{break_ties, canonicalize};
use crate::data::repeats::repeated_rows;
use crate::data::variable::{Factor, Variable};
use crate::data::{Column, Table, Values};
use crate::numeric::chunks::{map_jobs, passes_per_task};
use crate::numeric::sort::NormalScores;
use crate::regress::strata::Strata;

pub(super) struct CanonicalSample {
    /// The columns of x and y with their positions, or of y and x if `swapped`. Constant ones are left out.
    pub sides: [Vec<(usize, Variable)>; 2],
    pub swapped: bool,
    pub given: Vec<Variable>,
    pub strata: Strata,
    /// The caller's row at each place.
    pub order: Vec<u32>,
    pub clusters: Option<Factor>,
    pub scores: NormalScores,
    pub warning: Option<Warning>,
}

impl CanonicalSample {
    pub fn new(tables: [&Table; 3], clusters: Option<&Column>, monitor: &Monitor) -> Result<Self> {
        let rows = tables[0].rows();
        // A label of its own for every row says nothing about any row.
        let is_id = |column: &Column| matches!(column.values(), &Values::Categories { levels, .. } if levels == rows);
        let mut positions = [0, 1, 2].map(|at| {
            let tells = |column: &Column| !column.is_constant() && (at == 2 || !is_id(column));
            Vec::from_iter(
                (0..tables[at].width()).filter(|&column| tells(&tables[at].columns()[column])),
            )
        });
        let of_table =
            |at: usize| positions[at].iter().map(move |&column| &tables[at].columns()[column]);
        let columns: Vec<&Column> = (0..3).flat_map(of_table).collect();
        let scores = NormalScores::new(rows);
        let read = |at: usize| monitor.check().map(|()| Variable::of(columns[at], &scores));
        let mut variables: Vec<Variable> =
            map_jobs(columns.len(), rows, read).into_iter().collect::<Result<_>>()?;
        // Rows of one cluster may well be equal.
        let may_repeat = clusters.is_none()
            && variables.iter().all(|variable| variable.distinct() < rows)
            && !tables.iter().flat_map(|table| table.columns()).any(is_id);
        let warning = may_repeat.then(|| repeated_rows(&columns)).flatten();

        let mut given = variables.split_off(positions[0].len() + positions[1].len());
        let y = variables.split_off(positions[0].len());
        let mut sides = [variables, y];
        given.extend(clusters.map(|clusters| Variable::Factor(Factor::of(clusters))));
        let swapped = canonicalize(&mut sides, &mut given, rows, monitor)?;
        if swapped {
            positions.swap(0, 1);
        }
        let mut clusters = clusters.and_then(|_| given.pop());
        // Any column that describes the clusters would look like their ids.
        if clusters.is_none() {
            ids::add_labels(&mut given, &sides, rows);
        }
        // The tests of large labels need to know the whole projection.
        let is_large = |variable: &Variable| matches!(variable, Variable::Factor(f) if f.counts.len() > FEW_LEVELS);
        let units = clusters.as_ref().map_or(rows, Variable::distinct);
        let (mut order, strata) =
            Strata::new(&given, [rows, units], !sides.iter().flatten().any(is_large));
        break_ties(
            &mut order,
            given.iter().chain(sides.iter().flatten()).chain(&clusters),
            monitor,
        )?;
        let variables: Vec<_> =
            given.iter_mut().chain(sides.iter_mut().flatten()).chain(&mut clusters).collect();
        (variables.into_par_iter().with_min_len(passes_per_task(rows)))
            .try_for_each(|variable| monitor.check().map(|()| variable.reorder(&order.order)))?;
        let clusters = clusters.and_then(|clusters| match clusters {
            Variable::Factor(factor) => Some(factor),
            Variable::Numeric(_) => None,
        });
        let sides = [0, 1]
            .map(|at| positions[at].iter().copied().zip(std::mem::take(&mut sides[at])).collect());
        Ok(Self {
            sides,
            swapped,
            strata: strata.reordered(&order.order),
            given,
            order: order.order,
            clusters,
            scores,
            warning,
        })
    }
}
