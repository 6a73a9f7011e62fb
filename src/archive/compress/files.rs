//! Feeds a tree of VTK files to the compressor, and records how to put it back.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::attach::Attachments;
use super::compressor::{Compressor, Source};
use super::{Compressed, Event, ExactSteps, Options};
use crate::archive::manifest::FileRecord;
use crate::disk::{Found, Stamp};
use crate::error::{Result, bail, ensure, error};
use crate::numeric::in_default_mode;
use crate::series::StepRange;
use crate::vtk::{Catalog, Format, Loaded, Outline, SeriesReader, Unreadable};

/// Compresses folders, VTK files and indexes into one archive. The inputs are only read.
pub fn compress_files(inputs: &[PathBuf], output: &Path, options: &Options) -> Result<Compressed> {
    in_default_mode(|| {
        let mut catalog = Catalog::discover(inputs, &options.exclude)?;
        let mut options = options.clone();
        // Whoever deletes the inputs would delete the only copy.
        if let Some(mesh) = options.mesh.take_if(|mesh| catalog.inventory.holds(mesh)) {
            catalog.warnings.push(format!(
                "{}: it is among the inputs, so the archive holds the mesh itself",
                mesh.display()
            ));
        }
        loop {
            match attempt(&catalog, output, &options)? {
                Attempt::Done(compressed) => return Ok(*compressed),
                Attempt::SpoiledBy(Unreadable { name, cause }) => {
                    catalog
                        .series
                        .retain(|series| series.entries[0].name != name);
                    catalog.unreadable.insert(name, cause);
                }
            }
        }
    })
}

enum Attempt {
    Done(Box<Compressed>),
    /// A file of many steps turned out to be damaged, and its earlier steps cannot be taken back.
    SpoiledBy(Unreadable),
}

fn attempt(catalog: &Catalog, output: &Path, options: &Options) -> Result<Attempt> {
    // An earlier archive in the folder is about to be replaced, so it is no part of the input.
    let earlier = output.canonicalize().ok();
    let is_earlier_archive =
        |path: &Path| is_archive(path) && earlier.is_some() && path.canonicalize().ok() == earlier;
    let paths = catalog
        .inventory
        .files()
        .filter(|path| !is_earlier_archive(path))
        .cloned()
        .collect();
    let mut compressor = Compressor::create(output, options, paths, 0)?;
    compressor.total_steps = survey(catalog, options)?;

    let mut unreadable = catalog.unreadable.clone();
    let (mut outlines, mut stamps) = (HashMap::new(), Vec::new());
    for series in &catalog.series {
        let reader = SeriesReader::new(catalog, series, options.steps);
        let last = if options.exact_steps == Some(ExactSteps::Last) {
            reader.last()
        } else {
            None
        };
        let consume = |batch| {
            push(
                &mut compressor,
                &series.name,
                last,
                batch,
                &mut outlines,
                &mut stamps,
            )
        };
        for file in reader.for_each_batch(consume)? {
            if reader.is_combined() {
                return Ok(Attempt::SpoiledBy(file));
            }
            unreadable.insert(file.name, file.cause);
        }
        compressor.end_series()?;
    }
    let first_cause = unreadable
        .values()
        .chain(catalog.others.values().flatten())
        .next();
    ensure_worth_an_archive(catalog, &compressor, first_cause)?;

    let mut attachments = Attachments::new(catalog);
    attachments.add_indexes_and(&unreadable);
    attachments.add_named(&options.attach, &compressor.manifest.files)?;
    if options.attach_rest {
        // The archives beside a part are its siblings, each of which would hold all the earlier ones.
        let is_part = options.steps != StepRange::ALL;
        let output_folder = std::path::absolute(output)?
            .parent()
            .and_then(|folder| folder.canonicalize().ok());
        let is_sibling =
            |path: &Path| is_part && is_archive(path) && path.parent() == output_folder.as_deref();
        attachments.add_rest(|path| !is_earlier_archive(path) && !is_sibling(path));
    }
    let attachment_warnings = attachments.store(&mut compressor, &mut stamps)?;

    let manifest = &compressor.manifest;
    let files = manifest.files.iter().map(|file| &file.name);
    let stored: BTreeSet<_> = files
        .chain(
            manifest
                .attachments
                .iter()
                .map(|attachment| &attachment.name),
        )
        .collect();
    let found = catalog
        .inventory
        .found
        .keys()
        .filter(|path| !is_earlier_archive(path));
    let left_out = found
        .map(|path| catalog.name_of(path))
        .filter(|name| !stored.contains(name))
        .collect();

    let mut compressed =
        compressor.finish(|| stamps.iter().try_for_each(Stamp::ensure_unchanged))?;
    compressed.left_out = left_out;
    compressed.warnings.splice(
        ..0,
        catalog.warnings.iter().cloned().chain(attachment_warnings),
    );
    compressed.warnings.extend(unstorable(catalog));
    let unused = catalog.inventory.unused_patterns();
    compressed
        .warnings
        .extend(unused.map(|pattern| format!("the pattern {pattern:?} excludes nothing")));
    Ok(Attempt::Done(Box::new(compressed)))
}

