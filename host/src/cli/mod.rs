//! The command line: one module for each command.

mod advice;
mod check;
#[cfg(feature = "live")]
mod devices;
mod effects;
mod exit;
mod info;
#[cfg(feature = "live")]
mod live;
mod manual;
#[cfg(feature = "live")]
mod play;
mod plot;
mod progress;
mod rack_args;
mod render;
#[cfg(feature = "live")]
mod sound_args;
mod stress;
pub(crate) mod terminal;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub(crate) use exit::UsageError;
pub(crate) use rack_args::RackArgs;

const EXAMPLES: &str = "\
Examples:
  baton render in.wav out.wav -e 'highpass 80; compressor threshold=-24dB ratio=3'
  baton render takes/ --out-dir mastered -r master.rack --normalize -16LUFS
  baton effects reverb

`baton COMMAND --help` has more for each command.";

/// Runs audio through racks of effects, live or from files.
#[derive(Parser)]
#[command(name = "baton", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Render),
    #[cfg(feature = "live")]
    Play(play::Play),
    #[cfg(feature = "live")]
    Live(live::Live),
    #[cfg(feature = "live")]
    Devices(devices::Devices),
    Info(info::Info),
    Stress(stress::Stress),
    Check(check::Check),
    Plot(plot::Plot),
    Effects(effects::Effects),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    exit::status(match Cli::parse().command {
        Command::Render(command) => command.run(),
        #[cfg(feature = "live")]
        Command::Play(command) => command.run(),
        #[cfg(feature = "live")]
        Command::Live(command) => command.run(),
        #[cfg(feature = "live")]
        Command::Devices(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::Stress(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Plot(command) => command.run(),
        Command::Effects(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    })
}
