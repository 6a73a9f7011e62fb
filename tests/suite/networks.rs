//! Training: the field model's two networks, and the nine coordinate networks.

use std::io::Write;

use nrf::options::{Choice, Model, OpenOptions, Preset, Settings, SteeringNetwork};
use nrf::results::Summary;
use nrf::{Archive, Bound, Options, Place, Step};

use crate::common::{Scratch, cloud, cube, fixture, flow, sampled, step_at, worst_error};

fn series() -> Vec<Step> {
    let mesh = cube(8);
    (0..8).map(|number| flow(&mesh, number)).collect()
}

fn small(model: Model, iterations: usize) -> Options {
    let settings = with!(
        Settings::default(),
        width = Some(32),
        layers = Some(2),
        iterations = Some(iterations),
        batch = Some(256),
        bandwidth = Some(3.0),
        input_scale = Some(1.0),
        omega = Some(5.0),
        learning_rate = Some(0.005)
    );
    with!(
        Options::default(),
        model = model,
        settings = settings,
        bound = Bound::None
    )
}

#[test]
fn each_network_learns_a_small_field_and_round_trips_under_a_bound() {
    let (scratch, steps) = (Scratch::new(), series());
    for &model in &Model::ALL[1..] {
        let archive = scratch.compress(&steps, &small(model, 600));
        let field = archive.field(None, "Velocity").unwrap();
        let worst = steps
            .iter()
            .map(|step| {
                worst_error(
                    &step.arrays[1].1,
                    &archive.read(field, step.number).unwrap(),
                )
            })
            .fold(0.0, f64::max);
        let summary = nrf::results::FieldSummary::of(field);
        assert!(
            summary.rmse < 0.03
                && summary.worst_error == worst
                && nrf::verify(&archive).unwrap().is_empty(),
            "{model}: {summary:?}"
        );

        let archive = scratch.compress(
            &steps,
            &with!(small(model, 30), bound = Bound::Absolute(1e-3)),
        );
        let error = worst_error(
            &steps[5].arrays[1].1,
            &step_at(&archive, 5).unwrap().arrays[1].1,
        );
        assert!(error > 0.0 && error <= 1e-3, "{model}: {error}");
    }
}

#[test]
fn lines_planes_and_volumes_are_learnt_with_and_without_time() {
    let scratch = Scratch::new();
    // Along z, then in y and z, then in all three; the other coordinates stay at 5.
    for (axes, count) in [(1, 12), (2, 1), (3, 1), (3, 6)] {
        let point = |at: i32| {
            let spread = [0.819_172_5, 0.671_043_6, 0.549_700_5]
                .map(|stride| (f64::from(at) * stride).fract());
            std::array::from_fn(|axis| if axis + axes >= 3 { spread[axis] } else { 5.0 })
        };
        let mesh = cloud(&(0..400).map(point).collect::<Vec<_>>());
        let steps: Vec<_> = (0..count).map(|number| flow(&mesh, number)).collect();
        for model in [Model::MlpPe2lLin, Model::MfnGabor, Model::Mhe] {
            let rmse =
                Summary::of(&scratch.compress(&steps, &small(model, 600))).tracks[0].fields[0].rmse;
            assert!(
                rmse > 0.0 && rmse < 0.05,
                "{model} on {axes} axes and {count} steps: {rmse}"
            );
        }
    }
}

#[test]
fn sines_and_filters_beat_the_perceptron_on_ripples_at_one_constant_rate() {
    let (scratch, mesh) = (Scratch::new(), cube(16));
    let ripples = sampled(&mesh, |[x, y, z]| {
        [(14.0 * x + 5.0 * z).sin() * (11.0 * y).cos()]
    });
    let steps = [Step::new(0, None, mesh).with("u", Place::Point, ripples)];
    let rmse = |model| {
        let settings = with!(
            Settings::default(),
            preset = Some(Preset::Paper),
            width = Some(48),
            layers = Some(2),
            iterations = Some(600),
            batch = Some(256),
            learning_rate = Some(5e-4)
        );
        Summary::of(&scratch.compress(&steps, &with!(small(model, 0), settings = settings))).tracks
            [0]
        .fields[0]
            .rmse
    };
    let perceptron = rmse(Model::Mlp);
    for model in [Model::Siren, Model::MfnFourier, Model::MfnGabor] {
        let found = rmse(model);
        assert!(
            found < 0.5 * perceptron,
            "{model}: {found} against {perceptron}"
        );
    }
}

#[test]
fn a_siren_settles_under_the_papers_constant_rate() {
    // A rate that is, for this width, what the paper's is for a far wider network.
    let (scratch, mesh) = (Scratch::new(), cube(16));
    let ripples = sampled(&mesh, |[x, y, z]| {
        [(14.0 * x + 5.0 * z).sin() * (11.0 * y).cos()]
    });
    let mut options = small(Model::Siren, 600);
    options.settings = with!(
        options.settings.clone(),
        preset = Some(Preset::Paper),
        layers = Some(5),
        omega = None,
        learning_rate = Some(0.004)
    );
    let archive = scratch.compress(
        &[Step::new(0, None, mesh).with("u", Place::Point, ripples)],
        &options,
    );
    let rmse = Summary::of(&archive).tracks[0].fields[0].rmse;
    assert!(rmse < 0.1, "{rmse}");
}

