//! Tables of numbers as text: CSV out, and lists of points in.

use std::path::Path;

use crate::error::{Context, Result, bail, ensure};
use crate::layouts::{can_read_step, read_step};

/// `value` to about `digits` significant digits.
pub fn significant(value: f64, digits: usize) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e6 => {
            let exponent = size.log10().floor() as i32;
            let decimals = (digits as i32 - 1 - exponent).max(0) as usize;
            format!("{value:.decimals$}")
        }
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// `count` with a comma between its thousands.
pub(crate) fn with_commas(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", with_commas(count / 1000), count % 1000),
    }
}

/// A spreadsheet would run a name that starts like a formula.
fn name_cell(name: &str) -> String {
    let is_formula =
        name.trim_start().starts_with(['=', '+', '-', '@']) || name.starts_with(['\t', '\r']);
    if is_formula {
        format!("'{name}")
    } else {
        name.into()
    }
}

fn number_cell(value: Option<f64>) -> String {
    match value {
        None => String::new(),
        Some(value) if value == 0.0 || (1e-5..1e16).contains(&value.abs()) => value.to_string(),
        Some(value) => format!("{value:e}"),
    }
}

/// CSV with every digit of each number, and an empty cell for none.
pub fn to_csv<R: IntoIterator<Item = Option<f64>>>(
    columns: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = R>,
) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let heading = columns.iter().map(|name| name_cell(name.as_ref()));
    writer.write_record(heading).map_err(std::io::Error::from)?;
    for row in rows {
        let cells = row.into_iter().map(number_cell);
        writer.write_record(cells).map_err(std::io::Error::from)?;
    }
    Ok(writer.into_inner().map_err(|cause| cause.into_error())?)
}

/// The points of a VTK file, or of a text file with x, y and z on each line.
pub fn read_points(path: &Path) -> Result<Vec<[f64; 3]>> {
    if can_read_step(path) {
        return Ok(read_step(path)?.mesh.points().positions());
    }
    let text = std::fs::read_to_string(path).in_file(path)?;
    parse_points(&text).in_file(path)
}

/// Where a line has its coordinates.
#[derive(Clone, Copy)]
struct Columns {
    axes: [usize; 3],
    /// The most cells that a line may have.
    width: usize,
}

impl Columns {
    const BARE: Self = Self {
        axes: [0, 1, 2],
        width: 3,
    };
}

struct Line<'a> {
    cells: Vec<&'a str>,
    /// Where semicolons split the cells, a comma is a decimal point.
    has_decimal_commas: bool,
}

impl<'a> Line<'a> {
    /// Splits at semicolons, tabs, commas or blanks: the first of these that `text` has.
    fn split(text: &'a str) -> Self {
        let delimiter = [';', '\t', ',']
            .into_iter()
            .find(|&delimiter| text.contains(delimiter))
            .unwrap_or(' ');
        let mut cells: Vec<_> = text
            .split(delimiter)
            .map(|cell| cell.trim().trim_matches('"').trim())
            .collect();
        if delimiter == ' ' {
            cells.retain(|cell| !cell.is_empty());
        }
        while cells.last().is_some_and(|cell| cell.is_empty()) {
            cells.pop();
        }
        Self {
            cells,
            has_decimal_commas: delimiter == ';',
        }
    }

    fn number(&self, column: usize) -> Option<f64> {
        let cell = self.cells.get(column)?;
        let parsed = if self.has_decimal_commas {
            cell.replace(',', ".").parse::<f64>()
        } else {
            cell.parse()
        };
        parsed.ok().filter(|value| value.is_finite())
    }

    fn has_numbers(&self) -> bool {
        (0..self.cells.len()).any(|column| self.number(column).is_some())
    }

    /// The columns, if this is a heading that names all three.
    fn named_columns(&self) -> Option<Columns> {
        let column = |name: &str, in_paraview: &str| {
            self.cells.iter().position(|cell| {
                cell.eq_ignore_ascii_case(name) || cell.eq_ignore_ascii_case(in_paraview)
            })
        };
        let axes = [
            column("x", "points:0")?,
            column("y", "points:1")?,
            column("z", "points:2")?,
        ];
        Some(Columns {
            axes,
            width: self.cells.len(),
        })
    }

    fn point(&self, columns: Columns) -> Option<[f64; 3]> {
        if self.cells.len() > columns.width {
            return None;
        }
        let [x, y, z] = columns.axes.map(|column| self.number(column));
        Some([x?, y?, z?])
    }
}

/// A heading may say which columns are x, y and z; without one there must be just three.
pub(crate) fn parse_points(text: &str) -> Result<Vec<[f64; 3]>> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut points = Vec::new();
    let mut columns = Columns::BARE;
    for (number, text) in (1..).zip(lines) {
        let line = Line::split(text);
        // Not every `#` starts a comment: a spreadsheet writes its errors as `#N/A`.
        if line.cells.is_empty() || text.trim_start().starts_with("# ") {
            continue;
        }
        if points.is_empty() && !line.has_numbers() {
            columns = line.named_columns().unwrap_or(Columns::BARE);
            continue;
        }
        let Some(point) = line.point(columns) else {
            let start: String = text.chars().take(60).collect();
            bail!(
                Input,
                "line {number} is not a point: {start:?}; write x, y and z, or name those columns in a heading"
            );
        };
        points.push(point);
    }
    ensure!(!points.is_empty(), Input, "it has no points");
    Ok(points)
}
