//! Whether an archive is intact, and its originals may go.

use serde::Serialize;

use super::compare::{Comparison, FileStatus};
use super::read::Archive;
use super::verify::{Damage, verify_the_rest};
use crate::error::Result;

/// All that `nrf verify` finds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether nothing is damaged, and the comparison passed.
    pub ok: bool,
    /// What is not as it was written.
    pub damage: Vec<Damage>,
    /// What the archive has of the originals, unless it is damaged.
    pub against: Option<Comparison>,
}

impl Verdict {
    /// Checks all of the `archive` that a `comparison` has not decoded. Damage overrules its outcome.
    pub fn reach(archive: &Archive, comparison: Option<Result<Comparison>>) -> Result<Self> {
        let damage = verify_the_rest(archive)?;
        let against = comparison.filter(|_| damage.is_empty()).transpose()?;
        Ok(Self {
            ok: damage.is_empty() && against.as_ref().is_none_or(Comparison::passed),
            damage,
            against,
        })
    }

    /// The first reason why it is not `ok`.
    pub fn objection(&self) -> Option<String> {
        let damage = self.damage.first().map(ToString::to_string);
        damage.or_else(|| first_objection(self.against.as_ref()?))
    }
}

fn first_objection(comparison: &Comparison) -> Option<String> {
    let (name, status) = match comparison
        .files
        .iter()
        .find(|(_, status)| !status.is_safe())
    {
        Some(file) => file,
        None => return comparison.hazards.first().cloned(),
    };
    Some(match status {
        FileStatus::Differs(_) => format!("it does not hold {name} within its bounds"),
        FileStatus::Unbounded => format!("it holds {name} with no bound"),
        _ => format!("it does not hold {name}"),
    })
}
