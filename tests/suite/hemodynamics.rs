//! The report, against flows whose figures are known.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use nrf::{Array, CellKind, Mesh, Place, Step};

use crate::common::{Scratch, hexahedra, sampled};

/// A pipe of radius 1 and length 5 with viscosity 0.04, whose peak speed is 10 + 20 sin(2πt).
fn write_poiseuille(scratch: &Scratch) {
    const N: f64 = 40.0;
    let mesh = hexahedra([N as usize + 1, N as usize + 1, 3], |[i, j, k]| {
        let (u, v) = (2.0 * i / N - 1.0, 2.0 * j / N - 1.0);
        let stretch = u.abs().max(v.abs()) / u.hypot(v).max(1e-12);
        [u * stretch, v * stretch, 2.5 * k]
    });
    for number in 0..=48 {
        let peak = 10.0 + 20.0 * (TAU * number as f64 / 24.0).sin();
        let velocity = sampled(&mesh, |[x, y, _]| {
            [
                0.0,
                0.0,
                if x.hypot(y) > 0.999 {
                    0.0
                } else {
                    peak * (1.0 - x * x - y * y)
                },
            ]
        });
        let pressure = sampled(&mesh, |[_, _, z]| [100.25 - 4.0 * 0.04 * peak * z]);
        scratch.write_step(
            &format!("in/<b>pipe_{number}.vtu"),
            &Step::new(number, None, mesh.clone())
                .with("Velocity", Place::Point, velocity)
                .with("Pressure", Place::Point, pressure),
        );
    }
}

#[test]
fn the_report_agrees_with_poiseuille_flow_and_its_worst_cases_hold() {
    let scratch = Scratch::new();
    write_poiseuille(&scratch);
    scratch.run(&format!(
        "compress in -o a.nrf --dt {} --effort fast",
        1.0 / 24.0
    ));
    let report = scratch.json(
        "report a.nrf -o report.html --period 1 --cycle last --viscosity 0.04 --against in --csv csv --wall wall.vtp",
    );
    assert_eq!(report["steps"], serde_json::json!(Vec::from_iter(25..=48)));
    let outlet = report["caps"]
        .as_array()
        .unwrap()
        .iter()
        .find(|cap| cap["name"] != report["inlet"])
        .unwrap();
    let mean_speed = (0..24)
        .map(|step| (10.0 + 20.0 * (TAU * f64::from(step) / 24.0).sin()).abs())
        .sum::<f64>()
        / 24.0;
    // A one-sided gradient over a twentieth of the radius is 2.5% short.
    let expected = [
        (&outlet["mean_flow"], PI * 5.0, 0.01),
        (&outlet["pressure_drop"], 8.0, 0.002),
        (&outlet["ffr"], 92.25 / 100.25, 0.001),
        (&report["wall"]["mean_tawss"], 0.08 * mean_speed, 0.03),
        (
            &report["wall"]["mean_osi"],
            0.5 * (1.0 - 10.0 / mean_speed),
            0.01,
        ),
    ];
    for (figure, exact, tolerance) in expected {
        assert!(
            (figure["value"].as_f64().unwrap() / exact - 1.0).abs() < tolerance,
            "{figure} against {exact}"
        );
        assert!(
            figure["actual_error"].as_f64().unwrap() <= figure["worst_case"].as_f64().unwrap(),
            "{figure}"
        );
    }
    assert!(
        report["largest_imbalance"]["value"].as_f64()
            <= report["largest_imbalance"]["worst_case"].as_f64()
    );
    assert!(
        scratch.text("report.html").contains("&lt;b&gt;pipe")
            && !scratch.text("report.html").contains("<b>pipe")
    );
    assert_eq!(
        (
            scratch.text("csv/flow.csv").lines().count(),
            scratch.step("wall.vtp").arrays.len()
        ),
        (25, 3)
    );
    scratch.fails(
        "report a.nrf -o other.html --period 1 --cycle 3",
        2,
        &["not within the run"],
    );
    scratch.fails(
        "report a.nrf -o other.html --inlet aorta",
        2,
        &["cap1, cap2"],
    );
}

#[test]
fn stored_faces_name_the_caps() {
    let scratch = Scratch::new();
    let report = scratch.json(&format!(
        "report '{}' -o report.html",
        crate::common::fixture("golden/field.nrf").display()
    ));
    assert_eq!(
        (&report["inlet"], &report["caps"][1]["name"]),
        (&"inlet".into(), &"outlet1".into())
    );
}

fn report_on(scratch: &Scratch, options: &str) -> serde_json::Value {
    scratch.run("compress in -o a.nrf --force");
    scratch.json(&format!("report a.nrf -o report.html --force {options}"))
}

/// The page and the text of the last report, with the options that made it.
fn both_forms(scratch: &Scratch, options: &str) -> [String; 2] {
    [
        scratch.run(&format!("report a.nrf -o report.html --force {options}")),
        scratch.text("report.html"),
    ]
}

