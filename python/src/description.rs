//! What an archive says of its run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use nrf::Description;
use nrf::options::{AnnotateOptions, Choice};
use pyo3::prelude::*;

use crate::convert::chosen;
use crate::waiting::read;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Facts {
    name: Option<String>,
    units: Option<String>,
    mesh_unit: Option<String>,
    density: Option<f64>,
    viscosity: Option<f64>,
    period: Option<f64>,
    notes: BTreeMap<String, String>,
}

impl Facts {
    pub fn into_description(self) -> nrf::Result<Description> {
        let mut description = Description::default();
        description.name = self.name;
        description.units = chosen(self.units)?;
        description.mesh_unit = chosen(self.mesh_unit)?;
        description.density = self.density;
        description.viscosity = self.viscosity;
        description.period = self.period;
        description.notes = self.notes;
        Ok(description)
    }
}

/// Returns the new description as JSON.
#[pyfunction]
pub fn annotate(py: Python, path: PathBuf, facts: Facts, unset: Vec<String>) -> PyResult<String> {
    let cancel = nrf::Cancel::default();
    let change = || {
        let mut options = AnnotateOptions::default();
        options.cancel = cancel.clone();
        options.description = facts.into_description()?;
        for name in unset {
            options.unset.push(Choice::from_name(&name)?);
        }
        nrf::annotate(&path, &options)
    };
    let description = read(py, &cancel, change)?;
    Ok(serde_json::json!(description).to_string())
}
