//! The folder that the names of the inputs start from.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use super::inventory::Inventory;

#[derive(Clone, Debug, PartialEq)]
pub struct Root(PathBuf);

/// A path as an archive spells it.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// The names of the folders that hold a stored `name`, from the root's, which is empty, downwards.
pub fn folders_above(name: &str) -> impl Iterator<Item = &str> {
    let root = (!name.is_empty()).then_some("");
    let below = name.match_indices('/').map(|(slash, _)| &name[..slash]);
    root.into_iter().chain(below)
}

/// Takes out `.` and each `..` that follows a name, without asking the disk.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            other => plain.push(other),
        }
    }
    plain
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn common_folder<'a>(first: &'a Path, second: &'a Path) -> &'a Path {
    let found = first.ancestors().find(|folder| second.starts_with(folder));
    found.unwrap_or(Path::new(""))
}

impl Root {
    /// The deepest folder that holds everything.
    pub fn of(inventory: &Inventory) -> Self {
        let folders = inventory.folders.iter().map(PathBuf::as_path);
        let parents = inventory.found.keys().filter_map(|file| file.parent());
        let common = folders.chain(parents).reduce(common_folder);
        Self(common.unwrap_or(Path::new("")).into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn name_of(&self, path: &Path) -> String {
        with_slashes(path.strip_prefix(&self.0).unwrap_or(path))
    }
}
