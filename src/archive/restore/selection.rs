//! An archive narrowed to what was asked for, and to what is not damaged.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::options::{Layout, RestoreOptions};
use super::paths::ChosenPaths;
use super::reading::{Reading, batch_steps};
use crate::archive::read::{Archive, Field, Track};
use crate::archive::verify::{Damage, Part};
use crate::disk::{with_slashes, without_dots};
use crate::error::{Context, Result};
use crate::format::{FieldId, StepRecord};
use crate::layouts::{ArrayName, Linked, Pass, Request, Source, StoredFile};
use crate::limits::MAX_DEPTH;
use crate::series::{FieldKey, GHOST_ARRAY, Place, StepRange};

pub struct Selection<'a> {
    archive: &'a Archive,
    request: Request,
    paths: ChosenPaths,
    /// Empty where all are wanted.
    fields: HashSet<FieldId>,
    damaged: HashSet<Part>,
    lost_arrays: HashSet<(FieldId, i64)>,
}

impl<'a> Selection<'a> {
    pub fn new(archive: &'a Archive, options: &RestoreOptions, damage: &[Damage]) -> Result<Self> {
        let track = match &options.track {
            Some(name) => Some(archive.track(Some(name))?),
            None => None,
        };
        let mut fields = HashSet::new();
        for name in &options.fields {
            // The track must have it, but the other pieces of its files keep theirs too.
            archive.fields_named(track, name)?;
            let named = archive.fields_named(None, name)?;
            fields.extend(named.iter().map(|field| field.id));
        }
        let mut lost_arrays = HashSet::new();
        for damage in damage {
            if let Part::Field(id) = damage.part {
                lost_arrays.extend(damage.steps.iter().map(|&number| (id, number)));
            }
        }
        let request = Request {
            steps: options.steps,
            track: track.map(|track| track.index),
            splits_steps: options.layout == Layout::Series,
            encoding: options.encoding,
            is_whole: options.steps == StepRange::ALL && fields.is_empty() && track.is_none(),
        };
        Ok(Self {
            archive,
            request,
            paths: ChosenPaths::new(archive.stored(), &options.only)?,
            fields,
            damaged: damage.iter().map(|damage| damage.part).collect(),
            lost_arrays,
        })
    }

    /// Whether something that has no steps is to be written. It comes with all the steps and
    /// fields, or where it is named.
    pub fn wants(&self, name: &str) -> bool {
        self.paths.names(name) || (self.request.is_whole && self.paths.covers(name))
    }

    /// Follows the links in `name` as the system will among the restored files.
    fn as_restored(&self, name: &Path, links_left: &mut usize) -> Option<PathBuf> {
        let links = &self.archive.stored().manifest.tree.links;
        let mut path = PathBuf::new();
        for part in name {
            path = without_dots(&path.join(part));
            let name = with_slashes(&path);
            if let Some(link) = links.get(&name) {
                *links_left = links_left.checked_sub(1).filter(|_| self.wants(&name))?;
                path = self.as_restored(&path.parent()?.join(&link.text), links_left)?;
            }
        }
        Some(path)
    }

    fn track(&self, index: usize) -> Track<'a> {
        self.archive.stored().track(index)
    }

    fn is_lost(&self, field: Field, number: i64) -> bool {
        self.lost_arrays.contains(&(field.id, number))
    }

    fn is_intact(&self, field: Field, number: i64) -> bool {
        field.has_step(number) && !self.is_lost(field, number)
    }
}

impl Source for Selection<'_> {
    fn request(&self) -> Request {
        self.request
    }

    fn track_count(&self) -> usize {
        self.archive.tracks().len()
    }

    fn series(&self, track: usize) -> &str {
        &self.track(track).record().series
    }

    fn steps(&self, track: usize) -> &[StepRecord] {
        self.track(track).steps()
    }

    fn keys(&self, track: usize, number: i64) -> Vec<&FieldKey> {
        let intact = self
            .track(track)
            .fields()
            .filter(|&field| self.is_intact(field, number));
        intact.map(Field::key).collect()
    }

    fn has_mesh(&self, track: usize, number: i64) -> bool {
        let track = self.track(track);
        let is_intact = |step: &StepRecord| !self.damaged.contains(&Part::Mesh(step.mesh));
        let has_lost_motion = track
            .motion_at(number)
            .is_some_and(|motion| self.is_lost(motion, number));
        track.step(number).is_some_and(is_intact) && !has_lost_motion
    }

    fn has_lost_fields(&self, track: usize, number: i64) -> bool {
        self.track(track)
            .fields()
            .any(|field| self.is_lost(field, number))
    }

    fn offers(&self, ArrayName { track, key, number }: ArrayName) -> bool {
        let Some(field) = self.track(track).find(key) else {
            return false;
        };
        let is_wanted = self.fields.is_empty()
            || self.fields.contains(&field.id)
            || key.place == Place::Field
            || key.name == GHOST_ARRAY;
        is_wanted && self.is_intact(field, number)
    }

    fn batch_steps(&self, arrays: &[ArrayName]) -> Result<usize> {
        batch_steps(self.archive.stored(), arrays)
    }

    fn pass(&self, arrays: &[ArrayName], steps: &[(usize, i64)]) -> Result<Box<dyn Pass + '_>> {
        Ok(Box::new(Reading::new(self.archive, arrays, steps)?))
    }

    fn is_chosen(&self, name: &str) -> bool {
        self.paths.covers(name)
    }

    fn past_links(&self, name: &str) -> Option<Linked> {
        let links = &self.archive.stored().manifest.tree.links;
        let step = |so_far: PathBuf, part| {
            let path = so_far.join(part);
            let target = links
                .get(&with_slashes(&path))
                .and_then(|link| link.target.as_ref());
            target.map_or(path, PathBuf::from)
        };
        let name = Path::new(name);
        let real = name.iter().fold(PathBuf::new(), step);
        let mut links_left = MAX_DEPTH;
        (real != name).then(|| Linked {
            name: with_slashes(&real),
            will_resolve: self.as_restored(name, &mut links_left) == Some(real),
        })
    }

    fn stored_files(&self) -> Vec<StoredFile<'_>> {
        let attachments = self
            .archive
            .stored()
            .manifest
            .attachments
            .iter()
            .enumerate();
        let files = attachments.map(|(index, file)| StoredFile {
            name: &file.name,
            is_tidy_index: file.is_index,
            is_intact: !self.damaged.contains(&Part::Attachment(index)),
        });
        files.collect()
    }

    fn read_stored(&self, index: usize) -> Result<Vec<u8>> {
        let stored = self.archive.stored();
        let attachment = &stored.manifest.attachments[index];
        let mut bytes = Vec::new();
        let copied = stored.copy_attachment(attachment, &mut bytes);
        copied
            .in_file(Path::new(&attachment.name))
            .in_file(&stored.path)?;
        Ok(bytes)
    }
}
