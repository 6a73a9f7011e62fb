//! Changes what an archive says of its run. Its sections are copied as they are.

use std::path::Path;

use super::read::{OpenOptions, Stored};
use super::store::Store;
use crate::cancel::Cancel;
use crate::error::{Context, Result};
use crate::format::Contents;
use crate::series::{Description, Fact};

/// What to change. Start from the default, and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AnnotateOptions {
    /// Replaces what the archive says. An empty note takes one out.
    pub description: Description,
    /// Is taken out first.
    pub unset: Vec<Fact>,
    /// Stops the work.
    pub cancel: Cancel,
}

/// Changes the archive's description, and returns it. A checked copy takes the file's place, so
/// that no failure can harm it.
pub fn annotate(path: &Path, options: &AnnotateOptions) -> Result<Description> {
    let stored = Stored::open(path, &OpenOptions::default())?;
    let mut manifest = stored.current_manifest();
    for &fact in &options.unset {
        manifest.description.forget(fact);
    }
    let description = options.description.over(&manifest.description);
    description.validate()?;
    if description == stored.manifest.description {
        return Ok(description);
    }
    manifest.description = description.clone();

    let mut store = Store::replacing(&stored.reader)?;
    for section in stored.reader.contents() {
        options.cancel.check()?;
        let (kind, payload) = section.in_file(path)?;
        store.put_section(kind, &payload)?;
    }
    let opens = |written: &Path| Stored::open(written, &OpenOptions::default()).map(drop);
    store.finish(&Contents::Results(manifest), opens, || {
        options.cancel.check()
    })?;
    Ok(description)
}
