//! The page's part on the wall: pictures, and the figures of shear.

use quick_xml::escape::escape;

use super::html::{self, PLAIN, card, cards, note};
use super::picture::{Painting, Studio};
use super::scale::{Ramp, Scale};
use crate::error::Result;
use crate::hemo::report::{Report, Shown, ShownUnits, WallReport};
use crate::series::Step;
use crate::table::significant;

fn painting(surface: &Step, name: &str, unit: Shown) -> Painting {
    let mut arrays = surface.arrays.iter();
    let found = arrays.find(|(key, _)| key.name == name);
    let (key, array) = found.expect("a report gives the wall this array");
    Painting {
        place: key.place,
        values: array.to_f64().iter().map(|x| x * unit.factor).collect(),
    }
}

fn pictures(report: &Report, units: &ShownUnits) -> Result<String> {
    let studio = Studio::new(&report.scene);
    let mut figures = Vec::new();
    if let Some(wall) = &report.wall {
        let tawss = painting(&wall.surface, "TAWSS", units.shear);
        let scale = Scale::from_zero(&tawss.values, Ramp::VIRIDIS);
        figures.push(studio.figure("TAWSS", units.shear.label, &tawss, &scale)?);
        let osi = painting(&wall.surface, "OSI", PLAIN);
        let scale = Scale::between(0.0, 0.5, Ramp::MAGMA);
        figures.push(studio.figure("OSI", "", &osi, &scale)?);
    }
    let pressure = painting(&report.scene.wall, "pressure", units.pressure);
    let moment = report.scene.moment;
    let title = match &report.times {
        Some(times) => format!("Pressure at {} s", significant(times[moment], 4)),
        None => format!("Pressure at step {}", report.steps[moment]),
    };
    let scale = Scale::around(&pressure.values, Ramp::COOL_TO_WARM);
    figures.push(studio.figure(&title, units.pressure.label, &pressure, &scale)?);
    let caption = format!(
        "From the front and the back, with {} up. The pressure is shown when the caps’ differ most.",
        studio.up()
    );
    Ok(format!(
        "<div class=\"pictures\">\n{}</div>\n{}",
        figures.concat(),
        note(&caption)
    ))
}

fn figures(wall: &WallReport, units: &ShownUnits) -> String {
    let mut figures = vec![
        card("Mean TAWSS", wall.mean_tawss, units.shear),
        card("Largest TAWSS", wall.largest_tawss, units.shear),
        card("Mean OSI", wall.mean_osi, PLAIN),
        card("Median RRT", wall.median_rrt, units.residence),
    ];
    let mut remark = format!(
        "Shear comes from: {}. The wall has an area of {} {}.",
        escape(&wall.source),
        significant(wall.area * units.area.factor, 4),
        units.area.label
    );
    if let Some((limit, area)) = wall.low_shear.zip(wall.low_shear_area) {
        figures.push(card("Area of low shear", area, units.area));
        remark += &format!(
            " On {:.1}% of it, TAWSS is under {} {}, which counts as low.",
            100.0 * area.value / wall.area,
            significant(limit * units.shear.factor, 2),
            units.shear.label
        );
    }
    cards(&figures) + &note(&remark)
}

pub fn section(report: &Report) -> Result<String> {
    let units = ShownUnits::of(report.units);
    let mut body = String::new();
    if report.scene.wall.mesh.points().count() > 0 {
        body += &pictures(report, &units)?;
    }
    if let Some(wall) = &report.wall {
        body += &figures(wall, &units);
    }
    if let Some(cause) = report.why_no_wall {
        body += &note(&format!("TAWSS, OSI and RRT are left out: {cause}."));
    }
    Ok(html::section("Wall", &body))
}
