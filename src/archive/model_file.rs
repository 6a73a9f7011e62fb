//! Archives that hold one network: an anatomy, or the FFR model.

use std::path::Path;

use super::kind::ArchiveKind;
use super::store::Store;
use super::summary::Bytes;
use crate::codec::StoredNetwork;
use crate::disk::Input;
use crate::error::Result;
use crate::format::record::{self, Record};
use crate::format::{Contents, Reader};

/// Claims its path before the long work of training starts.
pub struct ModelFile(Store);

pub struct StoredModel<T> {
    pub network: StoredNetwork,
    pub details: T,
    pub format_version: u32,
    file_bytes: u64,
}

impl<T> StoredModel<T> {
    pub fn bytes(&self) -> Bytes {
        Bytes {
            total: self.file_bytes,
            fields: self.file_bytes,
            weights: record::to_bytes(&self.network).len() as u64,
            ..Bytes::default()
        }
    }
}

impl ModelFile {
    pub fn create(path: &Path, overwrite: bool, inputs: &[&Path]) -> Result<Self> {
        Store::create(path, overwrite, inputs).map(Self)
    }

    pub fn write(
        self,
        kind: ArchiveKind,
        network: StoredNetwork,
        details: &impl Record,
    ) -> Result<()> {
        let details = record::to_bytes(details);
        let contents = match kind {
            ArchiveKind::Anatomy => Contents::Anatomy(network, details),
            _ => Contents::Ffr(network, details),
        };
        self.0.finish(&contents, |_| Ok(()), || Ok(()))
    }

    /// All that the file holds carries parity, so `salvage` can mend it.
    pub fn read<T: Record>(
        input: Input,
        kind: ArchiveKind,
        salvage: bool,
    ) -> Result<StoredModel<T>> {
        let mut reader = Reader::open(input, salvage)?;
        let contents = Contents::load(&mut reader)?;
        let found = ArchiveKind::of(&contents);
        match contents {
            Contents::Anatomy(network, details) | Contents::Ffr(network, details)
                if found == kind =>
            {
                Ok(StoredModel {
                    network,
                    details: record::from_bytes(&details, reader.version())?,
                    format_version: reader.version().number(),
                    file_bytes: reader.file_bytes(),
                })
            }
            _ => Err(found.instead_of(kind)),
        }
    }
}
