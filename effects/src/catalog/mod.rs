//! Every effect, declared once. Parsing, errors, the reference and the all-effects tests read this.

mod effect_spec;
mod param_spec;

pub use effect_spec::{Body, Category, EffectSpec};
pub(crate) use effect_spec::{Build, Container};
pub use param_spec::{Kind, Number, ParamSpec, Unit};

static CATALOG: &[&EffectSpec] = &[
    // Level and routing
    &crate::gain::GAIN,
    &crate::routing::pan::PAN,
    &crate::routing::width::WIDTH,
    &crate::routing::polarity::POLARITY,
    &crate::routing::crossfeed::CROSSFEED,
    &crate::routing::matrix::MATRIX,
    // Filters
    &crate::filters::cookbook::PEAK,
    &crate::filters::cookbook::LOWSHELF,
    &crate::filters::cookbook::HIGHSHELF,
    &crate::filters::cookbook::LOWPASS,
    &crate::filters::cookbook::HIGHPASS,
    &crate::filters::cookbook::BANDPASS,
    &crate::filters::cookbook::NOTCH,
    &crate::filters::cookbook::ALLPASS,
    &crate::filters::first_order::LOWSHELF1,
    &crate::filters::first_order::HIGHSHELF1,
    &crate::filters::first_order::TILT,
    &crate::filters::first_order::DCBLOCK,
    &crate::filters::crossover::BUTTERWORTH,
    &crate::filters::crossover::LINKWITZRILEY,
    &crate::filters::crossover::LINKWITZ,
    &crate::filters::graphic::GRAPHIC,
    &crate::filters::raw::BIQUAD,
    &crate::filters::raw::IIR,
    &crate::filters::curve::CURVE,
    &crate::filters::svf::SVF,
    &crate::filters::ladder::LADDER,
    // Dynamics
    &crate::dynamics::compressor::COMPRESSOR,
    &crate::dynamics::limiter::LIMITER,
    &crate::dynamics::gate::GATE,
    &crate::dynamics::expander::EXPANDER,
    &crate::dynamics::deesser::DEESSER,
    &crate::dynamics::transient::TRANSIENT,
    &crate::dynamics::tap::TAP,
    // Time and modulation
    &crate::time::delay::DELAY,
    &crate::time::chorus::CHORUS,
    &crate::time::flanger::FLANGER,
    &crate::time::phaser::PHASER,
    &crate::time::tremolo::TREMOLO,
    &crate::time::vibrato::VIBRATO,
    &crate::time::pitch::PITCH,
    // Colour
    &crate::colour::saturate::SATURATE,
    &crate::colour::clip::CLIP,
    &crate::colour::bitcrush::BITCRUSH,
    // Space
    &crate::space::reverb::REVERB,
    &crate::space::convolve::CONVOLVE,
    // Containers
    &crate::containers::chain::CHAIN,
    &crate::containers::parallel::PARALLEL,
    &crate::containers::multiband::MULTIBAND,
    &crate::containers::midside::MIDSIDE,
    &crate::containers::channels::CHANNELS,
    &crate::containers::feedback::FEEDBACK,
    &crate::containers::oversample::OVERSAMPLE,
];

/// Every built-in effect, grouped by [`Category`].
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
