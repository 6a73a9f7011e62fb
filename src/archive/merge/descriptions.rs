//! Joins what the parts say of their run, and of their making.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::part::Part;
use crate::archive::compress::STEPS_OPTION;
use crate::error::{Result, bail};
use crate::series::{Description, Maker};

/// Fails if two parts disagree on a fact. Notes that differ, such as a job's number, are all kept.
pub fn description(parts: &[Part]) -> Result<Description> {
    let mut joined = Description::default();
    let mut notes = BTreeMap::<_, BTreeSet<_>>::new();
    for Part { path, manifest, .. } in parts {
        let own = &manifest.description;
        if let Some(fact) = own.disagreements(&joined).first() {
            bail!(
                Input,
                "{}: it differs from the earlier parts in its {fact}; `nrf annotate` can change that",
                path.display()
            );
        }
        joined = joined.over(own);
        for (key, value) in &own.notes {
            notes.entry(key).or_default().insert(value);
        }
    }
    let listed = |(key, values): (&String, BTreeSet<_>)| (key.clone(), values.iter().join("; "));
    joined.notes = notes.into_iter().map(listed).collect();
    Ok(joined)
}

/// Parts that differ only in their steps count as one.
pub fn makers(parts: &[Part]) -> Vec<Maker> {
    let mut makers = Vec::new();
    for mut maker in parts.iter().flat_map(|part| part.manifest.makers.clone()) {
        maker.options.retain(|word| !word.starts_with(STEPS_OPTION));
        if !makers.contains(&maker) {
            makers.push(maker);
        }
    }
    makers
}
