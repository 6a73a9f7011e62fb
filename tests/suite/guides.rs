//! Fields that are predicted from earlier beats and from each other, and all that must respect that.
//! `python/tests` has the formulas of solvers, worked out independently.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use nrf::mesh::CellGroup;
use nrf::options::{Effort, OpenOptions};
use nrf::results::{FieldSummary, Summary};
use nrf::{Archive, Array, Mesh, Options, Place, Step};

use crate::common::{Scratch, cube, headers, open_counted, sampled, track, worst_error};

const BOUND: f64 = 0.002;
const UNIT_SECTION: u8 = 5;

fn bounded() -> Options {
    let options = Options::default().with_bound(&BOUND.to_string()).unwrap();
    with!(options, effort = Effort::Fast)
}

/// Too rough in space for neighbours to predict, and periodic in `phase`.
fn eddies([x, y, z]: [f64; 3], phase: f64) -> f64 {
    let angle = TAU * phase;
    (97.0 * x * y + 61.0 * z + angle).sin()
        + 0.5 * (83.0 * y * z - 71.0 * x * x + 2.0 * angle).cos()
}

fn series(mesh: &Arc<Mesh>, steps: i64, value: impl Fn([f64; 3], f64) -> f64) -> Vec<Step> {
    let step = |at: i64| {
        let values = sampled(mesh, |position| [value(position, at as f64)]);
        Step::new(10 * at, Some(0.02 * at as f64), mesh.clone()).with("p", Place::Point, values)
    };
    (0..steps).map(step).collect()
}

/// A velocity that never repeats, its magnitude, and a copy of that in other units.
fn derived_step(mesh: &Arc<Mesh>, number: i64) -> Step {
    let phase = (number as f64 / 23.0).powf(1.5);
    let velocity =
        |[x, y, z]: [f64; 3]| [[x, y, z], [y, z, x], [z, x, y]].map(|at| eddies(at, phase));
    let speed = |at| {
        velocity(at)
            .iter()
            .map(|part| part * part)
            .sum::<f64>()
            .sqrt()
    };
    Step::new(number, None, mesh.clone())
        .with(
            "copy",
            Place::Point,
            sampled(mesh, |at| [0.25 * speed(at) + 3.0]),
        )
        .with("speed", Place::Point, sampled(mesh, |at| [speed(at)]))
        .with("u", Place::Point, sampled(mesh, velocity))
}

fn summary(archive: &Archive, name: &str) -> FieldSummary {
    FieldSummary::of(archive.field(None, name).unwrap())
}

