//! Times reading one VTK file: `cargo bench --bench read_file -- FILE`.

use std::time::Instant;

fn main() -> nrf::Result<()> {
    for path in std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
    {
        let read = |_| {
            let start = Instant::now();
            nrf::read_step(path.as_ref()).map(|_| start.elapsed())
        };
        let mut times = (0..11).map(read).collect::<nrf::Result<Vec<_>>>()?;
        times.sort();
        println!(
            "{path}: {:.1?}, the median of {}",
            times[times.len() / 2],
            times.len()
        );
    }
    Ok(())
}
