//! Curves over a report's steps, with their title and legend.

use quick_xml::escape::escape;

use super::html::swatch;
use super::plots::{self, Lines};
use crate::error::Result;
use crate::hemo::report::Report;

/// A line of a chart, with a value at each step.
pub struct Curve<'a> {
    pub name: &'a str,
    /// Its place in the palette, so that a cap has one colour in every chart.
    pub colour: usize,
    pub values: Vec<f64>,
}

pub struct Chart<'a> {
    pub title: &'a str,
    pub y_title: &'a str,
    pub curves: Vec<Curve<'a>>,
    /// The vertical axis reaches these, whatever the curves do.
    pub reach: &'a [f64],
}

impl Chart<'_> {
    pub fn to_html(&self, report: &Report) -> Result<String> {
        let key = |curve: &Curve| {
            let colour = swatch(&format!("background:rgb{:?}", plots::colour(curve.colour)));
            format!("<span>{colour}{}</span>", escape(curve.name))
        };
        let legend: String = self.curves.iter().map(key).collect();
        let numbers = Vec::from_iter(report.steps.iter().map(|&step| step as f64));
        let (xs, x_title) = match &report.times {
            Some(times) => (times, "time (s)"),
            None => (&numbers, "step"),
        };
        let curves = self.curves.iter().map(|own| (own.colour, &own.values[..]));
        let lines = Lines {
            xs,
            curves: curves.collect(),
            x_title,
            y_title: self.y_title,
            reach: self.reach,
        };
        Ok(format!(
            "<figure><figcaption><b>{}</b><br>{legend}</figcaption>{}</figure>\n",
            self.title,
            lines.to_svg()?
        ))
    }
}
