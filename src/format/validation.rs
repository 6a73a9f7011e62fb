//! Checks every index in a manifest, so that no later code has to.

use std::collections::HashMap;

use super::attachment::{Attachment, AttachmentStorage};
use super::manifest::{Coding, Manifest, Run, RunId, TrackRecord};
use crate::error::{Result, ensure};

pub fn validate(manifest: &Manifest) -> Result<()> {
    let has_sound_tracks = manifest
        .tracks
        .iter()
        .all(|track| is_sound_track(track, manifest));
    let has_its_pack = |attachment: &Attachment| match attachment.storage {
        AttachmentStorage::Chunks { .. } => true,
        AttachmentStorage::Packed { pack, .. } => pack < manifest.packs.len(),
    };
    let has_packs = manifest.attachments.iter().all(has_its_pack);
    ensure!(
        has_sound_tracks && has_packs && can_be_ordered(manifest),
        Archive,
        "its manifest contradicts itself"
    );
    Ok(())
}

fn is_sound_track(track: &TrackRecord, manifest: &Manifest) -> bool {
    let meshes = &manifest.meshes;
    let has_steps = !track.steps.is_empty()
        && track.steps.is_sorted_by(|a, b| a.number < b.number)
        && track.steps.iter().all(|step| step.mesh < meshes.len());
    if !has_steps {
        return false;
    }
    let points = meshes[track.steps[0].mesh].name.points;
    let mut face_nodes = track.faces.iter().flat_map(|face| &face.nodes);
    let mut runs = track.fields.iter().flat_map(|field| &field.runs);
    face_nodes.all(|&node| (node as usize) < points)
        && track.fields.iter().all(|field| field.key.components > 0)
        && runs.all(|run| is_sound_run(run, track, meshes.len()))
}

fn is_sound_run(run: &Run, track: &TrackRecord, meshes: usize) -> bool {
    let arrays = run.repeats.iter().filter(|repeats| !**repeats).count();
    let in_windows = run
        .windows
        .iter()
        .try_fold(0, |sum: usize, &count| sum.checked_add(count));
    let is_complete = run.repeats.len() == run.steps.len()
        && run.repeats.first() == Some(&false)
        && in_windows == Some(arrays);
    let has_units = match &run.coding {
        Coding::Exact(hashes) => {
            hashes.len() == run.windows.len() && run.units.len() == hashes.len()
        }
        Coding::Bounded(bounded) => {
            bounded.mesh < meshes
                && !run.units.is_empty()
                && run.units.len().is_multiple_of(run.windows.len())
        }
    };
    is_complete && has_units && run.steps.iter().all(|&number| track.step(number).is_some())
}

/// Whether the runs can be decoded one after another, each after its sources. A source that does
/// not exist, like one in a loop, never comes to its turn.
fn can_be_ordered(manifest: &Manifest) -> bool {
    let mut dependants = HashMap::<RunId, Vec<RunId>>::new();
    let mut waiting = HashMap::new();
    let mut ready = Vec::new();
    for id in manifest.run_ids() {
        let sources = manifest.run(id).sources();
        for &source in sources {
            dependants.entry(source).or_default().push(id);
        }
        if sources.is_empty() {
            ready.push(id);
        } else {
            waiting.insert(id, sources.len());
        }
    }
    while let Some(id) = ready.pop() {
        for dependant in dependants.remove(&id).unwrap_or_default() {
            let missing = waiting.entry(dependant).or_default();
            *missing -= 1;
            if *missing == 0 {
                ready.push(dependant);
            }
        }
    }
    waiting.values().all(|&missing| missing == 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{FieldId, FieldRecord};
    use crate::{Array, Bound, FieldKey, Place};

    /// One field, whose runs depend on the runs listed.
    fn manifest(sources: &[&[usize]]) -> Manifest {
        let field = FieldId { track: 0, field: 0 };
        let run = |sources: &&[usize]| {
            Run::depending_on(sources.iter().map(|&run| RunId { field, run }).collect())
        };
        let field = FieldRecord {
            key: FieldKey::new("p", Place::Point, &Array::new(1, &[0.0]).unwrap()),
            bound: Bound::Default,
            runs: sources.iter().map(run).collect(),
        };
        let track = TrackRecord {
            series: "a".into(),
            steps: Vec::new(),
            fields: vec![field],
            faces: Vec::new(),
        };
        Manifest {
            tracks: vec![track],
            ..Manifest::default()
        }
    }

    #[test]
    fn sources_must_exist_and_form_no_loop() {
        assert!(can_be_ordered(&manifest(&[&[2, 1], &[2, 2], &[]])));
        assert!(!can_be_ordered(&manifest(&[&[0]])));
        assert!(!can_be_ordered(&manifest(&[&[], &[2], &[0, 1]])));
        assert!(!can_be_ordered(&manifest(&[&[], &[7]])));
    }
}
