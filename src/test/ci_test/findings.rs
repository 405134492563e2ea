//! All the tests of three complete tables, and merging them into a result.

use super::clustered::FEWEST_CLUSTERS;
use super::combine::{self, Part};
use super::features::Features;
use super::partial::{correlate, direction, signed_column};
use super::profile::ResidualPair;
use super::sample::CanonicalSample;
use super::side::Side;
use super::{CiTestResult, Dependence, global, labels, local, residuals};
use crate::base::error::{require, require_rows};
use crate::base::memory::require_memory;
use crate::base::parallel::join;
use crate::base::{Monitor, Result, Warning};
use crate::data::clusters::Clusters;
use crate::data::variable::Variable;
use crate::data::{Column, Table, gather, unselect};
use crate::infer::{Correlation, cauchy_tail};
use crate::regress::basis::{Aim, Basis};
use crate::regress::strata::Strata;

/// The rows needed with nothing to condition on.
pub(super) const FEWEST_ROWS: usize = 20;
const NO_EVIDENCE: f64 = 0.01;

/// The tests that were made, before they are merged.
pub(super) struct Findings {
    parts: Vec<Part>,
    /// Whether their kinds have x and y exchanged.
    swapped: bool,
    effect_size: f64,
    basis_size: usize,
    rows: usize,
    pub correlation: Option<Correlation>,
    pub pair: Option<ResidualPair>,
    pub warnings: Vec<Warning>,
}

impl Findings {
    /// `callers` are x and y as they were passed, in which these rows have these `numbers`.
    pub fn new(
        tables @ [x, y, given]: [&Table; 3],
        clusters: Option<&Column>,
        (callers, numbers): ([&Table; 2], &[u32]),
        monitor: &Monitor,
    ) -> Result<Self> {
        let rows = numbers.len();
        // The basis says how many rows it needs, but cannot be started on fewer than two.
        if rows < 2 {
            require_rows("ci_test", rows, FEWEST_ROWS + 2 * given.width())?;
        }
        let bytes_per_row = 700 + 36 * given.width() + 100 * (x.width() + y.width());
        require_memory("ci_test", rows as f64 * bytes_per_row as f64)?;

        let CanonicalSample {
            sides,
            swapped,
            given,
            strata,
            order,
            clusters: labelled,
            scores,
            warning,
        } = CanonicalSample::new(tables, clusters, monitor)?;
        let is_conditional = !given.is_empty();
        let mut basis = start_basis(given, &strata, monitor)?;
        basis.clusters = labelled.as_ref();
        let clusters = labelled.as_ref().map_or(Clusters::independent(rows), Clusters::of_factor);
        require!(
            clusters.count() >= FEWEST_CLUSTERS,
            "ci_test needs at least {FEWEST_CLUSTERS} clusters but has {}; if they only shift x and y, \
             pass them in given",
            clusters.count()
        );
        let mut sides = sides.map(Side::new);
        monitor.advance(1)?;
        let leftover = match is_conditional {
            true => residuals::standardize(&mut sides, &mut basis, &scores, &clusters)?,
            false => None,
        };
        monitor.advance(5)?;
        let labels = sides.each_ref().map(labels::with_many_levels);
        for label in labels.iter().flatten() {
            basis.offer_discriminants(&label.factor)?;
        }
        let mut features = Features::new(sides, &mut basis)?;
        monitor.advance(3)?;
        // The laws of the tests by level and by cell are for independent rows.
        let is_independent = labelled.is_none();
        let by_level =
            if is_independent { labels::test(&labels, &features, &basis)? } else { Vec::new() };
        let (mut effect_size, mut strongest) = features.strongest_pair();
        let (correction, doubt) =
            leftover.as_ref().map_or((None, 0.0), |leftover| leftover.assess(&features));
        let mut plain = strongest
            .map(|pair| pair.map(|feature| features.values.column(feature.position).to_vec()));
        features.allow_for(correction.as_ref(), doubt + features.fit_error.powi(2));
        let (local, global) = join(
            // Either test reads each row several times.
            5 * rows,
            || if is_independent { local::test(&features, &basis) } else { Ok(Vec::new()) },
            || global::test(&features, &basis, &clusters),
        );
        let mut parts = [global?, local?, by_level].concat();
        // Only a dependence can prove that such a side has noise.
        if features.seems_determined
            && cauchy_tail(combine::statistic(&combine::by_kind(&parts))) > NO_EVIDENCE
        {
            (effect_size, strongest, plain) = (0.0, None, None);
            parts.clear();
        }

        let mut correlation = None;
        if let ([Some(x), Some(y)], Some(residuals), Some(_)) =
            (callers.map(signed_column), &features.residuals, &plain)
        {
            let mut found = correlate(residuals, correction.as_ref(), &features, &clusters)?;
            let rows = gather(numbers, &order);
            for (side, residuals) in residuals.iter().enumerate() {
                found.value *= direction([x, y][side ^ usize::from(swapped)], &rows, residuals);
            }
            correlation = Some(found);
        }
        let pair = strongest.zip(plain).map(|(features, values)| {
            let (mut columns, mut values) = (
                features.map(|feature| feature.source),
                values.map(|values| unselect(&values, &order)),
            );
            if swapped {
                columns.swap(0, 1);
                values.swap(0, 1);
            }
            let clusters = clusters.codes().map(|codes| unselect(codes, &order));
            ResidualPair { columns, values, rows: numbers.to_vec(), clusters }
        });
        monitor.advance(1)?;
        // Repeated rows make `given` seem to determine both sides, so only they are named.
        let warnings = warning.or(features.warning).into_iter().collect();
        Ok(Self {
            parts,
            swapped,
            effect_size,
            basis_size: basis.size(),
            rows,
            correlation,
            pair,
            warnings,
        })
    }

