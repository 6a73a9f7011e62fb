//! What the fuzz targets run, here so that tests can replay their inputs. Not part of the API.
//!
//! Each function takes any bytes, and panics only where the product has a fault.

use std::path::Path;
use std::sync::Arc;

use crate::codec::squeeze::{squeeze_quickly, unsqueeze};
use crate::disk::Input;
use crate::ffr::FfrModel;
use crate::fit::Extent;
use crate::fit::mesh::EncodedMesh;
use crate::format::{Kind, Reader, Writer};
use crate::layouts::fuzzing::{self as of_layouts, listings};
pub use crate::layouts::fuzzing::{FILES, legacy, read_files, xml};
pub use crate::numeric::set_simd;
use crate::options::{Effort, Layout, OpenOptions, RestoreOptions};
use crate::sdf::Anatomy;
use crate::{
    Archive, Array, Bound, CellKind, Mesh, Options, Place, Result, Scalar, Step, StepRange,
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

pub const TARGETS: [(&str, Target); 10] = [
    ("round_trip", round_trip),
    ("archive", archive),
    ("mesh", mesh),
    ("xml", xml),
    ("legacy", legacy),
    ("text", text),
    ("xdmf", |input| files("xdmf", input)),
    ("hdf5", |input| files("hdf5", input)),
    ("openfoam", |input| files("openfoam", input)),
    ("ensight", |input| files("ensight", input)),
];

fn parts(input: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]);
    ends.map(|end| &input[std::mem::replace(&mut start, end + SEPARATOR.len())..end])
        .collect()
}

/// Writes the `input` of a `target` among [`FILES`] as the files that it stands for.
pub fn write_files(target: &str, input: &[u8], folder: &Path) {
    of_layouts::write_files(target, &parts(input), folder).expect("the folder can be written");
}

/// Reads those files as `compress` would.
pub fn files(target: &str, input: &[u8]) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    write_files(target, input, folder.path());
    read_files(folder.path()).expect("any files can be archived");
}

/// An archive as input for [`archive`]: each section's kind and its payload, unpacked.
pub fn disassemble(archive: Vec<u8>) -> Result<Vec<u8>> {
    let reader = Reader::open(Input::from_bytes(archive), false)?;
    let mut sections = Vec::new();
    for id in 0.. {
        let as_kind = |index: usize| Some((index, reader.read(id, KINDS[index]).ok()?));
        let Some((index, mut payload)) = (0..KINDS.len()).find_map(as_kind) else {
            break;
        };
        if KINDS[index].is_packed() {
            payload = unsqueeze(&payload, usize::MAX)?;
        }
        payload.insert(0, index as u8);
        sections.push(payload);
    }
    Ok(sections.join(SEPARATOR))
}

/// The reverse, with every checksum right, and marked as being of this `version`.
pub fn assemble(input: &[u8], version: u32) -> Vec<u8> {
    let mut writer = Writer::default();
    let mut bytes = crate::format::preamble(version);
    let mut sink = |more: &[u8]| {
        bytes.extend_from_slice(more);
        Ok(())
    };
    for (index, payload) in parts(input).into_iter().filter_map(<[u8]>::split_first) {
        let kind = KINDS[usize::from(*index) % KINDS.len()];
        let payload = if kind.is_packed() {
            squeeze_quickly(payload)
        } else {
            payload.into()
        };
        writer
            .section(kind, &payload, &mut sink)
            .expect("memory takes all");
    }
    writer.finish(&mut sink).expect("memory takes all");
    bytes
}

/// Takes the input as an archive, and as the sections of one in each version.
pub fn archive(input: &[u8]) {
    let salvage = OpenOptions {
        salvage: true,
        ..OpenOptions::default()
    };
    drop(Archive::from_bytes(input.into(), &salvage));
    for version in 1..=crate::format::Version::CURRENT.number() {
        let bytes = assemble(input, version);
        if let Ok(anatomy) = Anatomy::parse(Input::from_bytes(bytes.clone()), true) {
            anatomy.summary();
        }
        drop(FfrModel::parse(Input::from_bytes(bytes.clone())));
        if let Ok(archive) = Archive::from_bytes(bytes, &salvage) {
            exercise(&archive);
        }
    }
}

fn exercise(archive: &Archive) {
    crate::results::Summary::of(archive);
    if !archive.mesh_files().is_empty() {
        return;
    }
    if crate::verify(archive)
        .expect("nothing cancels it")
        .is_empty()
    {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let options = RestoreOptions {
            layout: Layout::Series,
            ..RestoreOptions::default()
        };
        drop(crate::restore(archive, folder.path(), &options));
    }
}

