//! What an archive holds and where its bytes went, from the manifest alone.

use std::collections::HashSet;

use serde::Serialize;

use super::predictions::{Prediction, predictions};
use super::read::{Archive, Field, Stored, Track};
use crate::codec::Bound;
use crate::format::{AttachmentStorage, Blob, GuideKind, MeshStorage, Run, StepRecord};
use crate::series::{Description, FieldKey, Maker, Place};

/// What an archive holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the format that the file is in.
    pub format_version: u32,
    /// The name of its [`Model`](crate::options::Model).
    pub model: String,
    /// What it says of its run.
    pub description: Description,
    /// How it was made. Version 1 does not say, and merged parts may differ.
    pub made_by: Vec<Maker>,
    /// Where its bytes went.
    pub bytes: Bytes,
    /// Each of its tracks.
    pub tracks: Vec<TrackSummary>,
    /// The number of result files that it restores.
    pub files: usize,
    /// Every file, link and empty folder, as [`Archive::paths`] gives them.
    pub paths: Vec<String>,
    /// Indexes and other files that are stored byte for byte.
    pub attachments: Vec<String>,
    /// The name and original size of the largest of those.
    pub largest_attachment: Option<(String, u64)>,
}

/// Sizes in bytes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Bytes {
    /// The whole archive.
    pub total: u64,
    /// Points and cells, and points that move.
    pub mesh: u64,
    /// Everything but the mesh and attachments: weights, latents, headers and checksums.
    pub fields: u64,
    /// The networks' share of that.
    pub weights: u64,
    /// The files that are stored byte for byte, once packed; and folders, links, modes and times.
    pub attachments: u64,
    /// The files that went in.
    pub input: u64,
    /// The floating-point fields, at four bytes a value.
    pub raw_f32: u64,
}

/// What one track holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrackSummary {
    /// The track's name.
    pub name: String,
    /// The number of points in its mesh.
    pub points: usize,
    /// The number of cells.
    pub cells: usize,
    /// The file that has the mesh, if the archive does not.
    pub mesh_reference: Option<String>,
    /// The number of steps.
    pub steps: usize,
    /// The solver's number for the first.
    pub first_step: i64,
    /// The same for the last.
    pub last_step: i64,
    /// The time of the first step that has one.
    pub first_time: Option<f64>,
    /// The same for the last.
    pub last_time: Option<f64>,
    /// Says where steps seem to be missing, if anywhere.
    pub gap: Option<String>,
    /// The names of its faces.
    pub faces: Vec<String>,
    /// Each field, moved points among them.
    pub fields: Vec<FieldSummary>,
}

/// How one field was stored.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FieldSummary {
    /// Its name, place and type.
    #[serde(flatten)]
    pub key: FieldKey,
    /// As [`Field::label`] gives it.
    pub label: String,
    /// The number of steps at which it exists.
    pub steps: usize,
    /// As it was asked for; `exact` if every step is.
    pub bound: Bound,
    /// The largest error measured at any step.
    pub worst_error: f64,
    /// Over the steps that are not exact. In an archive that was made from another, it is the most
    /// that it can be.
    pub rmse: f64,
    /// The ratio of signal to noise in decibels, for an image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snr: Option<f64>,
    /// The same for the largest value of its type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub psnr: Option<f64>,
    /// Not counting a coordinate network, which fields share.
    pub bytes: u64,
    /// What its values were predicted from, at some steps or at all.
    pub predicted_from: Vec<Prediction>,
}

/// A damaged manifest may claim sizes that overflow.
fn sum(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}

fn size_of_blobs<'a>(stored: &Stored, blobs: impl IntoIterator<Item = &'a Blob>) -> u64 {
    // Meshes may share the section of their points.
    let mut sections = HashSet::new();
    let is_new = |blob: &&'a Blob| matches!(blob, Blob::Inline(_)) || sections.insert(*blob);
    sum(blobs
        .into_iter()
        .filter(is_new)
        .map(|blob| blob.stored_bytes(&stored.reader)))
}

fn mesh_bytes(stored: &Stored) -> u64 {
    let mut blobs = Vec::new();
    for mesh in &stored.manifest.meshes {
        if let MeshStorage::Embedded { points, cells } = &mesh.storage {
            blobs.extend([points, cells]);
        }
    }
    for field in stored.tracks().flat_map(Track::all_fields) {
        if field.key().place == Place::Motion {
            let runs = &field.record().runs;
            blobs.extend(runs.iter().flat_map(|run| &run.units));
            blobs.extend(runs.iter().filter_map(Run::bounded).map(|run| &run.header));
        }
    }
    size_of_blobs(stored, blobs)
}

/// With their share of the manifest, which is taken to be what their records pack to alone.
fn attachment_bytes(stored: &Stored) -> u64 {
    let manifest = &stored.manifest;
    let mut blobs: Vec<_> = manifest.packs.iter().map(|pack| &pack.frame).collect();
    for attachment in &manifest.attachments {
        if let AttachmentStorage::Chunks { chunks, .. } = &attachment.storage {
            blobs.extend(chunks);
        }
    }
    blobs.retain(|blob| matches!(blob, Blob::Section(_)));
    size_of_blobs(stored, blobs).saturating_add(manifest.bytes_of_file_records())
}

