//! Reads an original by its template, and so finds just what a restore would write otherwise.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use rayon::prelude::*;

use super::chunks::ChunkReader;
use super::record::{Case, Part, Template, Use};
use super::shelf::{Shelf, Store, Whole};
use super::slot::{Content, listed_points};
use crate::disk::Input;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::layouts::comparing::{Excerpt, Judge, Sample};
use crate::layouts::restoring::Source;
use crate::series::StepRange;

const BUFFER_BYTES: usize = 1 << 16;
/// A block's length, with the new line and the bracket after it.
const LONGEST_BLOCK_START: u64 = 24;

/// Takes samples, each of one excerpt.
type Collect<'c, 'a> = &'c mut dyn FnMut(Vec<Sample<'a>>) -> Result<()>;

/// A file's source, which skips the room that its template leaves.
trait Original: BufRead {
    fn skip(&mut self, _bytes: u64) -> Result<()> {
        Ok(())
    }
}

impl Original for BufReader<MultiGzDecoder<File>> {}
impl Original for BufReader<ChunkReader<'_>> {}

impl Original for BufReader<File> {
    fn skip(&mut self, bytes: u64) -> Result<()> {
        Ok(self.seek_relative(bytes as i64)?)
    }
}

fn ensure_same_bytes(are_same: bool) -> Result<()> {
    ensure!(
        are_same,
        Input,
        "what it holds besides its fields is not what was stored"
    );
    Ok(())
}

impl<'a> Store<'a> {
    /// Nothing if the slot has no values that may differ.
    fn read_slot(
        &self,
        name: &'a str,
        used: Use<'a>,
        shelf: &Shelf<'a>,
        original: &mut dyn Original,
    ) -> Result<Option<Sample<'a>>> {
        let slot = self.slot(used)?;
        let values = slot.spelling.read(original, slot.places.count())?;
        let Some(track) = self.track_for(used) else {
            return Ok(None);
        };
        let decoded = match (shelf.whole(track, used), &slot.content) {
            (Whole::Field(array), _) => array,
            (Whole::Mesh(mesh), Content::Points) => listed_points(mesh)?,
            (Whole::Mesh(mesh), _) => {
                ensure!(
                    slot.of_mesh(mesh)? == values,
                    Input,
                    "its mesh is not the stored one"
                );
                return Ok(None);
            }
        };
        let values = slot.content.signed(values);
        Ok(Some(Sample {
            track,
            number: used.number,
            key: used.slot.content.key(),
            decoded: decoded.clone(),
            excerpts: vec![Excerpt {
                name,
                places: slot.places,
                values,
            }],
        }))
    }

    fn read_parts(
        &self,
        (file, parts): (&'a Template, &[Part]),
        at_hand: Option<&Shelf<'a>>,
        original: &mut dyn Original,
        collect: Collect<'_, 'a>,
    ) -> Result<()> {
        self.in_stretches(file, parts, at_hand, &mut |shelf, parts| {
            let mut samples = Vec::new();
            for part in parts {
                let mut bytes = Vec::new();
                match *part {
                    Part::Literal(literal) => self.literals.with(literal, |stored| {
                        original.take(stored.len() as u64).read_to_end(&mut bytes)?;
                        ensure_same_bytes(bytes == stored)
                    })?,
                    Part::Room(bytes) => original.skip(bytes)?,
                    Part::BlockStart => {
                        original
                            .take(LONGEST_BLOCK_START)
                            .read_until(b'(', &mut bytes)?;
                        let length = bytes.strip_suffix(b"\n(");
                        ensure_same_bytes(
                            length.is_some_and(|own| own.iter().all(u8::is_ascii_digit)),
                        )?;
                    }
                    Part::Values { .. } | Part::BlockEnd => {}
                }
                if let Some(used) = self.case.use_in(file, part) {
                    samples.extend(self.read_slot(&file.name, used, shelf, original)?);
                }
            }
            collect(samples)
        })?;
        ensure_same_bytes(original.fill_buf()?.is_empty())
    }

    fn read_file(
        &self,
        file: &'a Template,
        path: &Path,
        at_hand: Option<&Shelf<'a>>,
        collect: Collect<'_, 'a>,
    ) -> Result<()> {
        let input = Input::open(path)?;
        let opened = File::open(path)?;
        let mut original: Box<dyn Original> = if file.is_gzipped {
            Box::new(BufReader::with_capacity(
                BUFFER_BYTES,
                MultiGzDecoder::new(opened),
            ))
        } else {
            Box::new(BufReader::with_capacity(BUFFER_BYTES, opened))
        };
        self.read_parts((file, &file.parts), at_hand, &mut *original, collect)?;
        for dataset in &file.datasets {
            let mut rows =
                BufReader::with_capacity(BUFFER_BYTES, ChunkReader::new(&dataset.chunks, &input));
            self.read_parts((file, &dataset.parts), at_hand, &mut rows, collect)?;
        }
        Ok(())
    }

    /// Tells the `judge` what came of reading a file. A fault of the archive's is an error.
    fn conclude(
        &self,
        file: &Template,
        read: Result<()>,
        steps: StepRange,
        judge: &mut dyn Judge,
    ) -> Result<()> {
        let is_its_fault =
            |cause: &Error| matches!(cause.kind(), ErrorKind::Input | ErrorKind::Io(_));
        match read {
            Ok(()) => judge.note_likeness(&file.name),
            Err(cause) if is_its_fault(&cause) => {
                judge.note_difference(&file.name, cause.to_string())
            }
            Err(cause) => return Err(cause),
        }
        for used in self
            .case
            .uses(file)
            .filter(|&used| self.track_for(used).is_none())
        {
            if steps.contains(used.number) {
                judge.note_missing_steps(&file.name);
            } else {
                judge.note_unread_steps(&file.name);
            }
        }
        Ok(())
    }
}

/// One sample for each array.
fn joined(samples: Vec<Sample>) -> Vec<Sample> {
    let mut places = HashMap::new();
    let mut joined: Vec<Sample> = Vec::new();
    for sample in samples {
        let place = *places
            .entry((sample.track, sample.number, sample.key))
            .or_insert(joined.len());
        match joined.get_mut(place) {
            Some(known) => known.excerpts.extend(sample.excerpts),
            None => joined.push(sample),
        }
    }
    joined
}

pub fn compare(
    case: &Case,
    steps: StepRange,
    source: &dyn Source,
    judge: &mut dyn Judge,
) -> Result<()> {
    let store = Store::new(case, source, steps);
    let mut paths = HashMap::<&str, PathBuf>::new();
    let mut of_one_step = Vec::new();
    for file in &case.files {
        let Some(path) = judge.original_of(&file.name) else {
            continue;
        };
        if file.number().is_some() {
            paths.insert(&file.name, path);
            of_one_step.push(file);
            continue;
        }
        let read = store.read_file(file, &path, None, &mut |samples| {
            judge.measure_samples(&joined(samples))
        });
        store.conclude(file, read, steps, judge)?;
    }
    store.in_batches_of_files(&of_one_step, |shelf, files| {
        let outcomes = files.par_iter().map(|&file| {
            let mut samples = Vec::new();
            let read = store.read_file(file, &paths[&*file.name], Some(shelf), &mut |own| {
                samples.extend(own);
                Ok(())
            });
            (read, samples)
        });
        let (reads, samples): (Vec<_>, Vec<_>) = outcomes.unzip();
        for (file, read) in files.iter().zip(reads) {
            store.conclude(file, read, steps, judge)?;
        }
        judge.measure_samples(&joined(samples.into_iter().flatten().collect()))
    })
}
