//! Reads files a step at a time, and gathers their templates.

use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;

use crate::disk::{Input, Root, Stamp};
use crate::error::{Context, Result, ensure, error};
use crate::format::Attachment;
use crate::layouts::templates::{NewFile, Part, Recorder};

const END: &[u8] = b"END TIME STEP";
const BINARY_LINE_BYTES: u64 = 80;

/// A file of several steps.
struct Long {
    /// Each runs to the end of a step's last line.
    sections: Vec<Range<u64>>,
    parts: BTreeMap<usize, Vec<Part>>,
    stamp: Stamp,
}

/// One step of a file.
pub struct Section {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Among the file's, if it has several.
    index: Option<usize>,
    stamp: Stamp,
}

pub struct Sections<'a> {
    root: &'a Root,
    long: BTreeMap<String, Long>,
}

fn find_sections(input: &Input, is_binary: bool) -> Result<Vec<Range<u64>>> {
    let mut sections = Vec::new();
    let mut start = 0;
    for first in (0..input.length()).step_by(Attachment::CHUNK_BYTES) {
        let bytes = input.read(first..first + (Attachment::CHUNK_BYTES + END.len() - 1) as u64)?;
        for at in memmem::find_iter(&bytes, END) {
            let line_bytes = if is_binary {
                BINARY_LINE_BYTES
            } else {
                END.len() as u64
            };
            let end = input
                .length()
                .min(first + at as u64 + line_bytes)
                .max(start);
            sections.push(std::mem::replace(&mut start, end)..end);
        }
    }
    // Its offsets would be wrong once numbers are printed afresh.
    let has_index = memmem::find(
        &input.read(input.length().saturating_sub(BINARY_LINE_BYTES).max(start)..input.length())?,
        b"FILE_INDEX",
    )
    .is_some();
    ensure!(
        is_binary || !has_index,
        Input,
        "an ascii file with an index of its steps is not supported"
    );
    Ok(sections)
}

impl<'a> Sections<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self {
            root,
            long: BTreeMap::new(),
        }
    }

    fn read_from(
        &mut self,
        input: &Input,
        name: &str,
        index: Option<usize>,
        is_binary: bool,
    ) -> Result<Vec<u8>> {
        let Some(index) = index else {
            return input.read_all();
        };
        if !self.long.contains_key(name) {
            let sections = find_sections(input, is_binary)?;
            self.long.insert(
                name.into(),
                Long {
                    sections,
                    parts: BTreeMap::new(),
                    stamp: input.stamp().clone(),
                },
            );
        }
        let range = self.long[name].sections.get(index);
        input.read(
            range
                .ok_or_else(|| error!(Input, "it has fewer steps than its case says"))?
                .clone(),
        )
    }

    pub fn read(&mut self, name: &str, index: Option<usize>, is_binary: bool) -> Result<Section> {
        let path = self.root.path_of(name);
        let input = Input::open(&path).in_file(&path)?;
        let bytes = self
            .read_from(&input, name, index, is_binary)
            .in_file(&path)?;
        Ok(Section {
            name: name.into(),
            bytes,
            index,
            stamp: input.stamp().clone(),
        })
    }

    /// Takes the `parts` of a section. Its file belongs to the step `number`, if only that needs it.
    pub fn record(
        &mut self,
        section: &Section,
        parts: Vec<Part>,
        number: Option<i64>,
        recorder: &mut Recorder,
    ) {
        match (section.index, self.long.get_mut(&section.name)) {
            (Some(index), Some(long)) => drop(long.parts.insert(index, parts)),
            _ => recorder.add_file(NewFile::plain(&section.name, number, parts, &section.stamp)),
        }
    }

    /// Makes the templates of the files that have several steps.
    pub fn finish(self, recorder: &mut Recorder) -> Result<()> {
        for (name, mut long) in self
            .long
            .into_iter()
            .filter(|(_, long)| !long.parts.is_empty())
        {
            let path = self.root.path_of(&name);
            let input = Input::open(&path).in_file(&path)?;
            let trailer = long.sections.last().map_or(0, |last| last.end)..input.length();
            let mut parts = Vec::new();
            for (index, range) in long.sections.into_iter().chain([trailer]).enumerate() {
                match long.parts.remove(&index) {
                    Some(own) => parts.extend(own),
                    None => recorder.add_literal(&mut parts, &input.read(range)?, 1)?,
                }
            }
            recorder.add_file(NewFile::plain(&name, None, parts, &long.stamp));
        }
        Ok(())
    }
}
