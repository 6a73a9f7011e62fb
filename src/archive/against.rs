//! Measures an archive afresh against the files that it was made from.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::manifest::{Attachment, FileRecord};
use super::{Archive, FieldId};
use crate::codec::{Bound, Errors, Extent};
use crate::disk::Input;
use crate::error::{Context, Result};
use crate::numeric::in_default_mode;
use crate::series::{Array, Step, StepRange};
use crate::vtk::{Catalog, Loaded, SeriesReader};

/// What an archive has of one file, from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case", tag = "status", content = "reason")]
pub enum FileStatus {
    /// Every value is the same.
    Exact,
    /// Every value is within its bound.
    Bounded,
    /// It is no result, and was not attached.
    LeftOut,
    /// It is a result that the archive lacks, wholly or in part.
    NotInArchive,
    Differs(String),
}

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
        if self.error == 0.0 { 0.0 } else { self.error / self.bound }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    pub files: BTreeMap<String, FileStatus>,
    /// The worst first.
    pub fields: Vec<WorstValue>,
}

impl Comparison {
    /// Whether every result is in the archive, within its bounds. Other files may be left out.
    pub fn passed(&self) -> bool {
        self.files.values().all(|status| *status <= FileStatus::LeftOut)
    }
}

/// `recorded` is the bound that the archive claims at this step.
fn measure(original: &Array, decoded: &Array, bound: Bound, recorded: f64) -> WorstValue {
    let mut worst = WorstValue::default();
    if original == decoded {
        worst.errors.count = original.len() as u64;
        return worst;
    }
    // Values may be equal as numbers and still not the same, such as large integers.
    worst.error = if recorded == 0.0 || original.len() != decoded.len() { f64::MIN_POSITIVE } else { 0.0 };
    // A step that is constant but for its outliers has no range of its own to be judged by.
    let body = Some(bound.extent_of(original)).filter(|body| body.half_range() > 0.0);
    let tolerance = bound.at(&body.unwrap_or_else(|| Extent::of(original)));
    for (at, (original, decoded)) in original.to_f64().into_iter().zip(decoded.to_f64()).enumerate() {
        let error = match (original - decoded).abs() {
            error if error.is_finite() => error,
            _ if original == decoded || (original.is_nan() && decoded.is_nan()) => continue,
            _ => f64::MAX,
        };
        let bound = tolerance.around(original).min(recorded);
        worst.errors.record(original, error);
        if error > 0.0 && (worst.error == 0.0 || error / bound > worst.share() || (bound == 0.0 && error > worst.error))
        {
            (worst.node, worst.error, worst.bound) = (at, error, bound);
        }
    }
    worst.node /= original.components();
    worst
}

/// Finds a file by its name. If the folder given now is not the one that was compressed, a `path` to
/// the file may end in its stored name.
fn look_up<'a, T>(stored: &HashMap<&str, &'a T>, name: &str, path: Option<PathBuf>) -> Option<&'a T> {
    let path = path.unwrap_or_default().to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let endings = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
    std::iter::once(name).chain(endings).find_map(|name| stored.get(name).copied())
}

struct Comparer<'a> {
    archive: &'a Archive,
    bounds: HashMap<(FieldId, i64), f64>,
    worst: BTreeMap<FieldId, WorstValue>,
}

