//! One spell of use of the devices: how it is laid out, and whether it is still alive.

use std::sync::Arc;
use std::time::Duration;

use baton_control::{Controller, Processor};
use baton_engine::Format;
use baton_language::Time;
use cpal::{BufferSize, HostId};

use crate::clocks::{self, Capture, CaptureFeed, Clock, Intake, Timing};
use crate::devices::{Choice, DeviceRequest, Offer, Offers, Running, System};
use crate::error::{Error, MOST_LATENCY_SECONDS, Result};
use crate::realtime::{BLOCK, Gauges};
use crate::settings::Buffering;

/// How long a device may go without calling back, beyond a few periods, and before its first call.
const SILENCE: Duration = Duration::from_secs(2);
const FIRST_SILENCE: Duration = Duration::from_secs(6);
/// The most that one check counts for, so that time spent suspended is not held against a device.
const LONGEST_STEP: Duration = Duration::from_millis(500);

/// The output of a connection.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) host: HostId,
    pub(crate) rate: u32,
    pub(crate) choice: Choice,
    /// The device channel for each output.
    pub(crate) routing: Vec<usize>,
    /// The devices, in words.
    pub(crate) route: String,
}

/// The format for a rack that a file feeds.
pub(crate) fn file_format(
    offers: &Offers,
    request: &DeviceRequest,
    rate: Option<u32>,
    channels: usize,
) -> Result<Format> {
    let rate = offers.output.rate(request.rate, rate)?;
    Ok(Format::new(rate, channels).with_block(BLOCK))
}

/// The format for a rack that a device feeds, and the two ends of the bridge from that device.
pub(crate) fn capture(
    input: &Offer,
    output: &Offer,
    request: &DeviceRequest,
    buffering: Buffering,
) -> Result<(Format, Choice, Capture, CaptureFeed)> {
    let output_rate = output.rate(request.rate, input.rate(None, None).ok())?;
    let input_rate = input.rate(None, Some(output_rate))?;
    let input_rate = request
        .rate
        .filter(|&rate| input.rate(Some(rate), None).is_ok())
        .unwrap_or(input_rate);
    if buffering.clock == Clock::Shared && input_rate != output_rate {
        return Err(Error::NoSharedClock {
            input_rate,
            output_rate,
        });
    }
    let outputs = request
        .output_channels
        .as_ref()
        .map_or(output.most_channels(), Vec::len);
    let first_two = || (0..input.most_channels().min(outputs).min(2)).collect();
    let mut routing: Vec<usize> = request.input_channels.clone().unwrap_or_else(first_two);
    if routing.len() == 1 && outputs > 1 {
        routing.push(routing[0]);
    }
    let choice = input.choose(
        input_rate,
        &routing,
        request.block,
        usual_block(input.host, true, input_rate),
    )?;
    let seconds = |time: Time| time.frames(output_rate) as f64 / f64::from(output_rate);
    let latency = buffering.latency.map(seconds);
    if latency.is_some_and(|seconds| seconds > MOST_LATENCY_SECONDS) {
        return Err(Error::LatencyTooLong);
    }
    let timing = Timing {
        input_rate,
        output_rate,
        clock: buffering.clock,
        cadence: System::of(output.host).cadence(),
        latency,
    };
    let format = Format::new(output_rate, routing.len()).with_block(BLOCK);
    let intake = Intake {
        format: choice.format,
        device_channels: choice.config.channels.into(),
        routing,
    };
    let (capture, feed) = clocks::bridge(intake, timing);
    Ok((format, choice, capture, feed))
}

/// The block when none is asked for: short for an instrument, safe for a listener.
fn usual_block(host: HostId, is_live: bool, rate: u32) -> u32 {
    let at_48k = match (System::of(host), is_live) {
        (System::PulseAudio, true) => 512,
        (System::PulseAudio, false) => 2048,
        (_, true) => 256,
        (_, false) => 1024,
    };
    (at_48k * (rate / 100) / 480).next_power_of_two()
}

/// Builds the rack for as many of the output's channels as it may have.
pub(crate) fn start(
    controller: &mut Controller,
    format: Format,
    output: &Offer,
    request: &DeviceRequest,
) -> Result<Processor> {
    let most = output.most_channels();
    let range = match &request.output_channels {
        Some(list) => list.len()..=list.len(),
        None => most.min(2)..=most,
    };
    controller
        .start_within(format, range)
        .map_err(|error| match error {
            baton_control::Error::TooManyChannels {
                channels, outputs, ..
            } => {
                let device = request.output_channels.is_none().then(|| output.id.clone());
                Error::TooFewOutputs {
                    channels,
                    outputs,
                    device,
                }
            }
            error => Error::Rack(error),
        })
}

