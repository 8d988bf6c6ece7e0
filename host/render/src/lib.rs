//! Offline rendering: a file through a rack into a file, in constant memory.
//!
//! ```
//! use baton_effects::{Description, Item};
//! use baton_render::{Options, render_file};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (input, output) = (folder.path().join("in.wav"), folder.path().join("out.flac"));
//! # let spec = hound::WavSpec { channels: 1, sample_rate: 48_000, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
//! # let mut wav = hound::WavWriter::create(&input, spec)?;
//! # (0..4800).try_for_each(|n| wav.write_sample(n))?;
//! # wav.finalize()?;
//! let mut rack = Description::new();
//! rack.push(Item::named("gain")?.with("db", -6.0)?);
//!
//! let report = render_file(&input, &output, &Options::default(), |format| {
//!     Ok(rack.build(format, &Default::default())?.0)
//! })?;
//! assert_eq!(report.frames, 4800);
//! # Ok::<(), baton_render::Error>(())
//! ```

#![allow(missing_docs)]

mod ahead;
pub mod batch;
mod job;
pub mod meter;
mod normalize;
mod pipeline;
mod tail;

use std::path::Path;

use baton_engine::{Format, Rack};

use baton_files::Reader;
use baton_files::identity::refuse_overwriting_input;
pub use baton_files::{Container, SampleFormat};
pub use baton_language::Time;
pub use job::{Job, Progress};
pub use normalize::Normalize;
pub use tail::Tail;

/// Why a render failed. Its sources name the cause.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// How to render. The defaults are those of `baton render`.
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
    /// Whether to dither processed or reduced output of 24 bits or fewer.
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

/// How a render went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The output's length.
    pub frames: u64,
    /// The output's rate.
    pub rate: u32,
    /// How many samples lay beyond an integer format's full scale and were saturated.
    pub clipped: u64,
    /// What the user should know: a damaged input, clipping, a tail that was cut.
    pub warnings: Vec<String>,
}

/// Renders `input` to `output`, either of which may be `-` for a standard stream.
///
/// `build` makes the rack once the input's format is known. Its latency is compensated. If anything
/// fails, a stage included, no output file appears and an existing one is left as it was.
pub fn render_file(
    input: &Path,
    output: &Path,
    options: &Options,
    build: impl FnOnce(Format) -> Result<Rack, Error>,
) -> Result<Report, Error> {
    refuse_overwriting_input(input, output)?;
    let job = Job::new(Reader::open(input)?, output, options)?;
    let rack = build(job.format())?;
    Ok(job.run(rack, &|_| {})?)
}
