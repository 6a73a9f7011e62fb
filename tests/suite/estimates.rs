//! `nrf estimate`, against what compressing really does.

use std::f64::consts::TAU;

use nrf::{Archive, Place, Step};
use serde_json::Value;

use crate::common::{Scratch, cube, fixture, sampled};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Compresses `input` to `a.nrf` at the row's bounds.
#[track_caller]
fn assert_size_is_near(scratch: &Scratch, input: &str, row: &Value) -> Value {
    let bounds = row["bound"].as_str().unwrap().replace(' ', " --bound ");
    let real = scratch.json(&format!(
        "compress {input} -o a.nrf --force --bound {bounds}"
    ));
    let ratio = number(&row["bytes"]) / number(&real["bytes"]["total"]);
    assert!((0.75..1.25).contains(&ratio), "{bounds}: {ratio}");
    real
}

#[test]
fn each_usual_bound_gets_a_row_and_nothing_is_written() {
    let scratch = Scratch::new();
    let input = format!("'{}'", fixture("stenosis/all_results.vtu").display());
    let estimate = scratch.json(&format!("estimate {input}"));
    let shown = scratch.run(&format!("estimate {input}"));
    assert!(
        shown.contains("acceleration") && shown.contains("velocity"),
        "{shown}"
    );
    assert!(scratch.list("").is_empty());
    let rows = estimate["rows"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["bound"])),
        ["1%", "0.1%", "0.01%"]
    );
    for row in rows {
        let real = assert_size_is_near(&scratch, &input, row);
        let is_velocity = |field: &&Value| field["name"] == "velocity";
        let [ours, real] = [row, &real["tracks"][0]].map(|own| {
            own["fields"]
                .as_array()
                .unwrap()
                .iter()
                .find(is_velocity)
                .unwrap()
        });
        for figure in ["worst_error", "rmse"] {
            let ratio = number(&ours[figure]) / number(&real[figure]);
            assert!((0.8..1.25).contains(&ratio), "{figure}: {ratio}");
        }
    }
    for quantity in ["wss", "vorticity", "q", "acceleration"] {
        let errors = rows.iter().map(|row| number(&row["derived"][quantity]));
        assert!(
            errors.is_sorted_by(|a, b| *a > 3.0 * b),
            "{quantity}: {estimate}"
        );
    }
}

/// Four beats on a mesh too large to be coded whole, with a field that follows from the velocity.
fn write_beats(scratch: &Scratch) {
    let mesh = cube(20);
    for number in 0..64 {
        let phase = TAU * number as f64 / 16.0;
        let wave = |a: f64, b: f64| (31.0 * a * b + 3.0 * (phase + 9.0 * a).sin()).sin();
        let velocity = |[x, y, z]: [f64; 3]| [wave(y, z), wave(z, x), 0.01 * wave(x, y)];
        let speed = |at| [velocity(at).iter().map(|own| own * own).sum::<f64>().sqrt()];
        let step = Step::new(number, None, mesh.clone())
            .with("Velocity", Place::Point, sampled(&mesh, velocity))
            .with("Speed", Place::Point, sampled(&mesh, speed));
        scratch.write_step(&format!("in/r_{number}.vtu"), &step);
    }
}

#[test]
fn a_sample_knows_of_beats_and_derived_fields_and_errs_as_the_whole_does() {
    let scratch = Scratch::new();
    write_beats(&scratch);
    let estimate = scratch.json("estimate in --bound 0.1%");
    let row = &estimate["rows"][0];
    assert_size_is_near(&scratch, "in", row);

    let archive = Archive::open(scratch.path("a.nrf")).unwrap();
    let velocity = archive.field(None, "Velocity").unwrap();
    let pair_at = |number: i64| {
        let original = scratch.step(&format!("in/r_{number}.vtu"));
        let original = original.array("Velocity", Place::Point).unwrap().to_f64();
        [original, archive.read(velocity, number).unwrap().to_f64()]
    };
    let [mut errors, mut signal] = [0.0; 2];
    for [before, after] in Vec::from_iter((0..64).map(pair_at)).array_windows() {
        for at in 0..before[0].len() {
            let [original, decoded] = [0, 1].map(|own| after[own][at] - before[own][at]);
            errors += (decoded - original).powi(2);
            signal += original.powi(2);
        }
    }
    let ratio = number(&row["derived"]["acceleration"]) / (errors / signal).sqrt();
    assert!((0.7..1.4).contains(&ratio), "{ratio}");
    assert!(number(&row["derived"]["weakest_component"]) > 0.05);
}

#[test]
fn named_bounds_hold_together_and_repeated_ones_add_rows() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.write("in/solver.log", "converged\n".repeat(1000));
    let estimate = scratch.json("estimate in --bound Pressure=0.5 --bound 1% --bound 0");
    let rows = estimate["rows"].as_array().unwrap();
    let bounds = Vec::from_iter(rows.iter().map(|row| &row["bound"]));
    assert_eq!(bounds, ["Pressure=0.5 1%", "Pressure=0.5 0"]);
    assert_eq!(rows[1]["derived"]["vorticity"], 0.0);
    assert_size_is_near(&scratch, "in", &rows[1]);

    scratch.fails("estimate in --bound Presure=1", 2, &["Presure", "Pressure"]);
    scratch.fails("estimate in --bound tight", 2, &["not a bound"]);
    scratch.fails(
        "estimate in --velocity Pressure",
        2,
        &["no volume has a vector"],
    );
    scratch.fails("estimate in/solver.log", 1, &["solver.log"]);
}

#[test]
fn a_run_longer_than_is_held_at_once_counts_each_step_once() {
    let scratch = Scratch::new();
    scratch.write_series(0..1100);
    let estimate = scratch.json("estimate in --bound 0");
    assert_size_is_near(&scratch, "in", &estimate["rows"][0]);
}

#[test]
fn every_awkward_folder_has_an_estimate() {
    let scratch = Scratch::new();
    for folder in std::fs::read_dir(fixture("folders")).unwrap() {
        let path = folder.unwrap().path();
        let estimate = scratch.json(&format!("estimate '{}'", path.display()));
        assert!(number(&estimate["rows"][2]["bytes"]) > 0.0, "{path:?}");
    }
}
