//! Small meshes and series to test on, and a scratch folder in which to run the command.

use std::fs;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nrf::options::OpenOptions;
use nrf::{Archive, Array, CellKind, Mesh, Options, Place, Step};

/// Options with some of their fields set. They are non-exhaustive, so no literal can make them.
macro_rules! with {
    ($options:expr, $($field:ident = $value:expr),+ $(,)?) => {{
        let mut options = $options;
        $(options.$field = $value;)+
        options
    }};
}

pub fn track(archive: &Archive, index: usize) -> nrf::Track<'_> {
    archive.tracks().nth(index).unwrap()
}

pub fn track_names(archive: &Archive) -> Vec<&str> {
    archive.tracks().map(nrf::Track::name).collect()
}

/// A step of the first track.
pub fn step_at(archive: &Archive, number: i64) -> nrf::Result<Step> {
    archive.step(track(archive, 0), number)
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

/// Hexahedra on a lattice of `counts` points, placed by `position`.
pub fn hexahedra([nx, ny, nz]: [usize; 3], position: impl Fn([f64; 3]) -> [f64; 3]) -> Arc<Mesh> {
    let lattice = |[nx, ny, nz]: [usize; 3]| {
        (0..nx * ny * nz).map(move |i| [i % nx, i / nx % ny, i / nx / ny])
    };
    let points: Vec<_> = lattice([nx, ny, nz])
        .flat_map(|at| position(at.map(|k| k as f64)))
        .collect();
    let corners = [0, 1, nx + 1, nx]
        .into_iter()
        .chain([0, 1, nx + 1, nx].map(|corner| corner + nx * ny));
    let cells = lattice([nx - 1, ny - 1, nz - 1]).flat_map(|[x, y, z]| {
        corners
            .clone()
            .map(move |corner| (x + nx * (y + ny * z) + corner) as i64)
    });
    Arc::new(
        Mesh::uniform(
            Array::new(3, &points).unwrap(),
            CellKind::Hexahedron,
            cells.collect(),
        )
        .unwrap(),
    )
}

/// A unit cube with `side` points along each edge.
pub fn cube(side: usize) -> Arc<Mesh> {
    hexahedra([side; 3], |at| at.map(|k| k / (side - 1) as f64))
}

pub fn cloud(points: &[[f64; 3]]) -> Arc<Mesh> {
    Arc::new(
        Mesh::unstructured(
            Array::new(3, points.as_flattened()).unwrap(),
            vec![],
            vec![],
            vec![],
        )
        .unwrap(),
    )
}

/// `value` at every point of `mesh`.
pub fn sampled<const N: usize>(mesh: &Mesh, value: impl Fn([f64; 3]) -> [f64; N]) -> Array {
    Array::new(
        N,
        &mesh
            .points()
            .positions()
            .into_iter()
            .flat_map(value)
            .collect::<Vec<_>>(),
    )
    .unwrap()
}

/// A smooth pressure and velocity.
pub fn flow(mesh: &Arc<Mesh>, number: i64) -> Step {
    let t = number as f64 * 0.05;
    Step::new(number, None, mesh.clone())
        .with(
            "Pressure",
            Place::Point,
            sampled(mesh, |[x, y, z]| {
                [100.0 + (3.0 * x + 0.37 * z + t).sin() + 1.1 * y * z]
            }),
        )
        .with(
            "Velocity",
            Place::Point,
            sampled(mesh, |[x, y, z]| {
                [
                    (2.0 * y + 0.31 * x * z + t).sin(),
                    (2.0 * z + 0.17 * x + 0.05 * y - t).cos(),
                    x * y + 0.1,
                ]
            }),
        )
}

pub fn worst_error(a: &Array, b: &Array) -> f64 {
    assert_eq!(
        (a.scalar(), a.components(), a.len()),
        (b.scalar(), b.components(), b.len())
    );
    a.to_f64()
        .into_iter()
        .zip(b.to_f64())
        .map(|(a, b)| (a - b).abs())
        .max_by(f64::total_cmp)
        .unwrap_or(0.0)
}

/// Where each header in an archive starts, with its section's kind.
pub fn headers(bytes: &[u8]) -> Vec<(usize, u8)> {
    memchr::memmem::find_iter(bytes, b"\xf5nrs")
        .map(|at| (at, bytes[at + 4]))
        .collect()
}

struct Counted {
    bytes: Cursor<Vec<u8>>,
    read: Arc<AtomicUsize>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.read.fetch_add(count, Ordering::Relaxed);
        Ok(count)
    }
}

impl Seek for Counted {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        self.bytes.seek(to)
    }
}

