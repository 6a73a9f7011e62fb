//! Finds sections and checks them, mending what parity allows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_64;

use super::section::{HEADER_BYTES, Header, Kind, SYNC, SectionId};
use super::{MAGIC, PREAMBLE_BYTES, TRAILER_BYTES, VERSION, parity, preamble, trailer};
use crate::disk::Input;
use crate::error::{Result, bail, ensure, error};
use crate::record;

pub struct Reader {
    input: Input,
    sections: BTreeMap<SectionId, Range<u64>>,
    manifest: SectionId,
    /// Whether to work around damage, noting it, instead of failing.
    salvage: bool,
    repairs: Mutex<BTreeSet<String>>,
}

impl Reader {
    pub fn open(input: Input, salvage: bool) -> Result<Self> {
        let start = input.read(0..PREAMBLE_BYTES)?;
        let mut reader = Self {
            input,
            sections: BTreeMap::new(),
            manifest: 0,
            salvage,
            repairs: Mutex::default(),
        };
        if let ([first, second, version, inverse], true) = (
            start
                .as_chunks::<4>()
                .0
                .first_chunk()
                .copied()
                .unwrap_or_default(),
            start != preamble(),
        ) {
            let (version, is_nrf) = (
                u32::from_le_bytes(version),
                [first, second].as_flattened() == MAGIC,
            );
            if is_nrf && version == !u32::from_le_bytes(inverse) {
                bail!(
                    Archive,
                    "it has format version {version}, and this release reads up to version {VERSION}; use a later nrf"
                );
            }
            ensure!(
                is_nrf || (salvage && reader.scan().is_ok()),
                Archive,
                "it is not an .nrf archive"
            );
            reader.tolerate("its first bytes are damaged")?;
        }
        if reader.read_directory().is_err() {
            reader.tolerate("its directory is damaged or cut off")?;
            reader.scan()?;
        }
        Ok(reader)
    }

    /// Notes damage that can be worked around, or fails if that was not asked for.
    fn tolerate(&self, damage: &str) -> Result<()> {
        ensure!(
            self.salvage,
            Archive,
            "{damage}; `nrf decompress --salvage` restores what it can"
        );
        self.repairs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(damage.into());
        Ok(())
    }

    /// The damage worked around so far.
    pub fn repairs(&self) -> Vec<String> {
        self.repairs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .cloned()
            .collect()
    }

    fn read_directory(&mut self) -> Result<()> {
        let end = self.input.length().saturating_sub(TRAILER_BYTES);
        let last = self.input.read(end..u64::MAX)?;
        let start = last
            .first_chunk()
            .map_or(0, |bytes| u64::from_le_bytes(*bytes));
        ensure!(last == trailer(start), Archive, "no trailer");
        let (header, payload) = self.read_at(start..end)?;
        let (manifest, sizes): (SectionId, Vec<u64>) = record::from_bytes(&payload)?;
        self.sections.clear();
        self.manifest = manifest;
        let mut offset = PREAMBLE_BYTES;
        for (id, size) in (0..).zip(sizes) {
            self.sections
                .insert(id, offset..offset.saturating_add(size));
            offset = offset.saturating_add(size);
        }
        ensure!(
            header.kind == Kind::Directory as u8 && offset == start,
            Archive,
            "no directory"
        );
        Ok(())
    }

    /// Rebuilds the directory from the sections' own headers.
    fn scan(&mut self) -> Result<()> {
        self.sections.clear();
        let mut manifest = None;
        let (mut at, mut covered) = (PREAMBLE_BYTES, 0);
        while at < self.input.length() {
            let Some(header) = Header::parse(&self.input.read(at..at + HEADER_BYTES)?) else {
                at = self.next_sync(at + 1)?;
                continue;
            };
            let size = header.section_bytes();
            // A protected section whose first header is lost is found by its last.
            let earlier = (at + HEADER_BYTES)
                .checked_sub(size)
                .filter(|&start| header.is_protected() && start >= covered.max(PREAMBLE_BYTES));
            let is_last = match earlier {
                Some(_) => {
                    self.input
                        .read(at.saturating_add(size) - HEADER_BYTES..at.saturating_add(size))?
                        != header.to_bytes()
                }
                None => false,
            };
            let start = earlier.filter(|_| is_last).unwrap_or(at);
            covered = start.saturating_add(size);
            self.sections.entry(header.id).or_insert(start..covered);
            if header.kind == Kind::Manifest as u8 {
                manifest = Some(header.id);
            }
            at = covered;
        }
        self.manifest = manifest
            .ok_or_else(|| error!(Archive, "its manifest is lost, so nothing can be restored"))?;
        Ok(())
    }

    fn next_sync(&self, mut at: u64) -> Result<u64> {
        const CHUNK: u64 = 1 << 16;
        while at < self.input.length() {
            if let Some(found) =
                memchr::memmem::find(&self.input.read(at..at + CHUNK + SYNC.len() as u64)?, &SYNC)
            {
                return Ok(at + found as u64);
            }
            at += CHUNK;
        }
        Ok(at)
    }

    fn read_at(&self, range: Range<u64>) -> Result<(Header, Vec<u8>)> {
        let mut bytes = self.input.read(range.clone())?;
        let last = bytes.len().saturating_sub(HEADER_BYTES as usize);
        let header = Header::parse(&bytes)
            .or_else(|| Header::parse(&bytes[last..]).filter(Header::is_protected));
        let header = header.filter(|header| {
            Some(header.section_bytes()) == range.end.checked_sub(range.start)
                && header.length < (bytes.len() as u64).saturating_sub(HEADER_BYTES - 1)
        });
        let header = header
            .ok_or_else(|| error!(Archive, "the section at byte {} is damaged", range.start))?;
        let protection = bytes.split_off((HEADER_BYTES + header.length) as usize);
        let head: Vec<u8> = bytes.drain(..HEADER_BYTES as usize).collect();
        let mut is_intact = xxh3_64(&bytes) == header.hash;
        if !is_intact {
            if let Some(parity) = protection.get(..parity::size(header.length) as usize) {
                parity::mend(&mut bytes, parity);
            }
            ensure!(
                xxh3_64(&bytes) == header.hash,
                Archive,
                "section {} is damaged",
                header.id
            );
        } else if header.is_protected() {
            is_intact =
                head == header.to_bytes() && protection == [parity::compute(&bytes), head].concat();
        }
        if !is_intact {
            self.tolerate(&format!(
                "section {} is damaged, but its parity makes up for it",
                header.id
            ))?;
        }
        ensure!(
            !header.must_be_refused(),
            Archive,
            "section {} is of kind {}, which needs a later nrf",
            header.id,
            header.kind
        );
        Ok((header, bytes))
    }

    fn read_any(&self, id: SectionId) -> Result<(Header, Vec<u8>)> {
        let range = self
            .sections
            .get(&id)
            .ok_or_else(|| error!(Archive, "section {id} is lost"))?;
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
        self.read(self.manifest, Kind::Manifest)
    }

    /// Checks every section's checksums, and returns the failures.
    pub fn check_sections(&self) -> Vec<crate::Error> {
        self.sections
            .keys()
            .filter_map(|&id| self.read_any(id).err())
            .collect()
    }

    /// The bytes that a section takes up in the file.
    pub fn section_bytes(&self, id: SectionId) -> u64 {
        self.sections
            .get(&id)
            .map_or(0, |range| range.end - range.start)
    }

    pub fn file_bytes(&self) -> u64 {
        self.input.length()
    }
}
