//! What a device can do, and the choice among that.

use std::collections::BTreeSet;

use baton_effects::limits;
use cpal::traits::DeviceTrait;
use cpal::{
    BufferSize, Device, ErrorKind, HostId, SampleFormat, StreamConfig, SupportedBufferSize,
    SupportedStreamConfigRange,
};

use super::{Direction, System, finder};
use crate::error::{Error, Result};
use crate::realtime::samples::FORMATS;

#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub(crate) host: HostId,
    pub(crate) id: String,
    direction: Direction,
    /// The rate and channels that it runs at when left alone.
    native_rate: u32,
    native_channels: usize,
    ranges: Vec<SupportedStreamConfigRange>,
}

/// How a stream is to be opened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Choice {
    pub(crate) config: StreamConfig,
    pub(crate) format: SampleFormat,
}

/// Puts a host's error in terms of the device.
pub(super) fn refusal(id: &str, direction: Direction, error: &cpal::Error) -> Error {
    let side = direction.name();
    match error.kind() {
        ErrorKind::DeviceBusy => Error::Device(format!(
            "{side} `{id}` is busy: another program has it open"
        )),
        ErrorKind::PermissionDenied => {
            Error::Device(format!("{side} `{id}` may not be opened by this user"))
        }
        _ => Error::Device(format!(
            "{side} `{id}` does not open ({})",
            error.to_string().trim_end_matches('.')
        )),
    }
}

impl Offer {
    pub(super) fn of(host: HostId, device: &Device, direction: Direction) -> Result<Self> {
        let id = finder::id_of(device);
        let query = || match direction {
            Direction::Input => Ok((
                device.default_input_config()?,
                Vec::from_iter(device.supported_input_configs()?),
            )),
            Direction::Output => Ok((
                device.default_output_config()?,
                Vec::from_iter(device.supported_output_configs()?),
            )),
        };
        let (native, mut ranges) = query().map_err(|error| refusal(&id, direction, &error))?;
        let native_channels = usize::from(native.channels());
        ranges.retain(|range| {
            // PulseAudio takes more channels than a device has, and mixes them down unasked.
            let mixed = System::of(host) == System::PulseAudio
                && usize::from(range.channels()) > native_channels;
            FORMATS.contains(&range.sample_format())
                && !mixed
                && range.max_sample_rate() >= *limits::RATES.start()
                && range.min_sample_rate() <= *limits::RATES.end()
        });
        if ranges.is_empty() {
            return Err(Error::Device(format!(
                "`{id}` takes no PCM from 8 to 768 kHz"
            )));
        }
        Ok(Self {
            host,
            id,
            direction,
            native_rate: native.sample_rate(),
            native_channels,
            ranges,
        })
    }

    fn system(&self) -> System {
        System::of(self.host)
    }

    fn takes(&self, rate: u32) -> bool {
        limits::RATES.contains(&rate) && self.ranges.iter().any(|range| range.contains_rate(rate))
    }

    fn title(&self) -> String {
        format!("{}: {} `{}`", self.host, self.direction.name(), self.id)
    }

    /// The rate to run at: `demanded` or an error, else `liked` if that spares resampling.
    pub(crate) fn rate(&self, demanded: Option<u32>, liked: Option<u32>) -> Result<u32> {
        if let Some(rate) = demanded {
            if !self.takes(rate) {
                return Err(Error::Device(format!(
                    "{} runs at {}, not {rate} Hz",
                    self.title(),
                    self.rates()
                )));
            }
            return Ok(rate);
        }
        // PulseAudio takes any rate, only to resample it less well than we do.
        let liked = liked.filter(|_| self.system() != System::PulseAudio);
        let mut rates = liked.into_iter().chain([self.native_rate, 48_000]);
        let lowest = self.ranges[0].min_sample_rate().max(*limits::RATES.start());
        Ok(rates.find(|&rate| self.takes(rate)).unwrap_or(lowest))
    }

    pub(crate) fn most_channels(&self) -> usize {
        let counts = self
            .ranges
            .iter()
            .map(|range| usize::from(range.channels()));
        counts.max().unwrap_or(0)
    }

