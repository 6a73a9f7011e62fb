//! Lists what a field might follow from, and works each out at a sample of nodes and steps.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::subject::{NOISE_SHARE, StandIn, Subject};
use crate::codec::field::formula::{
    Applied, Formula, FormulaGuide, Input, Operand, Operator, Reduction, Rows, Site, Term,
};
use crate::error::Result;
use crate::limits::{MAX_COMPONENTS, MAX_TERM_INPUTS};
use crate::series::Place;

const OPERATORS: [Operator; 15] = [
    Operator::Same,
    Operator::AtPositions,
    Operator::PointsToCells,
    Operator::CellsToPoints,
    Operator::CellsToPointsBySize,
    Operator::CellsToPointsByNearness,
    Operator::CellBehind,
    Operator::CentreGradient,
    Operator::LumpedGradient,
    Operator::CornerGradient,
    Operator::GaussGradient,
    Operator::FaceGradient,
    Operator::FaceStress,
    Operator::BetweenCells,
    Operator::AcrossFace,
];
/// These are only worth trying for a field that is zero somewhere.
const WALL_OPERATORS: [Operator; 3] = [
    Operator::WallPressure,
    Operator::WallStress,
    Operator::WallShear,
];
/// No wider field is taken apart.
const MOST_SINGLE_COMPONENTS: usize = 9;

/// The values at some lags in solver steps, each with its weight.
type Moments = &'static [(f64, f32)];
const NOW: Moments = &[(0.0, 1.0)];
/// The solver's step before, and two rates of change.
const NEARBY: [Moments; 3] = [
    &[(1.0, 1.0)],
    &[(0.0, 1.0), (1.0, -1.0)],
    &[(-1.0, 1.0), (1.0, -1.0)],
];

/// A term of a formula, but for its gain.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub operator: Operator,
    pub inputs: Vec<&'a Subject<'a>>,
    reductions: Vec<Reduction>,
    moments: Moments,
}

impl Candidate<'_> {
    pub const ONE: Self = Self {
        operator: Operator::One,
        inputs: Vec::new(),
        reductions: Vec::new(),
        moments: NOW,
    };

    /// Each has all the candidate's inputs, whose runs are yet to be counted.
    pub fn terms(&self, gain: f32) -> impl Iterator<Item = Term> {
        self.moments.iter().map(move |&(lag, weight)| Term {
            operator: self.operator,
            inputs: vec![Input::default(); self.inputs.len()],
            reductions: self.reductions.clone(),
            gain: gain * weight,
            lags: Vec::from_iter((lag != 0.0).then_some(lag)),
        })
    }
}

fn reductions(operator: Operator, given: usize) -> Vec<Vec<Reduction>> {
    use Reduction::{Component, Curl, Divergence, Magnitude, Q, SecondInvariant, Transposed};
    let mut chains = vec![vec![], vec![Curl, Magnitude]];
    chains.extend([Curl, Divergence, Q, SecondInvariant, Transposed].map(|only| vec![only]));
    if operator.components(given) > Some(1) {
        chains.push(vec![Magnitude]);
    }
    if operator == Operator::Same && (2..=MOST_SINGLE_COMPONENTS).contains(&given) {
        chains.extend((0..given).map(|component| vec![Component(component)]));
    }
    chains
}

/// The fields that can predict those of one track.
pub struct Neighbours<'a> {
    pub own: &'a [Subject<'a>],
    /// Those of the volume that the track lies on.
    pub volume: &'a [Subject<'a>],
    /// Those of each patch of that volume, or of the track if it is the volume.
    pub patches: Vec<&'a [Subject<'a>]>,
    pub is_a_patch: bool,
}

impl<'a> Neighbours<'a> {
    /// The `main` input, and those with its values on the boundary. They go by its name.
    fn inputs(&self, operator: Operator, main: &'a Subject) -> Vec<&'a Subject<'a>> {
        let namesake = |fields: &'a [Subject], place: Place| {
            fields.iter().find(|other| {
                let key = other.key;
                (&key.name, key.place, key.components)
                    == (&main.key.name, place, main.key.components)
            })
        };
        let is_on_volume = operator.crosses_meshes() || !self.is_a_patch;
        let patches = self.patches.iter().filter(|_| is_on_volume);
        let mut on_patches: Vec<_> = patches
            .filter_map(|own| namesake(own, Place::Cell))
            .collect();
        on_patches.truncate(MAX_TERM_INPUTS - 1);
        let boundary = match operator {
            Operator::GaussGradient if on_patches.is_empty() => {
                Vec::from_iter(namesake(self.own, Place::Point))
            }
            Operator::CellsToPointsByNearness
            | Operator::GaussGradient
            | Operator::FaceGradient
            | Operator::FaceStress => on_patches,
            _ => Vec::new(),
        };
        [vec![main], boundary].concat()
    }

    /// All that give as many components as one of the `targets` has. Those share their site.
    pub fn candidates(&self, targets: &[&Subject], has_zeros: bool) -> Vec<Candidate<'a>> {
        let to_cells = targets[0].site.is_cells();
        let for_walls = WALL_OPERATORS.into_iter().filter(|_| has_zeros);
        let mut candidates = Vec::new();
        for operator in OPERATORS.into_iter().chain(for_walls) {
            let sources = if operator.crosses_meshes() {
                self.volume
            } else {
                self.own
            };
            for main in sources
                .iter()
                .filter(|main| operator.maps(main.site.is_cells(), to_cells))
            {
                let given = main.key.components;
                let plain = reductions(operator, given)
                    .into_iter()
                    .map(|chain| (chain, NOW));
                let nearby = NEARBY.map(|moments| (Vec::new(), moments));
                let nearby = nearby.into_iter().filter(|_| operator == Operator::Same);
                for (reductions, moments) in plain.chain(nearby) {
                    let candidate = Candidate {
                        operator,
                        inputs: self.inputs(operator, main),
                        reductions,
                        moments,
                    };
                    let suits = |target: &&Subject| candidate.suits(target);
                    if given <= MAX_COMPONENTS && targets.iter().any(suits) {
                        candidates.push(candidate);
                    }
                }
            }
        }
        candidates
    }
}

