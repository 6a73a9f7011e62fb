//! The paths that a restore is confined to.

use std::collections::HashSet;
use std::path::Path;

use crate::archive::read::Stored;
use crate::disk::{folders_above, with_slashes, without_dots};
use crate::error::{Result, ensure};

/// Files and folders by their stored names. The root's is empty.
pub struct ChosenPaths(HashSet<String>);

impl ChosenPaths {
    /// Everything, if no path is `given`.
    pub fn new(stored: &Stored, given: &[String]) -> Result<Self> {
        if given.is_empty() {
            return Ok(Self(HashSet::from([String::new()])));
        }
        let names = stored.names().into_iter();
        let known: HashSet<_> = names
            .flat_map(|name| folders_above(name).chain([name]))
            .collect();
        let mut chosen = HashSet::new();
        for path in given {
            let name = with_slashes(&without_dots(Path::new(path)));
            ensure!(
                !path.is_empty() && known.contains(name.as_str()),
                Usage,
                "{}: it holds no file or folder {path:?}; `nrf info --files` lists its paths",
                stored.path.display()
            );
            chosen.insert(name);
        }
        Ok(Self(chosen))
    }

    /// Whether `name` was given, or a folder that holds it.
    pub fn covers(&self, name: &str) -> bool {
        self.names(name) || folders_above(name).any(|folder| self.names(folder))
    }

    /// Whether just this `name` was given.
    pub fn names(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}
