//! The bound holds, on the kinds of data that have broken other compressors.

use std::sync::Arc;

use nrf::options::{Choice, Effort, Model, Settings};
use nrf::results::FieldSummary;
use nrf::{Array, Bound, CellKind, Mesh, Options, Place, Step};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::common::{
    Scratch, cloud, cube, fixture, flow, headers, hexahedra, sampled, step_at, track, worst_error,
};

/// Checks every promise about values, with no slack, and returns how the field was stored.
#[track_caller]
fn check_in(
    scratch: &Scratch,
    mesh: &Arc<Mesh>,
    arrays: &[Array],
    bound: Bound,
    options: Options,
) -> FieldSummary {
    let steps: Vec<_> = (0..)
        .zip(arrays)
        .map(|(number, array)| {
            Step::new(number, None, mesh.clone()).with("f", Place::Point, array.clone())
        })
        .collect();
    let archive = scratch.compress(
        &steps,
        &with!(options, named_bounds = vec![("f".into(), bound)]),
    );
    assert!(
        nrf::verify(&archive).unwrap().is_empty()
            && archive.mesh(track(&archive, 0), 0).unwrap() == *mesh
    );
    let field = archive.field(None, "f").unwrap();
    for (number, array) in (0..).zip(arrays) {
        let (original, decoded, components) = (
            array.to_f64(),
            archive.read(field, number).unwrap(),
            array.components(),
        );
        assert_eq!(
            (decoded.scalar(), decoded.len()),
            (array.scalar(), array.len())
        );
        let finite = |component: usize| {
            original
                .iter()
                .skip(component)
                .step_by(components)
                .copied()
                .filter(|x| x.is_finite())
        };
        let ends: Vec<_> = (0..components)
            .map(|component| {
                (
                    finite(component).fold(f64::MAX, f64::min),
                    finite(component).fold(f64::MIN, f64::max),
                )
            })
            .collect();
        for (at, (&x, y)) in original.iter().zip(decoded.to_f64()).enumerate() {
            let allowed = match bound {
                Bound::Absolute(bound) => bound,
                Bound::Range(percent) => ends
                    .iter()
                    .map(|(low, high)| (high / 2.0 - low / 2.0) * (percent / 50.0))
                    .fold(0.0, f64::max),
                Bound::Pointwise(percent) => x.abs() * (percent / 100.0),
                _ => unreachable!(),
            };
            let (low, high) = ends[at % components];
            assert!(
                if x.is_finite() {
                    (x - y).abs() <= allowed && (low..=high).contains(&y)
                } else {
                    x.to_bits() == y.to_bits()
                },
                "step {number}: {x:e} came back as {y:e} under {bound}"
            );
        }
    }
    FieldSummary::of(field)
}

#[track_caller]
fn check_with(mesh: &Arc<Mesh>, arrays: &[Array], bound: Bound, options: Options) -> FieldSummary {
    check_in(&Scratch::new(), mesh, arrays, bound, options)
}

#[track_caller]
fn check(mesh: &Arc<Mesh>, arrays: &[Array], bound: Bound) -> FieldSummary {
    check_with(mesh, arrays, bound, Options::default())
}

/// Steps of `value` applied to a smooth wave from −1 to 1.
fn waves(mesh: &Mesh, steps: usize, value: impl Fn(f64) -> f64) -> Vec<Array> {
    (0..steps)
        .map(|step| {
            sampled(mesh, |[x, y, z]| {
                [value(
                    (3.1 * x + 1.93 * y + 0.87 * z + 0.1 * step as f64).sin(),
                )]
            })
        })
        .collect()
}

fn single(arrays: &[Array]) -> Vec<Array> {
    arrays
        .iter()
        .map(|array| {
            Array::new(
                array.components(),
                &array.to_f64().iter().map(|&x| x as f32).collect::<Vec<_>>(),
            )
            .unwrap()
        })
        .collect()
}