    /// Takes in the tests of some other rows, which are of the columns at these `positions` if any.
    pub fn add(&mut self, other: Self, positions: [Option<usize>; 2]) {
        let is_mirrored = self.swapped != other.swapped;
        let align = |part: Part| Part {
            kind: if is_mirrored { part.kind.mirrored() } else { part.kind },
            ..part
        };
        let least = |parts: &[Part]| parts.iter().map(|part| part.pvalue).fold(2.0, f64::min);
        if let Some(mut pair) = other.pair.filter(|_| least(&other.parts) < least(&self.parts)) {
            pair.columns = [0, 1].map(|side| positions[side].unwrap_or(pair.columns[side]));
            self.pair = Some(pair);
        }
        self.parts.extend(other.parts.into_iter().map(align));
        self.effect_size = self.effect_size.max(other.effect_size);
        self.basis_size = self.basis_size.max(other.basis_size);
        if self.warnings.is_empty() {
            self.warnings = other.warnings;
        }
    }

    /// The result, without a profile.
    pub fn result(&self) -> CiTestResult {
        let evidence = combine::by_kind(&self.parts);
        let statistic = combine::statistic(&evidence);
        let oriented = |kind: Dependence| if self.swapped { kind.mirrored() } else { kind };
        let strongest = evidence.iter().max_by(|a, b| a.share.total_cmp(&b.share));
        let mut components: Vec<_> = (evidence.iter())
            .map(|evidence| (oriented(evidence.kind), cauchy_tail(evidence.statistic)))
            .collect();
        components.sort_by_key(|component| component.0 as u8);
        CiTestResult {
            statistic,
            pvalue: strongest.map_or(1.0, |_| cauchy_tail(statistic)),
            kind: strongest.map(|evidence| oriented(evidence.kind)),
            components,
            effect_size: self.effect_size,
            partial_correlation: self.correlation,
            profile: None,
            basis_size: self.basis_size,
            n: self.rows,
            warnings: self.warnings.clone(),
        }
    }
}

/// Refuses a `given` whose linear terms and levels would leave too few rows.
fn start_basis<'a>(
    given: Vec<Variable>,
    strata: &'a Strata,
    monitor: &'a Monitor,
) -> Result<Basis<'a>> {
    let cells = match strata.means() {
        1 => String::new(),
        count => format!(", whose levels make {count} groups,"),
    };
    let plural = if given.len() == 1 { "" } else { "s" };
    let purpose = format!("ci_test with {} column{plural} in given{cells}", given.len());
    require_rows(&purpose, strata.rows(), Basis::fewest_rows(&given, strata))?;
    let basis = Basis::new(given, strata, Aim::Test, monitor);
    require_memory(&purpose, basis.bytes())?;
    Ok(basis)
}
