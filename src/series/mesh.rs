//! Points and cells, independent of the file and the integer types that they came in.

use std::collections::BTreeMap;
use std::sync::Arc;

use bincode::{Decode, Encode};
use xxhash_rust::xxh3::Xxh3;

use super::{Array, CellKind, CellList, Scalar};
use crate::error::{Context, Result, ensure, error};
use crate::limits::{MAX_IMAGE_SIDE, MAX_NODES};

/// The four cell lists of polydata, in the order in which VTK numbers their cells.
pub const POLY_GROUPS: [&str; 4] = ["Verts", "Lines", "Polys", "Strips"];

/// The points of a rectilinear grid, x fastest.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Lattice {
    pub axes: [Array; 3],
    /// Maps (x, y, z, 1) on the axes to space.
    pub frame: [[f64; 4]; 3],
}

impl Lattice {
    pub const UPRIGHT: [[f64; 4]; 3] = [
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
    ];

    /// The points `origin + direction × (spacing × index)`, for indices within `extent`.
    pub fn uniform(
        extent: [i64; 6],
        origin: [f64; 3],
        spacing: [f64; 3],
        direction: [f64; 9],
    ) -> Result<Self> {
        let counts = extent_counts(&extent);
        ensure!(
            counts.iter().all(|&count| count <= MAX_IMAGE_SIDE),
            Input,
            "the extent {extent:?} is too large"
        );
        let axis = |a: usize| {
            Array::from_f64(
                Scalar::Float64,
                1,
                &(0..counts[a])
                    .map(|i| (extent[2 * a] + i as i64) as f64)
                    .collect::<Vec<_>>(),
            )
        };
        let frame = [0, 1, 2].map(|row| {
            [0, 1, 2, 3].map(|a| {
                if a < 3 {
                    direction[3 * row + a] * spacing[a]
                } else {
                    origin[row]
                }
            })
        });
        Ok(Self {
            axes: [0, 1, 2].map(axis),
            frame,
        })
    }
}

fn extent_counts(extent: &[i64]) -> [usize; 3] {
    [0, 2, 4].map(|at| {
        extent[at + 1]
            .saturating_sub(extent[at])
            .saturating_add(1)
            .max(0) as usize
    })
}

#[derive(Clone, Debug, PartialEq)]
pub enum Points {
    Listed(Arc<Array>),
    Lattice(Arc<Lattice>),
}

impl Points {
    pub fn count(&self) -> usize {
        match self {
            Self::Listed(array) => array.tuples(),
            Self::Lattice(lattice) => lattice
                .axes
                .iter()
                .fold(1, |count: usize, axis| count.saturating_mul(axis.len())),
        }
    }

    /// Missing coordinates are zero.
    pub fn positions(&self) -> Vec<[f64; 3]> {
        match self {
            Self::Listed(array) => array
                .to_f64()
                .chunks(array.components())
                .map(|point| [0, 1, 2].map(|axis| point.get(axis).copied().unwrap_or(0.0)))
                .collect(),
            Self::Lattice(lattice) => {
                let [xs, ys, zs] = lattice.axes.each_ref().map(Array::to_f64);
                let position = |i: usize| {
                    let (x, y, z) = (
                        xs[i % xs.len()],
                        ys[i / xs.len() % ys.len()],
                        zs[i / xs.len() / ys.len()],
                    );
                    lattice
                        .frame
                        .map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
                };
                (0..self.count()).map(position).collect()
            }
        }
    }

    /// Names the coordinates, whatever their type.
    pub fn hash(&self) -> u128 {
        let mut hash = Xxh3::new();
        let arrays = match self {
            Self::Listed(array) => std::slice::from_ref(&**array),
            Self::Lattice(lattice) => {
                hash.update(bytemuck::cast_slice(&lattice.frame));
                &lattice.axes
            }
        };
        for array in arrays {
            hash.update(&(array.tuples() as u64).to_le_bytes());
            hash.update(bytemuck::cast_slice(&array.to_f64()));
        }
        hash.digest128()
    }
}

/// Named lists of integers, as in VTK's XML: `Cells/connectivity`, `Polys/offsets` (where each
/// cell ends), `Cells/types`, `Cells/faces` and so on, or a structured grid's `extent`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology(BTreeMap<String, Vec<i64>>);

impl Topology {
    /// An empty list is the same as none.
    pub fn insert(&mut self, name: &str, list: Vec<i64>) {
        if !list.is_empty() {
            self.0.insert(name.into(), list);
        }
    }

