//! The layouts that this release knows.

use super::reading::Layout;
use super::stored::{Files, Merging};
use super::vtk::Vtk;
use super::{ensight, hdf5, openfoam};
use crate::error::Result;
use crate::format::{LayoutRecord, Version};

/// No two claim one file.
pub const LAYOUTS: &[&dyn Layout] = &[&Vtk, &hdf5::LAYOUT, &ensight::LAYOUT, &openfoam::LAYOUT];

fn layout_of(kind: &str) -> Result<&'static dyn Layout> {
    let found = LAYOUTS.iter().find(|layout| layout.kind() == kind).copied();
    found.ok_or_else(|| Version::too_new(format_args!("files in the layout {kind:?}")))
}

pub fn read_record(stored: &LayoutRecord, version: Version) -> Result<Box<dyn Files>> {
    layout_of(&stored.kind)?.read_record(&stored.record, version)
}

/// Adds a part's files to the `merged` record of their kind. Returns whether any was new.
pub fn merge_into(
    merged: &mut Vec<Box<dyn Files>>,
    part: &dyn Files,
    merging: &Merging,
) -> Result<bool> {
    let known = merged.iter().position(|files| files.kind() == part.kind());
    let index = known.unwrap_or(merged.len());
    if known.is_none() {
        merged.push(layout_of(part.kind())?.empty_record());
    }
    merged[index].merge(part, merging)
}
