//! Archives that every later release must open. They are never written again.

use nrf::Archive;
use nrf::options::OpenOptions;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::common::{Scratch, fixture};

fn hashes() -> String {
    let line = |line: &str| {
        let name = line.split_whitespace().last().unwrap();
        let (archive, mut hash) = (
            Archive::open(fixture("golden").join(name)).unwrap(),
            Xxh3::new(),
        );
        for field in archive.tracks().flat_map(nrf::Track::all_fields) {
            hash.update(
                archive
                    .history(field, &field.steps(), None)
                    .unwrap()
                    .bytes(),
            );
        }
        assert!(nrf::verify(&archive).unwrap().is_empty(), "{name}");
        format!("{:016x}  {name}\n", hash.digest())
    };
    include_str!("../../fixtures/golden/hashes.txt")
        .lines()
        .map(line)
        .collect()
}

#[test]
fn decoded_bits_are_the_same_on_any_threads_and_with_or_without_simd() {
    for (threads, simd) in [(1, true), (2, false), (2, true)] {
        nrf::fuzzing::set_simd(simd);
        let found = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(hashes);
        assert_eq!(
            found,
            include_str!("../../fixtures/golden/hashes.txt"),
            "{threads} thread(s), SIMD {simd}"
        );
    }
}

/// What a restored file says. How an XML file's arrays are packed is free to change.
fn content_hash(scratch: &Scratch, name: &str) -> u64 {
    let bytes = scratch.read(name);
    let Ok(step) = nrf::read_step(&scratch.path(name)) else {
        return xxh3_64(&bytes);
    };
    let mut hash = Xxh3::new();
    if let Some((markup, _)) = scratch.text(name).split_once("<AppendedData") {
        let words = markup
            .split_whitespace()
            .filter(|word| !word.starts_with("offset="));
        words.for_each(|word| hash.update(word.as_bytes()));
    } else if name.ends_with(".vtk") {
        hash.update(&bytes);
    }
    hash.update(&step.mesh.points().hash().to_le_bytes());
    hash.update(&step.mesh.topology().hash().to_le_bytes());
    step.arrays
        .iter()
        .for_each(|(_, array)| hash.update(array.bytes()));
    hash.digest()
}

#[test]
fn golden_archives_restore_the_files_that_they_always_did() {
    let scratch = Scratch::new();
    for name in include_str!("../../fixtures/golden/hashes.txt")
        .split_whitespace()
        .skip(1)
        .step_by(2)
    {
        let archive = Archive::open(fixture("golden").join(name)).unwrap();
        nrf::restore(&archive, &scratch.path(name), &Default::default()).unwrap();
    }
    let line = |name: &String| format!("{:016x}  {name}\n", content_hash(&scratch, name));
    let found: String = scratch.list("").iter().map(line).collect();
    assert!(
        found == include_str!("../../fixtures/golden/restored.txt"),
        "restored now:\n{found}"
    );
}

#[test]
fn golden_models_give_their_answers() {
    let anatomy = nrf::sdf::Anatomy::open(&fixture("golden/anatomy.nrf"), false).unwrap();
    assert!(anatomy.distances(&[[0.5, 0.0, 0.0]])[0].abs() < 0.02);
    let nodes = (0..100).map(|at: usize| nrf::ffr::Node {
        parent: at.saturating_sub(1),
        length: 0.05,
        radius: if (40..50).contains(&at) { 0.07 } else { 0.18 },
    });
    let tree = nrf::ffr::Tree::new(nodes.collect()).unwrap();
    let predicted = nrf::ffr::FfrModel::open(&fixture("golden/ffr.nrf"))
        .unwrap()
        .predict(&tree)
        .unwrap();
    assert!(
        (predicted[99] - tree.physics_ffr()[99]).abs() < 0.03 && predicted[99] < 0.8,
        "{}",
        predicted[99]
    );
}

#[test]
fn a_later_version_is_refused_as_such() {
    let mut bytes = std::fs::read(fixture("golden/blocks.nrf")).unwrap();
    (bytes[8], bytes[12]) = (3, !3);
    let error = Archive::from_bytes(bytes, &with!(OpenOptions::default(), salvage = true))
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("format version 3") && error.contains("a later nrf"),
        "{error}"
    );
}
