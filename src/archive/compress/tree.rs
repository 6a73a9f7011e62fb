//! Records the folders and links among the inputs, and the attributes of all that is stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::disk::{Attributes, Found};
use crate::format::{Link, Tree};
use crate::layouts::Inputs;

/// `files` are those that were stored, by their names.
pub fn tree_of(inputs: &Inputs, files: &BTreeMap<String, PathBuf>) -> Tree {
    let inventory = &inputs.inventory;
    let mut tree = Tree::default();
    for folder in inventory.searched.keys() {
        tree.folders.insert(inputs.name_of(folder));
    }
    let is_inside = |path: &&Path| path.starts_with(inputs.root.path());
    for (path, found) in &inventory.found {
        if let Found::Link { text, target } = found {
            let target = target.as_deref().filter(is_inside);
            let link = Link {
                text: text.clone(),
                target: target.map(|target| inputs.name_of(target)),
            };
            tree.links.insert(inputs.name_of(path), link);
        }
    }
    tree.set_attributes(files.keys(), |name| {
        let path = inputs.root.path_of(name);
        // The archive may be growing in that folder, which has changed its time since.
        if let Some(&attributes) = inventory.searched.get(&path) {
            return attributes;
        }
        let metadata = match files.get(name) {
            Some(file) => file.metadata(),
            None => path.symlink_metadata(),
        };
        metadata.map_or(Attributes::default(), |metadata| Attributes::of(&metadata))
    });
    tree
}
