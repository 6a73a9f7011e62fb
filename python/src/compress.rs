//! Compression from paths, or from steps that Python hands over one at a time.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use nrf::{Array, Mesh, Options, Place, Scalar, Step};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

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
    exact_steps: Option<String>,
    faces: Option<PathBuf>,
    mesh: Option<PathBuf>,
    attach_rest: bool,
    exclude: Vec<String>,
    overwrite: bool,
}

fn choice<T: ValueEnum>(name: &str) -> PyResult<T> {
    let names = || {
        T::value_variants()
            .iter()
            .filter_map(|value| Some(value.to_possible_value()?.get_name().to_owned()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    T::from_str(name, false)
        .map_err(|_| PyValueError::new_err(format!("{name:?} is not one of: {}", names())))
}

impl Choices {
    fn into_options(self) -> PyResult<Options> {
        let Self {
            seed,
            dt,
            faces,
            mesh,
            attach_rest,
            exclude,
            overwrite,
            ..
        } = self;
        let exact_steps = self
            .exact_steps
            .map(|text| text.parse())
            .transpose()
            .map_err(exception)?;
        let options = Options {
            model: choice(&self.model)?,
            effort: choice(&self.effort)?,
            device: choice(&self.device)?,
            seed,
            dt,
            exact_steps,
            faces,
            mesh,
            attach_rest,
            exclude,
            overwrite,
            ..Options::default()
        };
        self.bounds
            .iter()
            .try_fold(options, |options, bound| options.with_bound(bound))
            .map_err(exception)
    }
}

/// An array's NumPy type name, components and bytes.
type Packed<'py> = (String, usize, PyReadonlyArray1<'py, u8>);

fn unpack((dtype, components, bytes): Packed) -> PyResult<Array> {
    let scalar = Scalar::ALL
        .into_iter()
        .find(|scalar| scalar.to_string().eq_ignore_ascii_case(&dtype));
    Array::from_bytes(
        scalar
            .ok_or_else(|| PyValueError::new_err(format!("arrays of {dtype} cannot be stored")))?,
        components,
        bytes.as_array().to_vec(),
    )
    .map_err(exception)
}

/// Returns the summary as JSON.
#[pyfunction]
pub fn compress_files(
    py: Python,
    output: PathBuf,
    inputs: Vec<PathBuf>,
    choices: Choices,
) -> PyResult<String> {
    let options = choices.into_options()?;
    Ok(serde_json::json!(
        py.detach(|| nrf::compress_files(&inputs, &output, &options))
            .map_err(exception)?
    )
    .to_string())
}

/// `cells` has the types, the offsets and the connectivity. Each of `steps` is a number, a time, and
/// a list of (name, whether it is on cells, array).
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
    let (mesh, options) = (
        Arc::new(
            Mesh::unstructured(unpack(points)?, types, offsets, connectivity).map_err(exception)?,
        ),
        choices.into_options()?,
    );
    let next = |py: Python| {
        py.check_signals()?;
        let Some(item) = steps.bind(py).clone().next() else {
            return Ok(None);
        };
        let (number, time, arrays): (i64, Option<f64>, Vec<(String, bool, Packed)>) =
            item?.extract()?;
        let add = |step: Step, (name, on_cells, packed): (String, bool, Packed)| {
            Ok::<_, PyErr>(step.with(
                &name,
                if on_cells { Place::Cell } else { Place::Point },
                unpack(packed)?,
            ))
        };
        arrays
            .into_iter()
            .try_fold(Step::new(number, time, mesh.clone()), add)
            .map(Some)
    };
    // Python's own exception is kept aside, so that the caller gets it back unchanged.
    let mut raised = None;
    let mut keep = |error: PyErr| {
        raised = Some(error);
        nrf::Error::new(nrf::ErrorKind::Input, "a step could not be read")
    };
    let result = py.detach(|| {
        nrf::compress_steps(
            std::iter::from_fn(|| Python::attach(next).map_err(&mut keep).transpose()),
            &output,
            &options,
        )
    });
    Ok(
        serde_json::json!(result.map_err(|error| raised.unwrap_or_else(|| exception(error)))?)
            .to_string(),
    )
}
