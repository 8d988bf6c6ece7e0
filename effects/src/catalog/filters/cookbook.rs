//! The eight biquads of the Audio EQ Cookbook.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};

use super::{GAIN, frequency, warn_at_nyquist};
use crate::dsp::section::{Section, Shape};
use crate::spec::{EffectSpec, Filter, ParamSpec, Problem, Setup};

const Q: ParamSpec = ParamSpec::plain("q", "the sharpness", 0.01, 1000.0)
    .or(FRAC_1_SQRT_2)
    .logarithmic();
const BANDWIDTH: ParamSpec =
    ParamSpec::plain("bw", "the width in octaves, in place of `q`", 0.002, 12.0).optional();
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
    &[CENTRE, GAIN, Q, BANDWIDTH],
    |setup| build(setup, Shape::Peak),
);

pub(crate) static LOWSHELF: EffectSpec = spec(
    "lowshelf",
    "Boosts or cuts the lows",
    "lowshelf freq=120Hz gain=+4dB",
    &[MIDPOINT, GAIN, Q],
    |setup| build(setup, Shape::LowShelf),
);

pub(crate) static HIGHSHELF: EffectSpec = spec(
    "highshelf",
    "Boosts or cuts the highs",
    "highshelf freq=8kHz gain=-3dB",
    &[MIDPOINT, GAIN, Q],
    |setup| build(setup, Shape::HighShelf),
);

pub(crate) static LOWPASS: EffectSpec = spec(
    "lowpass",
    "Removes the highs, at 12 dB an octave",
    "lowpass 5kHz",
    &[CUTOFF, Q, BANDWIDTH],
    |setup| build(setup, Shape::LowPass),
);

pub(crate) static HIGHPASS: EffectSpec = spec(
    "highpass",
    "Removes the lows, at 12 dB an octave",
    "highpass 80Hz",
    &[CUTOFF, Q, BANDWIDTH],
    |setup| build(setup, Shape::HighPass),
);

pub(crate) static BANDPASS: EffectSpec = spec(
    "bandpass",
    "Keeps one band, at 0 dB",
    "bandpass freq=1kHz q=2",
    &[CENTRE, Q, BANDWIDTH],
    |setup| build(setup, Shape::BandPass),
);

pub(crate) static NOTCH: EffectSpec = spec(
    "notch",
    "Removes one frequency",
    "notch freq=50Hz q=10",
    &[CENTRE, Q, BANDWIDTH],
    |setup| build(setup, Shape::Notch),
);

pub(crate) static ALLPASS: EffectSpec = spec(
    "allpass",
    "Turns the phase and leaves the level",
    "allpass freq=500Hz",
    &[CENTRE, Q, BANDWIDTH],
    |setup| build(setup, Shape::AllPass),
);

fn build(setup: &mut Setup<'_>, shape: Shape) -> Result<Filter, Problem> {
    let outcome = match shape {
        Shape::LowShelf => "changes the level of everything",
        Shape::HighPass | Shape::BandPass => "passes nothing",
        _ => "does nothing",
    };
    warn_at_nyquist(setup, outcome);
    let rate = setup.rate();
    let octaves = match shape {
        Shape::LowShelf | Shape::HighShelf => None,
        _ => setup.optional_number("bw"),
    };
    if octaves.is_some() && setup.number("q") != FRAC_1_SQRT_2 {
        return Err(Problem::with_param("bw", "give `q` or `bw`, not both"));
    }
    let design = move |freq, gain, q| {
        let q = octaves.map_or(q, |octaves| q_of_bandwidth(octaves, freq / rate));
        Section::cookbook(shape, freq, gain, q, rate)
    };
    Ok(match shape {
        Shape::Peak | Shape::LowShelf | Shape::HighShelf => {
            Filter::single(setup, ["freq", "gain", "q"], move |[freq, gain, q]| {
                design(freq, gain, q)
            })
        }
        _ => Filter::single(setup, ["freq", "q"], move |[freq, q]| design(freq, 0.0, q)),
    })
}

/// The cookbook's bandwidth form, which allows for the warping of frequency near half the rate.
fn q_of_bandwidth(octaves: f64, share_of_rate: f64) -> f64 {
    let angle = TAU * share_of_rate.min(0.499);
    (0.5 / (LN_2 / 2.0 * octaves * angle / angle.sin()).sinh()).max(0.001)
}
