//! Offline rendering: one stream through a rack, into memory or into a file.
//!
//! A render takes the excerpt, converts the rate, runs the rack, removes its latency, adds its
//! tail and normalises. The samples are the same wherever they go.
//!
//! ```
//! use baton_language::RackFile;
//! use baton_render::{Options, Spec, render_samples};
//!
//! let rack = RackFile::parse("delay 10ms feedback=0% mix=100%")?;
//! let (output, _) = render_samples(&rack, [1.0], Spec::new(48_000, 1)?, &Options::default())?;
//! assert_eq!((output.len(), output[480]), (481, 1.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ahead;
#[doc(hidden)]
pub mod batch;
mod error;
mod job;
#[doc(hidden)]
pub mod meter;
mod normalize;
mod options;
mod output;
mod pipeline;
mod summary;
mod tail;

use std::path::Path;

pub use baton_files::{Container, Reader, SampleFormat, Spec};
use baton_language::RackFile;
pub use baton_language::Time;

pub use error::Error;
pub use job::Job;
pub use normalize::Normalize;
pub use options::Options;
pub use summary::{Progress, Summary, Warning};
pub use tail::Tail;

/// Renders interleaved samples to interleaved samples. [`Summary::spec`] is the shape of the result.
pub fn render_samples(
    rack: &RackFile,
    samples: impl Into<Vec<f32>>,
    spec: Spec,
    options: &Options,
) -> Result<(Vec<f32>, Summary), Error> {
    let mut job = Job::new(Reader::from_interleaved(samples, spec)?, options)?;
    let (built, warnings) = job.build(rack, &Default::default())?;
    let (samples, summary) = job.into_samples(built)?;
    Ok((samples, summary.with_rack(rack, warnings)))
}

/// Renders a stream to a file, or to stdout for `-`, in constant memory. If anything fails, a stage
/// included, no file appears and an existing one is left as it was.
pub fn render_to_file(
    rack: &RackFile,
    input: Reader,
    output: impl AsRef<Path>,
    options: &Options,
) -> Result<Summary, Error> {
    let mut job = Job::new(input, options)?;
    let (built, warnings) = job.build(rack, &Default::default())?;
    Ok(job.into_file(built, output)?.with_rack(rack, warnings))
}
