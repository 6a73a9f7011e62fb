//! Small pieces of a report's page.

use super::report::Figure;
use crate::table::significant;

fn row(tag: &str, cells: &[impl AsRef<str>]) -> String {
    let cell = |text: &str| format!("<{tag}>{text}</{tag}>");
    let cells: String = cells.iter().map(|text| cell(text.as_ref())).collect();
    format!("<tr>{cells}</tr>\n")
}

/// The cells are HTML, so names in them must have been escaped.
pub fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = row("th", heading);
    let body: String = rows.into_iter().map(|cells| row("td", &cells)).collect();
    format!("<table>\n{heading}{body}</table>\n")
}

/// A figure times `factor`, with its errors below it.
pub fn cell(figure: Option<Figure>, factor: f64) -> String {
    let Some(figure) = figure else {
        return String::new();
    };
    let value = significant(figure.value * factor, 4);
    let worst_case = significant(figure.worst_case * factor, 2);
    let actual = match figure.actual_error {
        Some(error) => format!("<small>actual {}</small>", significant(error * factor, 2)),
        None => String::new(),
    };
    format!("{value}<small>± {worst_case}</small>{actual}")
}

/// A patch of colour.
pub fn swatch(style: &str) -> String {
    format!("<i style=\"{style}\"></i>")
}