/// Takes a mesh's points and cells as they are stored. What decodes must encode to the same.
pub fn mesh(input: &[u8]) {
    let [[_, points @ ..], [_, cells @ ..], ..] = parts(input)[..] else {
        return;
    };
    let stored = EncodedMesh {
        points: points.into(),
        cells: cells.into(),
    };
    if let Ok(mesh) = stored.decode() {
        EncodedMesh::new(&mesh).expect("our own mesh decodes to the same");
    }
}

/// Indexes, file names, lists of points, bounds and ranges.
pub fn text(input: &[u8]) {
    listings(input);
    let text = String::from_utf8_lossy(input);
    drop(crate::table::parse_points(&text));
    drop(text.parse::<Bound>());
    drop(text.parse::<StepRange>());
}

/// Turns bytes into a small series.
struct Generator<'a> {
    data: &'a [u8],
    /// Its bits choose the type, the components and the kind of mesh.
    shape: u8,
    scalar: Scalar,
    /// The values' order of magnitude.
    size: f64,
}

impl Generator<'_> {
    fn nodes(&self) -> usize {
        self.data.len().min(200)
    }

    fn byte(&self, at: usize) -> u8 {
        self.data[at % self.data.len()]
    }

    /// Mostly smooth, so that the walk is worth using, with any bits at all here and there.
    fn value(&self, at: usize, step: usize) -> f64 {
        let smooth = (at as f64 * 0.01 + step as f64 * 0.1).sin();
        match self.byte(at + step) {
            255 => f64::from_le_bytes(std::array::from_fn(|k| self.byte(at + k + 1))),
            0 => 0.0,
            noise => self.size * (smooth + f64::from(noise) / 4096.0),
        }
    }

    fn mesh(&self) -> Mesh {
        let nodes = self.nodes();
        let coordinate = |at: usize| {
            let jitter = if self.shape & 8 == 0 {
                0.0
            } else {
                self.value(at, 0)
            };
            f64::from(self.byte(at) >> (self.shape >> 5)) + jitter
        };
        let points: Vec<_> = (0..3 * nodes).map(coordinate).collect();
        let corner = |at: usize| i64::from(self.byte(at + 1)) % nodes as i64;
        let cells = (0..nodes / 4 * 4).map(corner).collect();
        let points = Array::from_f64(self.scalar, 3, &points);
        Mesh::uniform(points, CellKind::Tetrahedron, cells).expect("the cells are in range")
    }

    fn array(&self, step: usize) -> Array {
        let components = usize::from(self.shape >> 1 & 3) + 1;
        let values = (0..self.nodes() * components).map(|at| self.value(at, step));
        Array::from_f64(self.scalar, components, &Vec::from_iter(values))
    }

    fn bound(&self, code: u8) -> Bound {
        let share = 0.5f64.powi(i32::from(code >> 2));
        match code & 3 {
            0 => Bound::Absolute((self.size * share).min(f64::MAX)),
            1 => Bound::Range(100.0 * share),
            2 => Bound::Pointwise(99.0 * share),
            _ => Bound::Default,
        }
    }
}

/// Makes a mesh, steps and a bound from the bytes, and checks every value that comes back.
pub fn round_trip(input: &[u8]) {
    let Some((&[shape, steps, bound, exponent], data)) = input.split_first_chunk() else {
        return;
    };
    if data.len() < 8 {
        return;
    }
    let (scalar, decades) = if shape & 1 == 0 {
        (Scalar::Float32, 40)
    } else {
        (Scalar::Float64, 320)
    };
    let size = 10f64.powi(i32::from(exponent as i8) * decades / 128);
    let generator = Generator {
        data,
        shape,
        scalar,
        size,
    };
    let mesh = Arc::new(generator.mesh());
    let arrays: Vec<_> = (0..=usize::from(steps % 12))
        .map(|step| generator.array(step))
        .collect();
    let bound = generator.bound(bound);

    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("a.nrf");
    let step = |(number, array): (i64, &Array)| {
        Ok(Step::new(number, None, mesh.clone()).with("f", Place::Point, array.clone()))
    };
    let options = Options {
        bound,
        effort: Effort::Fast,
        ..Options::default()
    };
    crate::compress_steps((0..).zip(&arrays).map(step), &path, &options)
        .expect("any values compress");
    let archive = Archive::open(&path).expect("our own archive opens");
    let track = archive.track(None).expect("it has one track");
    for (number, original) in (0..).zip(&arrays) {
        let step = archive.step(track, number).expect("every step decodes");
        let tolerance = Extent::of(original).tolerance(bound);
        assert!(step.mesh == mesh);
        for (original, decoded) in original.to_f64().into_iter().zip(step.arrays[0].1.to_f64()) {
            let is_near = (original - decoded).abs() <= tolerance.around(original);
            assert!(
                is_near || original.to_bits() == decoded.to_bits(),
                "{original} came back as {decoded}"
            );
        }
    }
}
