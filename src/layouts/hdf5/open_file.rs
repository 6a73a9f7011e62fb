//! Finds the groups and datasets of an HDF5 file.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hdf5_pure::{AttrValue, Group};

use super::dataset::{Container, Dataset, open};
use crate::disk::Input;
use crate::error::{Context, Result, error};
use crate::limits::MAX_DEPTH;

/// A group's members, until they are asked for. Looking each up by its path would take as long as
/// listing them all.
#[derive(Default)]
struct Listing {
    groups: HashMap<String, Group>,
    datasets: HashMap<String, hdf5_pure::Dataset>,
}

pub struct OpenFile {
    pub container: Arc<Container>,
    file: hdf5_pure::File,
    datasets: HashMap<String, Arc<Dataset>>,
    /// By their groups' paths, which start with no slash.
    listings: HashMap<String, Listing>,
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

impl Listing {
    fn of(group: &Group) -> Self {
        Self {
            groups: group.iter_groups().into_iter().flatten().collect(),
            datasets: group.iter_datasets().into_iter().flatten().collect(),
        }
    }
}

impl OpenFile {
    pub fn open(path: &Path) -> Result<Self> {
        let stamp = Input::open(path)?.stamp().clone();
        let file = open(path)?;
        Ok(Self {
            container: Arc::new(Container {
                path: path.into(),
                stamp,
            }),
            datasets: HashMap::new(),
            listings: HashMap::from([(String::new(), Listing::of(&file.root()))]),
            file,
        })
    }

    /// None of a group that is not there.
    pub fn attributes(&self, group: &str) -> HashMap<String, AttrValue> {
        let attributes = self.file.group(group).and_then(|group| group.attrs());
        attributes.unwrap_or_default()
    }

    pub fn groups_in(&self, group: &str) -> Vec<String> {
        let names = self.file.group(group).and_then(|group| group.groups());
        names.unwrap_or_default()
    }

    pub fn datasets_in(&self, group: &str) -> Vec<String> {
        let names = self.file.group(group).and_then(|group| group.datasets());
        names.unwrap_or_default()
    }

    fn listing(&mut self, group: &str) -> &mut Listing {
        let listing = (!self.listings.contains_key(group)).then(|| {
            let (parent, name) = split(group);
            let found = self.listing(parent).groups.remove(name);
            found.as_ref().map(Listing::of).unwrap_or_default()
        });
        self.listings
            .entry(group.into())
            .or_insert_with(|| listing.unwrap_or_default())
    }

    /// A link is in no listing.
    fn handle(&mut self, path: &str) -> Result<hdf5_pure::Dataset> {
        let (group, name) = split(path);
        let is_shallow = path.split('/').count() <= MAX_DEPTH;
        let listed = is_shallow.then(|| self.listing(group).datasets.remove(name));
        let looked_up = || {
            self.file
                .dataset(path)
                .map_err(|cause| error!(Input, "{cause}"))
        };
        listed.flatten().map_or_else(looked_up, Ok)
    }

    /// A dataset, with its attributes.
    pub fn described(&mut self, path: &str) -> Result<(Arc<Dataset>, HashMap<String, AttrValue>)> {
        let path = path.trim_start_matches('/');
        let handle = self.handle(path).within(|| format!("dataset {path}"))?;
        Ok((
            self.remember(path, &handle)?,
            handle.attrs().unwrap_or_default(),
        ))
    }

    fn remember(&mut self, path: &str, handle: &hdf5_pure::Dataset) -> Result<Arc<Dataset>> {
        let dataset = Dataset::new(self.container.clone(), path, handle);
        let dataset = Arc::new(dataset.within(|| format!("dataset {path}"))?);
        self.datasets.insert(path.into(), dataset.clone());
        Ok(dataset)
    }

    pub fn dataset(&mut self, path: &str) -> Result<Arc<Dataset>> {
        let path = path.trim_start_matches('/');
        if let Some(known) = self.datasets.get(path) {
            return Ok(known.clone());
        }
        let handle = self.handle(path).within(|| format!("dataset {path}"))?;
        self.remember(path, &handle)
    }
}