#[test]
fn without_units_the_report_shows_the_files_own_numbers() {
    let scratch = Scratch::with_folder("report-kinematic");
    assert!(report_on(&scratch, "--density 1")["units"].is_null());
    for form in both_forms(&scratch, "--density 1") {
        assert!(
            form.contains("own numbers") && form.contains("12.58"),
            "{form}"
        );
        assert!(
            ["mL/s", "mmHg", "dyn/cm"]
                .iter()
                .all(|unit| !form.contains(unit)),
            "{form}"
        );
    }
}

#[test]
fn openfoams_names_need_a_density() {
    let scratch = Scratch::with_folder("report-kinematic");
    let report = report_on(&scratch, "--units si --density 1060 --against in");
    assert!(
        report["caps"]
            .as_array()
            .unwrap()
            .iter()
            .all(|cap| cap["mean_pressure"]["actual_error"].as_f64() < Some(0.3))
    );
    scratch.fails(
        "report a.nrf -o other.html --units si",
        2,
        &["p is OpenFOAM's name", "--density"],
    );
    let [text, _] = both_forms(&scratch, "--units si --density 1060");
    assert!(
        text.contains(" 100.0 \u{b1}") && text.contains("TAWSS 10.00 \u{b1}"),
        "{text}"
    );
}

