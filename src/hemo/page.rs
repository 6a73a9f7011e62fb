//! A report as one self-contained HTML page.

use quick_xml::escape::escape;

use super::picture::{RAMP, render};
use super::{Figure, Report, ShownUnits, WallReport, plots};
use crate::error::Result;
use crate::series::Place;
use crate::table::significant;

fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let row = |tag: &str, cells: Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells
                .iter()
                .map(|cell| format!("<{tag}>{cell}</{tag}>"))
                .collect::<String>()
        )
    };
    format!(
        "<table>\n{}{}</table>\n",
        row("th", heading.iter().map(|&cell| cell.into()).collect()),
        rows.into_iter()
            .map(|cells| row("td", cells))
            .collect::<String>()
    )
}

fn cell(figure: Option<Figure>, factor: f64) -> String {
    let Some(figure) = figure else {
        return String::new();
    };
    let actual = figure.actual_error.map_or(String::new(), |error| {
        format!("<small>actual {}</small>", significant(error * factor, 2))
    });
    format!(
        "{}<small>± {}</small>{actual}",
        significant(figure.value * factor, 4),
        significant(figure.worst_case * factor, 2)
    )
}

fn swatch(style: &str) -> String {
    format!("<i style=\"{style}\"></i>")
}

impl Report {
    /// Says which steps were averaged.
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

    fn chart(
        &self,
        title: &str,
        y_title: &str,
        curves: Vec<(&str, Vec<f64>)>,
        from_zero: bool,
    ) -> Result<String> {
        let (xs, x_title) = self.times.clone().map_or_else(
            || (self.steps.iter().map(|&step| step as f64).collect(), "step"),
            |times| (times, "time (s)"),
        );
        let key = |(index, (name, _)): (usize, &(&str, _))| {
            format!(
                "<span>{}{}</span>",
                swatch(&format!("background:rgb{:?}", plots::colour(index))),
                escape(*name)
            )
        };
        let legend: String = curves.iter().enumerate().map(key).collect();
        let svg = plots::lines(
            &xs,
            &curves
                .into_iter()
                .map(|(_, curve)| curve)
                .collect::<Vec<_>>(),
            [x_title, y_title],
            from_zero,
        )?;
        Ok(format!(
            "<figure><figcaption><b>{}</b><br>{legend}</figcaption>{svg}</figure>\n",
            escape(title)
        ))
    }

    fn caps_section(&self) -> Result<String> {
        if self.caps.is_empty() {
            return Ok(String::new());
        }
        let ShownUnits {
            area,
            flow,
            pressure,
            ..
        } = ShownUnits::of(self.units);
        let rows = self.caps.iter().map(|cap| {
            let mark = if Some(&cap.name) == self.inlet.as_ref() {
                "<small>inlet</small>"
            } else {
                ""
            };
            vec![
                format!("{}{mark}", escape(&cap.name)),
                significant(cap.area * area.factor, 4),
                cell(Some(cap.mean_flow), flow.factor),
                cell(Some(cap.mean_pressure), pressure.factor),
                cell(cap.pressure_drop, pressure.factor),
                cell(cap.ffr, 1.0),
            ]
        });
        let heading = [
            "cap",
            &format!("area ({})", area.label),
            &format!("mean outflow ({})", flow.label),
            &format!("mean pressure ({})", pressure.label),
            &format!("pressure drop ({})", pressure.label),
            "FFR",
        ];
        let caps = table(&heading, rows);
        let wave = |figures: &[Figure], factor: f64| {
            figures.iter().map(|figure| figure.value * factor).collect()
        };
        let flows = self
            .caps
            .iter()
            .map(|cap| (cap.name.as_str(), wave(&cap.flow, flow.factor)));
        let flows = self.chart("Flow out of each cap", flow.label, flows.collect(), true)?;
        let pressures = self
            .caps
            .iter()
            .map(|cap| (cap.name.as_str(), wave(&cap.pressure, pressure.factor)));
        let pressures = self.chart(
            "Mean pressure on each cap",
            pressure.label,
            pressures.collect(),
            false,
        )?;
        Ok(format!(
            "<h2>Caps</h2>\n{caps}<div class=\"charts\">{flows}{pressures}</div>\n"
        ))
    }

    fn balance_section(&self) -> Option<String> {
        let flow = ShownUnits::of(self.units).flow;
        let row = |(name, figure): (&str, Figure)| {
            let least =
                (figure.value.abs() - figure.actual_error.unwrap_or(figure.worst_case)).max(0.0);
            vec![
                name.into(),
                cell(Some(figure), flow.factor),
                significant(least * flow.factor, 4),
            ]
        };
        let rows = [
            ("time average", self.mean_imbalance?),
            ("largest", self.largest_imbalance?),
        ]
        .map(row);
        let heading = [
            &format!("net outflow ({})", flow.label),
            "in the archive",
            "the solver’s own, at least",
        ];
        Some(format!("<h2>Mass balance</h2>\n{}", table(&heading, rows)))
    }

