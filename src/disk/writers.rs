//! Asks the system which files are being written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The files that the user's processes on this machine have open for writing. Only Linux says.
pub fn open_for_writing() -> HashSet<PathBuf> {
    let processes = entries_of(Path::new("/proc"));
    let descriptors = processes.flat_map(|process| entries_of(&process.join("fd")));
    // The link has the permissions that the file was opened with.
    let is_for_writing = |link: &PathBuf| {
        let metadata = link.symlink_metadata();
        metadata.is_ok_and(|own| !own.permissions().readonly())
    };
    let links = descriptors.filter(is_for_writing);
    links.filter_map(|link| link.read_link().ok()).collect()
}
