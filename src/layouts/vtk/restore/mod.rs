//! Plans and writes the VTK files of an archive.

mod collections;
mod indexes;

mod results;
mod rewrite;
mod write;

use indexes::Indexes;
use results::Planned;

use super::record::VtkRecord;
use crate::error::Result;
use crate::layouts::restoring::{Plan, PlannedFile, Source};

/// The files of `record` that were asked for.
pub fn plan<'a>(record: &'a VtkRecord, source: &'a dyn Source) -> Result<Plan<'a>> {
    let indexes = Indexes::load(record, source)?;
    let results = results::stored(record, source, &indexes);
    with_indexes(results, &indexes, source)
}

/// A file for each step of `tracks`, which never had any.
pub fn plan_fresh_files<'a>(tracks: &[usize], source: &'a dyn Source) -> Result<Plan<'a>> {
    with_indexes(results::fresh(tracks, source)?, &Indexes::default(), source)
}

fn with_indexes<'a>(
    results: Vec<Planned<'a>>,
    indexes: &Indexes,
    source: &'a dyn Source,
) -> Result<Plan<'a>> {
    let mut made = rewrite::rewrite(indexes, &results, source)?;
    made.extend(collections::for_loose_series(&results, indexes, source));
    let describe = |file: &Planned| PlannedFile {
        name: file.name.clone(),
        number: file.number,
        lacks_arrays: file.is_narrowed(source),
    };
    Ok(Plan {
        results: results.iter().map(describe).collect(),
        indexes: made,
        taken_over: indexes.by_name.keys().map(|&name| name.into()).collect(),
        write_results: Box::new(move |tree, progress| {
            write::write(&results, source, tree, progress)
        }),
    })
}