fn with_value(arrays: &[Array], at: usize, value: f64) -> Vec<Array> {
    let change = |array: &Array| {
        Array::new(
            1,
            &array
                .to_f64()
                .iter()
                .enumerate()
                .map(|(index, &x)| if index == at { value } else { x })
                .collect::<Vec<_>>(),
        )
        .unwrap()
    };
    arrays.iter().map(change).collect()
}

#[test]
fn random_meshes_types_fields_bounds_models_and_efforts() {
    let mut bounded = 0;
    for seed in 0..60 {
        let mut random = StdRng::seed_from_u64(seed);
        let nodes = random.random_range(1..600);
        let points: Vec<f32> = (0..3 * nodes)
            .map(|_| random.random_range(-1.0..1.0))
            .collect();
        let kind = CellKind::ALL[random.random_range(0..8)];
        let cells = (0..kind.corners() * random.random_range(0..300))
            .map(|_| random.random_range(0..nodes))
            .collect();
        let mesh = Arc::new(Mesh::uniform(Array::new(3, &points).unwrap(), kind, cells).unwrap());
        let (size, offset, noise) = (
            10f64.powi(random.random_range(-12..12)),
            [0.0, 1.5, 1e3][random.random_range(0..3)],
            10f64.powi(random.random_range(-6..0)),
        );
        let components = [1, 2, 3, 6][random.random_range(0..4)];
        let mut step = |t: i32| {
            let values = (0..nodes as usize * components).map(|at| {
                size * (offset
                    + (f64::from(points[at / components * 3]) * (1 + at % components) as f64
                        + 0.2 * f64::from(t))
                    .sin()
                    + noise * random.random::<f64>())
            });
            Array::new(components, &values.collect::<Vec<_>>()).unwrap()
        };
        let arrays: Vec<_> = (0..1 + (seed * 7 % 40) as i32).map(&mut step).collect();
        let arrays = if random.random() {
            single(&arrays)
        } else {
            arrays
        };
        let share = 10f64.powf(random.random_range(-6.0..-0.5));
        let model = if seed % 3 == 0 {
            Model::ALL[seed as usize / 3 % 9 + 1]
        } else {
            Model::Field
        };
        let bound = [
            Bound::Absolute(size * share),
            Bound::Range(100.0 * share),
            Bound::Pointwise(100.0 * share),
        ][random.random_range(0..2 + usize::from(model == Model::Field))];
        let settings = if model == Model::Field {
            Settings::default()
        } else {
            with!(
                Settings::default(),
                iterations = Some(20),
                batch = Some(64),
                width = Some(8)
            )
        };
        let effort = if seed % 20 == 1 {
            Effort::Max
        } else {
            [Effort::Fast, Effort::Default][seed as usize % 2]
        };
        bounded += usize::from(
            check_with(
                &mesh,
                &arrays,
                bound,
                with!(
                    Options::default(),
                    model = model,
                    settings = settings,
                    effort = effort,
                    seed = seed
                ),
            )
            .worst_error
                > 0.0,
        );
    }
    assert!(
        bounded > 40,
        "only {bounded} cases were coded under a bound"
    );
}

#[test]
fn residuals_on_a_bins_edge() {
    let mesh = cube(9);
    let stored = check(
        &mesh,
        &waves(&mesh, 8, |wave| 116.322549 + (wave * 300.0).round() * 1e-5),
        Bound::Absolute(1e-5),
    );
    assert!(stored.worst_error > 0.0);
}

#[test]
fn a_hundred_million_beside_one_in_single_precision() {
    let mesh = cube(9);
    let arrays = single(&waves(
        &mesh,
        4,
        |wave| if wave > 0.5 { 1e8 } else { 1.0 + wave },
    ));
    for bound in [
        Bound::Absolute(0.01),
        Bound::Absolute(100.0),
        Bound::Range(0.1),
        Bound::Pointwise(1.0),
    ] {
        check(&mesh, &arrays, bound);
    }
}

#[test]
fn bounds_below_one_ulp() {
    let mesh = cube(6);
    let arrays = waves(&mesh, 3, |wave| 1000.0 + wave);
    assert_eq!(
        check(&mesh, &single(&arrays), Bound::Absolute(1e-5)).bound,
        Bound::EXACT
    );
    assert_eq!(
        check(&mesh, &arrays, Bound::Absolute(1e-14)).bound,
        Bound::EXACT
    );
}

