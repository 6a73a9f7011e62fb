//! Compressing in parts, and merging them.

use nrf::options::Effort;
use nrf::results::Summary;
use nrf::{Array, Options, Place};
use serde_json::json;

use crate::common::{Scratch, cube, fixture, flow, headers, step_at};

#[test]
fn parts_merge_in_any_order_and_keep_one_mesh() {
    let scratch = Scratch::new();
    scratch.write_series(0..30);
    let parts = ["20:", ":9", "10:19"]
        .map(|steps| scratch.json(&format!("compress in --steps {steps} -o part{steps}.nrf")));
    assert_eq!(parts[0]["left_out"].as_array().unwrap().len(), 20);
    let merged = scratch.json("merge part20:.nrf part:9.nrf part10:19.nrf -o all.nrf");
    assert_eq!(
        (&merged["bytes"]["mesh"], &merged["tracks"][0]["steps"]),
        (&parts[0]["bytes"]["mesh"], &30.into())
    );
    scratch.run("verify all.nrf --against in");
    scratch.run("decompress all.nrf -o all");
    scratch.run("decompress part10:19.nrf -o part");
    assert_eq!(
        (
            scratch.list("all").len(),
            scratch.read("all/result_015.vtu")
        ),
        (31, scratch.read("part/result_015.vtu"))
    );
    assert!(
        scratch
            .run("merge part20:.nrf part:9.nrf -o gap.nrf")
            .contains("from 9 to 20")
    );
}

#[test]
fn parts_of_a_combined_file_merge_into_the_whole_file() {
    let (scratch, file) = (
        Scratch::new(),
        fixture("stenosis/all_results.vtu").display().to_string(),
    );
    for steps in [":299", "300:"] {
        scratch.run(&format!(
            "compress '{file}' --steps {steps} --effort fast -o {steps}.nrf"
        ));
    }
    scratch.fails(
        &format!("verify 300:.nrf --against '{file}'"),
        1,
        &["300:.nrf"],
    );
    scratch.run("merge :299.nrf 300:.nrf -o all.nrf");
    scratch.run(&format!("verify all.nrf --against '{file}'"));
}

#[test]
fn overlapping_or_mismatched_parts_are_refused() {
    let scratch = Scratch::new();
    scratch.write_series(0..6);
    scratch.write_step("other/result_009.vtu", &flow(&cube(4), 9));
    for arguments in [
        "in --steps 0:3 -o a.nrf",
        "in --steps 3:5 -o b.nrf",
        "in --steps 4:5 --bound 1% -o c.nrf",
        "other -o d.nrf",
    ] {
        scratch.run(&format!("compress {arguments}"));
    }
    scratch.fails(
        "merge a.nrf b.nrf -o all.nrf",
        1,
        &["b.nrf", "overlaps", "step 3"],
    );
    scratch.fails(
        "merge a.nrf c.nrf -o all.nrf",
        1,
        &["c.nrf", "bound on Pressure"],
    );
    scratch.fails("merge a.nrf d.nrf -o all.nrf", 1, &["d.nrf", "mesh"]);
    scratch.fails(
        "merge a.nrf c.nrf -o a.nrf --force",
        2,
        &["replace an input"],
    );
    assert!(!scratch.path("all.nrf").exists());
}

#[test]
fn attachments_and_static_parts_are_held_once_and_a_log_may_grow() {
    let scratch = Scratch::with_folder("static-part");
    scratch.write_step("in/wall.vtu", &flow(&cube(9), 0));
    for step in 0..3 {
        scratch.write("in/solver.log", "a step\n".repeat(step + 1));
        let part = scratch.json(&format!(
            "compress in --steps {step} --seed {step} -o in/{step}.nrf"
        ));
        assert_eq!(
            (&part["files"], &part["attachments"]),
            (&3.into(), &json!(["run.pvd", "solver.log"]))
        );
    }
    let merged = scratch.json("merge in/2.nrf in/0.nrf in/1.nrf -o all.nrf");
    assert_eq!(
        (&merged["files"], &merged["attachments"]),
        (&5.into(), &json!(["run.pvd", "solver.log"]))
    );
    scratch.run("verify all.nrf --against in --exclude '*.nrf'");
    scratch.fails("verify in/1.nrf --against in --steps 50:60", 2, &["range"]);
    scratch.fails("merge in/1.nrf in/1.nrf -o twice.nrf", 1, &["overlaps"]);

    scratch.write("in/solver.log", "another run");
    scratch.run("compress in --steps 1 --exclude '*.nrf' -o other-log.nrf");
    scratch.run("merge in/0.nrf other-log.nrf -o both.nrf");
    scratch.run("decompress both.nrf -o both");
    assert_eq!(
        ["both/solver.log", "both/solver.log.~1~"].map(|name| scratch.text(name)),
        ["another run", "a step\n"]
    );
    scratch.write_step("in/wall.vtu", &flow(&cube(9), 5));
    scratch.run("compress in --steps 1 --attach-rest=no -o other-wall.nrf");
    scratch.fails(
        "merge in/0.nrf other-wall.nrf -o bad.nrf",
        1,
        &["overlaps", "wall"],
    );
}

