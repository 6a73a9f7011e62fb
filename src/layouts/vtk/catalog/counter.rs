//! What a plain number is, where no other varies among the names.

use std::path::Path;

use super::evidence::{Change, Clock, Evidence, Likeness};
use super::hints::{MANY_STEPS, looks_like_steps};
use super::ranks::are_ranks;
use super::table::Table;
use crate::layouts::vtk::format::FileKind;
use crate::layouts::vtk::naming::Column;

pub enum Counted {
    Steps,
    Ranks,
    /// Such as patients or outlets.
    Bodies,
}

pub fn counted(table: &Table, column: Column, evidence: &dyn Evidence) -> Counted {
    let pairs = table.neighbours(column, &[]);
    // An index is a whole step, though its first piece may change.
    let is_index = FileKind::of(Path::new(table.first().text)).is_index();
    if is_index || evidence.have_one_mesh(pairs[0]) {
        return Counted::Steps;
    }
    let changes = if pairs.len() < MANY_STEPS {
        Vec::from_iter(pairs.iter().filter_map(|&pair| evidence.compare(pair)))
    } else {
        evidence.sample(&pairs)
    };
    let count = |clock: Clock| {
        changes
            .iter()
            .filter(|change| change.clock == clock)
            .count()
    };
    let keeps_a_mesh = changes.iter().copied().any(Change::is_one_mesh);
    if changes.is_empty() || keeps_a_mesh || 2 * count(Clock::Runs) > changes.len() {
        return Counted::Steps;
    }

    let has_one_time = count(Clock::Stands) == changes.len();
    let may_be_steps = !has_one_time && looks_like_steps(table, column);
    // To try a long run as ranks would read all of it.
    let stays_in_place = changes.iter().all(|change| change.mesh != Likeness::Apart);
    if may_be_steps && stays_in_place {
        Counted::Steps
    } else if are_ranks(table.split(&[]), column, evidence) {
        Counted::Ranks
    } else if may_be_steps {
        Counted::Steps
    } else {
        Counted::Bodies
    }
}
