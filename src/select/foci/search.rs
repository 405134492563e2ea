//! Greedy steps.

use rayon::prelude::*;

use crate::base::{Monitor, Result};
use crate::data::canonical::canonical_order;
use crate::data::clusters::Clusters;
use crate::data::scale::Axis;
use crate::data::schema::Schema;
use crate::data::{Column, Scale, Table};
use crate::measure::Problem;
use crate::neighbors::{Graph, Points, Ties};
use crate::numeric::chunks::Columns;
use crate::numeric::sort::Sorted;
use crate::regress::TrainingSet;

/// A feature, and the loss once it has joined those before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub feature: usize,
    pub loss: f64,
}

pub(super) fn features(path: &[Step]) -> Vec<usize> {
    path.iter().map(|step| step.feature).collect()
}

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub x: &'a Table,
    pub y: &'a Column,
    pub problem: &'a Problem,
    pub k: usize,
    pub scale: Scale,
    pub monitor: &'a Monitor,
}

impl Search<'_> {
    pub fn graph(&self, features: &[usize]) -> Result<Graph> {
        self.graph_of(features.iter().map(|&at| &self.problem.x[at]))
    }

    /// The graph of the `others`, and of their fit to the ranks of an ordered `feature`.
    pub fn graph_with_fit(&self, others: &[usize], feature: usize) -> Result<Graph> {
        let (rows, column, monitor) =
            (self.y.len(), &self.x.columns()[feature], self.monitor.quiet());
        let table = self.x.pick(others)?;
        let order =
            canonical_order([&table, &column.clone().into(), &Table::default()], rows, &monitor)?
                .order;
        let (table, clusters) = (table.select(&order)?, Clusters::independent(rows));
        let target = match self.scale {
            Scale::Rank => Sorted::of(column).scores(|start, end| f64::from(start + end)),
            _ => column.shifted_floats().into_owned(),
        };
        let training =
            TrainingSet::new(&Schema::of(&table).code_original(&table), &clusters, &monitor)?;
        let fit = training.fitted(&training.fit(&Columns::single(target).select(&order))?)?;
        let fit = Table::from(Column::real(fit.unselect(&order).column(0))?);
        let axes = Axis::all(&fit, "x", self.scale, &monitor)?;
        self.graph_of(others.iter().map(|&at| &self.problem.x[at]).chain(&axes))
    }

    fn graph_of<'b>(&self, axes: impl Iterator<Item = &'b Axis>) -> Result<Graph> {
        Graph::new(
            &Points::new(self.y.len(), axes),
            &[self.k],
            Ties::Average,
            &self.monitor.quiet(),
        )
    }

    pub fn loss(&self, features: &[usize]) -> Result<f64> {
        Ok(self.problem.response.loss(&self.graph(features)?).value())
    }

    fn loss_after(&self, path: &[Step]) -> f64 {
        path.last().map_or(self.problem.response.baseline, |step| step.loss)
    }

    /// The features that are neither `taken` nor constant.
    pub fn candidates(&self, taken: &[usize]) -> Vec<usize> {
        let varies = |feature: usize| !self.x.columns()[feature].is_constant();
        (0..self.x.width()).filter(|feature| varies(*feature) && !taken.contains(feature)).collect()
    }

    /// The loss with each group of features added to `selected`, best first. Ties keep their order.
    pub fn rank<G: AsRef<[usize]> + Send>(
        &self,
        selected: &[usize],
        groups: Vec<G>,
    ) -> Result<Vec<(G, f64)>> {
        self.monitor.expect(groups.len());
        let score = |group: G| {
            let loss = self.loss(&[selected, group.as_ref()].concat())?;
            self.monitor.advance(1).map(|()| (group, loss))
        };
        let mut ranked =
            groups.into_par_iter().with_max_len(4).map(score).collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(ranked)
    }

    /// Adds the best feature again and again. If it ends for want of a gain, it returns the steps
    /// that it declined, best first.
    pub fn advance(
        &self,
        path: &mut Vec<Step>,
        barred: &[usize],
        most: usize,
        needs_gain: bool,
    ) -> Result<Vec<Step>> {
        while path.len() < most {
            let selected = features(path);
            let singles = self
                .candidates(&[&selected, barred].concat())
                .into_iter()
                .map(|feature| [feature])
                .collect();
            let ranked = self.rank(&selected, singles)?.into_iter();
            let steps: Vec<Step> = ranked.map(|([feature], loss)| Step { feature, loss }).collect();
            match steps.first() {
                Some(&best) if !needs_gain || best.loss < self.loss_after(path) => path.push(best),
                _ => return Ok(steps),
            }
        }
        Ok(Vec::new())
    }

    /// The path through `features`, in this order.
    pub fn path(&self, features: &[usize]) -> Result<Vec<Step>> {
        let step =
            |at: usize| Ok(Step { feature: features[at], loss: self.loss(&features[..=at])? });
        (0..features.len()).into_par_iter().map(step).collect()
    }
}
