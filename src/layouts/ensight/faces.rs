//! The surfaces of a geometry as named parts of its volume's boundary.

use std::sync::Arc;

use itertools::Itertools;

use super::geometry::Part;
use crate::geometry::Body;
use crate::series::{CellGroup, Face};

/// The faces of the largest volume. They are worked out again only if that changes its size.
#[derive(Default)]
pub struct NamedFaces {
    size: Option<[usize; 2]>,
    faces: Arc<[Face]>,
}

/// None unless all of the `surface` lies on the volume's points.
fn face(surface: &Part, volume: &Body) -> Option<Face> {
    let points = Body::new(surface.mesh.clone()).points_in(volume);
    let points: Vec<_> = points.into_iter().collect::<Option<_>>()?;
    let on_volume = |(_, nodes): (u8, &[u32])| {
        nodes
            .iter()
            .map(|&node| points[node as usize])
            .sorted()
            .collect()
    };
    let polygons: Vec<Vec<u32>> = surface.mesh.cells().iter().map(on_volume).collect();
    Some(Face {
        name: surface.name.clone(),
        nodes: polygons
            .iter()
            .flatten()
            .copied()
            .sorted()
            .dedup()
            .collect(),
        contested: polygons,
    })
}

impl NamedFaces {
    /// With the index of their volume among the `parts`.
    pub fn of(&mut self, parts: &[Part]) -> Option<(usize, Arc<[Face]>)> {
        let cells = |part: &Part, group| part.mesh.topology().group(group).ends.len();
        let index = parts
            .iter()
            .position_max_by_key(|part| cells(part, CellGroup::Cells))?;
        let volume = &parts[index];
        let size = [
            volume.mesh.points().count(),
            cells(volume, CellGroup::Cells),
        ];
        if self.size.replace(size) != Some(size) {
            let body = Body::new(volume.mesh.clone());
            let surfaces = parts
                .iter()
                .filter(|part| cells(part, CellGroup::Polys) > 0);
            let mut faces = surfaces.filter_map(|part| face(part, &body)).collect_vec();
            Face::keep_only_contested(&mut faces);
            self.faces = faces.into();
        }
        volume
            .mesh
            .topology()
            .is_unstructured()
            .then(|| (index, self.faces.clone()))
    }
}
