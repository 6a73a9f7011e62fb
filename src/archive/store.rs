//! An archive being written. It takes its name only after it has been read back.

use std::collections::HashMap;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

use crate::disk::{Claim, Input, Output};
use crate::error::{Context, Result, ensure};
use crate::format::{Blob, Contents, Kind, Reader, Version, Writer, preamble, record};

/// Smaller blobs go in the manifest: a section's header would be a large share of them.
const SMALLEST_SECTION: usize = 256;

pub struct Store {
    output: Output,
    writer: Writer,
    /// By their hashes, since a volume and its faces have the same points.
    points: HashMap<u128, Blob>,
    /// The file whose place it will take, if that is to change in no other way meanwhile.
    claim: Option<Claim>,
}

impl Store {
    pub fn create<P: AsRef<Path>>(
        path: &Path,
        overwrite: bool,
        inputs: impl IntoIterator<Item = P>,
    ) -> Result<Self> {
        let mut output = Output::create(path, overwrite, inputs)?;
        output.write(&preamble(Version::CURRENT.number()))?;
        Ok(Self {
            output,
            writer: Writer::default(),
            points: HashMap::new(),
            claim: None,
        })
    }

    /// One that will take the place of the archive that `earlier` reads.
    pub fn replacing(earlier: &Reader) -> Result<Self> {
        let path = earlier.stamp().path();
        let claim = Claim::on(earlier.stamp())?;
        // A link stays one, and leads to the new file.
        let file = path.canonicalize().in_file(path)?;
        let mut store = Self::create(&file, true, None::<&Path>)?;
        store
            .output
            .copy_ownership(&file.metadata().in_file(path)?)?;
        store.claim = Some(claim);
        Ok(store)
    }

    pub fn path(&self) -> &Path {
        self.output.path()
    }

    /// Reads the sections that it has so far.
    pub fn reader(&self) -> Result<Reader> {
        let input = Input::open(self.output.temporary_path()).in_file(self.path())?;
        Ok(Reader::of_unfinished(input, &self.writer))
    }

    pub fn put(&mut self, kind: Kind, bytes: Vec<u8>) -> Result<Blob> {
        if bytes.len() < SMALLEST_SECTION {
            return Ok(Blob::Inline(bytes));
        }
        let hash = (kind == Kind::Points).then(|| xxh3_128(&bytes));
        if let Some(known) = hash.and_then(|hash| self.points.get(&hash)) {
            return Ok(known.clone());
        }
        let section = self.put_section(kind, &bytes)?;
        self.points.extend(hash.map(|hash| (hash, section.clone())));
        Ok(section)
    }

    /// As the next section, however small.
    pub fn put_section(&mut self, kind: Kind, bytes: &[u8]) -> Result<Blob> {
        let sink = |bytes: &[u8]| self.output.write(bytes);
        self.writer.section(kind, bytes, sink).map(Blob::Section)
    }

    /// `check` is given the finished file, and `before_rename` is the last chance to fail without a trace.
    pub fn finish(
        mut self,
        contents: &Contents,
        check: impl FnOnce(&Path) -> Result<()>,
        before_rename: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut sink = |bytes: &[u8]| self.output.write(bytes);
        self.writer
            .section(Kind::Manifest, &record::pack(contents), &mut sink)?;
        self.writer.finish(&mut sink)?;
        let written = self.output.temporary_path();
        read_back(written, contents)
            .and_then(|()| check(written))
            .within(|| "reading it back failed")
            .in_file(self.output.path())?;
        before_rename()?;
        self.claim.iter().try_for_each(Claim::ensure_unchanged)?;
        self.output.commit()
    }
}

fn read_back(path: &Path, contents: &Contents) -> Result<()> {
    let mut reader = Reader::open(Input::open(path)?, false)?;
    let stored = Contents::load(&mut reader)?;
    ensure!(
        record::to_bytes(&stored) == record::to_bytes(contents),
        Archive,
        "its manifest changed"
    );
    reader.ensure_intact()
}
