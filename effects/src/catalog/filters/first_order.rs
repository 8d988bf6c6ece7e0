//! Gentle filters with one pole.

use super::{GAIN, frequency, warn_at_nyquist};
use crate::dsp::biquad::Biquad;
use crate::dsp::units::db_to_gain;
use crate::spec::{Build, Category, EffectSpec, Filter, ParamSpec, Problem, Setup, Unit};

const SHELF: &[ParamSpec] = &[frequency("freq", "where the gain is halfway, in dB"), GAIN];

pub(crate) static LOWSHELF1: EffectSpec = EffectSpec {
    name: "lowshelf1",
    category: Category::Filter,
    summary: "Boosts or cuts the lows, at no more than 6 dB an octave",
    details: "",
    example: "lowshelf1 freq=400Hz gain=+4dB",
    params: SHELF,
    build: Build::Filter(|setup| {
        shelf(setup, "changes the level of everything", |g| {
            ([g, 1.0], [g.recip(), 1.0])
        })
    }),
};

pub(crate) static HIGHSHELF1: EffectSpec = EffectSpec {
    name: "highshelf1",
    category: Category::Filter,
    summary: "Boosts or cuts the highs, at no more than 6 dB an octave",
    details: "",
    example: "highshelf1 freq=3kHz gain=-2dB",
    params: SHELF,
    build: Build::Filter(|setup| shelf(setup, "does nothing", |g| ([1.0, g], [1.0, g.recip()]))),
};

pub(crate) static TILT: EffectSpec = EffectSpec {
    name: "tilt",
    category: Category::Filter,
    summary: "Tips the balance between lows and highs",
    details: "The highs rise by half of `gain`, and the lows fall by the other half.",
    example: "tilt gain=+3dB",
    params: &[
        ParamSpec::number(
            "gain",
            "the highs' level above the lows'",
            Unit::Decibels,
            -60.0,
            60.0,
        )
        .or(0.0),
        frequency("freq", "the pivot, whose level stays").or(1000.0),
    ],
    build: Build::Filter(|setup| {
        warn_at_nyquist(setup, "changes the level of everything");
        let rate = setup.rate();
        Ok(Filter::single(
            setup,
            ["gain", "freq"],
            move |[gain, freq]| {
                let g = db_to_gain(gain / 2.0);
                Biquad::first_order([1.0, g], [g, 1.0], freq, rate)
            },
        ))
    }),
};

pub(crate) static DCBLOCK: EffectSpec = EffectSpec {
    name: "dcblock",
    category: Category::Filter,
    summary: "Removes a DC offset",
    details: "A first-order high-pass.",
    example: "dcblock",
    params: &[ParamSpec::number("freq", "the cutoff", Unit::Hertz, 0.1, 200.0).or(5.0)],
    build: Build::Filter(|setup| {
        let rate = setup.rate();
        Ok(Filter::single(setup, ["freq"], move |[freq]| {
            Biquad::first_order([0.0, 1.0], [1.0, 1.0], freq, rate)
        }))
    }),
};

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
            Biquad::first_order(zeros, poles, freq, rate)
        },
    ))
}
