//! Writes the smaller archive: the old one, with a part's runs in the place of some of its own.

use std::collections::HashMap;
use std::path::Path;

use super::choice::Choice;
use super::recoding::Stretch;
use crate::archive::compress::{Options, maker, relative_to_archive};
use crate::archive::copier::Copier;
use crate::archive::read::{Archive, Field, OpenOptions, Track};
use crate::archive::store::Store;
use crate::archive::verify::verify;
use crate::codec::{Bound, Errors};
use crate::error::{Result, bail, ensure};
use crate::format::{
    AttachmentStorage, Carried, Contents, FieldId, Kind, Manifest, MeshStorage, RunId,
};
use crate::net::Model;
use crate::series::{Maker, Place};

/// Copies the meshes, the attachments, and the runs that `manifest` still has of the `old` archive.
fn copy_the_rest(old: &Archive, manifest: &mut Manifest, store: &mut Store) -> Result<()> {
    let mut copier = Copier::new(old.stored());
    for mesh in &mut manifest.meshes {
        match &mut mesh.storage {
            MeshStorage::Embedded { points, cells } => {
                copier.blob(store, points, Kind::Points)?;
                copier.blob(store, cells, Kind::Cells)?;
            }
            MeshStorage::Reference(file) => {
                *file = relative_to_archive(&old.mesh_path(file), store.path())?;
            }
        }
    }
    for run in manifest.tracks.iter_mut().flat_map(|own| own.runs_mut()) {
        copier.run(store, run)?;
    }
    let mut frames = Vec::from_iter(manifest.packs.iter_mut().map(|pack| &mut pack.frame));
    for attachment in &mut manifest.attachments {
        if let AttachmentStorage::Chunks { chunks, .. } = &mut attachment.storage {
            frames.extend(chunks);
        }
    }
    frames
        .into_iter()
        .try_for_each(|frame| copier.blob(store, frame, Kind::Attachment))
}

/// Gives the part's runs to the fields that they were coded from. Returns where each run went.
fn take_runs(
    old: &Archive,
    part: &Archive,
    stretches: &[Stretch],
    manifest: &mut Manifest,
    store: &mut Store,
) -> Result<HashMap<RunId, RunId>> {
    let recoded = &part.stored().manifest;
    let mut counts = HashMap::<FieldId, usize>::new();
    let mut places = HashMap::new();
    for id in recoded.run_ids() {
        let track = old.stored().track(stretches[id.field.track].track);
        let field = track.find(&recoded.field(id.field).key);
        let field = field.expect("the part has only fields that it was fed").id;
        let count = counts.entry(field).or_default();
        places.insert(id, RunId { field, run: *count });
        *count += 1;
    }
    let mut copier = Copier::new(part.stored());
    for id in recoded.run_ids() {
        let mut run = recoded.run(id).clone();
        copier.run(store, &mut run)?;
        if let Some(bounded) = run.bounded_mut() {
            bounded.mesh = stretches[id.field.track].mesh;
            for source in bounded.guide.iter_mut().flat_map(|own| &mut own.sources) {
                *source = places[source];
            }
        }
        manifest.field_mut(places[&id].field).runs.push(run);
    }
    Ok(places)
}

/// The most that the sum of the squared errors can be, when one coding follows another.
fn squares_of_both(first: Errors, second: Errors) -> f64 {
    (first.squares.sqrt() + second.squares.sqrt()).powi(2)
}

