//! Damage is always noticed, and stays local.

use nrf::fuzzing::{assemble, disassemble};
use nrf::options::OpenOptions;
use nrf::{Archive, Options, Step};

use crate::common::{Scratch, cube, fixture, flow, headers, step_at, track};

const UNIT: u8 = 5;

fn small_archive() -> Vec<u8> {
    let (scratch, mesh) = (Scratch::new(), cube(4));
    scratch.compress(
        &[0, 1, 2].map(|number| flow(&mesh, number)),
        &Options::default(),
    );
    scratch.read("a.nrf")
}

fn open(bytes: &[u8], salvage: bool) -> nrf::Result<Archive> {
    Archive::from_bytes(
        bytes.into(),
        &with!(OpenOptions::default(), salvage = salvage),
    )
}

/// Damage must be reported, and whatever can still be read must be right.
#[track_caller]
fn assert_noticed(bytes: &[u8], truth: &Step) {
    for archive in [false, true]
        .into_iter()
        .filter_map(|salvage| open(bytes, salvage).ok())
    {
        assert!(
            step_at(&archive, 1)
                .ok()
                .is_none_or(|step| step.arrays == truth.arrays && step.mesh == truth.mesh)
        );
        assert!(!nrf::verify(&archive).unwrap().is_empty());
    }
}

#[test]
fn a_cut_at_every_length_is_an_error() {
    let bytes = small_archive();
    let truth = step_at(&open(&bytes, false).unwrap(), 1).unwrap();
    for length in 0..bytes.len() {
        assert!(open(&bytes[..length], false).is_err());
        assert_noticed(&bytes[..length], &truth);
    }
}

#[test]
fn every_flipped_bit_is_an_error() {
    let bytes = small_archive();
    let truth = step_at(&open(&bytes, false).unwrap(), 1).unwrap();
    // A pool of its own, so that thousands of small decodes neither wait for other tests nor hold them up.
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
        .install(|| {
            for bit in 0..8 * bytes.len() {
                let mut damaged = bytes.clone();
                damaged[bit / 8] ^= 1 << (bit % 8);
                assert_noticed(&damaged, &truth);
            }
        });
}

#[test]
fn a_damaged_window_is_named_and_the_rest_is_salvaged() {
    let scratch = Scratch::new();
    scratch.write_series(0..64);
    scratch.round_trip("--bound 0.001%");
    let mut bytes = scratch.read("a.nrf");
    let (last_unit, _) = headers(&bytes)
        .into_iter()
        .rfind(|(_, kind)| *kind == UNIT)
        .unwrap();
    bytes[last_unit + 60] ^= 0x10;
    scratch.write("a.nrf", bytes);
    scratch.fails("verify a.nrf", 1, &["field Velocity", "steps 32 to 63"]);
    scratch.fails(
        "decompress a.nrf -o back",
        1,
        &["a.nrf", "Velocity", "step 32"],
    );
    assert!(!scratch.path("back").exists());
    scratch.run("decompress a.nrf -o early --steps :31");
    scratch.fails(
        "decompress a.nrf -o back --salvage",
        1,
        &["could not be restored"],
    );
    assert_eq!(
        scratch.read("back/result_031.vtu"),
        scratch.read("out/result_031.vtu")
    );
    assert_eq!(
        scratch.step("back/result_032.vtu").arrays,
        scratch.step("out/result_032.vtu").arrays[..1]
    );
}

#[test]
fn parity_mends_all_that_fields_depend_on_and_a_lost_directory_is_rebuilt() {
    for name in ["golden/field.nrf", "golden/mlp.nrf"] {
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        let intact = open(&bytes, false).unwrap();
        let mut sections = headers(&bytes);
        bytes.truncate(sections.pop().unwrap().0);
        // A protected section has two headers. Wipe the first, and the payload's start with it.
        sections.retain(|(_, kind)| [1, 2, 3, 4, 7].contains(kind));
        sections
            .iter()
            .step_by(2)
            .for_each(|&(at, _)| bytes[at..at + 100].fill(0));
        bytes[..16].fill(0);
        let (mended, number) = (
            open(&bytes, true).unwrap(),
            track(&intact, 0).steps()[2].number,
        );
        assert_eq!(
            step_at(&mended, number).unwrap().arrays,
            step_at(&intact, number).unwrap().arrays
        );
        assert!(
            nrf::verify(&mended)
                .unwrap()
                .iter()
                .all(|damage| damage.is_mended),
            "{:?}",
            nrf::verify(&mended).unwrap()
        );
    }
}

/// The archive with `from` replaced in its unpacked sections, and every checksum made right.
fn forged(archive: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    let version = archive[8].into();
    let mut sections = disassemble(archive).unwrap();
    let at = memchr::memmem::rfind(&sections, from).unwrap();
    sections.splice(at..at + from.len(), to.iter().copied());
    assemble(&sections, version)
}

