//! Gentle filters with one pole.

use super::{GAIN, frequency, warn_at_nyquist};
use crate::dsp::section::Section;
use crate::dsp::units::db_to_gain;
use crate::spec::{EffectSpec, Filter, ParamSpec, Problem, Setup, params};

const SHELF: &[ParamSpec] = &[frequency("freq", "where the gain is halfway, in dB"), GAIN];

pub(crate) static LOWSHELF1: EffectSpec = EffectSpec::filter(
    "lowshelf1",
    "Boosts or cuts the lows, at no more than 6 dB an octave",
    lowshelf1,
)
.with_example("lowshelf1 freq=400Hz gain=+4dB")
.with_params(SHELF);

fn lowshelf1(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    shelf(setup, "changes the level of everything", |g| {
        ([g, 1.0], [g.recip(), 1.0])
    })
}

pub(crate) static HIGHSHELF1: EffectSpec = EffectSpec::filter(
    "highshelf1",
    "Boosts or cuts the highs, at no more than 6 dB an octave",
    highshelf1,
)
.with_example("highshelf1 freq=3kHz gain=-2dB")
.with_params(SHELF);

fn highshelf1(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    shelf(setup, "does nothing", |g| ([1.0, g], [1.0, g.recip()]))
}

pub(crate) static TILT: EffectSpec =
    EffectSpec::filter("tilt", "Tips the balance between lows and highs", tilt)
        .with_details("The highs rise by half of `gain`, and the lows fall by the other half.")
        .with_example("tilt gain=+3dB")
        .with_params(TILT_PARAMS);

params! {
    const TILT_PARAMS;
    ParamSpec::db("gain", "the highs' level above the lows'", -60.0, 60.0).or(0.0),
    frequency("freq", "the pivot, whose level stays").or(1000.0),
}

fn tilt(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    warn_at_nyquist(setup, "changes the level of everything");
    let rate = setup.rate();
    Ok(Filter::single(
        setup,
        ["gain", "freq"],
        move |[gain, freq]| {
            let g = db_to_gain(gain / 2.0);
            Section::first_order([1.0, g], [g, 1.0], freq, rate)
        },
    ))
}

pub(crate) static DCBLOCK: EffectSpec =
    EffectSpec::filter("dcblock", "Removes a DC offset", dcblock)
        .with_details("A first-order high-pass.")
        .with_params(&[ParamSpec::hz("freq", "the cutoff", 0.1, 200.0).or(5.0)]);

fn dcblock(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    let rate = setup.rate();
    Ok(Filter::single(setup, ["freq"], move |[freq]| {
        Section::first_order([0.0, 1.0], [1.0, 1.0], freq, rate)
    }))
}

/// `prototype` gives the zeros and poles for the square root of the shelf's gain.
fn shelf(
    setup: &mut Setup<'_>,
    at_nyquist: &str,
    prototype: fn(f64) -> ([f64; 2], [f64; 2]),
) -> Result<Filter, Problem> {
    warn_at_nyquist(setup, at_nyquist);
    let rate = setup.rate();
    Ok(Filter::single(
        setup,
        ["freq", "gain"],
        move |[freq, gain]| {
            let (zeros, poles) = prototype(db_to_gain(gain / 2.0));
            Section::first_order(zeros, poles, freq, rate)
        },
    ))
}
