//! The command line: one module for each command.

use std::process::ExitCode;

use clap::Parser;

/// Runs audio through racks of effects, live or from files.
#[derive(Parser)]
#[command(name = "baton", version)]
struct Cli {}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
