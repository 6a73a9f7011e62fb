//! Text, tables and JSON on the terminal.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};

use crate::Result;

/// Names come from files, and must not drive the terminal.
pub fn printable(text: impl Display) -> String {
    text.to_string()
        .chars()
        .map(|character| {
            if character.is_control() {
                '\u{fffd}'
            } else {
                character
            }
        })
        .collect()
}

/// A stored path, in a form that will not be taken for an option.
pub fn path(path: &str) -> String {
    let guard = if path.starts_with('-') { "./" } else { "" };
    printable(format_args!("{guard}{path}"))
}

/// A stored path on a line of its own. A program that reads it gets tabs as they are.
pub fn path_line(name: &str) -> Result<()> {
    if std::io::stdout().is_terminal() {
        return text(path(name));
    }
    let between_tabs = |(index, part)| {
        if index == 0 {
            path(part)
        } else {
            printable(part)
        }
    };
    let parts: Vec<_> = name.split('\t').enumerate().map(between_tabs).collect();
    text(parts.join("\t"))
}

/// Several lines on standard output. A reader that stops early, such as `head`, is no error.
pub fn text(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

pub fn line(line: impl Display) -> Result<()> {
    text(printable(line))
}

/// One line on standard error.
pub fn note(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    text(serde_json::to_string_pretty(value).map_err(std::io::Error::from)?)
}

/// As JSON, or as `show` has it.
pub fn either<T: serde::Serialize>(
    as_json: bool,
    value: &T,
    show: impl FnOnce(&T) -> Result<()>,
) -> Result<()> {
    if as_json { json(value) } else { show(value) }
}

/// The first column is flush left, the others flush right.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    remarked_table(
        heading,
        "",
        rows.into_iter().map(|row| (row, String::new())),
    )
}

/// The same with a remark after each row. The `topic` heads them, if there are any.
pub fn remarked_table<const N: usize>(
    heading: [&str; N],
    topic: &str,
    rows: impl IntoIterator<Item = ([String; N], String)>,
) -> Result<()> {
    let first = (heading.map(String::from), topic.to_owned());
    let (rows, mut remarks): (Vec<_>, Vec<_>) = std::iter::once(first).chain(rows).unzip();
    if remarks[1..].iter().all(String::is_empty) {
        remarks[0].clear();
    }
    aligned(&rows, remarks)
}

/// Rows of one length, each followed by one of the `remarks` for as long as there are any.
pub fn aligned(rows: &[impl AsRef<[String]>], remarks: Vec<String>) -> Result<()> {
    let mut widths = Vec::new();
    for row in rows.iter().map(AsRef::as_ref) {
        widths.resize(row.len(), 0);
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let remarks = remarks.into_iter().chain(std::iter::repeat(String::new()));
    let cell = |(column, (cell, width)): (usize, (&String, &usize))| {
        if column == 0 {
            format!("  {cell:<width$}")
        } else {
            format!("  {cell:>width$}")
        }
    };
    rows.iter().zip(remarks).try_for_each(|(row, remark)| {
        let cells: String = row
            .as_ref()
            .iter()
            .zip(&widths)
            .enumerate()
            .map(cell)
            .collect();
        line(format!("{cells}  {remark}").trim_end())
    })
}

pub fn number(value: f64) -> String {
    crate::table::significant(value, 4)
}

pub fn count(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}
