//! Chooses the fields to code again. The rest keep their bytes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::allowance::{Earlier, is_no_tighter, lossy_steps};
use crate::archive::compress::{Options, bound_for, values_of};
use crate::archive::read::{Archive, Field, Track};
use crate::codec::Bound;
use crate::error::{Context, Result};
use crate::format::FieldId;
use crate::layouts::Origin;

/// A field is coded again only if that leaves it, on average, this many times its present bound.
/// With less it would come out no smaller.
const LEAST_LOOSENING: f64 = 1.25;

#[derive(Default)]
pub struct Choice {
    /// The fields to code again, each with its steps that are not exact.
    pub recoded: BTreeMap<FieldId, HashMap<i64, Earlier>>,
    /// The new bounds of those, and of others that are within them as they are.
    pub bounds: HashMap<FieldId, Bound>,
    /// Whether steps may have been kept exact on purpose, as for a restart.
    pub keeps_exact_steps: bool,
    pub warnings: BTreeSet<String>,
}

/// What the track's files need of its values.
pub fn origin_of(track: Track) -> Origin {
    let files = track.stored().files_of(track.index);
    Origin {
        digits: files.and_then(|files| files.digits(track.index)),
        ..Origin::default()
    }
}

impl Choice {
    fn consider(&mut self, field: Field, options: &Options) -> Result<()> {
        let record = field.record();
        let origin = Origin {
            // Only an image's integers can have had a bound.
            is_image: !record.key.scalar.is_float() && record.errors().is_some(),
            ..origin_of(field.track())
        };
        let is_asked =
            options.bound != Bound::Default || options.named_bound(&record.key.name).is_some();
        let new = bound_for(options, &record.key, origin);
        let lossy = lossy_steps(field)?;
        if !is_asked || (new == Bound::EXACT && lossy.is_empty()) {
            return Ok(());
        }
        let mut gain = 0.0;
        let mut steps = Vec::from_iter(lossy.values());
        steps.sort_by_key(|earlier| earlier.error.number);
        for earlier in steps {
            // One step that has no room must not outweigh all the rest.
            gain += (earlier.loosening(new, origin)? / LEAST_LOOSENING)
                .max(0.01)
                .ln();
        }
        if gain > 0.0 || lossy.is_empty() {
            self.bounds.insert(field.id, new);
            self.recoded.insert(field.id, lossy);
        } else if new != record.bound.plain() {
            self.keep(
                field,
                new,
                "the error that it has takes up too much of the new bound",
            );
        }
        Ok(())
    }

    fn keep(&mut self, field: Field, new: Bound, cause: &str) {
        self.bounds.remove(&field.id);
        if is_no_tighter(new, field.record().bound) == Some(true) {
            self.bounds.insert(field.id, new);
        }
        let name = &field.key().name;
        self.warnings
            .insert(format!("{name} is copied as it is, since {cause}"));
    }

    /// A guide needs the very values that it was made for.
    fn keep_sources(&mut self, archive: &Archive) {
        let stored = archive.stored();
        let fields = archive.tracks().flat_map(Track::all_fields);
        let mut kept = Vec::from_iter(fields.filter(|own| !self.recoded.contains_key(&own.id)));
        while let Some(field) = kept.pop() {
            for source in field.record().runs.iter().flat_map(|run| run.sources()) {
                if self.recoded.remove(&source.field).is_none() {
                    continue;
                }
                let source = stored.field(source.field);
                let cause = format!(
                    "{} is predicted from it, and has no bound loose enough to be coded again",
                    field.key().name
                );
                self.keep(source, self.bounds[&source.id], &cause);
                kept.push(source);
            }
        }
    }
}

/// Fails if any bound is tighter than the archive's.
pub fn choose(archive: &Archive, options: &Options) -> Result<Choice> {
    let makers = &archive.stored().manifest.makers;
    let mut exact_steps = makers.iter().flat_map(|own| values_of(own, "exact-steps"));
    let mut choice = Choice {
        keeps_exact_steps: makers.is_empty() || exact_steps.next().is_some(),
        ..Choice::default()
    };
    for field in archive.tracks().flat_map(Track::fields) {
        let considered = choice.consider(field, options);
        considered.within(|| format!("field {}", field.label()))?;
    }
    choice.keep_sources(archive);
    Ok(choice)
}
