//! Whether some meshes fit together as the pieces of one.

use std::collections::HashSet;
use std::sync::Arc;

use super::bounds::Bounds;
use crate::series::{Mesh, Points, vtk_type};

/// Nodes that are this share of the whole mesh's size apart differ only by rounding.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    /// Each that is not empty touches another, and none reaches over all the rest.
    Tiles,
    /// At most one is not empty.
    Lone,
    /// They have no cells that could touch.
    Particles,
    Separate,
}

/// Nothing if one cannot be read. Only two of the meshes are held at a time.
pub fn fit(names: &[&str], read: impl Fn(&str) -> Option<Arc<Mesh>>) -> Option<Fit> {
    let mut pieces = Vec::new();
    for &name in names {
        let mesh = read(name)?;
        let Some(bounds) = Bounds::of(&mesh) else {
            continue;
        };
        if pieces.is_empty() && is_particles(&mesh) {
            return Some(Fit::Particles);
        }
        pieces.push((name, bounds));
    }
    let boxes = || pieces.iter().map(|&(_, bounds)| bounds);
    let Some(whole) = boxes().reduce(Bounds::with).filter(|_| pieces.len() > 1) else {
        return Some(Fit::Lone);
    };
    // Two meshes of one body may well share nodes.
    if boxes().any(|bounds| bounds.spans(whole)) {
        return Some(Fit::Separate);
    }

    let rounding = ROUNDING * whole.size();
    let mut touches = vec![false; pieces.len()];
    for (at, &(name, bounds)) in pieces.iter().enumerate() {
        if touches[at] {
            continue;
        }
        let mesh = read(name)?;
        let gaps = spacing(&mesh, bounds).map(|spacing| spacing + rounding);
        let is_neighbour = |&other: &usize| {
            let (other_name, other_bounds) = pieces[other];
            let is_near = bounds.meets(other_bounds, gaps);
            if is_lattice(&mesh) {
                return is_near && !bounds.is_in_place_of(other_bounds);
            }
            is_near && read(other_name).is_some_and(|other| share_a_side(&mesh, &other, rounding))
        };
        let Some(neighbour) = nearest_first(at, pieces.len()).find(is_neighbour) else {
            return Some(Fit::Separate);
        };
        touches[neighbour] = true;
    }
    Some(Fit::Tiles)
}

/// The other places in a list. Ranks with close numbers tend to be neighbours.
fn nearest_first(at: usize, count: usize) -> impl Iterator<Item = usize> {
    let both_ways = (1..count).flat_map(move |by| [at.checked_add(by), at.checked_sub(by)]);
    both_ways.flatten().filter(move |&other| other < count)
}

fn is_lattice(mesh: &Mesh) -> bool {
    matches!(mesh.points(), Points::Lattice(_))
}

fn is_particles(mesh: &Mesh) -> bool {
    let is_vertex = |&cell_type: &u8| cell_type <= vtk_type::POLY_VERTEX;
    !is_lattice(mesh) && mesh.cells().types.iter().all(is_vertex)
}

/// Lattices that give each node to one rank are this far apart.
fn spacing(mesh: &Mesh, bounds: Bounds) -> [f64; 3] {
    let Points::Lattice(lattice) = mesh.points() else {
        return [0.0; 3];
    };
    let intervals = |axis: usize| lattice.axes[axis].len().saturating_sub(1).max(1);
    [0, 1, 2].map(|axis| bounds.widths()[axis] / intervals(axis) as f64)
}

/// Whether `other` has two nodes of one cell of `mesh`, or an end of a line. One node may be chance.
fn share_a_side(mesh: &Mesh, other: &Mesh, rounding: f64) -> bool {
    let [own, others] = [mesh, other].map(|mesh| mesh.points().positions());
    let cells = mesh.cells();
    let shares_in_bins = |shift: f64| {
        let bin = |position: &[f64; 3]| position.map(|x| (x / rounding + shift).floor() as i64);
        let bins: HashSet<_> = others.iter().map(bin).collect();
        let is_shared = Vec::from_iter(own.iter().map(|position| bins.contains(&bin(position))));
        cells.iter().any(|(cell_type, nodes)| {
            let is_line = nodes.len() == 2 || cell_type == vtk_type::POLY_LINE;
            let shared = nodes.iter().filter(|&&node| is_shared[node as usize]);
            shared.count() >= if is_line { 1 } else { 2 }
        })
    };
    // A flat cut may lie just where two bins meet.
    [0.25, 0.75].into_iter().any(shares_in_bins)
}
