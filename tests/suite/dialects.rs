//! Files that VTK's readers accept, though its writers seldom make them.

use nrf::{Archive, Options, Place};

use crate::common::{Scratch, step_at, track};

#[track_caller]
fn assert_is_attached(name: &str, bytes: &[u8], cause: &str) {
    let scratch = Scratch::new();
    scratch.write(&format!("in/{name}"), bytes);
    let warnings = scratch.store("a.nrf", ":").concat();
    assert!(warnings.contains(cause), "{warnings:?}");
    scratch.run("decompress a.nrf -o out");
    assert_eq!(scratch.read(&format!("out/{name}")), bytes);
}

fn array(name: &str, steps: &str, values: &str) -> String {
    let kind = match name {
        "Points" => "type='Float32' NumberOfComponents='3'",
        "connectivity" | "offsets" => "type='Int32'",
        _ => "type='Float32'",
    };
    let steps = match steps {
        "" => String::new(),
        steps => format!("TimeStep='{steps}'"),
    };
    format!("<DataArray {kind} Name='{name}' {steps} format='ascii'>{values}</DataArray>")
}

/// A line between two points at three times. The points move once, and `k` never changes.
fn stepped_line(connectivity: &str) -> String {
    let data = [
        array("p", "0", "1 2"),
        array("p", "1", "3 4"),
        array("p", "2", "5 6"),
        array("q", "2 0", "7 8"),
        array("k", "", "9 10"),
    ]
    .concat();
    let points = array("Points", "0 1", "0 0 0 1 0 0") + &array("Points", "2", "0 0 0 2 0 0");
    let offsets = array("offsets", "", "2");
    format!(
        "<VTKFile type='PolyData'><PolyData TimeValues='0.5 0.75 1'>\
         <Piece NumberOfPoints='2' NumberOfLines='1'><PointData>{data}</PointData>\
         <Points>{points}</Points><Lines>{connectivity}{offsets}</Lines></Piece></PolyData></VTKFile>"
    )
}

fn with_stepped_line() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "in/a.vtp",
        stepped_line(&array("connectivity", "0 1 2", "0 1")),
    );
    scratch
}

/// The time, the line's length and the point arrays of each step.
fn describe_steps(archive: &Archive) -> Vec<String> {
    let describe = |record: &nrf::results::StepRecord| {
        let step = step_at(archive, record.number).unwrap();
        let length = step.mesh.points().positions()[1][0];
        let first = |name| Some(step.array(name, Place::Point)?.value(0));
        let values = ["p", "q", "k"].map(|name| first(name).unwrap_or(0.0));
        format!("{} {length} {values:?}", step.time.unwrap())
    };
    track(archive, 0).steps().iter().map(describe).collect()
}

const STEPS: [&str; 3] = [
    "0.5 1 [1.0, 7.0, 9.0]",
    "0.75 1 [3.0, 0.0, 9.0]",
    "1 2 [5.0, 7.0, 9.0]",
];

/// The steps of the files in `folder`.
fn steps_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let again = scratch.path("again.nrf");
    let options = with!(Options::default(), overwrite = true);
    nrf::compress_files(&[scratch.path(folder)], &again, &options).unwrap();
    describe_steps(&Archive::open(again).unwrap())
}

#[test]
fn time_step_attributes_make_steps_of_one_field() {
    let scratch = Scratch::with_folder("steps-in-one-file");
    let archive = scratch.read_and_restore();
    let times: Vec<_> = track(&archive, 0)
        .steps()
        .iter()
        .map(|step| step.time)
        .collect();
    assert_eq!(times, [0.0, 0.1, 0.2].map(Some));
    let names: Vec<_> = track(&archive, 0)
        .fields()
        .map(|field| &field.key().name)
        .collect();
    assert_eq!(names, ["p", "u"]);
}

