//! The cells of any mesh as one list of VTK types and points.

use std::collections::HashMap;

use super::{POLY_GROUPS, Topology};
use crate::error::{Result, ensure};

const POLY_VERTEX: u8 = 2;
const POLY_LINE: u8 = 4;
const STRIP: u8 = 6;
const POLYGON: u8 = 7;
const PIXEL: u8 = 8;
const VOXEL: u8 = 11;
pub(super) const POLYHEDRON: u8 = 42;

/// The linear cells, by VTK's number for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Vertex = 1,
    Line = 3,
    Triangle = 5,
    Quad = 9,
    Tetrahedron = 10,
    Hexahedron = 12,
    Wedge = 13,
    Pyramid = 14,
}

impl CellKind {
    pub const ALL: [Self; 8] = [
        Self::Vertex,
        Self::Line,
        Self::Triangle,
        Self::Quad,
        Self::Tetrahedron,
        Self::Hexahedron,
        Self::Wedge,
        Self::Pyramid,
    ];

    pub fn corners(self) -> usize {
        match self {
            Self::Vertex => 1,
            Self::Line => 2,
            Self::Triangle => 3,
            Self::Quad | Self::Tetrahedron => 4,
            Self::Pyramid => 5,
            Self::Wedge => 6,
            Self::Hexahedron => 8,
        }
    }