#[test]
fn fields_share_the_outputs_of_their_own_network_only() {
    // Each pair of steps gets a network, and all of those see the same inputs.
    let (scratch, steps) = (Scratch::new(), series());
    let memory = steps[0]
        .arrays
        .iter()
        .map(|(_, array)| array.bytes().len())
        .sum();
    let options = with!(
        small(Model::Siren, 20),
        memory = memory,
        bound = Bound::Absolute(1e-3)
    );
    let weights = |options: &Options| {
        Summary::of(&scratch.compress(&steps, options))
            .bytes
            .weights
    };
    let whole = weights(&with!(options.clone(), memory = 1 << 30));
    assert!(weights(&options) > 3 * whole);
    let archive = scratch.compress(&steps, &options);
    let forgetful = Archive::open_with(
        archive.path(),
        &with!(OpenOptions::default(), cache_bytes = 0),
    );
    for archive in [archive, forgetful.unwrap()] {
        assert!(nrf::verify(&archive).unwrap().is_empty());
        for step in &steps {
            for ((_, original), (_, decoded)) in step
                .arrays
                .iter()
                .zip(step_at(&archive, step.number).unwrap().arrays)
            {
                assert!(worst_error(original, &decoded) <= 1e-3);
            }
        }
    }
}

#[test]
fn both_networks_of_the_field_model_earn_their_bytes() {
    // Shear layers across a slanted stream, on scattered points.
    let mesh = cloud(
        &(0..5000)
            .map(|at| {
                [0.819_172_5, 0.671_043_6, 0.549_700_5]
                    .map(|stride| (f64::from(at) * stride).fract())
            })
            .collect::<Vec<_>>(),
    );
    let layers = |t: f64| {
        sampled(&mesh, |[x, y, z]| {
            [
                (25.0 * (x + y * y) + z + t).sin(),
                (20.0 * (x + y * y) - 0.7 * t).cos(),
            ]
        })
    };
    let (scratch, steps): (_, Vec<_>) = (
        Scratch::new(),
        (0..32)
            .map(|number| {
                Step::new(number, None, mesh.clone()).with(
                    "u",
                    Place::Point,
                    layers(number as f64 * 0.6),
                )
            })
            .collect(),
    );
    let size = |disabled| {
        Summary::of(&scratch.compress(&steps, &with!(Options::default(), disabled = disabled)))
            .bytes
            .total
    };
    let [both, no_coordinate, no_context] = [
        vec![],
        vec![SteeringNetwork::Coordinate],
        vec![SteeringNetwork::Context],
    ]
    .map(size);
    assert!(
        both < no_coordinate && both < no_context,
        "{both} {no_coordinate} {no_context}"
    );
}

#[test]
fn the_same_seed_gives_the_same_archive_on_any_number_of_threads() {
    let (scratch, file) = (
        Scratch::new(),
        fixture("stenosis/all_results.vtu").display().to_string(),
    );
    for model in [
        "field",
        "mhe --bound none --width 16 --iterations 20 --batch 2048",
    ] {
        for threads in [1, 3] {
            scratch.run(&format!(
                "compress '{file}' -o {threads}.nrf --force --threads {threads} --seed 7 --model {model}"
            ));
        }
        assert!(scratch.read("1.nrf") == scratch.read("3.nrf"), "{model}");
    }
}

#[test]
fn fewer_bits_and_untouched_hash_entries_save_bytes() {
    let scratch = Scratch::new();
    let [half, six] = [None, Some(6)].map(|weight_bits| {
        let options = small(Model::Siren, 500);
        Summary::of(&scratch.compress(
            &series(),
            &with!(
                options.clone(),
                settings = with!(options.settings.clone(), weight_bits = weight_bits)
            ),
        ))
    });
    assert!(six.bytes.weights < half.bytes.weights * 2 / 3 && six.tracks[0].fields[1].rmse < 0.05);
    let options = small(Model::Mhe, 20);
    let settings = with!(
        options.settings.clone(),
        table_bits = Some(19),
        levels = Some(1),
        coarsest = Some(200)
    );
    assert!(
        Summary::of(&scratch.compress(&[flow(&cube(4), 0)], &with!(options, settings = settings)))
            .bytes
            .weights
            < 8000
    );
}

#[test]
fn divergence_is_a_message_and_the_loss_can_be_logged() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.fails(
        "compress in -o a.nrf --model mfn-fourier --learning-rate 1e6 --iterations 100",
        1,
        &["diverged"],
    );
    assert!(!scratch.path("a.nrf").exists());
    scratch
        .run("compress in -o a.nrf --model mlp --bound none --iterations 100 --loss-log loss.csv");
    let losses: Vec<f64> = scratch
        .text("loss.csv")
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(1).unwrap().parse().unwrap())
        .collect();
    assert!(losses.len() == 3 && losses[2] < losses[0]);
}

