//! What a layout needs in order to compare original files with an archive.

use std::path::PathBuf;

use crate::error::Result;
use crate::series::Step;

/// Measures originals against an archive. Files go by their stored names.
pub trait Judge {
    /// Where the original of a file is, if it is among the inputs.
    fn original_of(&self, name: &str) -> Option<PathBuf>;

    /// Measures a `step`, read from the original of `name`, against the `track`.
    fn measure(&mut self, name: &str, track: usize, step: &Step) -> Result<()>;

    /// Notes that the original is not the file that was stored.
    fn note_difference(&mut self, name: &str, difference: String);

    /// Notes that some of the original's steps are outside the range asked for.
    fn note_unread_steps(&mut self, name: &str);
}
