//! Every way of spelling an array, from files that these tests write without nrf's help.

use std::io::Read;

use nrf::{Array, Place, Scalar, Step};

use crate::common::{Scratch, track_names};

const POINTS: [f32; 12] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.5];
const PRESSURE: [f64; 4] = [0.1, -2.5e-7, 3e9, 4.25];

fn arrays() -> [(&'static str, &'static str, Array); 5] {
    [
        (
            "PointData",
            "p &lt;\u{3c4}&gt;",
            Array::new(1, &PRESSURE).unwrap(),
        ),
        ("Points", "Points", Array::new(3, &POINTS).unwrap()),
        (
            "Cells",
            "connectivity",
            Array::new(1, &[0i32, 1, 2, 3]).unwrap(),
        ),
        ("Cells", "offsets", Array::new(1, &[4i64]).unwrap()),
        ("Cells", "types", Array::new(1, &[10u8]).unwrap()),
    ]
}

fn ordered(bytes: &[u8], size: usize, big: bool) -> Vec<u8> {
    bytes
        .chunks(size)
        .flat_map(|value| {
            if big {
                value.iter().rev().copied().collect()
            } else {
                value.to_vec()
            }
        })
        .collect()
}

fn compress(compressor: &str, block: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    match compressor {
        "ZLib" => {
            packed.resize(200, 0);
            let size = libdeflater::Compressor::default()
                .zlib_compress(block, &mut packed)
                .unwrap();
            packed.truncate(size);
        }
        "LZ4" => packed = lz4_flex::block::compress(block),
        _ => drop(liblzma::read::XzEncoder::new(block, 1).read_to_end(&mut packed)),
    }
    packed
}

fn vtu(format: &str, compressor: &str, header: usize, big: bool) -> Vec<u8> {
    let base64 = |bytes: &[u8]| base64_simd::STANDARD.encode_to_string(bytes).into_bytes();
    let (mut body, mut appended) = (String::new(), Vec::new());
    for (parent, name, array) in arrays() {
        let bytes = ordered(array.bytes(), array.scalar().size(), big);
        let blocks: Vec<_> = bytes
            .chunks(16)
            .map(|block| {
                if compressor.is_empty() {
                    block.to_vec()
                } else {
                    compress(compressor, block)
                }
            })
            .collect();
        let words = if compressor.is_empty() {
            vec![bytes.len()]
        } else {
            [blocks.len(), 16, bytes.len() % 16]
                .into_iter()
                .chain(blocks.iter().map(Vec::len))
                .collect()
        };
        let head: Vec<_> = words
            .iter()
            .flat_map(|word| ordered(&word.to_le_bytes()[..header], header, big))
            .collect();
        let encoded = if compressor.is_empty() {
            base64(&[head.clone(), bytes].concat())
        } else {
            [base64(&head), base64(&blocks.concat())].concat()
        };
        let (attributes, text) = match format {
            "ascii" => (
                "format='ascii'".into(),
                (0..array.len())
                    .map(|at| array.text(at))
                    .collect::<Vec<_>>()
                    .join(" <!-- next -->\n"),
            ),
            "inline" => (
                "format='binary'".into(),
                String::from_utf8(encoded.clone()).unwrap(),
            ),
            _ => (
                format!("format='appended' offset='{}'", appended.len()),
                String::new(),
            ),
        };
        appended.extend(if format == "raw" {
            [head, blocks.concat()].concat()
        } else {
            encoded
        });
        body += &format!(
            "<{parent}><DataArray type='{}' Name='{name}' NumberOfComponents='{}' {attributes}>\n{text}\n</DataArray></{parent}>",
            array.scalar(),
            array.components()
        );
    }
    let compressor = if compressor.is_empty() {
        String::new()
    } else {
        format!("compressor='vtk{compressor}DataCompressor'")
    };
    let root = format!(
        "type='UnstructuredGrid' version='1.0' byte_order='{}Endian' header_type='UInt{}' {compressor}",
        if big { "Big" } else { "Little" },
        8 * header
    );
    let body = body.replace("</Cells><Cells>", "");
    let xml = format!(
        "<?xml version='1.0'?>\n<!-- a solver -->\n<VTKFile {root}><UnstructuredGrid><Piece NumberOfPoints='4' NumberOfCells='1'>{body}</Piece></UnstructuredGrid>"
    );
    let tail = [
        format!("<AppendedData encoding='{format}'>\n _").as_bytes(),
        &appended,
        b"\n</AppendedData>",
    ]
    .concat();
    [
        xml.as_bytes(),
        if matches!(format, "raw" | "base64") {
            &tail
        } else {
            b""
        },
        b"</VTKFile>\n",
    ]
    .concat()
}

