//! Version 2 is written, version 1 is still read, and anything later says so.

use nrf::fuzzing::{assemble, disassemble};
use nrf::options::{MergeOptions, OpenOptions};
use nrf::results::Summary;
use nrf::{Archive, Track};

use crate::common::{Scratch, fixture};

fn golden_names() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../../fixtures/golden/hashes.txt").lines();
    lines.filter_map(|line| line.split_whitespace().last())
}

#[test]
fn an_archive_of_version_1_merges_into_version_2_and_restores_the_same() {
    for name in golden_names() {
        let scratch = Scratch::new();
        let path = fixture("golden").join(name);
        let old = Archive::open(&path).unwrap();
        let summary = nrf::merge(&[path], &scratch.path("new.nrf"), &MergeOptions::default());
        assert_eq!(Summary::of(&old).format_version, 1);
        assert_eq!(summary.unwrap().format_version, 2);
        let new = Archive::open(scratch.path("new.nrf")).unwrap();
        assert_eq!(
            Vec::from_iter(old.tracks().map(Track::name)),
            Vec::from_iter(new.tracks().map(Track::name))
        );
        nrf::restore(&old, &scratch.path("old"), &Default::default()).unwrap();
        nrf::restore(&new, &scratch.path("new"), &Default::default()).unwrap();
        let contents = |folder: &str| {
            let read = |file: &String| (file.clone(), scratch.read(&format!("{folder}/{file}")));
            Vec::from_iter(scratch.list(folder).iter().map(read))
        };
        assert!(contents("old") == contents("new"), "{name}");
    }
}

#[test]
fn the_version_is_found_even_where_the_preamble_is_lost() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.round_trip("");
    let golden = std::fs::read(fixture("golden/field.nrf")).unwrap();
    for (mut bytes, version) in [(golden, 1), (scratch.read("a.nrf"), 2)] {
        bytes[..16].fill(0);
        let archive = Archive::from_bytes(bytes, &with!(OpenOptions::default(), salvage = true));
        assert_eq!(Summary::of(&archive.unwrap()).format_version, version);
    }
}

#[test]
fn an_unknown_layout_model_or_contents_asks_for_a_later_nrf() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.round_trip("");
    let sections = disassemble(scratch.read("a.nrf")).unwrap();
    let find_last = |bytes: &[u8]| memchr::memmem::rfind(&sections, bytes).unwrap();
    // The manifest is the last section. After its kind come the tags of the contents and the model.
    let manifest = find_last(b"<NEXT>") + "<NEXT>".len() + 1;
    for (at, byte) in [
        (manifest, 99),
        (manifest + 1, 99),
        (find_last(b"\x03vtk") + 1, b'x'),
    ] {
        let mut forged = sections.clone();
        forged[at] = byte;
        let result = Archive::from_bytes(assemble(&forged, 2), &OpenOptions::default());
        let message = result.err().unwrap().to_string();
        assert!(message.ends_with("use a later nrf"), "{message}");
    }
}
