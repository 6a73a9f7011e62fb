//! Line charts as inline SVG. Names go in the page's legend, never in the drawing.

use plotters::prelude::*;

use crate::error::{Result, error};

/// The first seven are told apart with any colour vision (Okabe and Ito).
const PALETTE: [(u8, u8, u8); 14] = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (60, 60, 60),
    (51, 34, 136),
    (136, 34, 85),
    (153, 153, 51),
    (170, 170, 170),
    (120, 70, 20),
    (140, 220, 120),
    (170, 90, 230),
];

/// Larger values are left out, so that the range of an axis stays finite.
const LARGEST: f64 = 1e150;

pub fn colour(index: usize) -> (u8, u8, u8) {
    PALETTE[index % PALETTE.len()]
}

/// A range around the finite `values` that is never empty.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> std::ops::Range<f64> {
    let (low, high) = values
        .filter(|value| value.abs() < LARGEST)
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

/// Curves over one axis. The titles are ours, not the user's.
pub struct Lines<'a> {
    pub xs: &'a [f64],
    /// Each with its place in the palette.
    pub curves: Vec<(usize, &'a [f64])>,
    pub x_title: &'a str,
    pub y_title: &'a str,
    /// Values that the vertical axis takes in.
    pub reach: &'a [f64],
}

impl Lines<'_> {
    pub fn to_svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg)
            .map_err(|cause| error!(Io, "a chart could not be drawn: {cause}"))?;
        Ok(svg)
    }

    fn draw(&self, svg: &mut String) -> std::result::Result<(), Box<dyn std::error::Error>> {
        let area = SVGBackend::with_string(svg, (480, 270)).into_drawing_area();
        let x_range = span(self.xs.iter().copied(), 0.0);
        let ys = self.curves.iter().flat_map(|&(_, values)| values);
        let y_range = span(ys.chain(self.reach).copied(), 0.05);
        let mut chart = ChartBuilder::on(&area)
            .margin(10)
            .margin_left(0)
            .x_label_area_size(40)
            .y_label_area_size(66)
            .build_cartesian_2d(x_range, y_range)?;
        chart
            .configure_mesh()
            .x_labels(7)
            .y_labels(7)
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 16))
            .x_desc(self.x_title)
            .y_desc(self.y_title)
            .draw()?;
        let point_size = if self.xs.len() < 8 { 3 } else { 0 };
        for &(index, curve) in &self.curves {
            let (red, green, blue) = colour(index);
            let style = RGBColor(red, green, blue).stroke_width(2);
            let points = self.xs.iter().copied().zip(curve.iter().copied());
            let drawable = points.filter(|(x, y)| x.is_finite() && y.abs() < LARGEST);
            chart.draw_series(LineSeries::new(drawable, style).point_size(point_size))?;
        }
        Ok(area.present()?)
    }
}
