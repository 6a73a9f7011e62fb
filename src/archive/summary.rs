//! What an archive holds and where its bytes went, from the manifest alone.

use std::collections::HashSet;

use serde::Serialize;

use super::manifest::{Blob, MeshStorage};
use super::{Archive, FieldId};
use crate::codec::{Bound, Errors};
use crate::series::{FieldKey, Place};

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub format_version: u32,
    pub model: String,
    pub bytes: Bytes,
    pub tracks: Vec<TrackSummary>,
    /// The number of VTK files that it restores.
    pub files: usize,
    /// Indexes and other files that are stored byte for byte.
    pub attachments: Vec<String>,
    /// The name and original size of the largest of those.
    pub largest_attachment: Option<(String, u64)>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Bytes {
    pub total: u64,
    /// Points and cells, and points that move.
    pub mesh: u64,
    /// Everything but the mesh and attachments: weights, latents, headers and checksums.
    pub fields: u64,
    pub weights: u64,
    pub attachments: u64,
    /// The files that went in.
    pub input: u64,
    /// The floating-point fields, at four bytes a value.
    pub raw_f32: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct TrackSummary {
    pub name: String,
    pub points: usize,
    pub cells: usize,
    /// The file that has the mesh, if the archive does not.
    pub mesh_reference: Option<String>,
    pub steps: usize,
    pub first_step: i64,
    pub last_step: i64,
    pub first_time: Option<f64>,
    pub last_time: Option<f64>,
    /// Says where steps seem to be missing, if anywhere.
    pub gap: Option<String>,
    pub faces: Vec<String>,
    pub fields: Vec<FieldSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FieldSummary {
    #[serde(flatten)]
    pub key: FieldKey,
    pub label: String,
    pub steps: usize,
    /// As it was asked for; `exact` if every step is.
    pub bound: Bound,
    pub worst_error: f64,
    /// Over the steps that are not exact.
    pub rmse: f64,
    /// In decibels, for an image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snr: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub psnr: Option<f64>,
    /// Not counting a coordinate network, which fields share.
    pub bytes: u64,
}

impl Archive {
    pub fn summary(&self) -> Summary {
        let manifest = &self.manifest;
        let size = |blob: &Blob| blob.stored_bytes(&self.reader);
        let mut bytes = Bytes {
            total: self.reader.file_bytes(),
            input: manifest.input_bytes,
            ..Bytes::default()
        };
        for mesh in &manifest.meshes {
            if let MeshStorage::Embedded { points, cells } = &mesh.storage {
                bytes.mesh = bytes
                    .mesh
                    .saturating_add(size(points))
                    .saturating_add(size(cells));
            }
        }
        let motion = manifest
            .tracks
            .iter()
            .flat_map(|track| &track.fields)
            .filter(|field| field.key.place == Place::Motion);
        bytes.mesh = motion
            .flat_map(|field| &field.runs)
            .flat_map(|run| &run.units)
            .map(size)
            .fold(bytes.mesh, u64::saturating_add);
        bytes.attachments = manifest
            .attachments
            .iter()
            .flat_map(|attachment| &attachment.chunks)
            .map(size)
            .fold(0, u64::saturating_add);
        bytes.fields = bytes
            .total
            .saturating_sub(bytes.mesh)
            .saturating_sub(bytes.attachments);
        let bounded = || {
            manifest
                .tracks
                .iter()
                .flat_map(|track| &track.fields)
                .flat_map(|field| &field.runs)
                .filter_map(|run| run.bounded())
        };
        let networks: HashSet<_> = bounded()
            .filter_map(|bounded| Some(&bounded.base.as_ref()?.network))
            .collect();
        bytes.weights = bounded()
            .map(|bounded| bounded.weight_bytes)
            .chain(networks.into_iter().map(size))
            .fold(0, u64::saturating_add);
        for id in (0..manifest.tracks.len())
            .flat_map(|track| self.fields(track))
            .filter(|&id| self.key(id).scalar.is_float() && self.key(id).place != Place::Field)
        {
            bytes.raw_f32 = bytes.raw_f32.saturating_add(
                (self.step_bytes(id) / self.key(id).scalar.size())
                    .saturating_mul(4 * self.field_steps(id).len()) as u64,
            );
        }
        let largest_attachment = manifest
            .attachments
            .iter()
            .max_by_key(|attachment| attachment.bytes);
        Summary {
            largest_attachment: largest_attachment
                .map(|attachment| (attachment.name.clone(), attachment.bytes)),
            format_version: crate::container::VERSION,
            model: manifest.model.to_string(),
            bytes,
            tracks: (0..manifest.tracks.len())
                .map(|track| self.track_summary(track))
                .collect(),
            files: manifest.files.len(),
            attachments: manifest
                .attachments
                .iter()
                .map(|attachment| attachment.name.clone())
                .collect(),
        }
    }

    pub fn track_summary(&self, track: usize) -> TrackSummary {
        let steps = self.steps(track);
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        let mesh = &self.manifest.meshes[first.mesh];
        TrackSummary {
            name: self.track_names()[track].clone(),
            points: mesh.name.points,
            cells: mesh.name.cells,
            mesh_reference: if let MeshStorage::Reference(file) = &mesh.storage {
                Some(file.clone())
            } else {
                None
            },
            steps: steps.len(),
            first_step: first.number,
            last_step: last.number,
            first_time: first.time,
            last_time: last.time,
            gap: self.manifest.tracks[track].gap(),
            faces: self
                .faces(track)
                .iter()
                .map(|face| face.name.clone())
                .collect(),
            fields: self
                .all_fields(track)
                .map(|id| self.field_summary(id))
                .collect(),
        }
    }

    pub fn field_summary(&self, id: FieldId) -> FieldSummary {
        let field = self.record(id);
        let bounded = || field.runs.iter().filter_map(|run| run.bounded());
        let errors = bounded()
            .map(|bounded| bounded.errors)
            .fold(Errors::default(), Errors::joined);
        let blobs = field
            .runs
            .iter()
            .flat_map(|run| &run.units)
            .chain(bounded().map(|bounded| &bounded.header));
        let decibels = |power: f64| {
            (!field.key.scalar.is_float() && errors.squares > 0.0)
                .then(|| 10.0 * (power / errors.rmse().powi(2)).log10())
        };
        FieldSummary {
            key: field.key.clone(),
            label: self.label(id),
            steps: field.runs.iter().map(|run| run.steps.len()).sum(),
            bound: if bounded().next().is_some() {
                field.bound
            } else {
                Bound::EXACT
            },
            worst_error: errors.worst,
            rmse: errors.rmse(),
            snr: decibels(errors.signal / errors.count as f64),
            psnr: decibels((256f64.powi(field.key.scalar.size() as i32) - 1.0).powi(2)),
            bytes: blobs
                .map(|blob| blob.stored_bytes(&self.reader))
                .fold(0, u64::saturating_add),
        }
    }
}