#[track_caller]
fn assert_is_the_tetrahedron(step: &Step, name: &str) {
    assert_eq!(step.array(name, Place::Point).unwrap().to_f64(), PRESSURE);
    assert_eq!(
        step.mesh.points().positions().as_flattened(),
        POINTS.map(f64::from)
    );
    assert_eq!(
        step.mesh.cells().iter().collect::<Vec<_>>(),
        [(10, &[0, 1, 2, 3][..])]
    );
}

#[test]
fn every_xml_encoding_reads_the_same() {
    let scratch = Scratch::new();
    for format in ["ascii", "inline", "base64", "raw"] {
        for compressor in ["", "ZLib", "LZ4", "LZMA"] {
            for (header, big) in [(4, false), (8, false), (4, true), (8, true)] {
                scratch.write("a.vtu", vtu(format, compressor, header, big));
                assert_is_the_tetrahedron(&scratch.step("a.vtu"), "p <\u{3c4}>");
            }
        }
    }
}

/// The `format` of each array, and then the `encoding` of any appended data.
fn forms(text: &str) -> Vec<&str> {
    let values = |name| {
        text.split(name)
            .skip(1)
            .filter_map(|rest| rest.split('"').nth(1))
    };
    values(" format=")
        .chain(values("<AppendedData encoding="))
        .collect()
}

