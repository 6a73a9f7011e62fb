//! Runs work on other threads, so that Python's own is free for Ctrl-C and callbacks.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nrf::Cancel;
use nrf::options::Event;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::convert::exception;

/// How long a signal may go unnoticed.
const TICK: Duration = Duration::from_millis(50);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// With a thread for each core, unless `threads` says otherwise. Rayon's global pool will not do,
/// since a forked child has none of its threads.
fn start_pool(threads: Option<usize>) -> PyResult<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0));
    builder
        .build()
        .map_err(|cause| PyRuntimeError::new_err(cause.to_string()))
}

/// Calls `attend` at every tick, and whenever this thread is unparked, until there is a result.
fn attend_until<T>(
    result: Receiver<T>,
    mut attend: impl FnMut(Python) -> PyResult<()>,
) -> PyResult<T> {
    loop {
        std::thread::park_timeout(TICK);
        match result.try_recv() {
            Ok(result) => return Ok(result),
            Err(TryRecvError::Empty) => {}
            // The pool passes the panic on.
            Err(TryRecvError::Disconnected) => return Err(PyRuntimeError::new_err("it panicked")),
        }
        Python::attach(|py| py.check_signals().and_then(|()| attend(py)))?;
    }
}

/// If `attend` raises, or a signal's handler does, the work is cancelled. It has ended on return,
/// and `cancel` is ready for the next.
fn wait_for<T: Send>(
    py: Python,
    pool: &ThreadPool,
    cancel: &Cancel,
    attend: impl FnMut(Python) -> PyResult<()> + Send,
    work: impl FnOnce() -> nrf::Result<T> + Send,
) -> PyResult<T> {
    let caller = std::thread::current();
    let (sender, receiver) = mpsc::channel();
    let work_and_tell = move || {
        // Nobody listens after Ctrl-C.
        let _ = sender.send(work());
        caller.unpark();
    };
    let outcome = py.detach(|| {
        pool.in_place_scope(|scope| {
            scope.spawn(|_| work_and_tell());
            attend_until(receiver, attend).inspect_err(|_| cancel.cancel())
        })
    });
    if outcome.is_err() {
        cancel.reset();
    }
    outcome?.map_err(exception)
}

/// For reads, which are too short to start threads for.
pub fn read<T: Send>(
    py: Python,
    cancel: &Cancel,
    work: impl FnOnce() -> nrf::Result<T> + Send,
) -> PyResult<T> {
    // It is locked only with the GIL, so never during a fork.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let process = std::process::id();
    let mut pools = lock(&POOLS);
    if pools.last().is_none_or(|(owner, _)| *owner != process) {
        pools.push((process, Arc::new(start_pool(None)?)));
    }
    let pool = pools[pools.len() - 1].1.clone();
    drop(pools);
    wait_for(py, &pool, cancel, |_| Ok(()), work)
}

/// What every long call takes.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Supervision {
    /// Is called with the share that is done.
    progress: Option<Py<PyAny>>,
    threads: Option<usize>,
}

/// One long call.
#[derive(Default)]
pub struct Job {
    pub cancel: Cancel,
    /// How much of each stage is done, as a share of the whole.
    shares: Arc<Mutex<Vec<f64>>>,
}

impl Job {
    /// Returns a setter for the share of a stage that makes up `weight` of the whole.
    fn stage(&self, weight: f64) -> impl Fn(f64) + Send + Sync + use<> {
        let shares = self.shares.clone();
        let index = lock(&shares).len();
        lock(&shares).push(0.0);
        move |share| lock(&shares)[index] = weight * share.min(1.0)
    }

    /// An observer of things done, out of those in all.
    pub fn counter(&self, weight: f64) -> Arc<dyn Fn(usize, usize) + Send + Sync> {
        let set = self.stage(weight);
        Arc::new(move |done, total| set(done as f64 / total.max(1) as f64))
    }

    /// An observer of a compressor's events.
    pub fn listener(&self) -> Arc<dyn Fn(Event) + Send + Sync> {
        let set = self.stage(1.0);
        let done = Mutex::new(0.0);
        Arc::new(move |event| {
            if let Event::Advanced {
                steps,
                total: total @ 1..,
            } = event
            {
                *lock(&done) += steps;
                set(*lock(&done) / total as f64);
            }
        })
    }

    pub fn run<T: Send>(
        &self,
        py: Python,
        supervision: Supervision,
        work: impl FnOnce() -> nrf::Result<T> + Send,
    ) -> PyResult<T> {
        self.run_with(py, supervision, |_| Ok(()), work)
    }

    /// The same, while this thread does what `serve` does for the work.
    pub fn run_with<T: Send>(
        &self,
        py: Python,
        Supervision { progress, threads }: Supervision,
        mut serve: impl FnMut(Python) -> PyResult<()> + Send,
        work: impl FnOnce() -> nrf::Result<T> + Send,
    ) -> PyResult<T> {
        let tell = |py: Python, share: f64| match &progress {
            Some(progress) => progress.call1(py, (share,)).map(drop),
            None => Ok(()),
        };
        let mut told = 0.0;
        let attend = move |py: Python| {
            let share = lock(&self.shares).iter().sum();
            // More work may be planned at any time, and only the end is 1.
            if told < share && share < 1.0 {
                told = share;
                tell(py, share)?;
            }
            serve(py)
        };
        let result = wait_for(py, &start_pool(threads)?, &self.cancel, attend, work)?;
        tell(py, 1.0)?;
        Ok(result)
    }
}
