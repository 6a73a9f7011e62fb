//! Checks every index in a manifest, so that no later code has to.

use std::collections::HashMap;

use super::attachment::{Attachment, AttachmentStorage};
use super::manifest::{Carried, Coding, Manifest, Run, RunId, TrackRecord};
use crate::codec::field::formula::{Formula, Term};
use crate::error::{Result, ensure};
use crate::limits::{MAX_REDUCTIONS, MAX_TERM_INPUTS, MAX_TERMS};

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
        has_sound_tracks && has_packs && depths(manifest).is_some(),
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
    let is_sound_carried = |carried: &Carried| {
        carried.worst.len() == run.steps.len() && carried.worst.iter().all(|&own| own >= 0.0)
    };
    is_complete
        && has_units
        && run.carried.as_ref().is_none_or(is_sound_carried)
        && run.steps.iter().all(|&number| track.step(number).is_some())
        && run.formula().is_none_or(|own| is_sound_formula(own, run))
}

fn is_sound_formula(formula: &Formula, run: &Run) -> bool {
    let is_sound_term = |term: &Term| {
        term.inputs.len() <= MAX_TERM_INPUTS && term.reductions.len() <= MAX_REDUCTIONS
    };
    let is_one_field =
        |runs: &[RunId]| !runs.is_empty() && runs.iter().all(|id| id.field == runs[0].field);
    let inputs = formula.inputs_with(run.sources());
    let sound_inputs = inputs.filter(|(_, runs)| is_one_field(runs));
    formula.trusts.len() == run.windows.len()
        && formula.terms.len() <= MAX_TERMS
        && formula.terms.iter().all(is_sound_term)
        && sound_inputs.count() == formula.inputs().count()
}

/// For each run that has sources, the length of its longest chain of them. None unless each can be
/// decoded after its sources: one that does not exist, like one in a loop, never comes to its turn.
pub fn depths(manifest: &Manifest) -> Option<HashMap<RunId, usize>> {
    let mut depths = HashMap::new();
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
        let next_depth = depths.get(&id).unwrap_or(&0) + 1;
        for dependant in dependants.remove(&id).unwrap_or_default() {
            let depth = depths.entry(dependant).or_default();
            *depth = next_depth.max(*depth);
            let missing = waiting.entry(dependant).or_default();
            *missing -= 1;
            if *missing == 0 {
                ready.push(dependant);
            }
        }
    }
    let are_all_done = waiting.values().all(|&missing| missing == 0);
    are_all_done.then_some(depths)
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
        let can_be_ordered = |manifest: &Manifest| depths(manifest).is_some();
        assert!(can_be_ordered(&manifest(&[&[2, 1], &[2, 2], &[]])));
        assert!(!can_be_ordered(&manifest(&[&[0]])));
        assert!(!can_be_ordered(&manifest(&[&[], &[2], &[0, 1]])));
        assert!(!can_be_ordered(&manifest(&[&[], &[7]])));
    }
}