fn forms_of_all(format: &'static str) -> Vec<&'static str> {
    match format {
        "ascii" => vec!["ascii"; 5],
        "inline" => vec!["binary"; 5],
        encoding => [vec!["appended"; 5], vec![encoding]].concat(),
    }
}

#[test]
fn each_file_comes_back_in_its_own_encoding() {
    let scratch = Scratch::new();
    let mut files = Vec::new();
    for format in ["ascii", "inline", "base64", "raw"] {
        for (compressor, header, big) in [
            ("", 4, true),
            ("", 8, false),
            ("LZ4", 8, true),
            ("ZLib", 4, false),
        ] {
            // One series, so that its files share the mesh's encoded arrays where they may.
            let name = format!("a_{}.vtu", files.len());
            scratch.write(&format!("in/{name}"), vtu(format, compressor, header, big));
            files.push((format!("out/{name}"), format, compressor, header));
        }
    }
    scratch.read_and_restore();
    for (name, format, compressor, header) in files {
        let text = scratch.text(&name);
        assert_is_the_tetrahedron(&scratch.step(&name), "p <\u{3c4}>");
        assert_eq!(forms(&text), forms_of_all(format), "{name}");
        assert_eq!(
            text.contains("compressor="),
            !compressor.is_empty(),
            "{name}"
        );
        assert!(text.contains(&format!("header_type=\"UInt{}\"", 8 * header)));
        assert_eq!(
            text.contains("0.1 -2.5e-7 3000000000 4.25"),
            format == "ascii"
        );
    }
}

#[test]
fn a_mixed_file_comes_back_array_by_array() {
    let scratch = Scratch::new();
    let extras = "<CellData><DataArray type='Float32' Name='c' format='ascii'>-nan\
        <InformationKey name='UNITS_LABEL' location='vtkDataArray'>Pa</InformationKey></DataArray>\
        <DataArray type='UInt8' Name='d' format='binary'>AQAAAAc=</DataArray></CellData><Cells>";
    let whole = vtu("raw", "", 4, false);
    let at = memchr::memmem::find(&whole, b"<Cells>").unwrap();
    let rest = &whole[at + "<Cells>".len()..];
    scratch.write("in/a.vtu", [&whole[..at], extras.as_bytes(), rest].concat());
    scratch.read_and_restore();
    let text = scratch.text("out/a.vtu");
    assert_eq!(
        forms(&text).join(" "),
        "appended appended ascii binary appended appended appended raw"
    );
    assert!(text.contains(">Pa</InformationKey>"));
    assert_eq!(
        scratch.step("out/a.vtu").arrays,
        scratch.step("in/a.vtu").arrays
    );
}

#[test]
fn a_chosen_encoding_replaces_the_original_and_still_verifies() {
    let scratch = Scratch::new();
    scratch.write("in/a.vtu", vtu("base64", "ZLib", 4, false));
    scratch.write("in/b.vtk", legacy(true, true));
    scratch.read_and_restore();
    for (encoding, format) in [
        ("ascii", "ascii"),
        ("inline", "inline"),
        ("appended", "base64"),
        ("raw", "raw"),
    ] {
        scratch.run(&format!(
            "decompress a.nrf -o {encoding} --encoding {encoding}"
        ));
        scratch.run(&format!("verify a.nrf --against {encoding}"));
        let name = format!("{encoding}/a.vtu");
        assert_is_the_tetrahedron(&scratch.step(&name), "p <\u{3c4}>");
        assert_eq!(forms(&scratch.text(&name)), forms_of_all(format));
        assert_eq!(
            scratch.read(&format!("{encoding}/b.vtk")),
            scratch.read("out/b.vtk")
        );
    }
}

#[test]
fn a_file_that_never_existed_is_inline() {
    let scratch = Scratch::new();
    scratch.write("a.vtu", vtu("raw", "", 4, false));
    scratch.write_step("b.vtu", &scratch.step("a.vtu"));
    assert_eq!(forms(&scratch.text("b.vtu")), forms_of_all("inline"));
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same_and_its_names_stay_text() {
    let scratch = Scratch::new();
    let text = String::from_utf8(vtu("inline", "ZLib", 4, false)).unwrap();
    scratch.write(
        "in/r\u{e9}sultat & co.VTU",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    scratch.round_trip("--bound 0");
    assert_is_the_tetrahedron(&scratch.step("out/r\u{e9}sultat & co.VTU"), "p <\u{3c4}>");
    assert!(
        scratch
            .text("out/r\u{e9}sultat & co.VTU")
            .contains("<!-- a solver -->")
    );
}

#[test]
fn a_cut_off_file_is_an_error_at_every_length() {
    let scratch = Scratch::new();
    for format in ["ascii", "inline", "base64", "raw"] {
        let whole = vtu(format, "ZLib", 4, false);
        for length in 0..whole.len() - "</VTKFile>\n".len() - 1 {
            scratch.write("a.vtu", &whole[..length]);
            assert!(
                nrf::read_step(&scratch.path("a.vtu")).is_err(),
                "{format} cut at {length}"
            );
        }
    }
}

#[test]
fn bytes_after_the_end_are_an_error_in_every_encoding() {
    let scratch = Scratch::new();
    for format in ["ascii", "inline", "base64", "raw"] {
        let whole = vtu(format, "ZLib", 4, false);
        for extra in [&b"restart at step 3\n"[..], &vec![0; 100_000], &whole] {
            scratch.write("a.vtu", [&whole, extra].concat());
            let error = nrf::read_step(&scratch.path("a.vtu")).unwrap_err();
            assert!(
                error.to_string().contains("after the end"),
                "{format}: {error}"
            );
        }
    }
}

fn legacy(binary: bool, version_5: bool) -> Vec<u8> {
    let values = |array: Array| {
        if binary {
            ordered(array.bytes(), array.scalar().size(), true)
        } else {
            (0..array.len())
                .map(|at| array.text(at) + " ")
                .collect::<String>()
                .into()
        }
    };
    let integers = |integers: &[i32]| values(Array::new(1, integers).unwrap());
    let header = format!(
        "# vtk DataFile Version {}\ntitle\n{}\nDATASET UNSTRUCTURED_GRID\nPOINTS 4 float\n",
        if version_5 { "5.1" } else { "2.0" },
        if binary { "BINARY" } else { "ASCII" }
    );
    let cells = match version_5 {
        true => [
            b"\nCELLS 2 4\nOFFSETS int\n".into(),
            integers(&[0, 4]),
            b"\nCONNECTIVITY int\n".into(),
            integers(&[0, 1, 2, 3]),
        ]
        .concat(),
        false => [b"\nCELLS 1 5\n".into(), integers(&[4, 0, 1, 2, 3])].concat(),
    };
    let data = [
        b"\nCELL_TYPES 1\n".into(),
        integers(&[10]),
        b"\nPOINT_DATA 4\nSCALARS wall%20p double\nLOOKUP_TABLE default\n".into(),
        values(Array::new(1, &PRESSURE).unwrap()),
    ];
    [
        header.into(),
        values(Array::new(3, &POINTS).unwrap()),
        cells,
        data.concat(),
        b"\n".into(),
    ]
    .concat()
}

#[test]
fn every_legacy_encoding_reads_the_same() {
    let scratch = Scratch::new();
    for (binary, version_5) in [(false, false), (false, true), (true, false), (true, true)] {
        scratch.write("in/a.vtk", legacy(binary, version_5));
        scratch.round_trip("--bound 0");
        assert_is_the_tetrahedron(&scratch.step("out/a.vtk"), "wall p");
    }
}

#[test]
fn strings_bits_component_names_and_active_attributes_survive() {
    let scratch = Scratch::new();
    let extras = "<PointData Vectors='u'><DataArray type='Float32' Name='u' NumberOfComponents='2' ComponentName0='a&amp;b' format='ascii'>1 2 3 4 5 6 7 8.5</DataArray>\
        <DataArray type='Bit' Name='flag' format='ascii'>1 0 0 1</DataArray><DataArray type='UInt64' Name='flag' format='ascii'>18446744073709551615 0 1 2</DataArray>\
        <Array type='String' Name='tag' format='ascii'>97 0 0 98 99 0 100 0</Array>";
    scratch.write(
        "in/a.vtu",
        String::from_utf8(vtu("ascii", "", 4, false))
            .unwrap()
            .replace("<PointData>", extras),
    );
    scratch.round_trip("");
    let (step, text) = (scratch.step("out/a.vtu"), scratch.text("out/a.vtu"));
    assert!(text.contains("Vectors=\"u\"") && text.contains("ComponentName0=\"a&amp;b\""));
    assert_eq!(
        (step.arrays[1].1.scalar(), step.arrays[1].1.bytes()),
        (Scalar::Bit, &[1, 0, 0, 1][..])
    );
    assert_eq!(
        (step.arrays[2].1.text(0), step.arrays[3].1.bytes()),
        (u64::MAX.to_string(), &b"a\0\0bc\0d\0"[..])
    );
}

#[test]
fn structured_kinds_polyhedra_and_pieces_round_trip() {
    let scratch = Scratch::new();
    let list = |name: &str, components: usize, values: &str| {
        format!(
            "<DataArray type='Float64' Name='{name}' NumberOfComponents='{components}' format='ascii'>{values}</DataArray>"
        )
    };
    let integers = |name: &str, values: &str| list(name, 1, values).replace("Float64", "Int64");
    let data = format!(
        "<PointData>{}</PointData><CellData>{}</CellData>",
        list("p", 1, "0.5 1.5 2.5 3.5"),
        list("c", 1, "0.25")
    );
    let points = format!(
        "<Points>{}</Points>",
        list("x", 3, "0 0 0 1 0 0 0 1 0 0 0 1")
    );
    let file = |kind: &str, attributes: &str, piece: &str, geometry: &str, pieces: usize| {
        format!(
            "<VTKFile type='{kind}'><{kind} {attributes}>{}</{kind}></VTKFile>",
            format!("<Piece {piece}>{data}{geometry}</Piece>").repeat(pieces)
        )
    };
    let (extent, counts) = (
        "Extent='1 2 0 1 0 0'",
        "NumberOfPoints='4' NumberOfCells='1'",
    );
    let cell = [
        integers("connectivity", "0 1 2 3"),
        integers("offsets", "4"),
        integers("types", "42"),
    ]
    .concat();
    let old_faces =
        integers("faces", "4 3 0 2 1 3 0 1 3 3 1 2 3 3 2 0 3") + &integers("faceoffsets", "17");
    let new_faces = [
        integers("face_connectivity", "0 2 1 0 1 3 1 2 3 2 0 3"),
        integers("face_offsets", "3 6 9 12"),
        integers("polyhedron_to_faces", "0 1 2 3"),
        integers("polyhedron_offsets", "4"),
    ]
    .concat();
    scratch.write(
        "in/image.vti",
        file(
            "ImageData",
            "Origin='1 2 3' Spacing='.5 2 1'",
            extent,
            "",
            1,
        ),
    );
    scratch.write(
        "in/axes.vtr",
        file(
            "RectilinearGrid",
            "",
            extent,
            &format!(
                "<Coordinates>{}{}{}</Coordinates>",
                list("x", 1, "0 3"),
                list("y", 1, "1 2"),
                list("z", 1, "0")
            ),
            1,
        ),
    );
    scratch.write(
        "in/curved.vts",
        file("StructuredGrid", "", extent, &points, 1),
    );
    scratch.write(
        "in/old.vtu",
        file(
            "UnstructuredGrid",
            "",
            counts,
            &format!("{points}<Cells>{cell}{old_faces}</Cells>"),
            2,
        ),
    );
    scratch.write(
        "in/new.vtu",
        file(
            "UnstructuredGrid",
            "",
            counts,
            &format!("{points}<Cells>{cell}{new_faces}</Cells>"),
            1,
        ),
    );
    scratch.write(
        "in/strip.vtp",
        file(
            "PolyData",
            "",
            "NumberOfPoints='4' NumberOfStrips='1'",
            &format!(
                "{points}<Strips>{}{}</Strips>",
                integers("connectivity", "0 1 2 3"),
                integers("offsets", "4")
            ),
            1,
        ),
    );
    scratch.write("in/plain.vtk", "# vtk DataFile Version 3.0\r\n\r\nascii\r\nDATASET STRUCTURED_POINTS\r\nDIMENSIONS 2 1 1\r\nORIGIN 0 0 0\r\nSPACING 2 1 1\r\n# note\r\nPOINT_DATA 2\r\nFIELD f 1\r\nname 1 2 string\r\na%20b\r\n\r\n");
    assert_eq!(
        track_names(&scratch.round_trip("")),
        ["axes", "curved", "image", "new", "old", "plain", "strip"]
    );
    assert_eq!(
        scratch.step("out/image.vti").mesh.points().positions()[3],
        [2.0, 4.0, 3.0]
    );
    assert!(scratch.text("out/new.vtu").contains("face_offsets"));
    let faces = nrf::mesh::Polyhedra::of(&scratch.step("out/new.vtu").mesh);
    assert_eq!(faces.unwrap().unwrap().face_starts, [0, 3, 6, 9, 12]);
}
