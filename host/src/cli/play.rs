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
  baton play album/ party.m3u -r room.rack
  baton play riff.wav --loop -r amp.rack      (save amp.rack to hear the change)
  baton play pink -e 'lowpass 2k' --duration 10s";

/// Plays files through a rack.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Play {
    /// Audio files, folders and M3U lists; or `-` for stdin, or a test signal such as sine:440Hz or pink.
    #[arg(value_name = "IN", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Start this far into the first file.
    #[arg(long, value_name = "TIME")]
    start: Option<Time>,
    /// Go back to the start after the last file.
    #[arg(long = "loop")]
    repeats: bool,
    #[command(flatten)]
    sound: SoundArgs,
}

impl Play {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let playback = Playback {
            paths: self.paths,
            start: self.start,
            repeats: self.repeats,
        };
        self.sound
            .run(Input::File(playback), DeviceRequest::default(), parser)
    }
}
