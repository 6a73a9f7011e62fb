//! Decides which patches of the boundary are caps, and so which figures can be right.
//!
//! A patch that moves need not be an inlet or outlet. It can be the cut between two pieces, the
//! outer wall of an FSI run, a plane of symmetry, or a slit between cells that do not quite meet.

use std::collections::HashSet;

use parry3d_f64::math::Vector;

use super::activity::Activity;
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
}

pub struct Verdict {
    /// Each true cap's index among the patches, and its name.
    pub caps: Vec<(usize, String)>,
    /// Whether the caps and the wall are all the boundary of all the fluid.
    pub is_complete: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Cap,
    Cut,
    Solid,
    NoOpening,
}

/// The time average of the size of the net flow.
fn traffic(tally: &Tally, patch: usize) -> f64 {
    tally.average(
        &tally.flows[patch]
            .iter()
            .map(|flow| flow.abs())
            .collect::<Vec<_>>(),
    )
}

fn kind_of(patch: &Cap, traffic: f64, evidence: &Evidence) -> Kind {
    let nodes = || patch.weights.iter().map(|&(node, ..)| node);
    let facing: Vector = patch.weights.iter().map(|&(_, _, area)| area).sum();
    let speed =
        |&(node, area, _): &(u32, f64, Vector)| evidence.activity.speeds[node as usize] * area;
    let stirring: f64 = patch.weights.iter().map(speed).sum();
    let is_opening =
        facing.length() > LEAST_FLATNESS * patch.area && traffic > LEAST_THROUGH_FLOW * stirring;
    if nodes().any(|node| evidence.shared.contains(&node)) {
        Kind::Cut
    } else if evidence.has_solid
        && nodes().any(|node| evidence.activity.pressures[node as usize] == 0.0)
    {
        Kind::Solid
    } else if patch.name.is_some() || is_opening {
        Kind::Cap
    } else {
        Kind::NoOpening
    }
}

pub fn judge(boundary: &Boundary, tally: &Tally, evidence: &Evidence) -> Verdict {
    let patches = &boundary.caps;
    let kinds: Vec<_> = (0..patches.len())
        .map(|at| kind_of(&patches[at], traffic(tally, at), evidence))
        .collect();
    let having = |kind: Kind| Vec::from_iter((0..patches.len()).filter(|&at| kinds[at] == kind));
    let total_traffic =
        |patches: &[usize]| patches.iter().map(|&at| traffic(tally, at)).sum::<f64>();

    let (caps, strays) = (having(Kind::Cap), having(Kind::NoOpening));
    let wall_area: f64 = boundary.wall.iter().map(|facet| facet.area.length()).sum();
    let stray_area: f64 = strays.iter().map(|&at| patches[at].area).sum();
    let are_slits = total_traffic(&strays) <= SLIT_FLOW * total_traffic(&caps)
        && stray_area <= SLIT_AREA * wall_area;

    let mut causes = Vec::new();
    if !having(Kind::Cut).is_empty() {
        causes.push("This track is one piece of a partitioned mesh, and its cut is no cap.".into());
    }
    if evidence.has_solid {
        causes.push(
            "The mesh has a solid with no pressure in it, as in an FSI run, so its boundary is not the fluid's.".into(),
        );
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

    let mut numbers = 1..;
    let mut name = |patch: &Cap| {
        patch
            .name
            .clone()
            .unwrap_or_else(|| format!("cap{}", numbers.next().unwrap_or(0)))
    };
    Verdict {
        caps: caps
            .into_iter()
            .map(|at| (at, name(&patches[at])))
            .collect(),
        is_complete,
        notes,
    }
}
