//! Measures an archive's values afresh against the originals.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::status::FileStatus;
use crate::archive::read::{Archive, Field, Scan, Track};
use crate::codec::{Bound, Errors, Tolerance};
use crate::error::Result;
use crate::fit::Extent;
use crate::format::FieldId;
use crate::layouts::{Excerpt, Original, Sample};
use crate::series::pieces::Cut;
use crate::series::{Array, FieldKey, Mesh, Places, Points, Step};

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

/// One field at one step, as the archive has it.
struct Decoded<'a> {
    field: Field<'a>,
    array: Arc<Array>,
    /// What the field's bound allows, worked out from the originals.
    tolerance: Tolerance,
    /// The bound that the archive claims.
    recorded: f64,
}

fn measure(original: &Array, decoded: &Array, tolerance: Tolerance, recorded: f64) -> WorstValue {
    let mut worst = WorstValue::default();
    if original == decoded {
        worst.errors.count = original.len() as u64;
        return worst;
    }
    // Values may be equal as numbers and still not the same, such as large integers.
    if recorded == 0.0 || original.len() != decoded.len() {
        worst.error = f64::MIN_POSITIVE;
    }
    let components = original.components();
    for at in 0..original.len().min(decoded.len()) {
        let (original, decoded) = (original.value(at), decoded.value(at));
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
    scan: Scan<'a>,
    /// What the archive claims for each field at each step.
    bounds: HashMap<(FieldId, i64), f64>,
    worst: BTreeMap<FieldId, WorstValue>,
}

impl<'a> Measurer<'a> {
    pub fn new(archive: &'a Archive) -> Result<Self> {
        let mut bounds = HashMap::new();
        for field in archive.tracks().flat_map(Track::all_fields) {
            for step in field.errors()? {
                bounds.insert((field.id, step.number), step.bound);
            }
        }
        Ok(Self {
            archive,
            scan: Scan::new(archive, []),
            bounds,
            worst: BTreeMap::new(),
        })
    }

    /// Plans to measure these `steps` of these tracks.
    pub fn expect(&mut self, steps: &BTreeSet<(usize, i64)>) {
        let stored = self.archive.stored();
        let arrays = |&(track, number): &(usize, i64)| {
            let fields = stored.track(track).all_fields();
            let present = fields.filter(move |field| field.has_step(number));
            present.map(move |field| (field, number))
        };
        self.scan = Scan::new(self.archive, steps.iter().flat_map(arrays));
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

    /// There is an `original` if all of its pieces are at hand.
    fn decoded(
        &self,
        (field, number): (Field<'a>, i64),
        array: Arc<Array>,
        original: Option<&Array>,
    ) -> Decoded<'a> {
        let bound = field.record().bound;
        let recorded = self.bounds[&(field.id, number)];
        let tolerance = match (original, bound) {
            (Some(original), _) => tolerance_of(original, bound),
            // Some of the pieces cannot say what the range was.
            (None, Bound::Default | Bound::Range(_)) => Tolerance::Absolute(recorded),
            (None, _) => tolerance_of(&array, bound),
        };
        Decoded {
            field,
            array,
            tolerance,
            recorded,
        }
    }

    /// The status that a whole step gets from its moved points, if those have a bound.
    fn measure_motion(&mut self, track: Track, step: &Step, mesh: &Mesh) -> Option<FileStatus> {
        let field = track.motion_at(step.number)?;
        let recorded = self.bounds[&(field.id, step.number)];
        let (Points::Listed(original), Points::Listed(stored)) =
            (step.mesh.points(), mesh.points())
        else {
            return None;
        };
        if recorded == 0.0 || original.len() != stored.len() || original.scalar() != stored.scalar()
        {
            return None;
        }
        let bound = field.record().bound;
        let found = WorstValue {
            track: track.name().into(),
            field: field.label(),
            step: step.number,
            ..measure(original, stored, tolerance_of(original, bound), recorded)
        };
        let status = found.status(bound);
        self.remember(field, found);
        Some(status)
    }

    /// The worst value of each of its excerpts. Nothing for points that are at rest.
    fn measure_sample(&self, sample: &Sample) -> Result<Option<(Field<'a>, Vec<WorstValue>)>> {
        let track = self.archive.stored().track(sample.track);
        let field = match sample.key {
            Some(key) => track.find(key),
            None => track.motion_at(sample.number),
        };
        let Some(field) = field else { return Ok(None) };
        let excerpts = sample.excerpts.iter();
        let parts = excerpts.map(|excerpt| (&excerpt.places, &excerpt.values));
        let original = Places::fill(&sample.decoded, parts);
        let request = (field, sample.number);
        let decoded = self.decoded(request, sample.decoded.clone(), original.as_ref());
        let worst = |excerpt: &Excerpt| {
            let stored = excerpt.places.pick(&decoded.array)?;
            let found = measure(
                &excerpt.values,
                &stored,
                decoded.tolerance,
                decoded.recorded,
            );
            Ok(WorstValue {
                track: track.name().into(),
                field: field.label(),
                step: sample.number,
                node: excerpt.places.get(found.node) / decoded.array.components(),
                ..found
            })
        };
        let found: Result<_> = sample.excerpts.par_iter().map(worst).collect();
        Ok(Some((field, found?)))
    }

    /// A status for each excerpt, with the name of its file.
    pub fn samples<'s>(&mut self, samples: &[Sample<'s>]) -> Result<Vec<(&'s str, FileStatus)>> {
        let measured = samples.par_iter().map(|own| self.measure_sample(own));
        let measured: Vec<_> = measured.collect::<Result<_>>()?;
        let mut statuses = Vec::new();
        for (sample, measured) in samples.iter().zip(measured) {
            let Some((field, worst_values)) = measured else {
                for excerpt in &sample.excerpts {
                    let is_same = excerpt.places.pick(&sample.decoded)? == excerpt.values;
                    statuses.push((excerpt.name, mesh_status(is_same)));
                }
                continue;
            };
            for (excerpt, found) in sample.excerpts.iter().zip(worst_values) {
                statuses.push((excerpt.name, found.status(field.record().bound)));
                self.remember(field, found);
            }
        }
        Ok(statuses)
    }

    /// A status for each of the `originals`, which are of one step and make `joined` together.
    pub fn step(
        &mut self,
        track: Track<'a>,
        originals: &[Original],
        joined: Option<&Step>,
    ) -> Result<Vec<FileStatus>> {
        let number = originals[0].step.number;
        if track.step(number).is_none() {
            return Ok(vec![FileStatus::NotInArchive; originals.len()]);
        }
        let fields = track.fields().filter(|field| field.has_step(number));
        let requests: Vec<_> = fields.map(|field| (field, number)).collect();
        let (mesh, arrays) = rayon::join(
            || self.scan.mesh(track, number),
            || self.scan.read(&requests),
        );
        let mut mesh = mesh?;
        let mut motion_status = FileStatus::Exact;
        if let Some(joined) = joined
            && let Some(status) = self.measure_motion(track, joined, &mesh)
        {
            motion_status = status;
            // What is left to compare is the cells.
            mesh = Arc::new(mesh.moved(joined.mesh.points().clone())?);
        }
        let is_whole = |step: &&Step| step.mesh.points() == mesh.points();
        let whole = joined.filter(is_whole);
        let original_of = |field: Field| {
            let found = whole?.arrays.iter().find(|(key, _)| key == field.key());
            found.map(|(_, array)| &**array)
        };
        let decoded: HashMap<_, _> = requests
            .into_par_iter()
            .zip(arrays?)
            .map(|(request, array)| {
                (
                    request.0.key(),
                    self.decoded(request, array, original_of(request.0)),
                )
            })
            .collect();
        let measured: Vec<_> = originals
            .par_iter()
            .map(|original| measure_original(original, &mesh, &decoded))
            .collect();
        let mut statuses = Vec::new();
        for outcome in measured {
            let (mut status, fields) = outcome?;
            for (field, found) in fields {
                status = status.max(found.status(field.record().bound));
                self.remember(field, found);
            }
            statuses.push(status.max(motion_status.clone()));
        }
        Ok(statuses)
    }
}

