//! Restores indexes and attachments, and gives a series that had no index one.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::selection::{Planned, Selection};
use crate::disk::OutputTree;
use crate::error::{Context, Result};
use crate::vtk::{index, is_data_file};

impl Selection<'_> {
    pub fn write_other_files(&self, plan: &[Planned], tree: &OutputTree) -> Result<()> {
        let archive = self.archive;
        let mut written: HashSet<PathBuf> = plan.iter().map(|file| file.name.as_str().into()).collect();
        let mut indexes = Vec::new();
        for attachment in self.attachments() {
            if attachment.is_index {
                let (name, mut bytes) = (Path::new(&attachment.name), Vec::new());
                archive.copy_attachment(attachment, &mut bytes).in_file(name).in_file(archive.path())?;
                let listed: Vec<_> = index::parse(name, bytes.clone())
                    .in_file(name)?
                    .iter()
                    .map(|listing| index::resolve(name, &listing.file))
                    .collect();
                indexes.push((attachment, bytes, listed));
            } else {
                tree.write(&attachment.name, |out| archive.copy_attachment(attachment, out))?;
            }
        }
        // An index is written if anything that it lists is, and indexes may list indexes. One that
        // lists files by absolute paths cannot be narrowed, and stays as it was.
        let is_written = |written: &HashSet<PathBuf>, file: &Path| file.is_absolute() || written.contains(file);
        loop {
            let ready = indexes.iter().filter(|(attachment, _, listed)| {
                !written.contains(Path::new(&attachment.name))
                    && (listed.is_empty() || listed.iter().any(|file| is_written(&written, file)))
            });
            let ready: Vec<PathBuf> = ready.map(|(attachment, ..)| attachment.name.as_str().into()).collect();
            if ready.is_empty() {
                break;
            }
            written.extend(ready);
        }
        let mut listed = HashSet::new();
        for (attachment, bytes, files) in
            indexes.into_iter().filter(|(attachment, ..)| written.contains(Path::new(&attachment.name)))
        {
            let name = Path::new(&attachment.name);
            let bytes = index::narrowed(
                name,
                bytes,
                |file| is_written(&written, &index::resolve(name, file)),
                |array| self.has_array(array),
            )?;
            tree.write(&attachment.name, |out| Ok(out.write_all(&bytes)?))?;
            listed.extend(files);
        }
        written.extend(archive.manifest.attachments.iter().map(|attachment| attachment.name.as_str().into()));
        self.write_collections(
            plan.iter().filter(|file| !file.is_combined && !listed.contains(Path::new(&file.name))),
            &written,
            tree,
        )
    }

    fn write_collections<'a>(
        &self,
        files: impl Iterator<Item = &'a Planned>,
        taken: &HashSet<PathBuf>,
        tree: &OutputTree,
    ) -> Result<()> {
        let mut series = BTreeMap::<&str, Vec<(&Planned, Option<f64>)>>::new();
        for file in files.filter(|file| is_data_file(Path::new(&file.name))) {
            let track = &self.archive.manifest.tracks[file.tracks[0]];
            series.entry(&track.series).or_default().push((file, track.step(file.number).and_then(|step| step.time)));
        }
        for (name, files) in series {
            if self
                .archive
                .manifest
                .tracks
                .iter()
                .filter(|track| track.series == name)
                .map(|track| track.steps.len())
                .sum::<usize>()
                < 2
            {
                continue;
            }
            // Beside the files, if they share a folder.
            let folder = Path::new(&files[0].0.name)
                .ancestors()
                .skip(1)
                .find(|folder| files.iter().all(|(file, _)| Path::new(&file.name).starts_with(folder)))
                .unwrap_or(Path::new(""));
            let has_times = files.iter().all(|(_, time)| time.is_some());
            let entry = |(file, time): &(&Planned, Option<f64>)| {
                (
                    file.name[folder.as_os_str().len()..].trim_start_matches('/').to_owned(),
                    time.filter(|_| has_times).unwrap_or(file.number as f64),
                )
            };
            let (bytes, extension) = index::collection(&files.iter().map(entry).collect::<Vec<_>>());
            let stem =
                Path::new(name).strip_prefix(folder).map_or(name.into(), Path::to_string_lossy).replace('/', "_");
            let path = folder.join(format!("{}.{extension}", if stem.is_empty() { "result" } else { &stem }));
            if !taken.contains(&path) {
                tree.write(&path.to_string_lossy(), |out| Ok(out.write_all(&bytes)?))?;
            }
        }
        Ok(())
    }
}
