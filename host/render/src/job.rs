//! One render, from an open input to a finished output.

use std::path::Path;

use baton_effects::limits;
use baton_engine::{Format, Rack, Speakers};
use baton_files::identity::Sources;
use baton_files::metadata::{Chunk, Metadata, Timeline};
use baton_files::{Container, Reader, SampleFormat, Spec, StreamInfo, Writer, WriterSettings};
use baton_language::{Diagnostic, RackFile, Time};

use crate::error::{Error, Result};
use crate::normalize::Draft;
use crate::output::Output;
use crate::{Normalize, Options, Progress, Summary, Tail, Warning, pipeline};

/// A render that lacks only its rack and its output: for any input, and a rack built in any way.
#[derive(Debug)]
pub struct Job {
    reader: Reader,
    sources: Sources,
    /// The input before any excerpt or change of rate.
    original: StreamInfo,
    timeline: Timeline,
    options: Options,
}

impl Job {
    /// Checks the options, and reads up to the start of the excerpt.
    pub fn new(mut reader: Reader, options: &Options) -> Result<Self> {
        if !(1..=limits::BLOCK).contains(&options.block) {
            let why = format!("a block is 1 to {} frames", limits::BLOCK);
            return Err(Error::Invalid(why));
        }
        options.normalize.map_or(Ok(()), Normalize::check)?;
        let original = reader.info().clone();
        let rate = original.spec.rate;
        let timeline = Timeline {
            start: options.start.map_or(0, |time| time.frames(rate)),
            length: options.duration.map(|time| time.frames(rate)),
            from_rate: rate,
            to_rate: options.rate.unwrap_or(rate),
        };
        let skipped = reader.excerpt(timeline.start, timeline.length)?;
        if skipped < timeline.start {
            let seconds = |frames| frames as f64 / f64::from(rate);
            return Err(Error::StartPastEnd {
                name: reader.name().into(),
                start_seconds: seconds(timeline.start),
                length_seconds: seconds(skipped),
            });
        }
        Ok(Self {
            sources: reader.path().map(Sources::of_input).unwrap_or_default(),
            reader: reader.resampled(timeline.to_rate)?,
            original,
            timeline,
            options: options.clone(),
        })
    }

    /// The format to build the rack for.
    pub fn format(&self) -> Format {
        let Spec { rate, channels } = self.reader.spec();
        let start = self.timeline.start as f64 / f64::from(self.timeline.from_rate);
        Format::new(rate, channels)
            .with_block(self.options.block)
            .with_speakers(self.original.metadata.speakers)
            .with_start(Time::Seconds(start).frames(rate))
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
        let spec = self.output_spec(&rack)?;
        // Asking for all that is certain refuses an absurd length before it fills the machine.
        let tail = match self.options.tail {
            Tail::Auto => 0,
            tail => tail.longest(&rack),
        };
        let frames = self.most_input_frames().unwrap_or(0).saturating_add(tail);
        let count = usize::try_from(frames)
            .unwrap_or(usize::MAX)
            .saturating_mul(spec.channels);
        let mut samples = Vec::new();
        samples
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfMemory)?;

