//! What a name alone says about a number in it.

use super::table::Table;
use crate::layouts::vtk::naming::{Column, Name, SEPARATORS, View};

const STEP_WORDS: &str = "t ts dt time step timestep cycle it iter iteration frame snap snapshot";
const RANK_WORDS: &str = "proc processor process rank piece partition cpu pe";
const PATIENT_WORDS: &str = "patient pat subject subj sub participant volunteer id";
/// These name runs where they are counted, but solvers also put steps after them.
const RUN_WORDS: &str = "case run sim simulation model sample test trial job design variant";
const PATCH_WORDS: &str = "outlet inlet outflow inflow cap wall face patch boundary surface branch \
                           vessel segment slice plane probe block region zone body";
/// A number that is padded to this width is not one of a few cases.
const LONG_PADDING: usize = 4;
const PADDED_FILE_DIGITS: usize = 3;
/// The least distance between two numbers that marks them as saved steps.
const LEAST_LONE_STRIDE: i64 = 10;
/// So many evenly spaced numbers are likelier steps than cases.
pub const MANY_STEPS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    /// As in `step_3`.
    Step,
    /// As in `result_010`: a step, unless another number is.
    Counter,
    /// As in `processor3`.
    Rank,
    /// As in `outlet3` or `case_100/`: a step only if the files say so.
    Doubtful,
    /// As in `P03/`: a step only if both the times and the meshes say so.
    Case,
    /// As in `outlet3_010`: part of the series' name, unless the files show that it is a rank.
    Label,
}

fn is_among(word: &str, words: &str) -> bool {
    words
        .split(' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

pub fn is_rank_word(word: &str) -> bool {
    is_among(word, RANK_WORDS)
}

/// The word before a numeral. In `aortaOutlet_1` that is `Outlet`.
pub fn word<'a>(name: &'a Name, numeral: usize) -> &'a str {
    let before = name.before(numeral);
    let before = before.strip_suffix(SEPARATORS).unwrap_or(before);
    let start = before
        .trim_end_matches(|c: char| c.is_ascii_alphabetic())
        .len();
    let letters = &before.as_bytes()[start..];
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let hump = letters.windows(2).rposition(is_hump).map_or(0, |at| at + 1);
    &before[start + hump..]
}

/// Whether ascending `values` look like saved steps, such as 100, 200, 300, and not like a count.
fn is_strided(values: &[i64]) -> bool {
    let [.., before_last, last] = *values else {
        return false;
    };
    let stride = last.saturating_sub(before_last);
    let is_wide = stride >= LEAST_LONE_STRIDE || (stride > 1 && values.len() > 2);
    is_wide && values.iter().all(|value| value % stride == 0)
}

/// Whether the numbers in a column could be those of ranks, some of which may have written nothing.
pub fn counts_ranks(table: &Table, column: Column) -> bool {
    let values = table.values(column);
    let is_dense = values
        .last()
        .is_some_and(|&last| last < 2 * values.len() as i64);
    let is_count = column.view != View::Decimal && is_dense && values[0] <= 1;
    match hint(table, column) {
        Hint::Rank => true,
        Hint::Counter => is_count,
        Hint::Label => is_count && !is_among(word(table.first(), column.numeral), PATCH_WORDS),
        _ => false,
    }
}

/// Whether some number in the column starts with a needless zero.
pub fn is_zero_padded(table: &Table, column: Column) -> bool {
    table.rows.iter().any(|name| {
        let digits = &name.text[name.range(column).unwrap_or_default()];
        digits.len() > 1 && digits.starts_with('0')
    })
}

