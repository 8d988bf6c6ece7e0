//! Measures a rack's response and draws it.

mod axis;
mod csv;
mod response;
mod sketch;
mod spectrogram;
mod svg;

pub(crate) use csv::{frequency_csv, impulse_csv};
pub(crate) use response::{Probe, Response};
pub(crate) use sketch::sketch;
pub(crate) use spectrogram::Spectrogram;
pub(crate) use svg::svg;
