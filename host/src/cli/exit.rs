//! How a command's result becomes a message and an exit status.

use std::fmt;
use std::io;
use std::process::ExitCode;

use super::{advice, terminal};

/// A bad command line or rack. Anywhere in an error's chain, it makes the exit status 2.
#[derive(Debug)]
pub(crate) struct UsageError(String);

impl UsageError {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Reports a failure on stderr and picks the exit status.
pub(super) fn status(result: anyhow::Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read our output has all that they want, as with `| head`.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(advice::message(&error));
            ExitCode::from(if is_usage(&error) { 2 } else { 1 })
        }
    }
}

pub(super) fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<UsageError>() || error.chain().any(|cause| cause.is::<UsageError>())
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usage_error_is_found_under_context() {
        assert!(is_usage(
            &anyhow::Error::new(UsageError::new("bad")).context("outer")
        ));
        assert!(!is_usage(&anyhow::anyhow!("bad").context("outer")));
    }

    #[test]
    fn only_a_broken_pipe_counts_as_closed() {
        let error = |kind| anyhow::Error::new(io::Error::from(kind)).context("writing");
        assert!(is_closed_pipe(&error(io::ErrorKind::BrokenPipe)));
        assert!(!is_closed_pipe(&error(io::ErrorKind::StorageFull)));
    }
}
