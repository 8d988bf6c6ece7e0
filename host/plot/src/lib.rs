//! Measures a rack's response and draws it. This serves baton's own hosts, and may change in any
//! release.

#![doc(hidden)]

mod axis;
mod csv;
mod response;
mod sketch;
mod svg;

pub use csv::{frequency_csv, impulse_csv};
pub use response::{Probe, Response, Trace};
pub use sketch::sketch;
pub use svg::svg;
