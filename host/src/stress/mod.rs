//! Measures how a rack holds its deadline. Every figure is measured; none is assumed.

pub(crate) mod chaos;
mod clock;
pub(crate) mod compare;
pub(crate) mod find_max;
pub(crate) mod profile;
pub(crate) mod report;
mod trial;

pub(crate) use trial::{Input, Trial};

/// What one kind of stress found.
pub(crate) struct Outcome {
    pub(crate) text: String,
    pub(crate) json: serde_json::Value,
    /// Why the command should fail, once the rest is printed.
    pub(crate) failure: Option<String>,
}

/// A count of bytes, for people.
fn bytes(count: u64) -> String {
    match count {
        0..100_000 => format!("{count} bytes"),
        100_000..10_000_000 => format!("{:.0} KB", count as f64 / 1e3),
        _ => format!("{:.0} MB", count as f64 / 1e6),
    }
}
