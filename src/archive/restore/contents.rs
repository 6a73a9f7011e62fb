//! All that a restore will write, and the attributes that each thing gets.

use std::collections::{HashMap, HashSet};

use super::selection::Selection;
use crate::archive::read::Stored;
use crate::disk::{Attributes, Folders, folders_above};
use crate::format::{Attachment, Link};
use crate::layouts::{MadeFile, Narrowing, Plan, PlannedFile, Source};

pub struct Contents<'a> {
    pub results: Vec<&'a PlannedFile>,
    /// Those that no layout takes over.
    pub attachments: Vec<&'a Attachment>,
    pub links: Vec<(&'a str, &'a Link)>,
    pub indexes: Vec<&'a MadeFile>,
    pub folders: Folders,
    /// Of the files and links. A narrowed one keeps its mode, but it is not the file of that time.
    pub attributes: HashMap<&'a str, Attributes>,
}

fn plain_attachments<'a>(
    stored: &'a Stored,
    selection: &Selection,
    plans: &[Plan],
) -> Vec<&'a Attachment> {
    let mut plain = Vec::new();
    let attachments = stored.manifest.attachments.iter();
    for (attachment, file) in attachments.zip(selection.stored_files()) {
        let is_taken_over = plans.iter().any(|plan| plan.taken_over.contains(file.name));
        let is_listed = plans.iter().any(|plan| plan.listed.contains(file.name));
        let is_needed = plans.iter().any(|plan| plan.needed.contains(file.name));
        let is_wanted =
            selection.wants(file.name) || is_needed || (is_listed && selection.request().is_whole);
        if is_wanted && attachment.is_file() && file.is_intact && !is_taken_over {
            plain.push(attachment);
        }
    }
    plain
}

impl<'a> Contents<'a> {
    pub fn new(stored: &'a Stored, selection: &Selection, plans: &'a [Plan]) -> Self {
        let links = stored.manifest.tree.links.iter();
        let links = links.map(|(name, link)| (name.as_str(), link));
        let mut contents = Self {
            results: plans.iter().flat_map(|plan| &plan.results).collect(),
            attachments: plain_attachments(stored, selection, plans),
            links: links.filter(|(name, _)| selection.wants(name)).collect(),
            indexes: plans.iter().flat_map(|plan| &plan.indexes).collect(),
            folders: Folders::new(),
            attributes: stored.attributes(),
        };
        contents.folders = contents.choose_folders(stored, selection);
        for (name, narrowing) in contents.files() {
            if let Some(own) = contents.attributes.get_mut(name)
                && narrowing != Narrowing::Nothing
            {
                *own = own.without_time();
            }
        }
        contents
    }

    pub fn is_empty(&self) -> bool {
        self.files().is_empty() && self.folders.is_empty()
    }

    /// Every file and link, with what it has less of.
    pub fn files(&self) -> Vec<(&'a str, Narrowing)> {
        let mut files = Vec::new();
        for &file in &self.results {
            let narrowing = if file.lacks_arrays {
                Narrowing::Arrays
            } else {
                Narrowing::Nothing
            };
            files.push((file.name.as_str(), narrowing));
        }
        let attached = self.attachments.iter().map(|&file| file.name.as_str());
        let links = self.links.iter().map(|&(name, _)| name);
        files.extend(attached.chain(links).map(|name| (name, Narrowing::Nothing)));
        files.extend(
            self.indexes
                .iter()
                .map(|&index| (&*index.name, index.narrowing)),
        );
        files
    }

    /// Those that are wanted whole, and those on the way to anything. Only the first keep their times.
    fn choose_folders(&self, stored: &Stored, selection: &Selection) -> Folders {
        let all = stored.manifest.tree.folders.iter().map(String::as_str);
        let filled: HashSet<_> = stored.names().into_iter().flat_map(folders_above).collect();
        // An empty folder has no steps or fields to lose.
        let is_whole = |name: &str| {
            selection.wants(name) && (selection.request().is_whole || !filled.contains(name))
        };
        let whole = all.clone().filter(|name| is_whole(name));
        let files = self.files().into_iter().map(|(name, _)| name);
        let on_the_way: HashSet<_> = files.chain(whole).flat_map(folders_above).collect();
        let mut folders = Folders::new();
        for name in all {
            let own = self.attributes.get(name).copied().unwrap_or_default();
            if is_whole(name) {
                folders.insert(name.into(), own);
            } else if on_the_way.contains(name) {
                folders.insert(name.into(), own.without_time());
            }
        }
        folders
    }
}