/// Records in the new runs of a field the errors that it had in the `old` archive. `recoded` has the
/// worst that was added at each step.
fn carry_errors(old: Field, recoded: &HashMap<i64, f64>, manifest: &mut Manifest) -> Result<()> {
    let Some(before) = old.record().errors() else {
        return Ok(());
    };
    let carried: HashMap<_, _> = old
        .errors()?
        .iter()
        .map(|own| (own.number, own.worst))
        .collect();
    let field = manifest.field_mut(old.id);
    let squares = squares_of_both(before, field.errors().unwrap_or_default());
    // Only the field's sums are known, so its first run has them all.
    let mut sums = Some(Errors { squares, ..before });
    for run in &mut field.runs {
        let totals = run.steps.iter().map(|own| carried[own] + recoded[own]);
        run.carried = Some(Carried {
            worst: run.steps.iter().map(|own| carried[own]).collect(),
            total: Errors {
                worst: totals.fold(0.0, f64::max),
                ..sums.take().unwrap_or_default()
            },
        });
    }
    Ok(())
}

/// For each field of the old archive that the part has, its worst error at each step.
fn added_errors(
    part: &Archive,
    places: &HashMap<RunId, RunId>,
) -> Result<HashMap<FieldId, HashMap<i64, f64>>> {
    let mut added = HashMap::<_, HashMap<_, _>>::new();
    for field in part.tracks().flat_map(Track::fields) {
        let first = RunId {
            field: field.id,
            run: 0,
        };
        let errors = field
            .errors()?
            .into_iter()
            .map(|own| (own.number, own.worst));
        added
            .entry(places[&first].field)
            .or_default()
            .extend(errors);
    }
    Ok(added)
}

/// It names every bound that the options do not, so that an append can go by it alone.
fn maker_of(manifest: &Manifest, options: &Options) -> Maker {
    let mut options = options.clone();
    for field in manifest.tracks.iter().flat_map(|track| &track.fields) {
        let asked = options
            .named_bound(&field.key.name)
            .unwrap_or(options.bound);
        let can_have_bound = field.errors().is_some()
            || (field.key.scalar.is_float() && field.key.place != Place::Field);
        let is_implied = field.bound.plain() == asked.plain()
            || (field.key.place == Place::Motion && field.bound == Bound::EXACT);
        if can_have_bound && !is_implied {
            options
                .named_bounds
                .push((field.key.name.clone(), field.bound.plain()));
        }
    }
    maker(&options)
}

/// Fails unless all of the archive at `path` decodes to the values that were checked, at the steps
/// that the `old` one has.
fn read_back(path: &Path, old: &Archive, options: &Options) -> Result<()> {
    let open_options = OpenOptions {
        cache_bytes: options.memory,
        cancel: options.cancel.clone(),
        ..OpenOptions::default()
    };
    let new = Archive::open_with(path, &open_options)?;
    if let Some(damage) = verify(&new)?.first() {
        bail!(Archive, "{damage}");
    }
    for field in old.tracks().flat_map(Track::all_fields) {
        let has_its_steps = new.stored().field(field.id).steps() == field.steps();
        ensure!(
            has_its_steps,
            Archive,
            "field {} lacks some steps",
            field.label()
        );
    }
    Ok(())
}

pub fn assemble(
    old: &Archive,
    part: &Archive,
    stretches: &[Stretch],
    choice: &Choice,
    mut store: Store,
    options: &Options,
) -> Result<()> {
    let mut manifest = old.stored().current_manifest();
    for &id in choice.recoded.keys() {
        manifest.field_mut(id).runs.clear();
    }
    for (&id, &bound) in &choice.bounds {
        manifest.field_mut(id).bound = bound;
    }
    if manifest
        .run_ids()
        .all(|id| manifest.run(id).bounded().is_none())
    {
        manifest.model = Model::Field;
    }
    copy_the_rest(old, &mut manifest, &mut store)?;
    let places = take_runs(old, part, stretches, &mut manifest, &mut store)?;
    for (id, added) in added_errors(part, &places)? {
        carry_errors(old.stored().field(id), &added, &mut manifest)?;
    }
    manifest.description = options.description.over(&manifest.description);
    manifest.description.validate()?;
    manifest.makers.push(maker_of(&manifest, options));
    let check = |written: &Path| read_back(written, old, options);
    store.finish(&Contents::Results(manifest), check, || {
        options.cancel.check()
    })
}
