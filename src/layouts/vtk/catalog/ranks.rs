//! Proves that a number in names is a rank. Pieces share their bounds, so other bodies must not pass.

use super::evidence::{Change, Evidence, spread};
use super::hints::{counts_ranks, is_rank_word, word};
use super::table::Table;
use super::tiling::Fit;
use crate::layouts::vtk::naming::Column;

/// The steps to try, where the first has files that are cut off or empty.
const TRIES: usize = 3;

/// Those of the `steps` that have the most files.
pub fn fullest<T>(mut steps: Vec<T>, count: impl Fn(&T) -> usize) -> Vec<T> {
    let most = steps.iter().map(&count).max();
    steps.retain(|step| Some(count(step)) == most);
    steps
}

/// Whether the files of each of the `steps`, which differ in `column`, are the pieces of one mesh.
pub fn are_ranks(steps: Vec<Table>, column: Column, evidence: &dyn Evidence) -> bool {
    let steps = fullest(steps, |step| step.rows.len());
    let is_count = |step: &&Table| {
        step.rows.len() > 1
            && step.column(column.numeral, column.view).is_some()
            && counts_ranks(step, column)
    };
    let Some(first) = steps.first().filter(is_count) else {
        return false;
    };
    let pairs = Vec::from_iter(steps.iter().flat_map(|step| step.neighbours(column, &[])));
    if !evidence.typical(&pairs).is_some_and(Change::suits_ranks) {
        return false;
    }
    let mut has_lone_piece = false;
    for step in spread(&steps, TRIES) {
        let names = step.in_order_of(&[column]);
        match evidence.fit(&names) {
            Some(Fit::Tiles) => return true,
            Some(Fit::Separate) => return false,
            Some(Fit::Particles) => return is_rank_word(word(first.first(), column.numeral)),
            Some(Fit::Lone) => has_lone_piece = true,
            None => {}
        }
    }
    has_lone_piece
}
