//! The folders of an output tree, of which none is reached through a link.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::path::{Path, PathBuf};

use super::attributes::{Attributes, OWNER_BITS, mode_of, permissions};
use super::durable::sync;
use crate::error::{Context, Result, ensure};

/// The attributes of folders, by their names. The output folder's own name is empty.
pub type Folders = BTreeMap<String, Attributes>;

pub(super) fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

pub(super) fn ensure_room_for_folder(path: &Path) -> Result<()> {
    ensure!(
        is_real_folder(path) || path.symlink_metadata().is_err(),
        Io,
        "{}: a link or a file is where a folder must go",
        path.display()
    );
    Ok(())
}

/// Makes a folder whose parent is a real one. Returns whether it is new.
pub(super) fn make_folder(path: &Path) -> Result<bool> {
    if is_real_folder(path) {
        return Ok(false);
    }
    ensure_room_for_folder(path)?;
    fs::create_dir(path).in_file(path)?;
    Ok(true)
}

/// Makes the renames in a folder durable, and gives it its attributes.
pub(super) fn finish_folder(path: &Path, attributes: Attributes) {
    // Some systems cannot open or sync a folder, and the data itself is already on disk.
    if let Ok(folder) = File::open(path) {
        attributes.apply(&folder);
        let _ = sync(&folder);
    }
}

/// A read-only folder that its owner may fill, until this is dropped.
pub(super) struct Unlocked {
    path: PathBuf,
    before: Permissions,
}

impl Unlocked {
    /// Nothing if the folder needs no unlocking, or does not allow it.
    pub fn new(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok();
        let metadata = metadata.filter(|metadata| Attributes::of(metadata).is_locked())?;
        let open = permissions(&metadata, mode_of(&metadata) | OWNER_BITS);
        fs::set_permissions(path, open).ok()?;
        Some(Self {
            path: path.into(),
            before: metadata.permissions(),
        })
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        let _ = fs::set_permissions(&self.path, self.before.clone());
    }
}