impl Layout {
    pub(crate) fn new(
        offers: &Offers,
        request: &DeviceRequest,
        processor: &Processor,
    ) -> Result<Self> {
        let (output, format) = (&offers.output, processor.input_format());
        let first = || (0..processor.output_channels()).collect();
        let routing: Vec<usize> = request.output_channels.clone().unwrap_or_else(first);
        let usual = usual_block(output.host, offers.input.is_some(), format.rate);
        let choice = output.choose(format.rate, &routing, request.block, usual)?;
        let from = offers
            .input
            .as_ref()
            .map(|input| format!("{} to ", input.id));
        let block = match choice.config.buffer_size {
            BufferSize::Fixed(frames) => format!(", {frames} frames"),
            BufferSize::Default => String::new(),
        };
        let (host, rate) = (output.host, format.rate);
        Ok(Self {
            route: format!(
                "{host}: {}{}, {rate} Hz{block}",
                from.unwrap_or_default(),
                output.id
            ),
            host,
            rate,
            choice,
            routing,
        })
    }
}

/// Notices a stream that reports an error, and one that just stops.
pub(crate) struct Watchdog {
    running: Running,
    gauges: Arc<Gauges>,
    rate: u32,
    /// For the output, and the input if there is one.
    sides: Vec<Side>,
}

struct Side {
    callbacks: u64,
    silence: Duration,
    patience: Duration,
}

impl Watchdog {
    pub(crate) fn new(running: Running, gauges: Arc<Gauges>, rate: u32, has_input: bool) -> Self {
        let counts = [gauges.output_callbacks.get(), gauges.input_callbacks.get()];
        let sides = counts.map(|callbacks| Side {
            callbacks,
            silence: Duration::ZERO,
            patience: FIRST_SILENCE,
        });
        Self {
            running,
            gauges,
            rate,
            sides: sides.into_iter().take(1 + usize::from(has_input)).collect(),
        }
    }

    /// `step` is the time since the last check.
    pub(crate) fn check(&mut self, step: Duration) -> Result<()> {
        if let Some(error) = self.running.failure.get() {
            return Err(Error::Device(
                error.to_string().trim_end_matches(['.', ' ', ':']).into(),
            ));
        }
        let gauges = &self.gauges;
        let periods =
            Duration::from_secs_f64(4.0 * gauges.period.get() as f64 / f64::from(self.rate));
        let counts = [
            (&gauges.output_callbacks, "output"),
            (&gauges.input_callbacks, "input"),
        ];
        for (side, (count, name)) in self.sides.iter_mut().zip(counts) {
            if std::mem::replace(&mut side.callbacks, count.get()) == side.callbacks {
                side.silence += step.min(LONGEST_STEP);
            } else {
                (side.silence, side.patience) = (Duration::ZERO, SILENCE);
            }
            if side.silence > side.patience + periods {
                return Err(Error::Device(format!(
                    "the {name} has stopped calling back"
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watchdog() -> Watchdog {
        let running = Running {
            failure: Arc::default(),
            priority_refused: false,
        };
        Watchdog::new(running, Arc::default(), 48_000, true)
    }

    #[test]
    fn a_device_that_reports_an_error_is_noticed() {
        let mut dog = watchdog();
        dog.check(Duration::ZERO).unwrap();
        let unplugged = cpal::Error::with_message(cpal::ErrorKind::DeviceNotAvailable, "unplugged");
        dog.running.failure.set(unplugged).unwrap();
        assert_eq!(
            dog.check(Duration::ZERO).unwrap_err().to_string(),
            "unplugged"
        );
    }

    #[test]
    fn an_input_that_stops_is_noticed_but_a_suspended_machine_is_not() {
        let mut dog = watchdog();
        dog.gauges.input_callbacks.add(1);
        dog.check(Duration::ZERO).unwrap();
        dog.check(Duration::from_secs(3600)).unwrap();
        let mut checks = (0..20).map(|_| {
            dog.gauges.output_callbacks.add(1);
            dog.check(Duration::from_millis(100))
        });
        let error = checks.find_map(Result::err).unwrap();
        assert_eq!(error.to_string(), "the input has stopped calling back");
    }
}