#[test]
fn stored_names_cannot_lead_outside_the_output_folder() {
    let scratch = Scratch::new();
    // Every name is padded to one length, so that the record around it keeps its own.
    let padded = |start: &str| format!("{start:x<200}.vtu");
    let honest = padded("ab/c");
    scratch.write_step(&format!("in/{honest}"), &flow(&cube(2), 0));
    scratch.run("compress in -o a.nrf");
    let outside = scratch.path("evil").display().to_string();
    for name in ["../evil", "ab/../../evil", &outside].map(padded) {
        let bytes = forged(scratch.read("a.nrf"), honest.as_bytes(), name.as_bytes());
        scratch.write("b.nrf", bytes);
        scratch.fails("decompress b.nrf -o out", 1, &["outside the output folder"]);
    }
    scratch.shell("mkdir out elsewhere && ln -s ../elsewhere out/ab");
    scratch.fails("decompress a.nrf -o out", 1, &["a link"]);
    assert!(scratch.list("").iter().all(|name| !name.contains("evil")));
    assert!(scratch.list("elsewhere").is_empty());
}

#[test]
fn a_small_file_that_claims_too_much_is_refused_within_a_gigabyte() {
    let scratch = Scratch::new();
    let huge = |bits: u32| [&[253], &(1u64 << bits).to_le_bytes()[..]].concat();
    // The counts of points and cells, of a name's letters, and of the values of the points.
    let claims = [
        (&b"\x40\x1b\x01"[..], [huge(30), vec![27, 1]].concat()),
        (b"\x06result", [&huge(40), &b"result"[..]].concat()),
        (b"\x09\x03\x01\xc0", [vec![9, 3, 1], huge(36)].concat()),
    ];
    let cap =
        |command: &str| scratch.shell(&format!("ulimit -d 1000000; nrf {command} --threads 1"));
    for (from, to) in claims {
        scratch.write("a.nrf", forged(small_archive(), from, &to));
        for command in ["verify a.nrf", "decompress a.nrf -o out"] {
            assert_eq!(cap(command).code, 1, "{command} with {from:?}");
        }
    }
    scratch
        .write("a.vtk", "# vtk DataFile Version 3.0\n\nBINARY\nDATASET POLYDATA\nPOINTS 99999999999 double\n12345678");
    assert!(cap("compress a.vtk -o b.nrf").err.contains("cut off"));
}

#[test]
fn inputs_that_fuzzing_found_stay_harmless() {
    let mut count = 0;
    for (name, target) in nrf::fuzzing::TARGETS {
        for entry in std::fs::read_dir(fixture("fuzz").join(name))
            .into_iter()
            .flatten()
        {
            target(&std::fs::read(entry.unwrap().path()).unwrap());
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn an_array_that_inflates_far_past_what_is_declared_is_refused_from_its_header() {
    const BLOCKS: usize = 3000;
    let mut block = vec![0; 2000];
    let size = libdeflater::Compressor::default()
        .zlib_compress(&vec![0; 1 << 20], &mut block)
        .unwrap();
    let header = [BLOCKS, 1 << 20, 0]
        .into_iter()
        .chain([size; BLOCKS])
        .flat_map(|word| (word as u32).to_le_bytes());
    let bomb = [header.collect(), block[..size].repeat(BLOCKS)].concat();
    let scratch = Scratch::new();
    for (parent, attributes) in [
        ("Points", "type='Float32' NumberOfComponents='3'"),
        ("PointData", "type='Float64' Name='p'"),
        (
            "PointData",
            "type='UInt8' Name='wide' NumberOfComponents='1048576000'",
        ),
        ("Cells", "type='Int64' Name='connectivity'"),
        ("FieldData", "type='String' Name='note'"),
    ] {
        let points =
            "<Points><DataArray type='Float32' NumberOfComponents='3'>0 0 0</DataArray></Points>";
        let markup = format!(
            "<VTKFile type='UnstructuredGrid' compressor='vtkZLibDataCompressor'><UnstructuredGrid><Piece NumberOfPoints='1'>\
             <{parent}><DataArray {attributes} format='appended' offset='0'/></{parent}>{points}\
             </Piece></UnstructuredGrid><AppendedData encoding='raw'>_"
        );
        scratch.write(
            "a.vtu",
            [markup.as_bytes(), &bomb, b"</AppendedData></VTKFile>"].concat(),
        );
        let outcome = scratch.shell("ulimit -d 1000000; nrf compress a.vtu -o a.nrf --threads 1");
        assert!(
            outcome.code == 1 && outcome.err.contains("far more than the file declares"),
            "{attributes}: {}",
            outcome.err
        );
    }
}
