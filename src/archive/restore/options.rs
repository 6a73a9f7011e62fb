//! What a caller can choose about restoring.

use std::sync::Arc;

use crate::choice::choice;
use crate::layouts::Encoding;
use crate::series::StepRange;

choice! {
    /// How steps are laid out in files.
    pub enum Layout {
        /// As they were.
        Original = "original",
        /// One file per step, which ParaView can animate, even where one file held them all.
        Series = "series",
    }
    default = Original
}

/// What to restore. Start from the default, which is everything, and set what you need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// The steps to write.
    pub steps: StepRange,
    /// The point and cell arrays to write; all if empty. Field data is always written.
    pub fields: Vec<String>,
    /// Only the files that this track is in.
    pub track: Option<String>,
    /// Only these files and folders, by their [stored paths](crate::Archive::paths); all if empty.
    /// An index brings the files that it lists.
    pub only: Vec<String>,
    /// How to lay the steps out.
    pub layout: Layout,
    /// How to write the arrays of XML files.
    pub encoding: Encoding,
    /// Leave out what is damaged instead of failing. Open the archive with `salvage` too.
    pub salvage: bool,
    /// Replace files that exist, except by ones that hold less than the originals did.
    pub overwrite: bool,
    /// Told the number of files written and the number in all.
    pub observer: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}
