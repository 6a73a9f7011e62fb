//! What the fuzz targets run, here so that tests can replay their inputs. Not part of the API.
//!
//! Each function takes any bytes, and panics only where the product has a fault.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use crate::codec::mesh::{decode_mesh, decode_points, encode_cells};
use crate::container::{Kind, Reader, Writer};
use crate::disk::Input;
use crate::vtk::{self, Document, PayloadMemo, Slot};
use crate::{
    Archive, Array, Bound, CellKind, Mesh, OpenOptions, Options, Place, Scalar, Step, record,
};

/// Separates the parts of an input, so that mutations need not keep any length right.
const SEPARATOR: &[u8] = b"<NEXT>";
const KINDS: [Kind; 8] = [
    Kind::Manifest,
    Kind::Points,
    Kind::Cells,
    Kind::Segment,
    Kind::Unit,
    Kind::Exact,
    Kind::Network,
    Kind::Attachment,
];

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 6] = [
    ("round_trip", round_trip),
    ("archive", archive),
    ("mesh", mesh),
    ("xml", xml),
    ("legacy", legacy),
    ("text", text),
];

fn parts(input: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]);
    ends.map(|end| &input[std::mem::replace(&mut start, end + SEPARATOR.len())..end])
        .collect()
}

fn is_packed(kind: Kind) -> bool {
    matches!(kind, Kind::Manifest | Kind::Segment)
}

/// An archive as input for [`archive`]: each section's kind and its payload, unpacked.
pub fn disassemble(archive: Vec<u8>) -> crate::Result<Vec<u8>> {
    let reader = Reader::open(Input::from_bytes(archive), false)?;
    let section = |id| {
        KINDS
            .into_iter()
            .zip(0..)
            .find_map(|(kind, index)| Some((kind, index, reader.read(id, kind).ok()?)))
    };
    let unpack = |(kind, index, payload): (Kind, u8, Vec<u8>)| {
        Ok([
            vec![index],
            if is_packed(kind) {
                record::unsqueeze(&payload, usize::MAX)?
            } else {
                payload
            },
        ]
        .concat())
    };
    Ok((0..)
        .map_while(section)
        .map(unpack)
        .collect::<crate::Result<Vec<_>>>()?
        .join(SEPARATOR))
}

/// The reverse, with every checksum right.
pub fn assemble(input: &[u8]) -> Vec<u8> {
    let (mut writer, mut bytes) = Writer::new();
    let mut sink = |more: &[u8]| {
        bytes.extend_from_slice(more);
        Ok(())
    };
    for (index, payload) in parts(input).into_iter().filter_map(<[u8]>::split_first) {
        let kind = KINDS[usize::from(*index) % KINDS.len()];
        writer
            .section(
                kind,
                &if is_packed(kind) {
                    record::squeeze_quickly(payload)
                } else {
                    payload.into()
                },
                &mut sink,
            )
            .expect("memory takes all");
    }
    writer.finish(&mut sink).expect("memory takes all");
    bytes
}

pub fn archive(input: &[u8]) {
    let salvage = OpenOptions {
        salvage: true,
        ..OpenOptions::default()
    };
    drop(Archive::from_bytes(input.into(), &salvage));
    let bytes = assemble(input);
    drop(
        crate::sdf::Anatomy::parse(Input::from_bytes(bytes.clone()), true)
            .map(|anatomy| anatomy.summary()),
    );
    drop(crate::ffr::FfrModel::parse(Input::from_bytes(
        bytes.clone(),
    )));
    let Ok(archive) = Archive::from_bytes(bytes, &salvage) else {
        return;
    };
    let refers = archive
        .summary()
        .tracks
        .iter()
        .any(|track| track.mesh_reference.is_some());
    if !refers && archive.verify().is_empty() {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        drop(archive.restore(
            folder.path(),
            &crate::RestoreOptions {
                layout: crate::Layout::Series,
                ..Default::default()
            },
        ));
    }
}

/// Takes a mesh's points and cells as they are stored. What decodes must encode to the same.
pub fn mesh(input: &[u8]) {
    let [points, cells, ..] = parts(input)[..] else {
        return;
    };
    let Ok(mesh) = decode_points(points.get(1..).unwrap_or_default())
        .and_then(|points| decode_mesh(points, cells.get(1..).unwrap_or_default()))
    else {
        return;
    };
    let again =
        decode_mesh(mesh.points().clone(), &encode_cells(&mesh)).expect("our own cells decode");
    assert_eq!(again.topology(), mesh.topology());
}

