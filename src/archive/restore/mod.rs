//! Writes an archive's files again.

mod indexes;
mod selection;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use selection::{Planned, Selection};

use super::{Archive, Damage, FieldId};
use crate::disk::OutputTree;
use crate::error::{Result, ensure};
use crate::numeric::in_default_mode;
use crate::series::StepRange;
use crate::vtk::{PayloadMemo, Slot, encode_file};

/// Arrays to decode ahead of writing.
const BATCH_BYTES: usize = 256 << 20;

/// How steps are laid out in files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// As they were.
    #[default]
    Original,
    /// One file per step, which ParaView can animate, even where one file held them all.
    Series,
}

#[derive(Clone, Default)]
pub struct RestoreOptions {
    pub steps: StepRange,
    /// The point and cell arrays to write; all if empty. Field data is always written.
    pub fields: Vec<String>,
    /// Only the files that this track is in.
    pub track: Option<String>,
    pub layout: Layout,
    /// Leave out what is damaged instead of failing. Open the archive with `salvage` too.
    pub salvage: bool,
    pub overwrite: bool,
    /// Told the number of files written and the number in all.
    pub observer: Option<std::sync::Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

#[derive(Clone, Debug)]
pub struct Restored {
    pub files: Vec<PathBuf>,
    /// What a salvage found.
    pub damage: Vec<Damage>,
}

impl Archive {
    /// Writes the files into `folder`. They appear only once all are whole.
    pub fn restore(&self, folder: &Path, options: &RestoreOptions) -> Result<Restored> {
        in_default_mode(|| {
            let damage = if options.salvage { self.verify() } else { Vec::new() };
            let selection = Selection::new(self, options, &damage)?;
            let plan = selection.files()?;
            ensure!(
                !plan.is_empty() || !damage.is_empty(),
                Usage,
                "none of the archive's steps is in the range asked for"
            );
            let tree = OutputTree::create(folder, options.overwrite)?;
            let own_path = self.path.canonicalize().ok();
            for name in
                plan.iter().map(|file| &file.name).chain(selection.attachments().map(|attachment| &attachment.name))
            {
                tree.check(name)?;
                ensure!(
                    own_path.is_none() || folder.join(name).canonicalize().ok() != own_path,
                    Usage,
                    "{name}: it would replace the archive itself"
                );
            }

            let (memo, mut rest, mut done) = (PayloadMemo::default(), &plan[..], 0);
            while !rest.is_empty() {
                let batch = rest.split_off(..self.batch_length(rest)).unwrap_or_default();
                let outlines: Vec<_> = batch.iter().map(|file| selection.outline(file)).collect();
                let requests = |file: &Planned, slots: &[&Slot]| {
                    slots.iter().filter_map(|slot| selection.source(file, slot)).collect::<Vec<(FieldId, i64)>>()
                };
                // A file of many steps fetches its own, a few at a time.
                let ahead: Vec<_> = batch
                    .iter()
                    .zip(&outlines)
                    .filter(|(file, _)| !file.is_combined)
                    .flat_map(|(file, outline)| requests(file, &outline.slots().collect::<Vec<_>>()))
                    .collect();
                let (arrays, first_mesh) =
                    rayon::join(|| self.read_many(&ahead), || self.mesh(batch[0].tracks[0], batch[0].number));
                let arrays: HashMap<_, _> =
                    first_mesh.and(arrays).map(|arrays| ahead.into_iter().zip(arrays).collect())?;
                let write = |(file, outline): (&Planned, &_)| {
                    let meshes =
                        file.tracks.iter().map(|&track| self.mesh(track, file.number)).collect::<Result<Vec<_>>>()?;
                    let data = |slots: &[&Slot]| {
                        if file.is_combined {
                            self.read_many(&requests(file, slots))
                        } else {
                            Ok(requests(file, slots).iter().map(|request| arrays[request].clone()).collect())
                        }
                    };
                    tree.write(&file.name, |out| encode_file(outline, &meshes, &memo, data, out))
                };
                // The first goes alone, so that the rest find its mesh encoded.
                write((&batch[0], &outlines[0]))?;
                batch.par_iter().zip(&outlines).skip(1).try_for_each(write)?;
                done += batch.len();
                options.observer.iter().for_each(|observer| observer(done, plan.len()));
            }
            selection.write_other_files(&plan, &tree)?;
            let files = tree.commit()?;
            Ok(Restored { files, damage })
        })
    }

    /// How many of `files` share their tracks, and fit in a batch.
    fn batch_length(&self, files: &[Planned]) -> usize {
        let fields = files[0].tracks.iter().flat_map(|&track| self.all_fields(track));
        let step_bytes = fields.fold(1, |sum: usize, id| sum.saturating_add(self.step_bytes(id)));
        files
            .iter()
            .take((BATCH_BYTES / step_bytes).clamp(1, 1024))
            .take_while(|file| file.tracks == files[0].tracks)
            .count()
    }
}
