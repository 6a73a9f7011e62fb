//! Decodes everything, and says what is damaged.

use std::collections::HashMap;
use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

use super::read::{Address, Archive, Keep, Stored, jobs_for};
use crate::codec::{Bound, Tolerance};
use crate::error::{Result, ensure};
use crate::format::{FieldId, RunId};
use crate::numeric::in_default_mode;

/// Something in an archive that is not as it was written.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Damage {
    /// A field, a mesh, a file or the container.
    pub what: String,
    /// The steps that are lost with it.
    pub steps: Vec<i64>,
    /// What went wrong in decoding it.
    pub cause: String,
    /// Whether parity or a rebuilt directory makes up for it.
    pub is_mended: bool,
    #[serde(skip)]
    pub(super) part: Part,
}

/// By their places in the manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Field(FieldId),
    Mesh(usize),
    Attachment(usize),
    Container,
}

impl Damage {
    fn new(stored: &Stored, part: Part, cause: impl ToString) -> Self {
        let what = match part {
            Part::Field(id) => {
                let field = stored.field(id);
                format!("field {} of {}", field.label(), field.track().name())
            }
            Part::Mesh(index) => format!("mesh {}", stored.manifest.meshes[index].name),
            Part::Attachment(index) => match &stored.manifest.attachments[index] {
                file if file.is_file() => format!("file {}", file.name),
                _ => "what some result files hold besides their arrays".into(),
            },
            Part::Container => "container".into(),
        };
        Self {
            what,
            steps: Vec::new(),
            cause: cause.to_string(),
            is_mended: false,
            part,
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, cause, .. } = self;
        match self.steps[..] {
            [] => write!(f, "{what}: {cause}"),
            [only] => write!(f, "{what}, step {only}: {cause}"),
            [first, .., last] => write!(f, "{what}, steps {first} to {last}: {cause}"),
        }
    }
}

/// Decodes every mesh, value and file, and checks each against its recorded hash and errors.
/// The list is empty for an intact archive. It fails only if it is cancelled.
pub fn verify(archive: &Archive) -> Result<Vec<Damage>> {
    find_damage(archive, |_, _| true)
}

/// The same, without decoding again what reads have already checked.
pub fn verify_the_rest(archive: &Archive) -> Result<Vec<Damage>> {
    let is_due = |run, window| !archive.decoder().has_checked(run, window);
    find_damage(archive, is_due)
}

fn find_damage(archive: &Archive, is_due: impl Fn(RunId, usize) -> bool) -> Result<Vec<Damage>> {
    let stored = archive.stored();
    let due_windows = |id: RunId| {
        let windows = 0..stored.manifest.run(id).windows.len();
        (id, windows.filter(|&window| is_due(id, window)).collect())
    };
    let runs = stored.manifest.run_ids().map(due_windows).collect();
    let (mut damage, in_fields) =
        in_default_mode(|| rayon::join(|| check_meshes(archive), || check_fields(archive, runs)));
    damage.extend(in_fields);
    for (index, attachment) in stored.manifest.attachments.iter().enumerate() {
        if let Err(cause) = stored.check_attachment(attachment) {
            damage.push(Damage::new(stored, Part::Attachment(index), cause));
        }
    }
    // What failed only because it was cancelled is no damage.
    stored.cancel.check()?;
    for cause in stored.reader.check_sections() {
        let cause = cause.to_string();
        if !damage.iter().any(|known| known.cause.ends_with(&cause)) {
            damage.push(Damage::new(stored, Part::Container, cause));
        }
    }
    for cause in stored.reader.repairs() {
        damage.push(Damage {
            is_mended: true,
            ..Damage::new(stored, Part::Container, cause)
        });
    }
    Ok(damage)
}

fn check_meshes(archive: &Archive) -> Vec<Damage> {
    let stored = archive.stored();
    let check = |index: usize| {
        let cause = archive.stored_mesh(index).err()?;
        Some(Damage::new(stored, Part::Mesh(index), cause))
    };
    (0..stored.manifest.meshes.len())
        .into_par_iter()
        .filter_map(check)
        .collect()
}

/// Each of the `runs` comes with the windows to decode.
fn check_fields(archive: &Archive, mut runs: Vec<(RunId, Vec<usize>)>) -> Vec<Damage> {
    let stored = archive.stored();
    let manifest = &stored.manifest;
    runs.sort_by_key(|&(id, _)| (id.field.track, manifest.run(id).steps.first()));
    let mut jobs = Vec::new();
    for (run, windows) in &runs {
        stored.progress.plan_windows(stored, *run, windows.len());
        let run = *run;
        let firsts = windows.iter().map(|&window| Address {
            run,
            window,
            place: 0,
        });
        jobs.extend(jobs_for(firsts, Keep::Nothing));
    }
    let mut outcomes = HashMap::<_, HashMap<_, _>>::new();
    let decoded = archive.decoder().for_one_pass().decode_all(&jobs);
    for (Address { run, window, .. }, outcome) in decoded.into_iter().flatten() {
        let own = outcomes.entry(run).or_default();
        own.insert(window, outcome.map(drop));
    }
    let check = |(id, _): &(RunId, _)| {
        damage_in_run(stored, *id, outcomes.get(id).cloned().unwrap_or_default())
    };
    runs.par_iter().flat_map_iter(check).collect()
}

/// `outcomes` says how the windows that were decoded fared.
fn damage_in_run(
    stored: &Stored,
    id: RunId,
    mut outcomes: HashMap<usize, Result<()>>,
) -> Vec<Damage> {
    let run = stored.manifest.run(id);
    let recorded = check_recorded_errors(stored, id);
    let mut damage = Vec::new();
    let mut arrays = 0..0;
    for (window, &count) in run.windows.iter().enumerate() {
        arrays = arrays.end..arrays.end + count;
        let decoded = outcomes.remove(&window).unwrap_or(Ok(()));
        if let Err(cause) = decoded.and(recorded.clone()) {
            let lost = run.arrays().filter(|(_, array)| arrays.contains(array));
            damage.push(Damage {
                steps: lost.map(|(number, _)| number).collect(),
                ..Damage::new(stored, Part::Field(id.field), cause)
            });
        }
    }
    damage
}

fn check_recorded_errors(stored: &Stored, id: RunId) -> Result<()> {
    let Some(bounded) = stored.manifest.run(id).bounded() else {
        return Ok(());
    };
    let frames = stored.frames(id)?;
    let asked = match stored.manifest.field(id.field).bound {
        Bound::Absolute(bound) => bound,
        _ => f64::INFINITY,
    };
    let run = stored.manifest.run(id);
    let holds = |(place, (_, array)): (usize, (i64, usize))| {
        frames
            .get(array)
            .is_some_and(|frame| match frame.tolerance {
                Tolerance::Absolute(bound) => {
                    frame.worst <= bound && bound + run.carried_error(place) <= asked
                }
                Tolerance::Relative(_) => true,
            })
    };
    let covers_total = frames
        .iter()
        .any(|frame| frame.worst >= bounded.errors.worst);
    ensure!(
        run.arrays().enumerate().all(holds) && covers_total,
        Archive,
        "the recorded errors are not within the bound"
    );
    Ok(())
}