fn weight_bytes(stored: &Stored) -> u64 {
    let manifest = &stored.manifest;
    let mut steering = Vec::new();
    let mut shared = HashSet::new();
    for bounded in manifest
        .run_ids()
        .filter_map(|id| manifest.run(id).bounded())
    {
        steering.push(bounded.weight_bytes);
        if let Some(guide) = &bounded.guide
            && let GuideKind::Network(share) = &guide.kind
        {
            shared.insert(&share.network);
        }
    }
    sum(steering).saturating_add(size_of_blobs(stored, shared))
}

fn raw_f32_bytes(field: Field) -> u64 {
    let key = field.key();
    if !key.scalar.is_float() || key.place == Place::Field {
        return 0;
    }
    let values = field.step_bytes() / key.scalar.size();
    values.saturating_mul(size_of::<f32>() * field.steps().len()) as u64
}

impl Bytes {
    fn of(stored: &Stored) -> Self {
        let total = stored.reader.file_bytes();
        let mesh = mesh_bytes(stored);
        let attachments = attachment_bytes(stored);
        Self {
            total,
            mesh,
            fields: total.saturating_sub(mesh).saturating_sub(attachments),
            weights: weight_bytes(stored),
            attachments,
            input: stored.manifest.input_bytes,
            raw_f32: sum(stored.tracks().flat_map(Track::fields).map(raw_f32_bytes)),
        }
    }
}

impl Summary {
    /// Sums up an archive, without decoding anything.
    pub fn of(archive: &Archive) -> Self {
        let stored = archive.stored();
        let largest = stored
            .manifest
            .attached_files()
            .max_by_key(|file| file.bytes);
        let mut attachments: Vec<_> = stored.attachment_names().map(String::from).collect();
        attachments.sort();
        Self {
            format_version: stored.reader.version().number(),
            model: stored.manifest.model.to_string(),
            description: archive.description().clone(),
            made_by: stored.manifest.makers.clone(),
            bytes: Bytes::of(stored),
            tracks: archive.tracks().map(TrackSummary::of).collect(),
            files: stored.layouts.iter().map(|files| files.names().len()).sum(),
            paths: archive.paths(),
            attachments,
            largest_attachment: largest.map(|file| (file.name.clone(), file.bytes)),
        }
    }
}

/// A warning if some step follows the one before it later than most do.
fn gap(track: Track) -> Option<String> {
    let stride = |pair: &[StepRecord]| pair[1].number.abs_diff(pair[0].number);
    let pairs = || track.steps().windows(2);
    let mut strides: Vec<_> = pairs().map(stride).collect();
    strides.sort_unstable();
    let usual = strides[strides.len().checked_sub(1)? / 2];
    let gaps: Vec<_> = pairs().filter(|pair| stride(pair) > usual).collect();
    let first = gaps.first()?;
    Some(format!(
        "{}: steps are mostly {usual} apart, but have {} gap(s), the first from {} to {}",
        track.record().series,
        gaps.len(),
        first[0].number,
        first[1].number
    ))
}

impl TrackSummary {
    /// Sums up one track.
    pub fn of(track: Track) -> Self {
        let steps = track.steps();
        let first = steps[0];
        let last = steps[steps.len() - 1];
        let mesh = &track.stored().manifest.meshes[first.mesh];
        Self {
            name: track.name().into(),
            points: mesh.name.points,
            cells: mesh.name.cells,
            mesh_reference: mesh.reference().map(String::from),
            steps: steps.len(),
            first_step: first.number,
            last_step: last.number,
            first_time: steps.iter().find_map(|step| step.time),
            last_time: steps.iter().rev().find_map(|step| step.time),
            gap: gap(track),
            faces: track.faces().iter().map(|face| face.name.clone()).collect(),
            fields: track.all_fields().map(FieldSummary::of).collect(),
        }
    }
}

impl FieldSummary {
    /// Sums up one field.
    pub fn of(field: Field) -> Self {
        let record = field.record();
        let scalar = record.key.scalar;
        let bounded = || record.runs.iter().filter_map(Run::bounded);
        let errors = record.errors().unwrap_or_default();
        let units = record.runs.iter().flat_map(|run| &run.units);
        let blobs = units.chain(bounded().map(|run| &run.header));
        let is_lossy_image = !scalar.is_float() && errors.squares > 0.0;
        let decibels = |power: f64| 10.0 * (power / errors.rmse().powi(2)).log10();
        let peak = 256f64.powi(scalar.size() as i32) - 1.0;
        Self {
            key: record.key.clone(),
            label: field.label(),
            steps: record.runs.iter().map(|run| run.steps.len()).sum(),
            bound: record.errors().map_or(Bound::EXACT, |_| record.bound),
            worst_error: errors.worst,
            rmse: errors.rmse(),
            snr: is_lossy_image.then(|| decibels(errors.signal / errors.count as f64)),
            psnr: is_lossy_image.then(|| decibels(peak.powi(2))),
            bytes: size_of_blobs(field.track().stored(), blobs),
            predicted_from: predictions(field),
        }
    }
}
