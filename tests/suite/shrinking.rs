//! Making an archive smaller, with bounds that hold against the originals.

use nrf::{Archive, Array, Place};
use serde_json::Value;

use crate::common::{Scratch, cube, fixture, flow, sampled, step_at, worst_error};

/// A series that is rough enough for its size to depend on its bound.
fn rough_series() -> Scratch {
    let scratch = Scratch::new();
    let mesh = cube(12);
    for number in 0..10 {
        let phase = number as f64;
        let wave = |[x, y, z]: [f64; 3]| (40.0 * x * y + phase).sin() + (31.0 * z * x).cos();
        let step = flow(&mesh, number)
            .with("rough", Place::Point, sampled(&mesh, |at| [wave(at)]))
            .with(
                "k",
                Place::Point,
                sampled(&mesh, |at| [(3.0 * wave(at)).exp()]),
            )
            .with("id", Place::Field, Array::new(1, &[number]).unwrap());
        scratch.write_step(&format!("in/result_{number:03}.vtu"), &step);
    }
    scratch.write("in/solver.log", "converged\n");
    scratch
}

fn field<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let fields = summary["tracks"][0]["fields"].as_array().unwrap();
    fields.iter().find(|own| own["name"] == name).unwrap()
}

/// Checks all that `archive` says of its errors against the originals.
#[track_caller]
fn assert_true_to_originals(scratch: &Scratch, name: &str) {
    let verdict = scratch.json(&format!("verify {name} --against in"));
    assert_eq!(verdict["ok"], true, "{verdict}");
    let summary = scratch.json(&format!("info {name}"));
    for measured in verdict["against"]["fields"].as_array().unwrap() {
        let stated = field(&summary, measured["field"].as_str().unwrap());
        assert!(measured["worst_error"].as_f64() <= stated["worst_error"].as_f64());
        assert!(measured["rmse"].as_f64().unwrap() <= stated["rmse"].as_f64().unwrap() * 1.000001);
    }
    let archive = Archive::open(scratch.path(name)).unwrap();
    let rough = archive.field(None, "rough").unwrap();
    for stated in rough.errors().unwrap() {
        let original = scratch.step(&format!("in/result_{:03}.vtu", stated.number));
        let original = original.array("rough", Place::Point).unwrap();
        let error = worst_error(original, &archive.read(rough, stated.number).unwrap());
        assert!(error <= stated.worst && stated.worst <= stated.bound);
    }
}

#[test]
fn each_generation_is_smaller_and_within_its_bound_of_the_originals() {
    let scratch = rough_series();
    let mut before =
        scratch.json("compress in -o 0.nrf --effort fast --exact-steps last --units si");
    for (generation, bound) in [(1, "0.5%"), (2, "3%")] {
        let name = format!("{generation}.nrf");
        let after = scratch.json(&format!(
            "compress {}.nrf -o {name} --effort fast --bound {bound}",
            generation - 1
        ));
        assert_eq!(field(&after, "rough")["bound"], bound);
        assert!(
            field(&after, "rough")["bytes"].as_u64() < field(&before, "rough")["bytes"].as_u64()
        );
        assert_eq!(
            (&after["paths"], &after["description"]),
            (&before["paths"], &before["description"])
        );
        assert_true_to_originals(&scratch, &name);
        before = after;
    }
    let last = step_at(&Archive::open(scratch.path("2.nrf")).unwrap(), 9).unwrap();
    assert_eq!(last.arrays, scratch.step("in/result_009.vtu").arrays);
}

#[test]
fn every_kind_of_bound_can_follow_another() {
    let scratch = rough_series();
    let pairs = [
        (
            "--bound rough=0.01 --bound k=pointwise:1%",
            "--bound rough=0.05 --bound k=pointwise:5%",
        ),
        (
            "--bound rough=0.01 --bound k=pointwise:1%",
            "--bound rough=2% --bound k=20",
        ),
        (
            "--bound rough=0.2% --bound k=0.00001",
            "--bound rough=0.1 --bound k=pointwise:20%",
        ),
        ("--bound 0", "--bound 1%"),
    ];
    for (old, new) in pairs {
        let before = scratch.json(&format!("compress in -o a.nrf --force --effort fast {old}"));
        let after = scratch.json(&format!(
            "compress a.nrf -o b.nrf --force --effort fast {new}"
        ));
        for name in ["rough", "k"] {
            assert!(
                field(&after, name)["bytes"].as_u64() < field(&before, name)["bytes"].as_u64(),
                "{new}"
            );
        }
        assert_true_to_originals(&scratch, "b.nrf");
    }
}

