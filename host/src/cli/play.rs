//! `baton play`.

use std::path::PathBuf;

use anyhow::Result;
use baton_language::RackParser;
use baton_language::Time;
use baton_live::{DeviceRequest, Input, Playback};
use clap::{Args, ValueHint};

use super::sound_args::SoundArgs;

const EXAMPLES: &str = "\
Examples:
  baton play album.flac -r room.rack
  baton play riff.wav --loop -r amp.rack      (save amp.rack to hear the change)
  baton play pink -e 'lowpass 2k' --duration 10s";

/// Plays a file through a rack.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Play {
    /// The audio file, `-` for stdin, or a test signal such as sine:440Hz or pink.
    #[arg(value_name = "IN", value_hint = ValueHint::FilePath)]
    path: PathBuf,
    /// Start this far into the file.
    #[arg(long, value_name = "TIME")]
    start: Option<Time>,
    /// Go back to the start at the end of the file.
    #[arg(long = "loop")]
    repeats: bool,
    #[command(flatten)]
    sound: SoundArgs,
}

impl Play {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let playback = Playback {
            path: self.path,
            start: self.start,
            repeats: self.repeats,
        };
        self.sound
            .run(Input::File(playback), DeviceRequest::default(), parser)
    }
}
