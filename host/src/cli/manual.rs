//! `baton completions` and `baton man`, both derived from the command line's definition.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, UsageError, terminal};

/// Prints a shell's completion script.
#[derive(Args)]
#[command(after_help = "\
Examples:
  baton completions bash > ~/.local/share/bash-completion/completions/baton
  baton completions fish > ~/.config/fish/completions/baton.fish")]
pub(super) struct Completions {
    /// The shell.
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "baton", &mut script);
        Ok(terminal::print(script)?)
    }
}

/// Prints a man page, or writes them all to a folder.
#[derive(Args)]
#[command(after_help = "\
Examples:
  baton man render | man -l -
  baton man --out-dir ~/.local/share/man/man1")]
pub(super) struct Man {
    /// The command whose page to print [default: baton itself].
    command: Option<String>,
    /// Write baton.1 and a page for each command here.
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    out_dir: Option<PathBuf>,
}

impl Man {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut baton = Cli::command().disable_help_subcommand(true);
        if let Some(folder) = self.out_dir {
            return std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(baton, &folder))
                .with_context(|| format!("cannot write to {}", folder.display()));
        }
        baton.build();
        let command = match &self.command {
            None => &baton,
            Some(name) => baton.find_subcommand(name).ok_or_else(|| {
                UsageError::new(format!("no command `{name}`: `baton --help` lists them"))
            })?,
        };
        let mut page = Vec::new();
        clap_mangen::Man::new(command.clone()).render(&mut page)?;
        Ok(terminal::print(page)?)
    }
}
