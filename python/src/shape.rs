//! A mesh as the arrays that VTK's datasets are built from.

use std::collections::HashMap;

use nrf::{Array, DatasetKind, Mesh, Points, Polyhedra};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::exception;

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

impl Shape {
    pub fn new(py: Python, mesh: &Mesh, kind: DatasetKind) -> PyResult<Self> {
        let indices = |list: Vec<i64>| list.into_pyarray(py).unbind();
        let pack = |array: &Array| {
            (
                array.scalar().to_string().to_lowercase(),
                array.components(),
                PyArray1::from_slice(py, array.bytes()).unbind(),
            )
        };
        let coordinates = match mesh.points() {
            Points::Lattice(lattice) if mesh.topology().grid().is_some() => {
                lattice.axes.iter().map(pack).collect()
            }
            Points::Listed(points) if points.components() == 3 => vec![pack(points)],
            points => vec![pack(
                &Array::new(3, points.positions().as_flattened()).map_err(exception)?,
            )],
        };
        let (mut cell_types, mut cells) = (Vec::new(), HashMap::new());
        if kind == DatasetKind::UnstructuredGrid {
            let list = py.detach(|| mesh.cells());
            let starts = list.starts.into_iter().map(|start| start as i64).collect();
            cells.insert(
                "Cells",
                (
                    indices(starts),
                    indices(list.nodes.into_iter().map(i64::from).collect()),
                ),
            );
            cell_types = list.types;
        } else if kind == DatasetKind::PolyData {
            for group in ["Verts", "Lines", "Polys", "Strips"] {
                let (nodes, ends) = mesh.topology().group(group);
                let used = ends.last().map_or(0, |&end| end as usize);
                cells.insert(
                    group,
                    (
                        indices([&[0], ends].concat()),
                        indices(nodes[..used].into()),
                    ),
                );
            }
        }
        let polyhedra = py.detach(|| Polyhedra::of(mesh)).map_err(exception)?;
        Ok(Self {
            kind: kind.names().0,
            extent: mesh.topology().list("extent").into(),
            placement: match kind {
                DatasetKind::ImageData(image) => {
                    Some((image.origin, image.spacing, image.direction))
                }
                _ => None,
            },
            coordinates,
            cell_types: cell_types.into_pyarray(py).unbind(),
            cells,
            polyhedra: polyhedra.map(|faces| {
                (
                    indices(faces.cell_starts),
                    indices(faces.face_starts),
                    indices(faces.nodes),
                )
            }),
        })
    }
}