#[test]
fn an_array_may_be_for_one_step_for_several_or_for_all() {
    let scratch = with_stepped_line();
    assert_eq!(describe_steps(&scratch.read_and_restore()), STEPS);
    assert_eq!(steps_in(&scratch, "out"), STEPS);
    scratch.run("decompress a.nrf -o raw --encoding raw");
    assert_eq!(steps_in(&scratch, "raw"), STEPS);
}

#[test]
fn some_time_steps_make_a_file_that_counts_from_zero() {
    let scratch = with_stepped_line();
    scratch.read_and_restore();
    scratch.run("decompress a.nrf -o some --steps 1:2");
    let text = scratch.text("some/a.vtp");
    assert!(text.contains("TimeValues=\"0.75 1\"") && !text.contains("TimeStep=\"2\""));
    assert_eq!(steps_in(&scratch, "some"), STEPS[1..]);
}

#[test]
fn time_steps_can_be_restored_as_a_series() {
    let scratch = with_stepped_line();
    scratch.read_and_restore();
    scratch.run("decompress a.nrf -o series --layout series");
    assert!(!scratch.text("series/a_00002.vtp").contains("Time"));
    assert_eq!(steps_in(&scratch, "series"), STEPS);
}

#[test]
fn parts_of_a_file_with_time_steps_stand_alone_and_merge() {
    let scratch = with_stepped_line();
    scratch.store("early.nrf", "0:0");
    scratch.store("late.nrf", "1:2");
    scratch.run("decompress late.nrf -o late");
    assert_eq!(steps_in(&scratch, "late"), STEPS[1..]);
    scratch.run("merge early.nrf late.nrf -o a.nrf");
    scratch.run("verify a.nrf --against in");
    scratch.run("decompress a.nrf -o out");
    assert_eq!(steps_in(&scratch, "out"), STEPS);
}

#[test]
fn a_changed_time_step_fails_to_verify() {
    let scratch = with_stepped_line();
    scratch.read_and_restore();
    let original = scratch.text("in/a.vtp");
    for (from, to) in [
        ("5 6", "5 7"),
        ("2 0 0<", "3 0 0<"),
        ("0.75", "0.8"),
        ("'2 0'", "'1 0'"),
    ] {
        scratch.write("in/a.vtp", original.replace(from, to));
        assert_eq!(
            scratch.shell("nrf verify a.nrf --against in").code,
            1,
            "{to}"
        );
    }
}

#[test]
fn time_steps_that_are_not_one_track_are_kept_as_one_step() {
    let changing = array("connectivity", "0 1", "0 1") + &array("connectivity", "2", "1 0");
    let rivals = array("connectivity", "", "0 1") + &array("connectivity", "2", "0 1");
    let steady = stepped_line(&array("connectivity", "", "0 1"));
    let cases = [
        vec![("a.vtp", stepped_line(&changing))],
        vec![("a.vtp", stepped_line(&rivals))],
        vec![("a_1.vtp", steady.clone()), ("a_2.vtp", steady)],
    ];
    for files in cases {
        let scratch = Scratch::new();
        for (name, text) in &files {
            scratch.write(&format!("in/{name}"), text);
        }
        let archive = scratch.read_and_restore();
        assert_eq!(track(&archive, 0).steps().len(), files.len());
        for (name, _) in files {
            let [original, restored] =
                ["in", "out"].map(|folder| scratch.step(&format!("{folder}/{name}")));
            assert_eq!(
                (original.mesh, original.arrays),
                (restored.mesh, restored.arrays)
            );
            assert!(
                scratch
                    .text(&format!("out/{name}"))
                    .contains("TimeStep=\"2 0\"")
            );
        }
    }
}

#[test]
fn time_steps_in_a_file_that_an_index_lists_all_come_back() {
    let scratch = with_stepped_line();
    let listing = "<DataSet timestep='7' file='a.vtp'/>";
    scratch.write(
        "in/a.pvd",
        format!("<VTKFile type='Collection'><Collection>{listing}</Collection></VTKFile>"),
    );
    scratch.read_and_restore();
    scratch.write("alone/a.vtp", scratch.read("out/a.vtp"));
    assert_eq!(steps_in(&scratch, "alone"), STEPS);
}

