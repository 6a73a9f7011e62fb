//! Pulsatile flow in a round pipe, rigid or not.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use nrf::{Mesh, Place, Step};
use serde_json::{Value, json};

use super::value;
use crate::common::{Scratch, hexahedra, sampled};

const LENGTH: f64 = 5.0;
const VISCOSITY: f64 = 0.04;
const STEPS_PER_BEAT: i64 = 24;

fn pipe(radius: f64) -> Arc<Mesh> {
    const N: f64 = 40.0;
    hexahedra([N as usize + 1, N as usize + 1, 3], |[i, j, k]| {
        let (u, v) = (2.0 * i / N - 1.0, 2.0 * j / N - 1.0);
        let stretch = radius * u.abs().max(v.abs()) / u.hypot(v).max(1e-12);
        [u * stretch, v * stretch, LENGTH / 2.0 * k]
    })
}

/// In a pipe of radius 1, it is 1 on the axis and 0 on the wall.
fn profile(x: f64, y: f64) -> f64 {
    if x.hypot(y) > 0.999 {
        0.0
    } else {
        1.0 - x * x - y * y
    }
}

fn time_of(number: i64) -> f64 {
    number as f64 / STEPS_PER_BEAT as f64
}

/// The speed on the axis is 10 + 20 sin(2πt), and 3 less in the first beat.
fn write_poiseuille(scratch: &Scratch) {
    let mesh = pipe(1.0);
    for number in 1..=3 * STEPS_PER_BEAT {
        let start_up = if number <= STEPS_PER_BEAT { 3.0 } else { 0.0 };
        let peak = 10.0 + 20.0 * (TAU * time_of(number)).sin() - start_up;
        let velocity = sampled(&mesh, |[x, y, _]| [0.0, 0.0, peak * profile(x, y)]);
        let pressure = sampled(&mesh, |[.., z]| [100.25 - 4.0 * VISCOSITY * peak * z]);
        let step = Step::new(number, Some(time_of(number)), mesh.clone())
            .with("Velocity", Place::Point, velocity)
            .with("Pressure", Place::Point, pressure);
        scratch.write_step(&format!("in/<b>pipe_{number}.vtu"), &step);
    }
}

fn outlet(report: &Value) -> &Value {
    let mut caps = report["caps"].as_array().unwrap().iter();
    caps.find(|cap| cap["name"] != report["inlet"]).unwrap()
}

#[track_caller]
fn assert_near(figure: &Value, exact: f64, share: f64) {
    let error = (value(figure) / exact - 1.0).abs();
    assert!(error < share, "{figure} against {exact}");
}

/// Returns the number of figures that compression moved.
fn assert_worst_cases_hold(part: &Value) -> usize {
    if let Some(error) = part["actual_error"].as_f64() {
        let worst_case = part["worst_case"].as_f64().unwrap_or(f64::INFINITY);
        assert!(error <= worst_case + 1e-12, "{part}");
        return usize::from(error > 0.0);
    }
    let members = part.as_object().into_iter().flat_map(|own| own.values());
    let items = part.as_array().into_iter().flatten();
    members.chain(items).map(assert_worst_cases_hold).sum()
}

fn compress(scratch: &Scratch, options: &str) {
    let dt = time_of(1);
    scratch.run(&format!(
        "compress in -o a.nrf --force --effort fast --dt {dt} --viscosity {VISCOSITY} {options}"
    ));
}

#[test]
fn the_report_agrees_with_poiseuille_flow_and_its_worst_cases_hold() {
    let scratch = Scratch::new();
    write_poiseuille(&scratch);
    compress(&scratch, "--period 1");
    let report = scratch
        .json("report a.nrf -o report.html --low-shear 2 --against in --csv csv --wall wall.vtp");
    assert_eq!(report["steps"], json!(Vec::from_iter(49..=72)));
    let speeds = (0..STEPS_PER_BEAT).map(|own| (10.0 + 20.0 * (TAU * time_of(own)).sin()).abs());
    let mean_speed = speeds.sum::<f64>() / STEPS_PER_BEAT as f64;
    let (outlet, wall, beats) = (outlet(&report), &report["wall"], &report["beats"]);
    // A one-sided gradient over a twentieth of the radius is 2.5% short.
    for (figure, exact, share) in [
        (&outlet["mean_flow"], PI * 5.0, 0.01),
        (&outlet["flow_split"], 1.0, 1e-9),
        (&outlet["pressure_drop"], 8.0, 0.002),
        (&outlet["peak_drop"], 24.0, 0.002),
        (&outlet["peak_pressure"], 108.25, 0.001),
        (&outlet["trough_pressure"], 76.25, 0.001),
        (&outlet["ffr"], 92.25 / 100.25, 0.001),
        (&report["peak_speed"], 30.0, 0.002),
        (&wall["mean_tawss"], 0.08 * mean_speed, 0.03),
        (&wall["mean_osi"], 0.5 * (1.0 - 10.0 / mean_speed), 0.01),
        (&wall["median_rrt"], 1.0 / 0.8, 0.04),
        (&wall["low_shear_area"], TAU * LENGTH, 0.001),
        (&beats[0]["flow_change"], 0.1, 0.01),
        (&beats[0]["pressure_change"], 2.4, 0.02),
    ] {
        assert_near(figure, exact, share);
    }
    assert!(beats[1]["number"] == 3 && value(&beats[1]["flow_change"]) < 0.002);
    assert!(assert_worst_cases_hold(&report) > 50);

    let page = scratch.text("report.html");
    assert!(page.contains("&lt;b&gt;pipe") && !page.contains("<b>pipe"));
    assert_eq!(page.matches("<image ").count(), 3);
    assert_eq!(page.matches(">cap2</text>").count(), 3);
    assert_eq!(scratch.text("csv/flow.csv").lines().count(), 25);
    assert!(
        scratch
            .step("wall.vtp")
            .array("RRT", Place::Point)
            .is_some()
    );

    let steps_with = |options| scratch.json(&format!("report a.nrf {options}"))["steps"].clone();
    assert_eq!(steps_with("--cycle 2"), json!(Vec::from_iter(25..=48)));
    assert_eq!(steps_with("--steps :"), json!(Vec::from_iter(1..=72)));
    scratch.fails("report a.nrf --cycle 4", 2, &["not within the run"]);
    scratch.fails("report a.nrf --inlet aorta", 2, &["cap1, cap2"]);
    scratch.run("annotate a.nrf --period 5");
    assert_eq!(steps_with(""), json!(Vec::from_iter(1..=72)));
}

