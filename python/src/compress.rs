//! Compression from paths, or from steps that Python hands over one at a time.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use nrf::{Array, Cancel, Mesh, Options, Place, Scalar, Step};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::convert::exception;
use crate::options::Choices;
use crate::waiting::{Job, Supervision, read};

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

fn options_for(job: &Job, choices: Choices) -> PyResult<Options> {
    let mut options = choices.into_options().map_err(exception)?;
    options.cancel = job.cancel.clone();
    options.observer = Some(job.listener());
    Ok(options)
}

/// Returns the summary as JSON.
#[pyfunction]
pub fn compress_files(
    py: Python,
    output: PathBuf,
    inputs: Vec<PathBuf>,
    choices: Choices,
    supervision: Supervision,
) -> PyResult<String> {
    let job = Job::default();
    let options = options_for(&job, choices)?;
    let compressed = job.run(py, supervision, || {
        nrf::compress_files(&inputs, &output, &options)
    })?;
    Ok(serde_json::json!(compressed).to_string())
}

/// Its name, whether it is on cells, and its values.
#[derive(FromPyObject)]
struct GivenArray<'py>(String, bool, Packed<'py>);

/// Its number, its time and its arrays.
#[derive(FromPyObject)]
struct GivenStep<'py>(i64, Option<f64>, Vec<GivenArray<'py>>);

fn next_step(py: Python, steps: &Py<PyIterator>, mesh: &Arc<Mesh>) -> PyResult<Option<Step>> {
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

/// Asks the calling thread for each step, since a generator may work on no other.
struct Requests {
    caller: std::thread::Thread,
    asks: mpsc::Sender<()>,
    answers: mpsc::Receiver<Option<Step>>,
    /// Zero if it is not known.
    expected: usize,
}

impl Iterator for Requests {
    type Item = nrf::Result<Step>;

    fn next(&mut self) -> Option<Self::Item> {
        let answer = self.asks.send(()).ok().and_then(|()| {
            self.caller.unpark();
            self.answers.recv().ok()
        });
        // The caller has Python's own exception then.
        let stopped = || nrf::Error::new(nrf::ErrorKind::Cancelled, "it was cancelled");
        answer.ok_or_else(stopped).transpose()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.expected, None)
    }
}

/// Its points, and the types, offsets and connectivity of its cells.
#[derive(FromPyObject)]
pub struct GivenMesh<'py>(Packed<'py>, [PyReadonlyArray1<'py, i64>; 3]);

/// Each of `steps` is a [`GivenStep`].
#[pyfunction]
pub fn compress_steps(
    py: Python,
    output: PathBuf,
    mesh: GivenMesh,
    steps: Py<PyIterator>,
    expected: usize,
    choices: Choices,
    supervision: Supervision,
) -> PyResult<String> {
    let points = unpack(mesh.0)?;
    let [types, offsets, connectivity] = mesh.1.map(|list| list.as_array().to_vec());
    let build = || Mesh::unstructured(points, types, offsets, connectivity);
    let mesh = Arc::new(read(py, &Cancel::default(), build)?);
    let job = Job::default();
    let options = options_for(&job, choices)?;

    let (asks, asked) = mpsc::channel();
    let (answer, answers) = mpsc::channel();
    let requests = Requests {
        caller: std::thread::current(),
        asks,
        answers,
        expected,
    };
    let serve = move |py: Python| {
        if asked.try_recv().is_ok() {
            // The work cannot have ended, since it waits for this.
            let _ = answer.send(next_step(py, &steps, &mesh)?);
        }
        Ok(())
    };
    let work = || nrf::compress_steps(requests, &output, &options);
    Ok(serde_json::json!(job.run_with(py, supervision, serve, work)?).to_string())
}
