//! Finds the surfaces that lie on a volume, and chooses formulas that form no loop.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::Neighbours;
use super::derivations::{Derivation, derivations};
use super::subject::{Subject, Trail};
use crate::error::Result;
use crate::format::FieldId;

/// No field is more formulas than this away from those that have none.
const MOST_DEPTH: usize = 4;
/// Every pair of fields is tried, so no more than this many of a track are.
const MOST_FIELDS: usize = 64;
/// A surface is compared with this many of the volumes that were read nearest to it.
const MOST_TRIED_VOLUMES: usize = 2;

/// A track, and the surfaces that lie on it and have the same steps.
pub struct Family<'a> {
    pub head: &'a Trail<'a>,
    pub patches: Vec<&'a Trail<'a>>,
}

fn is_volume(trail: &Trail) -> bool {
    let topology = trail.body.mesh.topology();
    topology.is_unstructured() || topology.grid().is_some()
}

fn lies_on(surface: &Trail, volume: &Trail) -> bool {
    let found = surface.body.points_in(&volume.body).into_iter().flatten();
    2 * found.count() > surface.body.point_count()
}

pub fn families<'a>(trails: &'a [Trail]) -> Vec<Family<'a>> {
    let head_of = |(index, trail): (usize, &Trail)| {
        // Parts of a run all have its static tracks, of which a merge keeps one each.
        let can_lie_on = |other: &Trail| {
            is_volume(other) && other.waiting == trail.waiting && trail.numbers.len() > 1
        };
        let volumes = trails
            .iter()
            .positions(|other| !is_volume(trail) && can_lie_on(other));
        // A volume is read after its patches.
        let nearest = volumes.sorted_by_key(|&other| (other < index, other.abs_diff(index)));
        let mut tried = nearest.take(MOST_TRIED_VOLUMES);
        tried
            .find(|&other| lies_on(trail, &trails[other]))
            .unwrap_or(index)
    };
    let heads: Vec<_> = trails.par_iter().enumerate().map(head_of).collect();
    let mut families = BTreeMap::new();
    for (index, (trail, head)) in trails.iter().zip(heads).enumerate() {
        let family = families.entry(head).or_insert_with(|| Family {
            head: &trails[head],
            patches: Vec::new(),
        });
        if head != index {
            family.patches.push(trail);
        }
    }
    families.into_values().collect()
}

/// At most one for each field.
#[derive(Default)]
pub struct Choice<'a>(pub BTreeMap<FieldId, Derivation<'a>>);

impl<'a> Choice<'a> {
    fn inputs(&self, field: FieldId) -> impl Iterator<Item = FieldId> {
        let terms = self.0.get(&field).into_iter().flat_map(|own| &own.terms);
        terms
            .flat_map(|(candidate, _)| &candidate.inputs)
            .map(|input| input.id)
    }

    /// Whether every chain of formulas ends soon enough, which a loop never does.
    fn is_shallow(&self) -> bool {
        let mut reached = HashSet::<_>::from_iter(self.0.keys().copied());
        for _ in 0..=MOST_DEPTH {
            reached = reached
                .iter()
                .flat_map(|&field| self.inputs(field))
                .collect();
        }
        reached.is_empty()
    }

    /// A solver's own formula leaves less than any that merely undoes it, so it comes first.
    fn of(mut derivations: Vec<Derivation<'a>>) -> Self {
        derivations.sort_by(|a, b| a.bits.total_cmp(&b.bits));
        let mut choice = Self::default();
        for derivation in derivations {
            let target = derivation.target.id;
            if choice.0.contains_key(&target) {
                continue;
            }
            choice.0.insert(target, derivation);
            if !choice.is_shallow() {
                choice.0.remove(&target);
            }
        }
        choice
    }
}

impl<'a> Family<'a> {
    pub fn trails(&self) -> impl Iterator<Item = &'a Trail<'a>> {
        self.patches.iter().copied().chain([self.head])
    }

    pub fn choose_derivations(&self) -> Result<Choice<'a>> {
        let fields = |trail: &'a Trail| -> &'a [Subject] {
            &trail.subjects[..trail.subjects.len().min(MOST_FIELDS)]
        };
        let of_trail = |trail: &'a Trail| {
            let is_a_patch = !std::ptr::eq(trail, self.head);
            let neighbours = Neighbours {
                own: fields(trail),
                volume: if is_a_patch { fields(self.head) } else { &[] },
                patches: self.patches.iter().copied().map(fields).collect(),
                is_a_patch,
            };
            derivations(&neighbours, &trail.waiting)
        };
        let found = Vec::from_iter(self.trails()).into_par_iter().map(of_trail);
        let found = found.collect::<Result<Vec<_>>>()?;
        Ok(Choice::of(found.into_iter().flatten().collect()))
    }
}
