//! Which points each cell has.

use std::collections::BTreeMap;
use std::ops::Range;

use super::indices::Indices;

/// The lists that a mesh's cells can be in, in the order in which VTK numbers the cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellGroup {
    /// The cells of an unstructured grid, each of which has its own type.
    Cells,
    /// The vertices of polydata.
    Verts,
    /// Its lines.
    Lines,
    /// Its polygons.
    Polys,
    /// Its strips of triangles.
    Strips,
}

impl CellGroup {
    pub(crate) const ALL: [Self; 5] = [
        Self::Cells,
        Self::Verts,
        Self::Lines,
        Self::Polys,
        Self::Strips,
    ];

    /// The four groups of polydata.
    pub const OF_POLYDATA: [Self; 4] = [Self::Verts, Self::Lines, Self::Polys, Self::Strips];

    /// VTK's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cells => "Cells",
            Self::Verts => "Verts",
            Self::Lines => "Lines",
            Self::Polys => "Polys",
            Self::Strips => "Strips",
        }
    }
}

/// The cells of one group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CellArray {
    /// Where each cell ends in `nodes`.
    pub ends: Indices,
    /// The points of one cell after another.
    pub nodes: Indices,
}

impl CellArray {
    /// Where `cell` starts in `nodes`, which is where the one before it ends.
    pub(crate) fn start(&self, cell: usize) -> usize {
        let before = cell.checked_sub(1);
        before.and_then(|cell| self.ends.get(cell)).unwrap_or(0) as usize
    }

    /// Each cell's place in `nodes`.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.ranges_of(0..self.ends.len())
    }

    /// The same for some `cells`, which must exist.
    pub(crate) fn ranges_of(&self, cells: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut start = self.start(cells.start);
        let ends = self.ends.within(cells).map(|end| end as usize);
        ends.map(move |end| std::mem::replace(&mut start, end)..end)
    }

    /// The number of points in each cell, if that is the same for all and no point is left over.
    pub(crate) fn uniform_size(&self) -> Option<usize> {
        let size = self.ends.get(0).filter(|&size| size > 0)? as usize;
        let is_uniform = self.ranges().all(|range| range.len() == size);
        (is_uniform && self.ends.len() * size == self.nodes.len()).then_some(size)
    }
}

/// The faces of polyhedra, as a file spelled them. Where these are all empty, a polyhedron's
/// own nodes are its stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FaceLists {
    /// A stream for each polyhedron: its number of faces, then each face's size and points.
    pub streams: Indices,
    /// Where each cell's stream ends, or −1.
    pub stream_ends: Indices,
    /// Instead of streams: the points of every face, and the faces of every cell.
    pub faces: CellArray,
    pub faces_of_cells: CellArray,
}

impl FaceLists {
    pub fn are_apart_from_cells(&self) -> bool {
        !self.streams.is_empty() || !self.faces.ends.is_empty()
    }
}

/// A mesh's cells, exactly as they were given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub(crate) extent: Option<[i64; 6]>,
    /// By [`CellGroup`].
    pub(super) groups: [CellArray; 5],
    /// VTK's type for each of the [`CellGroup::Cells`].
    pub(crate) types: Indices,
    pub(crate) polyhedra: FaceLists,
    /// Lists that a file had among its cells, and that mean nothing to us.
    pub(super) unknown: BTreeMap<String, Indices>,
}

/// The number of points along each axis of an extent.
pub fn extent_counts(extent: [i64; 6]) -> [usize; 3] {
    [0, 2, 4].map(|at| {
        let count = extent[at + 1].saturating_sub(extent[at]).saturating_add(1);
        count.max(0) as usize
    })
}

impl Topology {
    pub(crate) fn of_grid(extent: [i64; 6]) -> Self {
        Self {
            extent: Some(extent),
            ..Self::default()
        }
    }

    /// `types` has VTK's for each of the `cells`.
    pub(crate) fn unstructured(types: Indices, cells: CellArray) -> Self {
        let mut topology = Self {
            types,
            ..Self::default()
        };
        *topology.group_mut(CellGroup::Cells) = cells;
        topology
    }

    pub(crate) fn of_polygons(polygons: CellArray) -> Self {
        let mut topology = Self::default();
        *topology.group_mut(CellGroup::Polys) = polygons;
        topology
    }

    /// A structured grid's first and last index along each axis.
    pub fn extent(&self) -> Option<[i64; 6]> {
        self.extent
    }

    /// A structured grid's number of points along each axis.
    pub fn grid(&self) -> Option<[usize; 3]> {
        self.extent.map(extent_counts)
    }

    /// A structured grid's number of points.
    pub(crate) fn grid_points(&self) -> Option<usize> {
        Some(self.grid()?.into_iter().fold(1, usize::saturating_mul))
    }

    /// The cells of one group.
    pub fn group(&self, group: CellGroup) -> &CellArray {
        &self.groups[group as usize]
    }

    pub(crate) fn group_mut(&mut self, group: CellGroup) -> &mut CellArray {
        &mut self.groups[group as usize]
    }

    /// Whether it is an unstructured grid with any cells.
    pub(crate) fn is_unstructured(&self) -> bool {
        !self.group(CellGroup::Cells).ends.is_empty()
    }

    /// The number of cells in all groups, or in the grid.
    pub fn cell_count(&self) -> usize {
        match self.grid() {
            Some(counts) => {
                let cells = counts.map(|points| points - usize::from(points > 1));
                cells.into_iter().fold(1, usize::saturating_mul)
            }
            None => self.groups.iter().map(|group| group.ends.len()).sum(),
        }
    }
}
