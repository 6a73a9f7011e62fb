//! Where the meshes and fields of a series are, before any of them is read.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::dataset::Dataset;
use super::dofs::DofPlan;
use super::item::Item;
use crate::series::{CellGroup, Place, Placement};

/// A series, as one index or file has it.
pub struct Lane {
    /// Whether it is described in text, and not by its HDF5 files themselves.
    pub has_index: bool,
    /// What tells it from the other lanes of its file.
    pub label: String,
    /// Their numbers ascend.
    pub moments: Vec<Moment>,
}

pub struct Moment {
    /// The file that describes it.
    pub origin: Arc<Path>,
    pub number: i64,
    pub time: Option<f64>,
    /// There is one at least.
    pub pieces: Vec<Piece>,
}

pub struct Piece {
    pub mesh: MeshPlan,
    pub fields: Vec<FieldPlan>,
}

#[derive(Clone, PartialEq)]
pub struct MeshPlan {
    pub points: PointsPlan,
    pub cells: CellsPlan,
}

#[derive(Clone, PartialEq)]
pub enum PointsPlan {
    /// So many coordinates for one point after another.
    Tuples(Item, usize),
    /// One coordinate of every point in each.
    Columns(Vec<Item>),
    /// Those along each axis of a grid.
    Axes(Vec<Item>),
    Even(Placement),
}

#[derive(Clone, PartialEq)]
pub enum CellsPlan {
    Uniform {
        vtk_type: u8,
        size: usize,
        nodes: Item,
        /// The number of the first point.
        base: i64,
    },
    /// XDMF's type before each cell's points.
    Mixed {
        stream: Item,
        base: i64,
    },
    /// By the names that a topology has for them.
    Lists(Vec<(String, Item)>),
    Grid([i64; 6]),
    /// One for each point.
    Vertices,
}

#[derive(Clone)]
pub struct FieldPlan {
    pub name: String,
    pub place: Place,
    /// One for all components, or one for each.
    pub items: Vec<Item>,
    /// If its values are in the order of a finite element space.
    pub dofs: Option<DofPlan>,
}

pub fn list_name(group: CellGroup, list: &str) -> String {
    format!("{}/{list}", group.name())
}

impl PointsPlan {
    pub fn items(&self) -> &[Item] {
        match self {
            Self::Tuples(item, _) => std::slice::from_ref(item),
            Self::Columns(items) | Self::Axes(items) => items,
            Self::Even(_) => &[],
        }
    }
}

impl CellsPlan {
    pub fn items(&self) -> Vec<&Item> {
        match self {
            Self::Uniform { nodes: item, .. } | Self::Mixed { stream: item, .. } => vec![item],
            Self::Lists(lists) => lists.iter().map(|(_, item)| item).collect(),
            Self::Grid(_) | Self::Vertices => Vec::new(),
        }
    }
}

impl MeshPlan {
    fn items(&self) -> impl Iterator<Item = &Item> {
        self.points.items().iter().chain(self.cells.items())
    }
}

impl Moment {
    pub fn fields(&self) -> impl Iterator<Item = &FieldPlan> {
        self.pieces.iter().flat_map(|piece| &piece.fields)
    }

    pub fn datasets(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        let of_meshes = self.pieces.iter().flat_map(|piece| piece.mesh.items());
        let of_fields = self.fields().flat_map(|field| {
            let of_dofs = field.dofs.iter().flat_map(DofPlan::items);
            field.items.iter().chain(of_dofs)
        });
        of_meshes.chain(of_fields).filter_map(Item::dataset)
    }

    /// Meshes that differ in this are not the same.
    pub fn mesh_sizes(&self) -> Vec<usize> {
        let items = self.pieces.iter().flat_map(|piece| piece.mesh.items());
        items.map(Item::count).collect()
    }
}

impl Lane {
    pub fn field_names(&self) -> BTreeSet<String> {
        let fields = self.moments.iter().flat_map(Moment::fields);
        let names: BTreeSet<_> = fields.map(|field| &field.name).collect();
        names.into_iter().cloned().collect()
    }
}
