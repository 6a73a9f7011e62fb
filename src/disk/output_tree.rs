//! Many files and links that take their names only once all are whole and on disk.
//!
//! Nothing is written or changed through a link. Files get their attributes while they are staged,
//! every folder is made before any link takes its name, and no rename replaces a folder.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use rayon::prelude::*;

use super::attributes::{Attributes, OWNER_BITS, permissions};
use super::durable::sync;
use super::output::ensure_free;
use super::output_folders::{
    Folders, Unlocked, builder_with, close_folder, ensure_room_for_folder, finish_folder,
    is_real_folder, make_folder, make_root,
};
use super::partial::{Partial, SUFFIX, uninterrupted};
use crate::cache::lock;
use crate::error::{Context, Result, ensure};

/// Fails unless a stored name stays inside the folder that it is joined to.
fn ensure_safe(name: &str) -> Result<()> {
    let mut parts = Path::new(name).components();
    let is_plain = parts.all(|part| matches!(part, Component::Normal(_)));
    ensure!(
        !name.is_empty() && !name.contains('\0') && is_plain,
        Archive,
        "the stored name {name:?} would lead outside the output folder"
    );
    Ok(())
}

/// `name`, and the folders that hold it, short of the output folder.
fn lineage(name: &Path) -> impl Iterator<Item = &Path> {
    name.ancestors().filter(|name| !name.as_os_str().is_empty())
}

/// Others must not read a private file before it has its mode.
fn make_private_folder(path: &Path) -> std::io::Result<()> {
    builder_with(OWNER_BITS).create(path)
}

fn make_link(text: &str, path: &Path, _leads_to_folder: bool) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(text, path);
    #[cfg(windows)]
    match (text.replace('/', "\\"), _leads_to_folder) {
        (text, true) => std::os::windows::fs::symlink_dir(text, path),
        (text, false) => std::os::windows::fs::symlink_file(text, path),
    }
}

/// Windows refuses to rename onto a read-only file, such as an earlier restore may have left.
fn make_replaceable(path: &Path) -> std::io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_file() && found.permissions().readonly() => {
            fs::set_permissions(path, permissions(&found, OWNER_BITS))
        }
        _ => Ok(()),
    }
}

/// Dropping it before [`OutputTree::commit`] removes every trace.
pub struct OutputTree {
    staging: Partial,
    /// Dropped after `staging`, which needs the folder unlocked in order to go.
    unlocked: Option<Unlocked>,
    folder: PathBuf,
    is_new: bool,
    folders: Folders,
    overwrite: bool,
    /// In the order in which they were staged.
    names: Mutex<Vec<String>>,
}

impl OutputTree {
    /// The `folders` are made even if they stay empty. One that is read-only there, as an earlier
    /// restore left it, is filled all the same.
    pub fn create(folder: &Path, folders: Folders, overwrite: bool) -> Result<Self> {
        let is_new = !folder.exists();
        let own = folders.get("").copied().unwrap_or_default();
        make_root(folder, own).in_file(folder)?;
        let unlocked = own.is_locked().then(|| Unlocked::new(folder)).flatten();
        let (staging, ()) = Partial::create(folder, is_new, make_private_folder).in_file(folder)?;
        let tree = Self {
            staging,
            unlocked,
            folder: folder.into(),
            is_new,
            folders,
            overwrite,
            names: Mutex::default(),
        };
        for name in tree.folders.keys().filter(|name| !name.is_empty()) {
            ensure_safe(name)?;
            tree.check_folders(lineage(Path::new(name)))?;
        }
        Ok(tree)
    }

