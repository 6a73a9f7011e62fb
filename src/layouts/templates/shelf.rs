//! Decodes what some templates need, a batch at a time.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::literals::LiteralReader;
use super::record::{Case, Part, Template, Use};
use super::slot::Slot;
use crate::error::Result;
use crate::layouts::restoring::{ArrayName, Pass, Source};
use crate::series::{Array, Mesh, StepRange};

/// The most steps in a batch, where each may have points of its own.
const MOST_MESHES: usize = 8;

/// A case in its archive.
pub struct Store<'a> {
    pub case: &'a Case,
    pub source: &'a dyn Source,
    pub literals: LiteralReader<'a>,
    /// Slots at other steps get nothing.
    steps: StepRange,
}

/// The arrays and meshes of one batch.
pub struct Shelf<'a> {
    arrays: HashMap<ArrayName<'a>, Arc<Array>>,
    meshes: HashMap<(usize, i64), Arc<Mesh>>,
}

/// What a slot is filled from.
pub enum Whole<'s> {
    Field(&'s Arc<Array>),
    Mesh(&'s Mesh),
}

/// What to put on a shelf, each once.
struct Order<'a> {
    arrays: Vec<ArrayName<'a>>,
    meshes: Vec<(usize, i64)>,
}

pub type VisitParts<'v, 'a> = &'v mut dyn FnMut(&Shelf<'a>, &[Part]) -> Result<()>;

impl<'a> Shelf<'a> {
    fn stocked(order: &Order<'a>, pass: &dyn Pass) -> Result<Self> {
        let mesh = |&(track, number): &_| Ok(((track, number), pass.mesh(track, number)?));
        let (arrays, meshes) = rayon::join(
            || pass.read(&order.arrays),
            || order.meshes.iter().map(mesh).collect::<Result<_>>(),
        );
        Ok(Self {
            arrays: order.arrays.iter().copied().zip(arrays?).collect(),
            meshes: meshes?,
        })
    }

    pub fn whole(&self, track: usize, used: Use<'a>) -> Whole<'_> {
        let number = used.number;
        match used.slot.content.key() {
            Some(key) => Whole::Field(&self.arrays[&ArrayName { track, key, number }]),
            None => Whole::Mesh(&self.meshes[&(track, number)]),
        }
    }
}

impl<'a> Store<'a> {
    pub fn new(case: &'a Case, source: &'a dyn Source, steps: StepRange) -> Self {
        Self {
            case,
            source,
            literals: LiteralReader::new(case, source),
            steps,
        }
    }

    /// The track that can fill a slot.
    pub fn track_for(&self, used: Use) -> Option<usize> {
        let source = self.source;
        let track = self
            .case
            .track_of(used, |track, number| source.has_mesh(track, number))?;
        let number = used.number;
        let is_offered =
            |key| self.steps.contains(number) && source.offers(ArrayName { track, key, number });
        used.slot
            .content
            .key()
            .is_none_or(is_offered)
            .then_some(track)
    }

    pub fn slot(&self, used: Use) -> Result<Slot> {
        used.slot.with_list(|&list| self.literals.list(list))
    }

    fn order(&self, uses: impl Iterator<Item = Use<'a>>) -> Order<'a> {
        let mut arrays = Vec::new();
        let mut meshes = Vec::new();
        for used in uses {
            let number = used.number;
            match (self.track_for(used), used.slot.content.key()) {
                (Some(track), Some(key)) => arrays.push(ArrayName { track, key, number }),
                (Some(track), None) => meshes.push((track, number)),
                (None, _) => {}
            }
        }
        Order {
            arrays: arrays.into_iter().unique().collect(),
            meshes: meshes.into_iter().unique().collect(),
        }
    }

    /// Visits the `items` in batches, each with a shelf that has all their `uses`. An item is no
    /// more than a step.
    fn in_batches<T>(
        &self,
        items: &[T],
        uses: impl Fn(&T) -> Vec<Use<'a>>,
        mut visit: impl FnMut(&Shelf<'a>, &[T]) -> Result<()>,
    ) -> Result<()> {
        let order_of = |items: &[T]| self.order(items.iter().flat_map(&uses));
        let all = order_of(items);
        let mut batch = self.source.batch_steps(&all.arrays)?;
        if all.meshes.len() > 1 {
            batch = batch.min(MOST_MESHES);
        }
        let orders = Vec::from_iter(items.chunks(batch).map(order_of));
        let arrays = Vec::from_iter(orders.iter().flat_map(|own| &own.arrays).copied());
        let meshes = Vec::from_iter(orders.iter().flat_map(|own| &own.meshes).copied());
        let pass = self.source.pass(&arrays, &meshes)?;
        for (items, order) in items.chunks(batch).zip(&orders) {
            visit(&Shelf::stocked(order, &*pass)?, items)?;
        }
        Ok(())
    }

    /// For files of one step each.
    pub fn in_batches_of_files(
        &self,
        files: &[&'a Template],
        mut visit: impl FnMut(&Shelf<'a>, &[&'a Template]) -> Result<()>,
    ) -> Result<()> {
        let files = Vec::from_iter(files.iter().copied().sorted_by_key(|file| file.number()));
        let steps = Vec::from_iter(files.chunk_by(|a, b| a.number() == b.number()));
        let uses =
            |step: &&[&'a Template]| step.iter().flat_map(|file| self.case.uses(file)).collect();
        self.in_batches(&steps, uses, |shelf, steps| visit(shelf, &steps.concat()))
    }

    /// Visits some `parts` of a `file`, a stretch at a time unless a shelf is `at_hand` for them all.
    pub fn in_stretches(
        &self,
        file: &Template,
        parts: &[Part],
        at_hand: Option<&Shelf<'a>>,
        visit: VisitParts<'_, 'a>,
    ) -> Result<()> {
        if let Some(shelf) = at_hand {
            return visit(shelf, parts);
        }
        let uses = |parts: &&[Part]| {
            Vec::from_iter(parts.iter().filter_map(|part| self.case.use_in(file, part)))
        };
        let mut latest = None;
        let is_same_step = |_: &Part, next: &Part| match self.case.use_in(file, next) {
            Some(used) => latest
                .replace(used.number)
                .is_none_or(|own| own == used.number),
            None => true,
        };
        let steps = Vec::from_iter(parts.chunk_by(is_same_step));
        self.in_batches(&steps, uses, |shelf, steps| visit(shelf, &steps.concat()))
    }
}
