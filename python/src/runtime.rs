//! Running Rust work for Python: the GIL, Ctrl-C and progress.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

use condep::Monitor;
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::error::to_python;
use crate::pools::{Lease, alone};

const POLL: Duration = Duration::from_millis(50);

/// The pair `(workers, progress)` that `condep._runtime.runtime` makes.
#[derive(FromPyObject)]
pub struct Runtime<'py>(Option<usize>, Option<Bound<'py, PyAny>>);

impl Runtime<'_> {
    /// Runs `work` without the GIL, while this thread watches for Ctrl-C and reports progress.
    ///
    /// `nanoseconds` is a rough cost on one thread. It only decides whether to use a pool.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        nanoseconds: f64,
        work: impl FnOnce(&Monitor) -> condep::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Arc::new(Watch {
            progress: self.1.clone().map(Bound::unbind),
            due: Mutex::new(Instant::now() + POLL),
            raised: OnceLock::new(),
        });
        let (outcome, monitor) = match Lease::new(self.0, nanoseconds)? {
            None => {
                let watch = watch.clone();
                let monitor = Monitor::polling(move |monitor| watch.poll_if_due(monitor));
                (py.detach(|| alone(|| work(&monitor)))?, monitor)
            }
            Some(lease) => {
                let monitor = Monitor::default();
                (py.detach(|| watch.wait_for(&lease.0, &monitor, work)), monitor)
            }
        };
        let outcome = match watch.raised.get() {
            Some(raised) => Err(raised.clone_ref(py)),
            None => outcome.map_err(to_python),
        };
        watch.report(py, if outcome.is_ok() { 1.0 } else { monitor.fraction() }, true)?;
        outcome
    }
}

/// Runs `work` while keeping the GIL, so that no Python thread can change what it reads.
pub fn run_attached<T: Send>(
    workers: Option<usize>,
    nanoseconds: f64,
    work: impl FnOnce() -> condep::Result<T> + Send,
) -> PyResult<T> {
    match Lease::new(workers, nanoseconds)? {
        None => alone(work)?,
        Some(lease) => lease.0.install(work),
    }
    .map_err(to_python)
}

/// What the calling thread does for Python while the work goes on.
struct Watch {
    progress: Option<Py<PyAny>>,
    due: Mutex<Instant>,
    /// What a signal handler or the progress bar raised.
    raised: OnceLock<PyErr>,
}

impl Watch {
    fn report(&self, py: Python<'_>, fraction: f64, finished: bool) -> PyResult<()> {
        let report = |progress: &Py<PyAny>| progress.call1(py, (fraction, finished)).map(drop);
        self.progress.as_ref().map_or(Ok(()), report)
    }

    /// Runs the signal handlers and draws the bar, and cancels the work if either raises.
    fn poll(&self, monitor: &Monitor) {
        if self.raised.get().is_some() {
            return;
        }
        // A daemon thread may outlive the interpreter.
        let polled = Python::try_attach(|py| {
            py.check_signals()?;
            self.report(py, monitor.fraction(), false)
        });
        if let Some(Err(raised)) = polled {
            self.raised.get_or_init(|| raised);
            monitor.cancel();
        }
    }

    fn poll_if_due(&self, monitor: &Monitor) {
        let mut due = self.due.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() >= *due {
            self.poll(monitor);
            *due = Instant::now() + POLL;
        }
    }

    fn wait_for<T: Send>(
        &self,
        pool: &ThreadPool,
        monitor: &Monitor,
        work: impl FnOnce(&Monitor) -> condep::Result<T> + Send,
    ) -> condep::Result<T> {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(monitor))));
            loop {
                match receiver.recv_timeout(POLL) {
                    Err(mpsc::RecvTimeoutError::Timeout) => self.poll(monitor),
                    // The sender is dropped unused only by a panic, which the scope raises.
                    received => return received.unwrap_or(Err(condep::Error::Cancelled)),
                }
            }
        })
    }
}
