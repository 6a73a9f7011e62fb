//! Points and cells, independent of the file and the integer types that they came in.

use std::sync::Arc;

use rayon::prelude::*;

use super::array::Array;
use super::cell_kind::{CellKind, vtk_type};
use super::cell_list::{CellList, visit_cells};
use super::indices::Indices;
use super::points::Points;
use super::topology::{CellArray, CellGroup, Topology};
use crate::error::{Result, bail, ensure};
use crate::limits::MAX_NODES;

/// Points and the cells on them, each in their own order.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    points: Points,
    topology: Arc<Topology>,
}

/// Where each of `cells` cells of `size` points ends.
fn even_ends(cells: usize, size: usize) -> Indices {
    (1..=cells).map(|cell| (cell * size) as i64).collect()
}

/// Whether the cells' lists hold nothing but the numbers of points, which is quick to see.
fn lists_only_points(topology: &Topology, points: usize) -> bool {
    let is_point = |node: i64| (node as u64) < points as u64;
    let may_have_streams = !topology.polyhedra.are_apart_from_cells()
        && !topology
            .types
            .all(|kind| kind as u8 != vtk_type::POLYHEDRON);
    let mut groups = topology.groups.iter();
    !may_have_streams && groups.all(|group| group.nodes.all(is_point))
}

fn validate(topology: &Topology, points: usize) -> Result<()> {
    if let Some(expected) = topology.grid_points() {
        ensure!(
            expected == points,
            Input,
            "the grid's extent has {expected} points, but {points} are given"
        );
    }
    for group in CellGroup::ALL {
        let CellArray { ends, nodes } = topology.group(group);
        let is_within = ends.all(|end| end as u64 <= nodes.len() as u64);
        ensure!(
            is_within && ends.is_sorted(),
            Input,
            "the offsets of {} do not fit its connectivity",
            group.name()
        );
    }
    let cells = topology.group(CellGroup::Cells).ends.len();
    let types = topology.types.len();
    ensure!(
        cells == types,
        Input,
        "there are {cells} cells but {types} cell types"
    );
    ensure!(
        points.max(topology.cell_count()) <= MAX_NODES,
        Input,
        "the mesh has more than {MAX_NODES} points or cells"
    );
    if topology.grid().is_some() || lists_only_points(topology, points) {
        return Ok(());
    }
    visit_cells(
        topology,
        0..topology.cell_count(),
        |cell, _, nodes| match nodes.iter().find(|&&node| node as u64 >= points as u64) {
            Some(node) => bail!(
                Input,
                "cell {cell}: it uses point {node}, but there are only {points} points"
            ),
            None => Ok(()),
        },
    )
}

impl Mesh {
    /// Fails if a cell uses a point that does not exist.
    pub(crate) fn new(points: Points, topology: Topology) -> Result<Self> {
        validate(&topology, points.count())?;
        Ok(Self {
            points,
            topology: Arc::new(topology),
        })
    }

    fn of_cells(points: Array, types: Indices, cells: CellArray) -> Result<Self> {
        ensure!(
            points.components() == 3,
            Input,
            "points need three coordinates, not {}",
            points.components()
        );
        let topology = Topology::unstructured(types, cells);
        Self::new(Points::Listed(Arc::new(points)), topology)
    }

    /// A mesh of VTK cells of the given `types`. `offsets` says where each ends in `connectivity`.
    pub fn unstructured(
        points: Array,
        types: Vec<i64>,
        offsets: Vec<i64>,
        connectivity: Vec<i64>,
    ) -> Result<Self> {
        let cells = CellArray {
            ends: offsets.into(),
            nodes: connectivity.into(),
        };
        Self::of_cells(points, types.into(), cells)
    }

    /// A mesh whose cells are all of one kind.
    pub fn uniform(points: Array, kind: CellKind, connectivity: Vec<i64>) -> Result<Self> {
        let size = kind.corners();
        ensure!(
            connectivity.len().is_multiple_of(size),
            Input,
            "{} indices are not whole cells of {size} points",
            connectivity.len()
        );
        let count = connectivity.len() / size;
        let cells = CellArray {
            ends: even_ends(count, size),
            nodes: connectivity.into(),
        };
        Self::of_cells(points, vec![kind as i64; count].into(), cells)
    }

    /// Polydata whose cells, all in `group`, have `N` points each.
    pub fn polydata<const N: usize>(
        positions: &[[f64; 3]],
        group: CellGroup,
        cells: &[[u32; N]],
    ) -> Result<Self> {
        let mut topology = Topology::default();
        *topology.group_mut(group) = CellArray {
            ends: even_ends(cells.len(), N),
            nodes: cells
                .as_flattened()
                .iter()
                .map(|&node| node.into())
                .collect(),
        };
        let points = Array::new(3, positions.as_flattened())?;
        Self::new(Points::Listed(Arc::new(points)), topology)
    }

    /// The same cells on other points, of which there must be as many.
    pub fn moved(&self, points: Points) -> Result<Self> {
        let count = self.points.count();
        ensure!(
            points.count() == count,
            Input,
            "{} points cannot replace {count}",
            points.count()
        );
        Ok(Self {
            points,
            topology: self.topology.clone(),
        })
    }

    /// Its points.
    pub fn points(&self) -> &Points {
        &self.points
    }

    /// Its cells, as they were given.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    pub(crate) fn has_cells_of(&self, other: &Self) -> bool {
        self.points.count() == other.points.count() && self.topology == other.topology
    }

    /// Whether `other` is the same mesh, perhaps with its listed points moved.
    pub(crate) fn can_move_to(&self, other: &Self) -> bool {
        let points = (&self.points, &other.points);
        let are_listed = matches!(points, (Points::Listed(_), Points::Listed(_)));
        self.has_cells_of(other) && (are_listed || self.points == other.points)
    }

    /// Its cells as one list, whatever kind of mesh it is.
    pub fn cells(&self) -> CellList {
        CellList::new(&self.topology)
    }

    /// The mean of each cell's points.
    pub fn centroids(&self) -> Vec<[f64; 3]> {
        const CELLS_PER_JOB: usize = 1 << 16;
        let positions = self.points.positions();
        let centroid = |nodes: &[i64]| {
            [0, 1, 2].map(|axis| {
                let sum = nodes
                    .iter()
                    .fold(0.0, |sum, &node| sum + positions[node as usize][axis]);
                sum / nodes.len() as f64
            })
        };
        let mut centroids = vec![[0.0; 3]; self.topology.cell_count()];
        let jobs = centroids.par_chunks_mut(CELLS_PER_JOB).enumerate();
        jobs.for_each(|(job, centroids)| {
            let first = job * CELLS_PER_JOB;
            let cells = first..first + centroids.len();
            let visited = visit_cells(&self.topology, cells, |cell, _, nodes| {
                centroids[cell - first] = centroid(nodes);
                Ok(())
            });
            debug_assert!(visited.is_ok(), "a mesh is validated when it is made");
        });
        centroids
    }
}