/// A triangle whose appended connectivity has `nodes`, under a header four times too large for three.
fn with_long_header(nodes: &[i32]) -> Vec<u8> {
    let markup = format!(
        "<VTKFile type='PolyData'><PolyData><Piece NumberOfPoints='3' NumberOfPolys='1'><Points>{}</Points>\
         <Polys>{}<DataArray type='Int32' Name='connectivity' format='appended' offset='0'/></Polys>\
         </Piece></PolyData><AppendedData encoding='raw'>_",
        array("Points", "", "0 0 0 1 0 0 0 1 0"),
        array("offsets", "", "3")
    );
    let end = b"\n    </AppendedData></VTKFile>";
    [
        markup.as_bytes(),
        &48u32.to_le_bytes(),
        bytemuck::cast_slice(nodes),
        end,
    ]
    .concat()
}

#[test]
fn a_header_may_claim_too_much_if_the_values_are_all_there() {
    let scratch = Scratch::with_folder("openfoam-long-header");
    scratch.write("in/appended.vtp", with_long_header(&[0, 1, 2]));
    scratch.read_and_restore();
    for name in ["out/plane.vtp", "out/appended.vtp"] {
        let mesh = scratch.step(name).mesh;
        let nodes = &mesh.topology().group(nrf::mesh::CellGroup::Polys).nodes;
        assert_eq!(nodes.to_vec(), [0, 1, 2]);
    }
    assert_is_attached(
        "a.vtp",
        &with_long_header(&[0, 1]),
        "do not fit its connectivity",
    );
}

#[test]
fn latin_1_names_and_comments_come_back_as_the_same_text() {
    let scratch = Scratch::new();
    let data = format!(
        "<PointData>{}</PointData><Points>",
        array("temp\u{e9}rature \u{b0}C", "", "1 2 3")
    );
    let triangle = String::from_utf8(with_long_header(&[0, 1, 2])).unwrap();
    let text = format!(
        "<?xml version='1.0' encoding='iso-8859-1'?>{}<!-- \u{e0} bient\u{f4}t -->",
        triangle.replace("<Points>", &data)
    );
    scratch.write(
        "in/a.vtp",
        Vec::from_iter(text.chars().map(|letter| letter as u8)),
    );
    scratch.read_and_restore();
    let step = scratch.step("out/a.vtp");
    let values = step
        .array("temp\u{e9}rature \u{b0}C", Place::Point)
        .unwrap();
    assert_eq!(values.to_f64(), [1.0, 2.0, 3.0]);
    assert!(
        scratch
            .text("out/a.vtp")
            .contains("<!-- \u{e0} bient\u{f4}t -->")
    );
}

const LEGACY_HEADER: &str = "# vtk DataFile Version 3.0\ntitle\nASCII\n";

#[test]
fn legacy_words_may_be_laid_out_freely() {
    let scratch = Scratch::new();
    for (scalars, components) in [
        ("SCALARS p float LOOKUP_TABLE default 1 2", 1),
        ("SCALARS p float 2 LOOKUP_TABLE default 1 2 3 4", 2),
        ("scalars\np\nfloat\n2\nlookup_table\ndefault\n1 2 3 4", 2),
        ("SCALARS p float\n1 2", 1),
        ("SCALARS p float64 LOOKUP_TABLE default 1.0 2.0", 1),
        ("SCALARS p integer LOOKUP_TABLE default 1 2", 1),
    ] {
        let grid = "DATASET STRUCTURED_POINTS DIMENSIONS 2 1 1 POINT_DATA 2";
        scratch.write("in/a.vtk", format!("{LEGACY_HEADER}{grid} {scalars}"));
        scratch.read_and_restore();
        let values = scratch.step("out/a.vtk").arrays[0].1.to_f64();
        assert_eq!(values, [1.0, 2.0, 3.0, 4.0][..2 * components], "{scalars}");
    }
}