        let mut warnings = Vec::new();
        self.run(rack, Output::Memory(&mut samples), &mut warnings, &|_| {})?;
        samples.shrink_to_fit();
        let summary = Summary {
            spec,
            frames: (samples.len() / spec.channels) as u64,
            clipped: 0,
            warnings,
        };
        Ok((samples, summary))
    }

    /// Renders to a file, as [`render_to_file`](crate::render_to_file) does.
    pub fn into_file(self, rack: Rack, output: impl AsRef<Path>) -> Result<Summary> {
        self.into_file_with(rack, output.as_ref(), &|_| {})
    }

    #[doc(hidden)]
    pub fn into_file_with(
        mut self,
        rack: Rack,
        output: &Path,
        progress: &dyn Fn(Progress),
    ) -> Result<Summary> {
        self.sources.check(output)?;
        let mut warnings = Vec::new();
        let settings = self.settings(&rack, output, &mut warnings)?;
        let (is_copy, timeline) = (self.is_copy(&rack), self.timeline);
        let new_speakers = self.new_speakers(&rack);
        let adapt = |metadata: &mut Metadata| {
            if !is_copy {
                metadata.forget_loudness();
            }
            if let Some(speakers) = new_speakers {
                metadata.forget_channels();
                metadata.speakers = speakers;
            }
            metadata.retime(&timeline)
        };
        let mut dropped = adapt(&mut self.original.metadata);
        let mut writer = Writer::create_with(output, settings, &self.original.metadata)?;

        let mut late = Metadata::default();
        late.adopt_chunks(self.run(
            rack,
            Output::File(&mut writer, output),
            &mut warnings,
            progress,
        )?);
        dropped.extend(adapt(&mut late));
        let written = writer.finish_with(late.chunks)?;
        if !dropped.is_empty() && settings.container != Container::Raw {
            warnings.push(Warning::MetadataDropped(dropped));
        }
        if !written.lost_chunks.is_empty() {
            warnings.push(Warning::MetadataLate);
        }
        if written.clipped > 0 {
            warnings.push(Warning::Clipped(written.clipped));
        }
        Ok(Summary {
            spec: settings.spec,
            frames: written.frames,
            clipped: written.clipped,
            warnings,
        })
    }

    /// The path that every render takes. Returns the chunks that followed the input's audio.
    fn run(
        self,
        rack: Rack,
        mut output: Output,
        warnings: &mut Vec<Warning>,
        progress: &dyn Fn(Progress),
    ) -> Result<Vec<Chunk>> {
        let Options {
            tail,
            jobs,
            normalize,
            ..
        } = self.options;
        let StreamInfo { frames, format, .. } = *self.reader.info();
        progress(Progress::Pass {
            name: "rendering",
            frames,
        });
        let advance = &|frames| progress(Progress::Frames(frames));
        let (findings, of_tail, of_level);
        if self.is_copy(&rack) {
            let write = &mut |pcm: &[u8]| output.write_pcm(pcm, format);
            findings = pipeline::copy(self.reader, tail.longest(&rack), jobs, write, advance)?;
            (of_tail, of_level) = (None, None);
        } else if let Some(target) = normalize {
            let spec = self.output_spec(&rack)?;
            let speakers = (self.new_speakers(&rack)).unwrap_or(self.original.metadata.speakers);
            let mut draft = Draft::new(output.spool()?, spec, speakers)?;
            let add = &mut |planes: &[&[f32]]| draft.add(planes);
            (findings, of_tail) = pipeline::process(self.reader, rack, tail, jobs, add, advance)?;
            of_level = draft.deliver(target, jobs, &mut |planes| output.write(planes), progress)?;
        } else {
            let write = &mut |planes: &[&[f32]]| output.write(planes);
            (findings, of_tail) = pipeline::process(self.reader, rack, tail, jobs, write, advance)?;
            of_level = None;
        }
        let damage = findings.warnings.into_iter().map(Warning::Input);
        warnings.extend(damage.chain(of_tail).chain(of_level));
        Ok(findings.late_chunks)
    }

    /// Whether the samples go through as they are stored, and so lose no precision.
    fn is_copy(&self, rack: &Rack) -> bool {
        rack.is_empty() && self.options.normalize.is_none()
    }

    /// What the output's channels are for, unless they are the input's.
    fn new_speakers(&self, rack: &Rack) -> Option<Speakers> {
        let (input, output) = (rack.input_format(), rack.output_format());
        ((input.channels, input.speakers) != (output.channels, output.speakers))
            .then_some(output.speakers)
    }

    fn most_input_frames(&self) -> Option<u64> {
        let info = self.reader.info();
        info.frames.filter(|_| info.bounded)
    }

    /// Fails if `rack` is not for this input.
    fn output_spec(&self, rack: &Rack) -> Result<Spec> {
        let (wanted, got) = (self.format(), rack.input_format());
        if (wanted.rate, wanted.channels) != (got.rate, got.channels) {
            let why = "the rack was built for another rate or channel count than the input's";
            return Err(Error::Invalid(why.into()));
        }
        Ok(Spec::new(got.rate, rack.output_format().channels)?)
    }

    fn settings(
        &self,
        rack: &Rack,
        output: &Path,
        warnings: &mut Vec<Warning>,
    ) -> Result<WriterSettings> {
        let options = &self.options;
        let container = (options.container).map_or_else(|| Container::for_path(output), Ok)?;
        let stored = self.original.format;
        let format = match options.format {
            Some(format) => format,
            None if self.original.lossy => SampleFormat::S24,
            None if container.check(stored).is_err() => {
                warnings.push(Warning::Narrowed(stored));
                SampleFormat::S24
            }
            None => stored,
        };
        // Resampled audio is `f64` by now, so it counts as reduced.
        let is_reduced = format.bits() < self.reader.info().format.bits();
        let tail = options.tail.longest(rack);
        let mut settings = WriterSettings::new(container, self.output_spec(rack)?, format);
        settings.dither = options.dither && (is_reduced || !self.is_copy(rack));
        settings.spare_exact = !is_reduced;
        settings.replace = options.replace;
        settings.max_frames = self
            .most_input_frames()
            .map(|frames| frames.saturating_add(tail));
        Ok(settings)
    }
}
