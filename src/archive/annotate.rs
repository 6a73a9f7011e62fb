//! Changes what an archive says of its run. Its sections are copied as they are.

use std::path::Path;

use super::read::{OpenOptions, Stored};
use super::store::Store;
use crate::cancel::Cancel;
use crate::error::{Context, Result, ensure};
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
    let mut manifest = stored.manifest.clone();
    for &fact in &options.unset {
        manifest.description.forget(fact);
    }
    let description = options.description.over(&manifest.description);
    description.validate()?;
    if description == stored.manifest.description {
        return Ok(description);
    }
    manifest.description = description.clone();
    // Version 1 spells them differently.
    let layouts = stored.layouts.iter();
    manifest.layouts = layouts.map(|files| files.to_record()).collect();

    // A link stays one, and leads to the new file.
    let file = path.canonicalize().in_file(path)?;
    let metadata = file.metadata().in_file(path)?;
    ensure!(
        !metadata.permissions().readonly(),
        Io,
        "{}: it is read-only",
        path.display()
    );
    let mut store = Store::create(&file, true, None::<&Path>)?;
    store.copy_ownership(&metadata)?;
    for section in stored.reader.contents() {
        options.cancel.check()?;
        let (kind, payload) = section.in_file(path)?;
        store.put_section(kind, &payload)?;
    }
    let opens = |written: &Path| Stored::open(written, &OpenOptions::default()).map(drop);
    let is_still_wanted = || {
        options.cancel.check()?;
        stored.reader.stamp().ensure_unchanged()
    };
    store.finish(&Contents::Results(manifest), opens, is_still_wanted)?;
    Ok(description)
}
