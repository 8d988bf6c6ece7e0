//! The flags that `baton play` and `baton live` share.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use baton_control::Controller;
use baton_effects::{Unit, limits};
use baton_files::{Container, on_interrupt};
use baton_language::RackParser;
use baton_language::Time;
use baton_language::units;
use baton_live::{DeviceRequest, Host, Input, Session, Settings, files_in};
use clap::{ArgGroup, Args, ValueHint, value_parser};

use super::{RackArgs, UsageError, advice, values};
use crate::view::{Detail, View};

/// As many as there are program changes.
const MOST_PRESETS: usize = 128;
const LONGEST_NAME: usize = 32;

#[derive(Args)]
#[command(group = ArgGroup::new("written").args(["record", "save"]).multiple(true))]
pub(super) struct SoundArgs {
    #[command(flatten)]
    rack: RackArgs,
    /// A folder of racks, in name order, for MIDI program changes 0 onwards, OSC and the digit keys.
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    presets: Option<PathBuf>,
    /// Where `s` and /baton/save write the rack with its present values [default: a new saved-N.rack].
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    save: Option<PathBuf>,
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
    /// Let the recording, or --save, replace a file.
    #[arg(long, requires = "written")]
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
    /// The client's name, as in JACK's NAME:in_1, NAME:out_1 and NAME:midi_in [default: baton].
    #[arg(long, value_name = "NAME", value_parser = name, help_heading = "Devices")]
    name: Option<String>,
    /// Leave JACK's ports for you to connect.
    #[arg(long, help_heading = "Devices")]
    no_connect: bool,

    /// Take /baton/LABEL/PARAM over OSC, from this machine alone unless an address is given.
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = socket, help_heading = "Control")]
    osc: Option<SocketAddr>,
    /// The MIDI input to listen to, or a part of its name [default: all].
    #[arg(long, value_name = "NAME", help_heading = "Control")]
    midi: Option<String>,
    /// The only MIDI channel to listen to [default: all].
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=16), help_heading = "Control")]
    midi_channel: Option<u8>,
    /// The MIDI controller that taps the rack's tempo.
    #[arg(long, value_name = "CC", value_parser = value_parser!(u8).range(..=127), help_heading = "Control")]
    tap: Option<u8>,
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
            (playback.paths.iter()).try_for_each(|path| self.rack.check_stdin(path))?;
        }
        if let Some(path) = self
            .save
            .as_ref()
            .filter(|path| path.exists() && !self.force)
        {
            return Err(baton_files::Error::Exists(path.clone()).into());
        }
        let only = match (self.no_connect, &devices.sink) {
            (true, _) => Some(("--no-connect is for JACK", "jack")),
            (_, Some(_)) => Some(("--sink is for PipeWire and PulseAudio", "pulseaudio")),
            _ => None,
        };
        let host = match only.map(|(why, name)| (why, name.parse::<Host>().ok())) {
            Some((why, only)) if self.host.is_some() && self.host != only => {
                return Err(UsageError::new(format_args!("{why}: leave out --host")).into());
            }
            Some((_, only)) => only,
            None => self.host,
        };
        let (presets, racks) = match &self.presets {
            Some(folder) => presets(folder, &self.rack)?.into_iter().unzip(),
            None => (Vec::new(), vec![self.rack]),
        };
        let mut files = racks
            .iter()
            .map(|rack| rack.load(parser))
            .collect::<Result<Vec<_>>>()?;
        let mut controller =
            Controller::new(files.remove(0), &racks[0].options()?).with_presets(files);
        if self.osc.is_some() || !(self.quiet || self.plain) && std::io::stderr().is_terminal() {
            controller = controller.with_gain_meters();
        }
        if let Some(path) = &self.guard {
            controller = controller.with_guard(parser.open(path).map_err(UsageError::new)?);
        }
        controller.set_input_gain_db(self.input_gain);
        let (reader, record) = (parser.clone(), self.record.clone());
        let settings = Settings {
            read_rack: Box::new(move |preset, folder| {
                racks[preset].read_again(&reader, folder, record.as_deref())
            }),
            parser: parser.clone(),
            presets,
            save: self.save,
            devices: DeviceRequest {
                host,
                name: self.name,
                leaves_patching: self.no_connect,
                midi: self.midi,
                output: self.output.filter(|name| name != "default"),
                rate: self.rate,
                block: self.block,
                output_channels,
                ..devices
            },
            duration: self.duration,
            osc: self.osc,
            midi_channel: self.midi_channel,
            tap: self.tap,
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

/// Each preset's name, and the flags that read it.
fn presets(folder: &Path, flags: &RackArgs) -> Result<Vec<(String, RackArgs)>, UsageError> {
    if flags.is_given() {
        return Err(UsageError::new(
            "--presets takes the place of -r and -e: `include` what they share, or run it last with --guard",
        ));
    }
    let racks = folder
        .is_dir()
        .then(|| files_in(folder, &["rack"], 1))
        .into_iter()
        .flatten();
    let racks = Vec::from_iter(racks.take(MOST_PRESETS + 1));
    if !(1..=MOST_PRESETS).contains(&racks.len()) {
        return Err(UsageError::new(format_args!(
            "--presets takes a folder with 1 to {MOST_PRESETS} files named NAME.rack, and {} is not one",
            folder.display()
        )));
    }
    let preset = |path: PathBuf| {
        (
            path.file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            flags.for_file(path),
        )
    };
    Ok(racks.into_iter().map(preset).collect())
}

/// A name that any sound system takes as it is.
pub(super) fn name(text: &str) -> Result<String, String> {
    let is_plain = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    (is_plain && (1..=LONGEST_NAME).contains(&text.len()))
        .then(|| text.into())
        .ok_or_else(|| {
            format!("write 1 to {LONGEST_NAME} letters from A to Z, digits, `_`, `-` and `.`")
        })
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
