//! A formula made ready to predict with.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::operators::{Applied, Site};
use super::rows::Rows;
use super::terms::{Formula, Operator, Term};
use super::timing::Taps;
use crate::codec::field::histories::Histories;
use crate::error::{Result, error};
use crate::limits::MAX_COMPONENTS;
use crate::numeric::{Lanes, vectorised};
use crate::series::{Array, Place};

/// A field as a formula sees it: the guided one, or an input.
#[derive(Clone)]
pub struct Operand {
    pub site: Site,
    pub components: usize,
    /// Of its steps, ascending.
    pub numbers: Vec<i64>,
}

/// Gives the values of a formula's inputs, which are counted through all its terms.
pub trait Supply: Sync {
    /// The tuples at `nodes`, for each of some places among the input's steps.
    fn tuples(&self, input: usize, places: &[usize], nodes: &[u32]) -> Result<Vec<Array>>;
}

#[derive(Clone)]
pub struct FormulaGuide {
    pub formula: Formula,
    target: Operand,
    inputs: Vec<Operand>,
    /// By term.
    operators: Vec<Arc<Applied>>,
}

impl Term {
    /// The components that come of so many, if it can take them.
    pub fn components(&self, given: usize) -> Option<usize> {
        let mapped = self.operator.components(given)?;
        let mut reductions = self.reductions.iter();
        reductions.try_fold(mapped, |components, reduction| {
            reduction.components(components)
        })
    }

    fn suits(&self, target: &Operand, inputs: &[Operand]) -> bool {
        let given = inputs.first().unwrap_or(target).components;
        let is_alike =
            |input: &Operand| input.components == given && input.site.place != Place::Field;
        given <= MAX_COMPONENTS
            && inputs.iter().all(is_alike)
            && self.components(given) == Some(target.components)
    }
}

/// The values to compute with. Moved points count by how far they have moved, and anything that is
/// not finite as zero.
fn numbers_of(tuples: &Array, site: &Site, nodes: &[u32]) -> Vec<f32> {
    let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
    if site.place != Place::Motion {
        let mut values = tuples.to_f32();
        values.iter_mut().for_each(|value| *value = finite(*value));
        return values;
    }
    let mut values = tuples.to_f64();
    for (tuple, &node) in values.chunks_mut(tuples.components()).zip(nodes) {
        for (value, rest) in tuple.iter_mut().zip(site.body.position(node).to_array()) {
            *value -= rest;
        }
    }
    values.iter().map(|&value| finite(value as f32)).collect()
}

impl FormulaGuide {
    /// There is one of `inputs` for each that the formula has.
    pub fn new(formula: Formula, target: Operand, inputs: Vec<Operand>) -> Result<Self> {
        let mut rest = &inputs[..];
        let mut operators = Vec::new();
        for term in &formula.terms {
            let own = rest.split_off(..term.inputs.len()).unwrap_or_default();
            let sites: Vec<_> = own.iter().map(|input| input.site.clone()).collect();
            let applied = Applied::new(term.operator, &target.site, &sites)
                .filter(|_| term.suits(&target, own))
                .ok_or_else(|| error!(Archive, "a guide's formula does not fit its fields"))?;
            operators.push(Arc::new(applied));
        }
        Ok(Self::of_applied(formula, target, inputs, operators))
    }

    /// The same with each term's operator at hand, and known to suit.
    pub fn of_applied(
        formula: Formula,
        target: Operand,
        inputs: Vec<Operand>,
        operators: Vec<Arc<Applied>>,
    ) -> Self {
        Self {
            formula,
            target,
            inputs,
            operators,
        }
    }

    /// How many more points than its own the largest mesh that it reads has.
    pub fn foreign_points(&self) -> usize {
        let points = |operand: &Operand| operand.site.body.point_count();
        let most = self.inputs.iter().map(points).max().unwrap_or(0);
        most.saturating_sub(points(&self.target))
    }

    /// Each term's rows for the `nodes`.
    pub fn rows(&self, nodes: &[u32]) -> Vec<Arc<Rows>> {
        let operators = self.operators.iter();
        operators
            .map(|operator| Arc::new(operator.rows(nodes)))
            .collect()
    }

