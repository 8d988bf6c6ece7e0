//! Offline rendering: one stream through a rack, into memory or into a file.
//!
//! A render edits its input, runs the rack, removes its latency, adds its tail, and then cuts,
//! normalises and fades, as [`Options`] says. The samples are the same wherever they go.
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
mod album;
#[doc(hidden)]
pub mod batch;
mod delivery;
mod edit;
mod error;
#[doc(hidden)]
pub mod flags;
mod job;
mod memory;
#[doc(hidden)]
pub mod meter;
mod normalize;
mod options;
mod output;
mod pipeline;
mod record;
mod run;
mod spool;
mod step;
mod stop;
mod summary;
mod tail;
mod tap;
mod track;
mod treatment;
#[doc(hidden)]
pub mod workers;

use std::collections::HashSet;
use std::path::Path;

use baton_files::identity::Sources;
pub use baton_files::{Container, Reader, SampleFormat, Spec};
use baton_language::RackFile;
pub use baton_language::Time;

#[doc(hidden)]
pub use album::Album;
pub use error::Error;
pub use job::Job;
#[doc(hidden)]
pub use memory::Memory;
#[doc(inline)]
pub use meter::Levels;
pub use options::{Normalize, Options};
#[doc(hidden)]
pub use stop::Stop;
pub use summary::{Dynamics, Measured, Normalized, Progress, Reduction, Summary, Warning};
pub use tail::Tail;
#[doc(hidden)]
pub use tail::flush;

/// Renders interleaved samples to interleaved samples. [`Summary::spec`] is the shape of the result.
pub fn render_samples(
    rack: &RackFile,
    samples: impl Into<Vec<f32>>,
    spec: Spec,
    options: &Options,
) -> Result<(Vec<f32>, Summary), Error> {
    let mut options = options.clone();
    options.container = None;
    let mut job = Job::new(Reader::from_interleaved(samples, spec)?, &options)?;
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
    let mut job = Job::new(input, &options.for_output(output.as_ref()))?;
    let (built, warnings) = job.build(rack, &Default::default())?;
    Ok(job.into_file(built, output)?.with_rack(rack, warnings))
}

/// Renders each input to its file with one gain for them all: that which brings them, measured as
/// one, to [`Options::normalize`]. No file is written unless every input has been through the rack.
pub fn render_album(
    rack: &RackFile,
    tracks: impl IntoIterator<Item = (Reader, impl AsRef<Path>)>,
    options: &Options,
) -> Result<Vec<Summary>, Error> {
    let (album, mut sources) = (Album::default(), Sources::default());
    let (mut outputs, mut warnings) = (Vec::new(), Vec::new());
    for (number, (input, output)) in tracks.into_iter().enumerate() {
        let output = output.as_ref().to_owned();
        input.path().inspect(|path| sources.add_input(path));
        let mut job = Job::new(input, &options.for_output(&output))?;
        let (built, of_rack) = job.build(rack, &Default::default())?;
        album.add(number, job, built, &output)?;
        outputs.push(output);
        warnings.push(of_rack);
    }
    let mut seen = HashSet::new();
    for output in &outputs {
        sources.check(output)?;
        if !seen.insert(output) {
            return Err(Error::Invalid(format!(
                "two tracks would become {}",
                output.display()
            )));
        }
    }
    let written = album.finish(options.normalize, options.jobs, &|_| {})?;
    let with_rack =
        |(summary, warnings): (Result<Summary, _>, _)| Ok(summary?.with_rack(rack, warnings));
    written.into_iter().zip(warnings).map(with_rack).collect()
}
