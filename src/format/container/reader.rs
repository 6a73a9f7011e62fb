//! Finds sections and checks them, mending what parity allows.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use xxhash_rust::xxh3::xxh3_64;

use super::framing::{Directory, MAGIC, PREAMBLE_BYTES, TRAILER_BYTES, offset_in, version_in};
use super::parity;
use super::scan::{Places, scan};
use super::section::{HEADER_BYTES, Header, Kind, SectionId};
use super::writer::Writer;
use crate::cache::lock;
use crate::disk::{Input, Stamp};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::format::record;
use crate::format::version::Version;

pub struct Reader {
    input: Input,
    /// Unknown for as long as only a damaged preamble has been read.
    version: Option<Version>,
    places: Places,
    /// Whether to work around damage, noting it, instead of failing.
    salvage: bool,
    repairs: Mutex<BTreeSet<String>>,
}

fn known_version(number: u32) -> Result<Version> {
    let found = Version::NEWEST_FIRST
        .into_iter()
        .find(|version| version.number() == number);
    let latest = Version::CURRENT.number();
    found.ok_or_else(|| error!(Archive, "it has format version {number}, and this release reads up to version {latest}; use a later nrf"))
}

/// The header of the section that fills `bytes` and should be `size` long. The copy at its end
/// stands in for a damaged one.
fn header_of(bytes: &[u8], size: u64) -> Option<Header> {
    let last = bytes.len().saturating_sub(HEADER_BYTES as usize);
    let copy = || Header::parse(&bytes[last..]).filter(Header::is_protected);
    let header = Header::parse(bytes).or_else(copy)?;
    (header.section_bytes() == size && header.length <= last as u64).then_some(header)
}

/// Also where the last section ends.
fn places_of(directory: &Directory) -> (Places, u64) {
    let mut places = Places {
        manifest: directory.manifest,
        ..Places::default()
    };
    let mut offset = PREAMBLE_BYTES;
    for (id, &size) in (0..).zip(&directory.sizes) {
        let next = offset.saturating_add(size);
        places.sections.insert(id, offset..next);
        offset = next;
    }
    (places, offset)
}

impl Reader {
    pub fn open(input: Input, salvage: bool) -> Result<Self> {
        let start = input.read(0..PREAMBLE_BYTES)?;
        let mut reader = Self {
            input,
            version: version_in(&start).map(known_version).transpose()?,
            places: Places::default(),
            salvage,
            repairs: Mutex::default(),
        };
        if reader.version.is_none() {
            let has_magic = start.len() as u64 == PREAMBLE_BYTES && start.starts_with(&MAGIC);
            let is_archive = has_magic || (salvage && scan(&reader.input).is_ok());
            ensure!(is_archive, Archive, "it is not an .nrf archive");
            reader.tolerate("its first bytes are damaged")?;
        }
        reader.places = match reader.read_directory() {
            Ok(places) => places,
            // A connection that fails says nothing of the archive.
            Err(cause) if matches!(cause.kind(), ErrorKind::Io(_)) && !salvage => {
                return Err(cause);
            }
            Err(_) => {
                reader.tolerate("its directory is damaged or cut off")?;
                scan(&reader.input)?
            }
        };
        Ok(reader)
    }

    /// Reads the sections that a `writer` has put in `input` so far.
    pub fn of_unfinished(input: Input, writer: &Writer) -> Self {
        Self {
            input,
            version: Some(Version::CURRENT),
            places: places_of(&writer.directory()).0,
            salvage: false,
            repairs: Mutex::default(),
        }
    }

    pub fn version(&self) -> Version {
        self.version.unwrap_or(Version::CURRENT)
    }

    /// Runs `parse` for the file's version. If the preamble did not give that, it is the latest
    /// one for which `parse` succeeds.
    pub fn settle_version<T>(&mut self, parse: impl Fn(Version) -> Result<T>) -> Result<T> {
        if self.version.is_none() {
            let fits = |&version: &Version| parse(version).is_ok();
            self.version = Version::NEWEST_FIRST.into_iter().find(fits);
        }
        parse(self.version())
    }

