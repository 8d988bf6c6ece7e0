//! One render, from an open input to a finished output.

use std::path::Path;

use baton_engine::{Format, Rack};
use baton_files::identity::Sources;
use baton_files::metadata::Timeline;
use baton_files::{Reader, Spec};
use baton_language::{Diagnostic, RackFile, Time};

use crate::delivery::Delivery;
use crate::edit::{self, Padding};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::record::{Origin, Record};
use crate::run::Run;
use crate::spool::{Place, Store};
use crate::summary::Watcher;
use crate::tap::{Heard, tapped};
use crate::track::Track;
use crate::{Options, Summary, Tail, Warning, normalize};

/// A render that lacks only its rack and its output: for any input, and a rack built in any way.
#[derive(Debug)]
pub struct Job {
    /// The excerpt, at its new rate and pace.
    reader: Reader,
    sources: Sources,
    origin: Origin,
    timeline: Timeline,
    options: Options,
}

impl Job {
    /// Checks the options, and reads up to the start of the excerpt.
    ///
    /// A lossy codec may need another rate than the input's, so name it in [`Options::container`].
    pub fn new(mut reader: Reader, options: &Options) -> Result<Self> {
        let (info, rate) = (reader.info(), reader.spec().rate);
        options.check()?;
        let origin = Origin {
            spec: info.spec,
            format: info.stored_format(),
            is_joined: false,
            has_late_markers: false,
            heard: Heard::default(),
        };
        let mut timeline = Timeline::new(rate, options.rate_for(rate));
        (timeline.start, timeline.length) = options.excerpt(rate)?;
        timeline.pace = options.speed * options.tempo;
        timeline.lead = options.pad[0].frames(timeline.to_rate);
        let skipped = reader.excerpt(timeline.start, timeline.length)?;
        if skipped < timeline.start {
            let seconds = |frames| frames as f64 / f64::from(rate);
            return Err(Error::StartPastEnd {
                name: reader.name().into(),
                start_seconds: seconds(timeline.start),
                length_seconds: seconds(skipped),
            });
        }
        let mut sources = reader.path().map(Sources::of_input).unwrap_or_default();
        options.covers().for_each(|cover| sources.add_input(cover));
        if let Some(peaks) = options.metering() {
            reader = tapped(reader, peaks, origin.heard.clone())?;
        }
        if let Some(channels) = options.channels {
            reader = edit::remix(reader, channels)?;
        }
        reader = reader.resampled_at_speed(timeline.to_rate, options.speed)?;
        if options.tempo != 1.0 {
            reader = edit::stretch(reader, options.tempo);
        }
        Ok(Self {
            reader,
            sources,
            origin,
            timeline,
            options: options.clone(),
        })
    }

