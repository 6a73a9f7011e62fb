//! Points that move: exact by default, and within a bound on request.

use std::sync::Arc;

use nrf::mesh::Points;
use nrf::results::FieldSummary;
use nrf::{Archive, Array, Mesh, Options, Place, Step};

use crate::common::{Scratch, cube, sampled, track};

const SIDE: usize = 14;
const STEPS: i64 = 32;

/// A wave that starts from rest, and is rough enough that neighbours say little.
fn displacement([x, y, z]: [f64; 3], number: i64) -> [f64; 3] {
    let time = 0.3 * number as f64;
    let wave = |phase: f64| 0.008 * ((phase + time).sin() - phase.sin());
    [
        wave(40.0 * y * z),
        wave(31.0 * x + 17.0 * z),
        wave(53.0 * x * y),
    ]
}

fn moving_step(rest: &Mesh, number: i64) -> Step {
    let moved =
        |at: [f64; 3]| [0, 1, 2].map(|axis| (at[axis] + displacement(at, number)[axis]) as f32);
    let points = Vec::from_iter(rest.points().positions().into_iter().flat_map(moved));
    let points = Points::Listed(Arc::new(Array::new(3, &points).unwrap()));
    let step = Step::new(number, None, Arc::new(rest.moved(points).unwrap()));
    step.with(
        "d",
        Place::Point,
        sampled(rest, |at| displacement(at, number)),
    )
}

fn moving_steps() -> Vec<Step> {
    let rest = cube(SIDE);
    (0..STEPS)
        .map(|number| moving_step(&rest, number))
        .collect()
}

fn motion(archive: &Archive) -> FieldSummary {
    let mut fields = track(archive, 0).all_fields().map(FieldSummary::of);
    fields
        .find(|field| field.key.place == Place::Motion)
        .unwrap()
}

fn positions(archive: &Archive, number: i64) -> Vec<[f64; 3]> {
    archive
        .mesh(track(archive, 0), number)
        .unwrap()
        .points()
        .positions()
}

#[test]
fn exact_motion_takes_few_bits_and_predicts_the_displacement() {
    let (scratch, steps) = (Scratch::new(), moving_steps());
    let archive = scratch.compress(&steps, &Options::default().with_bound("0.1%").unwrap());
    for step in &steps {
        assert!(positions(&archive, step.number) == step.mesh.points().positions());
    }
    let bits = 8 * motion(&archive).bytes as usize / (3 * SIDE.pow(3) * STEPS as usize);
    assert!(bits < 6, "{bits}");
    let displacement = FieldSummary::of(archive.field(None, "d").unwrap());
    assert_eq!(displacement.predicted_from[0].to_string(), "copy of Points");
    assert!(displacement.bytes < 5000, "{}", displacement.bytes);
}

#[test]
fn bounded_motion_is_smaller_and_checked_against_the_originals() {
    let (scratch, mut steps) = (Scratch::new(), moving_steps());
    for step in &mut steps {
        step.arrays.clear();
        scratch.write_step(&format!("in/r_{:02}.vtu", step.number), step);
    }
    let exact_bytes = motion(&scratch.round_trip("")).bytes;
    let archive = scratch.round_trip("--bound Points=0.0001");
    let bytes = motion(&archive).bytes;
    assert!(bytes < exact_bytes, "{bytes} {exact_bytes}");
    let original = steps[9].mesh.points().positions();
    let restored = scratch.step("out/r_09.vtu").mesh.points().positions();
    let errors = restored.as_flattened().iter().zip(original.as_flattened());
    let worst = errors.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(worst > 0.0 && worst <= 0.0001, "{worst}");

    let mut other = steps[9].clone();
    other.mesh = steps[10].mesh.clone();
    scratch.write_step("in/r_09.vtu", &other);
    let outcome = scratch.shell("nrf verify a.nrf --against in");
    assert!(outcome.code == 1 && (outcome.out + &outcome.err).contains("Points is off by"));
}

#[test]
fn no_bound_turns_a_cell_inside_out() {
    let scratch = Scratch::new();
    let options = Options::default().with_bound("Points=5").unwrap();
    let archive = scratch.compress(&moving_steps(), &options);
    assert!(motion(&archive).worst_error > 1e-4);
    let cells = cube(SIDE).cells();
    // Each corner of a hexahedron, with its three neighbours in right-handed order.
    let corners = [
        [0, 1, 3, 4],
        [1, 2, 0, 5],
        [2, 3, 1, 6],
        [3, 0, 2, 7],
        [4, 7, 5, 0],
        [5, 4, 6, 1],
        [6, 5, 7, 2],
        [7, 6, 4, 3],
    ];
    for number in 0..STEPS {
        let positions = positions(&archive, number);
        for ((_, nodes), corner) in cells.iter().flat_map(|cell| corners.map(|own| (cell, own))) {
            let [origin, ends @ ..] = corner.map(|at| positions[nodes[at] as usize]);
            let [a, b, c] = ends.map(|end| [0, 1, 2].map(|axis| end[axis] - origin[axis]));
            let part = |i: usize| {
                a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])
            };
            assert!((0..3).map(part).sum::<f64>() > 0.0, "step {number}");
        }
    }
}
