//! The flags that `baton play` and `baton live` share.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, Result};
use baton_control::Controller;
use baton_effects::{Unit, limits};
use baton_files::{Container, on_interrupt};
use baton_language::RackParser;
use baton_language::Time;
use baton_language::units;
use baton_live::{DeviceRequest, Host, Input, Session, Settings};
use clap::{Args, ValueHint, value_parser};

use super::{RackArgs, UsageError, advice, values};
use crate::view::{Detail, View};

#[derive(Args)]
pub(super) struct SoundArgs {
    #[command(flatten)]
    rack: RackArgs,
    /// A rack that runs last, and that no reload or controller can change.
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    guard: Option<PathBuf>,
    /// Change the level before the rack.
    #[arg(long, value_name = "DB", default_value = "0dB", value_parser = gain, allow_hyphen_values = true)]
    input_gain: f64,
    /// Stop after this long.
    #[arg(long, value_name = "TIME")]
    duration: Option<Time>,
    /// Save the output: as 32-bit float WAV, or as 24-bit FLAC.
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    record: Option<PathBuf>,
    /// Let the recording replace a file.
    #[arg(long, requires = "record")]
    force: bool,
    /// Print status lines, even on a terminal.
    #[arg(long)]
    plain: bool,
    /// Print only warnings and errors.
    #[arg(long, short)]
    quiet: bool,

    /// The sound system, such as jack, pulseaudio or alsa [default: the first that is running].
    #[arg(long, value_name = "NAME", help_heading = "Devices")]
    host: Option<Host>,
    /// The output device, or a part of its name. `baton devices` lists them.
    #[arg(long, value_name = "NAME", help_heading = "Devices")]
    output: Option<String>,
    /// The device channels that the rack feeds, such as 3,4 [default: the first].
    #[arg(long, value_name = "LIST", value_parser = channels, help_heading = "Devices")]
    output_channels: Option<Channels>,
    /// The sample rate of the rack and the output [default: the device's own].
    #[arg(long, value_name = "HZ", value_parser = values::rate, help_heading = "Devices")]
    rate: Option<u32>,
    /// The frames in each of the device's callbacks.
    #[arg(long, value_name = "FRAMES", value_parser = value_parser!(u32).range(1..=16_384), help_heading = "Devices")]
    block: Option<u32>,

    /// Take /baton/LABEL/PARAM over OSC, from this machine alone unless an address is given.
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = socket, help_heading = "Control")]
    osc: Option<SocketAddr>,
    /// The MIDI input for the rack's midi( ) mappings, or a part of its name [default: all].
    #[arg(long, value_name = "NAME", help_heading = "Control")]
    midi: Option<String>,
}

impl SoundArgs {
    /// Plays to the end. `devices` has what the command's own flags ask for.
    pub(super) fn run(
        self,
        input: Input,
        devices: DeviceRequest,
        parser: &RackParser,
    ) -> Result<()> {
        let output_channels = self.output_channels.map(|Channels(list)| list);
        let list = output_channels.as_deref().unwrap_or_default();
        if (1..list.len()).any(|at| list[..at].contains(&list[at])) {
            return Err(UsageError::new("--output-channels names a channel twice").into());
        }
        if let Some(path) = &self.record {
            let Ok(Container::Wav | Container::Flac | Container::Raw) = Container::for_path(path)
            else {
                return Err(UsageError::new("--record writes .wav, .flac and .raw").into());
            };
        }
        if let Input::File(playback) = &input {
            self.rack.check_stdin(&playback.path)?;
        }
        let mut controller = Controller::new(self.rack.load(parser)?, &self.rack.options()?);
        if let Some(path) = &self.guard {
            controller = controller.with_guard(parser.open(path).map_err(UsageError::new)?);
        }
        controller.set_input_gain_db(self.input_gain);
        let (rack, parser) = (self.rack, parser.clone());
        let record = self.record.clone();
        let settings = Settings {
            read_rack: Box::new(move |folder| rack.read_again(&parser, folder, record.as_deref())),
            devices: DeviceRequest {
                host: self.host,
                output: self.output,
                rate: self.rate,
                block: self.block,
                output_channels,
                ..devices
            },
            duration: self.duration,
            osc: self.osc,
            midi: self.midi,
            record: self.record,
            replace: self.force,
        };
        let view = View::new(match (self.quiet, self.plain) {
            (true, _) => Detail::Quiet,
            (false, true) => Detail::Lines,
            (false, false) => Detail::Auto,
        });
        let session =
            Session::new(input, controller, settings, Box::new(view)).map_err(advice::for_live)?;
        let waker = session.waker();
        on_interrupt(move || waker.interrupt()).context("cannot catch Ctrl-C")?;
        session.run().map_err(advice::for_live)
    }
}

/// Device channels, counted from 0.
#[derive(Clone)]
pub(super) struct Channels(pub(super) Vec<usize>);

/// Channels as people count them: `1`, `3,4` or `1-6`.
pub(super) fn channels(text: &str) -> Result<Channels, String> {
    let hint = || {
        format!(
            "write up to {0} channels from 1 to {0}, such as 1 or 3,4 or 1-6",
            limits::CHANNELS
        )
    };
    let number = |text: &str| {
        text.trim()
            .parse()
            .ok()
            .filter(|n| (1..=limits::CHANNELS).contains(n))
    };
    let mut list = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let range = number(first)
            .zip(number(last))
            .filter(|(first, last)| first <= last);
        let (first, last) = range.ok_or_else(hint)?;
        list.extend(first - 1..last);
    }
    (list.len() <= limits::CHANNELS)
        .then_some(Channels(list))
        .ok_or_else(hint)
}

fn gain(text: &str) -> Result<f64, String> {
    let db = units::parse(text, Unit::Decibels);
    db.filter(|db| Controller::INPUT_GAINS_DB.contains(db))
        .ok_or_else(|| {
            let (least, most) = Controller::INPUT_GAINS_DB.into_inner();
            format!("write a gain from {least}dB to {most:+}dB, such as +6dB")
        })
}

fn socket(text: &str) -> Result<SocketAddr, String> {
    let address = match text.parse::<u16>() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text
            .to_socket_addrs()
            .ok()
            .and_then(|mut found| found.next()),
    };
    address
        .ok_or_else(|| "write a port such as 9000, or 0.0.0.0:9000 to let other machines in".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_are_counted_from_one() {
        assert_eq!(channels("2, 5-7,1").unwrap().0, [1, 4, 5, 6, 0]);
        for bad in ["", "0", "65", "3-2", "left", "1-64,1"] {
            assert!(channels(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_bare_port_is_on_loopback() {
        assert_eq!(socket("9000").unwrap().to_string(), "127.0.0.1:9000");
        assert_eq!(socket("[::1]:9000").unwrap().to_string(), "[::1]:9000");
        assert!(socket("90000").is_err());
    }
}
