//! All the tests of three complete tables, and merging them into a result.

use super::clustered::FEWEST_CLUSTERS;
use super::combine::{self, Part};
use super::features::Features;
use super::profile::ResidualPair;
use super::sample::CanonicalSample;
use super::side::Side;
use super::{CiTestResult, Dependence, global, labels, local, partial, residuals};
use crate::base::error::{require, require_rows};
use crate::base::memory::require_memory;
use crate::base::parallel::join;
use crate::base::{Monitor, Result, Warning};
use crate::data::clusters::Clusters;
use crate::data::variable::{Factor, Variable};
use crate::data::{Column, Table, gather, unselect};
use crate::infer::{Correlation, cauchy_tail};
use crate::numeric::special::{normal_quantile, normal_tail};
use crate::regress::Aim;
use crate::regress::basis::Basis;
use crate::regress::strata::Strata;

/// The rows needed with nothing to condition on.
pub(super) const FEWEST_ROWS: usize = 20;
const NO_EVIDENCE: f64 = 0.01;
/// Where neighbours see nothing, the bias may be this many times what is allowed for, up to a correlation of
/// `WORST_CORRELATION` (`maximum of 80`). Allowing for that much would leave no power when `given` acts through
/// many smooth curves, so it only brings a warning.
const AT_WORST: f64 = 6.0;
const WORST_CORRELATION: f64 = 0.4;

/// x and y as they were passed, and the numbers in them of the rows under test.
#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub sides: [&'a Table; 2],
    pub rows: &'a [u32],
}

/// The tests that were made, before they are merged.
pub(super) struct Findings {
    parts: Vec<Part>,
    /// Whether their kinds have x and y exchanged.
    swapped: bool,
    has_clusters: bool,
    /// The factor by which a far larger allowance for the fits' errors would shrink a z-score.
    fragility: f64,
    effect_size: f64,
    basis_size: usize,
    rows: usize,
    pub correlation: Option<Correlation>,
    pub pair: Option<ResidualPair>,
    pub warnings: Vec<Warning>,
}

impl Findings {
    /// Only for a `caller` does it also describe the dependence.
    pub fn new(
        tables @ [x, y, given]: [&Table; 3],
        clusters: Option<&Column>,
        caller: Option<Caller>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let rows = x.rows();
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
        let mut basis = start_basis(given, &strata, labelled.as_ref(), monitor)?;
        let clusters = labelled.as_ref().map_or(Clusters::independent(rows), Clusters::of_factor);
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
        let blindness = leftover.as_ref().map_or(0.0, |leftover| leftover.blindness);
        let mut features = Features::new(&sides, &mut basis, blindness)?;
        monitor.advance(3)?;

        let by_level = labels::test(&labels, &features, &basis)?;
        let (effect_size, strongest) = features.strongest_pair();
        let pair = caller.zip(strongest).map(|(caller, pair)| {
            ResidualPair::new(pair, &features, &order, caller.rows, &clusters)
        });
        let (correction, doubt) =
            leftover.as_ref().map_or((None, 0.0), |leftover| leftover.assess(&features, &clusters));
        let doubt = doubt + features.fit_error.powi(2);
        features.allow_for(correction.as_ref(), doubt);
        let (local, global) = join(
            // Either test reads each row several times.
            5 * rows,
            || local::test(&features, &basis),
            || global::test(&features, &basis, &clusters, by_level.is_confounded),
        );
        let mut parts = [global?, local?, by_level.parts].concat();
        combine::cap(&mut parts, doubt);
        monitor.advance(1)?;

        // Repeated rows make `given` seem to determine both sides, so only they are named.
        let warnings = warning.or(features.warning.take()).into_iter().collect();
        let basis_size = basis.size();
        let worst = AT_WORST * blindness * features.fit_error;
        let mut findings = Self {
            parts,
            swapped,
            has_clusters: labelled.is_some(),
            fragility: (worst / (1.0 + doubt).sqrt()).hypot(1.0),
            effect_size,
            basis_size,
            rows,
            correlation: None,
            pair: None,
            warnings,
        };
        // Only a dependence can prove that such a side has noise.
        if features.seems_determined && findings.result().pvalue > NO_EVIDENCE {
            return Ok(Self { parts: Vec::new(), effect_size: 0.0, ..findings });
        }
        if let Some((Caller { sides: mut columns, rows }, mut pair)) = caller.zip(pair) {
            if let Some(residuals) = partial::residuals(&sides, &basis)? {
                columns.rotate_left(swapped.into());
                let caller = (columns, &gather(rows, &order)[..]);
                findings.correlation = partial::estimate(
                    &residuals,
                    caller,
                    correction.as_ref(),
                    &features,
                    &clusters,
                )?;
                pair.unranked = Some(residuals.map(|values| unselect(&values, &order)));
            }
            findings.pair = Some(if swapped { pair.swapped() } else { pair });
        }
        Ok(findings)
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
        self.fragility = self.fragility.max(other.fragility);
        self.effect_size = self.effect_size.max(other.effect_size);
        self.basis_size = self.basis_size.max(other.basis_size);
        if self.warnings.is_empty() {
            self.warnings = other.warnings;
        }
    }

