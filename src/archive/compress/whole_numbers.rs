//! Warns of a large field that stayed exact only because its values are whole numbers.

use std::sync::Arc;

use super::options::Options;
use crate::archive::read::{Archive, Field};
use crate::archive::summary::FieldSummary;
use crate::codec::Bound;
use crate::fit::field::{self, Draft};
use crate::fit::original::Original;
use crate::fit::{Effort, Extent};
use crate::series::Place;

/// A smaller one is not worth a warning.
const COSTLY_BYTES: u64 = 1 << 20;
/// What a bound would save is tried on so many steps, unless they take more than this much memory.
const TRIED_STEPS: usize = 32;
const TRIED_BYTES: usize = 256 << 20;

/// About how many bytes the field would take under a `bound`. None if that would not hold for it.
fn bytes_under(archive: &Archive, field: Field, bound: Bound) -> Option<f64> {
    let runs = field.record().runs.iter();
    let numbers: Vec<_> = runs.flat_map(|run| run.array_steps()).collect();
    let count = (TRIED_BYTES / field.step_bytes().max(1))
        .clamp(1, TRIED_STEPS)
        .min(numbers.len());
    let tried = &numbers[(numbers.len() - count) / 2..][..count];
    let requests: Vec<_> = tried.iter().map(|&number| (field, number)).collect();
    let place = field.key().place;
    let mesh = field.track().steps()[0].mesh;
    let coordinates = archive
        .decoder()
        .meshes
        .coordinates(archive.stored(), mesh, place)
        .ok()?;
    let mut steps = Vec::new();
    let mut frames = Vec::new();
    for array in archive.read_many(&requests).ok()? {
        let extent = Extent::under(bound, &array);
        let frame = field::frame(extent.tolerance(bound), &extent, array.scalar());
        if let Some(frame) = frame.filter(|_| array.tuples() == coordinates.len()) {
            frames.push(frame);
            steps.push(Original::new(Arc::clone(&array)));
        }
    }
    let windows = vec![Some(steps.len()).filter(|&count| count > 0)?];
    let draft = Draft::new(steps, frames, coordinates, None, windows, Effort::Fast).ok()?;
    Some(field::estimate(&draft).ok()? * numbers.len() as f64 / count as f64)
}

pub fn warning(archive: &Archive, field: Field, options: &Options) -> Option<String> {
    let FieldSummary {
        key,
        label,
        bound,
        bytes,
        ..
    } = FieldSummary::of(field);
    let could_be_bounded = field.record().bound != Bound::EXACT && key.place != Place::Motion;
    let was_asked = options.named_bound(&key.name).is_some();
    if bound != Bound::EXACT || !could_be_bounded || was_asked || bytes <= COSTLY_BYTES {
        return None;
    }
    let mending = match options.bound.plain() {
        Bound::Range(percent) => Bound::Range(percent),
        _ => Bound::Default.plain(),
    };
    let saved = bytes as f64 - bytes_under(archive, field, mending)?;
    let megabytes = |bytes: f64| format!("{:.1} MB", bytes / 1e6);
    (saved > 0.0).then(|| {
        format!(
            "{label} is stored exactly, in {}, since whole numbers count as ids; --bound '{}={mending}' would save about {}",
            megabytes(bytes as f64),
            key.name,
            megabytes(saved)
        )
    })
}
