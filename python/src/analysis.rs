//! Estimates and reports, as JSON.

use std::path::PathBuf;

use nrf::Archive;
use nrf::estimate::EstimateOptions;
use nrf::hemo::{Interval, ReportFiles, ReportOptions};
use pyo3::prelude::*;
use serde_json::json;

use crate::convert::{chosen, parsed};
use crate::description::Facts;
use crate::source::Source;
use crate::waiting::{Job, Supervision};

#[pyfunction]
pub fn estimate(
    py: Python,
    inputs: Vec<PathBuf>,
    bounds: Vec<String>,
    solver_steps: Option<String>,
    exclude: Vec<String>,
    velocity: Option<String>,
    supervision: Supervision,
) -> PyResult<String> {
    let job = Job::default();
    job.run(py, supervision, || {
        let mut options = EstimateOptions::default();
        options.bounds = bounds;
        options.steps = parsed(solver_steps)?.unwrap_or_default();
        options.exclude = exclude;
        options.velocity = velocity;
        options.observer = Some(job.listener());
        options.cancel = job.cancel.clone();
        Ok(json!(nrf::estimate::estimate(&inputs, &options)?).to_string())
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Questions {
    description: Facts,
    track: Option<String>,
    faces: Option<PathBuf>,
    against: Vec<PathBuf>,
    solver_steps: Option<String>,
    cycle: Option<String>,
    dt: Option<f64>,
    inlet: Option<String>,
    low_shear: Option<f64>,
    up: Option<String>,
    velocity: Option<String>,
    pressure: Option<String>,
    wss: Option<String>,
    displacement: Option<String>,
}

impl Questions {
    fn into_options(self, archive: &Archive) -> nrf::Result<ReportOptions> {
        let facts = self.description.into_description()?;
        let (steps, cycle) = (parsed(self.solver_steps)?, parsed(self.cycle)?);
        let mut options = ReportOptions::default();
        options.interval = Interval::asked(steps, cycle, facts.period, archive)?;
        options.describe(facts);
        options.track = self.track;
        options.faces = self.faces;
        options.against = self.against;
        options.dt = self.dt;
        options.inlet = self.inlet;
        options.low_shear = self.low_shear;
        options.up = chosen(self.up)?;
        options.velocity = self.velocity;
        options.pressure = self.pressure;
        options.wss = self.wss;
        options.displacement = self.displacement;
        Ok(options)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Outputs {
    page: Option<PathBuf>,
    wall: Option<PathBuf>,
    csv: Option<PathBuf>,
    overwrite: bool,
}

#[pyfunction]
pub fn report(
    py: Python,
    source: Source,
    questions: Questions,
    outputs: Outputs,
    supervision: Supervision,
) -> PyResult<String> {
    let mut files = ReportFiles::default();
    files.page = outputs.page;
    files.wall = outputs.wall;
    files.csv = outputs.csv;
    files.overwrite = outputs.overwrite;
    let job = Job::default();
    job.run(py, supervision, || {
        let archive = source.open(&job.cancel)?;
        archive.observe(job.counter(1.0));
        let options = questions.into_options(&archive)?;
        let report = nrf::hemo::report(&archive, &options)?;
        files.write(&report, &[archive.files(), options.against].concat())?;
        Ok(json!(report).to_string())
    })
}
