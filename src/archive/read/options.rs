//! What a caller can choose about opening an archive.

use std::path::PathBuf;

use crate::cancel::Cancel;

/// How to open an archive. Start from the default, and set what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenOptions {
    /// Where a mesh that the archive only refers to is now.
    pub mesh: Option<PathBuf>,
    /// Work around damage where parity or a rebuilt directory allow, instead of failing.
    pub salvage: bool,
    /// How many bytes to keep in memory, of decoded values and all that it takes to decode them.
    /// On top come the mesh in use, the arrays that a call returns, and a block for each thread.
    pub cache_bytes: usize,
    /// The folder for decoded values that do not fit in memory; by default the system's temporary
    /// one. The files there have no names. With none, such values are decoded again for each read,
    /// and those that a guide reads are held in memory.
    pub scratch: Option<PathBuf>,
    /// Stops whatever is decoding from the archive: a read, a check or a restore.
    pub cancel: Cancel,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            mesh: None,
            salvage: false,
            cache_bytes: 512 << 20,
            scratch: Some(std::env::temp_dir()),
            cancel: Cancel::default(),
        }
    }
}