fn measure_array(
    original: &Original,
    key: &FieldKey,
    array: &Array,
    decoded: &Decoded,
) -> Result<WorstValue> {
    let stored = match original.cut {
        Some(cut) => cut.array(key, &decoded.array)?,
        None => decoded.array.clone(),
    };
    let found = measure(array, &stored, decoded.tolerance, decoded.recorded);
    let in_track = |cut: &Cut| cut.joined_index(key.place, found.node);
    Ok(WorstValue {
        track: decoded.field.track().name().into(),
        field: decoded.field.label(),
        step: original.step.number,
        node: original.cut.map_or(found.node, in_track),
        ..found
    })
}

/// The status that its mesh gives the original, and the worst value of each of its arrays.
fn measure_original<'a>(
    original: &Original,
    mesh: &Mesh,
    decoded: &HashMap<&FieldKey, Decoded<'a>>,
) -> Result<(FileStatus, Vec<(Field<'a>, WorstValue)>)> {
    let mut pairs = Vec::new();
    for (key, array) in &original.step.arrays {
        let stored_key = original.cut.map_or(key, |cut| cut.joined_key(key));
        let Some(decoded) = decoded.get(stored_key) else {
            return Ok((FileStatus::NotInArchive, Vec::new()));
        };
        pairs.push((key, array, decoded));
    }
    let measure_all = || -> Result<Vec<_>> {
        let measured = pairs.par_iter().map(|&(key, array, decoded)| {
            Ok((decoded.field, measure_array(original, key, array, decoded)?))
        });
        measured.collect()
    };
    let has_same_mesh = || match original.cut {
        Some(cut) => cut.region.holds(mesh, &original.step.mesh),
        None => *mesh == *original.step.mesh,
    };
    let (is_same_mesh, measured) = rayon::join(has_same_mesh, measure_all);
    Ok((mesh_status(is_same_mesh), measured?))
}

fn mesh_status(is_same: bool) -> FileStatus {
    if is_same {
        FileStatus::Exact
    } else {
        FileStatus::Differs("its mesh is not the stored one".into())
    }
}
