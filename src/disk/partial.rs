//! Knows where unfinished output is, so that an interrupted program can remove it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use crate::cache::lock;

const PREFIX: &str = ".nrf-";
const RANDOM_LETTERS: usize = 6;
pub const SUFFIX: &str = ".partial";

/// Each partial file or folder, and the folder that was made to hold it, if one was.
type Partials = BTreeMap<PathBuf, Option<PathBuf>>;

static PARTIALS: Mutex<Partials> = Mutex::new(BTreeMap::new());

/// Holds off [`abandon_unfinished_output`] for as long as it lives.
pub fn uninterrupted() -> MutexGuard<'static, Partials> {
    lock(&PARTIALS)
}

/// Whether `path` is named as our unfinished output is.
pub fn is_partial(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let random = name
        .strip_prefix(PREFIX)
        .and_then(|rest| rest.strip_suffix(SUFFIX));
    random.is_some_and(|random| random.len() == RANDOM_LETTERS)
}

/// Removes all output that is not finished, for a process that is about to end. Any thread that
/// tries to start or finish an output afterwards waits for good.
#[cfg_attr(not(unix), expect(dead_code))]
pub fn abandon_unfinished_output() {
    let partials = uninterrupted();
    for (path, made_folder) in partials.iter() {
        remove(path, made_folder.as_deref());
    }
    std::mem::forget(partials);
}

/// A failure here would hide the one that led here, and leaves only what is safe to delete.
fn remove(path: &Path, made_folder: Option<&Path>) {
    let _ = if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    if let Some(folder) = made_folder {
        // This fails, as it should, once anything else is in the folder.
        let _ = fs::remove_dir(folder);
    }
}

/// A hidden file or folder, which is removed when it is dropped.
pub struct Partial(PathBuf);

impl Partial {
    /// Calls `make` on a fresh name in `folder`. A folder that `is_new` goes too, if it stays empty.
    pub fn create<T>(
        folder: &Path,
        is_new: bool,
        make: impl FnMut(&Path) -> std::io::Result<T>,
    ) -> std::io::Result<(Self, T)> {
        let mut partials = uninterrupted();
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(PREFIX)
            .rand_bytes(RANDOM_LETTERS)
            .suffix(SUFFIX);
        let (made, path) = builder.make_in(folder, make)?.keep()?;
        let made_folder = is_new.then(|| folder.into());
        partials.insert(path.clone(), made_folder);
        Ok((Self(path), made))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Leaves it where it is.
    pub fn keep(&self) {
        uninterrupted().remove(&self.0);
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        let mut partials = uninterrupted();
        if let Some(made_folder) = partials.remove(&self.0) {
            remove(&self.0, made_folder.as_deref());
        }
    }
}
