//! Decides which patches of the boundary are caps, and so which figures can be right.
//!
//! A patch that moves need not be an inlet or outlet. It can be the cut between two pieces, the
//! outer wall of an FSI run, a plane of symmetry, or a slit between cells that do not quite meet.

use std::collections::{HashMap, HashSet};

use parry3d_f64::math::Vector;

use super::activity::Activity;
use crate::geometry::place_of;
use crate::hemo::boundary::{Boundary, Cap};
use crate::hemo::tally::Tally;

/// A cap's area vectors add up to at least this share of its area, even on a staircase of cells.
const LEAST_FLATNESS: f64 = 0.5;
/// The net flow through a cap is at least this share of its speed times its area.
const LEAST_THROUGH_FLOW: f64 = 0.15;
/// Patches that are no caps do not matter up to these shares of the caps' flow and the wall's area.
const SLIT_FLOW: f64 = 1e-3;
const SLIT_AREA: f64 = 0.05;

/// What is known about the nodes.
pub struct Evidence<'a> {
    pub activity: &'a Activity,
    /// Moving nodes that another track has too.
    pub shared: &'a HashSet<u32>,
    pub has_solid: bool,
    pub positions: &'a [[f64; 3]],
}

/// A patch that is an inlet or outlet.
pub struct TrueCap {
    /// Its index among the boundary's caps.
    pub patch: usize,
    pub name: String,
}

pub struct Verdict {
    pub caps: Vec<TrueCap>,
    /// Whether the caps and the wall are all the boundary of all the fluid.
    pub is_complete: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Cap,
    Cut,
    Solid,
    /// A field has no value on some of it.
    Unknown,
    NoOpening,
}

/// The time average of the size of the net flow.
pub fn traffic(tally: &Tally, patch: usize) -> f64 {
    let sizes: Vec<_> = tally.flows[patch].iter().map(|flow| flow.abs()).collect();
    tally.average(&sizes)
}

/// Which patches lie mostly on another, as where pieces were appended and their points not merged.
fn face_another(patches: &[Cap], positions: &[[f64; 3]]) -> Vec<bool> {
    let place = |node: u32| place_of(&positions[node as usize]);
    let mut nodes_at = HashMap::<_, HashSet<u32>>::new();
    for node in patches.iter().flat_map(Cap::nodes) {
        nodes_at.entry(place(node)).or_default().insert(node);
    }
    let is_doubled = |node: &u32| nodes_at[&place(*node)].len() > 1;
    let is_mostly_doubled =
        |patch: &Cap| 2 * patch.nodes().filter(is_doubled).count() > patch.weights.len();
    patches.iter().map(is_mostly_doubled).collect()
}

fn kind_of(patch: &Cap, traffic: f64, faces_another: bool, evidence: &Evidence) -> Kind {
    let Activity {
        speeds,
        pressures,
        has_gap,
    } = evidence.activity;
    let facing: Vector = patch.weights.iter().map(|weight| weight.outward).sum();
    let stirring: f64 = patch
        .weights
        .iter()
        .map(|weight| speeds[weight.node as usize] * weight.area)
        .sum();
    let is_opening =
        facing.length() > LEAST_FLATNESS * patch.area && traffic > LEAST_THROUGH_FLOW * stirring;
    let is_inner_cut = faces_another && is_opening && patch.name.is_none();
    if is_inner_cut || patch.nodes().any(|node| evidence.shared.contains(&node)) {
        Kind::Cut
    } else if evidence.has_solid && patch.nodes().any(|node| pressures[node as usize] == 0.0) {
        Kind::Solid
    } else if patch.nodes().any(|node| has_gap[node as usize]) {
        Kind::Unknown
    } else if patch.name.is_some() || is_opening {
        Kind::Cap
    } else {
        Kind::NoOpening
    }
}

/// Caps that have no face file are numbered from 1.
fn named(patches: &[Cap], chosen: Vec<usize>) -> Vec<TrueCap> {
    let mut unnamed = 0;
    let mut caps = Vec::new();
    for patch in chosen {
        let name = match &patches[patch].name {
            Some(name) => name.clone(),
            None => {
                unnamed += 1;
                format!("cap{unnamed}")
            }
        };
        caps.push(TrueCap { patch, name });
    }
    caps
}

pub fn judge(boundary: &Boundary, tally: &Tally, evidence: &Evidence) -> Verdict {
    let patches = &boundary.caps;
    let faces_another = face_another(patches, evidence.positions);
    let kinds: Vec<_> = (0..patches.len())
        .map(|at| {
            kind_of(
                &patches[at],
                traffic(tally, at),
                faces_another[at],
                evidence,
            )
        })
        .collect();
    let having = |kind: Kind| Vec::from_iter((0..patches.len()).filter(|&at| kinds[at] == kind));
    let total_traffic =
        |patches: &[usize]| patches.iter().map(|&at| traffic(tally, at)).sum::<f64>();

    let caps = having(Kind::Cap);
    let strays = having(Kind::NoOpening);
    let wall_area: f64 = boundary.wall.iter().map(|facet| facet.area.length()).sum();
    let stray_area: f64 = strays.iter().map(|&at| patches[at].area).sum();
    let are_slits = total_traffic(&strays) <= SLIT_FLOW * total_traffic(&caps)
        && stray_area <= SLIT_AREA * wall_area;

    let mut causes = Vec::new();
    if !having(Kind::Cut).is_empty() {
        causes.push(
            "The mesh is partitioned, and the cut between one piece and the next is no cap.".into(),
        );
    }
    if evidence.has_solid {
        causes.push(
            "The mesh has a solid with no pressure in it, as in an FSI run, so its boundary is not the fluid's.".into(), );
    } else if evidence.activity.has_gap.contains(&true) {
        causes.push("Some nodes have a fill value, or no number, in place of a result.".into());
    }
    if !are_slits {
        causes.push(format!(
            "{} part(s) of the boundary move, but are no flat openings that the flow passes through; --faces can name the caps.",
            strays.len()
        ));
    }
    let is_complete = causes.is_empty();
    let mut notes: Vec<String> = causes;
    if !is_complete {
        notes.push(
            "So those parts of the boundary, the mass balance and the wall are left out.".into(),
        );
    } else if !strays.is_empty() {
        notes.push(format!(
            "{} slit(s) between cells, which carry no flow, are left out of the caps.",
            strays.len()
        ));
    }

    Verdict {
        caps: named(patches, caps),
        is_complete,
        notes,
    }
}