#[test]
fn subnormals() {
    let mesh = cube(8);
    for bound in [
        Bound::Range(1.0),
        Bound::Pointwise(1.0),
        Bound::Absolute(1e-42),
        Bound::Absolute(5e-324),
    ] {
        check(&mesh, &single(&waves(&mesh, 3, |wave| wave * 1e-40)), bound);
        check(&mesh, &waves(&mesh, 3, |wave| wave * 1e-310), bound);
    }
}

#[test]
fn values_near_the_types_maximum() {
    let mesh = cube(8);
    for bound in [
        Bound::Range(1.0),
        Bound::Pointwise(1.0),
        Bound::Absolute(f64::MAX),
        Bound::Absolute(1e36),
    ] {
        check(
            &mesh,
            &single(&waves(&mesh, 3, |wave| wave * f64::from(f32::MAX))),
            bound,
        );
        check(&mesh, &waves(&mesh, 3, |wave| wave * f64::MAX), bound);
    }
}

#[test]
fn one_nan_or_infinity_leaves_its_neighbours_cheap() {
    let mesh = cube(12);
    let arrays = waves(&mesh, 10, |wave| wave);
    let clean = check(&mesh, &arrays, Bound::Absolute(1e-4)).bytes;
    for odd in [
        f64::NAN,
        f64::from_bits(0xfff8_0000_0000_1234),
        f64::INFINITY,
        f64::NEG_INFINITY,
    ] {
        let bytes = check(&mesh, &with_value(&arrays, 800, odd), Bound::Absolute(1e-4)).bytes;
        assert!(
            bytes < clean + clean / 10 + 150,
            "{bytes} bytes against {clean}"
        );
    }
    check(&mesh, &waves(&mesh, 2, |_| f64::NAN), Bound::Range(1.0));
}

#[test]
fn constant_and_zero_fields_under_a_relative_bound() {
    let mesh = cube(10);
    for (constant, bound) in [
        (0.0, Bound::Range(1.0)),
        (0.3, Bound::Range(1.0)),
        (-0.0, Bound::Pointwise(1.0)),
        (0.3, Bound::Pointwise(1.0)),
    ] {
        let stored = check(&mesh, &waves(&mesh, 50, |_| constant), bound);
        assert!(stored.worst_error == 0.0 && stored.bytes < 100);
    }
}

#[test]
fn pure_noise_is_never_larger_than_raw() {
    let (mesh, mut random) = (cube(16), StdRng::seed_from_u64(1));
    let arrays: Vec<_> = (0..20)
        .map(|_| {
            Array::new(
                1,
                &(0..4096)
                    .map(|_| f32::from_bits(random.random::<u32>() & !(1 << 23)))
                    .collect::<Vec<_>>(),
            )
            .unwrap()
        })
        .collect();
    for bound in [Bound::EXACT, Bound::Pointwise(0.003), Bound::Range(1e-4)] {
        assert!(check(&mesh, &arrays, bound).bytes as f64 <= 1.01 * 20.0 * 4096.0 * 4.0);
    }
}

#[test]
fn a_slow_drift_over_hundreds_of_steps() {
    let mesh = cube(5);
    let arrays: Vec<_> = (0..700)
        .map(|step| sampled(&mesh, |[x, ..]| [x + 1e-4 * f64::from(step)]))
        .collect();
    assert!(check(&mesh, &arrays, Bound::Absolute(0.01)).worst_error > 0.0);
}

#[test]
fn one_cell_one_node_one_step_and_no_cells() {
    for mesh in [
        cube(2),
        cloud(&[[1.0, 2.0, 3.0]]),
        cloud(&cube(8).points().positions()),
    ] {
        for steps in [1, 40] {
            check(
                &mesh,
                &waves(&mesh, steps, |wave| wave),
                Bound::Absolute(1e-3),
            );
        }
    }
}

