//! The filters of loudspeaker design.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::{frequency, warn_at_nyquist};
use crate::dsp::biquad::{Biquad, Shape, prewarp};
use crate::spec::{Build, Category, EffectSpec, Filter, ParamSpec, Problem, Setup, Unit};

const TYPE: ParamSpec = ParamSpec::choice("type", "which side it keeps", &["lowpass", "highpass"]);

pub(crate) static BUTTERWORTH: EffectSpec = EffectSpec {
    name: "butterworth",
    category: Category::Filter,
    summary: "A low-pass or high-pass of any steepness, with the flattest passband",
    details: "It falls 6 dB an octave for each order.",
    example: "butterworth freq=30Hz type=highpass order=5",
    params: &[
        frequency("freq", "where it is 3 dB down"),
        TYPE,
        ParamSpec::count("order", "the number of poles", 1, 16).or(2.0),
    ],
    build: Build::Filter(|setup| Ok(butterworths(setup, setup.number("order") as usize, 1))),
};

pub(crate) static LINKWITZRILEY: EffectSpec = EffectSpec {
    name: "linkwitzriley",
    category: Category::Filter,
    summary: "One side of a crossover whose two sides sum flat",
    details: "Two Butterworth filters in series, so the order is even. At orders 2, 6, 10 and 14 the sides \
              sum flat once one of them has its `polarity` inverted.",
    example: "linkwitzriley freq=2kHz type=lowpass order=4",
    params: &[
        frequency("freq", "where it is 6 dB down"),
        TYPE,
        ParamSpec::count("order", "the number of poles", 2, 16).or(4.0),
    ],
    build: Build::Filter(|setup| match setup.number("order") as usize {
        order if order % 2 == 0 => Ok(butterworths(setup, order / 2, 2)),
        order => Err(Problem::with_param(
            "order",
            format!(
                "a Linkwitz-Riley filter has an even order; for order {order} use `butterworth`, whose odd orders also sum flat"
            ),
        )),
    }),
};

const fn quality(name: &'static str, summary: &'static str) -> ParamSpec {
    ParamSpec::number(name, summary, Unit::Plain, 0.1, 10.0)
        .or(FRAC_1_SQRT_2)
        .logarithmic()
}

pub(crate) static LINKWITZ: EffectSpec = EffectSpec {
    name: "linkwitz",
    category: Category::Filter,
    summary: "The Linkwitz transform: moves a sealed loudspeaker's resonance",
    details: "It cancels the box's own roll-off and puts another in its place. Each octave of extension \
              costs 12 dB of headroom in the bass.",
    example: "linkwitz freq=60Hz q=0.9 to=35Hz toq=0.6",
    params: &[
        ParamSpec::number("freq", "the box's resonance", Unit::Hertz, 5.0, 3000.0),
        quality("q", "the box's Q"),
        ParamSpec::number("to", "the resonance wanted", Unit::Hertz, 5.0, 3000.0),
        quality("toq", "the Q wanted"),
    ],
    build: Build::Filter(|setup| {
        let rate = setup.rate();
        Ok(Filter::single(
            setup,
            ["freq", "q", "to", "toq"],
            move |[freq, q, to, to_q]| {
                let ratio = prewarp(freq, rate)
                    .zip(prewarp(to, rate))
                    .map_or(1.0, |(from, to)| from / to);
                Biquad::second_order(
                    [ratio * ratio, ratio / q, 1.0],
                    [1.0, to_q.recip(), 1.0],
                    to,
                    rate,
                )
            },
        ))
    }),
};

/// `copies` Butterworth filters of one order in series.
fn butterworths(setup: &mut Setup<'_>, order: usize, copies: usize) -> Filter {
    let (low, rate) = (setup.choice("type") == "lowpass", setup.rate());
    warn_at_nyquist(
        setup,
        if low {
            "does nothing"
        } else {
            "passes nothing"
        },
    );
    let sections = order.div_ceil(2) * copies;
    Filter::new(setup, ["freq"], sections, move |[freq], section| {
        let pair = section / copies;
        if 2 * pair + 1 == order {
            return Biquad::first_order(
                if low { [1.0, 0.0] } else { [0.0, 1.0] },
                [1.0, 1.0],
                freq,
                rate,
            );
        }
        let q = 0.5 / (PI * (2 * pair + 1) as f64 / (2 * order) as f64).sin();
        Biquad::cookbook(
            if low { Shape::LowPass } else { Shape::HighPass },
            freq,
            0.0,
            q,
            rate,
        )
    })
}
