//! Leaves nothing behind on Ctrl-C, or when a scheduler ends the job.

use std::io::IsTerminal;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub fn clean_up_on_signals() -> std::io::Result<()> {
    // `nohup` takes the terminal away, and a hang-up must then stay ignored.
    let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            nrf::abandon_unfinished_output();
            // Dying of the signal tells a shell to stop its script too.
            let _ = emulate_default_handler(signal);
            std::process::exit(128 + signal);
        }
    })?;
    Ok(())
}
