//! How a stage fails, and how the caller hears of it.

use std::fmt;
use std::sync::Arc;

/// Why a stage gave up. It holds static text, so that failing does not allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(&'static str);

impl Error {
    /// An error with this message.
    pub const fn new(message: &'static str) -> Self {
        Self(message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Error {}

/// What went wrong in a stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It returned an error, or broke the rules of the hand-off.
    Error(Error),
    /// It emitted NaN or infinity.
    NonFinite,
    /// It panicked, with this message.
    Panic(Arc<str>),
}

impl Cause {
    #[cold]
    pub(crate) fn panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Self::Panic(
            text.or(payload.downcast_ref::<&str>().copied())
                .unwrap_or("no message")
                .into(),
        )
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(error) => write!(f, "failed: {error}"),
            Self::NonFinite => f.write_str("produced NaN or infinity"),
            Self::Panic(message) => write!(f, "panicked: {message}"),
        }
    }
}

impl std::error::Error for Cause {}

/// A stage's failure. While its rack lives, making or dropping one frees nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The stage's index in [`Rack::panels`](crate::Rack::panels).
    pub stage: usize,
    /// The stage's label, or else its name.
    pub name: Arc<str>,
    /// What went wrong.
    pub cause: Cause,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stage {} ({}) {}", self.stage + 1, self.name, self.cause)
    }
}

impl std::error::Error for Fault {}
