//! The indexes among the inputs, each with those of its files that are really there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::format::FileKind;
use super::index::{self, Listing};
use crate::disk::{Found, Input, Inventory, absolute};
use crate::error::{Context, Error, ErrorKind, Result, error};
use crate::limits::MAX_DEPTH;

#[derive(Default)]
pub struct IndexSet {
    /// Each index, with the results and indexes that it lists as absolute paths.
    pub listings: BTreeMap<PathBuf, Vec<(PathBuf, Listing)>>,
    /// The indexes that list files which are not there, each with the first of those.
    pub stale: BTreeMap<PathBuf, String>,
    pub unreadable: BTreeMap<PathBuf, Error>,
    /// The indexes that are being loaded, outermost first.
    open: Vec<PathBuf>,
}

impl IndexSet {
    /// Adds the files that the indexes list to `inventory`.
    pub fn load(inventory: &mut Inventory) -> Result<Self> {
        let mut set = Self::default();
        let indexes: Vec<_> = inventory
            .files()
            .filter(|path| FileKind::of(path).is_index())
            .cloned()
            .collect();
        for path in indexes {
            set.load_one(&path, inventory)?;
        }
        Ok(set)
    }

    /// Whether the index can be used.
    fn load_one(&mut self, path: &Path, inventory: &mut Inventory) -> Result<bool> {
        if self.open.len() >= MAX_DEPTH || self.open.iter().any(|open| open == path) {
            return Ok(false);
        }
        if !self.listings.contains_key(path) && !self.unreadable.contains_key(path) {
            self.open.push(path.into());
            let listed = self.follow(path, inventory);
            self.open.pop();
            match listed {
                Ok(listed) => {
                    self.listings.insert(path.into(), listed);
                }
                Err(cause) if cause.kind() == ErrorKind::Input => {
                    self.unreadable.insert(path.into(), cause);
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(self.listings.contains_key(path))
    }

    fn follow(
        &mut self,
        path: &Path,
        inventory: &mut Inventory,
    ) -> Result<Vec<(PathBuf, Listing)>> {
        let read = || index::parse(path, Input::open(path)?.read_all()?);
        let (mut usable, mut missing) = (Vec::new(), None);
        for listing in read().in_file(path)? {
            let spelled = index::resolve(path, &listing.file);
            // An absolute path may reach an input by way of a link, such as that of a scratch folder.
            let is_known =
                Path::new(&listing.file).is_relative() || inventory.found.contains_key(&spelled);
            let file = if is_known {
                Ok(spelled)
            } else {
                absolute(&spelled)
            };
            let file = file.ok().filter(|file| file.is_file());
            let Some(file) = file else {
                missing.get_or_insert(listing.file);
                continue;
            };
            let file = inventory.past_links(&file);
            let is_usable = match (inventory.add(&file), FileKind::of(&file)) {
                (Some(Found::File(_)), FileKind::Xml | FileKind::Legacy) => true,
                (Some(Found::File(_)), kind) if kind.is_index() => {
                    self.load_one(&file, inventory)?
                }
                _ => false,
            };
            if is_usable {
                usable.push((file, listing));
            }
        }
        match missing {
            Some(file) if usable.is_empty() => {
                Err(error!(Input, "it lists {file}, which is missing")).in_file(path)
            }
            _ => {
                self.stale.extend(missing.map(|file| (path.into(), file)));
                Ok(usable)
            }
        }
    }
}