    /// A solid's faces, all wound the same way round it.
    pub fn faces(self) -> &'static [&'static [usize]] {
        match self {
            Self::Tetrahedron => &[&[0, 2, 1], &[0, 1, 3], &[1, 2, 3], &[2, 0, 3]],
            Self::Pyramid => &[
                &[0, 3, 2, 1],
                &[0, 1, 4],
                &[1, 2, 4],
                &[2, 3, 4],
                &[3, 0, 4],
            ],
            Self::Wedge => &[
                &[0, 2, 1],
                &[3, 4, 5],
                &[0, 1, 4, 3],
                &[1, 2, 5, 4],
                &[2, 0, 3, 5],
            ],
            Self::Hexahedron => &[
                &[0, 3, 2, 1],
                &[4, 5, 6, 7],
                &[0, 1, 5, 4],
                &[1, 2, 6, 5],
                &[2, 3, 7, 6],
                &[3, 0, 4, 7],
            ],
            _ => &[],
        }
    }

    /// The linear kind of a cell and its corners in that kind's order, if it is one.
    pub fn of(vtk_type: u8, nodes: &[u32]) -> Option<(Self, Vec<u32>)> {
        let kind = match (vtk_type, nodes.len()) {
            (POLYGON, 3) => Self::Triangle,
            (POLYGON | PIXEL, 4) => Self::Quad,
            (VOXEL, 8) => Self::Hexahedron,
            (_, count) => Self::ALL
                .into_iter()
                .find(|&kind| kind as u8 == vtk_type && kind.corners() == count)?,
        };
        let mut corners = nodes.to_vec();
        if matches!(vtk_type, PIXEL | VOXEL) {
            corners.chunks_mut(4).for_each(|layer| layer.swap(2, 3));
        }
        Some((kind, corners))
    }

    /// Whether a cell is a linear solid.
    pub(crate) fn is_volume(vtk_type: u8, nodes: &[u32]) -> bool {
        Self::of(vtk_type, nodes).is_some_and(|(kind, _)| !kind.faces().is_empty())
    }

    /// The linear kind that the corners of a quadratic or Lagrange cell form.
    fn beneath(vtk_type: u8) -> Option<Self> {
        match vtk_type {
            22 | 34 | 69 => Some(Self::Triangle),
            23 | 28 | 70 => Some(Self::Quad),
            24 | 71 => Some(Self::Tetrahedron),
            25 | 29 | 33 | 72 => Some(Self::Hexahedron),
            26 | 32 | 73 => Some(Self::Wedge),
            27 | 37 => Some(Self::Pyramid),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct CellList {
    pub types: Vec<u8>,
    /// Cell `i` has the points `nodes[starts[i]..starts[i + 1]]`.
    pub starts: Vec<usize>,
    pub nodes: Vec<u32>,
}

impl CellList {
    pub(super) fn new(topology: &Topology) -> Self {
        let mut list = Self {
            types: Vec::new(),
            starts: vec![0],
            nodes: Vec::new(),
        };
        let visited = Self::visit(topology, |_, vtk_type, nodes| {
            list.types.push(vtk_type);
            list.nodes.extend(nodes.iter().map(|&node| node as u32));
            list.starts.push(list.nodes.len());
            Ok(())
        });
        debug_assert!(visited.is_ok(), "a mesh is validated when it is made");
        list
    }

    /// Calls `each` with every cell's index, type and points.
    pub(super) fn visit(
        topology: &Topology,
        mut each: impl FnMut(usize, u8, &[i64]) -> Result<()>,
    ) -> Result<()> {
        if let Some(counts) = topology.grid() {
            return visit_grid(counts, topology.cell_count(), each);
        }
        let types = topology.list("Cells/types");
        let faces_apart = !topology.list("Cells/faces").is_empty()
            || !topology.list("Cells/face_offsets").is_empty();
        let mut cell = 0;
        for (at, group) in ["Cells"].iter().chain(&POLY_GROUPS).enumerate() {
            let (connectivity, offsets) = topology.group(group);
            let mut start = 0;
            for &end in offsets {
                let nodes = &connectivity[start..end as usize];
                let vtk_type = if at == 0 {
                    types[cell] as u8
                } else {
                    [POLY_VERTEX, POLY_LINE, POLYGON, STRIP][at - 1]
                };
                if vtk_type == POLYHEDRON && !faces_apart {
                    each(cell, vtk_type, &face_stream_points(nodes)?)?;
                } else {
                    each(cell, vtk_type, nodes)?;
                }
                (start, cell) = (end as usize, cell + 1);
            }
        }
        Ok(())
    }

    pub fn get(&self, cell: usize) -> (u8, &[u32]) {
        (
            self.types[cell],
            &self.nodes[self.starts[cell]..self.starts[cell + 1]],
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (u8, &[u32])> {
        (0..self.types.len()).map(|cell| self.get(cell))
    }

    /// The faces that only one solid cell has, each with that cell. Curved cells count by their
    /// corners.
    pub fn boundary(&self) -> Result<Vec<(Vec<u32>, usize)>> {
        let mut open = HashMap::new();
        for (cell, (vtk_type, nodes)) in self.iter().enumerate() {
            ensure!(
                vtk_type != POLYHEDRON,
                Input,
                "cell {cell} is a polyhedron, whose boundary is not supported"
            );
            let Some((kind, corners)) = straightened(vtk_type, nodes) else {
                continue;
            };
            for &face in kind.faces() {
                let mut key = [u32::MAX; 4];
                key.iter_mut()
                    .zip(face)
                    .for_each(|(node, &corner)| *node = corners[corner]);
                let wound = key;
                key.sort_unstable();
                if open.remove(&key).is_none() {
                    open.insert(key, (cell, wound, face.len()));
                }
            }
        }
        let mut faces: Vec<_> = open.into_values().collect();
        faces.sort_unstable();
        Ok(faces
            .into_iter()
            .map(|(cell, nodes, count)| (nodes[..count].to_vec(), cell))
            .collect())
    }

    /// The surface cells as polygons. Strips are cut into triangles.
    pub fn polygons(&self) -> Vec<Vec<u32>> {
        let polygons =
            |(vtk_type, nodes): (u8, &[u32])| match (vtk_type, straightened(vtk_type, nodes)) {
                (_, Some((CellKind::Triangle | CellKind::Quad, corners))) => vec![corners],
                (POLYGON, _) if nodes.len() > 4 => vec![nodes.to_vec()],
                (STRIP, _) => nodes
                    .windows(3)
                    .enumerate()
                    .map(|(i, three)| vec![three[i % 2], three[1 - i % 2], three[2]])
                    .collect(),
                _ => Vec::new(),
            };
        self.iter().flat_map(polygons).collect()
    }

    /// The points of each line or polyline.
    pub fn polylines(&self) -> impl Iterator<Item = &[u32]> {
        self.iter()
            .filter(|&(vtk_type, _)| vtk_type == POLY_LINE || vtk_type == CellKind::Line as u8)
            .map(|(_, nodes)| nodes)
    }
}

fn straightened(vtk_type: u8, nodes: &[u32]) -> Option<(CellKind, Vec<u32>)> {
    match CellKind::beneath(vtk_type) {
        Some(kind) => Some((kind, nodes.get(..kind.corners())?.to_vec())),
        None => CellKind::of(vtk_type, nodes),
    }
}

/// The distinct points of a legacy polyhedron: a count of faces, then each face's size and points.
fn face_stream_points(stream: &[i64]) -> Result<Vec<i64>> {
    let mut points = Vec::new();
    let mut rest = stream.get(1..).unwrap_or_default();
    while let [size, after @ ..] = rest {
        ensure!(
            *size as u64 <= after.len() as u64,
            Input,
            "a polyhedron's face is longer than its cell"
        );
        points.extend(&after[..*size as usize]);
        rest = &after[*size as usize..];
    }
    points.sort_unstable();
    points.dedup();
    Ok(points)
}

fn visit_grid(
    counts: [usize; 3],
    cells: usize,
    mut each: impl FnMut(usize, u8, &[i64]) -> Result<()>,
) -> Result<()> {
    let strides = [1, counts[0], counts[0].saturating_mul(counts[1])];
    let mut corners = vec![0];
    for axis in (0..3).filter(|&axis| counts[axis] > 1) {
        corners.extend(
            corners
                .clone()
                .into_iter()
                .map(|corner| corner + strides[axis]),
        );
    }
    let vtk_type = [CellKind::Vertex as u8, CellKind::Line as u8, PIXEL, VOXEL]
        [corners.len().ilog2() as usize];
    let [nx, ny, _] = counts.map(|count| count.max(2) - 1);
    (0..cells).try_for_each(|cell| {
        let first = cell % nx + cell / nx % ny * strides[1] + cell / nx / ny * strides[2];
        each(
            cell,
            vtk_type,
            &corners
                .iter()
                .map(|corner| (first + corner) as i64)
                .collect::<Vec<_>>(),
        )
    })
}

/// A polygon as triangles that share its first corner.
pub fn fan(polygon: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    polygon
        .windows(2)
        .skip(1)
        .map(|edge| [polygon[0], edge[0], edge[1]])
}