    /// The values of one input at `nodes`, for each of some steps' `taps`.
    fn input_values(
        &self,
        input: usize,
        nodes: &[u32],
        taps: &[Taps],
        supply: &dyn Supply,
    ) -> Result<Vec<Vec<f32>>> {
        let Operand {
            site, components, ..
        } = &self.inputs[input];
        let places = BTreeSet::from_iter(taps.iter().flatten().map(|&(place, _)| place));
        let places = Vec::from_iter(places);
        let tuples = supply.tuples(input, &places, nodes)?.into_iter();
        let saved = tuples.map(|tuples| numbers_of(&tuples, site, nodes));
        // Mostly each step takes a saved one of its own, as it is.
        let is_plain = |(taps, &place): (&Taps, &usize)| taps[..] == [(place, 1.0)];
        if taps.len() == places.len() && taps.iter().zip(&places).all(is_plain) {
            return Ok(saved.collect());
        }
        let saved: BTreeMap<_, _> = places.into_iter().zip(saved).collect();
        let blend = |taps: &Taps| {
            let mut sums = vec![0.0; nodes.len() * components];
            for &(place, weight) in taps {
                for (sum, value) in sums.iter_mut().zip(&saved[&place]) {
                    *sum += value * weight;
                }
            }
            sums
        };
        Ok(taps.iter().map(blend).collect())
    }

    /// The histories of the nodes that `rows` read, one input after another from `first_input` on.
    fn support(
        &self,
        term: &Term,
        first_input: usize,
        rows: &Rows,
        steps: Range<usize>,
        supply: &dyn Supply,
    ) -> Result<Histories> {
        let operand = self.inputs.get(first_input);
        let operand = operand.filter(|_| !rows.support.is_empty());
        let components = operand.unwrap_or(&self.target).components;
        let count = rows.support.iter().map(Vec::len).sum();
        let mut histories = Histories::zeros(count, components, steps.len());
        let mut first = 0;
        for (input, nodes) in (first_input..).zip(&rows.support) {
            if !nodes.is_empty() {
                let numbers = &self.inputs[input].numbers;
                let taps = term.taps(&self.target.numbers, steps.clone(), numbers);
                histories.fill(first, &self.input_values(input, nodes, &taps, supply)?);
            }
            first += nodes.len();
        }
        Ok(histories)
    }

    /// The prediction at `nodes`, whose `rows` these are, for some of the run's `steps`.
    pub fn predict(
        &self,
        nodes: &[u32],
        rows: &[Arc<Rows>],
        steps: Range<usize>,
        supply: &dyn Supply,
    ) -> Result<Histories> {
        let mut sums = Histories::zeros(nodes.len(), self.target.components, steps.len());
        if self.target.site.place == Place::Motion {
            self.start_at_rest(nodes, &mut sums);
        }
        let mut first_input = 0;
        for (term, rows) in self.formula.terms.iter().zip(rows) {
            let support = self.support(term, first_input, rows, steps.clone(), supply)?;
            vectorised(
                #[inline(always)]
                || add_term(term, rows, &support, &mut sums),
            );
            first_input += term.inputs.len();
        }
        Ok(sums)
    }

    fn start_at_rest(&self, nodes: &[u32], sums: &mut Histories) {
        for (row, &node) in nodes.iter().enumerate() {
            let rest = self.target.site.body.position(node).to_array();
            for (component, rest) in rest.into_iter().enumerate().take(sums.components) {
                sums.history_mut(row, component).fill(rest as f32);
            }
        }
    }
}

#[inline(always)]
fn add_term(term: &Term, rows: &Rows, support: &Histories, sums: &mut Histories) {
    let chunks = support.chunks();
    let action = term.operator.action();
    let mapped = action.components(support.components).unwrap_or(0);
    let start = Lanes::from(f32::from(term.operator == Operator::One));
    let mut tuple = vec![start; mapped * chunks];
    for row in 0..sums.nodes() {
        tuple.fill(start);
        rows.apply(row, action, support, &mut tuple);
        let mut components = mapped;
        for reduction in &term.reductions {
            components = reduction.apply(&mut tuple, components, chunks);
        }
        for (sum, &value) in sums.node_mut(row).iter_mut().zip(&tuple) {
            *sum = sum.plus_product(value, term.gain);
        }
    }
}
