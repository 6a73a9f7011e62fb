//! A report as one self-contained HTML page.

mod camera;
mod canvas;
mod charts;
mod flow;
mod html;
mod labels;
mod picture;
mod plots;
mod scale;
mod storage;
mod wall;

use itertools::Itertools;
use quick_xml::escape::escape;

use self::html::{card, cards, columns, note};
use super::report::{CapReport, Figure, Report, ShownUnits};
use crate::error::Result;
use crate::table::significant;

/// The cap at which a figure is largest, with that figure.
fn worst_cap(
    caps: &[CapReport],
    figure: impl Fn(&CapReport) -> Option<Figure>,
) -> Option<(&CapReport, Figure)> {
    let figures = caps.iter().filter_map(|cap| Some((cap, figure(cap)?)));
    figures.max_by(|a, b| a.1.value.total_cmp(&b.1.value))
}

/// What a clinician looks for first.
fn headlines(report: &Report) -> String {
    let units = ShownUnits::of(report.units);
    let mut figures = Vec::new();
    if let Some((cap, peak)) = worst_cap(&report.caps, |cap| cap.peak_drop) {
        let name = escape(&cap.name);
        figures.push(card(&format!("Peak drop, {name}"), peak, units.pressure));
        let mean = |mean| card(&format!("Mean drop, {name}"), mean, units.pressure);
        figures.extend(cap.pressure_drop.map(mean));
    }
    figures.push(card("Peak speed", report.peak_speed, units.speed));
    if let Some(inlet) = report.inlet_cap() {
        let inflow = Figure {
            value: -inlet.mean_flow.value,
            ..inlet.mean_flow
        };
        figures.push(card("Mean inflow", inflow, units.flow));
        figures.push(card(
            "Peak inlet pressure",
            inlet.peak_pressure,
            units.pressure,
        ));
        figures.push(card(
            "Trough inlet pressure",
            inlet.trough_pressure,
            units.pressure,
        ));
    }
    cards(&figures)
}

fn assumptions(report: &Report) -> String {
    let item = |text: &String| format!("<li>{}</li>\n", escape(text));
    let of_user = report.description.notes.iter();
    let of_user = of_user.map(|(key, value)| format!("{key}: {value}"));
    let items = report.notes.iter().cloned().chain(of_user);
    let items: String = items.map(|text| item(&text)).collect();
    format!("<ul class=\"note\">\n{items}</ul>\n")
}

impl Report {
    fn inlet_cap(&self) -> Option<&CapReport> {
        let name = self.inlet.as_ref()?;
        self.caps.iter().find(|cap| cap.name == *name)
    }

    /// A sentence that says which steps were averaged.
    pub fn interval(&self) -> String {
        let times = self.times.as_ref().map_or(String::new(), |times| {
            format!(
                ", from {} s to {} s",
                significant(times[0], 4),
                significant(times[times.len() - 1], 4)
            )
        });
        format!(
            "Averaged over {} step(s), {} to {} inclusive{times}.",
            self.steps.len(),
            self.steps[0],
            self.steps[self.steps.len() - 1]
        )
    }

    /// A sentence that gives the units, the density and the viscosity, or says that they are unknown.
    pub fn conditions(&self) -> String {
        let mut facts = self.description.facts();
        for expected in ["units", "density", "viscosity"] {
            if !facts.iter().any(|(fact, _)| fact.ends_with(expected)) {
                facts.push((expected, "not given".into()));
            }
        }
        let mut clauses = facts.iter().map(|(fact, value)| format!("{fact} {value}"));
        let mut sentence = clauses.join(", ") + ".";
        sentence[..1].make_ascii_uppercase();
        sentence
    }

    /// The report as one page, which needs no other file.
    pub fn to_html(&self) -> Result<String> {
        let name = escape(&self.name);
        let introduction = format!(
            "Haemodynamics of the track {}. {} {} Each ± is the most that compression can have moved the figure.",
            escape(&self.track),
            self.interval(),
            self.conditions()
        );
        let body = [
            format!("<h1>{name}</h1>\n"),
            note(&introduction),
            headlines(self),
            assumptions(self),
            wall::section(self)?,
            flow::caps_section(self)?,
            columns(&flow::checks(self)),
            storage::section(self)?,
        ];
        Ok(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n<title>{name}</title>\n<style>\n{}</style>\n{}</html>\n",
            include_str!("page.css"),
            body.concat()
        ))
    }
}