fn radius_at(time: f64) -> f64 {
    1.0 + 0.2 * (TAU * time).sin()
}

/// 40 comes in at every step, and what the pipe does not store goes out.
fn write_swelling_pipe(scratch: &Scratch, moves_points: bool) {
    let rest = pipe(1.0);
    for number in 0..STEPS_PER_BEAT {
        let time = time_of(number);
        let radius = radius_at(time);
        let rate = 0.2 * TAU * (TAU * time).cos();
        let velocity = sampled(&rest, |[x, y, z]| {
            let flow = 40.0 - TAU * radius * rate * z;
            let on_axis = 2.0 * flow / (PI * radius * radius);
            [x * rate, y * rate, on_axis * profile(x, y)]
        });
        let pressure = sampled(&rest, |[x, _, z]| [1000.5 - 7.0 * z + x]);
        let mesh = if moves_points {
            pipe(radius)
        } else {
            rest.clone()
        };
        let shift = sampled(&rest, |[x, y, _]| {
            [x, y, 0.0].map(|own| own * (radius - 1.0))
        });
        let step = Step::new(number, Some(time), mesh)
            .with("Velocity", Place::Point, velocity)
            .with("Pressure", Place::Point, pressure)
            .with("Displacement", Place::Point, shift);
        scratch.write_step(&format!("in/pipe_{number}.vtu"), &step);
    }
}

#[test]
fn a_wall_that_moves_or_is_displaced_gives_the_flows_of_its_real_shape() {
    let mut mean_shears = Vec::new();
    for (moves_points, bounds) in [(true, "--bound Points=0.001"), (false, "")] {
        let scratch = Scratch::new();
        write_swelling_pipe(&scratch, moves_points);
        compress(&scratch, bounds);
        let report = scratch.json("report a.nrf --against in");
        let caps = report["caps"].as_array().unwrap();
        let inlet = caps.iter().find(|cap| cap["name"] == report["inlet"]);
        assert_eq!(caps.len(), 2);
        for flow in inlet.unwrap()["flow"].as_array().unwrap() {
            assert_near(flow, -40.0, 0.01);
        }
        // The caps alone differ by up to 40.
        let imbalance = &report["largest_imbalance"];
        let of_originals = value(imbalance) - imbalance["actual_error"].as_f64().unwrap();
        assert!(of_originals < 0.2, "{imbalance}");
        assert!(assert_worst_cases_hold(&report) > 50);
        mean_shears.push(value(&report["wall"]["mean_tawss"]));

        // The point is in the pipe only while that is over 1.05 wide.
        scratch.run("probe a.nrf --point 1.05,0,1 --fields Pressure -o p.csv");
        for (number, row) in (0..).zip(scratch.text("p.csv").lines().skip(1)) {
            let radius = radius_at(time_of(number));
            let pressure = row.rsplit(',').next().unwrap().parse::<f64>().ok();
            let error = pressure.map(|own| (own - 993.5 - 1.05 / radius).abs());
            assert!(
                error.is_some_and(|own| own < 0.05) == (radius > 1.05),
                "{row}"
            );
        }
        if !moves_points {
            scratch.fails(
                "probe a.nrf --point 1.05,0,1 --undisplaced -o q.csv",
                1,
                &["outside"],
            );
            let at_rest = scratch.json("report a.nrf --displacement none");
            assert!((at_rest["caps"][0]["area"].as_f64().unwrap() / PI - 1.0).abs() < 0.002);
        }
    }
    assert!((mean_shears[0] / mean_shears[1] - 1.0).abs() < 0.005);
}
