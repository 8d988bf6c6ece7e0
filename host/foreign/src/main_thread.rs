//! The one thread on which plug-ins are loaded, made and destroyed.
//!
//! CLAP demands that. LV2 does not, but many of its plug-ins plan FFTs as they are made, which only
//! one thread may do at a time.

use std::cell::Cell;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};

/// As much as a program's own main thread has.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

thread_local! {
    /// What it does whenever it is unparked. Only the main thread has any.
    static CHORE: Cell<Option<fn()>> = const { Cell::new(None) };
}

/// Does work on the main thread, and waits for it. Not to be called from there.
pub(crate) fn call<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> R {
    /// With the process that started it: a forked child needs its own.
    static RUNNING: Mutex<Option<(u32, Sender<Job>, Thread)>> = Mutex::new(None);
    let (answer, answers) = channel();
    {
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::forget(running.take_if(|(process, ..)| *process != std::process::id()));
        let (_, jobs, thread) = running.get_or_insert_with(spawn);
        let _ = jobs.send(Box::new(move || drop(answer.send(work()))));
        thread.unpark();
    }
    answers.recv().expect("the plug-ins' main thread answers")
}

fn spawn() -> (u32, Sender<Job>, Thread) {
    let (sender, jobs) = channel::<Job>();
    let builder = thread::Builder::new().name("baton-plug-ins".into());
    let spawned = builder.stack_size(STACK_BYTES).spawn(move || {
        CHORE.set(Some(|| {}));
        loop {
            jobs.try_iter().for_each(|job| job());
            CHORE.get().inspect(|chore| chore());
            thread::park();
        }
    });
    let thread = spawned.expect("a thread can be started").thread().clone();
    (std::process::id(), sender, thread)
}

/// Has this called after each job, and whenever the thread is unparked. *Main thread.*
pub(crate) fn when_woken(chore: fn()) {
    CHORE.set(Some(chore));
}

pub(crate) fn is_current() -> bool {
    CHORE.get().is_some()
}
