//! What several parts of a run all hold, and the merged archive holds once: attachments and static parts.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::part::Part;
use crate::archive::read::{Archive, Track};
use crate::error::{Context, Result};
use crate::format::Attachment;

/// Which copies of the attachments to keep: for a part's index and a name there, the name in the
/// merged archive.
pub type KeptCopies = BTreeMap<(usize, String), String>;

/// A file may have changed from one part to the next. A copy that another merely continues, as a
/// log does, is dropped. Of the rest, that of the latest steps keeps the name, and earlier ones
/// are numbered like backups.
pub fn copies_to_keep(parts: &[Part]) -> Result<KeptCopies> {
    let mut copies = BTreeMap::<&str, Vec<(usize, &Attachment)>>::new();
    for (index, part) in parts.iter().enumerate() {
        for attachment in &part.manifest.attachments {
            copies
                .entry(&attachment.name)
                .or_default()
                .push((index, attachment));
        }
    }
    let mut kept_copies = KeptCopies::new();
    for (&name, versions) in &copies {
        let mut longest_first = versions.clone();
        longest_first.sort_by_key(|&(index, copy)| std::cmp::Reverse((copy.bytes, index)));
        let mut kept: Vec<(usize, &Attachment)> = Vec::new();
        for (index, copy) in longest_first {
            let mut is_continued = false;
            for &(other, longer) in &kept {
                is_continued = is_continued || continues(&parts[other].path, longer, copy)?;
            }
            kept.extend((!is_continued).then_some((index, copy)));
        }
        kept.sort_by_key(|&(index, _)| std::cmp::Reverse(index));
        let backups = (1..).map(|number| format!("{name}.~{number}~"));
        let free_backups = backups.filter(|backup| !copies.contains_key(backup.as_str()));
        for ((index, _), new_name) in kept
            .into_iter()
            .zip(std::iter::once(name.into()).chain(free_backups))
        {
            kept_copies.insert((index, name.into()), new_name);
        }
    }
    Ok(kept_copies)
}

/// Whether the part at `index` has an attachment that no other has in just that state.
pub fn has_own_attachment(parts: &[Part], index: usize) -> bool {
    let others = parts[..index].iter().chain(&parts[index + 1..]);
    let theirs = others.flat_map(|part| &part.manifest.attachments);
    let is_own = |file: &Attachment| {
        theirs
            .clone()
            .all(|other| other.hash != file.hash || other.name != file.name)
    };
    parts[index].manifest.attachments.iter().any(is_own)
}

/// Whether `longer`, in the part at `path`, starts with all of `copy`.
fn continues(path: &Path, longer: &Attachment, copy: &Attachment) -> Result<bool> {
    if longer.bytes == copy.bytes {
        return Ok(longer.hash == copy.hash);
    }
    let mut start = StartHasher {
        hash: Xxh3::new(),
        bytes_left: copy.bytes,
    };
    Archive::open(path)?
        .stored()
        .copy_attachment(longer, &mut start)
        .in_file(path)?;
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