#[test]
fn coincident_collinear_and_coplanar_nodes() {
    let arrays = waves(&cube(9), 6, |wave| wave);
    for keep in [[0.0; 3], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0]] {
        let mesh = hexahedra([9; 3], |[x, y, z]| {
            [x * keep[0] + y * keep[1], y * keep[1], z * keep[2]]
        });
        assert!(check(&mesh, &arrays, Bound::Absolute(1e-3)).worst_error > 0.0);
    }
}

#[test]
fn coincident_nodes_compress_well_whether_or_not_they_agree() {
    let (points, mesh) = (cube(10).points().positions(), cube(10));
    let alone = check(&mesh, &waves(&mesh, 10, |wave| wave), Bound::Absolute(1e-4)).bytes;
    let copies = cloud(&points.repeat(8));
    assert!(
        check(
            &copies,
            &waves(&copies, 10, |wave| wave),
            Bound::Absolute(1e-4)
        )
        .bytes
            < alone * 5 / 4
    );
    // Two bodies that meet on a plane, where the field jumps.
    let bodies = cloud(
        &[
            points.clone(),
            points.iter().map(|&[x, y, z]| [-x, y, z]).collect(),
        ]
        .concat(),
    );
    let jump = |array: &Array| {
        Array::new(
            1,
            &array
                .to_f64()
                .iter()
                .enumerate()
                .map(|(at, x)| x + (at / 1000) as f64)
                .collect::<Vec<_>>(),
        )
        .unwrap()
    };
    assert!(
        check(
            &bodies,
            &waves(&bodies, 10, |wave| wave)
                .iter()
                .map(jump)
                .collect::<Vec<_>>(),
            Bound::Absolute(1e-4)
        )
        .bytes
            < 20_000
    );
}

#[test]
fn coordinates_near_a_million_with_a_thousandth_between_them() {
    let arrays = waves(&cube(10), 6, |wave| wave);
    let near = check(&cube(10), &arrays, Bound::Absolute(1e-4)).bytes;
    assert!(
        check(
            &hexahedra([10; 3], |at| at.map(|k| 1e6 + 1e-3 * k)),
            &arrays,
            Bound::Absolute(1e-4)
        )
        .bytes
            < near * 5 / 4
    );
}

#[test]
fn weights_that_overflow_half_precision() {
    let mesh = cube(6);
    let settings = with!(
        Settings::default(),
        input_scale = Some(1e7),
        iterations = Some(5)
    );
    check_with(
        &mesh,
        &waves(&mesh, 3, |wave| wave),
        Bound::Absolute(1e-3),
        with!(
            Options::default(),
            model = Model::MfnFourier,
            settings = settings
        ),
    );
}

#[test]
fn zeros_stay_zero_and_ids_stay_exact() {
    let mesh = cube(9);
    let velocity =
        |step: i64| sampled(&mesh, |[x, y, z]| [x * (y + step as f64).sin(), x * z, 0.0]);
    let ids = sampled(&mesh, |[x, y, z]| {
        [(3000.0 * (x + 0.7 * y * y + z * x).sin()).round()]
    });
    let steps: Vec<_> = (0..5)
        .map(|step| {
            Step::new(step, None, mesh.clone())
                .with("u", Place::Point, velocity(step))
                .with("id", Place::Point, ids.clone())
        })
        .collect();
    let scratch = Scratch::new();
    let decoded = step_at(
        &scratch.compress(&steps, &Options::default().with_bound("5%").unwrap()),
        3,
    )
    .unwrap();
    let u = decoded.array("u", Place::Point).unwrap();
    assert!(**u != velocity(3) && (0..729).step_by(9).all(|node| u.tuple(node) == [0; 24]));
    assert_eq!(**decoded.array("id", Place::Point).unwrap(), ids);
    let named = scratch.compress(&steps, &Options::default().with_bound("id=50").unwrap());
    assert!(FieldSummary::of(named.field(None, "id").unwrap()).worst_error > 0.0);
}

