//! Reads and builds a fuzzer's input in a folder of its own, beside a few files that it can name.

use std::fs;
use std::sync::LazyLock;

use baton_effects::Options;
use baton_engine::Format;
use baton_language::{Diagnostic, RackFile};
use tempfile::TempDir;

/// Larger racks are only read, so that the time goes to the parser.
const MOST_BUILT: usize = 8;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a"), "dry: tap; chain { gain 1 }").unwrap();
    fs::write(folder.path().join("b"), "Channel: R\nPreamp: 1 dB").unwrap();
    folder
});

/// Saves `bytes` under `name`, and reads that with a directive such as `include`.
pub fn try_as(name: &str, bytes: &[u8], directive: &str) {
    // No path may lead out of the folder. A note value has a digit before its slash.
    let leads_out = |(at, byte): (usize, &u8)| {
        *byte == b'\\' || *byte == b'/' && !bytes[..at].last().is_some_and(u8::is_ascii_digit)
    };
    if ["include", "eq"].contains(&directive) && bytes.iter().enumerate().any(leads_out) {
        return;
    }
    let path = FOLDER.path().join(name);
    fs::write(&path, bytes).unwrap();
    let file = match RackFile::parse(&format!("{directive} \"{}\"", path.display())) {
        Ok(file) => file,
        Err(error) => return check(&error),
    };
    let items = file.description().items();
    // Nested oversampling may rightly take more memory than the fuzzer allows.
    let oversamplers = items
        .iter()
        .filter(|item| item.effect().name == "oversample");
    if items.len() > MOST_BUILT || oversamplers.count() > 1 {
        return;
    }
    match file.build(Format::new(8000, 2).with_block(16), &Options::default()) {
        Ok(mut built) => {
            built.warnings.iter().for_each(check);
            if directive == "amp" {
                (built.rack).process_interleaved(&[0.1; 64], &mut [0.0; 64]);
            }
        }
        Err(error) => check(&error),
    }
}

fn check(diagnostic: &Diagnostic) {
    let text = diagnostic.to_string();
    assert!(
        diagnostic.place().is_some() || text.ends_with("not shown"),
        "{text}"
    );
    assert!(!text.contains(|c: char| c.is_control() && !c.is_whitespace()));
}
