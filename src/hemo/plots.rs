//! Line charts as inline SVG. Names go in the page's legend, never in the drawing.

use plotters::prelude::*;

use crate::error::{Result, error};

/// Told apart with any colour vision (Okabe and Ito).
const PALETTE: [(u8, u8, u8); 7] = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (60, 60, 60),
];

pub fn colour(index: usize) -> (u8, u8, u8) {
    PALETTE[index % PALETTE.len()]
}

/// A range around the finite `values` that is never empty.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> std::ops::Range<f64> {
    let (low, high) = values
        .filter(|value| value.abs() < 1e150)
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        });
    let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
    let margin = if high - low > 1e-9 * high.abs() + 1e-100 {
        margin * (high - low)
    } else {
        0.05 * high.abs().max(1e-6)
    };
    low - margin..high + margin
}

/// `curves` share `xs`. The axis titles are ours, not the user's.
pub fn lines(
    xs: &[f64],
    curves: &[Vec<f64>],
    [x_title, y_title]: [&str; 2],
    from_zero: bool,
) -> Result<String> {
    let mut svg = String::new();
    let mut draw = || -> std::result::Result<(), Box<dyn std::error::Error>> {
        let area = SVGBackend::with_string(&mut svg, (560, 300)).into_drawing_area();
        let ranges = (
            span(xs.iter().copied(), 0.0),
            span(
                curves
                    .iter()
                    .flatten()
                    .copied()
                    .chain(from_zero.then_some(0.0)),
                0.05,
            ),
        );
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(64)
            .build_cartesian_2d(ranges.0, ranges.1)?;
        chart
            .configure_mesh()
            .x_labels(7)
            .y_labels(7)
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;
        for (index, curve) in curves.iter().enumerate() {
            let (red, green, blue) = colour(index);
            let points = xs
                .iter()
                .copied()
                .zip(curve.iter().copied())
                .filter(|(x, y)| x.is_finite() && y.abs() < 1e150);
            chart.draw_series(
                LineSeries::new(points, RGBColor(red, green, blue).stroke_width(2))
                    .point_size(if xs.len() < 8 { 3 } else { 0 }),
            )?;
        }
        Ok(area.present()?)
    };
    draw().map_err(|cause| error!(Io, "a chart could not be drawn: {cause}"))?;
    Ok(svg)
}