#[test]
fn a_positive_field_of_many_decades_is_bounded_pointwise_by_default() {
    let (mesh, scratch) = (cube(10), Scratch::new());
    let epsilon = sampled(&mesh, |[x, y, z]| [(14.0 * x - 0.93 * y + 0.11 * z).exp()]);
    let step = Step::new(0, None, mesh).with("epsilon", Place::Point, epsilon.clone());
    let decoded = step_at(&scratch.compress(&[step], &Options::default()), 0)
        .unwrap()
        .arrays[0]
        .1
        .to_f64();
    let worst = epsilon
        .to_f64()
        .iter()
        .zip(decoded)
        .map(|(x, y)| (y / x - 1.0).abs())
        .fold(0.0, f64::max);
    assert!(worst > 0.0 && worst < 1e-3, "{worst}");
}

/// The worst error of the values that `is_fill` passes over. Those that it picks must be exact.
#[track_caller]
fn error_beside_fill(original: &Array, decoded: &Array, is_fill: impl Fn(f64) -> bool) -> f64 {
    let pairs = || original.to_f64().into_iter().zip(decoded.to_f64());
    assert!(pairs().any(|(x, _)| is_fill(x)) && pairs().all(|(x, y)| !is_fill(x) || x == y));
    pairs().map(|(x, y)| (x - y).abs()).fold(0.0, f64::max)
}

#[test]
fn fill_values_are_exact_and_do_not_count_in_the_range() {
    let (mesh, scratch) = (cube(14), Scratch::new());
    let settings = with!(Settings::default(), iterations = Some(20), width = Some(8));
    let all_options = [
        Options::default(),
        with!(
            Options::default(),
            bound = Bound::Range(0.1),
            model = Model::Siren,
            settings = settings
        ),
        with!(Options::default(), bound = Bound::Pointwise(0.01)),
    ];
    // A few nodes or most of them, far below, above, or at zero. The rest spans 2 around its offset.
    for (fill, cut, offset) in [
        (-1e30, 0.01, 0.0),
        (-9999.0, 2.0, 0.0),
        (9.97e36, 0.5, 5.0),
        (0.0, 1.5, 18.0),
    ] {
        let step = |number: i64| {
            let velocity = sampled(&mesh, |[x, y, z]| {
                let phase = 3.1 * x + 1.93 * y + 0.87 * z + 0.1 * number as f64;
                if x + y + z < cut {
                    [fill; 2]
                } else {
                    [offset + phase.sin(), offset + 0.5 * phase.cos()]
                }
            });
            Step::new(number, None, mesh.clone()).with("u", Place::Point, velocity)
        };
        let steps: Vec<_> = (0..6).map(step).collect();
        for options in &all_options {
            let decoded = step_at(&scratch.compress(&steps, options), 4).unwrap();
            let error =
                error_beside_fill(&steps[4].arrays[0].1, &decoded.arrays[0].1, |x| x == fill);
            assert!(
                error > 0.0 && error <= 2e-3,
                "{fill} under {}: {error}",
                options.bound
            );
        }
    }
}

#[test]
fn an_outlier_that_a_pointwise_bound_would_cover_is_exact_too() {
    let (mesh, scratch) = (cube(10), Scratch::new());
    let arrays = with_value(&waves(&mesh, 1, |wave| 1000.0 + wave), 77, 1020.5);
    let step = Step::new(0, None, mesh).with("p", Place::Point, arrays[0].clone());
    let archive = scratch.compress(
        &[step],
        &with!(Options::default(), bound = Bound::Pointwise(5.0)),
    );
    assert!(
        error_beside_fill(
            &arrays[0],
            &step_at(&archive, 0).unwrap().arrays[0].1,
            |x| x > 1010.0
        ) > 0.0
    );
}

#[test]
fn files_with_a_fill_value_or_a_solid_keep_their_own_range() {
    for (file, field, fill, range) in [
        ("fill-values/u_0.vtu", "Velocity", f64::from(-1e30f32), 16.0),
        ("report-fsi/result_001.vtu", "Pressure", 0.0, 2667.0),
    ] {
        let scratch = Scratch::new();
        scratch.write(
            "in/a.vtu",
            std::fs::read(fixture("folders").join(file)).unwrap(),
        );
        scratch.round_trip("");
        let [original, decoded] = ["in/a.vtu", "out/a.vtu"].map(|name| scratch.step(name));
        let [original, decoded] =
            [&original, &decoded].map(|step| step.array(field, Place::Point).unwrap());
        assert!(
            error_beside_fill(original, decoded, |x| x == fill) <= 1e-3 * range,
            "{file}"
        );
    }
}

