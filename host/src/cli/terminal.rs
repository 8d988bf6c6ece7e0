//! Output that is safe for a terminal and survives a closed pipe, which `println!` does not.

use std::fmt::Display;
use std::io::{self, Write};

/// `text` with control characters escaped, so that a file name or a tag cannot drive the
/// terminal. Newlines and tabs stay.
pub(crate) fn printable(text: impl Display) -> String {
    let mut safe = String::new();
    for c in text.to_string().chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n' && c != '\t') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Writes data to stdout as it is. Pass the error up: a closed pipe then ends the command quietly.
pub(crate) fn print(data: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(data.as_ref())?;
    stdout.flush()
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

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn escape_sequences_become_text() {
        assert_eq!(printable("a\x1b[2J\r\u{9b}é\n"), "a\\u{1b}[2J\\r\\u{9b}é\n");
    }
}
