//! A progress bar, shown only on a terminal.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Archive;
use crate::options::Event;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// Nothing until there is a pace to go by.
fn time_left(state: &ProgressState, out: &mut dyn Write) {
    if state.pos() > 0 {
        let _ = write!(out, "{:#} left", HumanDuration(state.eta()));
    }
}

pub fn bar(task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%  {left}  {msg}")
        .expect("the template is well formed")
        .with_key("left", time_left);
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

/// Runs `work`, showing how far it is in decoding from the `archive`.
pub fn while_decoding<T>(task: &'static str, archive: &Archive, work: impl FnOnce() -> T) -> T {
    let bar = bar(task);
    archive.observe(of_files(&bar));
    let result = work();
    bar.finish_and_clear();
    result
}

/// As [`of_files`], but `bar` shows the decoding until the first file is done. On a big mesh, or
/// for one file of many steps, that is most of the time.
pub fn of_decoding_and_files(
    bar: &ProgressBar,
    archive: &Archive,
) -> Arc<dyn Fn(usize, usize) + Send + Sync> {
    let task = bar.prefix();
    bar.set_prefix("decoding");
    let counts_files = Arc::new(AtomicBool::new(false));
    let (is_over, show) = (counts_files.clone(), of_files(bar));
    archive.observe(Arc::new(move |done, total| {
        if !is_over.load(Ordering::Relaxed) {
            show(done, total);
        }
    }));
    let (show, bar) = (of_files(bar), bar.clone());
    Arc::new(move |done, total| {
        show(done, total);
        if !counts_files.swap(true, Ordering::Relaxed) {
            bar.set_prefix(task.clone());
            bar.reset_eta();
        }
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
