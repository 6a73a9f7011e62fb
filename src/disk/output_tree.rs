//! Many files that appear together, only once all are whole and on disk.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use tempfile::TempDir;

use super::output::{PARTIAL, ensure_free, sync_folder};
use crate::error::{Context, Result, ensure};

/// Whether a stored name stays inside the folder that it is joined to.
fn is_safe_name(name: &str) -> bool {
    !name.is_empty()
        && !name.contains('\0')
        && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Dropping it before [`OutputTree::commit`] removes every trace.
pub struct OutputTree {
    staging: Option<TempDir>,
    folder: PathBuf,
    made_folder: bool,
    overwrite: bool,
    names: Mutex<Vec<String>>,
}

impl OutputTree {
    pub fn create(folder: &Path, overwrite: bool) -> Result<Self> {
        let made_folder = !folder.exists();
        fs::create_dir_all(folder).in_file(folder)?;
        let staging = tempfile::Builder::new().prefix(".nrf-").suffix(PARTIAL).tempdir_in(folder).in_file(folder)?;
        Ok(Self { staging: Some(staging), folder: folder.into(), made_folder, overwrite, names: Mutex::default() })
    }

    /// Fails if `name` could not be written, so that a long job can find out before it starts.
    pub fn check(&self, name: &str) -> Result<()> {
        ensure!(is_safe_name(name), Archive, "the stored name {name:?} would lead outside the output folder");
        for parent in Path::new(name).ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()) {
            let parent = self.folder.join(parent);
            let is_plain = parent.symlink_metadata().map_or(true, |metadata| metadata.is_dir());
            ensure!(is_plain, Io, "{}: a link or a file is where a folder must go", parent.display());
        }
        ensure_free(&self.folder.join(name), self.overwrite)
    }

    fn staged(&self, index: usize) -> PathBuf {
        self.staging.as_ref().map_or(self.folder.as_path(), TempDir::path).join(format!("{index}{PARTIAL}"))
    }

    /// Stages a file. If `fill` fails, the file is left out.
    pub fn write(&self, name: &str, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        self.check(name)?;
        let names = || self.names.lock().unwrap_or_else(PoisonError::into_inner);
        let index = {
            let mut names = names();
            names.push(String::new());
            names.len() - 1
        };
        let path = self.folder.join(name);
        let mut file = File::create_new(self.staged(index)).in_file(&path)?;
        fill(&mut file).in_file(&path)?;
        names()[index] = name.into();
        Ok(())
    }

    /// Returns the files written.
    pub fn commit(mut self) -> Result<Vec<PathBuf>> {
        let names = std::mem::take(self.names.get_mut().unwrap_or_else(PoisonError::into_inner));
        let mut files: Vec<_> = names
            .iter()
            .enumerate()
            .filter(|(_, name)| !name.is_empty())
            .map(|(index, name)| (self.folder.join(name), self.staged(index)))
            .collect();
        files.sort();
        // Syncing last lets the system write in the background while we decode.
        files.par_iter().try_for_each(|(path, staged)| {
            File::options().append(true).open(staged).and_then(|file| file.sync_all()).in_file(path)
        })?;
        let mut folders: Vec<_> = files.iter().filter_map(|(path, _)| path.parent()).collect();
        folders.dedup();
        for folder in &folders {
            fs::create_dir_all(folder).in_file(folder)?;
        }
        for (path, staged) in &files {
            ensure_free(path, self.overwrite)?;
            fs::rename(staged, path).in_file(path)?;
        }
        folders.into_iter().for_each(sync_folder);
        self.made_folder = false;
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }
}

impl Drop for OutputTree {
    fn drop(&mut self) {
        self.staging = None;
        if self.made_folder {
            let _ = fs::remove_dir(&self.folder);
        }
    }
}
