//! Work that runs without the interpreter's lock, and still answers Ctrl-C.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use baton_render::{Error, Stop};
use pyo3::prelude::*;

use crate::errors::exception;

/// Taking the lock from a busy thread costs 5 ms, so it is not taken often.
const POLL_MILLISECONDS: u64 = 100;

struct Watch {
    start: Instant,
    polls: AtomicU64,
    raised: OnceLock<PyErr>,
    check: Option<Py<PyAny>>,
}

impl Watch {
    fn is_due(&self) -> bool {
        let polls = self.start.elapsed().as_millis() as u64 / POLL_MILLISECONDS;
        if self.polls.swap(polls, Ordering::Relaxed) != polls {
            let poll = |py: Python<'_>| {
                py.check_signals()?;
                (self.check.iter()).try_for_each(|check| check.call0(py).map(drop))
            };
            if let Some(Err(error)) = Python::try_attach(poll) {
                self.raised.get_or_init(|| error);
            }
        }
        self.raised.get().is_some()
    }
}

/// Runs `work`, whose stop is due once a signal's handler or `check` raises. Only the main thread
/// hears signals, so work on another needs a `check`.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    check: Option<Py<PyAny>>,
    work: impl FnOnce(Stop) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let watch = Arc::new(Watch {
        start: Instant::now(),
        polls: AtomicU64::new(0),
        raised: OnceLock::new(),
        check,
    });
    let shared = AssertUnwindSafe(watch.clone());
    let result = py.detach(|| work(Stop::when(move || shared.is_due())));
    match watch.raised.get() {
        Some(error) => Err(error.clone_ref(py)),
        None => result.map_err(exception),
    }
}
