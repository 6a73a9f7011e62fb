//! The native half of the Python package. It converts types and releases the GIL, and no more.

mod archive;
mod compress;
mod description;
mod shape;

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    nrf,
    ArchiveError,
    PyOSError,
    "The archive is damaged, or is not one that this version can read."
);

fn exception(error: nrf::Error) -> PyErr {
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

#[pymodule]
mod _nrf {
    #[pymodule_export]
    use super::{
        ArchiveError, archive::Archive, compress::compress_files, compress::compress_steps,
        description::annotate, shape::Shape,
    };
}
