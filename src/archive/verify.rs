//! Decodes everything, and says what is damaged.

use std::io::Write;

use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::manifest::Attachment;
use super::read::RunId;
use super::runs::map_runs;
use super::{Archive, FieldId};
use crate::codec::{Bound, Tolerance};
use crate::container::Kind;
use crate::error::{Result, ensure};
use crate::numeric::in_default_mode;
use crate::record;

/// Something in an archive that is not as it was written.
#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    /// A field, a mesh, a file or the container.
    pub what: String,
    /// The steps that are lost with it.
    pub steps: Vec<i64>,
    pub cause: String,
    /// Whether parity or a rebuilt directory makes up for it.
    pub is_mended: bool,
    #[serde(skip)]
    pub(super) part: Part,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Field(FieldId),
    Mesh(usize),
    Attachment(String),
    Container,
}

impl std::fmt::Display for Damage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.steps[..] {
            [] => write!(f, "{}: {}", self.what, self.cause),
            [only] => write!(f, "{}, step {only}: {}", self.what, self.cause),
            [first, .., last] => {
                write!(f, "{}, steps {first} to {last}: {}", self.what, self.cause)
            }
        }
    }
}

impl Archive {
    /// Decodes every mesh, value and file, and checks each against its recorded hash and errors.
    /// Nothing comes back from an intact archive.
    pub fn verify(&self) -> Vec<Damage> {
        in_default_mode(|| self.find_damage())
    }

    fn find_damage(&self) -> Vec<Damage> {
        let lost = |what: String, steps: Vec<i64>, cause: crate::Error, part: Part| Damage {
            what,
            steps,
            cause: cause.to_string(),
            is_mended: false,
            part,
        };
        let tracks = 0..self.manifest.tracks.len();
        let mut runs: Vec<RunId> = tracks
            .flat_map(|track| self.all_fields(track))
            .flat_map(|id| (0..self.record(id).runs.len()).map(move |run| (id, run)))
            .collect();
        // Step by step, so that the fields of one coordinate network come together.
        runs.sort_by_key(|&id| (id.0.track, self.run(id).steps.first()));
        let check_run = |&id: &RunId| {
            let (run, recorded) = (self.run(id), self.check_recorded_errors(id));
            let results = self.decode_windows(id, &Vec::from_iter(0..run.windows.len()), false);
            let mut start = 0;
            let damage = results
                .into_iter()
                .zip(&run.windows)
                .filter_map(|(result, &count)| {
                    start += count;
                    let cause = result.err().or(recorded.clone().err())?;
                    let steps = run
                        .arrays()
                        .filter(|(_, array)| (start - count..start).contains(array))
                        .map(|(number, _)| number)
                        .collect();
                    Some(lost(
                        format!(
                            "field {} of {}",
                            self.label(id.0),
                            self.track_names()[id.0.track]
                        ),
                        steps,
                        cause,
                        Part::Field(id.0),
                    ))
                });
            damage.collect::<Vec<_>>()
        };
        let check_mesh = |mesh: usize| {
            self.stored_mesh(mesh).err().map(|cause| {
                lost(
                    format!("mesh {}", self.manifest.meshes[mesh].name),
                    Vec::new(),
                    cause,
                    Part::Mesh(mesh),
                )
            })
        };
        // A few runs at a time, so that memory does not grow with their number.
        let fields = || {
            runs.chunks(4 * rayon::current_num_threads())
                .flat_map(|runs| map_runs(runs, self.manifest.model, check_run))
                .flatten()
                .collect::<Vec<_>>()
        };
        let (mut damage, fields) = rayon::join(
            || {
                (0..self.manifest.meshes.len())
                    .into_par_iter()
                    .filter_map(check_mesh)
                    .collect::<Vec<_>>()
            },
            fields,
        );
        damage.extend(fields);
        for attachment in &self.manifest.attachments {
            let failure = self.copy_attachment(attachment, &mut std::io::sink()).err();
            damage.extend(failure.map(|cause| {
                lost(
                    format!("file {}", attachment.name),
                    Vec::new(),
                    cause,
                    Part::Attachment(attachment.name.clone()),
                )
            }));
        }
        let unnamed: Vec<_> = self
            .reader
            .check_sections()
            .into_iter()
            .filter(|cause| {
                !damage
                    .iter()
                    .any(|known| known.cause.ends_with(&cause.to_string()))
            })
            .collect();
        damage.extend(
            unnamed
                .into_iter()
                .map(|cause| lost("container".into(), Vec::new(), cause, Part::Container)),
        );
        damage.extend(self.reader.repairs().into_iter().map(|cause| Damage {
            what: "container".into(),
            steps: Vec::new(),
            cause,
            is_mended: true,
            part: Part::Container,
        }));
        damage
    }

    fn check_recorded_errors(&self, id: RunId) -> Result<()> {
        let Some(bounded) = self.run(id).bounded() else {
            return Ok(());
        };
        let frames = self.header(id, bounded)?.frames()?;
        let asked = if let Bound::Absolute(bound) = self.record(id.0).bound {
            bound
        } else {
            f64::INFINITY
        };
        let holds = frames.iter().all(|frame| {
            if let Tolerance::Absolute(bound) = frame.tolerance {
                frame.worst <= bound && bound <= asked
            } else {
                true
            }
        });
        ensure!(
            holds
                && frames
                    .iter()
                    .any(|frame| frame.worst >= bounded.errors.worst),
            Archive,
            "the recorded errors are not within the bound"
        );
        Ok(())
    }

    /// Fails at the end if what it wrote does not match the file's hash.
    pub(super) fn copy_attachment(
        &self,
        attachment: &Attachment,
        out: &mut impl Write,
    ) -> Result<()> {
        let mut hash = Xxh3::new();
        for chunk in &attachment.chunks {
            let bytes = record::unsqueeze(
                &chunk.read(&self.reader, Kind::Attachment)?,
                Attachment::CHUNK_BYTES,
            )?;
            hash.update(&bytes);
            out.write_all(&bytes)?;
        }
        ensure!(
            hash.digest128() == attachment.hash,
            Archive,
            "the decoded bytes do not match their hash"
        );
        Ok(())
    }
}
