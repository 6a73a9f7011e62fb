//! HDF5, OpenFOAM and EnSight files. The Python tests check many more with h5py and VTK.

use std::path::PathBuf;

use crate::common::{Scratch, fixture};

/// Writes each target's seeds into a folder of their own, and returns those.
fn samples(scratch: &Scratch) -> Vec<String> {
    let mut folders = Vec::new();
    for (target, _) in nrf::fuzzing::FILES {
        for entry in std::fs::read_dir(fixture("seeds").join(target)).unwrap() {
            let path = entry.unwrap().path();
            let folder = format!("{target}-{}", path.file_name().unwrap().display());
            nrf::fuzzing::write_files(
                target,
                &std::fs::read(path).unwrap(),
                &scratch.path(&folder),
            );
            folders.push(folder);
        }
    }
    folders
}

fn contents(folder: PathBuf) -> Vec<Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    entries
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
        .collect()
}

#[test]
fn files_come_back_exactly_or_within_their_bound() {
    let scratch = Scratch::new();
    for folder in samples(&scratch) {
        for (name, bound) in [("exact", "0"), ("bounded", "1%")] {
            let stem = format!("{folder}.{name}");
            let said = scratch.run(&format!(
                "compress {folder} -o {stem}.nrf --bound {bound} --effort fast"
            ));
            assert!(!said.contains("warning"), "{said}");
            scratch.run(&format!("verify {stem}.nrf --against {folder}"));
            scratch.run(&format!("decompress {stem}.nrf -o {stem}"));
            scratch.run(&format!("verify {stem}.nrf --against {stem}"));
        }
        let original = contents(scratch.path(&folder));
        let is_the_same =
            |name: &str| contents(scratch.path(&format!("{folder}.{name}"))) == original;
        // Chunks are deflated afresh.
        assert!(
            is_the_same("exact") || folder.contains("deflate"),
            "{folder}"
        );
        assert!(!is_the_same("bounded"), "{folder}");
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_loses_nothing() {
    let scratch = Scratch::new();
    for folder in samples(&scratch) {
        let entries = walkdir::WalkDir::new(scratch.path(&folder)).into_iter();
        let files = entries
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| path.is_file());
        for path in files {
            let whole = std::fs::read(&path).unwrap();
            for length in [0, whole.len() / 3, whole.len() - 9] {
                std::fs::write(&path, &whole[..length]).unwrap();
                scratch.run(&format!("compress {folder} -o a.nrf --force --bound 0"));
                scratch.run(&format!("verify a.nrf --against {folder}"));
            }
            std::fs::write(&path, whole).unwrap();
        }
    }
}
