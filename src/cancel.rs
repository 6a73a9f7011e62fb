//! Lets a caller stop long work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Result, ensure};

/// A switch that its clones share. Work that was given one of them stops soon after it is thrown,
/// with an error of the kind [`Cancelled`](crate::ErrorKind::Cancelled), and leaves no output.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks the work to stop. Any thread may call it.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets later work run again.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            !self.0.load(Ordering::Relaxed),
            Cancelled,
            "it was cancelled"
        );
        Ok(())
    }
}
