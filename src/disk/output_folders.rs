//! The folders of an output tree, of which none is reached through a link.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Permissions};
use std::path::{Path, PathBuf};

use super::attributes::{ACCESS_BITS, Attributes, OWNER_BITS, mode_of, permissions};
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

/// Makes folders that allow no more than `mode` from the start.
pub(super) fn builder_with(_mode: u32) -> DirBuilder {
    #[allow(unused_mut)]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, _mode);
    builder
}

/// Makes the output folder. Those above it are not the archive's, and get the usual mode.
pub(super) fn make_root(path: &Path, attributes: Attributes) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    builder_with(attributes.filling_mode())
        .recursive(true)
        .create(path)
}

/// Takes from others what `attributes` do not give them. As in [`Attributes::apply`], a refusal is no error.
pub(super) fn close_folder(path: &Path, attributes: Attributes) {
    let Ok(metadata) = path.metadata() else {
        return;
    };
    let excess = mode_of(&metadata) & ACCESS_BITS & !attributes.filling_mode();
    if excess != 0 {
        let _ = fs::set_permissions(path, permissions(&metadata, mode_of(&metadata) & !excess));
    }
}

/// Makes a folder whose parent is a real one. Returns whether it is new.
pub(super) fn make_folder(path: &Path, attributes: Attributes) -> Result<bool> {
    if is_real_folder(path) {
        return Ok(false);
    }
    ensure_room_for_folder(path)?;
    let builder = builder_with(attributes.filling_mode());
    builder.create(path).in_file(path)?;
    Ok(true)
}

#[cfg(not(windows))]
fn open_folder(path: &Path) -> std::io::Result<File> {
    File::open(path)
}

/// Windows opens a folder, and lets its time be set, only when it is asked in this way.
#[cfg(windows)]
fn open_folder(path: &Path) -> std::io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_READ_ATTRIBUTES: u32 = 0x80;
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    File::options()
        .access_mode(FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

/// Makes the renames in a folder durable, and gives it its attributes.
pub(super) fn finish_folder(path: &Path, attributes: Attributes) {
    // Some systems cannot open or sync a folder, and the data itself is already on disk.
    if let Ok(folder) = open_folder(path) {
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
