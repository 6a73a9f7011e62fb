//! Keeps our work out of the host's floating-point mode.
//!
//! Loading a library that was built with `-ffast-math` makes its thread flush subnormals to zero,
//! and every thread started from there inherits that. Values would then decode to other bits. So
//! all work runs on threads of our own, which start by setting the default mode.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Round to nearest, keep subnormals, and trap nothing.
const DEFAULT_CONTROL: u32 = if cfg!(target_arch = "x86_64") {
    0x1f80
} else {
    0
};

thread_local! {
    static IS_OUR_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` in the default mode, on as many threads as the caller's rayon pool has. Every public
/// function that computes with floating-point values goes through here.
pub fn in_default_mode<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if IS_OUR_THREAD.get() {
        work()
    } else {
        pool_of(rayon::current_num_threads()).install(work)
    }
}

fn start_pool(threads: usize) -> Arc<ThreadPool> {
    let start_thread = |_| {
        set_control_register(DEFAULT_CONTROL);
        IS_OUR_THREAD.set(true);
    };
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .start_handler(start_thread);
    Arc::new(builder.build().expect("the system lets us start threads"))
}

/// A forked child has its parent's pools, but none of their threads, so each process has its own.
fn pool_of(threads: usize) -> Arc<ThreadPool> {
    static POOLS: RwLock<BTreeMap<(u32, usize), Arc<ThreadPool>>> = RwLock::new(BTreeMap::new());
    let key = (std::process::id(), threads);
    // Nothing waits for the lock, since a child may have inherited it from a thread that held it.
    let pools = POOLS.try_read().ok();
    if let Some(pool) = pools.and_then(|pools| pools.get(&key).cloned()) {
        return pool;
    }
    let pool = start_pool(threads);
    match POOLS.try_write() {
        Ok(mut pools) => pools.entry(key).or_insert(pool).clone(),
        Err(_) => pool,
    }
}

#[allow(
    unsafe_code,
    reason = "Rust has no safe way to set the floating-point mode"
)]
fn set_control_register(control: u32) {
    // SAFETY: the instruction changes only this thread's floating-point control register, and the
    // product sets it only to the mode that compiled Rust assumes.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("ldmxcsr [{}]", in(reg) &control, options(nostack, readonly));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("msr fpcr, {}", in(reg) u64::from(control), options(nostack, nomem));
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::path::Path;

    use super::*;
    use crate::{Archive, Options};

    const FLUSH_TO_ZERO: u32 = if cfg!(target_arch = "x86_64") {
        DEFAULT_CONTROL | 0x8040
    } else {
        1 << 24
    };

    fn flushes() -> bool {
        black_box(f32::from_bits(1)) * black_box(2.0) == 0.0
    }

    #[test]
    fn a_host_that_flushes_subnormals_writes_and_reads_the_same_bits() {
        let folder = tempfile::tempdir().unwrap();
        let inputs = [Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/folders/subnormals")];
        let write_and_read = |name: &str| {
            let path = folder.path().join(name);
            crate::compress_files(&inputs, &path, &Options::default()).unwrap();
            let archive = Archive::open(&path).unwrap();
            assert!(crate::verify(&archive).unwrap().is_empty());
            assert!(
                crate::compare(&archive, &inputs, &Default::default())
                    .unwrap()
                    .passed()
            );
            (
                std::fs::read(&path).unwrap(),
                archive
                    .step(archive.track(None).unwrap(), 2)
                    .unwrap()
                    .arrays,
            )
        };
        // No other test has this many threads, so ours are started from the flushing ones.
        let host = ThreadPoolBuilder::new()
            .num_threads(5)
            .start_handler(|_| set_control_register(FLUSH_TO_ZERO));
        let flushing = host.build().unwrap().install(|| {
            let result = write_and_read("flushing.nrf");
            assert!(flushes(), "the host keeps its mode");
            result
        });
        assert!(flushing == write_and_read("default.nrf"));
    }
}
