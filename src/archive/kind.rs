//! What an `.nrf` file holds.

use crate::error::{Error, error};
use crate::format::Contents;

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

    fn description(self) -> &'static str {
        match self {
            Self::Results => "simulation results",
            Self::Anatomy => "an anatomy",
            Self::Ffr => "an FFR model",
        }
    }

    pub(super) fn instead_of(self, wanted: Self) -> Error {
        error!(
            Usage,
            "it holds {}, not {}",
            self.description(),
            wanted.description()
        )
    }
}

/// Works around damage, which whatever opens the file next will report.
#[cfg(feature = "cli")]
pub fn kind_of(path: &std::path::Path) -> crate::Result<ArchiveKind> {
    use crate::error::Context;

    let input = crate::disk::Input::open(path).in_file(path)?;
    let mut reader = crate::format::Reader::open(input, true).in_file(path)?;
    Ok(ArchiveKind::of(&Contents::load(&mut reader).in_file(path)?))
}
