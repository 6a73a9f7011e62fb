//! Which parts of the boundary are caps, and which figures are left out.

use std::sync::Arc;

use nrf::{Array, CellKind, Mesh, Place, Step};

use super::{both_forms, cap, duct, no_slip, report_on, value};
use crate::common::{Scratch, hexahedra, sampled};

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
        let areas = report["caps"].as_array().unwrap().iter();
        assert!(Vec::from_iter(areas.map(|cap| cap["area"].as_f64())) == [Some(0.5); 2]);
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

#[test]
fn the_cut_to_another_track_is_no_cap() {
    // Without their index and their ranks, the pieces are tracks of their own.
    let scratch = Scratch::with_folder("report-pieces");
    scratch.shell("cd in; rm a.pvtu; mv a_0.vtu near.vtu; mv a_1.vtu far.vtu");
    let options = "--units cgs --viscosity 0.04 --track near";
    let report = report_on(&scratch, options);
    assert_eq!(report["caps"], serde_json::json!([]));
    for figure in ["inlet", "mean_imbalance", "wall"] {
        assert!(report[figure].is_null(), "{report}");
    }
    for form in both_forms(&scratch, options) {
        assert!(form.contains("one piece"), "{form}");
    }
}

#[test]
fn an_fsi_run_has_the_caps_of_its_fluid() {
    let scratch = Scratch::with_folder("report-fsi");
    let report = report_on(&scratch, "--units cgs");
    let inlet = cap(&report, report["inlet"].as_str().unwrap());
    assert_eq!(report["caps"].as_array().unwrap().len(), 2);
    assert!((value(&inlet["mean_pressure"]) / 1333.22 - 100.0).abs() < 0.01);
    assert!((value(&inlet["mean_flow"]) + 10.0 / 9.0).abs() < 1e-3);
}

#[test]
fn values_on_cells_need_no_names() {
    let whole = duct(0.0, 133e3, no_slip);
    let centres = whole.mesh.centroids();
    let velocities = centres
        .iter()
        .flat_map(|&[x, y, _]| [0.0, 0.0, 16.0 * no_slip(x, y)]);
    let velocities = Vec::from_iter(velocities);
    let pressures = Vec::from_iter(centres.iter().map(|[.., z]| 133e3 - 1000.0 * z));
    let step = Step::new(0, None, whole.mesh.clone())
        .with("Velocity", Place::Cell, Array::new(3, &velocities).unwrap())
        .with("Pressure", Place::Cell, Array::new(1, &pressures).unwrap());
    let scratch = Scratch::new();
    scratch.write_step("in/a.vtu", &step);
    let report = report_on(&scratch, "--viscosity 2");
    let caps = report["caps"].as_array().unwrap();
    let outlet = caps
        .iter()
        .find(|cap| cap["name"] != report["inlet"])
        .unwrap();
    assert_eq!(caps.len(), 2);
    // The middles of the cells are at 1/8 and 3/8 of the width, and an eighth from the wall.
    let [near, far] = [7.0 / 64.0, 15.0 / 64.0];
    let mean = (near + far) / 2.0;
    for (figure, exact) in [
        (&outlet["mean_flow"], 16.0 * mean * mean),
        (&outlet["pressure_drop"], 3500.0),
        (
            &report["wall"]["mean_tawss"],
            2.0 * 16.0 * near * mean * 8.0,
        ),
    ] {
        assert!((value(figure) / exact - 1.0).abs() < 0.01, "{figure}");
    }
}

#[test]
fn a_solid_is_found_around_a_fluid_whose_outlet_is_held_at_zero() {
    let mesh = hexahedra([9, 9, 9], |[x, y, z]| {
        [x / 4.0 - 0.5, y / 4.0 - 0.5, z / 2.0]
    });
    let in_fluid = |x: f64, y: f64| f64::from([x, y].iter().all(|own| (0.0..=1.0).contains(own)));
    let velocity = sampled(&mesh, |[x, y, _]| {
        [0.0, 0.0, in_fluid(x, y) * no_slip(x, y)]
    });
    let pressure = sampled(&mesh, |[x, y, z]| [in_fluid(x, y) * 100.1 * (4.0 - z)]);
    let step = Step::new(0, None, mesh)
        .with("Velocity", Place::Point, velocity)
        .with("Pressure", Place::Point, pressure);
    let scratch = Scratch::new();
    scratch.write_step("in/a.vtu", &step);
    let report = report_on(&scratch, "--viscosity 1");
    let caps = report["caps"].as_array().unwrap();
    assert!(
        caps.len() == 2 && caps.iter().all(|cap| cap["area"] == 1.0),
        "{report}"
    );
    assert_eq!(report["wall"]["area"].as_f64().map(f64::round), Some(16.0));
}
