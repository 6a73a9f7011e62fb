//! Copies an archive's sections into another, as they are.

use std::collections::HashMap;

use super::read::Stored;
use super::store::Store;
use crate::error::Result;
use crate::format::{Blob, Kind, Run};

pub struct Copier<'a> {
    source: &'a Stored,
    /// Where each blob went. Fields share their coordinate networks.
    copies: HashMap<Blob, Blob>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Stored) -> Self {
        Self {
            source,
            copies: HashMap::new(),
        }
    }

    /// Makes a `blob` of the source one of the `store`.
    pub fn blob(&mut self, store: &mut Store, blob: &mut Blob, kind: Kind) -> Result<()> {
        if !self.copies.contains_key(blob) {
            self.source.cancel.check()?;
            let copy = store.put(kind, blob.read(&self.source.reader, kind)?)?;
            self.copies.insert(blob.clone(), copy);
        }
        *blob = self.copies[blob].clone();
        Ok(())
    }

    /// The same for all that a `run` needs.
    pub fn run(&mut self, store: &mut Store, run: &mut Run) -> Result<()> {
        let mut blobs = run.blobs_mut().into_iter();
        blobs.try_for_each(|(blob, kind)| self.blob(store, blob, kind))
    }
}
