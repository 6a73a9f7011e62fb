//! Works out which files to write, and which arrays go in each.

use std::borrow::Cow;
use std::collections::HashSet;

use super::indexes::Indexes;
use super::options::{Layout, RestoreOptions};
use crate::archive::manifest::FileRecord;
use crate::archive::verify::Part;
use crate::archive::{Archive, Damage, FieldId};
use crate::error::Result;
use crate::series::{Place, Step, StepRange};
use crate::vtk::{self, Outline, Slot};

/// Where a file's outline comes from.
enum Shape {
    Stored(usize),
    /// One step of a stored file that held many.
    OneStepOf(usize),
    /// The track came from memory, and never had files.
    Made(Outline),
}

pub struct Planned {
    pub name: String,
    pub number: i64,
    pub tracks: Vec<usize>,
    pub is_combined: bool,
    shape: Shape,
}

pub struct Selection<'a> {
    pub archive: &'a Archive,
    options: &'a RestoreOptions,
    damage: &'a [Damage],
    track: Option<usize>,
    fields: HashSet<FieldId>,
    lost: HashSet<(FieldId, i64)>,
}

impl<'a> Selection<'a> {
    pub fn new(
        archive: &'a Archive,
        options: &'a RestoreOptions,
        damage: &'a [Damage],
    ) -> Result<Self> {
        let track = options
            .track
            .as_deref()
            .map(|name| archive.track(Some(name)))
            .transpose()?;
        let mut fields = HashSet::new();
        for name in &options.fields {
            archive.fields_named(track, name)?;
            fields.extend(archive.fields_named(None, name)?);
        }
        let lost = damage.iter().flat_map(|damage| {
            damage.steps.iter().filter_map(|&number| {
                if let Part::Field(id) = damage.part {
                    Some((id, number))
                } else {
                    None
                }
            })
        });
        Ok(Self {
            archive,
            options,
            damage,
            track,
            fields,
            lost: lost.collect(),
        })
    }

    /// Whether all of the archive was asked for.
    pub fn is_whole(&self) -> bool {
        self.options.steps == StepRange::ALL && self.fields.is_empty() && self.track.is_none()
    }

    fn has_mesh(&self, track: usize, number: i64) -> bool {
        let is_lost = |mesh: usize| {
            self.damage
                .iter()
                .any(|damage| damage.part == Part::Mesh(mesh))
        };
        let has_lost_motion = self.archive.all_fields(track).any(|id| {
            self.archive.key(id).place == Place::Motion && self.lost.contains(&(id, number))
        });
        self.archive.manifest.tracks[track]
            .step(number)
            .is_some_and(|step| !is_lost(step.mesh))
            && !has_lost_motion
    }

    fn wanted_steps(&self, track: usize) -> impl Iterator<Item = i64> {
        self.archive
            .steps(track)
            .iter()
            .map(|step| step.number)
            .filter(|&number| self.options.steps.contains(number))
    }

    pub fn files(&self, indexes: &Indexes) -> Result<Vec<Planned>> {
        let manifest = &self.archive.manifest;
        let mut plan: Vec<_> = manifest
            .files
            .iter()
            .flat_map(|file| self.files_for(file, indexes))
            .collect();
        let filed: HashSet<_> = manifest
            .files
            .iter()
            .flat_map(|file| &file.tracks)
            .collect();
        for track in (0..manifest.tracks.len()).filter(|track| !filed.contains(track)) {
            for number in self
                .wanted_steps(track)
                .filter(|&number| self.has_mesh(track, number))
            {
                let ids: Vec<_> = self
                    .archive
                    .fields(track)
                    .filter(|&id| {
                        self.archive.has_step(id, number) && !self.lost.contains(&(id, number))
                    })
                    .collect();
                let keys: Vec<_> = ids.iter().map(|&id| self.archive.key(id)).collect();
                // Only field data needs its values to be outlined.
                let field_data: Vec<_> = ids
                    .iter()
                    .copied()
                    .filter(|&id| self.archive.key(id).place == Place::Field)
                    .collect();
                let step: Step = self.archive.step_with(track, number, &field_data)?;
                let (outline, extension) = vtk::outline_of(&step, &keys);
                let name = format!("{}_{number:03}.{extension}", manifest.tracks[track].series);
                plan.push(Planned {
                    name,
                    number,
                    tracks: vec![track],
                    is_combined: false,
                    shape: Shape::Made(outline),
                });
            }
        }
        plan.retain(|file| {
            self.track.is_none_or(|track| file.tracks.contains(&track))
                && file
                    .tracks
                    .iter()
                    .all(|&track| self.has_mesh(track, file.number))
        });
        Ok(plan)
    }

