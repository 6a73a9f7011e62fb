//! What several parts of a run all hold, and the merged archive holds once: attachments and static parts.

use std::collections::BTreeMap;
use std::io::Write;

use xxhash_rust::xxh3::Xxh3;

use super::Part;
use crate::archive::Archive;
use crate::archive::manifest::Attachment;
use crate::error::{Context, Result, ensure};

/// For each attachment, the index of the part to take it from. A log may have grown from one part
/// to the next, so that is the part with the longest copy, which must start with all the others.
pub fn attachment_sources(parts: &[Part]) -> Result<BTreeMap<String, usize>> {
    let mut copies = BTreeMap::<&str, Vec<(usize, &Attachment)>>::new();
    for (index, part) in parts.iter().enumerate() {
        for attachment in &part.manifest.attachments {
            copies
                .entry(&attachment.name)
                .or_default()
                .push((index, attachment));
        }
    }
    let mut sources = BTreeMap::new();
    for (name, mut copies) in copies {
        copies.sort_by_key(|(_, copy)| std::cmp::Reverse(copy.bytes));
        copies.dedup_by_key(|(_, copy)| copy.hash);
        let (source, longest) = copies[0];
        for &(index, copy) in &copies[1..] {
            let path = parts[source].path;
            let mut start = StartHasher {
                hash: Xxh3::new(),
                bytes_left: copy.bytes,
            };
            Archive::open(path)?
                .copy_attachment(longest, &mut start)
                .in_file(path)?;
            ensure!(
                start.hash.digest128() == copy.hash,
                Input,
                "{}: its {name} differs from that of {}",
                parts[index].path.display(),
                path.display()
            );
        }
        sources.insert(name.into(), source);
    }
    Ok(sources)
}

/// Hashes the first of the bytes that are written to it.
struct StartHasher {
    hash: Xxh3,
    bytes_left: u64,
}

impl Write for StartHasher {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let wanted = self.bytes_left.min(bytes.len() as u64);
        self.hash.update(&bytes[..wanted as usize]);
        self.bytes_left -= wanted;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Whether two tracks of one step each, on one mesh, can have come from the same values. Their
/// bytes need not be the same, since training on a GPU is not repeatable.
pub fn have_same_values(
    (first, first_track): (&Archive, usize),
    (second, second_track): (&Archive, usize),
) -> Result<bool> {
    let number = first.steps(first_track)[0].number;
    for id in first.fields(first_track) {
        let Some(other) = second.find(second_track, first.key(id)) else {
            return Ok(false);
        };
        let (ours, theirs) = (first.read(id, number)?, second.read(other, number)?);
        let slack = first.errors(id)?[0].worst + second.errors(other)?[0].worst;
        let is_near = |(a, b): (f64, f64)| a.to_bits() == b.to_bits() || (a - b).abs() <= slack;
        let are_near = || {
            ours.len() == theirs.len()
                && ours.to_f64().into_iter().zip(theirs.to_f64()).all(is_near)
        };
        if ours != theirs && !(slack > 0.0 && are_near()) {
            return Ok(false);
        }
    }
    Ok(first.fields(first_track).count() == second.fields(second_track).count())
}
