//! The built-in effects, in the order that the reference gives them.

use super::{colour, containers, dynamics, filters, routing, space, time};
use crate::spec::EffectSpec;

static CATALOG: &[&EffectSpec] = &[
    // Level and routing
    &routing::gain::GAIN,
    &routing::pan::PAN,
    &routing::width::WIDTH,
    &routing::polarity::POLARITY,
    &routing::crossfeed::CROSSFEED,
    &routing::matrix::MATRIX,
    // Filters
    &filters::cookbook::PEAK,
    &filters::cookbook::LOWSHELF,
    &filters::cookbook::HIGHSHELF,
    &filters::cookbook::LOWPASS,
    &filters::cookbook::HIGHPASS,
    &filters::cookbook::BANDPASS,
    &filters::cookbook::NOTCH,
    &filters::cookbook::ALLPASS,
    &filters::first_order::LOWSHELF1,
    &filters::first_order::HIGHSHELF1,
    &filters::first_order::TILT,
    &filters::first_order::DCBLOCK,
    &filters::crossover::BUTTERWORTH,
    &filters::crossover::LINKWITZRILEY,
    &filters::crossover::LINKWITZ,
    &filters::graphic::GRAPHIC,
    &filters::loudness::LOUDNESS,
    &filters::raw::BIQUAD,
    &filters::raw::IIR,
    &filters::curve::CURVE,
    &filters::sinc::SINC,
    &filters::dehum::DEHUM,
    &filters::svf::SVF,
    &filters::ladder::LADDER,
    // Dynamics
    &dynamics::compressor::COMPRESSOR,
    &dynamics::limiter::LIMITER,
    &dynamics::gate::GATE,
    &dynamics::expander::EXPANDER,
    &dynamics::deesser::DEESSER,
    &dynamics::transient::TRANSIENT,
    &dynamics::leveller::LEVELLER,
    &dynamics::denoise::DENOISE,
    &dynamics::tap::TAP,
    // Time and modulation
    &time::delay::DELAY,
    &time::chorus::CHORUS,
    &time::flanger::FLANGER,
    &time::phaser::PHASER,
    &time::tremolo::TREMOLO,
    &time::vibrato::VIBRATO,
    &time::pitch::PITCH,
    // Colour
    &colour::saturate::SATURATE,
    &colour::clip::CLIP,
    &colour::bitcrush::BITCRUSH,
    &colour::amp::AMP,
    // Space
    &space::reverb::REVERB,
    &space::convolve::CONVOLVE,
    // Containers
    &containers::chain::CHAIN,
    &containers::parallel::PARALLEL,
    &containers::multiband::MULTIBAND,
    &containers::midside::MIDSIDE,
    &containers::channels::CHANNELS,
    &containers::feedback::FEEDBACK,
    &containers::oversample::OVERSAMPLE,
    &containers::add::ADD,
];

/// Every built-in effect, grouped by [`Category`](crate::Category).
pub fn catalog() -> &'static [&'static EffectSpec] {
    CATALOG
}

/// The effect with this name, in any letter case.
pub fn find_effect(name: &str) -> Option<&'static EffectSpec> {
    CATALOG
        .iter()
        .copied()
        .find(|effect| effect.name.eq_ignore_ascii_case(name))
}