fn predictions(field: &FieldSummary) -> Vec<String> {
    field
        .predicted_from
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[track_caller]
fn assert_within_bound(archive: &Archive, steps: &[Step]) {
    assert!(nrf::verify(archive).unwrap().is_empty());
    for step in steps {
        let own = archive.tracks().find(|own| own.name() == step.series);
        let decoded = archive.step(own.unwrap(), step.number).unwrap();
        for ((key, original), (_, decoded)) in step.arrays.iter().zip(&decoded.arrays) {
            assert!(
                worst_error(original, decoded) <= BOUND,
                "{} {}",
                key.name,
                step.number
            );
        }
    }
}

/// The bytes of the fields, as a share of those without guides.
#[track_caller]
fn share_with_guides(steps: &[Step], options: &Options) -> f64 {
    let scratch = Scratch::new();
    let bytes = |options: &Options| {
        let archive = scratch.compress(steps, options);
        assert_within_bound(&archive, steps);
        Summary::of(&archive).bytes.fields as f64
    };
    bytes(options) / bytes(&with!(options.clone(), guides = false))
}

#[test]
fn later_beats_cost_little_whatever_the_period() {
    let mesh = cube(9);
    for period in [24.0, 37.0, 21.4] {
        let steps = series(&mesh, (4.0 * period) as i64, |at, step| {
            eddies(at, step / period)
        });
        let share = share_with_guides(&steps, &bounded());
        assert!(share < 0.55, "{period}: {share}");
    }
}

#[test]
fn beats_that_are_only_alike_still_help() {
    let settling = |at: [f64; 3], step: f64| {
        let unsettled = (-step / 40.0).exp();
        eddies(at, step / 24.0) * (1.0 - 0.1 * unsettled) + unsettled * at[0]
    };
    let share = share_with_guides(&series(&cube(9), 24 * 6, settling), &bounded());
    assert!(share < 0.7, "{share}");
}

#[test]
fn a_missing_step_does_not_put_later_beats_out_of_phase() {
    let mut steps = series(&cube(9), 96, |at, step| eddies(at, step / 24.0));
    let whole = share_with_guides(&steps, &bounded());
    steps.remove(35);
    let share = share_with_guides(&steps, &bounded());
    assert!(share < whole + 0.1, "{share} {whole}");
}

#[test]
fn a_derived_field_that_is_seldom_saved_is_found() {
    let mesh = cube(10);
    let mut steps = Vec::from_iter((0..30).map(|number| derived_step(&mesh, number)));
    for step in steps.iter_mut().filter(|step| step.number % 3 != 0) {
        step.arrays.retain(|(key, _)| key.name == "u");
    }
    let archive = Scratch::new().compress(&steps, &bounded());
    assert_within_bound(&archive, &steps);
    assert_eq!(predictions(&summary(&archive, "speed")), ["magnitude of u"]);
    assert!(!summary(&archive, "copy").predicted_from.is_empty());
}

#[test]
fn a_beat_is_found_across_batches_of_steps() {
    let steps = series(&cube(9), 200, |at, step| eddies(at, step / 50.0));
    let one_window = 32 * steps[0].arrays[0].1.bytes().len();
    let share = share_with_guides(&steps, &with!(bounded(), memory = one_window));
    assert!(share < 0.55, "{share}");
}

#[test]
fn a_given_period_is_taken_and_needs_times() {
    let scratch = Scratch::new();
    let mut steps = series(&cube(9), 72, |at, step| eddies(at, step / 24.0));
    let with_period = |period: f64| {
        let mut options = bounded();
        options.description.period = Some(period);
        options
    };
    let right = scratch.compress(&steps, &with_period(0.48));
    assert_eq!(predictions(&summary(&right, "p")), ["earlier beat of p"]);
    let right_bytes = summary(&right, "p").bytes;
    let wrong = scratch.compress(&steps, &with_period(0.62));
    assert_within_bound(&wrong, &steps);
    assert!(summary(&wrong, "p").bytes > 2 * right_bytes);

    for step in &mut steps {
        step.time = None;
        scratch.write_step(&format!("in/r_{:03}.vtu", step.number), step);
    }
    assert!(
        scratch
            .run("compress in -o d.nrf --period 0.48")
            .contains("--dt")
    );
    scratch.fails("compress in -o b.nrf --period 0", 2, &["above zero"]);
    let shown = scratch.run("compress in -o b.nrf --period 0.48 --dt 0.002");
    assert!(shown.contains("earlier beat of p"), "{shown}");
    let shown = scratch.run("compress in -o c.nrf --disable guides,context");
    assert!(!shown.contains("predicted"), "{shown}");
}

#[test]
fn the_last_of_many_beats_is_read_from_no_more_than_three() {
    let scratch = Scratch::new();
    let with_jitter = |at: [f64; 3], step: f64| {
        eddies(at, step / 16.0) + 0.02 * eddies([at[1], at[0] + step, at[2]], 0.0)
    };
    let archive = scratch.compress(&series(&cube(9), 16 * 14, with_jitter), &bounded());
    assert_eq!(predictions(&summary(&archive, "p")), ["earlier beat of p"]);
    let bytes = scratch.read("a.nrf");
    let (archive, read) = open_counted(&bytes, &OpenOptions::default());
    archive
        .read(archive.field(None, "p").unwrap(), 2200)
        .unwrap();
    assert!(read.load(Ordering::Relaxed) < bytes.len() * 4 / 10);
}

#[test]
fn where_nothing_repeats_the_values_are_stored_as_without_guides() {
    let scratch = Scratch::new();
    let steps = series(&cube(9), 70, |at, step| {
        eddies([at[0], at[1] + step / 90.0, at[2]], 0.0)
    });
    // The manifest, which comes after the values, records the options.
    let values_with = |options: &Options| {
        scratch.compress(&steps, options);
        let bytes = scratch.read("a.nrf");
        let manifest = headers(&bytes).into_iter().find(|&(_, kind)| kind == 1);
        bytes[..manifest.unwrap().0].to_vec()
    };
    assert!(values_with(&bounded()) == values_with(&with!(bounded(), guides = false)));
}

#[test]
fn derived_fields_are_found_in_any_order_and_survive_values_that_break_the_formula() {
    let mesh = cube(10);
    let mut steps = Vec::from_iter((0..40).map(|number| derived_step(&mesh, number)));
    for (step, field, value) in [(3, 1, 1.5), (17, 2, -0.25), (30, 0, 3.3)] {
        let array = &mut steps[step].arrays[field].1;
        let mut values = array.to_f64();
        values[100..160].fill(value);
        *array = Arc::new(Array::new(array.components(), &values).unwrap());
    }
    let scratch = Scratch::new();
    let archive = scratch.compress(&steps, &bounded());
    assert_within_bound(&archive, &steps);
    assert_eq!(predictions(&summary(&archive, "speed")), ["magnitude of u"]);
    assert!(summary(&archive, "u").predicted_from.is_empty());
    for name in ["speed", "copy"] {
        assert!(
            summary(&archive, name).bytes * 12 < summary(&archive, "u").bytes,
            "{name}"
        );
    }
}

#[test]
fn a_guided_field_reads_the_same_under_any_budget_and_at_any_nodes() {
    // Enough nodes for two blocks.
    let mesh = cube(33);
    let steps = Vec::from_iter((0..6).map(|number| derived_step(&mesh, number)));
    let scratch = Scratch::new();
    let archive = scratch.compress(&steps, &bounded());
    assert!(!summary(&archive, "copy").predicted_from.is_empty());
    let numbers = Vec::from_iter(0..6);
    let history = |archive: &Archive, nodes| {
        let field = archive.field(None, "copy").unwrap();
        archive.history(field, &numbers, nodes).unwrap()
    };
    let whole = history(&archive, None);
    let bytes = scratch.read("a.nrf");
    for (cache_bytes, folder) in [
        (1 << 30, None),
        (1000, None),
        (1000, Some(scratch.path(""))),
    ] {
        let options = with!(
            OpenOptions::default(),
            cache_bytes = cache_bytes,
            scratch = folder
        );
        let open = || Archive::from_bytes(bytes.clone(), &options).unwrap();
        assert!(history(&open(), None) == whole);
        assert!(nrf::verify(&open()).unwrap().is_empty());
        let at_node = history(&open(), Some(&[7]));
        assert!((0..6).all(|step| at_node.value(step) == whole.value(step * 33 * 33 * 33 + 7)));
    }
    scratch.compress(&steps, &with!(bounded(), memory = 1 << 20));
    assert!(bytes == scratch.read("a.nrf"));
}

/// `in/case_N.vtu`, and `in/wall/wall_N.vtp` with the velocity on one of its sides.
fn write_volume_and_wall(scratch: &Scratch, steps: i64) {
    let volume = cube(12);
    let side = &volume.points().positions()[..144];
    let corner = |at: u32| [at, at + 1, at + 13, at + 12];
    let quads = Vec::from_iter((0..132).filter(|at| at % 12 != 11).map(corner));
    let wall = Arc::new(Mesh::polydata(side, CellGroup::Polys, &quads).unwrap());
    for number in 0..steps {
        scratch.write_step(
            &format!("in/case_{number:03}.vtu"),
            &derived_step(&volume, number),
        );
        let mut on_wall = derived_step(&wall, number);
        on_wall.arrays.retain(|(key, _)| key.name == "u");
        scratch.write_step(&format!("in/wall/wall_{number:03}.vtp"), &on_wall);
    }
}

#[test]
fn a_wall_file_is_predicted_from_its_volume_and_restored_without_it() {
    let scratch = Scratch::new();
    write_volume_and_wall(&scratch, 70);
    // The steps are coded in several batches.
    let archive = scratch.round_trip("--effort fast --memory 2");
    let [wall, volume] = ["wall/wall", "case"]
        .map(|name| FieldSummary::of(archive.field(archive.track(Some(name)).ok(), "u").unwrap()));
    assert_eq!(predictions(&wall), ["copy of u in case"]);
    assert!(
        wall.bytes * 40 < volume.bytes,
        "{} {}",
        wall.bytes,
        volume.bytes
    );

    scratch.run("decompress a.nrf -o part --only wall/wall_050.vtp");
    assert_eq!(
        scratch.read("part/wall/wall_050.vtp"),
        scratch.read("out/wall/wall_050.vtp")
    );
    scratch.run("decompress a.nrf -o copies --fields copy --steps 33:33 --track case");
    let whole = scratch.step("out/case_033.vtu");
    assert_eq!(
        scratch.step("copies/case_033.vtu").arrays,
        whole.arrays[..1]
    );
}

#[test]
fn parts_keep_their_guides_through_a_merge() {
    let scratch = Scratch::new();
    write_volume_and_wall(&scratch, 24);
    scratch.run("compress in -o late.nrf --steps 10: --effort fast");
    scratch.run("compress in -o early.nrf --steps :9 --effort fast");
    let shown = scratch.run("merge late.nrf early.nrf -o a.nrf");
    assert!(shown.contains("magnitude of u"), "{shown}");
    scratch.run("verify a.nrf --against in");
}

#[test]
fn damage_to_a_source_loses_just_the_steps_that_are_predicted_from_it() {
    let scratch = Scratch::new();
    let mesh = cube(10);
    for number in 0..64 {
        scratch.write_step(
            &format!("in/r_{number:02}.vtu"),
            &derived_step(&mesh, number),
        );
    }
    scratch.run("compress in -o a.nrf --effort fast --bound 0.1%");
    // The source is written first.
    let mut bytes = scratch.read("a.nrf");
    let mut units = headers(&bytes)
        .into_iter()
        .filter(|&(_, kind)| kind == UNIT_SECTION);
    bytes[units.next().unwrap().0 + 100] ^= 1;
    scratch.write("bad.nrf", &bytes);

    let archive = Archive::open(scratch.path("bad.nrf")).unwrap();
    let damage = nrf::verify(&archive).unwrap();
    assert_eq!(damage.len(), 3);
    assert!(
        damage
            .iter()
            .all(|lost| lost.steps == Vec::from_iter(0..32))
    );
    let speed = archive.field(Some(track(&archive, 0)), "speed").unwrap();
    let refusal = archive.read(speed, 5).unwrap_err().to_string();
    assert!(refusal.contains("predicted from u"), "{refusal}");

    scratch.shell("nrf decompress bad.nrf -o out --salvage");
    assert_eq!(scratch.step("out/r_40.vtu").arrays.len(), 3);
    assert!(scratch.step("out/r_05.vtu").arrays.is_empty());
}

#[test]
fn the_warning_on_whole_numbers_names_the_option_and_about_what_it_saves() {
    let scratch = Scratch::new();
    let pressure = |at: [f64; 3], step: f64| {
        (1e6 * (3.0 * at[0] * at[1] + 2.0 * at[2] + 0.1 * step).sin()
            + 300.0 * eddies(at, step / 2.7))
        .round()
    };
    let steps = series(&cube(28), 48, pressure);
    let compress = |options: &Options| {
        let options = with!(options.clone(), overwrite = true, effort = Effort::Fast);
        nrf::compress_steps(
            steps.iter().cloned().map(Ok),
            &scratch.path("a.nrf"),
            &options,
        )
        .unwrap()
    };
    let exact = compress(&Options::default());
    let mended = compress(&Options::default().with_bound("p=0.1%").unwrap());
    assert!(mended.warnings.is_empty());
    let (_, promised) = exact.warnings[0]
        .split_once("--bound 'p=0.1%' would save about ")
        .unwrap();
    let promised: f64 = promised.trim_end_matches(" MB").parse().unwrap();
    let saved = (exact.summary.bytes.fields - mended.summary.bytes.fields) as f64 / 1e6;
    assert!((promised / saved - 1.0).abs() < 0.15, "{promised} {saved}");
}
