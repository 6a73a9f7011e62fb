//! One of OpenFOAM's files, with a block for each rank that it holds.

use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;

use flate2::read::MultiGzDecoder;

use super::dictionary::Dictionary;
use super::scanner::{Dialect, Scanner};
use crate::disk::{Input, Root, Stamp};
use crate::error::{Context, Result, ensure, error};
use crate::layouts::templates::{Cut, NewFile, Part, Recorder};
use crate::limits::MAX_GUNZIPPED_BYTES;
use crate::series::Scalar;

pub type Cuts = Vec<(Range<usize>, Cut)>;

pub struct FoamFile {
    pub name: String,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Such as `volVectorField`. Empty if it is none of OpenFOAM's.
    pub class: String,
    /// What each holds after any header.
    blocks: Vec<(Range<usize>, Dialect)>,
    /// If it is collated: where each block's length stands, up to its bracket.
    lengths: Vec<Range<usize>>,
    stamp: Stamp,
}

/// Takes the header, if one is next, and goes on in its dialect. Returns its class.
fn header(scanner: &mut Scanner) -> Result<Option<String>> {
    let start = scanner.at;
    if scanner.token().ok() != Some(b"FoamFile") {
        scanner.at = start;
        return Ok(None);
    }
    scanner.expect(b'{')?;
    let header = Dictionary::parse(scanner, Some(b'}'), 0)?;
    let dialect = &mut scanner.dialect;
    dialect.is_binary = header.word("format") == Some("binary");
    if let Some(arch) = header.word("arch") {
        dialect.is_big_endian = arch.contains("MSB");
        dialect.label = if arch.contains("label=64") {
            Scalar::Int64
        } else {
            Scalar::Int32
        };
        dialect.scalar = if arch.contains("scalar=32") {
            Scalar::Float32
        } else {
            Scalar::Float64
        };
    }
    Ok(Some(header.word("class").unwrap_or("").into()))
}

fn gunzip(packed: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = MultiGzDecoder::new(packed)
        .take(MAX_GUNZIPPED_BYTES)
        .read_to_end(&mut bytes);
    read.map_err(|cause| error!(Input, "it cannot be unzipped: {cause}"))?;
    ensure!(
        (bytes.len() as u64) < MAX_GUNZIPPED_BYTES,
        Input,
        "it is too large to unzip"
    );
    Ok(bytes)
}

impl FoamFile {
    pub fn open(root: &Root, name: &str) -> Result<Self> {
        let path = root.path_of(name);
        let read = || {
            let input = Input::open(&path)?;
            let bytes = input.read_all()?;
            ensure!(!bytes.is_empty(), Input, "it is empty");
            let mut file = Self {
                name: name.into(),
                path: path.clone(),
                bytes: if name.ends_with(".gz") {
                    gunzip(&bytes)?
                } else {
                    bytes
                },
                class: String::new(),
                blocks: Vec::new(),
                lengths: Vec::new(),
                stamp: input.stamp().clone(),
            };
            file.find_blocks().map(|()| file)
        };
        read().in_file(&path)
    }

    fn find_blocks(&mut self) -> Result<()> {
        let end = self.bytes.len();
        let mut scanner = Scanner::new(&self.bytes, 0..end, Dialect::default());
        self.class = header(&mut scanner)?.unwrap_or_default();
        if self.class != "decomposedBlockData" {
            self.blocks.push((scanner.at..end, scanner.dialect));
            return Ok(());
        }
        // Only the first block need have a header.
        let mut dialect = scanner.dialect;
        while scanner.peek().is_some() {
            let start = scanner.at;
            let length: usize = scanner.number()?;
            scanner.expect(b'(')?;
            let is_usual = self.bytes[start..scanner.at] == *format!("{length}\n(").as_bytes();
            ensure!(
                is_usual,
                Input,
                "its blocks are not laid out as OpenFOAM's are"
            );
            self.lengths.push(start..scanner.at);
            let block = scanner.skip(length)?;
            scanner.expect(b')')?;
            let mut inner = Scanner::new(&self.bytes, block.clone(), dialect);
            self.class = header(&mut inner)?.unwrap_or(self.class.clone());
            dialect = inner.dialect;
            self.blocks.push((inner.at..block.end, dialect));
        }
        Ok(())
    }

    /// One for each rank.
    pub fn scanners(&self) -> impl Iterator<Item = Scanner<'_>> {
        let scanner = |(range, dialect): &(Range<usize>, Dialect)| {
            Scanner::new(&self.bytes, range.clone(), *dialect)
        };
        self.blocks.iter().map(scanner)
    }

    /// Makes its template. It belongs to the step `number`, if that is the only one to need it.
    pub fn record(
        &self,
        mut cuts: Cuts,
        number: Option<i64>,
        recorder: &mut Recorder,
    ) -> Result<()> {
        for (length, (block, _)) in self.lengths.iter().zip(&self.blocks) {
            cuts.push((length.clone(), Cut::Part(Part::BlockStart)));
            cuts.push((block.end..block.end, Cut::Part(Part::BlockEnd)));
        }
        let parts = recorder.cut(&self.bytes, cuts)?;
        recorder.add_file(NewFile {
            is_gzipped: self.name.ends_with(".gz"),
            ..NewFile::plain(&self.name, number, parts, &self.stamp)
        });
        Ok(())
    }
}
