//! What the files that are stored byte for byte will take.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::codec::squeeze::squeeze_quickly;
use crate::disk::Input;
use crate::error::{Context, Result};

/// The files are taken end to end, and so many stretches of that are compressed.
const STRETCHES: u64 = 32;
const STRETCH_BYTES: u64 = 1 << 18;

/// Returns the size of the files, and about what they pack to.
pub fn attachment_bytes(paths: &[PathBuf]) -> Result<(u64, u64)> {
    let mut files = Vec::new();
    let mut total = 0;
    // One that cannot be opened is left out of an archive too.
    for path in paths {
        if let Ok(input) = Input::open(path) {
            files.push((path, total..total + input.length()));
            total += input.length();
        }
    }
    let count = total.div_ceil(STRETCH_BYTES).min(STRETCHES);
    let sample = |index: u64| {
        let start = index * total / count;
        let end = ((index + 1) * total / count).min(start + STRETCH_BYTES);
        let mut bytes = Vec::new();
        let within = files
            .iter()
            .filter(|(_, own)| own.start < end && own.end > start);
        for (path, own) in within {
            let part = start.saturating_sub(own.start)..end - own.start;
            bytes.extend(
                Input::open(path)
                    .and_then(|input| input.read(part))
                    .in_file(path)?,
            );
        }
        Ok((bytes.len(), squeeze_quickly(&bytes).len()))
    };
    let samples: Vec<_> = (0..count)
        .into_par_iter()
        .map(sample)
        .collect::<Result<_>>()?;
    let read: usize = samples.iter().map(|(read, _)| read).sum();
    let packed: usize = samples.iter().map(|(_, packed)| packed).sum();
    Ok((
        total,
        (total as f64 * packed as f64 / read.max(1) as f64) as u64,
    ))
}
