//! What a layout does to turn files into steps.

use std::collections::{BTreeMap, BTreeSet};

use super::resuming::{Resumption, SavedSeries};
use super::stored::Files;
use crate::disk::{Inventory, Stamp};
use crate::error::{Error, Result};
use crate::format::Version;
use crate::series::{Description, Step, StepRange};

/// One way of laying results out in files.
pub trait Layout: Sync {
    /// Its name in archives, which never changes.
    fn kind(&self) -> &'static str;

    /// Finds its series among the files, and adds to `inventory` any that those refer to.
    fn find(&self, inventory: &mut Inventory) -> Result<Box<dyn Finding>>;

    /// A record of no files, for a merge to add to.
    fn empty_record(&self) -> Box<dyn Files>;

    /// Reads what [`Files::to_bytes`] wrote.
    fn read_record(&self, bytes: &[u8], version: Version) -> Result<Box<dyn Files>>;
}

/// What a layout takes a file for.
#[derive(Clone, Debug)]
pub enum Claim {
    /// It holds steps, or a part of one.
    Result,
    /// It lists other files, and is stored byte for byte. A tidy one lists none that is missing.
    Index { is_tidy: bool },
    /// It is named like one of the layout's files, but cannot be read as that.
    Unreadable(Error),
    /// It is a result in a format that is not supported.
    Unsupported(Error),
}

/// A first look at one series.
pub struct Survey {
    pub series: String,
    /// The steps that will be read.
    pub numbers: Vec<i64>,
    /// Those of the first step that can be read, if any can.
    pub field_names: Option<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct ReadRequest {
    pub steps: StepRange,
    /// Whether [`Origin::last`] is needed, which may cost a read.
    pub needs_last: bool,
    /// About how many bytes of steps may be held at once.
    pub memory: usize,
}

/// What a layout knows about a step besides its data.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// The number of the series' last step, where it is known.
    pub last: Option<i64>,
    /// An image's integers are measurements, and may be bounded.
    pub is_image: bool,
    /// Whether the same step of a volume is to follow, which it should be coded with.
    pub is_patch: bool,
    /// Its values will be printed with this many significant digits, which the bound must allow for.
    pub digits: Option<usize>,
}

/// Takes steps, in ascending order within each series.
pub trait StepSink {
    /// Returns the track of each step. `saved_steps` is how many of the surveyed steps they are.
    fn push(&mut self, steps: Vec<(Origin, Step)>, saved_steps: usize) -> Result<Vec<usize>>;

    fn has_series(&self, _name: &str) -> bool {
        false
    }

    /// Stores some bytes as an attachment, unless it has one of that name already.
    fn keep(&mut self, _name: &str, _bytes: Vec<u8>) -> Result<()> {
        Ok(())
    }

    /// Says that the series so far get no more steps.
    fn end_series(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the series that follow need not be read.
    fn has_enough(&self) -> bool {
        false
    }
}

/// What some files say of the results in a folder.
pub struct Statement {
    pub folder: String,
    pub description: Description,
}

pub enum Reading {
    Done {
        files: Box<dyn Files>,
        /// Of every file that was read.
        stamps: Vec<Stamp>,
        /// The results that turned out not to be readable, and why not.
        unreadable: BTreeMap<String, Error>,
    },
    /// A file turned out to be damaged after some of its steps were pushed. It is now claimed as
    /// unreadable, and all that was pushed must be thrown away.
    StartAgain,
}

/// What one layout found among the inputs. Files go by their names from the inputs' root.
pub trait Finding: Send + Sync {
    fn claims(&self) -> &BTreeMap<String, Claim>;

    fn warnings(&self) -> &[String];

    fn statements(&self) -> &[Statement] {
        &[]
    }

    fn survey(&self, steps: StepRange) -> Vec<Survey>;

    /// Looks through every step for `wanted` fields, until it has them all. Returns all that it saw.
    fn search_fields(&self, steps: StepRange, wanted: &BTreeSet<String>) -> BTreeSet<String>;

    /// Those of the results `names` that have nothing of `steps`.
    fn outside(&self, steps: StepRange, names: &BTreeSet<String>) -> BTreeSet<String>;

    fn saved(&self) -> Vec<SavedSeries>;

    /// Narrows what it will read. There is one of `resumptions` for each series that is [saved](Self::saved).
    fn resume(&mut self, resumptions: Vec<Resumption>);

    fn read(&mut self, request: ReadRequest, sink: &mut dyn StepSink) -> Result<Reading>;
}
