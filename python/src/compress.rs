//! Compression from paths, or from steps that Python hands over one at a time.

use std::path::PathBuf;
use std::sync::Arc;

use nrf::options::Choice;
use nrf::{Array, Mesh, Options, Place, Scalar, Step};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::description::Facts;
use crate::exception;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Choices {
    bounds: Vec<String>,
    model: String,
    effort: String,
    device: String,
    seed: u64,
    dt: Option<f64>,
    description: Facts,
    guides: bool,
    exact_steps: Option<String>,
    faces: Option<PathBuf>,
    mesh: Option<PathBuf>,
    attach_rest: bool,
    exclude: Vec<String>,
    overwrite: bool,
}

impl Choices {
    fn into_options(self) -> nrf::Result<Options> {
        let mut options = Options::default();
        options.model = Choice::from_name(&self.model)?;
        options.effort = Choice::from_name(&self.effort)?;
        options.device = Choice::from_name(&self.device)?;
        options.seed = self.seed;
        options.dt = self.dt;
        options.description = self.description.into_description()?;
        options.guides = self.guides;
        options.exact_steps = self.exact_steps.map(|text| text.parse()).transpose()?;
        options.faces = self.faces;
        options.mesh = self.mesh;
        options.attach_rest = self.attach_rest;
        options.exclude = self.exclude;
        options.overwrite = self.overwrite;
        self.bounds
            .iter()
            .try_fold(options, |options, bound| options.with_bound(bound))
    }
}

/// An array's NumPy type name, components and bytes.
type Packed<'py> = (String, usize, PyReadonlyArray1<'py, u8>);

fn unpack((dtype, components, bytes): Packed) -> PyResult<Array> {
    let is_named = |scalar: &Scalar| scalar.to_string().eq_ignore_ascii_case(&dtype);
    let Some(scalar) = Scalar::ALL.into_iter().find(is_named) else {
        return Err(PyValueError::new_err(format!(
            "arrays of {dtype} cannot be stored"
        )));
    };
    Array::from_bytes(scalar, components, bytes.as_array().to_vec()).map_err(exception)
}

/// Returns the summary as JSON.
#[pyfunction]
pub fn compress_files(
    py: Python,
    output: PathBuf,
    inputs: Vec<PathBuf>,
    choices: Choices,
) -> PyResult<String> {
    let options = choices.into_options().map_err(exception)?;
    let compressed = py.detach(|| nrf::compress_files(&inputs, &output, &options));
    Ok(serde_json::json!(compressed.map_err(exception)?).to_string())
}

/// Its name, whether it is on cells, and its values.
#[derive(FromPyObject)]
struct GivenArray<'py>(String, bool, Packed<'py>);

/// Its number, its time and its arrays.
#[derive(FromPyObject)]
struct GivenStep<'py>(i64, Option<f64>, Vec<GivenArray<'py>>);

fn next_step(py: Python, steps: &Py<PyIterator>, mesh: &Arc<Mesh>) -> PyResult<Option<Step>> {
    py.check_signals()?;
    let Some(item) = steps.bind(py).clone().next() else {
        return Ok(None);
    };
    let GivenStep(number, time, arrays) = item?.extract()?;
    let mut step = Step::new(number, time, mesh.clone());
    for GivenArray(name, on_cells, packed) in arrays {
        let place = if on_cells { Place::Cell } else { Place::Point };
        step = step.with(&name, place, unpack(packed)?);
    }
    Ok(Some(step))
}

/// `cells` has the types, the offsets and the connectivity. Each of `steps` is a [`GivenStep`].
#[pyfunction]
pub fn compress_steps(
    py: Python,
    output: PathBuf,
    points: Packed,
    cells: [PyReadonlyArray1<i64>; 3],
    steps: Py<PyIterator>,
    choices: Choices,
) -> PyResult<String> {
    let [types, offsets, connectivity] = cells.map(|list| list.as_array().to_vec());
    let mesh = Mesh::unstructured(unpack(points)?, types, offsets, connectivity);
    let mesh = Arc::new(mesh.map_err(exception)?);
    let options = choices.into_options().map_err(exception)?;
    // Python's own exception is kept aside, so that the caller gets it back unchanged.
    let mut raised = None;
    let next = || {
        let step = Python::attach(|py| next_step(py, &steps, &mesh));
        let step = step.map_err(|error| {
            raised = Some(error);
            nrf::Error::new(nrf::ErrorKind::Input, "a step could not be read")
        });
        step.transpose()
    };
    let result = py.detach(|| nrf::compress_steps(std::iter::from_fn(next), &output, &options));
    let compressed = result.map_err(|error| raised.unwrap_or_else(|| exception(error)))?;
    Ok(serde_json::json!(compressed).to_string())
}
