//! One render, from an open input to a finished output.

use std::path::Path;

use anyhow::{Result, ensure};
use baton_effects::limits;
use baton_engine::{Format, Rack};
use baton_files::destination::folder_of;
use baton_files::metadata::{Metadata, Timeline};
use baton_files::{Container, Reader, SampleFormat, Spec, StreamInfo, Writer, WriterSettings};

use crate::{Options, Report, normalize, pipeline};

/// News of a render in progress.
pub enum Progress {
    /// A pass over the audio begins.
    Pass {
        name: &'static str,
        frames: Option<u64>,
    },
    /// That many more frames of it are done.
    Frames(u64),
}

/// A render that lacks only its rack.
pub struct Job<'a> {
    reader: Reader,
    /// The input before any excerpt or change of rate.
    original: StreamInfo,
    timeline: Timeline,
    output: &'a Path,
    container: Container,
    options: &'a Options,
}

impl<'a> Job<'a> {
    pub fn new(mut reader: Reader, output: &'a Path, options: &'a Options) -> Result<Self> {
        ensure!(
            (1..=limits::BLOCK).contains(&options.block),
            "a block is 1 to {} frames",
            limits::BLOCK
        );
        let container = options
            .container
            .map_or_else(|| Container::for_path(output), Ok)?;
        let original = reader.info().clone();
        let rate = original.spec.rate;
        let timeline = Timeline {
            start: options.start.map_or(0, |time| time.frames(rate)),
            length: options.duration.map(|time| time.frames(rate)),
            from_rate: rate,
            to_rate: options.rate.unwrap_or(rate),
        };
        let skipped = reader.excerpt(timeline.start, timeline.length)?;
        let seconds = |frames| frames as f64 / f64::from(rate);
        ensure!(
            skipped == timeline.start,
            "cannot start at {:.3} s: {} is only {:.3} s long",
            seconds(timeline.start),
            reader.name(),
            seconds(skipped)
        );
        Ok(Self {
            reader: reader.resampled(timeline.to_rate)?,
            original,
            timeline,
            output,
            container,
            options,
        })
    }

    /// The format to build the rack for.
    pub fn format(&self) -> Format {
        let Spec { rate, channels } = self.reader.spec();
        Format::new(rate, channels).with_block(self.options.block)
    }

    pub fn run(self, rack: Rack, progress: &dyn Fn(Progress)) -> Result<Report> {
        let (wanted, got) = (self.format(), rack.input_format());
        ensure!(
            (wanted.rate, wanted.channels) == (got.rate, got.channels),
            "the rack was built for another rate or channel count than the input's"
        );
        let Options {
            tail,
            jobs,
            normalize,
            ..
        } = *self.options;
        let is_copy = rack.is_empty() && normalize.is_none();
        let mut warnings = Vec::new();
        let settings = self.settings(&rack, is_copy, &mut warnings)?;
        let adapt = |metadata: &mut Metadata| {
            if !is_copy {
                metadata.forget_loudness();
            }
            if settings.spec.channels != got.channels {
                metadata.forget_channels();
            }
            metadata.retime(&self.timeline)
        };
        let mut metadata = self.original.metadata;
        let mut dropped = adapt(&mut metadata);
        let mut writer = Writer::create_with(self.output, settings, &metadata)?;

        let StreamInfo { frames, format, .. } = *self.reader.info();
        progress(Progress::Pass {
            name: "rendering",
            frames,
        });
        let advance = |frames| progress(Progress::Frames(frames));
        let mut findings = if is_copy {
            let write = &mut |pcm: &[u8]| Ok(writer.write_pcm(pcm, format)?);
            pipeline::copy(self.reader, tail.longest(&rack), jobs, write, &advance)?
        } else if let Some(target) = normalize {
            let folder = writer.is_file().then(|| folder_of(self.output));
            let mut draft = normalize::Draft::new(settings.spec, metadata.speakers, folder)?;
            let mut findings = pipeline::process(
                self.reader,
                rack,
                tail,
                jobs,
                &mut |planes| draft.add(planes),
                &advance,
            )?;
            findings.warnings.extend(draft.deliver(
                target,
                jobs,
                &mut |planes| Ok(writer.write(planes)?),
                progress,
            )?);
            findings
        } else {
            pipeline::process(
                self.reader,
                rack,
                tail,
                jobs,
                &mut |planes| Ok(writer.write(planes)?),
                &advance,
            )?
        };

        let mut late = Metadata::default();
        late.adopt_chunks(findings.late_chunks);
        dropped.extend(adapt(&mut late));
        let written = writer.finish_with(late.chunks)?;
        warnings.append(&mut findings.warnings);
        if !dropped.is_empty() && settings.container != Container::Raw {
            warnings.push(format!(
                "metadata that may hold positions baton cannot move was dropped: {}",
                dropped.join(", ")
            ));
        }
        if !written.lost_chunks.is_empty() {
            warnings.push("metadata after the audio came too late for this output: name the input instead of piping it".into());
        }
        if written.clipped > 0 {
            warnings.push(format!(
                "{} samples clipped: lower the level, add a limiter or use --format f32",
                written.clipped
            ));
        }
        Ok(Report {
            frames: written.frames,
            rate: wanted.rate,
            clipped: written.clipped,
            warnings,
        })
    }

    fn settings(
        &self,
        rack: &Rack,
        is_copy: bool,
        warnings: &mut Vec<String>,
    ) -> Result<WriterSettings> {
        let stored = self.original.format;
        let format = match self.options.format {
            Some(format) => format,
            None if self.original.lossy => SampleFormat::S24,
            None if self.container == Container::Flac && stored.bits() > 24 => {
                warnings.push(format!("FLAC cannot hold {stored}: the output is s24"));
                SampleFormat::S24
            }
            None => stored,
        };
        // Resampled audio is `f64` by now, so it counts as reduced.
        let StreamInfo {
            format: delivered,
            frames,
            bounded,
            ..
        } = *self.reader.info();
        let tail = self.options.tail.longest(rack);
        let spec = Spec::new(rack.output_format().rate, rack.output_format().channels)?;
        let mut settings = WriterSettings::new(self.container, spec, format);
        settings.dither = self.options.dither && (!is_copy || format.bits() < delivered.bits());
        settings.replace = self.options.replace;
        settings.max_frames = frames
            .filter(|_| bounded)
            .map(|frames| frames.saturating_add(tail));
        Ok(settings)
    }
}
