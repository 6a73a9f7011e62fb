//! A progress bar, shown only on a terminal.

use std::sync::Arc;

use crate::options::Event;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(task: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%  {eta} left  {msg}")
            .expect("the template is well formed");
    ProgressBar::new(1)
        .with_style(style)
        .with_prefix(task)
        .with_finish(ProgressFinish::AndClear)
}

/// An observer that moves `bar` to the files done, out of those in all.
pub fn of_files(bar: &ProgressBar) -> Arc<dyn Fn(usize, usize) + Send + Sync> {
    let bar = bar.clone();
    Arc::new(move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

pub fn show_loss(bar: &ProgressBar, iteration: usize, iterations: usize, loss: f32) {
    if bar.position() > iteration as u64 {
        bar.reset_eta();
    }
    bar.set_length(iterations as u64);
    bar.set_position(iteration as u64);
    bar.set_message(format!("loss {loss:.3e}"));
}

/// Runs `work`, showing the loss and the notes that its observer is told.
pub fn while_training<T>(work: impl FnOnce(Arc<dyn Fn(Event) + Send + Sync>) -> T) -> T {
    let bar = bar("training");
    let shown = bar.clone();
    let result = work(Arc::new(move |event| match event {
        Event::Loss {
            iteration,
            iterations,
            loss,
        } => show_loss(&shown, iteration, iterations, loss),
        Event::Found(line) => shown.suspend(|| super::print::note(line)),
        Event::Advanced { .. } => {}
    }));
    bar.finish_and_clear();
    result
}
