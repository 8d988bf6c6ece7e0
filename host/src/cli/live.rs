//! `baton live`.

use anyhow::Result;
use baton_language::RackParser;
use baton_language::Time;
use baton_live::{Buffering, Clock, DeviceRequest, Input};
use clap::Args;

use super::sound_args::{Channels, SoundArgs, channels};

const EXAMPLES: &str = "\
Examples:
  baton live -r amp.rack --input-channels 1      (save amp.rack to hear the change)
  baton live -r amp.rack --host alsa --input hw:1 --output hw:1 --block 64
  baton live --presets rig/ --input-channels 1   (program changes pick a rack)
  baton live --sink room -r room.rack            (EQ for every program)
  baton live -r vocal.rack --osc 9000 --record take.wav

A microphone that can hear the loudspeakers will howl: wear headphones.";

/// Runs an input device through a rack to an output device.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Live {
    #[command(flatten)]
    sound: SoundArgs,
    /// The input device, or a part of its name.
    #[arg(long, value_name = "NAME", help_heading = "Devices")]
    input: Option<String>,
    /// Make a sink for other programs to play into, as the default, and take that as the input.
    #[cfg(target_os = "linux")]
    #[arg(long, value_name = "NAME", value_parser = super::sound_args::name, help_heading = "Devices")]
    #[arg(conflicts_with_all = ["input", "no_connect"])]
    sink: Option<String>,
    /// The device channels that feed the rack. One channel feeds both sides [default: 1,2].
    #[arg(long, value_name = "LIST", value_parser = channels, help_heading = "Devices")]
    input_channels: Option<Channels>,
    /// Whether the two devices share a clock.
    #[arg(
        long,
        default_value = "auto",
        ignore_case = true,
        help_heading = "Devices"
    )]
    clock: Clock,
    /// The audio to keep between input and output, at least one block [default: as little as is safe].
    #[arg(long, value_name = "TIME", help_heading = "Devices")]
    latency: Option<Time>,
}

impl Live {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let devices = DeviceRequest {
            input: self.input,
            #[cfg(target_os = "linux")]
            sink: self.sink,
            input_channels: self.input_channels.map(|Channels(list)| list),
            ..DeviceRequest::default()
        };
        let buffering = Buffering {
            clock: self.clock,
            latency: self.latency,
        };
        self.sound.run(Input::Device(buffering), devices, parser)
    }
}
