//! What several parts of a run all hold, and the merged archive holds once: attachments and static parts.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use xxhash_rust::xxh3::Xxh3;

use super::part::{Part, Reopener};
use crate::archive::read::{Archive, Track};
use crate::error::{Context, Result};
use crate::format::Attachment;

/// For the name of each attachment, the indices of the parts whose copies are kept.
pub type KeptCopies<'a> = BTreeMap<&'a str, Vec<usize>>;

/// An attachment as one part has it.
#[derive(Clone, Copy)]
struct Instance<'a> {
    part: usize,
    attachment: &'a Attachment,
    hash: u128,
}

fn copies_in((index, part): (usize, &Part)) -> impl Iterator<Item = Instance<'_>> {
    let attachments = part.manifest.attachments.iter().zip(&part.hashes);
    let wanted = attachments.filter(|(own, _)| !part.outgrown.contains(&own.name));
    wanted.map(move |(attachment, &hash)| Instance {
        part: index,
        attachment,
        hash,
    })
}

/// A file may have changed from one part to the next. A copy that another merely continues, as a
/// log does, is dropped.
pub fn copies_to_keep<'a>(reopener: &Reopener<'a>) -> Result<KeptCopies<'a>> {
    let mut copies = BTreeMap::<&str, Vec<Instance>>::new();
    for copy in reopener.parts.iter().enumerate().flat_map(copies_in) {
        copies.entry(&copy.attachment.name).or_default().push(copy);
    }
    let mut kept_copies = KeptCopies::new();
    for (name, mut longest_first) in copies {
        longest_first.sort_by_key(|copy| std::cmp::Reverse((copy.attachment.bytes, copy.part)));
        let mut kept = Vec::new();
        for copy in longest_first {
            let mut is_continued = false;
            for &longer in &kept {
                is_continued = is_continued || continues(reopener, longer, copy)?;
            }
            kept.extend((!is_continued).then_some(copy));
        }
        kept_copies.insert(name, kept.iter().map(|copy| copy.part).collect());
    }
    Ok(kept_copies)
}

/// Whether the part at `index` has an attachment that no other has in just that state.
pub fn has_own_attachment(parts: &[Part], index: usize) -> bool {
    let copies = parts.iter().enumerate().flat_map(copies_in);
    let (ours, theirs): (Vec<_>, Vec<_>) = copies.partition(|copy| copy.part == index);
    let states = theirs.iter().map(|copy| (&copy.attachment.name, copy.hash));
    let theirs: HashSet<_> = states.collect();
    ours.iter()
        .any(|copy| !theirs.contains(&(&copy.attachment.name, copy.hash)))
}

/// Whether `longer` starts with all of `copy`.
fn continues(reopener: &Reopener, longer: Instance, copy: Instance) -> Result<bool> {
    if longer.attachment.bytes == copy.attachment.bytes {
        return Ok(longer.hash == copy.hash);
    }
    let mut start = StartHasher {
        hash: Xxh3::new(),
        bytes_left: copy.attachment.bytes,
    };
    let part = reopener.open(longer.part)?;
    let copied = part.stored().copy_attachment(longer.attachment, &mut start);
    copied.in_file(part.path())?;
    Ok(start.hash.digest128() == copy.hash)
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
    (first, first_track): (&Archive, Track),
    (second, second_track): (&Archive, Track),
) -> Result<bool> {
    let number = first_track.steps()[0].number;
    for field in first_track.fields() {
        let Some(other) = second_track.find(field.key()) else {
            return Ok(false);
        };
        let ours = first.read(field, number)?;
        let theirs = second.read(other, number)?;
        let slack = field.errors()?[0].worst + other.errors()?[0].worst;
        let is_near = |(a, b): (f64, f64)| a.to_bits() == b.to_bits() || (a - b).abs() <= slack;
        let are_near = || ours.to_f64().into_iter().zip(theirs.to_f64()).all(is_near);
        let is_same = ours == theirs || (slack > 0.0 && ours.len() == theirs.len() && are_near());
        if !is_same {
            return Ok(false);
        }
    }
    Ok(first_track.fields().count() == second_track.fields().count())
}
