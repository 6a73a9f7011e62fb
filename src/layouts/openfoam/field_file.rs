//! The file of one field at one time, for one rank or several.

use super::dictionary::{Dictionary, components_of};
use super::file::FoamFile;
use super::scanner::Values;
use crate::error::{Context, Result};

/// What a field has a value for.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Cells,
    Faces,
    Points,
}

pub struct FieldFile {
    pub file: FoamFile,
    /// With its components. None for an object of any other class.
    pub kind: Option<(Site, usize)>,
    /// For each rank, if it is a field.
    pub blocks: Vec<Dictionary>,
}

/// From a class such as `volSymmTensorField`.
fn kind_of(class: &str) -> Option<(Site, usize)> {
    let sites = [
        ("vol", Site::Cells),
        ("surface", Site::Faces),
        ("point", Site::Points),
    ];
    let class = class.trim_end_matches("::Internal").strip_suffix("Field")?;
    sites
        .into_iter()
        .find_map(|(prefix, site)| Some((site, components_of(class.strip_prefix(prefix)?)?)))
}

impl FieldFile {
    pub fn parse(file: FoamFile) -> Result<Self> {
        let kind = kind_of(&file.class);
        let scanners = file.scanners().filter(|_| kind.is_some());
        let blocks: Result<_> = scanners
            .map(|mut scanner| Dictionary::parse(&mut scanner, None, 0))
            .collect();
        Ok(Self {
            blocks: blocks.in_file(&file.path)?,
            kind,
            file,
        })
    }
}

/// Those inside the mesh. A field with no boundary calls them its `value`.
pub fn inner_values(block: &Dictionary) -> Option<&Values> {
    block
        .entry("internalField")
        .or(block.entry("value"))?
        .values
        .as_ref()
}
