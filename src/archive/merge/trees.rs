//! Joins the parts' folders, links and attributes. Where they differ, the latest part is right.

use std::collections::{BTreeSet, HashMap};

use super::names::MergedNames;
use crate::archive::read::Stored;
use crate::disk::Attributes;
use crate::format::Tree;

#[derive(Default)]
pub struct Trees {
    tree: Tree,
    attributes: HashMap<String, Attributes>,
}

impl Trees {
    /// `index` is the part's place among all the parts.
    pub fn add(&mut self, part: &Stored, index: usize, names: &MergedNames) {
        let attributes = part.attributes();
        let mut carry_over = |name: &str, merged: &str| {
            if let Some(&own) = attributes.get(name) {
                self.attributes.insert(merged.into(), own);
            }
        };
        let tree = &part.manifest.tree;
        for name in &tree.folders {
            self.tree.folders.insert(names.folder(name).into());
            carry_over(name, names.folder(name));
        }
        for (name, link) in &tree.links {
            self.tree
                .links
                .insert(names.link(name).into(), link.clone());
            carry_over(name, names.link(name));
        }
        for name in part.attachment_names() {
            if let Some(merged) = names.attachment(index, name) {
                carry_over(name, merged);
            }
        }
        for name in part.layouts.iter().flat_map(|files| files.names()) {
            carry_over(name, name);
        }
    }

    pub fn finish(mut self, files: &BTreeSet<String>) -> Tree {
        let attributes = |name: &str| self.attributes.get(name).copied().unwrap_or_default();
        self.tree.set_attributes(files, attributes);
        self.tree
    }
}
