//! Finds the sections by their own headers, when the directory is lost.

use std::collections::BTreeMap;
use std::ops::Range;

use super::framing::PREAMBLE_BYTES;
use super::section::{HEADER_BYTES, Header, Kind, SYNC, SectionId};
use crate::disk::Input;
use crate::error::{Result, error};

/// Where each section is, and which is the manifest.
#[derive(Default)]
pub struct Places {
    pub sections: BTreeMap<SectionId, Range<u64>>,
    pub manifest: SectionId,
}

pub fn scan(input: &Input) -> Result<Places> {
    let mut sections = BTreeMap::new();
    let mut manifest = None;
    let mut at = PREAMBLE_BYTES;
    let mut covered = PREAMBLE_BYTES;
    while at < input.length() {
        let Some(header) = Header::parse(&input.read(at..at + HEADER_BYTES)?) else {
            at = next_sync(input, at + 1)?;
            continue;
        };
        let start = section_start(input, header, at, covered)?;
        covered = start.saturating_add(header.section_bytes());
        sections.entry(header.id).or_insert(start..covered);
        if header.kind == Kind::Manifest as u8 {
            manifest = Some(header.id);
        }
        at = covered;
    }
    let manifest = manifest
        .ok_or_else(|| error!(Archive, "its manifest is lost, so nothing can be restored"))?;
    Ok(Places { sections, manifest })
}

/// A protected section whose first header is lost is found by its last. The sections found so
/// far end at `covered`.
fn section_start(input: &Input, header: Header, at: u64, covered: u64) -> Result<u64> {
    let size = header.section_bytes();
    let start_if_last = (at + HEADER_BYTES).checked_sub(size);
    let Some(earlier) = start_if_last.filter(|&start| header.is_protected() && start >= covered)
    else {
        return Ok(at);
    };
    let end_if_first = at.saturating_add(size);
    let is_first = input.read(end_if_first - HEADER_BYTES..end_if_first)? == header.to_bytes();
    Ok(if is_first { at } else { earlier })
}

fn next_sync(input: &Input, mut at: u64) -> Result<u64> {
    const CHUNK: u64 = 1 << 16;
    while at < input.length() {
        let bytes = input.read(at..at + CHUNK + SYNC.len() as u64)?;
        if let Some(found) = memchr::memmem::find(&bytes, &SYNC) {
            return Ok(at + found as u64);
        }
        at += CHUNK;
    }
    Ok(at)
}
