//! Reads arrays and steps, decoding only the windows that hold them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Archive, FieldId, RunId};
use crate::archive::runs::map_runs;
use crate::codec::Tolerance;
use crate::error::{Context, Result, ensure, error};
use crate::numeric::in_default_mode;
use crate::series::{Array, Place, Step};

/// Arrays that a pass over many steps asks for at once.
const PASS_BYTES: usize = 256 << 20;

/// What the archive records about the error of one field at one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepError {
    pub number: i64,
    /// No value is farther than this from its original. Zero where the step is exact.
    pub bound: f64,
    /// The worst error measured, rounded up.
    pub worst: f64,
}

impl Archive {
    /// One field at one step.
    pub fn read(&self, field: FieldId, number: i64) -> Result<Arc<Array>> {
        Ok(self.read_many(&[(field, number)])?.swap_remove(0))
    }

    /// Several at once, which decodes their windows side by side.
    pub fn read_many(&self, requests: &[(FieldId, i64)]) -> Result<Vec<Arc<Array>>> {
        let locate = |&(field, number): &(FieldId, i64)| {
            let (run, window, place) = self.addresses[&field]
                .get(&number)
                .ok_or_else(|| error!(Usage, "field {} has no step {number}", self.label(field)))?;
            Ok((((field, *run), *window), *place))
        };
        let addresses = requests.iter().map(locate).collect::<Result<Vec<_>>>()?;
        let (mut found, mut missing) = (HashMap::new(), BTreeMap::<RunId, BTreeSet<usize>>::new());
        for &(key @ (run, window), _) in &addresses {
            match self.windows.get(key) {
                Some(arrays) => drop(found.insert(key, Ok(arrays))),
                None => drop(missing.entry(run).or_default().insert(window)),
            }
        }
        let decode = |&(run, ref windows): &(RunId, BTreeSet<usize>)| {
            let windows = Vec::from_iter(windows.iter().copied());
            self.decode_windows(run, &windows, true)
                .into_iter()
                .zip(windows)
                .map(move |(arrays, window)| ((run, window), arrays))
        };
        let missing = Vec::from_iter(missing);
        // A step that is ready should not wait for a change of thread.
        let decoded = match missing[..] {
            [] => Vec::new(),
            _ => in_default_mode(|| map_runs(&missing, self.manifest.model, decode)),
        };
        for (key, arrays) in decoded.into_iter().flatten() {
            let keep = |arrays: Vec<Array>| {
                let bytes = arrays
                    .iter()
                    .map(|array| array.bytes().len() + size_of::<Array>())
                    .sum();
                self.windows
                    .insert(key, arrays.into_iter().map(Arc::new).collect(), bytes)
            };
            found.insert(key, arrays.map(keep));
        }
        let pick = |((key, place), &(field, number)): (&(_, usize), &(FieldId, i64))| {
            found[key]
                .clone()
                .map(|arrays| arrays[*place].clone())
                .within(|| format!("field {} at step {number}", self.label(field)))
        };
        addresses
            .iter()
            .zip(requests)
            .map(pick)
            .collect::<Result<_>>()
            .in_file(&self.path)
    }

    /// The size of one step of the field, if it is on the mesh.
    pub(in crate::archive) fn step_bytes(&self, id: FieldId) -> usize {
        let (key, mesh) = (
            self.key(id),
            self.manifest.meshes[self.steps(id.track)[0].mesh].name,
        );
        let tuples = match key.place {
            Place::Point | Place::Motion => mesh.points,
            Place::Cell => mesh.cells,
            Place::Field => 1,
        };
        tuples
            .saturating_mul(key.components)
            .saturating_mul(key.scalar.size())
    }

    /// Calls `visit` with every one of `numbers` in turn and the arrays of `fields` there, decoding
    /// as many steps at a time as memory comfortably holds.
    pub fn for_each_step(
        &self,
        fields: &[FieldId],
        numbers: &[i64],
        mut visit: impl FnMut(i64, &[Arc<Array>]) -> Result<()>,
    ) -> Result<()> {
        let step_bytes = fields
            .iter()
            .fold(1, |sum: usize, &id| sum.saturating_add(self.step_bytes(id)));
        for numbers in numbers.chunks((PASS_BYTES / step_bytes).clamp(1, 4096)) {
            let arrays = self.read_many(
                &numbers
                    .iter()
                    .flat_map(|&number| fields.iter().map(move |&id| (id, number)))
                    .collect::<Vec<_>>(),
            )?;
            numbers.iter().enumerate().try_for_each(|(at, &number)| {
                visit(number, &arrays[at * fields.len()..][..fields.len()])
            })?;
        }
        Ok(())
    }