impl Candidate<'_> {
    fn components(&self) -> Option<usize> {
        let given = self.inputs.first().map_or(1, |main| main.key.components);
        self.terms(1.0).next()?.components(given)
    }

    pub fn suits(&self, target: &Subject) -> bool {
        let can_predict = |input: &&Subject| {
            input.id != target.id && (!input.is_sparse || input.numbers == target.numbers)
        };
        self.components() == Some(target.key.components) && self.inputs.iter().all(can_predict)
    }
}

/// An operator, and its inputs' tracks and places.
type Setting = (Operator, Vec<(usize, bool)>);

/// An operator, and its rows for a probe's nodes.
type Prepared = (Arc<Applied>, Arc<Rows>);

/// Works candidates out at some nodes and steps of one site.
pub struct Probe<'a> {
    site: Site,
    pub nodes: Vec<u32>,
    pub numbers: Vec<i64>,
    /// All the steps that wait.
    waiting: &'a [i64],
    operators: HashMap<Setting, Option<Prepared>>,
}

fn setting(candidate: &Candidate) -> Setting {
    let site = |input: &&Subject| (input.id.track, input.site.is_cells());
    (
        candidate.operator,
        candidate.inputs.iter().map(site).collect(),
    )
}

impl<'a> Probe<'a> {
    pub fn new(
        site: Site,
        nodes: Vec<u32>,
        numbers: Vec<i64>,
        waiting: &'a [i64],
        candidates: &[Candidate],
    ) -> Self {
        let prepare = |candidate: &Candidate| {
            let inputs = Vec::from_iter(candidate.inputs.iter().map(|input| input.site.clone()));
            let applied = Applied::new(candidate.operator, &site, &inputs)?;
            let rows = applied.rows(&nodes);
            Some((Arc::new(applied), Arc::new(rows)))
        };
        let distinct = Vec::from_iter(candidates.iter().unique_by(|own| setting(own)));
        let operators = distinct.par_iter().map(|own| (setting(own), prepare(own)));
        Self {
            operators: operators.collect(),
            site,
            nodes,
            numbers,
            waiting,
        }
    }

    /// By node, component and step. None if its operator does not suit its meshes.
    pub fn values(&self, candidate: &Candidate, is_noisy: bool) -> Result<Option<Vec<f64>>> {
        let (Some((applied, rows)), Some(components)) =
            (&self.operators[&setting(candidate)], candidate.components())
        else {
            return Ok(None);
        };
        let terms: Vec<_> = candidate.terms(1.0).collect();
        let count = terms.len();
        let supply = StandIn {
            inputs: candidate.inputs.repeat(count),
            numbers: self.waiting,
            noise: if is_noisy { NOISE_SHARE } else { 0.0 },
        };
        let target = Operand {
            // Moved points are compared by how far they have moved.
            site: Site {
                place: if self.site.is_cells() {
                    Place::Cell
                } else {
                    Place::Point
                },
                ..self.site.clone()
            },
            components,
            numbers: self.numbers.clone(),
        };
        let inputs = supply
            .inputs
            .iter()
            .map(|input| input.operand(self.waiting));
        let operators = vec![applied.clone(); count];
        let guide = FormulaGuide::of_applied(
            Formula {
                terms,
                trusts: Vec::new(),
            },
            target,
            inputs.collect(),
            operators,
        );
        let rows = vec![rows.clone(); count];
        let mut histories = guide.predict(&self.nodes, &rows, 0..self.numbers.len(), &supply)?;
        let mut values = Vec::new();
        for (node, component) in (0..self.nodes.len()).cartesian_product(0..components) {
            values.extend(
                histories
                    .history_mut(node, component)
                    .iter()
                    .map(|&x| f64::from(x)),
            );
        }
        Ok(Some(values))
    }
}
