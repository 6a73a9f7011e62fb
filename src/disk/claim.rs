//! Keeps two commands from replacing one file at once, which would lose the work of one.

use std::fs::{File, TryLockError};

use super::input::Stamp;
use crate::error::{Context, Result, bail, ensure};

/// It lasts until it is dropped, or the process ends in any way.
pub struct Claim {
    _locked: File,
    stamp: Stamp,
}

impl Claim {
    pub fn on(stamp: &Stamp) -> Result<Self> {
        let path = stamp.path();
        let is_read_only = path.metadata().in_file(path)?.permissions().readonly();
        ensure!(!is_read_only, Io, "{}: it is read-only", path.display());
        // NFS locks only a file that is open for writing.
        let file = File::options().append(true).open(path).in_file(path)?;
        // Windows' locks would keep readers out. There, and where a file system has none, the stamp
        // has to do.
        if cfg!(unix) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!(
                Io,
                "{}: another nrf is changing it; try again when that has finished",
                path.display()
            );
        }
        Ok(Self {
            _locked: file,
            stamp: stamp.clone(),
        })
    }

    pub fn ensure_unchanged(&self) -> Result<()> {
        self.stamp.ensure_unchanged()
    }
}
