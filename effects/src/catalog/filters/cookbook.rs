//! The eight biquads of the Audio EQ Cookbook.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};

use super::{GAIN, frequency, warn_at_nyquist};
use crate::dsp::matched;
use crate::dsp::section::{Section, Shape};
use crate::spec::{EffectSpec, Filter, ParamSpec, Problem, Setup};

const Q: ParamSpec = ParamSpec::plain("q", "the sharpness", 0.01, 1000.0)
    .or(FRAC_1_SQRT_2)
    .logarithmic();
const BANDWIDTH: ParamSpec =
    ParamSpec::plain("bw", "the width in octaves, in place of `q`", 0.002, 12.0).optional();
const DESIGN: ParamSpec = ParamSpec::choice(
    "design",
    "`matched` follows the analogue shape up to half the rate, for the work of two biquads",
    &["cookbook", "matched"],
);
const CENTRE: ParamSpec = frequency("freq", "the centre");
const CUTOFF: ParamSpec = frequency("freq", "the cutoff");
const MIDPOINT: ParamSpec = frequency("freq", "where the gain is halfway, in dB");

const fn spec(
    name: &'static str,
    summary: &'static str,
    example: &'static str,
    params: &'static [ParamSpec],
    build: fn(&mut Setup<'_>) -> Result<Filter, Problem>,
) -> EffectSpec {
    EffectSpec::filter(name, summary, build)
        .with_details("An Audio EQ Cookbook biquad.")
        .with_example(example)
        .with_params(params)
}

pub(crate) static PEAK: EffectSpec = spec(
    "peak",
    "Boosts or cuts a band",
    "peak freq=3kHz gain=+2.5dB q=0.9",
    &[CENTRE, GAIN, Q, BANDWIDTH, DESIGN],
    |setup| build(setup, Shape::Peak),
);

pub(crate) static LOWSHELF: EffectSpec = spec(
    "lowshelf",
    "Boosts or cuts the lows",
    "lowshelf freq=120Hz gain=+4dB",
    &[MIDPOINT, GAIN, Q, DESIGN],
    |setup| build(setup, Shape::LowShelf),
);

pub(crate) static HIGHSHELF: EffectSpec = spec(
    "highshelf",
    "Boosts or cuts the highs",
    "highshelf freq=8kHz gain=-3dB",
    &[MIDPOINT, GAIN, Q, DESIGN],
    |setup| build(setup, Shape::HighShelf),
);

pub(crate) static LOWPASS: EffectSpec = spec(
    "lowpass",
    "Removes the highs, at 12 dB an octave",
    "lowpass 5kHz",
    &[CUTOFF, Q, BANDWIDTH, DESIGN],
    |setup| build(setup, Shape::LowPass),
);

pub(crate) static HIGHPASS: EffectSpec = spec(
    "highpass",
    "Removes the lows, at 12 dB an octave",
    "highpass 80Hz",
    &[CUTOFF, Q, BANDWIDTH, DESIGN],
    |setup| build(setup, Shape::HighPass),
);

pub(crate) static BANDPASS: EffectSpec = spec(
    "bandpass",
    "Keeps one band, at 0 dB",
    "bandpass freq=1kHz q=2",
    &[CENTRE, Q, BANDWIDTH, DESIGN],
    |setup| build(setup, Shape::BandPass),
);

pub(crate) static NOTCH: EffectSpec = spec(
    "notch",
    "Removes one frequency",
    "notch freq=50Hz q=10",
    &[CENTRE, Q, BANDWIDTH, DESIGN],
    |setup| build(setup, Shape::Notch),
);

pub(crate) static ALLPASS: EffectSpec = spec(
    "allpass",
    "Turns the phase and leaves the level",
    "allpass freq=500Hz",
    &[CENTRE, Q, BANDWIDTH, DESIGN],
    |setup| build(setup, Shape::AllPass),
);

fn build(setup: &mut Setup<'_>, shape: Shape) -> Result<Filter, Problem> {
    let outcome = match shape {
        Shape::LowShelf => "changes the level of everything",
        Shape::HighPass | Shape::BandPass => "passes nothing",
        _ => "does nothing",
    };
    let is_matched = setup.choice("design") == "matched";
    if !is_matched {
        warn_at_nyquist(setup, outcome);
    }
    let rate = setup.rate();
    let octaves = match shape {
        Shape::LowShelf | Shape::HighShelf => None,
        _ => setup.optional_number("bw"),
    };
    if octaves.is_some() && setup.number("q") != FRAC_1_SQRT_2 {
        return Err(Problem::with_param("bw", "give `q` or `bw`, not both"));
    }
    let sections = if is_matched { matched::SECTIONS } else { 1 };
    let design = move |freq, gain, q, section| {
        if is_matched {
            let q = octaves.map_or(q, |octaves| q_of_bandwidth(octaves, 1.0));
            return matched::section(shape, [freq, gain, q], rate, section);
        }
        let q = octaves.map_or(q, |octaves| q_of_bandwidth(octaves, warping(freq / rate)));
        Section::cookbook(shape, freq, gain, q, rate)
    };
    Ok(match shape {
        Shape::Peak | Shape::LowShelf | Shape::HighShelf => Filter::new(
            setup,
            ["freq", "gain", "q"],
            sections,
            move |[freq, gain, q], section| design(freq, gain, q, section),
        ),
        _ => Filter::new(setup, ["freq", "q"], sections, move |[freq, q], section| {
            design(freq, 0.0, q, section)
        }),
    })
}

/// The cookbook's bandwidth form.
fn q_of_bandwidth(octaves: f64, warping: f64) -> f64 {
    (0.5 / (LN_2 / 2.0 * octaves * warping).sinh()).max(0.001)
}

/// How many times the bilinear transform narrows a band.
fn warping(share_of_rate: f64) -> f64 {
    let angle = TAU * share_of_rate.min(0.499);
    angle / angle.sin()
}
