//! Decides which patches of the boundary are caps, and so which figures can be right.
//!
//! A patch that moves need not be an inlet or outlet. It can be the cut between two pieces, a plane
//! of symmetry, or a slit between cells that do not quite meet.

use std::collections::{HashMap, HashSet};

use super::activity::Activity;
use super::patch::Patch;
use super::rig::{Opening, Rig};
use super::tally::Tally;
use crate::geometry::{BoundaryFace, place_of};
use crate::hemo::motion::Pose;

/// A cap's area vectors add up to at least this share of its area, even on a staircase of cells.
const LEAST_FLATNESS: f64 = 0.5;
/// The net flow through a cap is at least this share of its speed times its area.
const LEAST_THROUGH_FLOW: f64 = 0.15;
/// Patches that are no caps do not matter up to these shares of the caps' flow and the wall's area.
const SLIT_FLOW: f64 = 1e-3;
const SLIT_AREA: f64 = 0.05;

/// What the first pass found.
pub struct Evidence<'a> {
    pub activity: &'a Activity,
    pub pose: &'a Pose<'a>,
    /// Moving nodes that another track has too.
    pub shared: HashSet<u32>,
    pub has_solid: bool,
    /// Whether a field has no value somewhere in the fluid.
    pub has_gaps: bool,
    /// The names of patches that are neither wall nor opening.
    pub sides: Vec<String>,
    /// Whether some of the wall is known by its shape alone.
    pub is_by_shape: bool,
}

/// An opening that is an inlet or outlet.
pub struct TrueCap {
    /// Its index among the rig's.
    pub opening: usize,
    pub name: String,
}

pub struct Verdict {
    pub caps: Vec<TrueCap>,
    /// Whether the caps and the wall are all the boundary of all the fluid.
    pub is_complete: bool,
    pub is_by_shape: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Cap,
    Cut,
    /// A field has no value on some of it.
    Unknown,
    Stray,
}

/// Which openings lie mostly on another, as where pieces were appended and their points not merged.
fn face_another(openings: &[Opening], positions: &[[f64; 3]]) -> Vec<bool> {
    let place = |node: u32| place_of(&positions[node as usize]);
    let mut nodes_at = HashMap::<_, HashSet<u32>>::new();
    for &node in openings.iter().flat_map(|own| &own.patch.nodes) {
        nodes_at.entry(place(node)).or_default().insert(node);
    }
    let is_doubled = |node: &&u32| nodes_at[&place(**node)].len() > 1;
    let is_mostly_doubled = |Opening { patch, .. }: &Opening| {
        2 * patch.nodes.iter().filter(is_doubled).count() > patch.nodes.len()
    };
    openings.iter().map(is_mostly_doubled).collect()
}

impl Evidence<'_> {
    fn kind_of(&self, patch: &Patch, is_passed_through: bool, faces_another: bool) -> Kind {
        let is_open = is_passed_through && patch.shares(self.pose).flatness() > LEAST_FLATNESS;
        let is_inner_cut = faces_another && is_open && patch.name.is_none();
        let has_gap = |face: &BoundaryFace| self.activity.has_gap_in(face.cell, &face.nodes);
        if is_inner_cut || patch.nodes.iter().any(|node| self.shared.contains(node)) {
            Kind::Cut
        } else if patch.faces.iter().any(has_gap) {
            Kind::Unknown
        } else if patch.name.is_some() || is_open {
            Kind::Cap
        } else {
            Kind::Stray
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.has_solid {
            notes.push(
                "The mesh has a solid with no pressure in it, as in an FSI run. Its cells are left out.".into(),
            );
        }
        if self.is_by_shape {
            notes.push(
                "Neither names nor nodes at rest show all of the wall, so flat openings within sharp rims are taken for caps, and the rest for wall.".into(),
            );
        }
        if !self.sides.is_empty() {
            let names = self.sides.join(", ");
            notes.push(format!(
                "The flow passes along {names}, as along a plane of symmetry, so that is neither cap nor wall."
            ));
        }
        notes
    }
}

/// Caps that have no name are numbered from 1.
fn named(openings: &[Opening], chosen: Vec<usize>) -> Vec<TrueCap> {
    let mut unnamed = 0;
    let mut caps = Vec::new();
    for opening in chosen {
        let name = openings[opening].patch.name.clone().unwrap_or_else(|| {
            unnamed += 1;
            format!("cap{unnamed}")
        });
        caps.push(TrueCap { opening, name });
    }
    caps
}

pub fn judge(rig: &Rig, tally: &Tally, evidence: &Evidence) -> Verdict {
    let openings = &rig.openings;
    let faces_another = face_another(openings, evidence.pose.rest);
    let kind_of = |at: usize| {
        let stirring = tally.plain_average(|moment| moment.openings[at].stirring);
        let is_passed_through = tally.traffic(at) > LEAST_THROUGH_FLOW * stirring;
        evidence.kind_of(&openings[at].patch, is_passed_through, faces_another[at])
    };
    let kinds = Vec::from_iter((0..openings.len()).map(kind_of));
    let having = |kind: Kind| Vec::from_iter((0..kinds.len()).filter(|&at| kinds[at] == kind));
    let traffic = |chosen: &[usize]| chosen.iter().map(|&at| tally.traffic(at)).sum::<f64>();
    let area = |patch: &Patch| patch.shares(evidence.pose).area().value;

    let caps = having(Kind::Cap);
    let strays = having(Kind::Stray);
    let stray_area: f64 = strays.iter().map(|&at| area(&openings[at].patch)).sum();
    let is_negligible = || {
        traffic(&strays) <= SLIT_FLOW * traffic(&caps)
            && stray_area <= SLIT_AREA * area(&rig.wall.patch)
    };

    let mut causes = Vec::new();
    if kinds.contains(&Kind::Cut) {
        causes.push(
            "The mesh is partitioned, and the cut between one piece and the next is no cap.".into(),
        );
    }
    if evidence.has_gaps {
        causes.push("Some nodes have a fill value, or no number, in place of a result.".into());
    }
    if !strays.is_empty() && !is_negligible() {
        causes.push(format!(
            "{} part(s) of the boundary move, but are no flat openings that the flow passes through; --faces can name the caps.",
            strays.len()
        ));
    }
    let is_complete = causes.is_empty();
    let mut notes = [evidence.notes(), causes].concat();
    if !is_complete {
        notes.push("So those parts of the boundary and the mass balance are left out.".into());
    } else if !strays.is_empty() {
        notes.push(format!(
            "{} slit(s) between cells, which carry no flow, are left out of the caps.",
            strays.len()
        ));
    }

    Verdict {
        caps: named(openings, caps),
        is_complete,
        is_by_shape: evidence.is_by_shape,
        notes,
    }
}
