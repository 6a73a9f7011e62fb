//! Sorts the VTK files among the inputs into series and indexes (`docs/folders.md`).

mod adoption;
mod bounds;
mod counter;
mod evidence;
mod families;
mod gathering;
mod hints;
mod index_set;
mod lanes;
mod ranks;
mod sequels;
mod table;
mod tiling;
mod timed;
mod warnings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use evidence::{Change, Evidence};
use index_set::IndexSet;
use tiling::Fit;
use warnings::{Fault, Warnings};

use super::format::FileKind;
use super::timeline::Series;
use crate::disk::{Inventory, Root};
use crate::error::{Result, error};
use crate::layouts::reading::Claim;

pub struct Catalog {
    pub series: Vec<Series>,
    pub claims: BTreeMap<String, Claim>,
    pub warnings: Vec<String>,
    /// The indexes that list files which are not there, by name and by path.
    stale_indexes: Vec<(String, PathBuf)>,
}

fn claim(path: &Path, inventory: &Inventory, indexes: &IndexSet) -> Option<Claim> {
    match FileKind::of(path) {
        FileKind::Xml | FileKind::Legacy => Some(Claim::Result),
        // Pictures in a folder are screenshots. Only one that is named is data.
        FileKind::Png => inventory.named.contains(path).then_some(Claim::Result),
        FileKind::TimeIndex | FileKind::PartIndex => Some(match indexes.unreadable.get(path) {
            Some(cause) => Claim::Unreadable(cause.clone()),
            None => Claim::Index {
                is_tidy: indexes.usable.get(path)?.fault.is_none(),
            },
        }),
        // Its index is not whole without it, so it is stored in the same way.
        FileKind::Table if indexes.tables.contains(path) => Some(Claim::Index { is_tidy: false }),
        kind @ (FileKind::Table | FileKind::Unsupported(_)) => {
            Some(Claim::Unsupported(kind.refusal().in_file(path)))
        }
        FileKind::Other => None,
    }
}

impl Catalog {
    /// Reads the indexes, and a few results whose names are in doubt. The files that the indexes list
    /// are added to `inventory`.
    pub fn new(inventory: &mut Inventory) -> Result<Self> {
        let indexes = IndexSet::load(inventory)?;
        let root = Root::of(inventory);
        let claimed = |path: &Path| Some((root.name_of(path), claim(path, inventory, &indexes)?));
        let mut claims: BTreeMap<_, _> =
            inventory.files().filter_map(|path| claimed(path)).collect();

        let mut warnings = Warnings::default();
        let results = claims
            .iter()
            .filter(|(_, claim)| matches!(claim, Claim::Result));
        let results = results.map(|(name, _)| name.clone()).collect();
        let series = gathering::gather(results, &root, &indexes, &mut warnings);
        for (path, index) in &indexes.usable {
            match &index.fault {
                // Then it is why there is nothing to compress.
                Some((_, message)) if series.is_empty() => {
                    let cause = error!(Input, "{message}").in_file(path);
                    claims.insert(root.name_of(path), Claim::Unreadable(cause));
                }
                Some((fault, message)) => warnings.add(*fault, path, message),
                None => {}
            }
        }
        let usable = indexes.usable.iter();
        let stale = usable.filter(|(_, index)| matches!(index.fault, Some((Fault::Missing, _))));
        Ok(Self {
            stale_indexes: stale
                .map(|(path, _)| (root.name_of(path), path.clone()))
                .collect(),
            series,
            claims,
            warnings: warnings.into_lines(),
        })
    }

    /// In a folder that is emptied as it fills, it is no fault for an index to list what is gone.
    pub fn expect_deletions(&mut self) {
        for (name, path) in &self.stale_indexes {
            self.claims
                .insert(name.clone(), Claim::Index { is_tidy: false });
            let start = format!("{}: ", path.display());
            self.warnings.retain(|warning| !warning.starts_with(&start));
        }
    }
}

/// Sorts names whose files all compare in ways that only the names decide.
pub fn fuzz_names(names: &[String]) {
    struct Arbitrary;
    impl Evidence for Arbitrary {
        fn compare(&self, [first, next]: [&str; 2]) -> Option<Change> {
            use evidence::{Clock, Likeness};
            let sum: usize = first.bytes().chain(next.bytes()).map(usize::from).sum();
            Some(Change {
                clock: *[Clock::Stands, Clock::Unknown, Clock::Runs].get(sum % 4)?,
                mesh: [Likeness::Apart, Likeness::Remeshed, Likeness::Same][sum % 3],
                keeps_arrays: true,
            })
        }

        fn fit(&self, names: &[&str]) -> Option<Fit> {
            let fits = [Fit::Tiles, Fit::Lone, Fit::Particles, Fit::Separate];
            fits.get(names.concat().len() % 5).copied()
        }
    }
    families::families(names, &Arbitrary);
}
