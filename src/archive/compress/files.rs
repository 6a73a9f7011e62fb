//! Feeds a tree of VTK files to the compressor, and records how to put it back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::compressor::{Compressor, Source};
use super::{Compressed, Event, Options};
use crate::archive::manifest::FileRecord;
use crate::disk::Stamp;
use crate::error::{Result, ensure};
use crate::numeric::in_default_mode;
use crate::vtk::{Catalog, Format, Loaded, Outline, SeriesReader};

/// Compresses folders, VTK files and indexes into one archive. The inputs are only read.
pub fn compress_files(inputs: &[PathBuf], output: &Path, options: &Options) -> Result<Compressed> {
    in_default_mode(|| {
        let catalog = Catalog::discover(inputs)?;
        // An earlier archive in the folder is about to be replaced, so it is no part of the input.
        let existing = output.canonicalize().ok();
        let mut left_out: BTreeSet<_> = catalog
            .others
            .iter()
            .filter(|name| Some(catalog.path_of(name)) != existing || !name.to_lowercase().ends_with(".nrf"))
            .cloned()
            .collect();
        let results = catalog.series.iter().flat_map(|series| &series.entries).map(|entry| &entry.name);
        let paths = results.chain(&catalog.indexes).chain(&left_out).map(|name| catalog.path_of(name)).collect();
        let mut compressor = Compressor::create(output, options, paths, 0)?;
        compressor.total_steps = survey(&catalog, options)?;

        let (mut outlines, mut stamps) = (HashMap::new(), Vec::new());
        for series in &catalog.series {
            let reader = SeriesReader::new(&catalog, series, options.steps)?;
            reader.for_each_batch(|batch| {
                push(&mut compressor, &series.name, reader.last(), batch, &mut outlines, &mut stamps)
            })?;
            compressor.end_series()?;
            left_out.extend(series.entries.iter().filter(|entry| !reader.reads(entry)).map(|entry| entry.name.clone()));
        }
        let has_content =
            compressor.manifest.tracks.iter().any(|track| !track.fields.is_empty()) || compressor.meshes.has_points();
        ensure!(has_content || stamps.is_empty(), Input, "{}: it has no points and no arrays", inputs[0].display());

        let mut attached: BTreeMap<_, _> =
            catalog.indexes.iter().map(|name| (name.clone(), (catalog.path_of(name), true))).collect();
        let rest: Vec<_> = catalog
            .others
            .iter()
            .filter(|name| options.attach_rest && left_out.contains(*name))
            .map(|name| catalog.path_of(name))
            .filter(|path| path.is_file())
            .collect();
        for path in options.attach.iter().cloned().chain(rest) {
            let name = catalog.attachment_name(&path)?;
            let is_same = |other: &Path| other.canonicalize().ok() == path.canonicalize().ok();
            let is_taken = compressor.manifest.files.iter().any(|file| file.name == name)
                || attached.get(&name).is_some_and(|(other, _)| !is_same(other));
            ensure!(!is_taken, Usage, "{}: the archive already has a file named {name}", path.display());
            if is_same(&catalog.path_of(&name)) {
                left_out.remove(&name);
            }
            attached.entry(name).or_insert((path, false));
        }
        for (name, (path, is_index)) in attached {
            stamps.push(compressor.attach(&path, &name, is_index)?);
        }
        let compressed = compressor.finish(|| stamps.iter().try_for_each(Stamp::ensure_unchanged))?;
        Ok(Compressed { left_out: left_out.into_iter().collect(), ..compressed })
    })
}

/// Counts the steps, and checks the names in the bounds before any long work starts.
fn survey(catalog: &Catalog, options: &Options) -> Result<usize> {
    let (mut steps, mut names) = (0, BTreeSet::new());
    // Most fields are in the first file of a series. Look further only for one that is not.
    for documents in [1, usize::MAX] {
        for series in &catalog.series {
            if documents > 1 && options.check_names(&names).is_ok() {
                break;
            }
            let reader = SeriesReader::new(catalog, series, options.steps)?;
            if let (1, numbers @ [first, ..]) = (documents, &reader.numbers()[..]) {
                options.tell(Event::Found(format!(
                    "{}: {} step(s), {first} to {}",
                    series.name,
                    numbers.len(),
                    numbers[numbers.len() - 1]
                )));
                steps += numbers.len();
            }
            for document in reader.documents().take(documents) {
                names.extend(document?.outline.slots().filter_map(|slot| slot.key()).map(|key| key.name.clone()));
                if options.check_names(&names).is_ok() {
                    break;
                }
            }
        }
    }
    ensure!(steps > 0, Usage, "none of the input's steps is in the range asked for");
    options.check_names(&names).map(|()| steps)
}

fn push(
    compressor: &mut Compressor,
    series: &str,
    last: Option<i64>,
    batch: Vec<Loaded>,
    outlines: &mut HashMap<Outline, usize>,
    stamps: &mut Vec<Stamp>,
) -> Result<()> {
    let pieces = |loaded: &Loaded| {
        let source = |piece: usize| Source {
            series: if piece == 0 { series.into() } else { format!("{series}#{}", piece + 1) },
            last,
            is_image: loaded.document.outline.format == Format::Png,
        };
        loaded.pieces.iter().enumerate().map(|(piece, step)| (source(piece), step.clone())).collect::<Vec<_>>()
    };
    let mut tracks = compressor.push(batch.iter().flat_map(pieces).collect())?.into_iter();
    compressor.options.tell(Event::Advanced { steps: 0.2 * batch.len() as f64, total: compressor.total_steps });
    let manifest = &mut compressor.manifest;
    for Loaded { entry, document, pieces } in batch {
        let tracks = tracks.by_ref().take(pieces.len()).collect();
        if manifest.files.last().is_some_and(|file| file.name == entry.name) {
            continue;
        }
        let outline = *outlines.entry(document.outline.clone()).or_insert_with(|| {
            manifest.outlines.push(document.outline.clone());
            manifest.outlines.len() - 1
        });
        manifest.files.push(FileRecord { name: entry.name.clone(), outline, number: pieces[0].number, tracks });
        manifest.input_bytes += document.stamp().length();
        stamps.push(document.stamp().clone());
    }
    Ok(())
}
