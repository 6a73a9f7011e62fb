//! The report, against flows whose figures are known.

mod beats;
mod caps;
mod pipes;
mod units;

use nrf::{Place, Step};
use serde_json::Value;

use crate::common::{Scratch, hexahedra, sampled};

fn value(figure: &Value) -> f64 {
    figure["value"].as_f64().unwrap()
}

fn cap<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut caps = report["caps"].as_array().unwrap().iter();
    caps.find(|cap| cap["name"] == name).unwrap()
}

fn report_on(scratch: &Scratch, options: &str) -> serde_json::Value {
    scratch.run("compress in -o a.nrf --force");
    scratch.json(&format!("report a.nrf {options}"))
}

/// The page and the text of the last report, with the options that made it.
fn both_forms(scratch: &Scratch, options: &str) -> [String; 2] {
    [
        scratch.run(&format!("report a.nrf -o report.html --force {options}")),
        scratch.text("report.html"),
    ]
}

/// Steady flow along z through a square duct from `start` to `start + 4`, with pressure falling by 1000 a unit.
fn duct(start: f64, inlet_pressure: f64, profile: impl Fn(f64, f64) -> f64) -> Step {
    let mesh = hexahedra([5, 5, 9], |[x, y, z]| [x / 4.0, y / 4.0, start + z / 2.0]);
    let velocity = sampled(&mesh, |[x, y, _]| [0.0, 0.0, 16.0 * profile(x, y)]);
    let pressure = sampled(&mesh, |[_, _, z]| [inlet_pressure - 1000.0 * z]);
    Step::new(0, None, mesh)
        .with("Velocity", Place::Point, velocity)
        .with("Pressure", Place::Point, pressure)
}

fn no_slip(x: f64, y: f64) -> f64 {
    x * (1.0 - x) * y * (1.0 - y)
}