#[test]
fn numbers_may_touch_but_a_long_fortran_exponent_is_not_two() {
    let file = |values: &str| {
        let grid = "DATASET STRUCTURED_POINTS DIMENSIONS 2 1 1 POINT_DATA 2";
        format!("{LEGACY_HEADER}{grid} SCALARS p double LOOKUP_TABLE default {values}")
    };
    let scratch = Scratch::new();
    scratch.write("a.vtk", file("0.1E+01-0.2E-01"));
    assert_eq!(scratch.step("a.vtk").arrays[0].1.to_f64(), [1.0, -0.02]);
    assert_is_attached("a.vtk", file("0.1-100").as_bytes(), "is not a number");
    assert_is_attached(
        "a.vtk",
        file("1 2.0-3.0").as_bytes(),
        "longer than declared",
    );
}

#[test]
fn an_offset_outranks_the_format_unless_values_would_be_lost() {
    let scratch = Scratch::new();
    let triangle = String::from_utf8(with_long_header(&[0, 1, 2])).unwrap();
    scratch.write("a.vtp", triangle.replace("'appended'", "'binary'"));
    assert_eq!(scratch.step("a.vtp").mesh.topology().cell_count(), 1);
    let with_both = triangle.replace("offset='0'/>", "offset='0'>2 1 0</DataArray>");
    assert_is_attached("a.vtp", with_both.as_bytes(), "values of its own");
}

#[test]
fn an_index_may_be_in_utf_16_but_arrays_may_not() {
    let utf_16 = |text: &str| {
        let marked = format!("\u{feff}{text}");
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes))
    };
    let scratch = Scratch::new();
    let index = "<VTKFile type='Collection'><Collection><DataSet timestep='2.5' file='\u{e9}.vtp'/></Collection></VTKFile>";
    scratch.write("in/a.pvd", utf_16(index));
    scratch.write("in/\u{e9}.vtp", with_long_header(&[0, 1, 2]));
    assert_eq!(
        track(&scratch.read_and_restore(), 0).steps()[0].time,
        Some(2.5)
    );
    assert_is_attached("a.vtp", &utf_16(&stepped_line("")), "UTF-16");
}

#[test]
fn an_empty_grid_has_no_points_and_keeps_its_axes() {
    let scratch = Scratch::with_folder("empty-grid");
    let axes = "X_COORDINATES 1 float\n1\nY_COORDINATES 1 float\n2\nZ_COORDINATES 1 float\n3\n";
    let legacy = format!("{LEGACY_HEADER}DATASET RECTILINEAR_GRID\nDIMENSIONS 0 0 0\n{axes}");
    scratch.write("in/legacy.vtk", &legacy);
    scratch.read_and_restore();
    assert_eq!(scratch.step("out/e.vtr").mesh.points().count(), 0);
    assert_eq!(
        scratch.step("out/e.vtr").arrays,
        scratch.step("in/e.vtr").arrays
    );
    assert_eq!(scratch.text("out/legacy.vtk"), legacy);
}

#[test]
fn a_dataset_without_a_piece_is_its_own() {
    let scratch = Scratch::new();
    let data = array("p", "", "1 2");
    scratch.write(
        "in/a.vti",
        format!("<VTKFile type='ImageData'><ImageData WholeExtent='0 1 0 0 0 0' Extent='0 1 0 0 0 0'><PointData>{data}</PointData></ImageData></VTKFile>"),
    );
    let archive = scratch.read_and_restore();
    assert_eq!(step_at(&archive, 0).unwrap().mesh.points().count(), 2);
}

#[test]
fn tables_and_graphs_are_attached_as_such() {
    for (kind, cause) in [
        ("TABLE", "holds a table"),
        ("DIRECTED_GRAPH", "holds a graph"),
    ] {
        let text = format!("{LEGACY_HEADER}DATASET {kind}\n");
        assert_is_attached("a.vtk", text.as_bytes(), cause);
    }
}
