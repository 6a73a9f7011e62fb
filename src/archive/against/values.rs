//! Measures an archive's values afresh against the originals.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde::Serialize;

use super::status::FileStatus;
use crate::archive::manifest::FileRecord;
use crate::archive::{Archive, FieldId};
use crate::codec::{Bound, Errors, Extent};
use crate::error::Result;
use crate::series::{Array, Step};
use crate::vtk::Loaded;

/// The value of a field that comes closest to its bound, or goes farthest past it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WorstValue {
    pub track: String,
    pub field: String,
    pub step: i64,
    pub node: usize,
    pub error: f64,
    /// What was allowed there.
    pub bound: f64,
    /// Over all steps.
    pub worst_error: f64,
    pub rmse: f64,
    #[serde(skip)]
    errors: Errors,
}

impl WorstValue {
    /// The error as a share of its bound.
    pub fn share(&self) -> f64 {
        if self.error == 0.0 {
            0.0
        } else {
            self.error / self.bound
        }
    }
}

/// Earlier archives counted outliers in the range, and hold what they state unless those swamped
/// the field. Later ones record the tighter bound themselves.
fn extent_to_judge_by(original: &Array, bound: Bound) -> Extent {
    const SWAMPING: f64 = 20.0;
    let whole = Extent::of(original);
    let body = bound.extent_of(original);
    let is_swamped = body.half_range() > 0.0 && whole.half_range() > SWAMPING * body.half_range();
    if is_swamped { body } else { whole }
}

/// `recorded` is the bound that the archive claims at this step.
fn measure(original: &Array, decoded: &Array, bound: Bound, recorded: f64) -> WorstValue {
    let mut worst = WorstValue::default();
    if original == decoded {
        worst.errors.count = original.len() as u64;
        return worst;
    }
    // Values may be equal as numbers and still not the same, such as large integers.
    worst.error = if recorded == 0.0 || original.len() != decoded.len() {
        f64::MIN_POSITIVE
    } else {
        0.0
    };
    let tolerance = bound.at(&extent_to_judge_by(original, bound));
    for (at, (original, decoded)) in original
        .to_f64()
        .into_iter()
        .zip(decoded.to_f64())
        .enumerate()
    {
        let error = match (original - decoded).abs() {
            error if error.is_finite() => error,
            _ if original == decoded || (original.is_nan() && decoded.is_nan()) => continue,
            _ => f64::MAX,
        };
        let bound = tolerance.around(original).min(recorded);
        worst.errors.record(original, error);
        if error > 0.0
            && (worst.error == 0.0
                || error / bound > worst.share()
                || (bound == 0.0 && error > worst.error))
        {
            (worst.node, worst.error, worst.bound) = (at, error, bound);
        }
    }
    worst.node /= original.components();
    worst
}

pub struct Measurer<'a> {
    archive: &'a Archive,
    /// What the archive claims for each field at each step.
    bounds: HashMap<(FieldId, i64), f64>,
    worst: BTreeMap<FieldId, WorstValue>,
}

impl<'a> Measurer<'a> {
    pub fn new(archive: &'a Archive) -> Result<Self> {
        let mut bounds = HashMap::new();
        for id in (0..archive.manifest.tracks.len()).flat_map(|track| archive.fields(track)) {
            bounds.extend(
                archive
                    .errors(id)?
                    .into_iter()
                    .map(|error| ((id, error.number), error.bound)),
            );
        }
        Ok(Self {
            archive,
            bounds,
            worst: BTreeMap::new(),
        })
    }

    /// The worst value of each field measured, the worst first.
    pub fn into_fields(self) -> Vec<WorstValue> {
        let total = |worst: WorstValue| WorstValue {
            worst_error: worst.errors.worst,
            rmse: worst.errors.rmse(),
            ..worst
        };
        let mut fields: Vec<_> = self.worst.into_values().map(total).collect();
        fields.sort_by(|a, b| b.share().total_cmp(&a.share()));
        fields
    }

    pub fn file(&mut self, loaded: &Loaded, record: &FileRecord) -> Result<FileStatus> {
        let outline = &self.archive.manifest.outlines[record.outline];
        if *outline != loaded.document.outline || record.tracks.len() != loaded.pieces.len() {
            return Ok(FileStatus::Differs(
                "its arrays, or their names, types or attributes, are not the stored ones".into(),
            ));
        }
        let mut status = FileStatus::Exact;
        for (step, &track) in loaded.pieces.iter().zip(&record.tracks) {
            status = status.max(self.piece(step, track)?);
        }
        Ok(status)
    }

    fn piece(&mut self, original: &Step, track: usize) -> Result<FileStatus> {
        let (archive, number) = (self.archive, original.number);
        let fields: Option<Vec<_>> = original
            .arrays
            .iter()
            .map(|(key, _)| {
                archive
                    .find(track, key)
                    .filter(|&id| archive.has_step(id, number))
            })
            .collect();
        let Some(fields) = fields.filter(|_| archive.manifest.tracks[track].step(number).is_some())
        else {
            return Ok(FileStatus::NotInArchive);
        };
        let requests: Vec<_> = fields.iter().map(|&id| (id, number)).collect();
        let (mesh, decoded) = rayon::join(
            || archive.mesh_as_filed(track, number),
            || archive.read_many(&requests),
        );
        let (mesh, decoded) = (mesh?, decoded?);
        let measure = |(at, &id): (usize, &FieldId)| {
            measure(
                &original.arrays[at].1,
                &decoded[at],
                archive.record(id).bound,
                self.bounds[&(id, number)],
            )
        };
        let (is_same_mesh, measured) = rayon::join(
            || mesh == original.mesh,
            || {
                fields
                    .par_iter()
                    .enumerate()
                    .map(measure)
                    .collect::<Vec<_>>()
            },
        );
        let mut status = if is_same_mesh {
            FileStatus::Exact
        } else {
            FileStatus::Differs("its mesh is not the stored one".into())
        };
        for (&id, found) in fields.iter().zip(measured) {
            let found = WorstValue {
                track: archive.track_names()[track].clone(),
                field: archive.label(id),
                step: number,
                ..found
            };
            status = status.max(match archive.record(id).bound {
                _ if found.error == 0.0 => FileStatus::Exact,
                Bound::None => FileStatus::Unbounded,
                _ if found.error <= found.bound => FileStatus::Bounded,
                _ => FileStatus::Differs(format!(
                    "{} is off by {:e} at step {number}, node {}, where {:e} is allowed",
                    found.field, found.error, found.node, found.bound
                )),
            });
            let known = self.worst.entry(id).or_insert_with(|| WorstValue {
                errors: Errors::default(),
                ..found.clone()
            });
            let errors = known.errors.joined(found.errors);
            if found.share() > known.share() {
                *known = found;
            }
            known.errors = errors;
        }
        Ok(status)
    }
}
