//! What an archive keeps of a folder besides the contents of its files.

use std::collections::{BTreeMap, BTreeSet};

use crate::disk::Attributes;

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The one that names start from has the empty name.
    pub folders: BTreeSet<String>,
    pub links: BTreeMap<String, Link>,
    /// For each file, folder and link, in the order of their names. They are kept apart from the
    /// names, which the manifest has already.
    pub attributes: Vec<Attributes>,
}

/// A symbolic link.
#[derive(Clone, Debug)]
pub struct Link {
    pub text: String,
    /// The name of what it led to, by way of no other link, if that lay in the archive's folder.
    pub target: Option<String>,
}

impl Tree {
    /// The names of the `files`, folders and links, in the order of `attributes`.
    pub fn names<'a>(&'a self, files: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let others = self.folders.iter().chain(self.links.keys());
        files.chain(others.map(String::as_str)).collect()
    }

    /// Call it once the folders and links are complete.
    pub fn set_attributes<'a>(
        &mut self,
        files: impl IntoIterator<Item = &'a String>,
        of: impl Fn(&str) -> Attributes,
    ) {
        let names = self.names(files.into_iter().map(|name| &**name));
        self.attributes = names.into_iter().map(of).collect();
    }
}
