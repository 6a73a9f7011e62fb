//! Tables of numbers as text: CSV out, and lists of points in.

use std::path::Path;

use crate::error::{Context, Result, bail, ensure};
use crate::vtk::{is_data_file, read_step};

/// `value` to about `digits` significant digits.
pub fn significant(value: f64, digits: usize) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e6 => format!(
            "{value:.*}",
            (digits as i32 - 1 - size.log10().floor() as i32).max(0) as usize
        ),
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// CSV with every digit of each number, and an empty cell for none.
pub fn to_csv<R: IntoIterator<Item = Option<f64>>>(
    columns: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = R>,
) -> Result<Vec<u8>> {
    // A spreadsheet would run a name that starts like a formula.
    let as_text = |name: &str| {
        if name.trim_start().starts_with(['=', '+', '-', '@']) || name.starts_with(['\t', '\r']) {
            format!("'{name}")
        } else {
            name.into()
        }
    };
    let number = |value: f64| {
        if value == 0.0 || (1e-5..1e16).contains(&value.abs()) {
            value.to_string()
        } else {
            format!("{value:e}")
        }
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .write_record(columns.iter().map(|name| as_text(name.as_ref())))
        .map_err(std::io::Error::from)?;
    for row in rows {
        writer
            .write_record(
                row.into_iter()
                    .map(|value| value.map_or(String::new(), number)),
            )
            .map_err(std::io::Error::from)?;
    }
    Ok(writer.into_inner().map_err(|cause| cause.into_error())?)
}

/// The points of a VTK file, or of a text file with x, y and z on each line.
pub fn read_points(path: &Path) -> Result<Vec<[f64; 3]>> {
    if is_data_file(path) {
        return Ok(read_step(path)?.mesh.points().positions());
    }
    parse_points(&std::fs::read_to_string(path).in_file(path)?).in_file(path)
}

/// Columns are split at semicolons, tabs, commas or blanks: the first of these that a line has. A
/// heading may say which columns are x, y and z; without one there must be just three.
pub(crate) fn parse_points(text: &str) -> Result<Vec<[f64; 3]>> {
    let (mut points, mut columns) = (Vec::new(), None);
    for (number, line) in (1..).zip(
        text.trim_start_matches('\u{feff}')
            .lines()
            .flat_map(|line| line.split('\r')),
    ) {
        let delimiter = [';', '\t', ',']
            .into_iter()
            .find(|&delimiter| line.contains(delimiter))
            .unwrap_or(' ');
        let cells = line
            .split(delimiter)
            .map(|cell| cell.trim().trim_matches('"').trim());
        let mut cells: Vec<_> = cells
            .filter(|cell| delimiter != ' ' || !cell.is_empty())
            .collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let value = |cell: &str| {
            cell.replace(',', if delimiter == ';' { "." } else { "," })
                .parse::<f64>()
                .ok()
                .filter(|value| value.is_finite())
        };
        // Not every `#` starts a comment: a spreadsheet writes its errors as `#N/A`.
        if cells.is_empty() || line.trim_start().starts_with("# ") {
            continue;
        }
        if points.is_empty() && cells.iter().all(|cell| value(cell).is_none()) {
            let column = |axis: usize| {
                cells.iter().position(|cell| {
                    [["x", "y", "z"][axis], &format!("points:{axis}")]
                        .iter()
                        .any(|name| cell.eq_ignore_ascii_case(name))
                })
            };
            columns = column(0)
                .zip(column(1))
                .zip(column(2))
                .map(|((x, y), z)| ([x, y, z], cells.len()));
            continue;
        }
        let (axes, width) = columns.unwrap_or(([0, 1, 2], 3));
        match axes.map(|axis| value(cells.get(axis)?)) {
            [Some(x), Some(y), Some(z)] if cells.len() <= width => points.push([x, y, z]),
            _ => bail!(
                Input,
                "line {number} is not a point: {:?}; write x, y and z, or name those columns in a heading",
                line.chars().take(60).collect::<String>()
            ),
        }
    }
    ensure!(!points.is_empty(), Input, "it has no points");
    Ok(points)
}