/// What reads must write, and read back the same.
fn dataset(name: &str, input: &[u8]) {
    let read = |bytes: Vec<u8>| {
        let document = Document::parse(Path::new(name), Input::from_bytes(bytes))?;
        let steps = (0..document.piece_count())
            .map(|piece| document.step(piece, 0, &Default::default()))
            .collect::<crate::Result<Vec<_>>>()?;
        Ok::<_, crate::Error>((document.outline, steps))
    };
    let Ok((outline, steps)) = read(input.into()) else {
        return;
    };
    let array = |slot: &&Slot| {
        steps[slot.piece as usize]
            .arrays
            .iter()
            .find(|(key, _)| Some(key) == slot.key())
            .expect("every slot was read")
            .1
            .clone()
    };
    let (meshes, mut file): (Vec<_>, _) = (
        steps.iter().map(|step| step.mesh.clone()).collect(),
        Cursor::new(Vec::new()),
    );
    vtk::encode_file(
        &outline,
        &meshes,
        &PayloadMemo::default(),
        |slots| Ok(slots.iter().map(array).collect()),
        &mut file,
    )
    .expect("what was read can be written");
    let (_, again) = read(file.into_inner()).expect("our own file reads");
    assert_eq!(steps.len(), again.len());
    for (step, again) in steps.iter().zip(again) {
        assert!(
            step.mesh.has_cells_of(&again.mesh) && step.arrays == again.arrays,
            "the file changed"
        );
    }
}

pub fn xml(input: &[u8]) {
    dataset("a.vtu", input);
}

pub fn legacy(input: &[u8]) {
    dataset("a.vtk", input);
}

/// Indexes, file names, lists of points, bounds and ranges.
pub fn text(input: &[u8]) {
    for name in ["a.pvd", "a.series"].map(Path::new) {
        if let Ok(listings) = vtk::index::parse(name, input.into()) {
            let files = listings.iter().map(|listing| {
                (listing.file.len() % 2 == 0).then(|| format!("a/{}", listing.file))
            });
            vtk::index::rewritten(name, input.into(), &files.collect::<Vec<_>>(), |_, _| false)
                .expect("what parsed once parses again");
        }
    }
    let text = String::from_utf8_lossy(input);
    drop((
        crate::table::parse_points(&text),
        text.parse::<Bound>(),
        text.parse::<crate::StepRange>(),
    ));
    drop(vtk::families(
        &text.lines().map(String::from).collect::<Vec<_>>(),
    ));
}

/// Makes a mesh, steps and a bound from the bytes, and checks every value that comes back.
pub fn round_trip(input: &[u8]) {
    let Some(([shape, steps, bound, exponent], data)) = input
        .split_first_chunk()
        .filter(|(_, data)| data.len() >= 8)
    else {
        return;
    };
    let (scalar, components, steps) = (
        [Scalar::Float32, Scalar::Float64][usize::from(shape & 1)],
        usize::from(shape >> 1 & 3) + 1,
        usize::from(steps % 12) + 1,
    );
    let nodes = data.len().min(200);
    let size = 10f64
        .powi(i32::from(*exponent as i8) * if scalar == Scalar::Float32 { 40 } else { 320 } / 128);
    let byte = |at: usize| data[at % data.len()];
    // Mostly smooth, so that the walk is worth using, with any bits at all here and there.
    let value = |at: usize, step: usize| match byte(at + step) {
        255 => f64::from_le_bytes(std::array::from_fn(|k| byte(at + k + 1))),
        0 => 0.0,
        noise => size * ((at as f64 * 0.01 + step as f64 * 0.1).sin() + f64::from(noise) / 4096.0),
    };
    let points: Vec<_> = (0..3 * nodes)
        .map(|at| {
            f64::from(byte(at) >> (shape >> 5)) + if shape & 8 == 0 { 0.0 } else { value(at, 0) }
        })
        .collect();
    let cells = (0..nodes / 4 * 4)
        .map(|at| i64::from(byte(at + 1)) % nodes as i64)
        .collect();
    let mesh = Arc::new(
        Mesh::uniform(
            Array::from_f64(scalar, 3, &points),
            CellKind::Tetrahedron,
            cells,
        )
        .expect("the cells are in range"),
    );
    let arrays: Vec<_> = (0..steps)
        .map(|step| {
            Array::from_f64(
                scalar,
                components,
                &(0..nodes * components)
                    .map(|at| value(at, step))
                    .collect::<Vec<_>>(),
            )
        })
        .collect();
    let share = 0.5f64.powi(i32::from(bound >> 2));
    let bound = [
        Bound::Absolute((size * share).min(f64::MAX)),
        Bound::Range(100.0 * share),
        Bound::Pointwise(99.0 * share),
        Bound::Default,
    ][usize::from(bound & 3)];

    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("a.nrf");
    let source = (0..).zip(&arrays).map(|(number, array)| {
        Ok(Step::new(number, None, mesh.clone()).with("f", Place::Point, array.clone()))
    });
    crate::compress_steps(
        source,
        &path,
        &Options {
            bound,
            effort: crate::Effort::Fast,
            ..Options::default()
        },
    )
    .expect("any values compress");
    let archive = Archive::open(&path).expect("our own archive opens");
    for (number, original) in (0..).zip(&arrays) {
        let (step, tolerance) = (
            archive.step(0, number).expect("every step decodes"),
            bound.at(&crate::codec::Extent::of(original)),
        );
        assert!(step.mesh == mesh);
        for (original, decoded) in original.to_f64().into_iter().zip(step.arrays[0].1.to_f64()) {
            assert!(
                original.to_bits() == decoded.to_bits()
                    || (original - decoded).abs() <= tolerance.around(original),
                "{original} came back as {decoded}"
            );
        }
    }
}
