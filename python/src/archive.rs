//! One track of an open archive. Arrays cross as bytes with a NumPy type name.

use std::path::PathBuf;

use nrf::{Array, FieldId, OpenOptions, Scalar};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;

use crate::exception;
use crate::shape::Shape;

type Bytes<'py> = Bound<'py, PyArray1<u8>>;
type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// Positions, cell types, where each cell starts, and the cells' points.
type Geometry<'py> = (
    Vector<'py, f64>,
    Vector<'py, u8>,
    Vector<'py, usize>,
    Vector<'py, u32>,
);

#[pyclass(frozen, module = "nrf._nrf")]
pub struct Archive {
    inner: nrf::Archive,
    track: usize,
}

impl Archive {
    fn id(&self, label: &str) -> PyResult<FieldId> {
        self.inner
            .field(Some(self.track), label)
            .map_err(|error| PyKeyError::new_err(error.to_string()))
    }
}

#[pymethods]
impl Archive {
    #[new]
    fn open(
        py: Python,
        path: PathBuf,
        track: Option<&str>,
        mesh: Option<PathBuf>,
        cache_bytes: usize,
    ) -> PyResult<Self> {
        let inner = py
            .detach(|| {
                nrf::Archive::open_with(
                    path,
                    &OpenOptions {
                        mesh,
                        cache_bytes,
                        salvage: false,
                    },
                )
            })
            .map_err(exception)?;
        Ok(Self {
            track: inner.track(track).map_err(exception)?,
            inner,
        })
    }

    /// The summary of the archive at `path`, as JSON.
    #[staticmethod]
    fn summary(py: Python, path: PathBuf) -> PyResult<String> {
        Ok(serde_json::json!(
            py.detach(|| nrf::Archive::open(path))
                .map_err(exception)?
                .summary()
        )
        .to_string())
    }

    fn steps(&self) -> Vec<(i64, Option<f64>)> {
        self.inner
            .steps(self.track)
            .iter()
            .map(|step| (step.number, step.time))
            .collect()
    }

    fn labels(&self) -> Vec<String> {
        self.inner
            .fields(self.track)
            .map(|id| self.inner.label(id))
            .collect()
    }

    /// The field's name, place, type, components and step numbers.
    fn describe(&self, label: &str) -> PyResult<(String, String, String, usize, Vec<i64>)> {
        let id = self.id(label)?;
        let key = self.inner.key(id);
        let scalar = if key.scalar == Scalar::Bit {
            Scalar::UInt8
        } else {
            key.scalar
        };
        Ok((
            key.name.clone(),
            key.place.to_string(),
            scalar.to_string().to_lowercase(),
            key.components,
            self.inner.field_steps(id),
        ))
    }

    /// The numbers of points and of cells.
    fn sizes(&self) -> (usize, usize) {
        let track = self.inner.track_summary(self.track);
        (track.points, track.cells)
    }

    /// Each of `labels` at one step.
    fn read<'py>(
        &self,
        py: Python<'py>,
        labels: Vec<String>,
        number: i64,
    ) -> PyResult<Vec<Bytes<'py>>> {
        let requests = labels
            .iter()
            .map(|label| Ok((self.id(label)?, number)))
            .collect::<PyResult<Vec<_>>>()?;
        let arrays = py
            .detach(|| self.inner.read_many(&requests))
            .map_err(exception)?;
        Ok(arrays
            .iter()
            .map(|array| PyArray1::from_slice(py, array.bytes()))
            .collect())
    }

    /// One field at many steps, at some nodes or at all.
    fn history<'py>(
        &self,
        py: Python<'py>,
        label: &str,
        numbers: Vec<i64>,
        nodes: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Bytes<'py>> {
        let (id, nodes) = (
            self.id(label)?,
            nodes.map(|nodes| nodes.as_array().to_vec()),
        );
        let history = py
            .detach(|| self.inner.history(id, &numbers, nodes.as_deref()))
            .map_err(exception)?;
        Ok(Array::into_bytes(history).into_pyarray(py))
    }

    fn network_at<'py>(
        &self,
        py: Python<'py>,
        label: &str,
        number: i64,
        positions: PyReadonlyArray1<f64>,
    ) -> PyResult<Vector<'py, f64>> {
        let (id, positions) = (self.id(label)?, positions.as_array().to_vec());
        let (positions, []) = positions.as_chunks() else {
            return Err(PyValueError::new_err("points need three coordinates"));
        };
        Ok(py
            .detach(|| self.inner.network_at(id, number, positions))
            .map_err(exception)?
            .into_pyarray(py))
    }

    fn moves(&self) -> bool {
        self.inner.moves(self.track)
    }

    fn geometry<'py>(&self, py: Python<'py>, number: i64) -> PyResult<Geometry<'py>> {
        let (positions, cells) = py
            .detach(|| {
                self.inner
                    .mesh(self.track, number)
                    .map(|mesh| (mesh.points().positions(), mesh.cells()))
            })
            .map_err(exception)?;
        Ok((
            positions.into_flattened().into_pyarray(py),
            cells.types.into_pyarray(py),
            cells.starts.into_pyarray(py),
            cells.nodes.into_pyarray(py),
        ))
    }

    fn shape(&self, py: Python, number: i64) -> PyResult<Shape> {
        let mesh = py
            .detach(|| self.inner.mesh(self.track, number))
            .map_err(exception)?;
        Shape::new(
            py,
            &mesh,
            self.inner
                .dataset_kind(self.track, &mesh)
                .map_err(exception)?,
        )
    }

    fn verify(&self, py: Python) -> Vec<String> {
        py.detach(|| self.inner.verify())
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}
