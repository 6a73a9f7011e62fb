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
    /// How many bytes of decoded windows to keep.
    pub cache_bytes: usize,
    /// Stops whatever is decoding from the archive: a read, a check or a restore.
    pub cancel: Cancel,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            mesh: None,
            salvage: false,
            cache_bytes: 512 << 20,
            cancel: Cancel::default(),
        }
    }
}
