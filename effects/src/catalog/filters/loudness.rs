//! A volume control that keeps the balance that the ear hears.

use crate::dsp::section::{Section, Shape};
use crate::dsp::units::db_to_gain;
use crate::spec::{EffectSpec, Filter, ParamSpec, Problem, Setup, params};

pub(crate) static LOUDNESS: EffectSpec = EffectSpec::filter(
    "loudness",
    "Turns down, and makes up the bass and treble that the ear then loses",
    build,
)
.with_details(
    "It follows the equal-loudness contours of ISO 226:2003 within 0.6 dB from 20 Hz to 12.5 kHz, \
     taking 0 dB for 80 phon, where it is flat. Below -50 dB the curve keeps its shape. No \
     frequency is ever raised above its input level.",
)
.with_example("loudness volume=-30dB")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::db("volume", "the level at 1 kHz", -100.0, 0.0).or(0.0),
    ParamSpec::percent("amount", "how much of the loss is made up", 0.0, 100.0).or(100.0),
}

/// A fit to the contours: each shelf's frequency, its Q, and its dB for each dB turned down.
const SHELVES: [(Shape, f64, f64, f64); 3] = [
    (Shape::LowShelf, 24.76, 0.498, 0.1922),
    (Shape::LowShelf, 193.3, 0.4096, 0.4536),
    (Shape::HighShelf, 10_406.0, 0.784, 0.24),
];
/// The same for the whole band, which falls a little faster than 1 kHz does.
const MIDDLE: f64 = -0.04;
const DEEPEST_DB: f64 = 50.0;

fn build(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    let rate = setup.rate();
    let design = move |[volume, amount]: [f64; 2], index: usize| {
        let depth = (-volume).min(DEEPEST_DB) * amount / 100.0;
        let (shape, hertz, q, slope) = SHELVES[index];
        let (zeros, poles) = shape.prototype(slope * depth, q);
        let level = if index == 0 {
            db_to_gain(volume + MIDDLE * depth)
        } else {
            1.0
        };
        Section::second_order(zeros.map(|term| level * term), poles, hertz, rate)
    };
    Ok(Filter::new(
        setup,
        ["volume", "amount"],
        SHELVES.len(),
        design,
    ))
}
