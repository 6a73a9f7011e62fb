//! Joins a part's tracks to those of the parts before.

use std::collections::{HashMap, HashSet};

use crate::error::{Result, bail, ensure};
use crate::format::{FieldId, FieldRecord, Manifest, RunId, TrackRecord};

/// Where a track went.
pub struct Joined {
    pub track: usize,
    /// For each of its fields, where the first run is now. The others follow it.
    pub first_runs: Vec<RunId>,
}

/// The index of the track that `track` goes on from, if any does. `namesakes` are the tracks of its
/// series that came from other parts.
pub fn predecessor(
    merged: &Manifest,
    track: &TrackRecord,
    namesakes: &[usize],
) -> Result<Option<usize>> {
    for &index in namesakes {
        let known = &merged.tracks[index];
        if let Some(step) = track
            .steps
            .iter()
            .find(|step| known.step(step.number).is_some())
        {
            bail!(
                Input,
                "it overlaps another part: both have step {} of {}",
                step.number,
                track.series
            );
        }
    }
    Ok(namesakes.last().copied())
}

/// Whether their meshes differ at most in where the points are.
pub fn have_same_cells(merged: &Manifest, known: &TrackRecord, track: &TrackRecord) -> bool {
    let shape = |own: &TrackRecord| {
        let mesh = &merged.meshes[own.steps[0].mesh];
        (mesh.name.cells_hash, mesh.name.points, mesh.point_type)
    };
    shape(known) == shape(track)
}

pub fn ensure_same_mesh(merged: &Manifest, known: &TrackRecord, track: &TrackRecord) -> Result<()> {
    let theirs = merged.meshes[known.steps[0].mesh].name;
    let ours = merged.meshes[track.steps[0].mesh].name;
    let has_moved = theirs.cells_hash == ours.cells_hash && (known.moves() || track.moves());
    ensure!(
        known.steps[0].mesh == track.steps[0].mesh || has_moved,
        Input,
        "its mesh of {} is {ours}, but the part before ends on {theirs}; if the run remeshes just there, make one part of both sides",
        track.series
    );
    Ok(())
}

/// Returns the index of the field, and that of its first new run.
fn join_field(known: &mut TrackRecord, field: FieldRecord) -> Result<(usize, usize)> {
    let Some(index) = known.fields.iter().position(|known| known.key == field.key) else {
        known.fields.push(field);
        return Ok((known.fields.len() - 1, 0));
    };
    let known = &mut known.fields[index];
    if known.bound != field.bound {
        // The default is never looser than 0.1%, so that holds for both.
        ensure!(
            known.bound.plain() == field.bound.plain(),
            Input,
            "its bound on {} is {}, but the other parts' is {}",
            field.key.name,
            field.bound,
            known.bound
        );
        known.bound = known.bound.plain();
    }
    let first_run = known.runs.len();
    known.runs.extend(field.runs);
    Ok((index, first_run))
}

/// Adds `track` to the end of its `predecessor`, or as a new one.
pub fn join(
    merged: &mut Manifest,
    track: TrackRecord,
    predecessor: Option<usize>,
) -> Result<Joined> {
    let index = predecessor.unwrap_or(merged.tracks.len());
    if predecessor.is_none() {
        merged.tracks.push(TrackRecord {
            series: track.series,
            steps: Vec::new(),
            fields: Vec::new(),
            faces: Vec::new(),
        });
    }
    let known = &mut merged.tracks[index];
    known.steps.extend(track.steps);
    known.steps.sort_by_key(|step| step.number);
    if known.faces.is_empty() {
        known.faces = track.faces;
    }
    let mut first_runs = Vec::new();
    for field in track.fields {
        let (field, run) = join_field(known, field)?;
        first_runs.push(RunId {
            field: FieldId {
                track: index,
                field,
            },
            run,
        });
    }
    Ok(Joined {
        track: index,
        first_runs,
    })
}

/// Makes the guides of a `part`'s runs name their sources where those are now. `joined` is by the
/// part's tracks, and has every one that [`with_dependencies`] gives.
pub fn renumber_sources(merged: &mut Manifest, part: &Manifest, joined: &HashMap<usize, Joined>) {
    let moved = |id: RunId| {
        let first = joined[&id.field.track].first_runs[id.field.field];
        RunId {
            run: first.run + id.run,
            ..first
        }
    };
    for id in part.run_ids() {
        let sources = part.run(id).sources();
        if sources.is_empty() || !joined.contains_key(&id.field.track) {
            continue;
        }
        let bounded = merged.run_mut(moved(id)).bounded_mut();
        if let Some(guide) = bounded.and_then(|bounded| bounded.guide.as_mut()) {
            guide.sources = sources.iter().copied().map(moved).collect();
        }
    }
}

/// The tracks that depend on another track, or are depended on.
pub fn with_dependencies(part: &Manifest) -> HashSet<usize> {
    let mut tracks = HashSet::new();
    for id in part.run_ids() {
        for source in part.run(id).sources() {
            if source.field.track != id.field.track {
                tracks.extend([source.field.track, id.field.track]);
            }
        }
    }
    tracks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{MeshName, MeshRecord, MeshStorage, Run, StepRecord};
    use crate::{Array, Bound, FieldKey, Place};

    fn run_id(field: usize, run: usize) -> RunId {
        RunId {
            field: FieldId { track: 0, field },
            run,
        }
    }

    /// One step of two fields, the second of which depends on the first.
    fn part(number: i64, names: [&str; 2]) -> Manifest {
        let field = |name, run| FieldRecord {
            key: FieldKey::new(name, Place::Point, &Array::new(1, &[0.0]).unwrap()),
            bound: Bound::Default,
            runs: vec![run],
        };
        let track = TrackRecord {
            series: "a".into(),
            steps: vec![StepRecord {
                number,
                time: None,
                mesh: 0,
            }],
            fields: vec![
                field(names[0], Run::default()),
                field(names[1], Run::depending_on(vec![run_id(0, 0)])),
            ],
            faces: Vec::new(),
        };
        let mesh = MeshRecord {
            name: MeshName {
                points_hash: 0,
                cells_hash: 0,
                points: 1,
                cells: 0,
            },
            point_type: None,
            storage: MeshStorage::Reference(String::new()),
        };
        Manifest {
            meshes: vec![mesh],
            tracks: vec![track],
            ..Manifest::default()
        }
    }

    #[test]
    fn a_guide_still_names_its_own_source_after_a_merge() {
        let mut merged = part(0, ["p", "q"]);
        let later = part(1, ["q", "p"]);
        let joined = join(&mut merged, later.tracks[0].clone(), Some(0)).unwrap();
        renumber_sources(&mut merged, &later, &HashMap::from([(0, joined)]));
        assert_eq!(merged.run(run_id(1, 0)).sources(), [run_id(0, 0)]);
        assert_eq!(merged.run(run_id(0, 1)).sources(), [run_id(1, 1)]);
    }
}
