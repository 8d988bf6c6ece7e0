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
mod plugins;
mod progress;
mod rack_args;
mod rack_parts;
mod render;
#[cfg(feature = "live")]
mod sound_args;
mod stress;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;

use baton_effects::Registry;
use clap::{Parser, Subcommand};

use crate::hosting::Hosting;
use crate::{language, terminal};
use exit::UsageError;
use rack_args::RackArgs;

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
    Join(render::Join),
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
    Plugins(plugins::Plugins),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// Runs the `baton` command, whose racks may name any effect of `registry`.
///
/// The first argument is the program's name. The command owns the process's terminal and its
/// Ctrl-C, so call this from `main`. `stress` panics unless
/// [`CountingAllocator`](baton_conformance::CountingAllocator) is the global allocator.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     let registry = baton_effects::Registry::new();
///     baton_host::run(std::env::args_os(), &registry)
/// }
/// ```
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>, registry: &Registry) -> ExitCode {
    let command = match Cli::try_parse_from(args.into_iter().map(Into::<OsString>::into)) {
        Ok(cli) => cli.command,
        Err(help_or_error) => {
            let _ = help_or_error.print();
            return ExitCode::from(help_or_error.exit_code() as u8);
        }
    };
    let parser = &language::parser()
        .registry(registry)
        .plugins(Hosting::new())
        .answering(baton_render::flags::ANSWERS);
    exit::status(match command {
        Command::Render(command) => command.run(parser),
        Command::Join(command) => command.run(parser),
        #[cfg(feature = "live")]
        Command::Play(command) => command.run(parser),
        #[cfg(feature = "live")]
        Command::Live(command) => command.run(parser),
        #[cfg(feature = "live")]
        Command::Devices(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::Stress(command) => command.run(parser),
        Command::Check(command) => command.run(parser),
        Command::Plot(command) => command.run(parser),
        Command::Effects(command) => command.run(parser),
        Command::Plugins(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    })
}
