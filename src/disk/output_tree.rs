//! Many files that take their names only once all are whole and on disk.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::durable::{sync, sync_folder};
use super::output::ensure_free;
use super::partial::{Partial, SUFFIX, uninterrupted};
use crate::error::{Context, Result, ensure};

/// Whether a stored name stays inside the folder that it is joined to.
fn is_safe_name(name: &str) -> bool {
    !name.is_empty()
        && !name.contains('\0')
        && Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
}

/// Dropping it before [`OutputTree::commit`] removes every trace.
pub struct OutputTree {
    staging: Partial,
    folder: PathBuf,
    overwrite: bool,
    /// In the order in which they were staged.
    names: Mutex<Vec<String>>,
}

impl OutputTree {
    pub fn create(folder: &Path, overwrite: bool) -> Result<Self> {
        let is_new = !folder.exists();
        fs::create_dir_all(folder).in_file(folder)?;
        let (staging, ()) =
            Partial::create(folder, is_new, |path| fs::create_dir(path)).in_file(folder)?;
        Ok(Self {
            staging,
            folder: folder.into(),
            overwrite,
            names: Mutex::default(),
        })
    }

    /// Fails if `name` could not be written, so that a long job can find out before it starts.
    pub fn check(&self, name: &str) -> Result<()> {
        ensure!(
            is_safe_name(name),
            Archive,
            "the stored name {name:?} would lead outside the output folder"
        );
        let parents = Path::new(name).ancestors().skip(1);
        for parent in parents.filter(|parent| !parent.as_os_str().is_empty()) {
            let parent = self.folder.join(parent);
            let is_in_the_way = parent
                .symlink_metadata()
                .is_ok_and(|metadata| !metadata.is_dir());
            ensure!(
                !is_in_the_way,
                Io,
                "{}: a link or a file is where a folder must go",
                parent.display()
            );
        }
        ensure_free(&self.folder.join(name), self.overwrite)
    }

    /// Where the file `name` goes.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn names(&self) -> MutexGuard<'_, Vec<String>> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn staged(&self, index: usize) -> PathBuf {
        self.staging.path().join(format!("{index}{SUFFIX}"))
    }

    /// Stages a file. Files take their names in the order of these calls, so stage an index after
    /// all that it lists.
    pub fn write(&self, name: &str, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        self.check(name)?;
        let path = self.path_of(name);
        let mut file = {
            let _uninterrupted = uninterrupted();
            let mut names = self.names();
            names.push(name.into());
            File::create_new(self.staged(names.len() - 1)).in_file(&path)?
        };
        fill(&mut file).in_file(&path)
    }

    /// Call it only if every write succeeded. Returns the files written, sorted.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<_> = self.names().iter().map(|name| self.path_of(name)).collect();
        // Syncing last lets the system write in the background while we decode.
        paths
            .par_iter()
            .enumerate()
            .try_for_each(|(index, path)| self.sync_staged(index).in_file(path))?;
        self.rename_all(&paths)?;
        paths.sort();
        Ok(paths)
    }

    fn sync_staged(&self, index: usize) -> std::io::Result<()> {
        let file = File::options().append(true).open(self.staged(index))?;
        sync(&file)
    }

    fn rename_all(&self, paths: &[PathBuf]) -> Result<()> {
        let _uninterrupted = uninterrupted();
        let folders: BTreeSet<_> = paths.iter().filter_map(|path| path.parent()).collect();
        for folder in &folders {
            fs::create_dir_all(folder).in_file(folder)?;
        }
        for (index, path) in paths.iter().enumerate() {
            ensure_free(path, self.overwrite)?;
            fs::rename(self.staged(index), path).in_file(path)?;
        }
        folders.into_iter().for_each(sync_folder);
        Ok(())
    }
}