    fn noted_repairs(&self) -> MutexGuard<'_, BTreeSet<String>> {
        lock(&self.repairs)
    }

    /// Notes damage that can be worked around, or fails if that was not asked for.
    fn tolerate(&self, damage: &str) -> Result<()> {
        ensure!(
            self.salvage,
            Archive,
            "{damage}; `nrf decompress --salvage` restores what it can"
        );
        self.noted_repairs().insert(damage.into());
        Ok(())
    }

    /// The damage worked around so far.
    pub fn repairs(&self) -> Vec<String> {
        self.noted_repairs().iter().cloned().collect()
    }

    fn read_directory(&self) -> Result<Places> {
        let end = self.input.length().saturating_sub(TRAILER_BYTES);
        let trailer = self.input.read(end..u64::MAX)?;
        let start = offset_in(&trailer).ok_or_else(|| error!(Archive, "no trailer"))?;
        let (header, payload) = self.read_at(start..end)?;
        let (places, offset) = places_of(&record::from_bytes(&payload, self.version())?);
        ensure!(
            header.kind == Kind::Directory as u8 && offset == start,
            Archive,
            "no directory"
        );
        Ok(places)
    }

    fn read_at(&self, range: Range<u64>) -> Result<(Header, Vec<u8>)> {
        let mut bytes = self.input.read(range.clone())?;
        let header = header_of(&bytes, range.end.saturating_sub(range.start))
            .ok_or_else(|| error!(Archive, "the section at byte {} is damaged", range.start))?;
        let protection = bytes.split_off((HEADER_BYTES + header.length) as usize);
        let head: Vec<u8> = bytes.drain(..HEADER_BYTES as usize).collect();
        let id = header.id;
        let mut is_intact = xxh3_64(&bytes) == header.hash;
        if !is_intact {
            if let Some(parity) = protection.get(..parity::size(header.length) as usize) {
                parity::mend(&mut bytes, parity);
            }
            ensure!(
                xxh3_64(&bytes) == header.hash,
                Archive,
                "section {id} is damaged"
            );
        } else if header.is_protected() {
            is_intact =
                head == header.to_bytes() && protection == [parity::compute(&bytes), head].concat();
        }
        if !is_intact {
            self.tolerate(&format!(
                "section {id} is damaged, but its parity makes up for it"
            ))?;
        }
        if header.must_be_refused() {
            return Err(record::unknown("a section", header.kind.into()));
        }
        Ok((header, bytes))
    }

    fn read_any(&self, id: SectionId) -> Result<(Header, Vec<u8>)> {
        let range = self.places.sections.get(&id);
        let range = range.ok_or_else(|| error!(Archive, "section {id} is lost"))?;
        let (header, payload) = self.read_at(range.clone())?;
        ensure!(header.id == id, Archive, "section {id} is out of place");
        Ok((header, payload))
    }

    pub fn read(&self, id: SectionId, kind: Kind) -> Result<Vec<u8>> {
        let (header, payload) = self.read_any(id)?;
        ensure!(
            header.kind == kind as u8,
            Archive,
            "section {id} is not of the kind {kind:?}"
        );
        Ok(payload)
    }

    pub fn read_manifest(&self) -> Result<Vec<u8>> {
        self.read(self.places.manifest, Kind::Manifest)
    }

    /// Every section before the manifest, which writers put last, in the order of their numbers.
    pub fn contents(&self) -> impl Iterator<Item = Result<(Kind, Vec<u8>)>> {
        (0..self.places.manifest).map(|id| {
            let (header, payload) = self.read_any(id)?;
            let kind = Kind::ALL.get(usize::from(header.kind));
            let kind = kind.ok_or_else(|| record::unknown("a section", header.kind.into()))?;
            Ok((*kind, payload))
        })
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    pub fn stamp(&self) -> &Stamp {
        self.input.stamp()
    }

    /// Checks every section's checksums, and returns the failures.
    pub fn check_sections(&self) -> Vec<Error> {
        let ids = self.places.sections.keys();
        ids.filter_map(|&id| self.read_any(id).err()).collect()
    }

    /// The same, but fails with the first.
    pub fn ensure_intact(&self) -> Result<()> {
        let first = self.check_sections().into_iter().next();
        first.map_or(Ok(()), Err)
    }

    /// The bytes that a section takes up in the file.
    pub fn section_bytes(&self, id: SectionId) -> u64 {
        let range = self.places.sections.get(&id);
        range.map_or(0, |range| range.end - range.start)
    }

    pub fn file_bytes(&self) -> u64 {
        self.input.length()
    }
}
