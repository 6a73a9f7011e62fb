//! Untidy folders: stale indexes, restarts, killed runs, names in doubt, and studies of many runs.

mod indexes;
mod numbers;

use std::sync::Arc;

use nrf::{Archive, Array, Mesh, Place, Step};

use crate::common::{Scratch, cube, flow, hexahedra, track};

/// What compressing a folder gave.
struct Found {
    archive: Archive,
    warnings: Vec<String>,
}

impl Found {
    /// Also checks that `in` comes back whole in `out`, with its indexes as they were.
    #[track_caller]
    fn of(scratch: &Scratch) -> Self {
        let report = scratch.json("compress in -o a.nrf --force --effort fast");
        let warnings = serde_json::from_value(report["warnings"].clone()).unwrap();
        scratch.run("verify a.nrf --against in");
        scratch.shell("rm -rf out");
        scratch.run("decompress a.nrf -o out");
        let restored = scratch.json("verify a.nrf --against out");
        for name in &scratch.list("in") {
            let status = &restored["against"]["files"][name]["status"];
            assert_eq!(status, "exact", "{name}: {restored}");
        }
        let archive = Archive::open(scratch.path("a.nrf")).unwrap();
        Self { archive, warnings }
    }

    /// Each track's name and its number of steps, by name.
    fn tracks(&self) -> Vec<(&str, usize)> {
        let tracks = self.archive.tracks();
        let mut tracks = Vec::from_iter(tracks.map(|track| (track.name(), track.steps().len())));
        tracks.sort_unstable();
        tracks
    }

    fn times(&self) -> Vec<Option<f64>> {
        let steps = track(&self.archive, 0).steps();
        steps.iter().map(|step| step.time).collect()
    }

    #[track_caller]
    fn has_times(&self, times: &[f64]) {
        assert_eq!(
            self.times(),
            Vec::from_iter(times.iter().copied().map(Some))
        );
    }

    #[track_caller]
    fn warns_once(&self, words: &str) {
        let is_so = matches!(&self.warnings[..], [only] if only.contains(words));
        assert!(is_so, "{:?}", self.warnings);
    }
}

fn new_files(scratch: &Scratch) -> Vec<String> {
    let originals = scratch.list("in");
    let mut files = scratch.list("out");
    files.retain(|name| !originals.contains(name));
    files
}

/// A unit cube, `rank` places along.
fn piece(rank: usize, side: usize) -> Arc<Mesh> {
    hexahedra([side; 3], |at| {
        let [x, y, z] = at.map(|k| k / (side - 1) as f64);
        [x + rank as f64, y, z]
    })
}

fn timed(mesh: &Arc<Mesh>, time: f64) -> Step {
    flow(mesh, 0).with("TimeValue", Place::Field, Array::new(1, &[time]).unwrap())
}

/// A folder `in` with the same mesh in each of the files.
fn with_one_mesh(names: &[impl AsRef<str>]) -> Scratch {
    with_meshes(names, |_| cube(3))
}

/// With a mesh for each name's place in the list.
fn with_meshes(names: &[impl AsRef<str>], mesh: impl Fn(usize) -> Arc<Mesh>) -> Scratch {
    let scratch = Scratch::new();
    for (at, name) in names.iter().enumerate() {
        let name = name.as_ref();
        scratch.write_step(&format!("in/{name}"), &flow(&mesh(at), at as i64));
    }
    scratch
}

/// The `pattern` with each step for `S` and each rank for `R`, step by step.
fn names(pattern: &str, steps: usize, ranks: usize) -> Vec<String> {
    let name = |at: usize| {
        let with_step = pattern.replace('S', &(at / ranks).to_string());
        with_step.replace('R', &(at % ranks).to_string())
    };
    (0..steps * ranks).map(name).collect()
}

fn pvd(listings: &[(f64, &str)]) -> String {
    let line = |(time, file): &(f64, &str)| format!("<DataSet timestep='{time}' file='{file}'/>\n");
    let lines: String = listings.iter().map(line).collect();
    format!("<VTKFile type='Collection'><Collection>\n{lines}</Collection></VTKFile>")
}

/// Lists the first of the `files`, one at each of the `times`.
fn pvd_at(times: &[f64], files: &[impl AsRef<str>]) -> String {
    let files = files.iter().map(AsRef::as_ref);
    pvd(&Vec::from_iter(times.iter().copied().zip(files)))
}
