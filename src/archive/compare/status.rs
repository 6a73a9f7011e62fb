//! What an archive has of one file.

use serde::Serialize;

/// What an archive has of one file, from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case", tag = "status", content = "reason")]
#[non_exhaustive]
pub enum FileStatus {
    /// Every value is the same.
    Exact,
    /// Every value is within its bound.
    Bounded,
    /// It was not checked, wholly or in part, because the caller said so.
    Excluded,
    /// A field was stored with no bound, and differs.
    Unbounded,
    /// It is no result, and was not attached.
    LeftOut,
    /// It is a result that the archive lacks, wholly or in part.
    NotInArchive,
    /// It is not the file that was stored, for this reason.
    Differs(String),
}

impl FileStatus {
    /// Whether deleting the file loses only what the caller has agreed to lose.
    pub fn is_safe(&self) -> bool {
        *self <= Self::Excluded
    }
}
