//! Cells as finite volumes: their centres, sizes and faces, and which share a face.
//!
//! Guides use them, so the order of the arithmetic is frozen. See "Faces and solids" in
//! `spec/formulas.md`.

use glamx::DVec3 as Vector;

use super::body::{Body, Cell, FaceKey, Polygon, Region, over};
use crate::series::{CellKind, vtk_type};

/// A cell's centre of mass, and its volume or area.
#[derive(Clone, Copy, Default)]
pub struct Bulk {
    pub centre: Vector,
    pub size: f64,
}

impl From<Polygon> for Bulk {
    fn from(Polygon { centre, area }: Polygon) -> Self {
        Self {
            centre,
            size: area.length(),
        }
    }
}

impl Bulk {
    /// A solid is measured by pyramids on its faces. What is neither that nor a polygon has size 1.
    pub fn of(body: &Body, cell: Cell) -> Self {
        let mut faces = Vec::new();
        body.for_each_face(cell, |nodes| faces.push(body.polygon(nodes)));
        if !faces.is_empty() {
            return Self::within(&faces);
        }
        match CellKind::of(cell.vtk_type, cell.nodes) {
            Some((CellKind::Triangle | CellKind::Quad, corners)) => body.polygon(&corners).into(),
            _ if cell.vtk_type == vtk_type::POLYGON => body.polygon(cell.nodes).into(),
            _ => Self {
                centre: body.middle(cell.nodes),
                size: 1.0,
            },
        }
    }

    fn within(faces: &[Polygon]) -> Self {
        let add = |sum: Vector, face: &Polygon| sum + face.centre;
        let apex = faces.iter().fold(Vector::ZERO, add) / faces.len() as f64;
        let mut moment = Vector::ZERO;
        let mut total = 0.0;
        for face in faces {
            let height = face.centre - apex;
            let prism = face.area.dot(height).abs();
            moment += height * prism;
            total += prism;
        }
        Self {
            centre: apex + over(moment, total) * 0.75,
            size: total / 3.0,
        }
    }
}

/// The solids of a region that have each face.
pub struct Sides {
    /// Each face with its cell's place in the region, sorted.
    owners: Vec<(FaceKey, u32)>,
}

impl Sides {
    pub fn of(body: &Body, region: &Region) -> Self {
        let mut owners = Vec::new();
        for (index, cell) in (0..).zip(region.iter()) {
            body.for_each_face(cell, |nodes| owners.push((FaceKey::of(nodes), index)));
        }
        owners.sort_unstable();
        Self { owners }
    }

    /// The places in the region of the cells that have a face, ascending.
    pub fn owners(&self, face: FaceKey) -> impl Iterator<Item = usize> {
        let first = self.owners.partition_point(|&(key, _)| key < face);
        let same = self.owners[first..].iter();
        same.take_while(move |&&(key, _)| key == face)
            .map(|&(_, index)| index as usize)
    }

    /// The faces that only one cell of the region has, each with that cell's place.
    pub fn unshared(&self) -> impl Iterator<Item = (FaceKey, usize)> {
        let faces = self.owners.chunk_by(|a, b| a.0 == b.0);
        faces.filter_map(|owners| match *owners {
            [(key, index)] => Some((key, index as usize)),
            _ => None,
        })
    }
}
