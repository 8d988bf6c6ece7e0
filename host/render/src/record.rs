//! What is known of a render besides its samples, from its start to its summary.

use baton_engine::{GainMeter, Panel, Rack, Speakers};
use baton_files::metadata::{Metadata, Timeline};
use baton_files::{SampleFormat, Spec};

use crate::edit::{Fades, Padding, Silence};
use crate::error::Result;
use crate::meter::Reading;
use crate::tap::{Heard, Tap};
use crate::{Dynamics, Measured, Normalized, Options, Reduction, Summary, Warning};

/// Losing over half of the loudness range, and at least this much, gets a warning.
const LOST_RANGE_LU: f64 = 3.0;

/// The input before any edit.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) spec: Spec,
    /// What an output is stored as unless it is told otherwise.
    pub(crate) format: SampleFormat,
    pub(crate) is_joined: bool,
    /// Whether cue points come only with the end of the audio.
    pub(crate) has_late_markers: bool,
    pub(crate) heard: Heard,
}

pub(crate) struct Record {
    pub(crate) options: Options,
    pub(crate) origin: Origin,
    /// The output's.
    pub(crate) spec: Spec,
    pub(crate) speakers: Speakers,
    has_new_speakers: bool,
    /// Whether the samples go through as they are stored, and so lose no precision.
    pub(crate) is_copy: bool,
    /// Whether the output ought to have about the input's loudness range.
    keeps_range: bool,
    /// Each with its stage's index and panel.
    gain_meters: Vec<(usize, Panel, GainMeter)>,
    pub(crate) metadata: Metadata,
    /// What followed the audio in a pipe.
    pub(crate) late: Metadata,
    /// The chunks that could not be moved.
    pub(crate) dropped: Vec<String>,
    pub(crate) timeline: Timeline,
    pub(crate) padding: Padding,
    pub(crate) normalized: Option<Normalized>,
    pub(crate) warnings: Vec<Warning>,
}

impl Record {
    pub(crate) fn new(
        rack: &mut Rack,
        options: Options,
        origin: Origin,
        metadata: Metadata,
        timeline: Timeline,
        padding: Padding,
    ) -> Result<Self> {
        let (input, output) = (rack.input_format(), rack.output_format());
        let has_new_speakers =
            (input.channels, input.speakers) != (output.channels, output.speakers);
        let adds_files = rack.least_frames() > 0;
        let mut warnings = Vec::new();
        if adds_files && (timeline.pace != 1.0 || options.reverse) {
            warnings.push(Warning::OutOfStep);
        }
        if options
            .channels
            .is_some_and(|channels| channels != output.channels)
        {
            warnings.push(Warning::Channels(output.channels));
        }
        // Evening out the loudness is all that it is for.
        let is_levelled = rack.panels().iter().any(|panel| &*panel.name == "leveller");
        let meters = if options.measure {
            rack.gain_meters()
        } else {
            Vec::new()
        };
        let with_panel = |(index, meter): (usize, _)| (index, rack.panels()[index].clone(), meter);
        let mut record = Self {
            gain_meters: meters.into_iter().map(with_panel).collect(),
            spec: Spec::new(output.rate, output.channels)?,
            speakers: if has_new_speakers {
                output.speakers
            } else {
                metadata.speakers
            },
            has_new_speakers,
            is_copy: rack.is_empty() && options.normalize.is_none(),
            keeps_range: !(adds_files || rack.plays_on() || origin.is_joined || is_levelled),
            options,
            origin,
            metadata,
            late: Metadata::default(),
            dropped: Vec::new(),
            timeline,
            padding,
            normalized: None,
            warnings,
        };
        record.keeps_range &= record.silence().is_none();
        record.is_copy &= record.fades().is_none();
        Ok(record)
    }

    pub(crate) fn fades(&self) -> Fades {
        let [rise, fall] =
            [self.options.fade_in, self.options.fade_out].map(|time| time.frames(self.spec.rate));
        Fades { rise, fall }
    }

    pub(crate) fn silence(&self) -> Option<Silence> {
        let silence = Silence {
            trim: self.options.trim_silence,
            longest: self
                .options
                .max_pause
                .map(|time| time.frames(self.spec.rate)),
            threshold_db: self.options.silence_db,
        };
        (silence.trim || silence.longest.is_some()).then_some(silence)
    }

    /// A meter for the finished audio, if anything will be said of it.
    pub(crate) fn output_tap(&self, saturates: bool) -> Result<Option<Tap>> {
        let tap = |peaks| {
            let mut tap = Tap::new(self.spec, self.speakers, peaks)?;
            tap.saturates = saturates;
            Ok(tap)
        };
        self.options.metering().map(tap).transpose()
    }

    /// Makes the input's metadata true of the output.
    pub(crate) fn adapt(&mut self, mut metadata: Metadata) -> Metadata {
        let is_remixed = self.origin.spec.channels != self.spec.channels;
        if !self.is_copy || is_remixed || self.timeline.pace != 1.0 {
            metadata.forget_loudness();
        }
        if self.has_new_speakers || is_remixed {
            metadata.forget_channels();
            metadata.speakers = self.speakers;
        }
        self.dropped.extend(metadata.retime(&self.timeline));
        metadata
    }

    /// `output` is what the [tap](Self::output_tap) read.
    pub(crate) fn into_summary(
        mut self,
        frames: u64,
        clipped: u64,
        output: Option<Reading>,
    ) -> Summary {
        let Fades { rise, fall } = self.fades();
        if rise + fall > frames {
            self.warnings.push(Warning::FadesTooLong);
        }
        let dynamics = |(index, panel, meter): &(usize, Panel, GainMeter)| Dynamics {
            index: *index,
            name: panel.name.to_string(),
            label: panel.label.as_deref().map(Into::into),
            place: None,
            reduction: Reduction::of(meter),
        };
        let measure = |((input, input_frames), output): (&(Reading, u64), Reading)| Measured {
            input_spec: self.origin.spec,
            input_frames: *input_frames,
            input: input.levels(),
            output: output.levels(),
            dynamics: self.gain_meters.iter().map(dynamics).collect(),
        };
        let measured = self.origin.heard.get().zip(output).map(measure);
        if let Some(Measured { input, output, .. }) = &measured
            && self.keeps_range
            && output.loudness_lufs.is_finite()
            && input.range_lu - output.range_lu > LOST_RANGE_LU.max(output.range_lu)
        {
            self.warnings.push(Warning::RangeLost {
                before_lu: input.range_lu,
                after_lu: output.range_lu,
            });
        }
        Summary {
            spec: self.spec,
            frames,
            clipped,
            warnings: self.warnings,
            removed_frames: self.timeline.removed(),
            normalized: self.normalized,
            measured: measured.filter(|_| self.options.measure),
        }
    }
}
