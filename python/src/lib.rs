//! The native half of the Python package. It converts types and waits for the work, and no more.

mod analysis;
mod archive;
mod command;
mod compress;
mod convert;
mod description;
mod operations;
mod options;
mod shape;
mod source;
mod waiting;

use pyo3::prelude::*;

// As in the command, it saves the kernel from clearing large buffers again and again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _nrf {
    #[pymodule_export]
    use super::{
        analysis::estimate, analysis::report, archive::Archive, command::main,
        compress::compress_files, compress::compress_steps, convert::ArchiveError,
        description::annotate, operations::decompress, operations::info, operations::merge,
        operations::verify, shape::Shape,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
