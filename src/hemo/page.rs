//! A report as one self-contained HTML page.

use quick_xml::escape::escape;

use super::html::{cell, swatch, table};
use super::picture::{RAMP, render};
use super::plots::{self, Lines};
use super::report::{CapReport, FieldErrors, Figure, Report, Shown, ShownUnits, WallReport};
use crate::error::Result;
use crate::series::Place;
use crate::table::{significant, with_commas};

/// A line of a chart, with a value at each step.
struct Curve<'a> {
    name: &'a str,
    values: Vec<f64>,
}

/// The picture of TAWSS, with its scale.
fn wall_picture(wall: &WallReport, shear: Shown) -> Result<String> {
    let tawss = wall
        .surface
        .array("TAWSS", Place::Point)
        .map_or(Vec::new(), |array| array.to_f64());
    // A jet's few nodes would leave the rest of the wall one colour.
    let mut sorted = tawss.clone();
    sorted.sort_by(f64::total_cmp);
    let top = sorted[sorted.len() * 49 / 50];
    let shares: Vec<_> = tawss.iter().map(|value| value / top).collect();
    let png = render(&wall.surface.mesh, &shares)?;
    let picture = base64_simd::STANDARD.encode_to_string(png);
    let stops = RAMP.map(|[red, green, blue]| format!("rgb({red},{green},{blue})"));
    let ramp = swatch(&format!(
        "width:12em;margin:0 .4em;background:linear-gradient(90deg,{})",
        stops.join(",")
    ));
    let caption = format!(
        "<b>TAWSS, from both sides</b><br>0{ramp}{} {} and above",
        significant(top * shear.factor, 3),
        shear.label
    );
    Ok(format!(
        "<figure><figcaption>{caption}</figcaption><img alt=\"TAWSS on the wall\" src=\"data:image/png;base64,{picture}\"></figure>\n"
    ))
}

impl Report {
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

    fn chart(
        &self,
        title: &str,
        y_title: &str,
        curves: Vec<Curve>,
        from_zero: bool,
    ) -> Result<String> {
        let mut legend = String::new();
        for (index, curve) in curves.iter().enumerate() {
            let colour = swatch(&format!("background:rgb{:?}", plots::colour(index)));
            legend += &format!("<span>{colour}{}</span>", escape(curve.name));
        }
        let numbers: Vec<_> = self.steps.iter().map(|&step| step as f64).collect();
        let curves: Vec<_> = curves.into_iter().map(|curve| curve.values).collect();
        let lines = Lines {
            xs: self.times.as_ref().unwrap_or(&numbers),
            curves: &curves,
            x_title: if self.times.is_some() {
                "time (s)"
            } else {
                "step"
            },
            y_title,
            from_zero,
        };
        let svg = lines.to_svg()?;
        Ok(format!(
            "<figure><figcaption><b>{}</b><br>{legend}</figcaption>{svg}</figure>\n",
            escape(title)
        ))
    }

    /// A curve for each cap.
    fn waveforms(&self, wave: fn(&CapReport) -> &[Figure], unit: Shown) -> Vec<Curve<'_>> {
        let shown = |figure: &Figure| figure.value * unit.factor;
        self.caps
            .iter()
            .map(|cap| Curve {
                name: &cap.name,
                values: wave(cap).iter().map(shown).collect(),
            })
            .collect()
    }

    fn caps_table(&self) -> String {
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
        table(&heading, rows)
    }

    fn caps_section(&self) -> Result<String> {
        if self.caps.is_empty() {
            return Ok(String::new());
        }
        let ShownUnits { flow, pressure, .. } = ShownUnits::of(self.units);
        let caps = self.caps_table();
        let flows = self.waveforms(|cap| &cap.flow, flow);
        let flows = self.chart("Flow out of each cap", flow.label, flows, true)?;
        let pressures = self.waveforms(|cap| &cap.pressure, pressure);
        let pressures = self.chart(
            "Mean pressure on each cap",
            pressure.label,
            pressures,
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
        let picture = wall_picture(wall, shear)?;
        Ok(format!("<h2>Wall</h2>\n{figures}{picture}"))
    }

    fn errors_section(&self) -> Result<String> {
        let mut charts = String::new();
        for FieldErrors { label, steps } in &self.errors {
            let bound = Curve {
                name: "bound",
                values: steps.iter().map(|error| error.bound).collect(),
            };
            let worst = Curve {
                name: "worst error",
                values: steps.iter().map(|error| error.worst).collect(),
            };
            charts += &self.chart(label, "error (file units)", vec![bound, worst], true)?;
        }
        Ok(format!(
            "<h2>Error against bound</h2>\n<div class=\"charts\">{charts}</div>\n"
        ))
    }

    fn bytes_section(&self) -> String {
        let bytes = self.summary.bytes;
        let mut parts = vec![("mesh".to_owned(), bytes.mesh)];
        for track in &self.summary.tracks {
            for field in &track.fields {
                if field.key.place != Place::Motion {
                    parts.push((format!("{} of {}", field.label, track.name), field.bytes));
                }
            }
        }
        let listed: u64 = parts.iter().map(|(_, bytes)| bytes).sum();
        parts.push(("everything else".into(), bytes.total.saturating_sub(listed)));
        let row = |(name, part): (String, u64)| {
            let share = 100.0 * part as f64 / bytes.total as f64;
            vec![
                escape(&name).into(),
                with_commas(part),
                format!(
                    "{}{share:.1}%",
                    swatch(&format!("width:{:.1}em;background:#0072b2", share / 5.0))
                ),
            ]
        };
        let shares = table(&["part", "bytes", "share"], parts.into_iter().map(row));
        format!("<h2>Where the bytes went</h2>\n{shares}")
    }

    /// The report as one page, which needs no other file.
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
            self.errors_section()?,
            self.bytes_section(),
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
