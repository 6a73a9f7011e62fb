//! The page's part on the caps, the mass balance and the heartbeats.

use quick_xml::escape::escape;

use super::charts::{Chart, Curve};
use super::html::{PERCENT, PLAIN, cell, columns, heading, note, section, table};
use crate::error::Result;
use crate::hemo::report::{BeatReport, CapReport, Figure, Report, Shown, ShownUnits};
use crate::table::significant;

fn name_cell(report: &Report, cap: &CapReport) -> String {
    let is_inlet = Some(&cap.name) == report.inlet.as_ref();
    let mark = if is_inlet && cap.name != "inlet" {
        "<small>inlet</small>"
    } else {
        ""
    };
    format!("{}{mark}", escape(&cap.name))
}

fn flows_table(report: &Report, units: &ShownUnits) -> String {
    let row = |cap: &CapReport| {
        vec![
            name_cell(report, cap),
            significant(cap.area * units.area.factor, 4),
            cell(cap.mean_flow, units.flow),
            cell(cap.flow_split, PERCENT),
            cell(cap.ffr, PLAIN),
        ]
    };
    let titles = [
        "cap".into(),
        heading("area", units.area),
        heading("mean outflow", units.flow),
        heading("flow split", PERCENT),
        "FFR".into(),
    ];
    table(&titles, report.caps.iter().map(row))
}

fn pressures_table(report: &Report, unit: Shown) -> String {
    let row = |cap: &CapReport| {
        vec![
            name_cell(report, cap),
            cell(cap.mean_pressure, unit),
            cell(cap.peak_pressure, unit),
            cell(cap.trough_pressure, unit),
            cell(cap.pressure_drop, unit),
            cell(cap.peak_drop, unit),
        ]
    };
    let titles = [
        "cap".into(),
        heading("mean pressure", unit),
        heading("peak", unit),
        heading("trough", unit),
        heading("mean drop", unit),
        heading("peak drop", unit),
    ];
    table(&titles, report.caps.iter().map(row))
}

fn shown(wave: &[Figure], unit: Shown) -> Vec<f64> {
    wave.iter().map(|own| own.value * unit.factor).collect()
}

/// A curve for each cap that has `values`.
fn curves(report: &Report, values: impl Fn(&CapReport) -> Option<Vec<f64>>) -> Vec<Curve<'_>> {
    let caps = report.caps.iter().enumerate();
    caps.filter_map(|(colour, cap)| {
        Some(Curve {
            name: &cap.name,
            colour,
            values: values(cap)?,
        })
    })
    .collect()
}

fn charts<'a>(report: &'a Report, units: &ShownUnits) -> [Chart<'a>; 4] {
    let inlet = report.inlet_cap();
    let drop = |cap: &CapReport| {
        let upstream = inlet.filter(|inlet| inlet.name != cap.name)?;
        let pairs = upstream.pressure.iter().zip(&cap.pressure);
        let drops = pairs.map(|(there, here)| (there.value - here.value) * units.pressure.factor);
        Some(drops.collect())
    };
    let speed = Curve {
        name: "anywhere in the fluid",
        colour: 0,
        values: shown(&report.highest_speed, units.speed),
    };
    [
        Chart {
            title: "Flow out of each cap",
            y_title: units.flow.label,
            curves: curves(report, |cap| Some(shown(&cap.flow, units.flow))),
            reach: &[0.0],
        },
        Chart {
            title: "Pressure on each cap",
            y_title: units.pressure.label,
            curves: curves(report, |cap| Some(shown(&cap.pressure, units.pressure))),
            reach: &[],
        },
        Chart {
            title: "Highest speed",
            y_title: units.speed.label,
            curves: vec![speed],
            reach: &[0.0],
        },
        Chart {
            title: "Pressure drop from the inlet",
            y_title: units.pressure.label,
            curves: curves(report, drop),
            reach: &[0.0],
        },
    ]
}

pub fn caps_section(report: &Report) -> Result<String> {
    if report.caps.is_empty() {
        return Ok(String::new());
    }
    let units = ShownUnits::of(report.units);
    let mut blocks = vec![
        flows_table(report, &units),
        pressures_table(report, units.pressure),
    ];
    for chart in charts(report, &units) {
        if !chart.curves.is_empty() && report.steps.len() > 1 {
            blocks.push(chart.to_html(report)?);
        }
    }
    Ok(section("Caps", &columns(&blocks)))
}

fn balance(report: &Report, flow: Shown) -> Option<String> {
    let row = |(name, figure): (&str, Figure)| {
        let ours = figure.actual_error.unwrap_or(figure.worst_case);
        let least = (figure.value.abs() - ours).max(0.0);
        let least = significant(least * flow.factor, 4);
        vec![name.into(), cell(figure, flow), least]
    };
    let rows = [
        ("time average", report.mean_imbalance?),
        ("largest", report.largest_imbalance?),
    ];
    let titles = [
        "net outflow".into(),
        heading("in the archive", flow),
        heading("the solver’s own, at least", flow),
    ];
    Some(section("Mass balance", &table(&titles, rows.map(row))))
}

fn beats(report: &Report, pressure: Shown) -> String {
    let row = |beat: &BeatReport| {
        let [first, last] = [beat.first_time, beat.last_time].map(|time| significant(time, 4));
        vec![
            format!("{}<small>{first} to {last} s</small>", beat.number),
            cell(beat.flow_change, PERCENT),
            cell(beat.pressure_change, pressure),
        ]
    };
    let titles = [
        "beat".into(),
        "largest change in flow<small>% of its peak</small>".into(),
        heading("in pressure", pressure),
    ];
    let body = match (&report.beats[..], report.period) {
        ([], None) => note("Comparing beats takes <code>--period</code>."),
        ([], Some(_)) => note("The run has no second beat to compare."),
        (beats, _) => table(&titles, beats.iter().map(row)),
    };
    let caveat = report.beats.iter().any(|beat| beat.is_interpolated).then(|| {
        note("The beats were saved at different phases. Interpolating between steps adds to these changes.")
    });
    section("From beat to beat", &(body + &caveat.unwrap_or_default()))
}

/// What shows whether the run can be trusted.
pub fn checks(report: &Report) -> Vec<String> {
    let units = ShownUnits::of(report.units);
    let mut blocks = Vec::from_iter(balance(report, units.flow));
    if report.steps.len() > 1 {
        blocks.push(beats(report, units.pressure));
    }
    blocks
}
