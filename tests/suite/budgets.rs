//! Readers give the same bits in any memory, and decode only what they are asked for.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use nrf::hemo::{Probe, probe};
use nrf::options::{CompareOptions, Effort, Layout, OpenOptions, RestoreOptions};
use nrf::{Archive, Array, ErrorKind, Field, Options, Place, Step};

use crate::common::{Scratch, cube, fixture, flow, hexahedra, open_counted, sampled, track};

/// More than two windows.
const STEPS: i64 = 70;
/// For the series of `write_series`: none, under a window, one window but not all, and plenty.
const BUDGETS: [usize; 4] = [0, 400 << 10, 1200 << 10, 512 << 20];

fn budget(bytes: usize) -> OpenOptions {
    with!(OpenOptions::default(), cache_bytes = bytes)
}

fn fast() -> Options {
    with!(Options::default(), effort = Effort::Fast)
}

fn compressed_series() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_series(0..STEPS);
    nrf::compress_files(&[scratch.path("in")], &scratch.path("a.nrf"), &fast()).unwrap();
    scratch
}

/// An archive whose one field is in two blocks, and is rough enough to outweigh the mesh.
static TWO_BLOCKS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mesh = cube(32);
    let step = |number: i64| {
        let rough = |[x, y, z]: [f64; 3]| [(9e3 * (x + y * y + z * x) + number as f64).sin()];
        Step::new(number, None, mesh.clone()).with("p", Place::Point, sampled(&mesh, rough))
    };
    let scratch = Scratch::new();
    scratch.compress(&Vec::from_iter((0..4).map(step)), &fast());
    scratch.read("a.nrf")
});

fn fields(archive: &Archive) -> Vec<Field<'_>> {
    track(archive, 0).fields().collect()
}

fn one_by_one(archive: &Archive) -> Vec<Arc<Array>> {
    let mut arrays = Vec::new();
    for step in track(archive, 0).steps() {
        for field in fields(archive) {
            arrays.push(archive.read(field, step.number).unwrap());
        }
    }
    arrays
}

fn in_one_pass(archive: &Archive) -> Vec<Arc<Array>> {
    let fields = fields(archive);
    let mut arrays = Vec::new();
    let visit = |_, step: &[Arc<Array>]| {
        arrays.extend_from_slice(step);
        Ok(())
    };
    archive
        .for_each_step(&fields, &fields[0].steps(), visit)
        .unwrap();
    arrays
}

fn restored(archive: &Archive, options: &RestoreOptions) -> Vec<(String, Vec<u8>)> {
    let scratch = Scratch::new();
    nrf::restore(archive, &scratch.path("out"), options).unwrap();
    let with_bytes = |name: String| {
        let bytes = scratch.read(&format!("out/{name}"));
        (name, bytes)
    };
    scratch.list("out").into_iter().map(with_bytes).collect()
}

/// What `work` gives, and the bytes that it reads of a freshly opened archive.
fn cost<T>(bytes: &[u8], options: &OpenOptions, work: impl Fn(&Archive) -> T) -> (T, usize) {
    let (archive, read) = open_counted(bytes, options);
    let before = read.load(Ordering::Relaxed);
    let result = work(&archive);
    (result, read.load(Ordering::Relaxed) - before)
}

/// Under any budget, `work` gives the same and reads under `most` times the archive.
#[track_caller]
fn check_budgets<T: PartialEq>(bytes: &[u8], most: f64, work: impl Fn(&Archive) -> T) {
    let (expected, _) = cost(bytes, &OpenOptions::default(), &work);
    for memory in BUDGETS {
        let (found, read) = cost(bytes, &budget(memory), &work);
        assert!(found == expected, "in {memory} bytes");
        let times = read as f64 / bytes.len() as f64;
        assert!(times < most, "{times} times in {memory} bytes");
    }
}

#[test]
fn every_reader_gives_the_same_in_any_memory_without_decoding_again() {
    let scratch = compressed_series();
    let bytes = scratch.read("a.nrf");
    check_budgets(&bytes, 1.3, in_one_pass);
    check_budgets(&bytes, 2.0, one_by_one);
    check_budgets(&bytes, 1.3, |archive| {
        restored(archive, &RestoreOptions::default())
    });
    check_budgets(&bytes, 1.3, |archive| {
        let inputs = [scratch.path("in")];
        let comparison = nrf::compare(archive, &inputs, &CompareOptions::default()).unwrap();
        assert!(comparison.passed());
        serde_json::json!(comparison)
    });
    check_budgets(&bytes, 1.3, |archive| {
        let field = fields(archive)[1];
        archive
            .history(field, &[69, 3, 40, 3], Some(&[300, 7, 300]))
            .unwrap()
    });
}

