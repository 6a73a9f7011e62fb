//! Times reading one VTK file, or a folder in any format: `cargo bench --bench read_file -- PATH...`.

use std::path::Path;
use std::time::{Duration, Instant};

fn time_reading(path: &Path) -> nrf::Result<Duration> {
    let start = Instant::now();
    if path.is_dir() {
        nrf::fuzzing::read_files(path)?;
    } else {
        nrf::read_step(path)?;
    }
    Ok(start.elapsed())
}

fn main() -> nrf::Result<()> {
    let arguments = std::env::args().skip(1);
    for path in arguments.filter(|argument| !argument.starts_with("--")) {
        let times = (0..5).map(|_| time_reading(path.as_ref()));
        let mut times = times.collect::<nrf::Result<Vec<_>>>()?;
        times.sort();
        let median = times[times.len() / 2];
        println!("{path}: {median:.1?}, the median of {}", times.len());
    }
    Ok(())
}
