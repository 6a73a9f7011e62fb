//! The linear cells.

/// VTK's numbers for the other types that we must tell apart.
#[cfg_attr(not(feature = "analysis"), allow(dead_code))]
pub mod vtk_type {
    pub const EMPTY: u8 = 0;
    pub const POLY_VERTEX: u8 = 2;
    pub const POLY_LINE: u8 = 4;
    pub const STRIP: u8 = 6;
    pub const POLYGON: u8 = 7;
    pub const PIXEL: u8 = 8;
    pub const VOXEL: u8 = 11;
    pub const POLYHEDRON: u8 = 42;
    pub const LAGRANGE_HEXAHEDRON: u8 = 72;
    pub const BEZIER_HEXAHEDRON: u8 = 79;
}

/// The linear cells, by VTK's number for them. Their corners are in VTK's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    /// One point.
    Vertex = 1,
    /// Two points.
    Line = 3,
    /// Three points.
    Triangle = 5,
    /// Four points, round the edge.
    Quad = 9,
    /// Four points.
    Tetrahedron = 10,
    /// Two quads, one above the other.
    Hexahedron = 12,
    /// Two triangles, one above the other.
    Wedge = 13,
    /// A quad, and then the apex.
    Pyramid = 14,
}

impl CellKind {
    /// Every kind.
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

    /// The number of its points.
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

    /// A solid's faces, all wound the same way round it. Other kinds have none.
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

    /// Calls `visit` with those of its `corners` that each face has.
    pub(crate) fn for_each_face(self, corners: &[u32], mut visit: impl FnMut(&[u32])) {
        for face in self.faces() {
            let mut nodes = [0; 4];
            for (node, &corner) in nodes.iter_mut().zip(*face) {
                *node = corners[corner];
            }
            visit(&nodes[..face.len()]);
        }
    }

    /// The linear kind of a cell and its corners in that kind's order, if it is one.
    pub fn of(cell_type: u8, nodes: &[u32]) -> Option<(Self, Vec<u32>)> {
        let is_it = |kind: &Self| *kind as u8 == cell_type && kind.corners() == nodes.len();
        let kind = match (cell_type, nodes.len()) {
            (vtk_type::POLYGON, 3) => Self::Triangle,
            (vtk_type::POLYGON | vtk_type::PIXEL, 4) => Self::Quad,
            (vtk_type::VOXEL, 8) => Self::Hexahedron,
            _ => Self::ALL.into_iter().find(is_it)?,
        };
        let mut corners = nodes.to_vec();
        // These number their corners row by row, not round the edge.
        if matches!(cell_type, vtk_type::PIXEL | vtk_type::VOXEL) {
            corners.chunks_mut(4).for_each(|layer| layer.swap(2, 3));
        }
        Some((kind, corners))
    }
}