/// The archive, and the count of the bytes that it has read.
pub fn open_counted(bytes: &[u8], options: &OpenOptions) -> (Archive, Arc<AtomicUsize>) {
    let read = Arc::new(AtomicUsize::new(0));
    let reader = Counted {
        bytes: Cursor::new(bytes.to_vec()),
        read: read.clone(),
    };
    (Archive::from_reader(reader, options).unwrap(), read)
}

pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of one of the awkward folders as `in`.
    pub fn with_folder(name: &str) -> Self {
        let scratch = Self::new();
        assert_eq!(
            scratch
                .shell(&format!(
                    "cp -r '{}' in",
                    fixture("folders").join(name).display()
                ))
                .code,
            0
        );
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_step(&self, name: &str, step: &Step) {
        self.write(name, nrf::encode_step(step).unwrap());
    }

    /// Writes `in/result_NNN.vtu` for each of `numbers`.
    pub fn write_series(&self, numbers: impl IntoIterator<Item = i64>) {
        let mesh = cube(7);
        numbers.into_iter().for_each(|number| {
            self.write_step(&format!("in/result_{number:03}.vtu"), &flow(&mesh, number))
        });
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into()
    }

    pub fn step(&self, name: &str) -> Step {
        nrf::read_step(&self.path(name)).unwrap()
    }

    /// Every file under `folder`, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let files = walkdir::WalkDir::new(self.path(folder))
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        files
            .map(|entry| {
                entry
                    .path()
                    .strip_prefix(self.path(folder))
                    .unwrap()
                    .to_string_lossy()
                    .into()
            })
            .collect()
    }

    /// Runs `script` in a shell, where `nrf` is the command under test.
    pub fn shell(&self, script: &str) -> Outcome {
        let script = format!("nrf() {{ \"$NRF\" \"$@\"; }}; {script}");
        let output = Command::new("sh")
            .args(["-c", &script])
            .env("NRF", env!("CARGO_BIN_EXE_nrf"))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome {
            code: output.status.code().unwrap_or(-1),
            out,
            err,
        }
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let Outcome { code, out, err } = self.shell(&format!("nrf {arguments}"));
        assert_eq!(code, 0, "nrf {arguments}\n{out}{err}");
        out + &err
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.shell(&format!("nrf {arguments} --json")).out).unwrap()
    }

    /// Runs a command that must fail with `code`, and say each of `words` in its last line.
    #[track_caller]
    pub fn fails(&self, arguments: &str, code: i32, words: &[&str]) {
        let outcome = self.shell(&format!("nrf {arguments}"));
        let line = outcome.err.lines().last().unwrap_or_default();
        assert!(
            outcome.code == code && words.iter().all(|word| line.contains(word)),
            "nrf {arguments} gave {}: {}",
            outcome.code,
            outcome.err
        );
    }

    /// Compresses `in`, restores it to `out`, and checks that both have every file of the archive.
    #[track_caller]
    pub fn round_trip(&self, options: &str) -> Archive {
        self.run(&format!("compress in -o a.nrf --force {options}"));
        self.shell("rm -rf out");
        self.run("decompress a.nrf -o out");
        self.check_both_folders()
    }

    #[track_caller]
    fn check_both_folders(&self) -> Archive {
        self.run("verify a.nrf --against in");
        let restored = self.json("verify a.nrf --against out");
        for name in &self.list("in") {
            assert_eq!(
                restored["against"]["files"][name]["status"], "exact",
                "{name}: {restored}"
            );
        }
        Archive::open(self.path("a.nrf")).unwrap()
    }

    /// Stores `steps` of `in` exactly as `name`, and returns the warnings about unreadable files.
    pub fn store(&self, name: &str, steps: &str) -> Vec<String> {
        let exact = Options::default().with_bound("0").unwrap();
        let options = with!(exact, overwrite = true, steps = steps.parse().unwrap());
        let compressed = nrf::compress_files(&[self.path("in")], &self.path(name), &options);
        let mut warnings = compressed.unwrap().warnings;
        warnings.retain(|warning| warning.contains("byte for byte"));
        warnings
    }

    /// Takes `in` exactly to `out`, and checks that no file was attached for being unreadable.
    #[track_caller]
    pub fn read_and_restore(&self) -> Archive {
        assert_eq!(self.store("a.nrf", ":"), [""; 0]);
        self.run("decompress a.nrf -o out --force");
        self.check_both_folders()
    }

    pub fn compress(&self, steps: &[Step], options: &Options) -> Archive {
        nrf::compress_steps(
            steps.iter().cloned().map(Ok),
            &self.path("a.nrf"),
            &with!(options.clone(), overwrite = true),
        )
        .unwrap();
        Archive::open(self.path("a.nrf")).unwrap()
    }
}