    pub fn list(&self, name: &str) -> &[i64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn lists(&self) -> impl Iterator<Item = (&str, &[i64])> {
        self.0
            .iter()
            .map(|(name, list)| (name.as_str(), list.as_slice()))
    }

    /// The connectivity and offsets of `group`, such as `Cells` or `Polys`.
    pub fn group(&self, group: &str) -> (&[i64], &[i64]) {
        (
            self.list(&format!("{group}/connectivity")),
            self.list(&format!("{group}/offsets")),
        )
    }

    /// A structured grid's number of points along each axis.
    pub fn grid(&self) -> Option<[usize; 3]> {
        Some(self.list("extent"))
            .filter(|extent| extent.len() == 6)
            .map(extent_counts)
    }

    pub fn cell_count(&self) -> usize {
        match self.grid() {
            Some(counts) => counts.iter().fold(1, |cells: usize, &count| {
                cells.saturating_mul(count - usize::from(count > 1))
            }),
            None => POLY_GROUPS
                .iter()
                .chain(&["Cells"])
                .map(|group| self.group(group).1.len())
                .sum(),
        }
    }

    pub fn hash(&self) -> u128 {
        let mut hash = Xxh3::new();
        for (name, list) in self.lists() {
            hash.update(name.as_bytes());
            hash.update(&(list.len() as u64).to_le_bytes());
            hash.update(bytemuck::cast_slice(list));
        }
        hash.digest128()
    }

    fn validate(&self, points: usize) -> Result<()> {
        if let Some(counts) = self.grid() {
            let expected = counts
                .iter()
                .fold(1, |product: usize, &count| product.saturating_mul(count));
            ensure!(
                expected == points,
                Input,
                "the grid's extent has {expected} points, but {points} are given"
            );
        }
        for group in POLY_GROUPS.iter().chain(&["Cells"]) {
            let (connectivity, offsets) = self.group(group);
            let ordered = offsets.is_sorted()
                && offsets
                    .iter()
                    .all(|&end| end as u64 <= connectivity.len() as u64);
            ensure!(
                ordered,
                Input,
                "the offsets of {group} do not fit its connectivity"
            );
        }
        let (cells, types) = (self.group("Cells").1.len(), self.list("Cells/types").len());
        ensure!(
            cells == types,
            Input,
            "there are {cells} cells but {types} cell types"
        );
        ensure!(
            points.max(self.cell_count()) <= MAX_NODES,
            Input,
            "the mesh has more than {MAX_NODES} points or cells"
        );
        if self.grid().is_some() {
            return Ok(());
        }
        CellList::visit(self, |cell, _, nodes| {
            match nodes.iter().find(|&&node| node as u64 >= points as u64) {
                Some(node) => Err(error!(
                    Input,
                    "it uses point {node}, but there are only {points} points"
                ))
                .within(|| format!("cell {cell}")),
                None => Ok(()),
            }
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    points: Points,
    topology: Arc<Topology>,
}

impl Mesh {
    /// Fails if a cell uses a point that does not exist.
    pub fn new(points: Points, topology: Topology) -> Result<Self> {
        topology.validate(points.count())?;
        Ok(Self {
            points,
            topology: Arc::new(topology),
        })
    }

    /// A mesh of VTK cells of the given `types`. `offsets` says where each ends in `connectivity`.
    pub fn unstructured(
        points: Array,
        types: Vec<i64>,
        offsets: Vec<i64>,
        connectivity: Vec<i64>,
    ) -> Result<Self> {
        ensure!(
            points.components() == 3,
            Input,
            "points need three coordinates, not {}",
            points.components()
        );
        let mut topology = Topology::default();
        topology.insert("Cells/types", types);
        topology.insert("Cells/offsets", offsets);
        topology.insert("Cells/connectivity", connectivity);
        Self::new(Points::Listed(Arc::new(points)), topology)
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
        let cells = connectivity.len() / size;
        Self::unstructured(
            points,
            vec![kind as i64; cells],
            (1..=cells).map(|cell| (cell * size) as i64).collect(),
            connectivity,
        )
    }

    /// Polydata whose cells, all in `group`, have `N` points each.
    pub fn polydata<const N: usize>(
        positions: &[[f64; 3]],
        group: &str,
        cells: &[[u32; N]],
    ) -> Result<Self> {
        let mut topology = Topology::default();
        topology.insert(
            &format!("{group}/offsets"),
            (1..=cells.len()).map(|cell| (cell * N) as i64).collect(),
        );
        topology.insert(
            &format!("{group}/connectivity"),
            cells
                .as_flattened()
                .iter()
                .map(|&node| node.into())
                .collect(),
        );
        Self::new(
            Points::Listed(Arc::new(Array::new(3, positions.as_flattened())?)),
            topology,
        )
    }

    /// The same cells on other points.
    pub fn moved(&self, points: Points) -> Result<Self> {
        ensure!(
            points.count() == self.points.count(),
            Input,
            "{} points cannot replace {}",
            points.count(),
            self.points.count()
        );
        Ok(Self {
            points,
            topology: self.topology.clone(),
        })
    }

    pub fn points(&self) -> &Points {
        &self.points
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    pub(crate) fn has_cells_of(&self, other: &Self) -> bool {
        self.points.count() == other.points.count() && self.topology == other.topology
    }

    pub fn cells(&self) -> CellList {
        CellList::new(&self.topology)
    }

    /// The mean of each cell's points.
    pub fn centroids(&self) -> Vec<[f64; 3]> {
        let positions = self.points.positions();
        let centroid = |nodes: &[u32]| {
            [0, 1, 2].map(|axis| {
                nodes
                    .iter()
                    .fold(0.0, |sum, &node| sum + positions[node as usize][axis])
                    / nodes.len() as f64
            })
        };
        self.cells()
            .iter()
            .map(|(_, nodes)| centroid(nodes))
            .collect()
    }
}
