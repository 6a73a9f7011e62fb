//! Small pieces of a report's page.

use crate::hemo::report::{Figure, Shown};
use crate::table::significant;

/// For shares, such as that of the flow.
pub const PERCENT: Shown = Shown {
    factor: 100.0,
    label: "%",
};
/// For ratios, such as FFR.
pub const PLAIN: Shown = Shown {
    factor: 1.0,
    label: "",
};

fn row(tag: &str, cells: &[impl AsRef<str>]) -> String {
    let cell = |text: &str| format!("<{tag}>{text}</{tag}>");
    let cells: String = cells.iter().map(|text| cell(text.as_ref())).collect();
    format!("<tr>{cells}</tr>\n")
}

/// The cells are HTML, so names in them must have been escaped.
pub fn table(heading: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = row("th", heading);
    let body: String = rows.into_iter().map(|cells| row("td", &cells)).collect();
    format!("<div class=\"table\"><table>\n{heading}{body}</table></div>\n")
}

/// A column's title, with its unit below it.
pub fn heading(title: &str, unit: Shown) -> String {
    format!("{title}<small>{}</small>", unit.label)
}

/// What goes below a figure: its worst case and, if it is known, its error.
fn errors(figure: Figure, unit: Shown) -> String {
    let actual = figure.actual_error.map(|error| {
        let error = significant(error * unit.factor, 2);
        format!("<small>actual {error}</small>")
    });
    let worst_case = significant(figure.worst_case * unit.factor, 2);
    format!(
        "<small>± {worst_case}</small>{}",
        actual.unwrap_or_default()
    )
}

pub fn cell(figure: impl Into<Option<Figure>>, unit: Shown) -> String {
    figure.into().map_or("–".into(), |figure| {
        significant(figure.value * unit.factor, 4) + &errors(figure, unit)
    })
}

/// A figure that stands out. Its `title` is HTML.
pub fn card(title: &str, figure: Figure, unit: Shown) -> String {
    let value = significant(figure.value * unit.factor, 3);
    let errors = errors(figure, unit);
    format!(
        "<div><span>{title}</span><b>{value}</b> {}{errors}</div>\n",
        unit.label
    )
}

pub fn cards(cards: &[String]) -> String {
    format!("<div class=\"cards\">\n{}</div>\n", cards.concat())
}

/// Blocks side by side, as far as the page is wide.
pub fn columns(blocks: &[String]) -> String {
    format!("<div class=\"columns\">\n{}</div>\n", blocks.concat())
}

pub fn section(title: &str, body: &str) -> String {
    format!("<section>\n<h2>{title}</h2>\n{body}</section>\n")
}

/// `text` is HTML.
pub fn note(text: &str) -> String {
    format!("<p class=\"note\">{text}</p>\n")
}

/// A patch of colour.
pub fn swatch(style: &str) -> String {
    format!("<i style=\"{style}\"></i>")
}