    fn wall_section(&self, wall: &WallReport) -> Result<String> {
        let ShownUnits { area, shear, .. } = ShownUnits::of(self.units);
        let row = vec![
            escape(&wall.source).into(),
            significant(wall.area * area.factor, 4),
            cell(Some(wall.mean_tawss), shear.factor),
            cell(Some(wall.largest_tawss), shear.factor),
            cell(Some(wall.mean_osi), 1.0),
        ];
        let heading = [
            "shear from",
            &format!("area ({})", area.label),
            &format!("mean TAWSS ({})", shear.label),
            &format!("largest TAWSS ({})", shear.label),
            "mean OSI",
        ];
        let figures = table(&heading, [row]);
        let tawss = wall
            .surface
            .array("TAWSS", Place::Point)
            .map_or(Vec::new(), |array| array.to_f64());
        // A jet's few nodes would leave the rest of the wall one colour.
        let mut sorted = tawss.clone();
        sorted.sort_by(f64::total_cmp);
        let top = sorted[sorted.len() * 49 / 50];
        let picture = base64_simd::STANDARD.encode_to_string(render(
            &wall.surface.mesh,
            &tawss.iter().map(|value| value / top).collect::<Vec<_>>(),
        )?);
        let ramp = swatch(&format!(
            "width:12em;margin:0 .4em;background:linear-gradient(90deg,{})",
            RAMP.map(|[red, green, blue]| format!("rgb({red},{green},{blue})"))
                .join(",")
        ));
        let caption = format!(
            "<b>TAWSS, from both sides</b><br>0{ramp}{} {} and above",
            significant(top * shear.factor, 3),
            shear.label
        );
        Ok(format!(
            "<h2>Wall</h2>\n{figures}<figure><figcaption>{caption}</figcaption><img alt=\"TAWSS on the wall\" src=\"data:image/png;base64,{picture}\"></figure>\n"
        ))
    }

    fn archive_section(&self) -> Result<String> {
        let chart = |(name, errors): &(String, Vec<crate::StepError>)| {
            self.chart(
                name,
                "error (file units)",
                vec![
                    ("bound", errors.iter().map(|error| error.bound).collect()),
                    (
                        "worst error",
                        errors.iter().map(|error| error.worst).collect(),
                    ),
                ],
                true,
            )
        };
        let charts = self.errors.iter().map(chart).collect::<Result<String>>()?;
        let bytes = self.summary.bytes;
        let fields = self.summary.tracks.iter().flat_map(|track| {
            track
                .fields
                .iter()
                .filter(|field| field.key.place != Place::Motion)
                .map(|field| (format!("{} of {}", field.label, track.name), field.bytes))
        });
        let mut parts: Vec<_> = [("mesh".to_owned(), bytes.mesh)]
            .into_iter()
            .chain(fields)
            .collect();
        parts.push((
            "everything else".into(),
            bytes
                .total
                .saturating_sub(parts.iter().map(|(_, bytes)| bytes).sum()),
        ));
        let row = |(name, part): (String, u64)| {
            let share = 100.0 * part as f64 / bytes.total as f64;
            vec![
                escape(&name).into(),
                indicatif::HumanCount(part).to_string(),
                format!(
                    "{}{share:.1}%",
                    swatch(&format!("width:{:.1}em;background:#0072b2", share / 5.0))
                ),
            ]
        };
        Ok(format!(
            "<h2>Error against bound</h2>\n<div class=\"charts\">{charts}</div>\n<h2>Where the bytes went</h2>\n{}",
            table(&["part", "bytes", "share"], parts.into_iter().map(row))
        ))
    }

    pub fn to_html(&self) -> Result<String> {
        const NO_SHEAR: &str = "<h2>Wall</h2>\n<p class=\"note\">No wall shear stress is stored. Give <code>--viscosity</code> to work it out from the velocity.</p>\n";
        let wall = match (&self.wall, self.mean_imbalance) {
            (Some(wall), _) => self.wall_section(wall)?,
            (None, Some(_)) => NO_SHEAR.into(),
            // The notes say why both are left out.
            (None, None) => String::new(),
        };
        let sections = [
            self.caps_section()?,
            self.balance_section().unwrap_or_default(),
            wall,
            self.archive_section()?,
        ]
        .concat();
        let notes: String = self
            .notes
            .iter()
            .map(|note| format!("<p class=\"note\">{}</p>\n", escape(note)))
            .collect();
        let title = escape(&self.track);
        Ok(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}: haemodynamics</title>\n<style>\n{}</style>\n\
             <h1>{title}: haemodynamics</h1>\n<p class=\"note\">{} Each ± is the most that compression can have moved the figure.</p>\n{notes}{sections}</html>\n",
            include_str!("page.css"),
            self.interval()
        ))
    }
}
