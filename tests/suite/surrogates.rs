//! Anatomies as distance fields, and the FFR network.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use nrf::sdf::Surface;
use nrf::{Array, Mesh, Place, Step};

use crate::common::{Scratch, cube, fixture};

const QUICK: &str =
    "--width 32 --layers 2 --omega 6 --learning-rate 0.003 --iterations 1500 --grid 40";

/// A sheet of `n` by `n` quads, placed by `position` from the unit square.
fn sheet(n: u32, position: impl Fn(f64, f64) -> [f64; 3]) -> Surface {
    // Rounding makes seams meet exactly.
    let vertices = (0..(n + 1).pow(2)).map(|at| {
        position(
            f64::from(at % (n + 1)) / f64::from(n),
            f64::from(at / (n + 1)) / f64::from(n),
        )
        .map(|x| (x * 1e9).round() / 1e9)
    });
    let quads = (0..n * n).map(|at| at / n * (n + 1) + at % n);
    Surface {
        vertices: vertices.collect(),
        triangles: quads
            .flat_map(|at| [[at, at + 1, at + n + 2], [at, at + n + 2, at + n + 1]])
            .collect(),
    }
}

fn sphere() -> Surface {
    sheet(48, |u, v| {
        [
            10.0 + 2.0 * (TAU * u).cos() * (PI * v).sin(),
            2.0 * (TAU * u).sin() * (PI * v).sin(),
            2.0 * (PI * v).cos(),
        ]
    })
}

#[test]
fn a_sphere_with_muddled_triangles_is_fitted_queried_and_meshed() {
    let (scratch, mut surface) = (Scratch::new(), sphere());
    surface
        .triangles
        .iter_mut()
        .step_by(3)
        .for_each(|triangle| triangle.swap(0, 1));
    scratch.write("sphere.stl", surface.to_stl().unwrap());
    let fitted = scratch.json(&format!(
        "sdf fit sphere.stl -o a.nrf --tolerance 0.05 {QUICK}"
    ));
    assert!(
        fitted["error"]["maximum"].as_f64() < Some(0.05)
            && fitted["repairs"]["flipped_triangles"].as_u64() > Some(0),
        "{fitted}"
    );
    assert_eq!(
        scratch.json("info a.nrf")["error"],
        scratch.json("verify a.nrf --against sphere.stl")["against"]
    );

    scratch.write("points.csv", "x,y,z\n11.5,0,0\n10,2,0\n10,0,2.1\n30,0,0\n");
    scratch.run("sdf query a.nrf points.csv -o distances.vtp");
    let distances = scratch.step("distances.vtp").arrays[0].1.to_f64();
    assert!(
        distances
            .iter()
            .zip([-0.5, 0.0, 0.1, 18.0])
            .all(|(found, exact)| (found - exact).abs() < 0.05),
        "{distances:?}"
    );

    scratch.run("sdf mesh a.nrf -o back.vtp --grid 50");
    let (back, mut edges) = (
        Surface::read(&scratch.path("back.vtp")).unwrap(),
        HashMap::<_, i32>::new(),
    );
    back.triangles
        .iter()
        .flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)])
        .for_each(|(a, b)| {
            *edges.entry((a.min(b), a.max(b))).or_default() += if a < b { 1 } else { -1 }
        });
    assert!(
        edges.values().all(|&surplus| surplus == 0)
            && (back.volume() / (32.0 * PI / 3.0) - 1.0).abs() < 0.02
    );
    scratch.write_step("cube.vtu", &Step::new(0, None, cube(3)));
    scratch.fails("verify a.nrf --against cube.vtu", 1, &["farther off"]);
    scratch.fails("decompress a.nrf -o out", 2, &["an anatomy"]);
}

