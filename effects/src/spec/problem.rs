//! Errors and warnings about a description.

use std::fmt;

use crate::dsp::resources::OutOfMemory;

/// Why a rack cannot be built as described, or a warning that it may not do what was meant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The index of the item at fault, if one is.
    pub item: Option<usize>,
    /// The parameter at fault, if one is.
    pub param: Option<&'static str>,
    /// The cause and the fix.
    pub message: String,
}

impl Problem {
    /// A problem with a stage as a whole. The message gives the cause and the fix.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            item: None,
            param: None,
            message: message.into(),
        }
    }

    /// A problem with one parameter, at which rack text's diagnostics then point.
    pub fn with_param(param: &'static str, message: impl Into<String>) -> Self {
        Self {
            param: Some(param),
            ..Self::new(message)
        }
    }

    pub(crate) fn at(self, item: usize) -> Self {
        Self {
            item: self.item.or(Some(item)),
            ..self
        }
    }
}

impl From<OutOfMemory> for Problem {
    fn from(cause: OutOfMemory) -> Self {
        Self::new(match cause {
            OutOfMemory::Budget => {
                "the rack needs more than 4 GiB of memory; use fewer stages, shorter delays or a smaller block"
            }
            OutOfMemory::System => {
                "the system has too little memory for this rack; use fewer stages or shorter delays"
            }
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(item) = self.item {
            write!(f, "stage {}: ", item + 1)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