    /// The tuples at `nodes`, or all of them, for each of `numbers`, step after step.
    pub fn history(&self, field: FieldId, numbers: &[i64], nodes: Option<&[u32]>) -> Result<Array> {
        let (key, mut bytes) = (self.key(field), Vec::new());
        self.for_each_step(&[field], numbers, |_, arrays| {
            let tuples = arrays[0].tuples();
            ensure!(
                nodes
                    .into_iter()
                    .flatten()
                    .all(|&node| (node as usize) < tuples),
                Usage,
                "field {} has only {tuples} tuples",
                key.name
            );
            bytes.extend_from_slice(
                nodes
                    .map(|nodes| arrays[0].gather(nodes))
                    .as_ref()
                    .unwrap_or(&arrays[0])
                    .bytes(),
            );
            Ok(())
        })?;
        Array::from_bytes(key.scalar, key.components, bytes)
    }

    /// What the field's coordinate network says at any `positions`, tuple after tuple. No bound
    /// holds for these: away from the nodes a network can be far off.
    pub fn network_at(
        &self,
        field: FieldId,
        number: i64,
        positions: &[[f64; 3]],
    ) -> Result<Vec<f64>> {
        in_default_mode(|| {
            let no_network = || {
                error!(
                    Usage,
                    "field {} has no coordinate network at step {number}",
                    self.label(field)
                )
            };
            let &(run, window, place) =
                self.addresses[&field].get(&number).ok_or_else(no_network)?;
            let segment = self
                .segment(
                    (field, run),
                    self.run((field, run)).bounded().ok_or_else(no_network)?,
                )
                .in_file(&self.path)?;
            Ok(segment.base.as_ref().ok_or_else(no_network)?.values(
                positions.iter().copied(),
                segment.window(window).start + place,
                segment.header.components,
            ))
        })
    }

    /// The mesh and every array that the track has at this step.
    pub fn step(&self, track: usize, number: i64) -> Result<Step> {
        self.step_with(track, number, &self.fields(track).collect::<Vec<_>>())
    }

    /// The same with only those of `fields` that exist at this step.
    pub fn step_with(&self, track: usize, number: i64, fields: &[FieldId]) -> Result<Step> {
        in_default_mode(|| {
            let requests: Vec<_> = fields
                .iter()
                .filter(|&&id| self.has_step(id, number))
                .map(|&id| (id, number))
                .collect();
            let (mesh, arrays) =
                rayon::join(|| self.mesh(track, number), || self.read_many(&requests));
            let time = self.manifest.tracks[track]
                .step(number)
                .and_then(|step| step.time);
            Ok(Step {
                number,
                time,
                mesh: mesh?,
                arrays: requests
                    .iter()
                    .map(|&(id, _)| self.key(id).clone())
                    .zip(arrays?)
                    .collect(),
            })
        })
    }

    /// The bound and the worst error at each of the field's steps. A pointwise bound is given as
    /// what it allows at the step's largest value, and no bound as the worst error.
    pub fn errors(&self, field: FieldId) -> Result<Vec<StepError>> {
        in_default_mode(|| {
            let mut errors = Vec::new();
            for (index, run) in self.record(field).runs.iter().enumerate() {
                let frames = run
                    .bounded()
                    .map(|bounded| self.header((field, index), bounded)?.frames())
                    .transpose()
                    .in_file(&self.path)?;
                errors.extend(run.arrays().map(|(number, array)| {
                    let Some(frame) = frames.as_ref().map(|frames| &frames[array]) else {
                        return StepError {
                            number,
                            bound: 0.0,
                            worst: 0.0,
                        };
                    };
                    let bound = match frame.tolerance {
                        Tolerance::Absolute(f64::INFINITY) => frame.worst,
                        Tolerance::Absolute(bound) => bound,
                        Tolerance::Relative(share) => {
                            (share * frame.largest() * (1.0 + share)).max(frame.worst)
                        }
                    };
                    StepError {
                        number,
                        bound,
                        worst: frame.worst,
                    }
                }));
            }
            errors.sort_by_key(|error| error.number);
            Ok(errors)
        })
    }
}