#[test]
fn open_ends_are_closed_and_what_has_no_inside_is_refused() {
    let (tube, repairs) = sheet(64, |u, v| [(TAU * u).cos(), (TAU * u).sin(), 3.0 * v])
        .mended()
        .unwrap();
    assert!(repairs.closed_openings == 2 && (tube.volume() / (3.0 * PI) - 1.0).abs() < 0.01);
    let moebius = sheet(16, |u, v| {
        [
            (2.0 + (v - 0.5) * (PI * u).cos()) * (TAU * u).cos(),
            (2.0 + (v - 0.5) * (PI * u).cos()) * (TAU * u).sin(),
            (v - 0.5) * (PI * u).sin(),
        ]
    });
    for (surface, cause) in [
        (sheet(4, |u, v| [u, v, 0.0]), "flat sheet"),
        (moebius, "one-sided"),
        (Surface::default(), "no triangles"),
    ] {
        assert!(surface.mended().unwrap_err().to_string().contains(cause));
    }
    let scratch = Scratch::new();
    scratch.write_step("cube.vtu", &Step::new(0, None, cube(3)));
    assert!(
        (Surface::read(&scratch.path("cube.vtu"))
            .unwrap()
            .mended()
            .unwrap()
            .0
            .volume()
            - 1.0)
            .abs()
            < 1e-12
    );
    scratch.fails("sdf fit cube.vtu -o a.nrf --tolerance 1e-6 --width 8 --layers 1 --omega 3 --learning-rate 0.01 --iterations 200 --grid 12", 1, &["came down to"]);
    assert!(!scratch.path("a.nrf").exists());
}

/// Two paths that share a trunk with a stenosis in it, listed from the outlets as VMTK does.
fn centrelines(scale: f64) -> Step {
    let (mut points, mut radii) = (Vec::new(), Vec::new());
    for (side, shift) in [(1.0, 0.0), (-1.0, 0.02)] {
        for s in (0..100).rev().map(|at| f64::from(at) * 0.06 + shift) {
            points.push([s, side * 0.7 * (s - 3.0).max(0.0), 0.0].map(|x| x * scale));
            radii.push(
                scale
                    * if s > 3.0 {
                        0.15
                    } else {
                        0.19 * (1.0 - 0.6 * (-((s - 1.5) / 0.25).powi(2)).exp())
                    },
            );
        }
    }
    let lines: [[u32; 100]; 2] = [0, 100].map(|first| std::array::from_fn(|at| first + at as u32));
    Step::new(
        0,
        None,
        Arc::new(Mesh::polydata(&points, nrf::mesh::CellGroup::Lines, &lines).unwrap()),
    )
    .with(
        "MaximumInscribedSphereRadius",
        Place::Point,
        Array::new(1, &radii).unwrap(),
    )
}

#[test]
fn the_ffr_network_learns_the_physics_and_predicts_on_overlapping_paths() {
    let scratch = Scratch::new();
    let agreement =
        &scratch.json("ffr train -o model.nrf --trees 1200 --iterations 5000")["all_points"];
    assert!(
        agreement["correlation"].as_f64() > Some(0.998)
            && agreement["standard_deviation"].as_f64() < Some(0.005),
        "{agreement}"
    );
    scratch.write_step("mm.vtp", &centrelines(10.0));
    assert!(
        scratch
            .run("ffr predict mm.vtp --model model.nrf --units mm -o out.vtp --physics")
            .contains("not been validated on patients")
    );
    let [ffr, physics] = ["FFR", "FFR_physics"].map(|name| {
        scratch
            .step("out.vtp")
            .array(name, Place::Point)
            .unwrap()
            .to_f64()
    });
    assert!(
        ffr.iter().zip(&physics).all(|(a, b)| (a - b).abs() < 0.03)
            && physics[99] == 1.0
            && physics[0] < 0.85
    );
    // Both outlets lie behind one stenosis, which a second copy of the trunk would hide.
    assert!((physics[0] - physics[100]).abs() < 0.01);
}

#[test]
fn centrelines_unlike_the_training_trees_are_refused() {
    let (scratch, model) = (
        Scratch::new(),
        fixture("golden/ffr.nrf").display().to_string(),
    );
    scratch.write_step("mm.vtp", &centrelines(10.0));
    scratch.write_step("bare.vtp", &with!(centrelines(1.0), arrays = Vec::new()));
    scratch.fails(
        &format!("ffr predict mm.vtp --model '{model}' --units cm -o out.csv"),
        1,
        &["mm.vtp", "inlet radius", "1.900"],
    );
    scratch.fails(
        &format!("ffr predict bare.vtp --model '{model}' --units cm -o out.csv"),
        1,
        &["bare.vtp", "no radius"],
    );
}
