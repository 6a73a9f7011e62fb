//! What a layout needs in order to compare original files with an archive.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::series::pieces::Cut;
use crate::series::{Array, FieldKey, Places, Step};

/// A step or a piece of one, as read from the original of the file `name`.
pub struct Original<'a> {
    pub name: &'a str,
    pub step: &'a Step,
    /// Where it is in its track, unless it is all of that.
    pub cut: Option<&'a Cut>,
}

/// Some values of an array, as the original of the file `name` has them.
pub struct Excerpt<'a> {
    pub name: &'a str,
    /// Where they are in the array.
    pub places: Places,
    pub values: Array,
}

/// An array as the archive has it, and what the originals have of it.
pub struct Sample<'a> {
    pub track: usize,
    pub number: i64,
    /// None for the mesh's points.
    pub key: Option<&'a FieldKey>,
    pub decoded: Arc<Array>,
    pub excerpts: Vec<Excerpt<'a>>,
}

/// Measures originals against an archive. Files go by their stored names.
pub trait Judge {
    /// Where the original of a file is, if it is among the inputs.
    fn original_of(&self, name: &str) -> Option<PathBuf>;

    /// Says which steps of which tracks will be measured next, so that each is decoded once.
    fn expect(&mut self, steps: &BTreeSet<(usize, i64)>);

    /// Measures the `originals` of one step against the `track`. `joined` is what they make together.
    fn measure(
        &mut self,
        track: usize,
        originals: &[Original],
        joined: Option<&Step>,
    ) -> Result<()>;

    fn measure_samples(&mut self, samples: &[Sample]) -> Result<()>;

    /// Notes that the original is the stored file in all but the values that are measured.
    fn note_likeness(&mut self, name: &str);

    /// Notes that the archive lacks some of the original's steps.
    fn note_missing_steps(&mut self, name: &str);

    /// Notes that the original is not the file that was stored.
    fn note_difference(&mut self, name: &str, difference: String);

    /// Notes that some of the original's steps are outside the range asked for.
    fn note_unread_steps(&mut self, name: &str);
}
