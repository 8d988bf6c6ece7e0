//! Runs one step of a pipeline on a thread of its own.

use std::sync::mpsc;

use crate::error::{Error, Result};

/// Fills a buffer with the next piece of a stream. After the end it gives empty pieces.
pub(crate) type Producer<T> = Box<dyn FnMut(&mut T) -> Result<()> + Send>;

/// Pieces in flight between two threads: enough to ride out a slow one.
const DEPTH: usize = 4;

/// The same pieces and errors in the same order, made ahead of time on another thread.
///
/// The thread ends when the result is dropped. It is not joined, since it may be waiting on a pipe.
pub(crate) fn ahead<T: Default + Send + 'static>(mut produce: Producer<T>) -> Result<Producer<T>> {
    let (send_empty, empties) = mpsc::sync_channel(DEPTH);
    let (send_full, fulls) = mpsc::sync_channel(DEPTH);
    let fresh = std::iter::repeat_with(T::default).take(DEPTH);
    let work = move || {
        for mut piece in fresh.chain(empties) {
            let result = produce(&mut piece).map(|()| piece);
            let failed = result.is_err();
            if send_full.send(result).is_err() || failed {
                break;
            }
        }
    };
    std::thread::Builder::new()
        .spawn(work)
        .map_err(Error::Thread)?;
    Ok(Box::new(move |piece| {
        let full = fulls
            .recv()
            .map_err(|_| Error::internal("a render thread stopped"))??;
        // If the thread has failed, its error is still to be received.
        let _ = send_empty.send(std::mem::replace(piece, full));
        Ok(())
    }))
}
