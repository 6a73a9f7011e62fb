//! A file that appears under its name only once it is whole and on disk.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::error::{Context, Result, ensure};

/// Marks unfinished work, which a kill can leave behind.
pub(super) const PARTIAL: &str = ".partial";

/// Dropping it before [`Output::commit`] removes every trace.
pub struct Output {
    file: File,
    temporary: TempPath,
    path: PathBuf,
    overwrite: bool,
}

pub(super) fn ensure_free(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(!path.is_dir(), Io, "{}: a folder is in the way", path.display());
    ensure!(
        overwrite || path.symlink_metadata().is_err(),
        Exists,
        "{}: it already exists; use --force to replace it",
        path.display()
    );
    Ok(())
}

/// Makes renames inside `folder` durable.
pub(super) fn sync_folder(folder: &Path) {
    // Some file systems cannot sync a folder, and the data itself is already on disk.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Output {
    /// Refuses a `path` that is one of `inputs`, even with `overwrite`.
    pub fn create<P: AsRef<Path>>(path: &Path, overwrite: bool, inputs: impl IntoIterator<Item = P>) -> Result<Self> {
        if let Ok(existing) = path.canonicalize() {
            let is_input =
                inputs.into_iter().any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == existing));
            ensure!(!is_input, Usage, "{}: the output would replace an input; choose another name", path.display());
        }
        ensure_free(path, overwrite)?;
        // Opened by hand, because temporary files are otherwise readable by their owner alone.
        let file: NamedTempFile = tempfile::Builder::new()
            .prefix(".nrf-")
            .suffix(PARTIAL)
            .make_in(folder_of(path), |path| File::create_new(path))
            .in_file(path)?;
        let (file, temporary) = file.into_parts();
        Ok(Self { file, temporary, path: path.into(), overwrite })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the bytes written so far can be read back.
    pub fn temporary_path(&self) -> &Path {
        &self.temporary
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).in_file(&self.path)
    }

    pub fn commit(self) -> Result<()> {
        self.file.sync_all().in_file(&self.path)?;
        let renamed = if self.overwrite {
            self.temporary.persist(&self.path)
        } else {
            self.temporary.persist_noclobber(&self.path)
        };
        renamed.map_err(|failure| failure.error).in_file(&self.path)?;
        sync_folder(folder_of(&self.path));
        Ok(())
    }
}

/// Writes a whole file through an [`Output`].
pub fn write_file<P: AsRef<Path>>(
    path: &Path,
    bytes: &[u8],
    overwrite: bool,
    inputs: impl IntoIterator<Item = P>,
) -> Result<()> {
    let mut output = Output::create(path, overwrite, inputs)?;
    output.write(bytes)?;
    output.commit()
}