    fn files_for(&self, file: &FileRecord, indexes: &Indexes) -> Vec<Planned> {
        let is_combined = self.archive.manifest.outlines[file.outline].is_combined();
        let planned = |name: String, number: i64, is_combined: bool, shape: Shape| Planned {
            name,
            number,
            tracks: file.tracks.clone(),
            is_combined,
            shape,
        };
        let whole = |number: i64| {
            planned(
                file.name.clone(),
                number,
                is_combined,
                Shape::Stored(file.outline),
            )
        };
        let (stem, extension) = file.name.rsplit_once('.').unwrap_or_default();
        match (is_combined, self.options.layout) {
            (false, _) if self.options.steps.contains(file.number) || indexes.needs(&file.name) => {
                vec![whole(file.number)]
            }
            (false, _) => Vec::new(),
            (true, Layout::Original) => self
                .wanted_steps(file.tracks[0])
                .take(1)
                .map(whole)
                .collect(),
            (true, Layout::Series) => self
                .wanted_steps(file.tracks[0])
                .map(|number| {
                    planned(
                        format!("{stem}_{number:05}.{extension}"),
                        number,
                        false,
                        Shape::OneStepOf(file.outline),
                    )
                })
                .collect(),
        }
    }

    /// The field and step that fill a slot, if it is for data that we have and that is wanted.
    pub fn source(&self, file: &Planned, slot: &Slot) -> Option<(FieldId, i64)> {
        let (key, number) = (slot.key()?, slot.step.unwrap_or(file.number));
        let id = self.archive.find(file.tracks[slot.piece as usize], key)?;
        let is_wanted = slot
            .step
            .is_none_or(|step| self.options.steps.contains(step))
            && (self.fields.is_empty() || self.fields.contains(&id) || key.place == Place::Field);
        (is_wanted && self.archive.has_step(id, number) && !self.lost.contains(&(id, number)))
            .then_some((id, number))
    }

    fn full_outline<'b>(&'b self, file: &'b Planned) -> Cow<'b, Outline> {
        let outlines = &self.archive.manifest.outlines;
        match &file.shape {
            Shape::Stored(index) => Cow::Borrowed(&outlines[*index]),
            Shape::OneStepOf(index) => Cow::Owned(outlines[*index].at_step(file.number)),
            Shape::Made(outline) => Cow::Borrowed(outline),
        }
    }

    fn can_fill(&self, file: &Planned, slot: &Slot) -> bool {
        slot.key().is_none() || self.source(file, slot).is_some()
    }

    pub fn outline(&self, file: &Planned) -> Outline {
        let mut outline = self.full_outline(file).into_owned();
        outline.retain(|node| {
            node.slot
                .as_ref()
                .is_none_or(|slot| self.can_fill(file, slot))
        });
        outline
    }

    /// Whether the file will lack arrays that it had.
    pub fn is_narrowed(&self, file: &Planned) -> bool {
        let has_lost = |&track: &usize| {
            self.archive
                .fields(track)
                .any(|id| self.lost.contains(&(id, file.number)))
        };
        file.tracks.iter().any(has_lost)
            || self
                .full_outline(file)
                .slots()
                .any(|slot| !self.can_fill(file, slot))
    }
}
