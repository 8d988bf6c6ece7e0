//! How one spell of use of the devices is laid out: its rates, blocks and channels.

use baton_control::{Controller, Processor};
use baton_engine::{Format, Speakers};
use baton_language::Time;

use crate::clocks::{self, Cadence, Capture, CaptureFeed, Clock, Intake, Timing};
use crate::decoder::Decoder;
use crate::devices::{Choice, DeviceRequest, Host, Offer, Offers, Routing};
use crate::error::{Error, MOST_LATENCY_SECONDS, Result};
use crate::realtime::BLOCK;
use crate::settings::Buffering;

/// The output of a connection.
pub(crate) struct Layout {
    pub(crate) choice: Choice,
    pub(crate) routing: Routing,
    /// The devices, in words.
    pub(crate) route: String,
    /// What finds the same devices again, and no others.
    pub(crate) request: DeviceRequest,
    /// What a user should know of where the sound goes.
    pub(crate) warnings: Vec<String>,
}

/// An input device, and the two ends of the bridge from it.
pub(crate) struct Source {
    pub(crate) format: Format,
    pub(crate) choice: Choice,
    pub(crate) capture: Capture,
    pub(crate) feed: CaptureFeed,
    pub(crate) warning: Option<String>,
}

/// The format for a rack that a file feeds, from where that has got to.
pub(crate) fn file_format(
    output: &Offer,
    request: &DeviceRequest,
    file: &Decoder,
    seconds: f64,
) -> Result<Format> {
    let rate = output.rate(request.rate, file.rate)?;
    let start = Time::Seconds(seconds).frames(rate);
    let format = Format::new(rate, file.channels).with_block(BLOCK);
    Ok(format.with_speakers(file.speakers).with_start(start))
}

pub(crate) fn capture(
    input: &Offer,
    output: &Offer,
    request: &DeviceRequest,
    buffering: Buffering,
) -> Result<Source> {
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
    let mut channels: Vec<usize> = request.input_channels.clone().unwrap_or_else(first_two);
    if channels.len() == 1 && outputs > 1 {
        channels.push(channels[0]);
    }
    let routing = input.route(channels)?;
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
        cadence: output.host.cadence(),
        latency,
    };
    let format = Format::new(output_rate, routing.channels.len()).with_block(BLOCK);
    let warning = input.unwired(&routing).filter(|_| !request.leaves_patching);
    let intake = Intake {
        device_channels: routing.width,
        routing: routing.channels,
    };
    let (capture, feed) = clocks::bridge(intake, timing);
    Ok(Source {
        format,
        choice,
        capture,
        feed,
        warning,
    })
}

/// The block when none is asked for: short for an instrument, safe for a listener.
fn usual_block(host: Host, is_live: bool, rate: u32) -> u32 {
    let at_48k = match (host.cadence(), is_live) {
        (Cadence::Loose, true) => 512,
        (Cadence::Loose, false) => 2048,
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

/// The mask of more than two channels, if it names a speaker for each.
fn surround_mask(format: Format) -> Option<u32> {
    let places = || format.speakers.places(format.channels);
    let is_surround = format.channels > 2 && matches!(format.speakers, Speakers::Mask(_));
    (is_surround && places().all(|place| place != 0)).then(|| places().sum())
}

impl Layout {
    pub(crate) fn new(
        offers: &Offers,
        request: &DeviceRequest,
        processor: &Processor,
        controller: &mut Controller,
    ) -> Result<Self> {
        let (output, rate) = (&offers.output, processor.input_format().rate);
        let mut warnings = Vec::from_iter(
            offers
                .passed_over
                .iter()
                .map(|why| format!("{why}; going on without it")),
        );
        let in_order = || output.route((0..processor.output_channels()).collect());
        // Only a file can say that channels are for certain speakers, and a list overrules it.
        let is_placed =
            request.output_channels.is_none() && surround_mask(processor.input_format()).is_some();
        let mask = is_placed.then(|| controller.hold_speakers().and_then(surround_mask));
        let routing = match (&request.output_channels, mask.flatten()) {
            (Some(channels), _) => output.route(channels.clone())?,
            (None, None) => in_order()?,
            (None, Some(mask)) => match output.route_to_speakers(mask)? {
                Some(routing) => routing,
                None => {
                    warnings.push(output.unnamed_speakers(mask));
                    in_order()?
                }
            },
        };
        warnings.extend(
            output
                .unwired(&routing)
                .filter(|_| !request.leaves_patching),
        );
        let usual = usual_block(output.host, offers.input.is_some(), rate);
        let choice = output.choose(rate, &routing, request.block, usual)?;
        let from =
            (offers.input.as_ref()).map_or(String::new(), |input| format!("{} to ", input.id));
        let id = |device: &Offer| (!device.is_default).then(|| device.id.clone());
        Ok(Self {
            route: format!(
                "{}: {from}{}, {rate} Hz, {} frames",
                output.host, output.id, choice.block
            ),
            // When a server dies, another host's default may be a loudspeaker in another room. And
            // when a device goes, a part of its name may fit another.
            request: DeviceRequest {
                host: Some(output.host),
                // Behind a sink, the default has no mark of its own.
                output: id(output).filter(|_| request.sink.is_none() || request.output.is_some()),
                input: offers.input.as_ref().and_then(id),
                is_exact: true,
                ..request.clone()
            },
            choice,
            routing,
            warnings,
        })
    }
}
