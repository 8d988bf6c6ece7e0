//! Output that is safe for a terminal and survives a closed pipe, which `println!` does not.

use std::fmt::Display;
use std::io::{self, Write};

use baton_language::printable;

/// Writes data to stdout as it is. Pass the error up: a closed pipe then ends the command quietly.
pub(crate) fn print(data: impl AsRef<[u8]>) -> io::Result<()> {
    // Only Rust's own stream knows how to write to a Windows console.
    if cfg!(windows) {
        return io::stdout()
            .write_all(data.as_ref())
            .and(io::stdout().flush());
    }
    baton_files::stdout::file()?.write_all(data.as_ref())
}

/// Writes a line to stderr.
pub(crate) fn note(message: impl Display) {
    let line = printable(message) + "\n";
    // With stderr gone there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Writes `warning: …` to stderr.
pub(crate) fn warning(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// Writes `error: …` to stderr.
pub(crate) fn error(message: impl Display) {
    note(format_args!("error: {message}"));
}
