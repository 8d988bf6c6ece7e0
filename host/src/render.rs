//! Offline rendering: all of [`baton_render`], and [`render_file`] for a file through a rack of
//! your own into a file.
//!
//! ```
//! use baton_effects::{Description, Item};
//! use baton_host::render::{Options, render_file};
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
//! # Ok::<(), baton_host::render::Error>(())
//! ```

use std::path::Path;

use baton_engine::{Format, Rack};
pub use baton_render::{
    Container, Dynamics, Error as RenderError, Job, Levels, Measured, Normalize, Normalized,
    Options, Reader, Reduction, SampleFormat, Spec, Summary, Tail, Time, Warning, render_album,
    render_samples, render_to_file,
};

/// Why [`render_file`] failed. Its sources name the cause.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// How [`render_file`] went.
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
    let job = Job::new(Reader::open(input)?, &options.for_output(output))?;
    let rack = build(job.format())?;
    let summary = job.into_file(rack, output)?;
    Ok(Report {
        frames: summary.frames,
        rate: summary.spec.rate,
        clipped: summary.clipped,
        warnings: summary.warnings.iter().map(Warning::to_string).collect(),
    })
}
