//! Does the same work on many things, on several cores.

use std::sync::{Mutex, PoisonError};

/// The results, in order. The calling thread is one of the `jobs`, and does without the others if
/// the system refuses them.
pub fn map<T, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    jobs: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let helpers = 1..jobs.min(items.len());
    let (queue, done) = (Mutex::new(items.enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || {
        while let Some((index, item)) = next() {
            let result = work(item);
            done.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((index, result));
        }
    };
    std::thread::scope(|scope| {
        helpers.for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, drain)));
        drain();
    });
    let mut done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
    done.sort_by_key(|result| result.0);
    done.into_iter().map(|result| result.1).collect()
}
