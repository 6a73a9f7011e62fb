//! A mesh as the arrays that VTK's datasets are built from.

use std::collections::HashMap;

use nrf::mesh::{CellArray, CellGroup, DatasetKind, Points, Polyhedra};
use nrf::{Array, Cancel, Mesh};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::convert::exception;
use crate::waiting::read;

type Indices = Py<PyArray1<i64>>;
/// An array's NumPy type name, components and bytes.
type Packed = (String, usize, Py<PyArray1<u8>>);

#[pyclass(frozen, get_all, module = "nrf._nrf")]
pub struct Shape {
    /// VTK's name for the dataset.
    kind: &'static str,
    extent: Vec<i64>,
    /// An image's origin, spacing and direction.
    placement: Option<([f64; 3], [f64; 3], [f64; 9])>,
    /// The points, or the three axes of a rectilinear grid.
    coordinates: Vec<Packed>,
    cell_types: Py<PyArray1<u8>>,
    /// For each group of cells: where each cell starts, and their points.
    cells: HashMap<&'static str, (Indices, Indices)>,
    /// Where each cell's faces start, where each face starts, and their points.
    polyhedra: Option<(Indices, Indices, Indices)>,
}

fn indices(py: Python, list: impl IntoIterator<Item = i64>) -> Indices {
    Vec::from_iter(list).into_pyarray(py).unbind()
}

fn pack(py: Python, array: &Array) -> Packed {
    let dtype = array.scalar().to_string().to_lowercase();
    (
        dtype,
        array.components(),
        PyArray1::from_slice(py, array.bytes()).unbind(),
    )
}

fn coordinates(py: Python, mesh: &Mesh) -> nrf::Result<Vec<Packed>> {
    Ok(match mesh.points() {
        Points::Lattice(lattice) if mesh.topology().grid().is_some() => {
            lattice.axes.iter().map(|axis| pack(py, axis)).collect()
        }
        Points::Listed(points) if points.components() == 3 => vec![pack(py, points)],
        points => vec![pack(py, &Array::new(3, points.positions().as_flattened())?)],
    })
}

fn polydata_cells(py: Python, CellArray { ends, nodes }: &CellArray) -> (Indices, Indices) {
    let starts = std::iter::once(0).chain(ends.iter());
    let used = ends.iter().last().unwrap_or(0) as usize;
    (indices(py, starts), indices(py, nodes.iter().take(used)))
}

impl Shape {
    pub fn new(py: Python, mesh: &Mesh, kind: DatasetKind) -> PyResult<Self> {
        let topology = mesh.topology();
        let mut cell_types = Vec::new();
        let mut cells = HashMap::new();
        if kind == DatasetKind::UnstructuredGrid {
            let list = read(py, &Cancel::default(), || Ok(mesh.cells()))?;
            let starts = indices(py, list.starts.into_iter().map(|start| start as i64));
            let nodes = indices(py, list.nodes.into_iter().map(i64::from));
            cells.insert(CellGroup::Cells.name(), (starts, nodes));
            cell_types = list.types;
        } else if kind == DatasetKind::PolyData {
            for group in CellGroup::OF_POLYDATA {
                cells.insert(group.name(), polydata_cells(py, topology.group(group)));
            }
        }
        let polyhedra = read(py, &Cancel::default(), || Polyhedra::of(mesh))?;
        Ok(Self {
            kind: kind.name(),
            extent: topology.extent().map(Vec::from).unwrap_or_default(),
            placement: match kind {
                DatasetKind::ImageData(image) => {
                    Some((image.origin, image.spacing, image.direction))
                }
                _ => None,
            },
            coordinates: coordinates(py, mesh).map_err(exception)?,
            cell_types: cell_types.into_pyarray(py).unbind(),
            cells,
            polyhedra: polyhedra.map(|faces| {
                (
                    indices(py, faces.cell_starts),
                    indices(py, faces.face_starts),
                    indices(py, faces.nodes),
                )
            }),
        })
    }
}
