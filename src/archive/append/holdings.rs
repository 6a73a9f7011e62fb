//! What an archive has already of the files among the inputs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::archive::compare::{CompareOptions, FileStatus, compare};
use crate::archive::read::{Archive, Stored};
use crate::disk::{Attributes, Input};
use crate::error::{Result, bail};
use crate::format::{Attachment, TrackRecord, Tree};
use crate::layouts::{Inputs, StoredSeries, TimeSource};

/// It is empty before the first batch.
#[derive(Default)]
pub struct Holdings<'a> {
    pub archive: Option<&'a Archive>,
    pub series: Vec<StoredSeries>,
    pub tracks: &'a [TrackRecord],
    results: HashSet<&'a str>,
    attachments: HashMap<&'a str, &'a Attachment>,
    attributes: HashMap<&'a str, Attributes>,
    /// By track.
    time_sources: HashMap<usize, TimeSource>,
}

impl<'a> Holdings<'a> {
    pub fn of(archive: Option<&'a Archive>) -> Self {
        let Some(stored) = archive.map(Archive::stored) else {
            return Self::default();
        };
        let tracks = &stored.manifest.tracks;
        let layouts = || stored.layouts.iter();
        let attached = stored.manifest.attached_files();
        let attached_names = Vec::from_iter(stored.attachment_names());
        Self {
            archive,
            series: layouts().flat_map(|own| own.series(tracks)).collect(),
            tracks,
            results: layouts().flat_map(|own| own.names()).collect(),
            attachments: attached.map(|own| (&*own.name, own)).collect(),
            attributes: stored.attributes(),
            time_sources: layouts()
                .flat_map(|own| own.time_sources(&attached_names))
                .collect(),
        }
    }

    pub fn has_result(&self, name: &str) -> bool {
        self.results.contains(name)
    }

    pub fn has_times_from_index(&self, track: usize) -> bool {
        let has_times = self.tracks[track]
            .steps
            .iter()
            .any(|own| own.time.is_some());
        has_times && self.time_sources.get(&track) == Some(&TimeSource::Elsewhere)
    }

    /// Whether it has every folder and link of the `tree`.
    pub fn has_tree(&self, tree: &Tree) -> bool {
        let Some(known) = self.archive.map(|own| &own.stored().manifest.tree) else {
            return false;
        };
        let mut links = tree.links.iter();
        tree.folders.is_subset(&known.folders)
            && links.all(|(name, link)| {
                known
                    .links
                    .get(name)
                    .is_some_and(|own| own.text == link.text)
            })
    }

    /// Fails if one of its results is another file now. Only those with new times are read.
    pub fn ensure_results_are_unchanged(&self, inputs: &Inputs) -> Result<()> {
        let is_touched = |path: &&PathBuf| {
            let name = inputs.name_of(path);
            let stored = self.attributes.get(&*name).and_then(|own| own.modified);
            // One that has been deleted meanwhile is no matter.
            let differs =
                |metadata| stored.is_none() || Attributes::of(&metadata).modified != stored;
            self.has_result(&name) && path.metadata().is_ok_and(differs)
        };
        let touched = Vec::from_iter(inputs.inventory.files().filter(is_touched).cloned());
        let Some(archive) = self.archive.filter(|_| !touched.is_empty()) else {
            return Ok(());
        };
        for (name, status) in compare(archive, &touched, &CompareOptions::default())?.files {
            let cause = match status {
                FileStatus::Differs(cause) => cause,
                FileStatus::NotInArchive => "it has more steps or arrays".into(),
                _ => continue,
            };
            bail!(
                Input,
                "{name}: it has changed since it went into {} ({cause}); --append only adds files, so --exclude this one or start another archive",
                archive.path().display()
            );
        }
        Ok(())
    }

    fn attachment(&self, name: &str) -> Option<(&'a Stored, &'a Attachment)> {
        Some((self.archive?.stored(), self.attachments.get(name)?))
    }

    /// Whether the attachment `name` is just the file at `path`. What cannot be read is not, and
    /// gets its error when it is stored.
    pub fn has_attachment(&self, name: &str, path: &Path) -> bool {
        let is_same = |(stored, known): (&Stored, &Attachment)| -> Result<bool> {
            let file = Input::open(path)?;
            let hash = || file.hash(Attachment::CHUNK_BYTES, |_| stored.cancel.check());
            Ok(file.length() == known.bytes && hash()? == stored.attachment_hash(known)?)
        };
        let known = self.attachment(name);
        known.is_some_and(|known| is_same(known).unwrap_or(false))
    }

    /// Whether a `later` file of the same name has all that the attachment `name` has: it starts
    /// with that or, if it `is_index`, has every line of it.
    pub fn is_outgrown(
        &self,
        name: &str,
        later: impl FnOnce() -> Result<Vec<u8>>,
        is_index: bool,
    ) -> Result<bool> {
        let Some((stored, known)) = self.attachment(name) else {
            return Ok(false);
        };
        let mut earlier = Vec::new();
        stored.copy_attachment(known, &mut earlier)?;
        let later = later()?;
        Ok(later.starts_with(&earlier) || (is_index && lines(&earlier).is_subset(&lines(&later))))
    }
}

/// A line of JSON gains a comma when another follows it.
fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| b"\n,".contains(byte))
        .map(<[u8]>::trim_ascii)
        .collect()
}