#[test]
fn fields_that_are_not_named_or_would_not_gain_keep_their_values() {
    let scratch = rough_series();
    scratch
        .run("compress in -o a.nrf --effort fast --disable guides --bound rough=0.01 --bound k=1");
    let said = scratch.run("compress a.nrf -o b.nrf --effort fast --bound rough=0.1 --bound k=1.2");
    assert!(said.contains("k is copied as it is"), "{said}");
    let [old, new] = ["a.nrf", "b.nrf"]
        .map(|name| step_at(&Archive::open(scratch.path(name)).unwrap(), 3).unwrap());
    for ((key, before), (_, after)) in old.arrays.iter().zip(&new.arrays) {
        assert_eq!(before == after, key.name != "rough", "{}", key.name);
    }
    assert_true_to_originals(&scratch, "b.nrf");

    // An append goes on with the new bounds.
    scratch.write("in/result_010.vtu", scratch.read("in/result_004.vtu"));
    scratch.run("compress in -o b.nrf --append --effort fast");
    assert_true_to_originals(&scratch, "b.nrf");
}

#[test]
fn a_field_stays_as_it_is_while_a_copied_one_is_predicted_from_it() {
    let scratch = rough_series();
    for name in scratch
        .list("in")
        .iter()
        .filter(|name| name.ends_with(".vtu"))
    {
        let step = scratch.step(&format!("in/{name}"));
        let rough = step.array("rough", Place::Point).unwrap().to_f64();
        let twice = Vec::from_iter(rough.iter().map(|value| 2.0 * value));
        let step = step.with("twice", Place::Point, Array::new(1, &twice).unwrap());
        scratch.write_step(&format!("in/{name}"), &step);
    }
    let before = scratch.json("compress in -o a.nrf --effort fast");
    let is_predicted = |name| field(&before, name)["predicted_from"] != serde_json::json!([]);
    let source = if is_predicted("twice") {
        "rough"
    } else {
        "twice"
    };
    let said = scratch.run(&format!("compress a.nrf -o b.nrf --bound {source}=5%"));
    assert!(said.contains("is predicted from it"), "{said}");
    assert_true_to_originals(&scratch, "b.nrf");
    let after = scratch.json("compress a.nrf -o c.nrf --effort fast --bound 5%");
    assert!(after["bytes"]["fields"].as_u64() < before["bytes"]["fields"].as_u64());
    assert_true_to_originals(&scratch, "c.nrf");
}

#[test]
fn a_tighter_bound_is_refused() {
    let scratch = rough_series();
    scratch.run("compress in -o a.nrf --effort fast --bound 1% --bound rough=0.1");
    for bound in [
        "0.5%",
        "rough=0.09",
        "rough=1%",
        "rough=0",
        "rough=pointwise:50%",
        "k=0.001",
    ] {
        scratch.fails(
            &format!("compress a.nrf -o b.nrf --bound {bound}"),
            2,
            &["a.nrf", "tighter"],
        );
    }
    scratch.fails("compress a.nrf -o b.nrf", 2, &["looser --bound"]);
    scratch.fails(
        "compress a.nrf -o b.nrf --bound 9% --steps 1:2",
        2,
        &["--steps"],
    );
    scratch.fails(
        "compress a.nrf -o a.nrf --bound 9% --force",
        2,
        &["replace an input"],
    );
    assert_eq!(scratch.list("").len(), 12);
}

#[test]
fn awkward_folders_and_version_1_come_back_whole() {
    for folder in [
        "step-then-rank",
        "static-part",
        "steps-in-one-file",
        "fill-values",
        "report-fsi",
    ] {
        let scratch = Scratch::with_folder(folder);
        scratch.run("compress in -o a.nrf --effort fast");
        scratch.run("compress a.nrf -o b.nrf --effort fast --bound 2%");
        scratch.run("verify b.nrf --against in");
    }
    let scratch = Scratch::new();
    let golden = fixture("golden/field.nrf").display().to_string();
    scratch.run(&format!("decompress '{golden}' -o old"));
    scratch.run(&format!(
        "compress '{golden}' -o b.nrf --effort fast --bound 20%"
    ));
    scratch.run("decompress b.nrf -o new");
    assert_eq!(scratch.list("new"), scratch.list("old"));
}
