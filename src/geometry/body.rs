//! A mesh made ready for questions about a few of its cells at a time.
//!
//! Guides use it, so the order of the arithmetic is frozen. See "Faces and solids" in
//! `spec/formulas.md`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use glamx::DVec3 as Vector;

use super::element::Element;
use super::surfaces::straightened;
use crate::series::{CellKind, CellList, Mesh, Polyhedra, visit_cells, vtk_type};

pub struct Body {
    pub mesh: Arc<Mesh>,
    /// None too if their faces are malformed. Such cells then count as having none.
    polyhedra: OnceLock<Option<Polyhedra>>,
}

/// Some cells of a [`Body`].
pub struct Region {
    ids: Vec<u32>,
    cells: CellList,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// Its number in the mesh.
    pub id: u32,
    pub vtk_type: u8,
    pub nodes: &'a [u32],
}

impl Region {
    pub fn get(&self, index: usize) -> Cell<'_> {
        let (vtk_type, nodes) = self.cells.get(index);
        Cell {
            id: self.ids[index],
            vtk_type,
            nodes,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.ids.len()).map(|index| self.get(index))
    }

    /// The place of a cell in a region that ascends.
    pub fn index_of(&self, id: u32) -> Option<usize> {
        self.ids.binary_search(&id).ok()
    }

    /// The points of one cell after another.
    pub fn nodes(&self) -> &[u32] {
        &self.cells.nodes
    }
}

/// Names a face by its points, in whatever order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FaceKey(pub(super) u64);

impl FaceKey {
    pub fn of(nodes: &[u32]) -> Self {
        let hash = |node: &u32| xxhash_rust::xxh3::xxh3_64(&node.to_le_bytes());
        Self(nodes.iter().map(hash).fold(0, u64::wrapping_add))
    }
}

#[derive(Clone, Copy)]
pub struct Polygon {
    pub centre: Vector,
    /// Along its normal, and as long as it is large.
    pub area: Vector,
}

impl Polygon {
    /// The same, facing away from a point.
    pub fn away_from(self, inside: Vector) -> Self {
        let is_inward = self.area.dot(self.centre - inside) < 0.0;
        Self {
            area: if is_inward { -self.area } else { self.area },
            ..self
        }
    }
}

impl Body {
    pub fn new(mesh: Arc<Mesh>) -> Self {
        Self {
            polyhedra: OnceLock::new(),
            mesh,
        }
    }

    fn polyhedra(&self) -> &Option<Polyhedra> {
        let find = || Polyhedra::of(&self.mesh).ok().flatten();
        self.polyhedra.get_or_init(find)
    }

    pub fn point_count(&self) -> usize {
        self.mesh.points().count()
    }

    pub fn cell_count(&self) -> usize {
        self.mesh.topology().cell_count()
    }

    pub fn position(&self, point: u32) -> Vector {
        self.mesh.points().position(point as usize).into()
    }

    /// Those cells in each of the `ranges` whose points are wanted.
    fn region(
        &self,
        ranges: impl Iterator<Item = Range<usize>>,
        is_wanted: impl Fn(&[i64]) -> bool,
    ) -> Region {
        let mut ids = Vec::new();
        let mut cells = CellList::empty();
        for range in ranges {
            let visited = visit_cells(self.mesh.topology(), range, |id, cell_type, nodes| {
                if is_wanted(nodes) {
                    ids.push(id as u32);
                    cells.push(cell_type, nodes.iter().map(|&node| node as u32));
                }
                Ok(())
            });
            debug_assert!(visited.is_ok(), "a mesh is validated when it is made");
        }
        Region { ids, cells }
    }

    /// The cells with these numbers, in this order.
    pub fn cells(&self, ids: &[u32]) -> Region {
        self.region(ids.iter().map(|&id| id as usize..id as usize + 1), |_| true)
    }

    pub fn cells_in(&self, range: Range<usize>) -> Region {
        self.region(std::iter::once(range), |_| true)
    }

    /// The cells that have any of the `points`, ascending.
    pub fn cells_around(&self, points: &[u32]) -> Region {
        let mut is_marked = vec![false; self.point_count()];
        for &point in points {
            is_marked[point as usize] = true;
        }
        let has_a_mark = |nodes: &[i64]| nodes.iter().any(|&node| is_marked[node as usize]);
        let cells = if points.is_empty() {
            0
        } else {
            self.cell_count()
        };
        self.region(std::iter::once(0..cells), has_a_mark)
    }

    pub fn element(&self, cell: Cell) -> Option<Element> {
        Element::new(cell.vtk_type, cell.nodes, |node| self.position(node))
    }

    /// The same, with a curved cell counted by its corners.
    pub fn straightened(&self, cell: Cell) -> Option<Element> {
        let (kind, corners) = straightened(cell.vtk_type, cell.nodes)?;
        Element::new(kind as u8, &corners, |node| self.position(node))
    }

    /// Calls `visit` with the points of each face of a linear solid or a polyhedron.
    pub fn for_each_face(&self, cell: Cell, visit: impl FnMut(&[u32])) {
        if let Some((kind, corners)) = CellKind::of(cell.vtk_type, cell.nodes) {
            kind.for_each_face(&corners, visit);
        } else if cell.vtk_type == vtk_type::POLYHEDRON
            && let Some(polyhedra) = self.polyhedra()
        {
            polyhedra.for_each_face(cell.id as usize, visit);
        }
    }

    /// The mean of some points.
    pub fn middle(&self, nodes: &[u32]) -> Vector {
        let add = |sum: Vector, &node: &u32| sum + self.position(node);
        nodes.iter().fold(Vector::ZERO, add) / nodes.len() as f64
    }

    /// By triangles between its edges and its middle, since it need not be flat.
    pub fn polygon(&self, nodes: &[u32]) -> Polygon {
        let middle = self.middle(nodes);
        let mut area = Vector::ZERO;
        let mut moment = Vector::ZERO;
        let mut total = 0.0;
        for (at, &node) in nodes.iter().enumerate() {
            let from = self.position(node) - middle;
            let to = self.position(nodes[(at + 1) % nodes.len()]) - middle;
            let normal = from.cross(to);
            area += normal;
            moment += (from + to) * normal.length();
            total += normal.length();
        }
        Polygon {
            centre: middle + over(moment, 3.0 * total),
            area: area * 0.5,
        }
    }

    /// For each of its points, the first of `other` that is at the same place in single precision.
    pub fn points_in(&self, other: &Self) -> Vec<Option<u32>> {
        let place = |body: &Self, point: usize| {
            let position = body.mesh.points().position(point);
            // Adding zero makes -0 and 0 the same.
            position.map(|x| (x as f32 + 0.0).to_bits())
        };
        let places = Vec::from_iter((0..self.point_count()).map(|point| place(self, point)));
        let mut found: HashMap<_, _> = places.iter().map(|&place| (place, None)).collect();
        for point in 0..other.point_count() {
            if let Some(first) = found.get_mut(&place(other, point)) {
                first.get_or_insert(point as u32);
            }
        }
        places.iter().map(|place| found[place]).collect()
    }
}

/// Zero unless the `divisor` is positive.
pub fn over(vector: Vector, divisor: f64) -> Vector {
    if divisor > 0.0 {
        vector / divisor
    } else {
        Vector::ZERO
    }
}
