//! The `nrf` command of the wheel.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Returns the exit status.
#[pyfunction]
pub fn main(py: Python, words: Vec<OsString>, plugin: PathBuf) -> u8 {
    py.detach(|| nrf::cli::main(words, Some(&plugin)))
}
