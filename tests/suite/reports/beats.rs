//! Heartbeats that are no whole number of steps.

use std::f64::consts::TAU;

use super::{duct, no_slip, value};
use crate::common::Scratch;

#[test]
fn a_mean_over_a_beat_has_no_bias_and_equal_beats_hardly_differ() {
    let scratch = Scratch::new();
    for number in 1..=30 {
        let wave = 1.0 + 0.9 * (TAU * f64::from(number) / 10.4).cos();
        let step = duct(0.0, 1000.5 * wave, |x, y| wave * no_slip(x, y));
        scratch.write_step(&format!("in/a_{number}.vtu"), &step);
    }
    scratch.run("compress in -o a.nrf --dt 0.1 --period 1.04 --bound 0");
    let report = scratch.json("report a.nrf");
    let mut caps = report["caps"].as_array().unwrap().iter();
    let inlet = caps.find(|cap| cap["name"] == report["inlet"]).unwrap();
    assert!(
        (value(&inlet["mean_pressure"]) / 1000.5 - 1.0).abs() < 0.003,
        "{inlet}"
    );
    let beat = &report["beats"][1];
    assert!(
        beat["is_interpolated"] == true && value(&beat["flow_change"]) < 0.003,
        "{beat}"
    );
}