fn is_archive(path: &Path) -> bool {
    crate::vtk::extension(path) == "nrf"
}

fn unstorable(catalog: &Catalog) -> impl Iterator<Item = String> {
    catalog
        .inventory
        .found
        .iter()
        .filter_map(|(path, found)| match found {
            Found::Unstorable(cause) => {
                Some(format!("{}: {cause}; it is left out", path.display()))
            }
            _ => None,
        })
}

/// A folder is archived even if none of its results can be read. Anything else without a result
/// is a mistake.
fn ensure_worth_an_archive(
    catalog: &Catalog,
    compressor: &Compressor,
    unreadable: Option<&crate::Error>,
) -> Result<()> {
    let (inventory, tracks) = (&catalog.inventory, &compressor.manifest.tracks);
    let has_content =
        tracks.iter().any(|track| !track.fields.is_empty()) || compressor.meshes.has_points();
    let input = inventory
        .folders
        .iter()
        .chain(&inventory.named)
        .next()
        .map_or(Path::new(""), PathBuf::as_path);
    match (unreadable, inventory.folders.is_empty()) {
        _ if has_content => Ok(()),
        (Some(_), false) => Ok(()),
        (None, false) if !tracks.is_empty() => Ok(()),
        (Some(cause), true) => Err(cause.clone()),
        (None, true) if !tracks.is_empty() => {
            Err(error!(Input, "it has no points and no arrays").in_file(input))
        }
        (None, _) => {
            bail!(
                Input,
                "{}: it holds no VTK results (.vtu, .vtp, .vti, .vtr, .vts or .vtk)",
                input.display()
            )
        }
    }
}

/// Counts the steps, and checks the names in the bounds before any long work starts.
fn survey(catalog: &Catalog, options: &Options) -> Result<usize> {
    let readers = || {
        catalog
            .series
            .iter()
            .map(|series| (series, SeriesReader::new(catalog, series, options.steps)))
    };
    let field_names = |outline: &Outline| -> Vec<_> {
        outline
            .slots()
            .filter_map(|slot| slot.key())
            .map(|key| key.name.clone())
            .collect()
    };
    let (mut steps, mut has_step_in_range, mut names) =
        (0, options.steps == StepRange::ALL, BTreeSet::new());
    for (series, reader) in readers() {
        let numbers = reader.numbers();
        steps += numbers.len();
        has_step_in_range |= numbers.iter().any(|&number| options.steps.contains(number));
        if let Some(document) = reader.documents().next() {
            let (count, first, last) = (numbers.len(), numbers[0], numbers[numbers.len() - 1]);
            options.tell(Event::Found(format!(
                "{}: {count} step(s), {first} to {last}",
                series.name
            )));
            names.extend(field_names(&document.outline));
        }
    }
    ensure!(
        has_step_in_range,
        Usage,
        "none of the input's steps is in the range asked for"
    );
    // Most fields are in the first file of a series. Look further only for one that is not.
    if options.check_names(&names).is_err() {
        for (_, reader) in readers() {
            for document in reader.documents() {
                names.extend(field_names(&document.outline));
                if options.check_names(&names).is_ok() {
                    return Ok(steps);
                }
            }
        }
    }
    // Where no file can be read, there is nothing for a bound to name.
    if names.is_empty() {
        Ok(steps)
    } else {
        options.check_names(&names).map(|()| steps)
    }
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
            series: if piece == 0 {
                series.into()
            } else {
                format!("{series}#{}", piece + 1)
            },
            last,
            is_image: loaded.document.outline.format == Format::Png,
        };
        loaded
            .pieces
            .iter()
            .enumerate()
            .map(|(piece, step)| (source(piece), step.clone()))
            .collect::<Vec<_>>()
    };
    let mut tracks = compressor
        .push(batch.iter().flat_map(pieces).collect())?
        .into_iter();
    compressor.options.tell(Event::Advanced {
        steps: 0.2 * batch.len() as f64,
        total: compressor.total_steps,
    });
    let manifest = &mut compressor.manifest;
    for Loaded {
        entry,
        document,
        pieces,
    } in batch
    {
        let tracks = tracks.by_ref().take(pieces.len()).collect();
        if manifest
            .files
            .last()
            .is_some_and(|file| file.name == entry.name)
        {
            continue;
        }
        let outline = *outlines.entry(document.outline.clone()).or_insert_with(|| {
            manifest.outlines.push(document.outline.clone());
            manifest.outlines.len() - 1
        });
        manifest.files.push(FileRecord {
            name: entry.name.clone(),
            outline,
            number: pieces[0].number,
            tracks,
        });
        manifest.input_bytes += document.stamp().length();
        stamps.push(document.stamp().clone());
    }
    Ok(())
}
