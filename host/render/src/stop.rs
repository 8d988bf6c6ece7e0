//! Ends a render early.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::error::{Error, Result};

/// A question that a render asks after each piece of each pass, on any of its threads.
#[derive(Clone, Default)]
pub struct Stop(Option<Arc<dyn Fn() -> bool + Send + Sync + RefUnwindSafe>>);

impl Stop {
    /// Stops once `is_due` says so.
    pub fn when(is_due: impl Fn() -> bool + Send + Sync + RefUnwindSafe + 'static) -> Self {
        Self(Some(Arc::new(is_due)))
    }

    /// Fails with [`Error::Stopped`] if it is time to stop.
    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Some(is_due) if is_due() => Err(Error::Stopped),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stop").finish_non_exhaustive()
    }
}