/// Writes `a.png`, with waves of about 2π × `scale` pixels, and returns its pixels.
fn write_waves(scratch: &Scratch, width: u32, height: u32, scale: f64) -> Vec<u8> {
    let wave = |at: u32| {
        (f64::from(at % width) / scale).sin() * (f64::from(at / width) / (1.4 * scale)).cos()
    };
    let pixels: Vec<_> = (0..width * height)
        .map(|at| (128.0 + 100.0 * wave(at)) as u8)
        .collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Grayscale);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&pixels)
        .unwrap();
    scratch.write("a.png", file);
    pixels
}

#[test]
fn an_image_gets_settings_as_fine_as_its_pixels() {
    let scratch = Scratch::new();
    write_waves(&scratch, 128, 128, 0.8);
    let psnr = |settings: &str| {
        let command = format!(
            "compress a.png -o a.nrf --force --bound none --iterations 300 --model {settings}"
        );
        scratch.json(&command)["tracks"][0]["fields"][0]["psnr"]
            .as_f64()
            .unwrap()
    };
    for (model, coarse) in [
        ("mfn-fourier --width 32", "--input-scale 10"),
        ("mhe --table-bits 14", "--finest 32"),
    ] {
        let (chosen, coarse) = (psnr(model), psnr(&format!("{model} {coarse}")));
        assert!(chosen > coarse + 3.0, "{model}: {chosen} against {coarse}");
    }
}

#[test]
fn a_grey_image_comes_back_as_one() {
    let scratch = Scratch::new();
    let pixels = write_waves(&scratch, 40, 30, 5.0);
    let field = &scratch
        .json("compress a.png -o a.nrf --model siren --bound none --iterations 500")["tracks"][0]["fields"]
        [0];
    assert!(
        field["psnr"].as_f64() > Some(30.0) && field["snr"].as_f64() < field["psnr"].as_f64(),
        "{field}"
    );
    scratch.run("compress a.png -o a.nrf --force --bound 3");
    scratch.run("decompress a.nrf -o out");
    let error = worst_error(
        scratch
            .step("out/a.png")
            .array("intensity", Place::Point)
            .unwrap(),
        &nrf::Array::new(1, &pixels).unwrap(),
    );
    assert!(error > 0.0 && error <= 3.0);
}

/// Whether wgpu finds an adapter. Under CI it must.
fn has_adapter(test: &str) -> bool {
    let scratch = Scratch::new();
    scratch.write_series(0..1);
    let outcome = scratch.shell("nrf compress in -o a.nrf --device gpu");
    if outcome.err.contains("no GPU adapter") && std::env::var_os("CI").is_none() {
        // Past the test harness, which hides what a passing test prints.
        writeln!(std::io::stderr(), "SKIPPED {test}: there is no adapter").unwrap();
        return false;
    }
    assert_eq!(outcome.code, 0, "{}", outcome.err);
    true
}

#[test]
fn every_model_trains_through_wgpu_as_on_the_cpu_at_its_real_size() {
    if !has_adapter("every_model_trains_through_wgpu") {
        return;
    }
    let (scratch, mesh) = (Scratch::new(), cube(10));
    (0..5)
        .for_each(|number| scratch.write_step(&format!("in/r_{number}.vtu"), &flow(&mesh, number)));
    for model in &Model::ALL[1..] {
        // The batch is a real GPU's, and the layers and levels are the defaults.
        let compress = |device: &str, iterations: usize| {
            let options = format!(
                "--bound none --model {model} --batch 4096 --iterations {iterations} --device {device}"
            );
            scratch.json(&format!("compress in -o a.nrf --force {options}"))
        };
        let results = [
            compress("gpu", 10),
            compress("cpu", 10),
            compress("auto", 1),
        ];
        let [gpu, cpu, untrained] = results
            .each_ref()
            .map(|result| result["tracks"][0]["fields"][1]["rmse"].as_f64().unwrap());
        assert!(
            (gpu - cpu).abs() < 0.02 * (untrained - cpu).abs(),
            "{model}: {gpu} against {cpu}, from {untrained}"
        );
        let [on_gpu, _, on_auto] = results.map(|result| result["device"].to_string());
        assert!(
            !on_gpu.contains("CPU") && !on_auto.contains("software"),
            "{on_gpu} and {on_auto}"
        );
    }
}

#[test]
fn the_field_model_trains_through_wgpu_and_a_buffer_over_the_limit_is_an_error() {
    if !has_adapter("the_field_model_trains_through_wgpu") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(
        "in/all.vtu",
        std::fs::read(fixture("stenosis/all_results.vtu")).unwrap(),
    );
    assert!(
        Summary::of(&scratch.round_trip("--device gpu --effort fast --bound 0.01%"))
            .bytes
            .weights
            > 0
    );
    let device = scratch.json("compress in -o b.nrf --device gpu --bound 0")["device"].to_string();
    // Only the software adapter is known to stop at 2 GB.
    if device.contains("llvmpipe") {
        let too_large = "compress in -o c.nrf --device gpu --model siren --width 4096 --layers 1 --batch 135000 --iterations 1";
        scratch.fails(too_large, 1, &["failed", "buffer", "--device cpu"]);
    }
}
