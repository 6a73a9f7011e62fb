//! One track of an open archive. Arrays cross as bytes with a NumPy type name.

use std::path::PathBuf;

use nrf::options::OpenOptions;
use nrf::results::{StepRecord, Summary, TrackSummary};
use nrf::{Array, Field, Scalar, Track};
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
    /// Its place among the archive's tracks.
    track: usize,
}

impl Archive {
    fn track(&self) -> Track<'_> {
        let track = self.inner.tracks().nth(self.track);
        track.expect("it was found when the archive was opened")
    }

    fn field(&self, label: &str) -> PyResult<Field<'_>> {
        self.inner
            .field(Some(self.track()), label)
            .map_err(|error| PyKeyError::new_err(error.to_string()))
    }
}

fn numbers_and_times(steps: &[StepRecord]) -> Vec<(i64, Option<f64>)> {
    steps.iter().map(|step| (step.number, step.time)).collect()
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
        scratch: Option<PathBuf>,
    ) -> PyResult<Self> {
        let mut options = OpenOptions::default();
        options.mesh = mesh;
        options.cache_bytes = cache_bytes;
        options.scratch = scratch.or(options.scratch);
        let opened = py.detach(|| nrf::Archive::open_with(path, &options));
        let inner = opened.map_err(exception)?;
        let chosen = inner.track(track).map_err(exception)?;
        let track = inner.tracks().take_while(|&other| other != chosen).count();
        Ok(Self { inner, track })
    }

    /// The summary of the archive at `path`, as JSON.
    #[staticmethod]
    fn summary(py: Python, path: PathBuf) -> PyResult<String> {
        let archive = py.detach(|| nrf::Archive::open(path)).map_err(exception)?;
        Ok(serde_json::json!(Summary::of(&archive)).to_string())
    }

    /// As JSON.
    fn description(&self) -> String {
        serde_json::json!(self.inner.description()).to_string()
    }

    fn steps(&self) -> Vec<(i64, Option<f64>)> {
        numbers_and_times(self.track().steps())
    }

    fn timeline(&self) -> Vec<(i64, Option<f64>)> {
        numbers_and_times(&self.track().timeline())
    }

    fn labels(&self) -> Vec<String> {
        self.track().fields().map(Field::label).collect()
    }

    /// The field's name, place, type, components and step numbers.
    fn describe(&self, label: &str) -> PyResult<(String, String, String, usize, Vec<i64>)> {
        let field = self.field(label)?;
        let key = field.key();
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
            field.steps(),
        ))
    }

    /// The numbers of points and of cells.
    fn sizes(&self) -> (usize, usize) {
        let track = TrackSummary::of(self.track());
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
            .map(|label| Ok((self.field(label)?, number)))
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
        let field = self.field(label)?;
        let nodes = nodes.map(|nodes| nodes.as_array().to_vec());
        let history = py
            .detach(|| self.inner.history(field, &numbers, nodes.as_deref()))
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
        let field = self.field(label)?;
        let positions = positions.as_array().to_vec();
        let (positions, []) = positions.as_chunks() else {
            return Err(PyValueError::new_err("points need three coordinates"));
        };
        Ok(py
            .detach(|| self.inner.network_at(field, number, positions))
            .map_err(exception)?
            .into_pyarray(py))
    }

    fn moves(&self) -> bool {
        self.track().moves()
    }

    fn geometry<'py>(&self, py: Python<'py>, number: i64) -> PyResult<Geometry<'py>> {
        let (positions, cells) = py
            .detach(|| {
                self.inner
                    .mesh(self.track(), number)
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
            .detach(|| self.inner.mesh(self.track(), number))
            .map_err(exception)?;
        let kind = self.inner.dataset_kind(self.track(), &mesh);
        Shape::new(py, &mesh, kind.map_err(exception)?)
    }

    fn verify(&self, py: Python) -> PyResult<Vec<String>> {
        let damage = py.detach(|| nrf::verify(&self.inner)).map_err(exception)?;
        Ok(damage.iter().map(ToString::to_string).collect())
    }
}
