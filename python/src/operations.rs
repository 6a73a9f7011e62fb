//! Work on whole archives.

use std::path::PathBuf;

use nrf::options::{Choice, CompareOptions, MergeOptions, RestoreOptions};
use nrf::results::{Summary, Verdict};
use pyo3::prelude::*;
use serde_json::json;

use crate::convert::parsed;
use crate::source::Source;
use crate::waiting::{Job, Supervision, read};

#[pyfunction]
pub fn info(py: Python, source: Source) -> PyResult<String> {
    let cancel = &nrf::Cancel::default();
    read(py, cancel, || {
        Ok(json!(Summary::of(&source.open(cancel)?)).to_string())
    })
}

/// Also returns the first objection.
#[pyfunction]
pub fn verify(
    py: Python,
    source: Source,
    against: Option<Vec<PathBuf>>,
    exclude: Vec<String>,
    solver_steps: Option<String>,
    supervision: Supervision,
) -> PyResult<(String, Option<String>)> {
    let job = Job::default();
    job.run(py, supervision, || {
        let archive = source.open(&job.cancel)?;
        let mut options = CompareOptions::default();
        options.exclude = exclude;
        options.steps = parsed(solver_steps)?.unwrap_or_default();
        let weight = if against.is_some() { 0.5 } else { 1.0 };
        archive.observe(job.counter(weight));
        options.observer = Some(job.counter(1.0 - weight));
        let comparison = against.map(|inputs| nrf::compare(&archive, &inputs, &options));
        let verdict = Verdict::reach(&archive, comparison)?;
        Ok((json!(verdict).to_string(), verdict.objection()))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Wanted {
    solver_steps: Option<String>,
    fields: Vec<String>,
    track: Option<String>,
    only: Vec<String>,
    layout: String,
    encoding: String,
    salvage: bool,
    overwrite: bool,
}

impl Wanted {
    fn into_options(self) -> nrf::Result<RestoreOptions> {
        let mut options = RestoreOptions::default();
        options.steps = parsed(self.solver_steps)?.unwrap_or_default();
        options.fields = self.fields;
        options.track = self.track;
        options.only = self.only;
        options.layout = Choice::from_name(&self.layout)?;
        options.encoding = Choice::from_name(&self.encoding)?;
        options.salvage = self.salvage;
        options.overwrite = self.overwrite;
        Ok(options)
    }
}

/// Returns the files that it wrote, and what is lost.
#[pyfunction]
pub fn decompress(
    py: Python,
    source: Source,
    output: PathBuf,
    wanted: Wanted,
    supervision: Supervision,
) -> PyResult<(Vec<PathBuf>, Vec<String>)> {
    let job = Job::default();
    job.run(py, supervision, || {
        let archive = source.open(&job.cancel)?;
        archive.observe(job.counter(0.5));
        let mut options = wanted.into_options()?;
        options.observer = Some(job.counter(0.5));
        let restored = nrf::restore(&archive, &output, &options)?;
        let lost = restored.damage.iter().filter(|own| !own.is_mended);
        Ok((restored.files, lost.map(ToString::to_string).collect()))
    })
}

#[pyfunction]
pub fn merge(
    py: Python,
    output: PathBuf,
    parts: Vec<PathBuf>,
    overwrite: bool,
    supervision: Supervision,
) -> PyResult<String> {
    let job = Job::default();
    let mut options = MergeOptions::default();
    options.overwrite = overwrite;
    options.cancel = job.cancel.clone();
    options.observer = Some(job.counter(1.0));
    let summary = job.run(py, supervision, || nrf::merge(&parts, &output, &options))?;
    Ok(json!(summary).to_string())
}
