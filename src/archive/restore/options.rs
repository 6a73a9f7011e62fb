//! What a caller can choose about restoring.

use crate::series::StepRange;

/// How steps are laid out in files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// As they were.
    #[default]
    Original,
    /// One file per step, which ParaView can animate, even where one file held them all.
    Series,
}

#[derive(Clone, Default)]
pub struct RestoreOptions {
    pub steps: StepRange,
    /// The point and cell arrays to write; all if empty. Field data is always written.
    pub fields: Vec<String>,
    /// Only the files that this track is in.
    pub track: Option<String>,
    pub layout: Layout,
    /// Leave out what is damaged instead of failing. Open the archive with `salvage` too.
    pub salvage: bool,
    /// Replace files that exist, except by ones that hold less than the originals did.
    pub overwrite: bool,
    /// Told the number of files written and the number in all.
    pub observer: Option<std::sync::Arc<dyn Fn(usize, usize) + Send + Sync>>,
}