impl Archive {
    /// Compares every file in `inputs` with what the archive has of it.
    pub fn compare(&self, inputs: &[PathBuf]) -> Result<Comparison> {
        in_default_mode(|| {
            let catalog = Catalog::discover(inputs)?;
            let files: HashMap<_, _> = self.manifest.files.iter().map(|file| (file.name.as_str(), file)).collect();
            let mut comparer = Comparer { archive: self, bounds: HashMap::new(), worst: BTreeMap::new() };
            for id in (0..self.manifest.tracks.len()).flat_map(|track| self.fields(track)) {
                comparer.bounds.extend(self.errors(id)?.into_iter().map(|error| ((id, error.number), error.bound)));
            }
            let is_same_root = catalog
                .series
                .iter()
                .flat_map(|series| &series.entries)
                .any(|entry| files.contains_key(entry.name.as_str()));
            let whole_path = |name: &str| (!is_same_root).then(|| catalog.path_of(name));
            let mut statuses = BTreeMap::new();
            for series in &catalog.series {
                SeriesReader::new(&catalog, series, StepRange::ALL)?.for_each_batch(|batch| {
                    let records: Vec<_> = batch
                        .iter()
                        .map(|loaded| look_up(&files, &loaded.entry.name, whole_path(&loaded.entry.name)))
                        .collect();
                    for (loaded, record) in batch.iter().zip(records) {
                        let status =
                            record.map_or(Ok(FileStatus::NotInArchive), |record| comparer.file(loaded, record))?;
                        let known = statuses.entry(loaded.entry.name.clone()).or_insert(FileStatus::Exact);
                        *known = status.max(known.clone());
                    }
                    Ok(())
                })?;
            }
            let attachments: HashMap<_, _> =
                self.manifest.attachments.iter().map(|attachment| (attachment.name.as_str(), attachment)).collect();
            let own_path = self.path.canonicalize().ok();
            for (name, absent) in catalog
                .indexes
                .iter()
                .map(|name| (name, FileStatus::NotInArchive))
                .chain(catalog.others.iter().map(|name| (name, FileStatus::LeftOut)))
            {
                let path = catalog.path_of(name);
                let status = match look_up(&attachments, name, whole_path(name)) {
                    _ if Some(&path) == own_path.as_ref() => continue,
                    Some(attachment) if hash_file(&path).in_file(&path)? == attachment.hash => {
                        self.copy_attachment(attachment, &mut std::io::sink()).map(|()| FileStatus::Exact)?
                    }
                    Some(_) => FileStatus::Differs("its bytes are not the stored ones".into()),
                    None => absent,
                };
                statuses.insert(name.clone(), status);
            }
            let mut fields: Vec<_> = comparer
                .worst
                .into_values()
                .map(|worst| WorstValue { worst_error: worst.errors.worst, rmse: worst.errors.rmse(), ..worst })
                .collect();
            fields.sort_by(|a, b| b.share().total_cmp(&a.share()));
            Ok(Comparison { files: statuses, fields })
        })
    }
}

fn hash_file(path: &Path) -> Result<u128> {
    Input::open(path)?.hash(Attachment::CHUNK_BYTES, |_| Ok(()))
}

impl Comparer<'_> {
    fn file(&mut self, loaded: &Loaded, record: &FileRecord) -> Result<FileStatus> {
        let outline = &self.archive.manifest.outlines[record.outline];
        if *outline != loaded.document.outline || record.tracks.len() != loaded.pieces.len() {
            return Ok(FileStatus::Differs(
                "its arrays, or their names, types or attributes, are not the stored ones".into(),
            ));
        }
        let is_combined = !loaded.document.steps().is_empty();
        let piece = |(step, &track): (&Step, &usize)| {
            self.piece(step, track, if is_combined { step.number } else { record.number })
        };
        Ok(loaded
            .pieces
            .iter()
            .zip(&record.tracks)
            .map(piece)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .max()
            .unwrap_or(FileStatus::Exact))
    }

    fn piece(&mut self, original: &Step, track: usize, number: i64) -> Result<FileStatus> {
        let archive = self.archive;
        let fields: Option<Vec<_>> = original
            .arrays
            .iter()
            .map(|(key, _)| archive.find(track, key).filter(|&id| archive.has_step(id, number)))
            .collect();
        let Some(fields) = fields.filter(|_| archive.manifest.tracks[track].step(number).is_some()) else {
            return Ok(FileStatus::NotInArchive);
        };
        let decoded = archive.step_with(track, number, &fields)?;
        let measure = |(at, &id): (usize, &FieldId)| {
            measure(&original.arrays[at].1, &decoded.arrays[at].1, archive.record(id).bound, self.bounds[&(id, number)])
        };
        let (is_same_mesh, measured) = rayon::join(
            || decoded.mesh == original.mesh,
            || fields.par_iter().enumerate().map(measure).collect::<Vec<_>>(),
        );
        let mut status =
            if is_same_mesh { FileStatus::Exact } else { FileStatus::Differs("its mesh is not the stored one".into()) };
        for (&id, found) in fields.iter().zip(measured) {
            let found = WorstValue {
                track: archive.track_names()[track].clone(),
                field: archive.label(id),
                step: number,
                ..found
            };
            status = status.max(match found.share() {
                0.0 => FileStatus::Exact,
                _ if found.error <= found.bound => FileStatus::Bounded,
                _ => FileStatus::Differs(format!(
                    "{} is off by {:e} at step {number}, node {}, where {:e} is allowed",
                    found.field, found.error, found.node, found.bound
                )),
            });
            let known =
                self.worst.entry(id).or_insert_with(|| WorstValue { errors: Errors::default(), ..found.clone() });
            let errors = known.errors.joined(found.errors);
            if found.share() > known.share() {
                *known = found;
            }
            known.errors = errors;
        }
        Ok(status)
    }
}
