//! Fills the corpora from the fixtures. Those of `archive` and `mesh` get the golden archives, and an
//! archive of each seed of the other targets.

use std::fs;
use std::path::Path;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn add(target: &str, name: &str, bytes: &[u8]) -> Outcome {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    fs::create_dir_all(&corpus)?;
    Ok(fs::write(corpus.join(name), bytes)?)
}

fn add_archive(name: &str, path: &Path) -> Outcome {
    if let Ok(sections) = nrf::fuzzing::disassemble(fs::read(path)?) {
        add("archive", name, &sections)?;
        add("mesh", name, &sections)?;
    }
    Ok(())
}

fn main() -> Outcome {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures");
    for entry in fs::read_dir(fixtures.join("golden"))? {
        let entry = entry?;
        add_archive(&entry.file_name().to_string_lossy(), &entry.path())?;
    }
    for (target, _) in nrf::fuzzing::FILES {
        for entry in fs::read_dir(fixtures.join("seeds").join(target))? {
            let entry = entry?;
            let name = format!("{target}-{}", entry.file_name().display());
            let input = fs::read(entry.path())?;
            add(target, &name, &input)?;
            let scratch = tempfile::tempdir()?;
            let (folder, archive) = (scratch.path().join("in"), scratch.path().join("a.nrf"));
            nrf::fuzzing::write_files(target, &input, &folder);
            let mut options = nrf::Options::default();
            options.effort = nrf::options::Effort::Fast;
            nrf::compress_files(&[folder], &archive, &options)?;
            add_archive(&name, &archive)?;
        }
    }
    Ok(())
}
