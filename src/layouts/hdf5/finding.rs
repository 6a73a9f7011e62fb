//! Finds the lanes among the inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::bundle::Bundle;
use super::lane::Lane;
use super::open_file::OpenFile;
use super::{dolfin, parties, vtkhdf, xdmf};
use crate::disk::{Found, Inventory, Root};
use crate::error::{Context, Error, Result, ensure, error};
use crate::layouts::reading::Claim;
use crate::layouts::templates::{CaseReader, Cases, files_with_extension};

/// A system lets a process have only so many files open.
const MOST_OPEN_FILES: usize = 32;

/// Opens the HDF5 files that lanes refer to, and takes what is worth a warning.
pub struct Library<'a> {
    inventory: &'a mut Inventory,
    /// The one that was used last comes last.
    open: Vec<OpenFile>,
    asked_for: BTreeSet<PathBuf>,
    /// For each file, the first thing in it that was passed over.
    omissions: BTreeMap<PathBuf, Error>,
}

impl<'a> Library<'a> {
    pub fn new(inventory: &'a mut Inventory) -> Self {
        Self {
            inventory,
            open: Vec::new(),
            asked_for: BTreeSet::new(),
            omissions: BTreeMap::new(),
        }
    }

    /// The file becomes one of the inputs.
    pub fn open(&mut self, path: &Path) -> Result<&mut OpenFile> {
        let path = self.inventory.past_links(path);
        let file = match self
            .open
            .iter()
            .rposition(|file| file.container.path == path)
        {
            Some(index) => self.open.remove(index),
            None => {
                ensure!(path.exists(), Input, "{} is missing", path.display());
                let is_input = matches!(self.inventory.add(&path), Some(Found::File(_)));
                ensure!(
                    is_input,
                    Input,
                    "{} is excluded, or is no file",
                    path.display()
                );
                self.asked_for.insert(path.clone());
                OpenFile::open(&path).in_file(&path)?
            }
        };
        if self.open.len() >= MOST_OPEN_FILES {
            self.open.remove(0);
        }
        Ok(self.open.push_mut(file))
    }

    /// Notes what went wrong with a part of the file `origin`, which the rest can do without.
    pub fn pass_over<T>(&mut self, origin: &Path, part: Result<T>) -> Option<T> {
        if let Err(cause) = &part {
            self.omissions
                .entry(origin.into())
                .or_insert_with(|| cause.clone());
        }
        part.ok()
    }

    /// The same for all of its `parts`. Fails if none is left.
    pub fn all_but_omissions<T>(&mut self, origin: &Path, parts: Vec<Result<T>>) -> Result<Vec<T>> {
        if let Some(Err(cause)) = parts.first().filter(|_| parts.iter().all(Result::is_err)) {
            return Err(cause.clone());
        }
        Ok(parts
            .into_iter()
            .filter_map(|part| self.pass_over(origin, part))
            .collect())
    }
}

fn lanes_of_bare(path: &Path, library: &mut Library) -> Result<Vec<Lane>> {
    let lanes = match library
        .open(path)?
        .groups_in("/")
        .iter()
        .any(|name| name == vtkhdf::ROOT)
    {
        true => vtkhdf::lanes(path, library),
        false => dolfin::lanes(path, library),
    };
    lanes.in_file(path)
}

fn containers_of(lanes: &[Lane]) -> BTreeSet<PathBuf> {
    let datasets = lanes
        .iter()
        .flat_map(|lane| &lane.moments)
        .flat_map(|moment| moment.datasets());
    let paths: BTreeSet<_> = datasets.map(|dataset| &dataset.container.path).collect();
    paths.into_iter().cloned().collect()
}

pub fn find(inventory: &mut Inventory, cases: &mut Cases) {
    let indexes = files_with_extension(inventory, &["xdmf", "xmf"]);
    let bare = files_with_extension(inventory, &["h5", "hdf5", "hdf", "vtkhdf"]);
    let mut library = Library::new(inventory);
    let mut lanes = Vec::new();
    let mut refusals = Vec::new();
    let mut take = |path: &PathBuf, found: Result<Vec<Lane>>, lanes: &mut Vec<Lane>| match found {
        Ok(found) if found.is_empty() => refusals.push((
            path.clone(),
            error!(Input, "it holds no mesh").in_file(path),
        )),
        Ok(found) => lanes.extend(found),
        Err(cause) => refusals.push((path.clone(), cause)),
    };
    for path in &indexes {
        take(
            path,
            xdmf::lanes(path, &mut library).in_file(path),
            &mut lanes,
        );
    }
    let listed = std::mem::take(&mut library.asked_for);
    let described = containers_of(&lanes);
    for path in bare.iter().filter(|path| !described.contains(*path)) {
        take(path, lanes_of_bare(path, &mut library), &mut lanes);
    }
    let omissions = library.omissions;

    let root = Root::of(inventory);
    for (path, cause) in omissions {
        if refusals.iter().all(|(refused, _)| *refused != path) {
            cases.warnings.push(format!(
                "{}; it is stored byte for byte",
                cause.in_file(&path)
            ));
        }
    }
    for (path, cause) in refusals {
        // Its index has said what is wrong.
        let is_explained = listed.contains(&path);
        let claim = if is_explained {
            Claim::Index { is_tidy: false }
        } else {
            Claim::Unreadable(cause)
        };
        cases.claims.insert(root.name_of(&path), claim);
    }
    for parties in parties::cases(lanes, &root) {
        let bundle = Bundle::new(&root, parties);
        let claim = |name| (name, Claim::Index { is_tidy: false });
        cases
            .claims
            .extend(bundle.companions().into_iter().map(claim));
        cases.add(bundle);
    }
}
