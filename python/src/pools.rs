//! The threads that rayon's loops run on.
//!
//! rayon's global pool is never used, as a forked child would inherit it without its threads.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Work expected to take less than this is not worth waking a pool for.
const INLINE_NANOSECONDS: f64 = 200_000.0;
/// Older idle pools are closed, so that a burst of callers does not leave its threads behind.
const MOST_IDLE: usize = 4;

/// Idle pools, oldest first, with the process that made them. Locked only under the GIL, so no
/// fork can happen while it is held.
static IDLE: Mutex<(u32, Vec<Arc<ThreadPool>>)> = Mutex::new((0, Vec::new()));

fn with_idle<T>(action: impl FnOnce(&mut Vec<Arc<ThreadPool>>) -> T) -> T {
    let (owner, pools) = &mut *IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(owner, std::process::id()) != *owner {
        // Closing an inherited pool could wait on threads that do not exist.
        std::mem::forget(std::mem::take(pools));
    }
    action(pools)
}

/// The sole use of a pool, so that calls from different Python threads never wait for each other.
pub struct Lease(pub Arc<ThreadPool>);

impl Lease {
    /// A pool for work of this size, or none if the calling thread should do it [`alone`].
    pub fn new(workers: Option<usize>, nanoseconds: f64) -> PyResult<Option<Self>> {
        let threads = match nanoseconds < INLINE_NANOSECONDS {
            true => 1,
            false => workers.unwrap_or_else(default_workers),
        };
        // A callback on a worker cannot work alone: its loops would spread over the caller's pool.
        let is_alone =
            |threads| threads == 1 && !(is_in_pool() && rayon::current_num_threads() > 1);
        if is_alone(threads) {
            return Ok(None);
        }
        let take_idle = |threads| {
            with_idle(|pools| {
                let position = pools.iter().rposition(|pool| pool.current_num_threads() == threads);
                position.map(|position| Self(pools.remove(position)))
            })
        };
        if let Some(lease) = take_idle(threads) {
            return Ok(Some(lease));
        }
        let threads = condep::affordable_threads(threads);
        if is_alone(threads) {
            return Ok(None);
        }
        if let Some(lease) = take_idle(threads) {
            return Ok(Some(lease));
        }
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let pool = builder.thread_name(|index| format!("condep-{index}")).build();
        Ok(Some(Self(Arc::new(pool.map_err(cannot_start)?))))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        with_idle(|pools| {
            pools.push(self.0.clone());
            pools.drain(..pools.len().saturating_sub(MOST_IDLE));
        });
    }
}

scoped_tls_hkt::scoped_thread_local!(static mut JOB: for<'a> &'a mut (dyn FnMut() + 'a));

/// Runs `work` with the calling thread as a pool of one, so that its parallel loops stay there.
///
/// rayon's `use_current_thread` never frees such a pool. So this one is closed before its worker
/// runs, which then does `work` as its start handler, finds no jobs, and returns.
pub fn alone<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    if is_in_pool() {
        return Ok(work());
    }
    let mut worker = None;
    let builder = ThreadPoolBuilder::new().num_threads(1).start_handler(|_| JOB.with(|job| job()));
    let keep = |thread| {
        worker = Some(thread);
        Ok(())
    };
    drop(builder.spawn_handler(keep).build().map_err(cannot_start)?);
    let (mut work, mut outcome) = (Some(work), None);
    // rayon would abort on a panic in a handler.
    let mut job = || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    JOB.set(&mut job, || worker.map(rayon::ThreadBuilder::run));
    let outcome = outcome.ok_or_else(|| PyRuntimeError::new_err("the worker did not start"))?;
    Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}

fn is_in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

fn cannot_start(error: ThreadPoolBuildError) -> PyErr {
    PyRuntimeError::new_err(format!("cannot start the workers: {error}"))
}

/// The cores that this process may use, capped as joblib and Dask ask of their workers.
#[pyfunction]
fn default_workers() -> usize {
    // Asking reads several files, so the answer is kept. Process ids tell a forked child to ask again.
    static CORES: Mutex<(u32, usize)> = Mutex::new((0, 1));
    let mut known = CORES.lock().unwrap_or_else(PoisonError::into_inner);
    if known.0 != std::process::id() {
        *known = (std::process::id(), std::thread::available_parallelism().map_or(1, usize::from));
    }
    let cores = known.1;
    ["OMP_NUM_THREADS", "RAYON_NUM_THREADS"]
        .iter()
        .filter_map(|name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok())
        .filter(|&cap| cap > 0)
        .fold(cores, usize::min)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // A pool for one call costs a few microseconds. The importing thread, which normally lasts as
    // long as the process, is spared them by one that is never freed.
    if !is_in_pool() {
        let pool = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        std::mem::forget(pool.map_err(cannot_start)?);
    }
    module.add_function(wrap_pyfunction!(default_workers, module)?)
}
