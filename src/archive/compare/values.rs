//! Measures an archive's values afresh against the originals.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde::Serialize;

use super::status::FileStatus;
use crate::archive::read::{Archive, Field, Track};
use crate::codec::{Bound, Errors, Tolerance};
use crate::error::Result;
use crate::fit::Extent;
use crate::format::FieldId;
use crate::series::{Array, Step};

/// Outliers swamp a field if they widen its range this many times.
const SWAMPING: f64 = 20.0;

/// The value of a field that comes closest to its bound, or goes farthest past it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct WorstValue {
    /// The name of the field's track.
    pub track: String,
    /// The field's label.
    pub field: String,
    /// The solver's number for the value's step.
    pub step: i64,
    /// The index of its point or cell.
    pub node: usize,
    /// How far it is from its original.
    pub error: f64,
    /// What was allowed there.
    pub bound: f64,
    /// The largest error over all steps.
    pub worst_error: f64,
    /// The root mean square error over all steps.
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

    fn is_outdone_by(&self, error: f64, bound: f64) -> bool {
        let is_worse = error / bound > self.share() || (bound == 0.0 && error > self.error);
        error > 0.0 && (self.error == 0.0 || is_worse)
    }

    fn status(&self, bound: Bound) -> FileStatus {
        match bound {
            _ if self.error == 0.0 => FileStatus::Exact,
            Bound::None => FileStatus::Unbounded,
            _ if self.error <= self.bound => FileStatus::Bounded,
            _ => FileStatus::Differs(format!(
                "{} is off by {:e} at step {}, node {}, where {:e} is allowed",
                self.field, self.error, self.step, self.node, self.bound
            )),
        }
    }
}

/// What `bound` allows at a step. Runs that were coded for version 1 counted outliers in the
/// range, and they hold what they state unless those swamped the field. A merge may have carried
/// them into any later version. Later runs record the tighter bound themselves.
fn tolerance_of(original: &Array, bound: Bound) -> Tolerance {
    let whole = Extent::of(original);
    let body = Extent::under(bound, original);
    let is_swamped = body.half_range() > 0.0 && whole.half_range() > SWAMPING * body.half_range();
    if is_swamped { body } else { whole }.tolerance(bound)
}

/// `recorded` is the bound that the archive claims at this step.
fn measure(original: &Array, decoded: &Array, bound: Bound, recorded: f64) -> WorstValue {
    let mut worst = WorstValue::default();
    if original == decoded {
        worst.errors.count = original.len() as u64;
        return worst;
    }
    // Values may be equal as numbers and still not the same, such as large integers.
    if recorded == 0.0 || original.len() != decoded.len() {
        worst.error = f64::MIN_POSITIVE;
    }
    let tolerance = tolerance_of(original, bound);
    let components = original.components();
    let pairs = original.to_f64().into_iter().zip(decoded.to_f64());
    for (at, (original, decoded)) in pairs.enumerate() {
        let error = match (original - decoded).abs() {
            error if error.is_finite() => error,
            _ if original == decoded || (original.is_nan() && decoded.is_nan()) => continue,
            _ => f64::MAX,
        };
        let bound = tolerance.around(original).min(recorded);
        worst.errors.record(original, error);
        if worst.is_outdone_by(error, bound) {
            worst.node = at / components;
            worst.error = error;
            worst.bound = bound;
        }
    }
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
        for field in archive.tracks().flat_map(Track::fields) {
            for step in field.errors()? {
                bounds.insert((field.id, step.number), step.bound);
            }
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

    fn measure_field(
        &self,
        field: Field,
        number: i64,
        original: &Array,
        decoded: &Array,
    ) -> WorstValue {
        let recorded = self.bounds[&(field.id, number)];
        WorstValue {
            track: field.track().name().into(),
            field: field.label(),
            step: number,
            ..measure(original, decoded, field.record().bound, recorded)
        }
    }

    fn remember(&mut self, field: Field, found: WorstValue) {
        let Some(known) = self.worst.get_mut(&field.id) else {
            self.worst.insert(field.id, found);
            return;
        };
        let errors = known.errors.joined(found.errors);
        if found.share() > known.share() {
            *known = found;
        }
        known.errors = errors;
    }

    pub fn step(&mut self, original: &Step, track: Track) -> Result<FileStatus> {
        let archive = self.archive;
        let number = original.number;
        let request = |(key, _): &(_, _)| {
            let field = track.find(key).filter(|field| field.has_step(number))?;
            Some((field, number))
        };
        let requests: Option<Vec<_>> = original.arrays.iter().map(request).collect();
        let Some(requests) = requests.filter(|_| track.step(number).is_some()) else {
            return Ok(FileStatus::NotInArchive);
        };
        let (mesh, decoded) = rayon::join(
            || archive.mesh_as_filed(track, number),
            || archive.read_many(&requests),
        );
        let mesh = mesh?;
        let decoded = decoded?;
        let measure = |at: usize| {
            self.measure_field(requests[at].0, number, &original.arrays[at].1, &decoded[at])
        };
        let measure_all = || (0..requests.len()).into_par_iter().map(measure).collect();
        let (is_same_mesh, measured): (_, Vec<_>) =
            rayon::join(|| mesh == original.mesh, measure_all);
        let mut status = FileStatus::Exact;
        if !is_same_mesh {
            status = FileStatus::Differs("its mesh is not the stored one".into());
        }
        for (&(field, _), found) in requests.iter().zip(measured) {
            status = status.max(found.status(field.record().bound));
            self.remember(field, found);
        }
        Ok(status)
    }
}
