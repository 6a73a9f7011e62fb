//! Which symbolic links are kept as links, and which are followed.
//!
//! The inputs may be deleted once they are stored, so a link is kept only if following it would find
//! no data that the inventory lacks.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Found, Inventory, NOT_UNICODE, UNREACHABLE, folder_of};
use crate::disk::without_dots;
use crate::error::{Context, Result};

/// Removes `top`, and all that is beneath it.
fn prune<T>(entries: &mut BTreeMap<PathBuf, T>, top: &Path) {
    let from_top = entries.range(top.to_owned()..).map(|(path, _)| path);
    let beneath = from_top.take_while(|path| path.starts_with(top));
    for path in beneath.cloned().collect::<Vec<_>>() {
        entries.remove(&path);
    }
}

impl Inventory {
    pub(super) fn settle_links(&mut self) -> Result<()> {
        while let Some(link) = self.unsettled.first().cloned() {
            self.settle(&link)?;
        }
        Ok(())
    }

    fn settle(&mut self, link: &Path) -> Result<()> {
        if !self.unsettled.remove(link) {
            return Ok(());
        }
        let real = match link.canonicalize() {
            Ok(real) => real,
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => return self.give_up(link),
            Err(_) => return self.keep(link, None),
        };
        match self.known_target(link, real)? {
            Some(target) => self.keep(link, Some(target)),
            None if link.is_dir() && link.read_dir().is_err() => self.give_up(link),
            None => self.take_in(link),
        }
    }

    /// For a link that may have data at its end, which must not pass for stored.
    fn give_up(&mut self, link: &Path) -> Result<()> {
        self.found
            .insert(link.into(), Found::Unstorable(UNREACHABLE));
        Ok(())
    }

    /// What the `link` to the `real` path stands for, unless it leads to new data.
    fn known_target(&mut self, link: &Path, real: PathBuf) -> Result<Option<PathBuf>> {
        let leads_there = |path: &Path| path.canonicalize().is_ok_and(|path| path == real);
        // Its way may lead through other links, among them ones that are followed.
        let spelled = without_dots(&folder_of(link).join(link.read_link().in_file(link)?));
        if leads_there(&spelled) {
            let mut target = PathBuf::new();
            for part in &spelled {
                self.settle(&target.join(part))?;
                target = self.past_link(target.join(part));
            }
            if self.has_data_at(&target) {
                return Ok(Some(target));
            }
        }
        let is_special = !real.is_file() && !real.is_dir();
        let is_above_input = real.is_dir() && self.above_inputs.contains(&real);
        if self.has_data_at(&real) || is_above_input || is_special {
            return Ok(Some(real));
        }
        // Beneath a link that was followed, it may lead round in a circle.
        let mut folders = link.ancestors().skip(1);
        Ok(folders
            .find(|folder| leads_there(folder))
            .map(Path::to_owned))
    }

    fn has_data_at(&self, path: &Path) -> bool {
        matches!(self.found.get(path), Some(Found::File(_))) || self.searched.contains_key(path)
    }

    fn keep(&mut self, link: &Path, target: Option<PathBuf>) -> Result<()> {
        let text = link.read_link().in_file(link)?;
        let found = match (link.to_str(), text.to_str()) {
            (Some(_), Some(text)) => Found::Link {
                text: text.into(),
                target,
            },
            _ => Found::Unstorable(NOT_UNICODE),
        };
        self.found.insert(link.into(), found);
        Ok(())
    }

    fn past_link(&self, path: PathBuf) -> PathBuf {
        match self.found.get(&path) {
            Some(Found::Link {
                target: Some(target),
                ..
            }) => target.clone(),
            _ => path,
        }
    }

    /// The same file by way of no link that is kept, which is how the inventory knows it.
    pub fn past_links(&self, path: &Path) -> PathBuf {
        let step = |so_far: PathBuf, part| self.past_link(so_far.join(part));
        path.iter().fold(PathBuf::new(), step)
    }

    /// Follows a link that was kept.
    pub fn follow(&mut self, link: &Path) -> Result<()> {
        self.found.remove(link);
        self.take_in(link)?;
        self.settle_links()
    }

    /// Keeps whatever link at `path` was followed, and forgets what it led to.
    pub fn stop_following(&mut self, path: &Path) -> Result<()> {
        if !self.has_data_at(path) || !path.is_symlink() {
            return Ok(());
        }
        prune(&mut self.found, path);
        prune(&mut self.searched, path);
        self.keep(path, path.canonicalize().ok())
    }
}
