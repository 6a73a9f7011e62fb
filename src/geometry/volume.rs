//! All the cells of a mesh at once, with the boundary that its solids leave.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::body::FaceKey;
use super::surfaces::straightened;
use crate::error::Result;
use crate::series::{CellKind, CellList, Mesh, Polyhedra, vtk_type};

/// A face that only one solid cell has.
#[derive(Clone)]
pub struct BoundaryFace {
    pub nodes: Vec<u32>,
    pub cell: usize,
}

/// Cells can be taken out, and the rest keep their numbers.
pub struct Volume {
    cells: CellList,
    polyhedra: Option<Polyhedra>,
}

/// Whether any of its cells is a linear solid or a polyhedron.
pub fn has_solids(mesh: &Mesh) -> bool {
    const SOLIDS: [u8; 6] = [
        CellKind::Tetrahedron as u8,
        CellKind::Hexahedron as u8,
        CellKind::Wedge as u8,
        CellKind::Pyramid as u8,
        vtk_type::VOXEL,
        vtk_type::POLYHEDRON,
    ];
    let topology = mesh.topology();
    match topology.grid() {
        Some(counts) => counts.iter().all(|&count| count > 1),
        None => !topology.types.all(|own| !SOLIDS.contains(&(own as u8))),
    }
}

fn lowest(nodes: &[u32]) -> usize {
    nodes.iter().min().map_or(0, |&node| node as usize)
}

impl Volume {
    pub fn of(mesh: &Mesh) -> Result<Self> {
        Ok(Self {
            cells: mesh.cells(),
            polyhedra: Polyhedra::of(mesh)?,
        })
    }

    /// The type and points of a cell.
    pub fn get(&self, cell: usize) -> (u8, &[u32]) {
        self.cells.get(cell)
    }

    /// The number, type and points of each cell that is left.
    pub fn iter(&self) -> impl Iterator<Item = (usize, u8, &[u32])> {
        let all = self.cells.iter().enumerate();
        all.filter(|(_, (cell_type, _))| *cell_type != vtk_type::EMPTY)
            .map(|(cell, (cell_type, nodes))| (cell, cell_type, nodes))
    }

    /// Takes out the cells that are chosen by their numbers and points.
    pub fn remove(&mut self, mut is_chosen: impl FnMut(usize, &[u32]) -> bool) {
        for cell in 0..self.cells.types.len() {
            let (cell_type, nodes) = self.cells.get(cell);
            if cell_type != vtk_type::EMPTY && is_chosen(cell, nodes) {
                self.cells.types[cell] = vtk_type::EMPTY;
            }
        }
    }

    /// Puts the cells on the `originals` of their nodes. A cell that this makes a copy of another,
    /// as a ghost cell is, stays once.
    pub fn weld(&mut self, originals: &[u32]) {
        let mut is_shared = vec![false; originals.len()];
        for (node, &original) in originals.iter().enumerate() {
            if original as usize != node {
                is_shared[node] = true;
                is_shared[original as usize] = true;
            }
        }
        if !is_shared.contains(&true) {
            return;
        }
        for node in &mut self.cells.nodes {
            *node = originals[*node as usize];
        }
        for node in self.polyhedra.iter_mut().flat_map(|own| &mut own.nodes) {
            *node = originals[*node as usize].into();
        }
        let mut seen = HashSet::new();
        self.remove(|_, nodes| {
            let may_be_a_copy = nodes.iter().all(|&node| is_shared[node as usize]);
            may_be_a_copy && !seen.insert(FaceKey::of(nodes))
        });
    }

    /// Calls `visit` with the points of each face of a solid. A curved cell counts by its corners.
    pub fn for_each_face(&self, cell: usize, visit: impl FnMut(&[u32])) {
        let (cell_type, nodes) = self.cells.get(cell);
        if let Some((kind, corners)) = straightened(cell_type, nodes) {
            kind.for_each_face(&corners, visit);
        } else if cell_type == vtk_type::POLYHEDRON
            && let Some(polyhedra) = &self.polyhedra
        {
            polyhedra.for_each_face(cell, visit);
        }
    }

    pub fn is_solid(&self, cell: usize) -> bool {
        let mut has_faces = false;
        self.for_each_face(cell, |_| has_faces = true);
        has_faces
    }

    /// For each node, whether it is the lowest corner of a face of the boundary. The hashes of a
    /// face that two cells share cancel, so no table of all faces is needed.
    fn leads_an_open_face(&self) -> Vec<bool> {
        let of_faces = self.polyhedra.iter().flat_map(|own| &own.nodes);
        let of_cells = self.cells.nodes.par_iter().max().map(|&node| node.into());
        let last = of_faces.copied().chain(of_cells).max().unwrap_or(0);
        let sums = Vec::from_iter((0..=last).map(|_| AtomicU64::new(0)));
        (0..self.cells.types.len())
            .into_par_iter()
            .for_each(|cell| {
                self.for_each_face(cell, |nodes| {
                    sums[lowest(nodes)].fetch_xor(FaceKey::of(nodes).0, Ordering::Relaxed);
                });
            });
        sums.into_iter().map(|sum| sum.into_inner() != 0).collect()
    }

    /// The faces that only one solid cell has, by cell.
    pub fn boundary(&self) -> Vec<BoundaryFace> {
        let is_leading = self.leads_an_open_face();
        let candidates_of = |cell: usize| {
            let mut faces = Vec::new();
            self.for_each_face(cell, |nodes| {
                if is_leading[lowest(nodes)] && nodes.len() > 2 {
                    let nodes = nodes.into();
                    faces.push(BoundaryFace { nodes, cell });
                }
            });
            faces
        };
        let cells = (0..self.cells.types.len()).into_par_iter();
        let candidates: Vec<_> = cells.flat_map_iter(candidates_of).collect();
        // A face's second cell takes it out again.
        let mut open = HashMap::new();
        for face in candidates {
            let key = FaceKey::of(&face.nodes);
            if open.remove(&key).is_none() {
                open.insert(key, face);
            }
        }
        let mut faces: Vec<_> = open.into_values().collect();
        faces.sort_unstable_by(|a, b| (a.cell, &a.nodes).cmp(&(b.cell, &b.nodes)));
        faces
    }
}
