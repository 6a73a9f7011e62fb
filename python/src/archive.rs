//! One track of an open archive. Arrays cross as bytes with a NumPy type name.

use nrf::results::{StepRecord, TrackSummary};
use nrf::{Array, Cancel, Field, Scalar, Track};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;

use crate::convert::exception;
use crate::shape::Shape;
use crate::source::Source;
use crate::waiting;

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
    cancel: Cancel,
}

impl Archive {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce() -> nrf::Result<T> + Send,
    ) -> PyResult<T> {
        waiting::read(py, &self.cancel, work)
    }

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
    fn open(py: Python, source: Source, track: Option<&str>) -> PyResult<Self> {
        let cancel = Cancel::default();
        let inner = waiting::read(py, &cancel, || source.open(&cancel))?;
        let chosen = inner.track(track).map_err(exception)?;
        let track = inner.tracks().take_while(|&other| other != chosen).count();
        Ok(Self {
            inner,
            track,
            cancel,
        })
    }

    /// The same file with the options of `source`.
    fn reopen(&self, py: Python, source: Source) -> PyResult<Self> {
        let cancel = Cancel::default();
        let options = source.options(&cancel);
        Ok(Self {
            inner: waiting::read(py, &cancel, || self.inner.reopen(&options))?,
            track: self.track,
            cancel,
        })
    }

    fn prepare(&self, py: Python, label: &str) -> PyResult<()> {
        let field = self.field(label)?;
        self.run(py, || self.inner.prepare(field))
    }

    fn identity(&self) -> u128 {
        self.inner.identity()
    }

    fn track_name(&self) -> &str {
        self.track().name()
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

    /// The step numbers of each window.
    fn windows(&self, label: &str) -> PyResult<Vec<Vec<i64>>> {
        Ok(self.field(label)?.windows())
    }

    /// The nodes of each block.
    fn blocks<'py>(&self, py: Python<'py>, label: &str) -> PyResult<Vec<Vector<'py, u32>>> {
        let field = self.field(label)?;
        let blocks = self.run(py, || self.inner.blocks(field))?;
        Ok(blocks.into_iter().map(|own| own.into_pyarray(py)).collect())
    }

    fn units(&self, py: Python, label: &str) -> PyResult<Option<String>> {
        let field = self.field(label)?;
        self.run(py, || nrf::hemo::units_of(&self.inner, field))
    }

    /// That of the mesh's points.
    fn length_unit(&self) -> Option<String> {
        let description = self.inner.description();
        let unit = description
            .mesh_unit
            .or(description.units.map(|own| own.length()));
        unit.map(|own| own.to_string())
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
        let arrays = self.run(py, || self.inner.read_many(&requests))?;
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
        let history = self.run(py, || self.inner.history(field, &numbers, nodes.as_deref()))?;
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
        Ok(self
            .run(py, || self.inner.network_at(field, number, positions))?
            .into_pyarray(py))
    }

    fn moves(&self) -> bool {
        self.track().moves()
    }

    fn geometry<'py>(&self, py: Python<'py>, number: i64) -> PyResult<Geometry<'py>> {
        let (positions, cells) = self.run(py, || {
            self.inner
                .mesh(self.track(), number)
                .map(|mesh| (mesh.points().positions(), mesh.cells()))
        })?;
        Ok((
            positions.into_flattened().into_pyarray(py),
            cells.types.into_pyarray(py),
            cells.starts.into_pyarray(py),
            cells.nodes.into_pyarray(py),
        ))
    }

    fn shape(&self, py: Python, number: i64) -> PyResult<Shape> {
        let mesh = self.run(py, || self.inner.mesh(self.track(), number))?;
        let kind = self.run(py, || self.inner.dataset_kind(self.track(), &mesh))?;
        Shape::new(py, &mesh, kind)
    }

    fn verify(&self, py: Python) -> PyResult<Vec<String>> {
        let damage = self.run(py, || nrf::verify(&self.inner))?;
        Ok(damage.iter().map(ToString::to_string).collect())
    }
}