#[test]
fn a_combined_file_comes_back_the_same_in_any_memory() {
    let scratch = Scratch::new();
    let inputs = [fixture("stenosis/all_results.vtu")];
    nrf::compress_files(&inputs, &scratch.path("a.nrf"), &fast()).unwrap();
    let bytes = scratch.read("a.nrf");
    let series = with!(RestoreOptions::default(), layout = Layout::Series);
    check_budgets(&bytes, 1.3, |archive| restored(archive, &series));
    check_budgets(&bytes, 1.3, |archive| {
        restored(archive, &RestoreOptions::default())
    });
}

#[test]
fn a_moving_mesh_comes_back_the_same_in_any_memory() {
    let step = |number: i64| {
        let stretch = 1.0 + 0.01 * number as f64;
        flow(
            &hexahedra([7; 3], |at| at.map(|k| k * stretch / 6.0)),
            number,
        )
    };
    let scratch = Scratch::new();
    let archive = scratch.compress(&Vec::from_iter((0..STEPS).map(step)), &fast());
    assert!(track(&archive, 0).moves());
    let bytes = scratch.read("a.nrf");
    check_budgets(&bytes, 3.0, |archive| {
        restored(archive, &RestoreOptions::default())
    });
    check_budgets(&bytes, 1.3, |archive| {
        let probed = probe(archive, track(archive, 0), &Probe::Node(342), &[], None).unwrap();
        assert!((probed.rows[50].position[0] - 1.5).abs() < 1e-2);
        Vec::from_iter(probed.rows.iter().flat_map(|row| row.cells()))
    });
}

#[test]
fn blocks_are_put_together_the_same_from_a_scratch_file() {
    check_budgets(&TWO_BLOCKS, 1.1, in_one_pass);
}

#[test]
fn a_probe_reads_only_its_own_block() {
    let options = OpenOptions::default();
    let (arrays, all) = cost(&TWO_BLOCKS, &options, in_one_pass);
    for node in [5, 32_760] {
        let (probed, read) = cost(&TWO_BLOCKS, &options, |archive| {
            probe(archive, track(archive, 0), &Probe::Node(node), &[], None).unwrap()
        });
        let found = probed.rows.iter().map(|row| row.values[0].unwrap());
        assert!(found.eq(arrays.iter().map(|array| array.value(node))));
        assert!(read < all * 2 / 3, "{read} of {all} bytes");
    }
    let archive = Archive::from_bytes(TWO_BLOCKS.clone(), &options).unwrap();
    let history = |nodes| archive.history(fields(&archive)[0], &[2], Some(nodes));
    let expected = [32_760, 5, 32_760].map(|node| arrays[2].value(node));
    assert_eq!(history(&[32_760, 5, 32_760]).unwrap().to_f64(), expected);
    assert_eq!(history(&[32_768]).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn a_scratch_folder_is_used_only_where_it_is_needed_and_given() {
    let scratch = compressed_series();
    let bytes = scratch.read("a.nrf");
    let (expected, _) = cost(&bytes, &OpenOptions::default(), in_one_pass);
    let without = with!(budget(BUDGETS[1]), scratch = None);
    assert!(cost(&bytes, &without, in_one_pass).0 == expected);
    assert!(cost(&bytes, &without, one_by_one).0 == expected);

    let nowhere = |bytes| with!(budget(bytes), scratch = Some(scratch.path("missing")));
    assert!(cost(&bytes, &nowhere(BUDGETS[3]), in_one_pass).0 == expected);
    let tight = Archive::from_bytes(bytes, &nowhere(BUDGETS[1])).unwrap();
    assert!(nrf::verify(&tight).unwrap().is_empty());
    assert!(tight.read(fields(&tight)[0], 40).is_ok());
    let pass = tight.for_each_step(&fields(&tight), &Vec::from_iter(0..STEPS), |_, _| Ok(()));
    assert!(pass.unwrap_err().to_string().contains("--scratch"));

    for command in [
        "verify a.nrf",
        "decompress a.nrf -o no",
        "compress in -o no.nrf",
    ] {
        let words = ["a.nrf: it cannot hold scratch files"];
        scratch.fails(&format!("{command} --scratch a.nrf"), 2, &words);
    }
    scratch.write("two.nrf", &*TWO_BLOCKS);
    scratch.run("decompress two.nrf -o new/out --memory 1");
    assert_eq!(scratch.list("new").len(), 5);
    scratch.run("verify a.nrf --against in --memory 1");
}
