//! Makes each stored index list just the files and arrays that are written.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::indexes::{Index, Indexes};
use super::results::Planned;
use crate::error::{Context, Result};
use crate::layouts::restoring::{MadeFile, Narrowing, Source};
use crate::layouts::vtk::format::FileKind;
use crate::layouts::vtk::index;
use crate::limits::MAX_DEPTH;
use crate::series::Place;

/// The indexes that go with `results`. Each comes after all that it lists.
pub fn rewrite(
    indexes: &Indexes,
    results: &[Planned],
    source: &dyn Source,
) -> Result<Vec<MadeFile>> {
    let mut rewriter = Rewriter {
        source,
        indexes,
        results: results.iter().map(|file| (&*file.name, file)).collect(),
        is_written: HashMap::new(),
        tables: HashMap::new(),
        made: Vec::new(),
    };
    for (at, file) in source.stored_files().into_iter().enumerate() {
        if !indexes.by_name.contains_key(file.name) {
            let is_written = file.is_intact && source.request().is_whole;
            rewriter.is_written.insert(file.name, is_written);
            let is_table = FileKind::of(Path::new(file.name)) == FileKind::Table;
            if is_table && file.is_intact && !is_written {
                rewriter.tables.insert(file.name, at);
            }
        }
    }
    for name in indexes.by_name.keys() {
        rewriter.will_write(name, 0)?;
    }
    Ok(rewriter.made)
}

fn whole_file(name: &str, bytes: Vec<u8>) -> MadeFile {
    MadeFile {
        name: name.into(),
        bytes,
        narrowing: Narrowing::Nothing,
        is_new: false,
    }
}

struct Rewriter<'a> {
    source: &'a dyn Source,
    indexes: &'a Indexes<'a>,
    results: HashMap<&'a str, &'a Planned<'a>>,
    /// For the other stored files, and the indexes met so far.
    is_written: HashMap<&'a str, bool>,
    /// Those that are written only if an index needs them, with their places among the stored files.
    tables: HashMap<&'a str, usize>,
    made: Vec<MadeFile>,
}

impl<'a> Rewriter<'a> {
    /// An index is written if anything that it lists is.
    fn will_write(&mut self, name: &'a str, depth: usize) -> Result<bool> {
        let is_new = depth < MAX_DEPTH && !self.is_written.contains_key(name);
        if let Some(index) = self.indexes.by_name.get(name).filter(|_| is_new) {
            // An index may list itself.
            self.is_written.insert(name, self.source.request().is_whole);
            let made = self
                .rewritten(name, index, depth)
                .in_file(Path::new(name))?;
            self.is_written.insert(name, made.is_some());
            self.made.extend(made);
        }
        Ok(self.results.contains_key(name) || self.is_written.get(name) == Some(&true))
    }

    fn rewritten(
        &mut self,
        name: &str,
        index: &Index<'a>,
        depth: usize,
    ) -> Result<Option<MadeFile>> {
        let mut files = Vec::new();
        for listing in &index.listings {
            let is_kept = match listing.target {
                Some(target) => listing.is_in_range && self.will_write(target, depth + 1)?,
                None => false,
            };
            files.push(is_kept.then(|| listing.spelling.clone()));
        }
        let arrays = self.shared_arrays(index);
        let is_all_written = files.iter().flatten().count() == index.targets().count();
        if self.source.request().is_whole && !index.is_tidy && is_all_written && arrays.is_none() {
            return Ok(Some(whole_file(name, index.bytes.clone())));
        }
        if !files.is_empty() && files.iter().all(Option::is_none) {
            return Ok(None);
        }
        self.keep_tables(index, &mut files)?;
        let path = Path::new(name);
        let mut made = MadeFile {
            name: name.into(),
            bytes: index::rewritten(path, index.bytes.clone(), &files, |_, _| true)?,
            narrowing: if files.contains(&None) || !index.is_tidy {
                Narrowing::Files
            } else {
                Narrowing::Nothing
            },
            is_new: false,
        };
        if let Some(arrays) = arrays {
            let has_array = |place, name: &str| arrays.contains(&(place, name.into()));
            let narrowed = index::rewritten(path, index.bytes.clone(), &files, has_array)?;
            if narrowed != made.bytes {
                made.bytes = narrowed;
                made.narrowing = Narrowing::Arrays;
            }
        }
        Ok(Some(made))
    }

    /// A table has no step and no field, so it comes with whatever its index shows beside it.
    fn keep_tables(&mut self, index: &Index<'a>, files: &mut [Option<String>]) -> Result<()> {
        for (listing, file) in index.listings.iter().zip(files) {
            let target = listing.target.filter(|_| listing.is_in_range);
            let Some((name, at)) = target.and_then(|target| self.tables.get_key_value(target))
            else {
                continue;
            };
            if self.is_written.insert(name, true) != Some(true) {
                self.made
                    .push(whole_file(name, self.source.read_stored(*at)?));
            }
            *file = Some(listing.spelling.clone());
        }
        Ok(())
    }

    /// If any of the index's results is narrowed, the arrays that they all still have. VTK returns
    /// uninitialised memory for any other that the index names.
    fn shared_arrays(&self, index: &Index) -> Option<HashSet<(Place, String)>> {
        let pieces = || {
            index
                .targets()
                .filter_map(|target| self.results.get(target))
        };
        if !pieces().any(|piece| piece.is_narrowed(self.source)) {
            return None;
        }
        let arrays = |piece: &&Planned| -> HashSet<_> {
            let outline = piece.outline(self.source);
            let keys = outline.slots().filter_map(|slot| slot.key());
            keys.map(|key| (key.place, key.name.clone())).collect()
        };
        pieces()
            .map(arrays)
            .reduce(|shared, arrays| &shared & &arrays)
    }
}
