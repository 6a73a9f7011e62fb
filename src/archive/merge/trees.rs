//! Joins the parts' folders, links and attributes. Where they differ, the latest part is right.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::repeats::KeptCopies;
use crate::archive::read::Stored;
use crate::disk::{Attributes, folders_above};
use crate::format::Tree;

#[derive(Default)]
pub struct Trees {
    tree: Tree,
    attributes: HashMap<String, Attributes>,
}

impl Trees {
    /// `index` is the part's place among all the parts.
    pub fn add(&mut self, part: &Stored, index: usize, kept_copies: &KeptCopies) {
        let tree = &part.manifest.tree;
        self.tree.folders.extend(tree.folders.clone());
        self.tree.links.extend(tree.links.clone());
        let mut attributes = part.attributes();
        // An attachment's go with the copy that is kept, under whatever name.
        for name in part.attachment_names() {
            let own = attributes.remove(name);
            let kept_as = kept_copies.get(&(index, name.into())).cloned();
            self.attributes.extend(kept_as.zip(own));
        }
        let others = attributes.into_iter();
        self.attributes
            .extend(others.map(|(name, own)| (name.into(), own)));
    }

    /// A name may have changed its kind between parts. Then the `files` outrank folders, and
    /// folders outrank links.
    pub fn finish(self, files: &BTreeSet<String>) -> Tree {
        let Self {
            mut tree,
            attributes,
        } = self;
        let meets_file = |name: &str| {
            folders_above(name)
                .chain([name])
                .any(|part| files.contains(part))
        };
        tree.folders.retain(|name| !meets_file(name));
        let names = tree.names(files.iter().map(String::as_str));
        let above = names.into_iter().flat_map(folders_above);
        let mut folders: HashSet<_> = above.map(String::from).collect();
        folders.extend(tree.folders.clone());
        tree.links
            .retain(|name, _| !meets_file(name) && !folders.contains(name));
        tree.set_attributes(files, |name| {
            attributes.get(name).copied().unwrap_or_default()
        });
        tree
    }
}
