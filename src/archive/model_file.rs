//! Archives that hold one network: an anatomy, or the FFR model.

use std::path::Path;

use bincode::{Decode, Encode};

use super::manifest::Contents;
use super::store::Store;
use crate::container::Reader;
use crate::disk::Input;
use crate::error::{Context, Error, Result, error};
use crate::net::StoredNetwork;
use crate::record;

/// What an `.nrf` file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchiveKind {
    Results,
    Anatomy,
    Ffr,
}

impl ArchiveKind {
    pub(super) fn of(contents: &Contents) -> Self {
        match contents {
            Contents::Results(_) => Self::Results,
            Contents::Anatomy(..) => Self::Anatomy,
            Contents::Ffr(..) => Self::Ffr,
        }
    }

    pub(super) fn instead_of(self, wanted: Self) -> Error {
        let describe =
            |kind: Self| ["simulation results", "an anatomy", "an FFR model"][kind as usize];
        error!(
            Usage,
            "it holds {}, not {}",
            describe(self),
            describe(wanted)
        )
    }
}

/// Works around damage, which whatever opens the file next will report.
pub fn kind_of(path: &Path) -> Result<ArchiveKind> {
    let kind = || {
        Ok::<_, Error>(ArchiveKind::of(&Contents::read(&Reader::open(
            Input::open(path)?,
            true,
        )?)?))
    };
    kind().in_file(path)
}

/// Claims its path before the long work of training starts.
pub struct ModelFile(Store);

impl ModelFile {
    pub fn create(path: &Path, overwrite: bool, inputs: &[&Path]) -> Result<Self> {
        Store::create(path, overwrite, inputs).map(Self)
    }

    pub fn write(
        self,
        kind: ArchiveKind,
        network: StoredNetwork,
        details: &impl Encode,
    ) -> Result<()> {
        let contents = if kind == ArchiveKind::Anatomy {
            Contents::Anatomy
        } else {
            Contents::Ffr
        };
        self.0.finish(
            &contents(network, record::to_bytes(details)),
            |_| Ok(()),
            || Ok(()),
        )
    }

    /// The network, the details, and the size of the file. All that it holds carries parity, so
    /// `salvage` can mend it.
    pub fn read<T: Decode<()>>(
        input: Input,
        kind: ArchiveKind,
        salvage: bool,
    ) -> Result<(StoredNetwork, T, u64)> {
        let reader = Reader::open(input, salvage)?;
        let contents = Contents::read(&reader)?;
        match (ArchiveKind::of(&contents), contents) {
            (found, Contents::Anatomy(network, details) | Contents::Ffr(network, details))
                if found == kind =>
            {
                Ok((network, record::from_bytes(&details)?, reader.file_bytes()))
            }
            (found, _) => Err(found.instead_of(kind)),
        }
    }
}