#[test]
fn a_cut_or_a_solid_is_no_cap() {
    // Without their index and their ranks, the pieces are tracks of their own.
    let part = "cd in; rm a.pvtu; mv a_0.vtu near.vtu; mv a_1.vtu far.vtu";
    for (folder, preparation, options, cause) in [
        ("report-pieces", part, "--track near", "one piece"),
        ("report-fsi", "true", "", "FSI"),
    ] {
        let scratch = Scratch::with_folder(folder);
        scratch.shell(preparation);
        let options = format!("--units cgs --viscosity 0.04 {options}");
        let report = report_on(&scratch, &options);
        assert_eq!(report["caps"], serde_json::json!([]), "{folder}");
        assert!(
            ["inlet", "mean_imbalance", "wall"]
                .iter()
                .all(|figure| report[figure].is_null()),
            "{report}"
        );
        assert!(
            both_forms(&scratch, &options)
                .iter()
                .all(|form| form.contains(cause)),
            "{folder}"
        );
    }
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

#[test]
fn a_flat_cut_across_the_vessel_or_a_plane_of_symmetry_is_no_cap() {
    let scratch = Scratch::new();
    scratch.write_step("in/near.vtu", &duct(0.0, 133e3, no_slip));
    scratch.write_step("in/far.vtu", &duct(4.0, 133e3, no_slip));
    scratch.write_step(
        "in/half.vtu",
        &duct(20.0, 133e3, |x, y| no_slip(x / 2.0, y)),
    );
    let report = report_on(&scratch, "--track near");
    assert_eq!(
        (report["caps"].as_array().unwrap().len(), &report["inlet"]),
        (1, &"cap1".into())
    );
    assert!(report["mean_imbalance"].is_null());
    assert!(report_on(&scratch, "--track far")["inlet"].is_null());
    assert_eq!(
        report_on(&scratch, "--track half")["caps"],
        serde_json::json!([])
    );
}

#[test]
fn slits_between_cells_are_no_caps() {
    let (scratch, whole) = (Scratch::new(), duct(0.0, 133e3, no_slip));
    // One hexahedron in the stream becomes two wedges, whose triangles do not meet the quads around them.
    let (cells, mut types, mut ends, mut nodes) =
        (whole.mesh.cells(), Vec::new(), Vec::new(), Vec::new());
    for (cell, (_, corners)) in cells.iter().enumerate() {
        let parts: &[&[usize]] = if cell == 53 {
            &[&[0, 1, 2, 4, 5, 6], &[0, 2, 3, 4, 6, 7]]
        } else {
            &[&[0, 1, 2, 3, 4, 5, 6, 7]]
        };
        for part in parts {
            types.push(if part.len() == 6 {
                CellKind::Wedge
            } else {
                CellKind::Hexahedron
            } as i64);
            nodes.extend(part.iter().map(|&corner| i64::from(corners[corner])));
            ends.push(nodes.len() as i64);
        }
    }
    let points = Array::new(3, whole.mesh.points().positions().as_flattened()).unwrap();
    let mesh = Arc::new(Mesh::unstructured(points, types, ends, nodes).unwrap());
    scratch.write_step("in/a.vtu", &with!(whole, mesh = mesh));
    let report = report_on(&scratch, "");
    assert_eq!(report["caps"].as_array().unwrap().len(), 2);
    assert!(
        report["mean_imbalance"].is_object() && report["notes"].to_string().contains("2 slit(s)"),
        "{report}"
    );
}

#[test]
fn gauge_pressures_give_a_drop_but_no_ffr() {
    let scratch = Scratch::new();
    for (inlet_pressure, units, has_ffr) in [
        (133e3, "--units cgs", true),
        (133e3, "", true),
        (4000.0, "", false),
        (1000.0, "", false),
        (9000.0, "--units cgs", false),
    ] {
        scratch.write_step("in/a.vtu", &duct(0.0, inlet_pressure, no_slip));
        let report = report_on(&scratch, units);
        let outlet = report["caps"]
            .as_array()
            .unwrap()
            .iter()
            .find(|cap| cap["name"] != report["inlet"])
            .unwrap();
        assert_eq!(
            outlet["pressure_drop"]["value"].as_f64().map(f64::round),
            Some(4000.0)
        );
        assert_eq!(
            (
                outlet["ffr"].is_object(),
                report["notes"].to_string().contains("FFR is left out")
            ),
            (has_ffr, !has_ffr)
        );
    }
}

/// The duct with one of its arrays changed at some points.
fn spoiled_duct(name: &str, is_spoiled: impl Fn([f64; 3]) -> bool, value: f64) -> Step {
    let mut step = duct(0.0, 133e3, no_slip);
    let positions = step.mesh.points().positions();
    let (_, array) = step
        .arrays
        .iter_mut()
        .find(|(key, _)| key.name == name)
        .unwrap();
    let mut values = array.to_f64();
    for (tuple, position) in values.chunks_mut(array.components()).zip(positions) {
        if is_spoiled(position) {
            tuple.fill(value);
        }
    }
    *array = Arc::new(Array::new(array.components(), &values).unwrap());
    step
}

#[test]
fn a_cap_with_fill_values_or_nan_is_left_out() {
    let scratch = Scratch::new();
    for (name, value) in [
        ("Velocity", 1e30),
        ("Velocity", f64::NAN),
        ("Pressure", -9999.0),
        ("Pressure", f64::NAN),
    ] {
        let step = spoiled_duct(name, |position| position == [0.5, 0.5, 4.0], value);
        scratch.write_step("in/a.vtu", &step);
        let report = report_on(&scratch, "--viscosity 0.04");
        let caps = report["caps"].as_array().unwrap();
        assert_eq!(caps.len(), 1, "{name} {value}");
        assert_eq!(
            caps[0]["mean_pressure"]["value"].as_f64().map(f64::round),
            Some(133e3)
        );
        assert!(report["mean_imbalance"].is_null() && report["wall"].is_null());
    }
}

#[test]
fn a_solid_is_known_by_noise_or_a_fill_value_as_well_as_by_zeros() {
    let scratch = Scratch::new();
    for value in [0.0, 1e-13, -9999.0] {
        scratch.write_step(
            "in/a.vtu",
            &spoiled_duct("Pressure", |[x, ..]| x < 0.3, value),
        );
        let report = report_on(&scratch, "");
        assert!(
            report["notes"].to_string().contains("has a solid"),
            "{value}: {report}"
        );
        assert_eq!(report["caps"], serde_json::json!([]));
    }
}

#[test]
fn the_cut_between_appended_pieces_is_no_cap() {
    let pieces = [0.0, 4.0].map(|start| duct(start, 133e3, no_slip));
    let joined =
        |values: &dyn Fn(&Step) -> Vec<f64>| Vec::from_iter(pieces.iter().flat_map(values));
    let points = joined(&|piece| piece.mesh.points().positions().into_flattened());
    let first: Vec<i64> = pieces[0]
        .mesh
        .cells()
        .nodes
        .into_iter()
        .map(i64::from)
        .collect();
    let second = first.iter().map(|node| node + 225);
    let nodes = first.iter().copied().chain(second).collect();
    let mesh = Mesh::uniform(Array::new(3, &points).unwrap(), CellKind::Hexahedron, nodes);
    let mut step = Step::new(0, None, Arc::new(mesh.unwrap()));
    for (at, (key, _)) in pieces[0].arrays.iter().enumerate() {
        let values = joined(&|piece| piece.arrays[at].1.to_f64());
        step = step.with(
            &key.name,
            key.place,
            Array::new(key.components, &values).unwrap(),
        );
    }
    let scratch = Scratch::new();
    scratch.write_step("in/a.vtu", &step);
    assert_eq!(report_on(&scratch, "")["caps"].as_array().unwrap().len(), 2);
}

#[test]
fn flow_that_only_sloshes_has_no_inlet() {
    let scratch = Scratch::new();
    for (number, sign) in [1.0, -1.0].into_iter().enumerate() {
        let step = duct(0.0, 133e3, |x, y| sign * no_slip(x, y));
        scratch.write_step(&format!("in/a_{number}.vtu"), &step);
    }
    let report = report_on(&scratch, "");
    assert!(report["inlet"].is_null() && report["notes"].to_string().contains("--inlet"));
}
