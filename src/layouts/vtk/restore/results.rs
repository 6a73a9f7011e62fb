//! Works out which files to write, and which arrays go in each.

use super::indexes::Indexes;
use crate::disk::FreeNames;
use crate::error::Result;
use crate::layouts::restoring::{ArrayName, Conversion, Source};
use crate::layouts::vtk::fresh_outline::outline_of;
use crate::layouts::vtk::record::{FileRecord, VtkRecord, stored_key};
use crate::layouts::vtk::step_suffix::ByStep;
use crate::layouts::vtk::{Outline, Slot, dataset_kind};
use crate::series::pieces::Cut;
use crate::series::{DatasetKind, Place};

/// Where a file's outline comes from.
enum Shape<'a> {
    Stored(&'a Outline),
    /// One step of a stored file that held many, or of a track that never had files.
    Made(Outline),
}

pub struct Planned<'a> {
    pub name: String,
    /// The name of the stored file that it is, or is one step of. Empty if there is none.
    pub stored_name: &'a str,
    pub number: i64,
    pub tracks: Vec<usize>,
    /// One for each piece, or none if each is all of its track.
    pub cuts: Vec<&'a Cut>,
    shape: Shape<'a>,
}

impl Planned<'_> {
    /// Whether it will hold many steps.
    pub fn is_combined(&self) -> bool {
        matches!(self.shape, Shape::Stored(outline) if outline.is_combined())
    }

    /// The array that belongs in `slot`, unless that is for the mesh.
    pub fn array_in<'s>(&'s self, slot: &'s Slot) -> Option<ArrayName<'s>> {
        Some(ArrayName {
            track: self.tracks[slot.piece as usize],
            key: stored_key(slot, &self.cuts)?,
            number: slot.step.unwrap_or(self.number),
        })
    }

    fn can_fill(&self, slot: &Slot, source: &dyn Source) -> bool {
        let is_of_wanted_step = slot.step.is_none_or(|step| {
            source.request().steps.contains(step)
                && source.has_mesh(self.tracks[slot.piece as usize], step)
        });
        is_of_wanted_step && self.array_in(slot).is_none_or(|array| source.offers(array))
    }

    fn full_outline(&self) -> &Outline {
        match &self.shape {
            Shape::Stored(outline) => outline,
            Shape::Made(outline) => outline,
        }
    }

    /// Without the arrays that are not wanted, or not there.
    pub fn outline(&self, source: &dyn Source) -> Outline {
        let full = self.full_outline();
        let mut outline = full.clone();
        outline.retain(|node| node.slot.iter().all(|slot| self.can_fill(slot, source)));
        outline.close_up_time_steps(full);
        outline.set_encoding(source.request().encoding);
        outline
    }

    /// The arrays that will be written, in a file that does not hold many steps.
    pub fn arrays(&self, source: &dyn Source) -> Vec<ArrayName<'_>> {
        let slots = self.full_outline().slots();
        let filled = slots.filter(|slot| self.can_fill(slot, source));
        filled.filter_map(|slot| self.array_in(slot)).collect()
    }

    /// Whether the file will lack arrays that it had.
    pub fn is_narrowed(&self, source: &dyn Source) -> bool {
        let has_lost = |&track: &usize| source.has_lost_fields(track, self.number);
        self.tracks.iter().any(has_lost)
            || self
                .full_outline()
                .slots()
                .any(|slot| !self.can_fill(slot, source))
    }
}

fn wanted_steps(track: usize, source: &dyn Source) -> impl Iterator<Item = i64> {
    let range = source.request().steps;
    let numbers = source.steps(track).iter().map(|step| step.number);
    numbers.filter(move |&number| range.contains(number))
}

fn is_wanted(tracks: &[usize], number: i64, source: &dyn Source) -> bool {
    source
        .request()
        .track
        .is_none_or(|track| tracks.contains(&track))
        && tracks.iter().all(|&track| source.has_mesh(track, number))
}

pub fn stored<'a>(
    record: &'a VtkRecord,
    source: &dyn Source,
    indexes: &Indexes,
    names: &mut FreeNames,
) -> Vec<Planned<'a>> {
    let mut plan = Vec::new();
    for file in &record.files {
        plan.extend(files_for(file, record, source, indexes, names));
    }
    plan.retain(|file| is_wanted(&file.tracks, file.number, source));
    plan
}

fn files_for<'a>(
    file: &'a FileRecord,
    record: &'a VtkRecord,
    source: &dyn Source,
    indexes: &Indexes,
    names: &mut FreeNames,
) -> Vec<Planned<'a>> {
    let outline = record.outline(file);
    let request = source.request();
    let whole = |number: i64| Planned {
        name: file.name.clone(),
        stored_name: &file.name,
        number,
        tracks: file.tracks.clone(),
        cuts: record.cuts(file),
        shape: Shape::Stored(outline),
    };
    if !outline.is_combined() {
        let is_needed = request.steps.contains(file.number) || indexes.needs(&file.name);
        return Vec::from_iter(is_needed.then(|| whole(file.number)));
    }
    let steps = wanted_steps(file.tracks[0], source);
    if !request.splits_steps {
        return steps.take(1).map(whole).collect();
    }
    let (stem, extension) = file.name.rsplit_once('.').unwrap_or_default();
    let by_step = ByStep::new(outline);
    let one_step = |number: i64| Planned {
        name: format!("_{number:05}.{extension}"),
        shape: Shape::Made(by_step.outline_at(number)),
        ..whole(number)
    };
    named_after(stem, steps.map(one_step).collect(), names)
}

/// The `files` of one series, whose names so far are only their endings.
fn named_after<'a>(
    stem: &str,
    mut files: Vec<Planned<'a>>,
    names: &mut FreeNames,
) -> Vec<Planned<'a>> {
    let endings: Vec<_> = files.iter().map(|file| file.name.clone()).collect();
    for (file, name) in files.iter_mut().zip(names.claim_series(stem, &endings)) {
        file.name = name;
    }
    files
}

pub fn fresh<'a>(
    conversions: &[Conversion<'a>],
    source: &dyn Source,
    names: &mut FreeNames,
) -> Result<Vec<Planned<'a>>> {
    let mut plan = Vec::new();
    for Conversion {
        stored_name,
        tracks,
    } in conversions
    {
        for &track in tracks {
            let steps =
                wanted_steps(track, source).filter(|&number| is_wanted(&[track], number, source));
            let files = steps.map(|number| fresh_file(stored_name, track, number, source));
            let files = files.collect::<Result<_>>()?;
            plan.extend(named_after(source.series(track), files, names));
        }
    }
    Ok(plan)
}

fn fresh_file<'a>(
    stored_name: &'a str,
    track: usize,
    number: i64,
    source: &dyn Source,
) -> Result<Planned<'a>> {
    let pass = source.pass(&[], &[])?;
    let mesh = pass.mesh(track, number)?;
    let keys = source.keys(track, number);
    // Only field data needs its values to be outlined.
    let field_keys = || keys.iter().copied().filter(|key| key.place == Place::Field);
    let names: Vec<_> = field_keys()
        .map(|key| ArrayName { track, key, number })
        .collect();
    let field_data: Vec<_> = field_keys().cloned().zip(pass.read(&names)?).collect();
    let extension = dataset_kind::extension(DatasetKind::of_mesh(&mesh));
    Ok(Planned {
        name: format!("_{number:03}.{extension}"),
        stored_name,
        number,
        tracks: vec![track],
        cuts: Vec::new(),
        shape: Shape::Made(outline_of(&mesh, &keys, &field_data)),
    })
}