    /// The result, without a profile.
    pub fn result(&self) -> CiTestResult {
        let evidence = combine::by_kind(&self.parts, self.has_clusters);
        let statistic = evidence.iter().fold(0.0, |total, evidence| total + evidence.share);
        let oriented = |kind: Dependence| if self.swapped { kind.mirrored() } else { kind };
        let strongest = evidence.iter().max_by(|a, b| a.share.total_cmp(&b.share));
        let mut components: Vec<_> = (evidence.iter())
            .map(|evidence| (oriented(evidence.kind), cauchy_tail(evidence.statistic)))
            .collect();
        components.sort_by_key(|component| component.0 as u8);
        let pvalue = strongest.map_or(1.0, |_| cauchy_tail(statistic));
        let mut warnings = self.warnings.clone();
        warnings.extend(self.is_fragile(pvalue).then_some(Warning::MayBeConfounded));
        CiTestResult {
            statistic,
            pvalue,
            kind: strongest.map(|evidence| oriented(evidence.kind)),
            components,
            effect_size: self.effect_size,
            partial_correlation: self.correlation,
            profile: None,
            basis_size: self.basis_size,
            n: self.rows,
            warnings,
        }
    }

    /// Whether a p-value is significant, but far from it at worst.
    fn is_fragile(&self, pvalue: f64) -> bool {
        pvalue <= 0.05
            && self.effect_size < WORST_CORRELATION
            && 2.0 * normal_tail(normal_quantile(pvalue / 2.0).abs() / self.fragility) > 0.15
    }
}

/// Refuses a `given` whose linear terms and levels would leave too few rows, and too few clusters.
fn start_basis<'a>(
    given: Vec<Variable>,
    strata: &'a Strata,
    clusters: Option<&'a Factor>,
    monitor: &'a Monitor,
) -> Result<Basis<'a>> {
    let cells = match strata.means() {
        1 => String::new(),
        count => format!(", whose levels make {count} groups,"),
    };
    let plural = if given.len() == 1 { "" } else { "s" };
    let purpose = format!("ci_test with {} column{plural} in given{cells}", given.len());
    require_rows(&purpose, strata.rows(), Basis::fewest_rows(&given, strata))?;
    let count = clusters.map_or(strata.rows(), |clusters| clusters.counts.len());
    require!(
        count >= FEWEST_CLUSTERS,
        "ci_test needs at least {FEWEST_CLUSTERS} clusters but has {count}; if they only shift x and y, \
         pass them in given"
    );
    let mut basis = Basis::new(given, strata, Aim::Test, monitor);
    basis.clusters = clusters;
    require_memory(&purpose, basis.bytes())?;
    Ok(basis)
}
