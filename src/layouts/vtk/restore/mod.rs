//! Plans and writes the VTK files of an archive.

mod collections;
mod indexes;

mod results;
mod rewrite;
mod write;

use std::collections::HashSet;

use indexes::Indexes;
use results::Planned;

use super::record::VtkRecord;
use crate::disk::FreeNames;
use crate::error::Result;
use crate::layouts::restoring::{Conversion, Plan, PlannedFile, Source};

/// The files of `record` that were asked for.
pub fn plan<'a>(
    record: &'a VtkRecord,
    source: &'a dyn Source,
    names: &mut FreeNames,
) -> Result<Plan<'a>> {
    let indexes = Indexes::load(record, source)?;
    let results = results::stored(record, source, &indexes, names);
    with_indexes(results, &indexes, source, names)
}

/// A file for each step of tracks that had no VTK files.
pub fn plan_fresh_files<'a>(
    conversions: &[Conversion<'a>],
    source: &'a dyn Source,
    names: &mut FreeNames,
) -> Result<Plan<'a>> {
    let results = results::fresh(conversions, source, names)?;
    with_indexes(results, &Indexes::default(), source, names)
}

/// All that the chosen indexes list, directly or through other indexes.
fn listed_by_chosen(indexes: &Indexes, source: &dyn Source) -> HashSet<String> {
    let names = indexes.by_name.keys().copied();
    let mut pending: Vec<_> = names.filter(|name| source.is_chosen(name)).collect();
    let mut listed = HashSet::new();
    while let Some(name) = pending.pop() {
        let targets = indexes
            .by_name
            .get(name)
            .into_iter()
            .flat_map(|index| index.targets());
        pending.extend(targets.filter(|&target| listed.insert(target.to_owned())));
    }
    listed
}

fn with_indexes<'a>(
    mut results: Vec<Planned<'a>>,
    indexes: &Indexes,
    source: &'a dyn Source,
    names: &mut FreeNames,
) -> Result<Plan<'a>> {
    // Indexes are made before paths are chosen, so that each is the same however it is reached.
    let mut made = rewrite::rewrite(indexes, &results, source)?;
    made.extend(collections::for_loose_series(
        &results, indexes, source, names,
    ));
    let listed = listed_by_chosen(indexes, source);
    let is_wanted = |name: &str| source.is_chosen(name) || listed.contains(name);
    made.retain(|index| is_wanted(&index.name));
    results.retain(|file| is_wanted(file.stored_name));
    let describe = |file: &Planned| PlannedFile {
        name: file.name.clone(),
        number: file.number,
        lacks_arrays: file.is_narrowed(source),
    };
    Ok(Plan {
        results: results.iter().map(describe).collect(),
        indexes: made,
        taken_over: indexes.by_name.keys().map(|&name| name.into()).collect(),
        listed,
        needed: HashSet::new(),
        conversions: Vec::new(),
        write_results: Box::new(move |tree, progress| {
            write::write(&results, source, tree, progress)
        }),
    })
}