    fn check_folders<'a>(&self, mut names: impl Iterator<Item = &'a Path>) -> Result<()> {
        names.try_for_each(|name| ensure_room_for_folder(&self.folder.join(name)))
    }

    /// A link is replaced like a file, wherever it leads.
    fn ensure_free(&self, path: &Path) -> Result<()> {
        ensure_free(path, is_real_folder(path), self.overwrite)
    }

    /// Fails if `name` could not be written, so that a long job can find out before it starts.
    pub fn check(&self, name: &str) -> Result<()> {
        ensure_safe(name)?;
        self.check_folders(lineage(Path::new(name)).skip(1))?;
        self.ensure_free(&self.path_of(name))
    }

    /// Where the file `name` goes.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn names(&self) -> MutexGuard<'_, Vec<String>> {
        lock(&self.names)
    }

    fn staged(&self, index: usize) -> PathBuf {
        self.staging.path().join(format!("{index}{SUFFIX}"))
    }

    fn stage<T>(&self, name: &str, make: impl FnOnce(&Path) -> std::io::Result<T>) -> Result<T> {
        self.check(name)?;
        let _uninterrupted = uninterrupted();
        let mut names = self.names();
        names.push(name.into());
        make(&self.staged(names.len() - 1)).in_file(&self.path_of(name))
    }

    /// Stages a file. Files take their names in the order of these calls, so stage an index after
    /// all that it lists.
    pub fn write(&self, name: &str, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let mut file = self.stage(name, |path| File::create_new(path))?;
        fill(&mut file).in_file(&self.path_of(name))
    }

    /// Stages a symbolic link. Only Windows cares whether it `leads_to_folder`.
    pub fn link(&self, name: &str, text: &str, leads_to_folder: bool) -> Result<()> {
        self.stage(name, |path| make_link(text, path, leads_to_folder))
    }

    /// Call it only if every write succeeded. Returns the files and links written, sorted.
    pub fn commit(self, attributes: &HashMap<&str, Attributes>) -> Result<Vec<PathBuf>> {
        let names = std::mem::take(&mut *self.names());
        // Syncing last lets the system write in the background while we decode.
        names.par_iter().enumerate().try_for_each(|(index, name)| {
            let attributes = attributes.get(name.as_str()).copied().unwrap_or_default();
            self.finish_staged(index, attributes)
                .in_file(&self.path_of(name))
        })?;
        let mut finished = self.rename_all(&names)?;
        let mut paths: Vec<_> = names.iter().map(|name| self.path_of(name)).collect();
        paths.sort();

        // Removing the staging folder would change the output folder's time.
        drop(self.staging);
        drop(self.unlocked);
        let mut own = self.folders.get("").copied().unwrap_or_default();
        // An output folder that was there is the user's, who may have opened it to others or closed it.
        own.mode = own.mode.filter(|_| self.is_new);
        own.modified = own.modified.filter(|_| self.is_new || self.overwrite);
        finished.push((self.folder, own));
        for (path, attributes) in finished {
            finish_folder(&path, attributes);
        }
        Ok(paths)
    }

    fn finish_staged(&self, index: usize, attributes: Attributes) -> std::io::Result<()> {
        let path = self.staged(index);
        if path.is_symlink() {
            attributes.apply_to_link(&path);
            return Ok(());
        }
        let file = File::options().append(true).open(path)?;
        attributes.apply(&file);
        sync(&file)
    }

    /// The folders to make, each before those that it holds.
    fn folders_for<'a>(&'a self, names: &'a [String]) -> Result<BTreeSet<&'a Path>> {
        let listed = self
            .folders
            .keys()
            .flat_map(|name| lineage(Path::new(name)));
        let parents = names
            .iter()
            .flat_map(|name| lineage(Path::new(name)).skip(1));
        let folders: BTreeSet<_> = listed.chain(parents).collect();
        for name in names {
            ensure!(
                !folders.contains(Path::new(name)),
                Archive,
                "the stored name {name:?} is that of a folder too"
            );
        }
        Ok(folders)
    }

    /// Returns the folders, each after those that it holds, with the attributes that they are to get.
    fn rename_all(&self, names: &[String]) -> Result<Vec<(PathBuf, Attributes)>> {
        let _uninterrupted = uninterrupted();
        let mut folders = Vec::new();
        let mut unlocked = Vec::new();
        for name in self.folders_for(names)? {
            let path = self.folder.join(name);
            let stored = name.to_str().and_then(|name| self.folders.get(name));
            let stored = stored.copied().unwrap_or_default();
            let takes_attributes = make_folder(&path, stored)? || self.overwrite;
            if takes_attributes {
                close_folder(&path, stored);
            }
            if stored.is_locked() {
                unlocked.extend(Unlocked::new(&path));
            }
            let attributes = takes_attributes.then_some(stored);
            folders.push((path, attributes.unwrap_or_default()));
        }
        for (index, name) in names.iter().enumerate() {
            let path = self.path_of(name);
            self.ensure_free(&path)?;
            if cfg!(windows) {
                make_replaceable(&path).in_file(&path)?;
            }
            fs::rename(self.staged(index), &path).in_file(&path)?;
        }
        folders.reverse();
        Ok(folders)
    }
}