/// Whether the numbers are enough to make steps of files that have neither times nor one mesh.
pub fn looks_like_steps(table: &Table, column: Column) -> bool {
    let values = table.values(column);
    let strides = Vec::from_iter(values.windows(2).map(|pair| pair[1] - pair[0]));
    // A run may have gaps, and a last step out of turn.
    let repeats = strides.windows(2).filter(|pair| pair[0] == pair[1]).count();
    let is_regular = values.len() >= MANY_STEPS && 2 * repeats >= strides.len() - 1;
    let is_long = is_zero_padded(table, column) && width(table, column) >= LONG_PADDING;
    let is_patient = is_among(word(table.first(), column.numeral), PATIENT_WORDS);
    (is_regular || is_long) && !is_patient
}

pub fn hint(table: &Table, column: Column) -> Hint {
    let name = table.first();
    let word = word(name, column.numeral);
    if column.view == View::Fraction {
        Hint::Counter
    } else if is_among(word, STEP_WORDS) {
        // `T1/` and `T2/` are likelier scans or trials than times.
        let is_case = name.is_in_folder(column.numeral) && name.is_suffix(column.numeral);
        if is_case && word == "T" {
            Hint::Case
        } else {
            Hint::Step
        }
    } else if is_rank_word(word) && column.view != View::Decimal {
        Hint::Rank
    } else if name.is_in_folder(column.numeral) {
        in_folder(table, column, word)
    } else {
        in_file_name(table, column, word)
    }
}

/// The most digits that any name has in the column.
fn width(table: &Table, column: Column) -> usize {
    let ranges = table.rows.iter().filter_map(|name| name.range(column));
    ranges.map(|range| range.len()).max().unwrap_or(0)
}

fn in_folder(table: &Table, column: Column, word: &str) -> Hint {
    let (name, numeral) = (table.first(), column.numeral);
    let ends_folder = name.after(numeral).starts_with('/');
    // OpenFOAM names these folders by their times.
    if word.is_empty() && ends_folder && name.before(numeral).contains("postProcessing/") {
        return Hint::Step;
    }
    if is_among(word, PATIENT_WORDS) || is_among(word, "p re") {
        return Hint::Case;
    }
    if column.view == View::Decimal {
        return Hint::Doubtful;
    }
    let values = table.values(column);
    let is_padded = width(table, column) >= LONG_PADDING;
    let is_counted = values[0] == 1 && values.get(1) == Some(&2);
    let is_run = is_among(word, RUN_WORDS) && (is_counted || name.is_glued(numeral));
    let is_glued_count = name.is_glued(numeral) && !is_padded;
    // As in `4-procs/`.
    let is_quantity = word.is_empty() && !ends_folder;
    if is_run || is_glued_count || is_quantity {
        Hint::Case
    } else if is_strided(&values) || (is_padded && !word.is_empty()) {
        Hint::Counter
    } else {
        Hint::Doubtful
    }
}

fn in_file_name(table: &Table, column: Column, word: &str) -> Hint {
    let (name, numeral) = (table.first(), column.numeral);
    let is_decimal = column.view == View::Decimal;
    let values = table.values(column);
    let width = width(table, column);
    let is_short = width < PADDED_FILE_DIGITS && !is_strided(&values);
    let is_last = numeral + 1 == name.numerals.len();
    let is_glued = name.is_glued(numeral);
    let is_patient = is_among(word, PATIENT_WORDS) || (word == "P" && is_glued);
    // FEniCS writes `u_p0_000100`.
    let is_rank = matches!(word, "r" | "part") || (word == "p" && values[0] == 0);
    let is_suffix = is_glued && (is_short || (name.is_suffix(numeral) && !is_last));

    if is_suffix && is_rank {
        Hint::Rank
    } else if is_suffix && !is_last {
        Hint::Label
    } else if is_decimal {
        Hint::Doubtful
    } else if is_patient && width <= PADDED_FILE_DIGITS && !is_strided(&values) {
        if is_glued { Hint::Case } else { Hint::Doubtful }
    } else if is_suffix && is_among(word, RUN_WORDS) {
        Hint::Case
    } else if is_suffix || (is_short && is_among(word, PATCH_WORDS)) {
        Hint::Doubtful
    } else {
        Hint::Counter
    }
}
