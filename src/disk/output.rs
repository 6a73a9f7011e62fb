//! A file that appears under its name only once it is whole and on disk.

use std::fs::{File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::durable::{rename_if_free, sync, sync_folder};
use super::partial::{Partial, uninterrupted};
use crate::error::{Context, Error, Result, ensure};

/// Dropping it before [`Output::commit`] removes every trace.
pub struct Output {
    file: File,
    temporary: Partial,
    path: PathBuf,
    overwrite: bool,
}

pub(super) fn ensure_free(path: &Path, is_folder: bool, overwrite: bool) -> Result<()> {
    ensure!(!is_folder, Io, "{}: a folder is in the way", path.display());
    ensure!(
        overwrite || path.symlink_metadata().is_err(),
        Exists,
        "{}: it already exists; use --force to replace it",
        path.display()
    );
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Whether `path` exists and is one of `inputs`, however each is spelled.
fn is_among<P: AsRef<Path>>(path: &Path, inputs: impl IntoIterator<Item = P>) -> bool {
    let Ok(existing) = path.canonicalize() else {
        return false;
    };
    inputs
        .into_iter()
        .filter_map(|input| input.as_ref().canonicalize().ok())
        .any(|input| input == existing)
}

/// An interruption comes wholly before this or wholly after it.
fn rename(from: &Path, to: &Path, overwrite: bool) -> std::io::Result<()> {
    let _uninterrupted = uninterrupted();
    if overwrite {
        std::fs::rename(from, to)
    } else {
        rename_if_free(from, to)
    }
}

impl Output {
    /// Refuses a `path` that is one of `inputs`, even with `overwrite`.
    pub fn create<P: AsRef<Path>>(
        path: &Path,
        overwrite: bool,
        inputs: impl IntoIterator<Item = P>,
    ) -> Result<Self> {
        ensure!(
            !is_among(path, inputs),
            Usage,
            "{}: the output would replace an input; choose another name",
            path.display()
        );
        ensure_free(path, path.is_dir(), overwrite)?;
        let (temporary, file) =
            Partial::create(folder_of(path), false, |path| File::create_new(path)).in_file(path)?;
        Ok(Self {
            file,
            temporary,
            path: path.into(),
            overwrite,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the bytes written so far can be read back.
    pub fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    /// Opens it to the same people as an `other` file, whose place it will take.
    pub fn copy_ownership(&self, other: &Metadata) -> Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and others only to a group of their own.
            let _ = fchown(&self.file, None, Some(other.gid()));
            let _ = fchown(&self.file, Some(other.uid()), None);
        }
        let permissions = other.permissions();
        self.file.set_permissions(permissions).in_file(&self.path)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).in_file(&self.path)
    }

    /// If the finished file cannot take its name, it stays under the one that the error gives.
    pub fn commit(self) -> Result<()> {
        sync(&self.file).in_file(&self.path)?;
        drop(self.file);
        let renamed = rename(self.temporary.path(), &self.path, self.overwrite);
        self.temporary.keep();
        if let Err(cause) = renamed.in_file(&self.path) {
            let kept = self.temporary.path().display();
            return Err(Error::new(
                cause.kind(),
                format_args!("{cause}; the finished file is kept as {kept}"),
            ));
        }
        sync_folder(folder_of(&self.path));
        Ok(())
    }
}

/// A hidden folder for files that are only a step on the way. Dropping it removes them.
pub struct Workspace(Partial);

impl Workspace {
    pub fn create(folder: &Path) -> Result<Self> {
        let made = Partial::create(folder, false, |path| std::fs::create_dir(path));
        Ok(Self(made.in_file(folder)?.0))
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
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
