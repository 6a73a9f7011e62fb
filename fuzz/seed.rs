//! Fills the corpora of the `archive` and `mesh` targets from the golden archives.

use std::fs;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    for entry in fs::read_dir(here.join("../fixtures/golden"))? {
        let path = entry?.path();
        let Ok(sections) = nrf::fuzzing::disassemble(fs::read(&path)?) else {
            continue;
        };
        for target in ["archive", "mesh"] {
            let corpus = here.join("corpus").join(target);
            fs::create_dir_all(&corpus)?;
            fs::write(corpus.join(path.file_name().unwrap_or_default()), &sections)?;
        }
    }
    Ok(())
}
