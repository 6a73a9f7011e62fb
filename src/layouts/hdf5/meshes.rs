//! Reads a mesh from where its plan says.

use std::sync::Arc;

use super::item::Item;
use super::lane::{CellsPlan, MeshPlan, PointsPlan, list_name};
use super::xdmf::mixed_cells;
use crate::error::{Result, bail, ensure};
use crate::series::{
    Array, CellArray, CellGroup, CellKind, Indices, Lattice, Mesh, Places, Points, Topology,
};

/// A mesh, and the values of its plan's items.
pub struct LoadedMesh {
    pub plan: MeshPlan,
    pub mesh: Arc<Mesh>,
    pub point_values: Arc<Vec<Array>>,
    pub cell_values: Arc<Vec<Array>>,
}

impl PointsPlan {
    /// For each item, where its values go among so many listed `points` from `first` on.
    pub fn places(&self, first: usize, points: usize) -> Vec<Places> {
        match *self {
            Self::Tuples(_, 3) => vec![Places::range(3 * first..3 * (first + points))],
            Self::Tuples(_, length) => vec![Places::Strided {
                first: 3 * first,
                length,
                stride: 3,
                runs: points,
            }],
            Self::Columns(ref items) => {
                let column = |axis| Places::column(axis, 3, first..first + points);
                (0..items.len()).map(column).collect()
            }
            Self::Axes(_) | Self::Even(_) => Vec::new(),
        }
    }

    fn points(&self, values: &[Array], cells: &CellsPlan) -> Result<Points> {
        let count = match (self, cells) {
            (Self::Tuples(_, length), _) => values[0].len() / length,
            (Self::Columns(_), _) => values[0].len(),
            (Self::Even(placement), &CellsPlan::Grid(extent)) => {
                return Ok(Points::Lattice(Arc::new(placement.lattice(extent)?)));
            }
            (Self::Axes(_), CellsPlan::Grid(_)) => {
                let flat = || Array::zeros(values[0].scalar(), 1, 1);
                let axes = [0, 1, 2].map(|axis| values.get(axis).cloned().unwrap_or_else(flat));
                return Ok(Points::Lattice(Arc::new(Lattice {
                    axes,
                    frame: Lattice::UPRIGHT,
                })));
            }
            _ => bail!(Input, "only a grid can have its points on axes"),
        };
        let mut points = Array::zeros(values[0].scalar(), 3, count);
        for (places, values) in self.places(0, count).iter().zip(values) {
            let fits = values.len() == places.count() && values.scalar() == points.scalar();
            ensure!(
                fits,
                Input,
                "its coordinates do not make whole points of one type"
            );
            places.put(values, &mut points);
        }
        Ok(Points::Listed(Arc::new(points)))
    }
}

fn uniform(vtk_type: u8, size: usize, nodes: Indices) -> Result<Topology> {
    ensure!(
        nodes.len().is_multiple_of(size),
        Input,
        "its connectivity is not whole cells of {size} points"
    );
    let count = nodes.len() / size;
    let ends = (1..=count).map(|cell| (cell * size) as i64).collect();
    Ok(Topology::unstructured(
        Indices::narrow(vec![vtk_type.into(); count]),
        CellArray { ends, nodes },
    ))
}

impl CellsPlan {
    /// For each item, the list that has its values, and what the file adds to them.
    pub fn lists(&self) -> Vec<(String, i64)> {
        match self {
            Self::Uniform { base, .. } => {
                vec![(list_name(CellGroup::Cells, "connectivity"), *base)]
            }
            Self::Lists(lists) => lists.iter().map(|(name, _)| (name.clone(), 0)).collect(),
            _ => Vec::new(),
        }
    }

    fn topology(&self, values: &[Array], points: usize) -> Result<Topology> {
        match *self {
            Self::Uniform {
                vtk_type,
                size,
                base: 0,
                ..
            } => uniform(vtk_type, size, Indices::from_array(&values[0])),
            Self::Uniform {
                vtk_type,
                size,
                base,
                ..
            } => {
                let nodes = values[0].to_i64().into_iter();
                uniform(
                    vtk_type,
                    size,
                    nodes.map(|node| node.wrapping_sub(base)).collect(),
                )
            }
            Self::Mixed { base, .. } => mixed_cells(&values[0].to_i64(), base),
            Self::Lists(ref lists) => {
                let mut topology = Topology::default();
                for ((name, _), values) in lists.iter().zip(values) {
                    topology.set_named_list(name, Indices::from_array(values));
                }
                Ok(topology)
            }
            Self::Grid(extent) => Ok(Topology::of_grid(extent)),
            Self::Vertices => uniform(CellKind::Vertex as u8, 1, (0..points as i64).collect()),
        }
    }

    /// Whether the two differ at most in their items.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Uniform {
                    vtk_type,
                    size,
                    base,
                    ..
                },
                Self::Uniform {
                    vtk_type: kind,
                    size: length,
                    base: first,
                    ..
                },
            ) => (vtk_type, size, base) == (kind, length, first),
            (Self::Mixed { base, .. }, Self::Mixed { base: first, .. }) => base == first,
            (Self::Lists(_), Self::Lists(_)) => self.lists() == other.lists(),
            _ => self == other,
        }
    }
}

fn read_all<'a>(items: impl IntoIterator<Item = &'a Item>) -> Result<Arc<Vec<Array>>> {
    let values: Result<_> = items.into_iter().map(Item::read).collect();
    values.map(Arc::new)
}

impl LoadedMesh {
    /// Shares all that it can with the mesh of the step before.
    pub fn new(plan: &MeshPlan, earlier: Option<&Self>) -> Result<Self> {
        let point_values = match earlier.filter(|own| own.plan.points == plan.points) {
            Some(earlier) => earlier.point_values.clone(),
            None => read_all(plan.points.items())?,
        };
        let cell_values = match earlier.filter(|own| own.plan.cells == plan.cells) {
            Some(earlier) => earlier.cell_values.clone(),
            None => read_all(plan.cells.items())?,
        };
        let points = plan.points.points(&point_values, &plan.cells)?;
        let has_same_cells = |own: &&Self| {
            own.plan.cells.is_like(&plan.cells)
                && own.cell_values == cell_values
                && own.mesh.points().count() == points.count()
        };
        let mesh = match earlier.filter(has_same_cells) {
            Some(earlier) if *earlier.mesh.points() == points => earlier.mesh.clone(),
            Some(earlier) => Arc::new(earlier.mesh.moved(points)?),
            None => {
                let topology = plan.cells.topology(&cell_values, points.count())?;
                Arc::new(Mesh::new(points, topology)?)
            }
        };
        Ok(Self {
            plan: plan.clone(),
            mesh,
            point_values,
            cell_values,
        })
    }
}
