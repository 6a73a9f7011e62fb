//! What a layout needs in order to write its files again.

use std::collections::HashSet;
use std::sync::Arc;

use super::encoding::Encoding;
use crate::disk::OutputTree;
use crate::error::Result;
use crate::format::StepRecord;
use crate::series::{Array, FieldKey, Mesh, StepRange};

#[derive(Clone, Copy)]
pub struct Request {
    pub steps: StepRange,
    /// Only the files that this track is in.
    pub track: Option<usize>,
    /// A file for each step, even where one file held them all.
    pub splits_steps: bool,
    pub encoding: Encoding,
    /// Whether every step, field and track was asked for, of the paths that are chosen.
    pub is_whole: bool,
}

/// One field of one track at one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ArrayName<'a> {
    pub track: usize,
    pub key: &'a FieldKey,
    pub number: i64,
}

/// A file that the archive holds byte for byte.
#[derive(Clone, Copy)]
pub struct StoredFile<'a> {
    pub name: &'a str,
    /// Whether it is an index all of whose files were there.
    pub is_tidy_index: bool,
    pub is_intact: bool,
}

/// Where a path leads that has a symbolic link in it.
pub struct Linked {
    pub name: String,
    /// Whether the path will lead there among the restored files too. It will not if a link is
    /// left out, or leads to the originals.
    pub will_resolve: bool,
}

/// Reads what was announced without decoding anything twice, and the rest too if it must.
pub trait Pass: Sync {
    /// How many steps to read at once.
    fn batch_steps(&self) -> usize;

    /// With its cells spelled as its files spelled them.
    fn mesh(&self, track: usize, number: i64) -> Result<Arc<Mesh>>;

    /// Decodes arrays side by side.
    fn read(&self, arrays: &[ArrayName]) -> Result<Vec<Arc<Array>>>;
}

/// An archive, narrowed to what was asked for and is not damaged.
pub trait Source: Sync {
    fn request(&self) -> Request;

    fn track_count(&self) -> usize;

    fn series(&self, track: usize) -> &str;

    fn steps(&self, track: usize) -> &[StepRecord];

    /// The fields that the track has intact at a step, wanted or not.
    fn keys(&self, track: usize, number: i64) -> Vec<&FieldKey>;

    fn has_mesh(&self, track: usize, number: i64) -> bool;

    fn has_lost_fields(&self, track: usize, number: i64) -> bool;

    /// Whether the array is there, and its field is wanted.
    fn offers(&self, array: ArrayName) -> bool;

    /// How many steps of the fields of these `arrays` to read at once.
    fn batch_steps(&self, arrays: &[ArrayName]) -> Result<usize>;

    /// Starts a pass that will read each of these `arrays`, and each track's mesh at these `steps`,
    /// as often as they are listed.
    fn pass(&self, arrays: &[ArrayName], steps: &[(usize, i64)]) -> Result<Box<dyn Pass + '_>>;

    /// Whether the file `name` is among the paths that were asked for.
    fn is_chosen(&self, name: &str) -> bool;

    /// What `name` stands for, if a stored link lies on its way.
    fn past_links(&self, name: &str) -> Option<Linked>;

    fn stored_files(&self) -> Vec<StoredFile<'_>>;

    /// The bytes of the stored file at `index`.
    fn read_stored(&self, index: usize) -> Result<Vec<u8>>;
}

/// What a file has less of than it would for the whole run.
#[derive(Clone, Copy, PartialEq)]
pub enum Narrowing {
    Nothing,
    Files,
    Arrays,
}

/// A file of results that will be written.
pub struct PlannedFile {
    pub name: String,
    /// A step that it has.
    pub number: i64,
    pub lacks_arrays: bool,
}

/// A small file, such as an index, that is ready to write.
pub struct MadeFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub narrowing: Narrowing,
    /// Whether it stands for no stored file, so that a restore can do without it.
    pub is_new: bool,
}

/// Tracks that are to come back as a series of VTK files.
#[derive(Clone)]
pub struct Conversion<'a> {
    /// A chosen path that they stand for. Empty if they never had files.
    pub stored_name: &'a str,
    pub tracks: Vec<usize>,
}

/// Writes the planned results, and reports each batch of them by its size.
pub type WriteResults<'a> = Box<dyn Fn(&OutputTree, &mut dyn FnMut(usize)) -> Result<()> + 'a>;

pub struct Plan<'a> {
    pub results: Vec<PlannedFile>,
    pub write_results: WriteResults<'a>,
    /// Each comes after all that it lists.
    pub indexes: Vec<MadeFile>,
    /// The stored files that the layout writes itself, or leaves out.
    pub taken_over: HashSet<String>,
    /// The files that the chosen indexes list, directly or not.
    pub listed: HashSet<String>,
    /// The stored files that the results are of no use without, whatever else was asked for.
    pub needed: HashSet<String>,
    pub conversions: Vec<Conversion<'a>>,
}