    /// Settings for a stream that reaches these device channels. `block` is demanded; otherwise
    /// the block is as near `usual_block` as it can be.
    pub(crate) fn choose(
        &self,
        rate: u32,
        channels: &[usize],
        block: Option<u32>,
        usual_block: u32,
    ) -> Result<Choice> {
        let needed = channels.iter().max().map_or(1, |last| last + 1);
        // A stream narrower than its device is mixed to fit, so its channels are not the device's.
        let plain_stereo = self.direction == Direction::Output && channels == [0, 1];
        let wanted = match self.system() {
            System::PulseAudio if !plain_stereo => self.native_channels,
            _ => needed.max(2),
        };
        let at_rate = || self.ranges.iter().filter(|range| range.contains_rate(rate));
        let wide_enough = at_rate().filter(|range| usize::from(range.channels()) >= needed);
        let best = wide_enough.min_by_key(|range| {
            let channels = usize::from(range.channels());
            let format = FORMATS
                .iter()
                .position(|&format| format == range.sample_format());
            (channels < wanted, channels, format)
        });
        let Some(range) = best else {
            let most = at_rate()
                .map(SupportedStreamConfigRange::channels)
                .max()
                .unwrap_or(0);
            let plural = if most == 1 { "" } else { "s" };
            return Err(Error::Device(format!(
                "{} has {most} channel{plural}, and {needed} are needed",
                self.title()
            )));
        };
        let frames = match (*range.buffer_size(), block) {
            (SupportedBufferSize::Range { min, max }, Some(block))
                if !(min..=max).contains(&block) =>
            {
                let hint = if self.system() == System::Jack {
                    ": the server sets that"
                } else {
                    ""
                };
                let blocks = span(min, max);
                return Err(Error::Device(format!(
                    "{} takes blocks of {blocks} frames, not {block}{hint}",
                    self.title()
                )));
            }
            (SupportedBufferSize::Range { min, max }, None) => Some(usual_block.max(min).min(max)),
            (_, block) => block,
        };
        Ok(Choice {
            config: StreamConfig {
                channels: range.channels(),
                sample_rate: rate,
                buffer_size: frames.map_or(BufferSize::Default, BufferSize::Fixed),
            },
            format: range.sample_format(),
        })
    }

    fn rates(&self) -> String {
        let (least, most) = limits::RATES.into_inner();
        let ranges = self.ranges.iter();
        let spans: BTreeSet<_> = ranges
            .map(|range| {
                (
                    range.min_sample_rate().max(least),
                    range.max_sample_rate().min(most),
                )
            })
            .collect();
        let spans: Vec<_> = spans.into_iter().map(|(min, max)| span(min, max)).collect();
        format!("{} Hz", spans.join(", "))
    }

    /// Its channels, rates and blocks, in one line.
    pub(super) fn summary(&self) -> String {
        let plural = if self.most_channels() == 1 { "" } else { "s" };
        let channels = format!("{} channel{plural}", self.most_channels());
        match (self.system(), *self.ranges[0].buffer_size()) {
            (System::PulseAudio, _) => format!("{channels}, {} Hz", self.native_rate),
            (System::Jack, SupportedBufferSize::Range { max, .. }) => {
                format!("up to {channels}, {}, blocks of {max} frames", self.rates())
            }
            _ => format!("up to {channels}, {}", self.rates()),
        }
    }
}

fn span(min: u32, max: u32) -> String {
    if min == max {
        min.to_string()
    } else {
        format!("{min} to {max}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An interface with eight channels or none, in 16 or 32 bits, at two rates.
    fn interface() -> Offer {
        let blocks = SupportedBufferSize::Range { min: 16, max: 128 };
        let mut ranges = Vec::new();
        for format in [SampleFormat::I16, SampleFormat::I32] {
            for rate in [44_100, 96_000] {
                ranges.push(SupportedStreamConfigRange::new(
                    8, rate, rate, blocks, format,
                ));
            }
        }
        Offer {
            host: *finder::hosts().last().unwrap(),
            id: "card".into(),
            direction: Direction::Output,
            native_rate: 96_000,
            native_channels: 8,
            ranges,
        }
    }

    #[test]
    fn what_is_not_demanded_is_fitted_to_the_device() {
        let offer = interface();
        assert_eq!(offer.rate(None, Some(44_100)).unwrap(), 44_100);
        assert_eq!(offer.rate(None, Some(48_000)).unwrap(), 96_000);
        let choice = offer.choose(96_000, &[0, 1], None, 256).unwrap();
        assert_eq!(
            (choice.format, choice.config.channels),
            (SampleFormat::I32, 8)
        );
        assert_eq!(choice.config.buffer_size, BufferSize::Fixed(128));
    }

    #[test]
    fn a_refusal_says_what_is_available() {
        let offer = interface();
        let says = |error: Error, text| assert!(error.to_string().contains(text), "{error}");
        says(
            offer.rate(Some(48_000), None).unwrap_err(),
            "44100, 96000 Hz, not 48000",
        );
        says(
            offer.choose(96_000, &[0], Some(8), 256).unwrap_err(),
            "16 to 128 frames, not 8",
        );
        says(
            offer.choose(96_000, &[8], None, 256).unwrap_err(),
            "has 8 channels, and 9",
        );
        says(
            refusal("card", Direction::Input, &ErrorKind::DeviceBusy.into()),
            "is busy",
        );
    }
}
