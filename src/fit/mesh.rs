//! Chooses how to code a mesh.

use rayon::prelude::*;

use super::exact;
use crate::codec::mesh::{StoredCells, StoredList, StoredPoints, connectivity};
use crate::error::{Result, ensure};
use crate::format::{Version, record};
use crate::numeric::Cube;
use crate::series::{CellArray, CellGroup, Indices, Mesh, Points};

/// The payloads of a mesh's two sections.
pub struct EncodedMesh {
    pub points: Vec<u8>,
    pub cells: Vec<u8>,
}

fn store_points(points: &Points) -> StoredPoints {
    match points {
        Points::Listed(array) => StoredPoints::Listed(exact::chunk(&[&**array])),
        Points::Lattice(lattice) => StoredPoints::Lattice(lattice.clone()),
    }
}

fn geometric_stream(points: &Points, cells: &CellArray) -> Option<Vec<u8>> {
    let nodes = cells.nodes.to_vec();
    let ends = cells.ends.to_vec();
    let can_code = matches!(points, Points::Listed(_))
        && connectivity::can_code(&nodes, &ends, points.count());
    can_code.then(|| connectivity::encode(&nodes, &ends, &Cube::fit(&points.positions())))
}

fn store_list(mesh: &Mesh, name: &str, list: &Indices) -> StoredList {
    let cells = CellGroup::of_connectivity(name).map(|group| mesh.topology().group(group));
    let components = cells.and_then(CellArray::uniform_size).unwrap_or(1);
    let plain = exact::chunk(&[list.to_array(list.scalar(), components)]);
    let plain_bytes = record::to_bytes(&plain).len();
    // Under half a byte per cell is a regular numbering, which geometry would not beat.
    let irregular = cells.filter(|cells| plain_bytes > cells.ends.len() / 2);
    match irregular.and_then(|cells| geometric_stream(mesh.points(), cells)) {
        Some(stream) if stream.len() < plain_bytes => StoredList::Geometric(stream),
        _ => StoredList::Plain(plain),
    }
}

fn store_cells(mesh: &Mesh) -> StoredCells {
    let lists = Vec::from_iter(mesh.topology().named_lists());
    let stored = lists
        .par_iter()
        .map(|(name, list)| (name.to_string(), store_list(mesh, name, list)));
    StoredCells {
        lists: stored.collect(),
    }
}

impl EncodedMesh {
    /// Codes the mesh, and decodes it again to check it.
    pub fn new(mesh: &Mesh) -> Result<Self> {
        let (points, cells) = rayon::join(|| store_points(mesh.points()), || store_cells(mesh));
        let encoded = Self {
            points: record::to_bytes(&points),
            cells: record::to_bytes(&cells),
        };
        let decoded = encoded.decode()?;
        let is_same = decoded.has_cells_of(mesh) && decoded.points().hash() == mesh.points().hash();
        ensure!(
            is_same,
            Archive,
            "the self-check decoded another mesh than was given"
        );
        Ok(encoded)
    }

    pub fn decode(&self) -> Result<Mesh> {
        let points: StoredPoints = record::from_bytes(&self.points, Version::CURRENT)?;
        let cells: StoredCells = record::from_bytes(&self.cells, Version::CURRENT)?;
        cells.decode(points.decode()?)
    }
}
