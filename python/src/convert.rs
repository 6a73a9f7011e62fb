//! Errors on their way out, and words on their way in.

use std::str::FromStr;

use nrf::options::Choice;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    nrf,
    ArchiveError,
    PyOSError,
    "The archive is damaged, or is not one that this version can read."
);

pub fn exception(error: nrf::Error) -> PyErr {
    match error.kind() {
        nrf::ErrorKind::Archive => ArchiveError::new_err(error.to_string()),
        // By way of Rust's own error, so that a missing file is a FileNotFoundError.
        nrf::ErrorKind::Io(kind) => std::io::Error::new(kind, error.to_string()).into(),
        nrf::ErrorKind::Training | nrf::ErrorKind::Device => {
            PyRuntimeError::new_err(error.to_string())
        }
        _ => PyValueError::new_err(error.to_string()),
    }
}

pub fn chosen<T: Choice>(name: Option<String>) -> nrf::Result<Option<T>> {
    name.as_deref().map(T::from_name).transpose()
}

pub fn parsed<T: FromStr<Err = nrf::Error>>(text: Option<String>) -> nrf::Result<Option<T>> {
    text.as_deref().map(str::parse).transpose()
}
