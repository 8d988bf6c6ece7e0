//! `baton devices`.

use anyhow::Result;
use baton_live::{Host, list_devices};
use clap::Args;

use super::terminal;

/// Lists the sound systems and their devices.
#[derive(Args)]
#[command(after_help = "The word after `input` or `output` is what --input and --output take.")]
pub(super) struct Devices {
    /// List this sound system alone.
    #[arg(long, value_name = "NAME")]
    host: Option<Host>,
}

impl Devices {
    pub(super) fn run(self) -> Result<()> {
        Ok(terminal::print(baton_language::printable(list_devices(
            self.host,
        )))?)
    }
}