#[test]
fn a_mesh_of_several_blocks_over_several_windows() {
    const UNIT: u8 = 5;
    // Over 2¹⁷ nodes make four blocks. Some are always zero, some are twins, and one is NaN.
    let mut points = hexahedra([52, 52, 49], |at| at.map(|k| k / 50.0))
        .points()
        .positions();
    points.extend_from_within(..2000);
    let mesh = cloud(&points);
    let value = |step: i32, [x, y, z]: [f64; 3]| match (x, y, z) {
        (0.0, ..) => 0.0,
        (1.0, 0.5, 0.5) => f64::NAN,
        _ => (3.1 * x + 1.93 * y * z + 0.1 * f64::from(step)).sin(),
    };
    let arrays = single(&Vec::from_iter(
        (0..34).map(|step| sampled(&mesh, |at| [value(step, at)])),
    ));
    let (scratch, options) = (
        Scratch::new(),
        with!(Options::default(), effort = Effort::Fast),
    );
    assert!(check_in(&scratch, &mesh, &arrays, Bound::Absolute(1e-5), options).worst_error > 0.0);
    assert_eq!(
        headers(&scratch.read("a.nrf"))
            .into_iter()
            .filter(|(_, kind)| *kind == UNIT)
            .count(),
        4 * 2
    );
}

#[test]
fn cell_data_and_a_coordinate_network_over_two_blocks() {
    let (mesh, scratch) = (cube(34), Scratch::new());
    let on_cells = |t: f64| {
        Vec::from_iter(
            mesh.centroids()
                .into_iter()
                .map(|[x, y, z]| (3.0 * x + y * z + t).sin()),
        )
    };
    for number in 0..3 {
        let step = flow(&mesh, number).with(
            "c",
            Place::Cell,
            Array::new(1, &on_cells(number as f64)).unwrap(),
        );
        scratch.write_step(&format!("in/r_{number}.vtu"), &step);
    }
    for options in ["--effort fast", "--model siren --width 8 --iterations 5"] {
        scratch.round_trip(&format!("--bound 0.001 {options}"));
        for (original, restored) in scratch
            .step("in/r_1.vtu")
            .arrays
            .iter()
            .zip(scratch.step("out/r_1.vtu").arrays)
        {
            let error = worst_error(&original.1, &restored.1);
            assert!(error > 0.0 && error <= 0.001, "{options}: {error}");
        }
    }
}

#[test]
fn a_far_node_hardly_changes_the_size() {
    let near = cube(14);
    let bytes = |distance: f64| {
        let mut positions = near.points().positions();
        positions[100] = [distance; 3];
        let mesh = cloud(&positions);
        let on_mesh = |number| {
            let mut step = flow(&near, number);
            step.mesh = mesh.clone();
            step
        };
        let steps: Vec<_> = (0..16).map(on_mesh).collect();
        let archive = Scratch::new().compress(&steps, &Options::default());
        nrf::results::Summary::of(&archive).bytes.fields as f64
    };
    assert!(bytes(1e7) < 1.1 * bytes(1.5));
}

#[test]
fn flat_cells_hardly_change_the_size_whichever_way_they_lie() {
    let even = cube(14);
    let bytes = |thickness: f64| {
        let mesh = hexahedra([14; 3], |[x, y, z]| {
            [
                x,
                0.6 * y - 0.8 * thickness * z,
                0.8 * y + 0.6 * thickness * z,
            ]
        });
        let on_mesh = |number| with!(flow(&even, number), mesh = mesh.clone());
        let steps: Vec<_> = (0..16).map(on_mesh).collect();
        let archive = Scratch::new().compress(&steps, &Options::default());
        nrf::results::Summary::of(&archive).bytes.fields as f64
    };
    assert!(bytes(1e-3) < 1.15 * bytes(1.0));
}
