//! Writes an archive's files again.

mod indexes;
mod options;
mod other_files;
mod selection;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use indexes::Indexes;
pub use options::{Layout, RestoreOptions};
use other_files::{Content, Narrowing, OtherFile};
use rayon::prelude::*;
use selection::{Planned, Selection};

use super::manifest::Attachment;
use super::verify::Part;
use super::{Archive, Damage, FieldId};
use crate::disk::OutputTree;
use crate::error::{Result, ensure};
use crate::numeric::in_default_mode;
use crate::vtk::{PayloadMemo, Slot, encode_file};

/// Arrays to decode ahead of writing.
const BATCH_BYTES: usize = 256 << 20;

#[derive(Clone, Debug)]
pub struct Restored {
    pub files: Vec<PathBuf>,
    /// Indexes that were there already, and were not replaced by ones that list fewer files.
    pub kept: Vec<PathBuf>,
    /// What a salvage found.
    pub damage: Vec<Damage>,
}

impl Archive {
    /// Writes the files into `folder`. None takes its name before all are whole, and indexes come last.
    pub fn restore(&self, folder: &Path, options: &RestoreOptions) -> Result<Restored> {
        in_default_mode(|| self.restore_into(folder, options))
    }

    fn restore_into(&self, folder: &Path, options: &RestoreOptions) -> Result<Restored> {
        let damage = if options.salvage {
            self.verify()
        } else {
            Vec::new()
        };
        let is_intact = |file: &&Attachment| {
            damage
                .iter()
                .all(|damage| damage.part != Part::Attachment(file.name.clone()))
        };
        let attachments: Vec<_> = self.manifest.attachments.iter().filter(is_intact).collect();
        let selection = Selection::new(self, options, &damage)?;
        let indexes = Indexes::load(self, &attachments, options.steps)?;
        let plan = selection.files(&indexes)?;
        let has_step = plan.iter().any(|file| options.steps.contains(file.number));
        ensure!(
            has_step || selection.is_whole() || !damage.is_empty(),
            Usage,
            "none of the archive's steps is in the range asked for"
        );

        let tree = OutputTree::create(folder, options.overwrite)?;
        let exists = |name: &str| tree.path_of(name).symlink_metadata().is_ok();
        let others = other_files::plan(&selection, &indexes, &attachments, &plan)?;
        let (kept, others): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|file| file.narrowing == Narrowing::Files && exists(&file.name));
        for file in &plan {
            self.check_destination(
                &tree,
                &file.name,
                exists(&file.name) && selection.is_narrowed(file),
            )?;
        }
        for file in &others {
            self.check_destination(
                &tree,
                &file.name,
                exists(&file.name) && file.narrowing == Narrowing::Arrays,
            )?;
        }

        self.write_results(&selection, &plan, &tree, options)?;
        for OtherFile { name, content, .. } in &others {
            tree.write(name, |out| match content {
                Content::Stored(attachment) => self.copy_attachment(attachment, out),
                Content::Made(bytes) => Ok(out.write_all(bytes)?),
            })?;
        }
        let kept = kept.iter().map(|file| tree.path_of(&file.name)).collect();
        Ok(Restored {
            files: tree.commit()?,
            kept,
            damage,
        })
    }

    fn check_destination(
        &self,
        tree: &OutputTree,
        name: &str,
        would_lose_arrays: bool,
    ) -> Result<()> {
        let path = tree.path_of(name);
        ensure!(
            !would_lose_arrays,
            Exists,
            "{}: it already exists, and is never replaced by a file with only some of its arrays; restore to another folder",
            path.display()
        );
        tree.check(name)?;
        let is_archive = path
            .canonicalize()
            .is_ok_and(|path| self.path.canonicalize().is_ok_and(|own| own == path));
        ensure!(
            !is_archive,
            Usage,
            "{name}: it would replace the archive itself"
        );
        Ok(())
    }

    fn write_results(
        &self,
        selection: &Selection,
        plan: &[Planned],
        tree: &OutputTree,
        options: &RestoreOptions,
    ) -> Result<()> {
        let (memo, mut rest, mut done) = (PayloadMemo::default(), plan, 0);
        while !rest.is_empty() {
            let batch = rest
                .split_off(..self.batch_length(rest))
                .unwrap_or_default();
            let outlines: Vec<_> = batch.iter().map(|file| selection.outline(file)).collect();
            let requests = |file: &Planned, slots: &[&Slot]| {
                slots
                    .iter()
                    .filter_map(|slot| selection.source(file, slot))
                    .collect::<Vec<(FieldId, i64)>>()
            };
            // A file of many steps fetches its own, a few at a time.
            let ahead: Vec<_> = batch
                .iter()
                .zip(&outlines)
                .filter(|(file, _)| !file.is_combined)
                .flat_map(|(file, outline)| requests(file, &outline.slots().collect::<Vec<_>>()))
                .collect();
            let (arrays, first_mesh) = rayon::join(
                || self.read_many(&ahead),
                || self.mesh_as_filed(batch[0].tracks[0], batch[0].number),
            );
            let arrays: HashMap<_, _> = first_mesh
                .and(arrays)
                .map(|arrays| ahead.into_iter().zip(arrays).collect())?;
            let write = |(file, outline): (&Planned, &_)| {
                let meshes = file
                    .tracks
                    .iter()
                    .map(|&track| self.mesh_as_filed(track, file.number))
                    .collect::<Result<Vec<_>>>()?;
                let data = |slots: &[&Slot]| {
                    if file.is_combined {
                        self.read_many(&requests(file, slots))
                    } else {
                        Ok(requests(file, slots)
                            .iter()
                            .map(|request| arrays[request].clone())
                            .collect())
                    }
                };
                tree.write(&file.name, |out| {
                    encode_file(outline, &meshes, &memo, data, out)
                })
            };
            // The first goes alone, so that the rest find its mesh encoded.
            write((&batch[0], &outlines[0]))?;
            batch
                .par_iter()
                .zip(&outlines)
                .skip(1)
                .try_for_each(write)?;
            done += batch.len();
            options
                .observer
                .iter()
                .for_each(|observer| observer(done, plan.len()));
        }
        Ok(())
    }

    /// How many of `files` share their tracks, and fit in a batch.
    fn batch_length(&self, files: &[Planned]) -> usize {
        let fields = files[0]
            .tracks
            .iter()
            .flat_map(|&track| self.all_fields(track));
        let step_bytes = fields.fold(1, |sum: usize, id| sum.saturating_add(self.step_bytes(id)));
        files
            .iter()
            .take((BATCH_BYTES / step_bytes).clamp(1, 1024))
            .take_while(|file| file.tracks == files[0].tracks)
            .count()
    }
}