    /// A job whose input is several, end to end, each overlapping the last by `crossfade`: up to 60 s.
    ///
    /// The result has the highest of their rates, the tags of the first and the cue points of all.
    /// Mono goes to both sides of stereo. A file is opened twice, first to check it, so that only
    /// one is open at a time.
    pub fn join<T: Send + 'static>(
        inputs: Vec<T>,
        mut open: impl FnMut(&T) -> std::result::Result<Reader, baton_files::Error> + Send + 'static,
        crossfade: Time,
        options: &Options,
    ) -> Result<Self> {
        options.check()?;
        let count = inputs.len();
        let open = Box::new(move |index: usize| Ok(open(&inputs[index])?));
        let joined = edit::join(count, open, crossfade, options)?;
        let mut job = Self::new(joined.reader, options)?;
        job.sources = joined.sources;
        options
            .covers()
            .for_each(|cover| job.sources.add_input(cover));
        job.origin.format = joined.stored;
        (job.origin.is_joined, job.origin.has_late_markers) = (true, joined.has_markers);
        Ok(job)
    }

    /// The format to build the rack for.
    pub fn format(&self) -> Format {
        let Spec { rate, channels } = self.reader.spec();
        let Timeline {
            start,
            from_rate,
            pace,
            ..
        } = self.timeline;
        Format::new(rate, channels)
            .with_block(self.options.block)
            .with_speakers(self.reader.info().metadata.speakers)
            .with_start(Time::Seconds(start as f64 / f64::from(from_rate) / pace).frames(rate))
    }

    /// Builds a rack for this input, with its warnings. The output may then be no file that the
    /// rack was read from.
    #[doc(hidden)]
    pub fn build(
        &mut self,
        file: &RackFile,
        options: &baton_effects::Options,
    ) -> std::result::Result<(Rack, Vec<Warning>), Diagnostic> {
        self.sources.add(file.files());
        let mut options = *options;
        options.offline = true;
        let built = file.build(self.format(), &options)?;
        let warnings = built.warnings.into_iter().map(Warning::Rack);
        Ok((built.rack, warnings.collect()))
    }

    /// Renders to interleaved samples: those that a file of `f32` would hold.
    pub fn into_samples(self, rack: Rack) -> Result<(Vec<f32>, Summary)> {
        let mut samples = Vec::new();
        let summary = self.into_memory(rack, &mut samples)?;
        samples.shrink_to_fit();
        Ok((samples, summary))
    }

    #[doc(hidden)]
    pub fn into_memory(self, rack: Rack, memory: &mut impl Memory) -> Result<Summary> {
        let run = self.start(rack, &Place::Memory, false)?;
        // Asking for all that is certain refuses an absurd length before it fills the machine.
        let frames = usize::try_from(run.certain_frames()).unwrap_or(usize::MAX);
        memory.prepare(run.record.spec.channels, frames)?;
        if !run.must_wait() {
            return run.into_memory(memory);
        }
        let track = Track::new(run, &Store::new(&Place::Memory)?, None, &|_| {})?;
        let level = normalize::alone(&track, &|_| {})?;
        track.into_memory(&level, memory)
    }

    /// Renders to a file, as [`render_to_file`](crate::render_to_file) does.
    pub fn into_file(self, rack: Rack, output: impl AsRef<Path>) -> Result<Summary> {
        self.into_file_with(rack, output.as_ref(), &|_| {})
    }

    #[doc(hidden)]
    pub fn into_file_with(self, rack: Rack, output: &Path, progress: Watcher) -> Result<Summary> {
        let (run, delivery) = self.start_file(rack, output)?;
        if !run.must_wait() {
            return delivery.straight_from(run, progress);
        }
        delivery.probe(&run.record)?;
        let store = Store::new(&delivery.place)?;
        let track = Track::new(run, &store, Some(delivery), progress)?;
        let level = normalize::alone(&track, progress)?;
        track.into_file(&level, 0, progress)
    }

    pub(crate) fn start_file(self, rack: Rack, output: &Path) -> Result<(Run, Delivery)> {
        self.sources.check(output)?;
        let container = self.options.container_for(output)?;
        let has_video = container.takes_video() && self.reader.info().metadata.video.is_some();
        let is_joined = self.origin.is_joined.then_some("joining");
        if let Some(edit) = is_joined.or(self.options.retiming()).filter(|_| has_video) {
            return Err(Error::OutOfSync(edit));
        }
        let place = Delivery::place_for(output);
        let mut run = self.start(rack, &place, has_video)?;
        let delivery = Delivery::new(&mut run, container, output, place)?;
        Ok((run, delivery))
    }

    /// Fails if `rack` is not for this input.
    fn start(mut self, mut rack: Rack, place: &Place, has_video: bool) -> Result<Run> {
        let (wanted, got) = (self.format(), rack.input_format());
        if (wanted.rate, wanted.channels) != (got.rate, got.channels) {
            let why = "the rack was built for another rate or channel count than the input's";
            return Err(Error::Invalid(why.into()));
        }
        let [before, after] = self.options.pad.map(|time| time.frames(got.rate));
        let excerpt =
            (self.timeline.length).map_or(u64::MAX, |frames| self.timeline.stretch(frames));
        let playing = rack.least_frames().saturating_sub(got.start);
        let mut padding = Padding {
            before,
            after,
            least: playing.min(excerpt.saturating_add(before + after)),
            between: Default::default(),
        };
        if has_video {
            (padding.least, self.options.tail) = (0, Tail::None);
        } else if rack.plays_on() || playing > padding.least {
            self.options.tail = self.options.tail.unheard(&rack);
        }
        let mut reader = self.reader;
        let metadata = reader.info().metadata.clone();
        if self.options.reverse {
            reader = edit::reverse(reader, place.clone(), self.options.stop.clone());
        }
        if self.options.reverse || before + after > 0 || padding.least > 0 {
            reader = padding.around(reader);
        }
        let record = Record::new(
            &mut rack,
            self.options,
            self.origin,
            metadata,
            self.timeline,
            padding,
        )?;
        Ok(Run {
            reader,
            rack,
            record,
        })
    }
}
