//! A progress bar, shown only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%  {eta} left  {msg}").expect("the template is well formed");
    ProgressBar::new(1).with_style(style).with_prefix(task).with_finish(ProgressFinish::AndClear)
}

pub fn show_loss(bar: &ProgressBar, iteration: usize, iterations: usize, loss: f32) {
    if bar.position() > iteration as u64 {
        bar.reset_eta();
    }
    bar.set_length(iterations as u64);
    bar.set_position(iteration as u64);
    bar.set_message(format!("loss {loss:.3e}"));
}