#[test]
fn a_part_with_only_a_cut_off_step_merges() {
    let scratch = Scratch::with_folder("killed-last-file-cut");
    scratch.run("compress in --steps :40 -o a.nrf");
    scratch.run("compress in --steps 50: -o b.nrf");
    scratch.run("merge b.nrf a.nrf -o all.nrf");
    scratch.run("verify all.nrf --against in");
}

#[test]
fn merging_over_the_file_that_has_the_mesh_embeds_it() {
    let scratch = Scratch::new();
    scratch.write_series(0..6);
    scratch.run("compress in --steps 0 -o run.nrf");
    scratch.run("compress in --steps :2 --mesh run.nrf -o a.nrf");
    scratch.run("compress in --steps 3: --mesh run.nrf -o b.nrf");
    assert_eq!(
        scratch.json("merge a.nrf b.nrf -o other.nrf")["tracks"][0]["mesh_reference"],
        "run.nrf"
    );
    assert!(
        scratch.json("merge a.nrf b.nrf -o run.nrf --force")["tracks"][0]["mesh_reference"]
            .is_null()
    );
    scratch.run("verify run.nrf --against in");
    scratch.run("verify other.nrf --against in");
}

#[test]
fn parts_must_agree_on_time_but_may_spell_the_default_bound_either_way() {
    let scratch = Scratch::new();
    scratch.write_series(0..6);
    scratch.run("compress in --steps :4 --dt 0.004 -o a.nrf");
    let with_last =
        |options: &str| scratch.run(&format!("compress in --steps 5 {options} -o b.nrf --force"));
    with_last("--dt 4");
    scratch.fails(
        "merge a.nrf b.nrf -o all.nrf",
        1,
        &["b.nrf", "is 4,", "is 0.004;", "--dt"],
    );
    with_last("");
    scratch.fails(
        "merge a.nrf b.nrf -o all.nrf",
        1,
        &["b.nrf: it has no times"],
    );
    with_last("--dt 0.004 --bound 0.1%");
    assert_eq!(
        scratch.json("merge a.nrf b.nrf -o all.nrf")["tracks"][0]["last_time"],
        0.02
    );
    scratch.run("verify all.nrf --against in");
}

#[test]
fn parts_whose_own_times_are_uneven_merge() {
    let scratch = Scratch::new();
    for (number, time) in [(1, 0.1), (2, 0.2), (3, 0.6), (4, 0.8)] {
        let step =
            flow(&cube(3), number).with("TimeValue", Place::Field, Array::new(1, &[time]).unwrap());
        scratch.write_step(&format!("in/r_{number}.vtu"), &step);
    }
    scratch.run("compress in --steps :2 -o a.nrf");
    scratch.run("compress in --steps 3: -o b.nrf");
    assert_eq!(
        scratch.json("merge a.nrf b.nrf -o all.nrf")["tracks"][0]["last_time"],
        0.8
    );
}

#[test]
fn a_run_longer_than_memory_is_cut_into_segments() {
    const SEGMENT: u8 = 4;
    let scratch = Scratch::new();
    scratch.write_series(0..210);
    let segments = |memory: usize| {
        let archive =
            scratch.round_trip(&format!("--memory {memory} --effort fast --disable guides"));
        assert_eq!(archive.field(None, "Velocity").unwrap().steps().len(), 210);
        // A segment's section has a header at each end.
        headers(&scratch.read("a.nrf"))
            .into_iter()
            .filter(|(_, kind)| *kind == SEGMENT)
            .count()
            / 2
    };
    // The two fields take over two megabytes.
    assert_eq!(segments(512), 2);
    assert!(segments(1) >= 4);
}

#[test]
fn steps_that_outgrow_memory_give_the_same_archive_through_a_scratch_file() {
    let mesh = cube(22);
    let with_more = |number: i64| {
        let on_cells = (0..21 * 21 * 21).map(|cell| ((cell + 9 * number) as f64 / 300.0).sin());
        let on_cells = Array::new(1, &Vec::from_iter(on_cells)).unwrap();
        flow(&mesh, number).with("c", Place::Cell, on_cells)
    };
    let steps: Vec<_> = (0..20).map(with_more).collect();
    let scratch = Scratch::new();
    let values = |memory: usize| {
        let options = with!(Options::default(), memory = memory, effort = Effort::Fast);
        let archive = scratch.compress(&steps, &options);
        let step = |number| step_at(&archive, number).unwrap().arrays;
        (Summary::of(&archive).bytes.fields, [0, 7, 19].map(step))
    };
    assert!(values(1 << 30) == values(1 << 16));
    assert_eq!(scratch.list(""), ["a.nrf"]);

    let nowhere = with!(Options::default(), scratch = Some(scratch.path("none")));
    let refusal = nrf::compress_steps(steps.into_iter().map(Ok), &scratch.path("b.nrf"), &nowhere);
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("cannot hold scratch files")
    );
}
