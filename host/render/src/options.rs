//! What a render can be asked for.

use baton_files::{Container, SampleFormat};
use baton_language::Time;

use crate::{Normalize, Tail};

/// How to render. The defaults are those of `baton render`.
///
/// `container`, `format`, `dither` and `replace` apply only to output that is a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The kind of output file. By default, the one that its extension names.
    pub container: Option<Container>,
    /// The output's sample format. By default the input's, or 24 bits for lossy input.
    pub format: Option<SampleFormat>,
    /// The rate to convert to, before the rack.
    pub rate: Option<u32>,
    /// Where in the input to start.
    pub start: Option<Time>,
    /// How much of the input to take.
    pub duration: Option<Time>,
    /// What to add after the input ends.
    pub tail: Tail,
    /// The level to bring the output to.
    pub normalize: Option<Normalize>,
    /// Whether to dither output of 24 bits or fewer that is reduced, or that the rack leaves
    /// between two steps.
    pub dither: bool,
    /// Whether to replace an existing output.
    pub replace: bool,
    /// The most frames that the rack takes at once: 1 to 65,536.
    pub block: usize,
    /// How many cores to use. With 1, no thread is started. The output does not depend on it.
    pub jobs: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            container: None,
            format: None,
            rate: None,
            start: None,
            duration: None,
            tail: Tail::Auto,
            normalize: None,
            dither: true,
            replace: false,
            block: 1024,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}
