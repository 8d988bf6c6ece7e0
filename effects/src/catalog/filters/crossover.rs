//! The filters of loudspeaker design.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::{frequency, warn_at_nyquist};
use crate::dsp::section::{Section, Shape, prewarp};
use crate::spec::{EffectSpec, Filter, ParamSpec, Problem, Setup, params};

const TYPE: ParamSpec = ParamSpec::choice("type", "which side it keeps", &["lowpass", "highpass"]);

pub(crate) static BUTTERWORTH: EffectSpec = EffectSpec::filter(
    "butterworth",
    "A low-pass or high-pass of any steepness, with the flattest passband",
    butterworth,
)
.with_details("It falls 6 dB an octave for each order.")
.with_example("butterworth freq=30Hz type=highpass order=5")
.with_params(BUTTERWORTH_PARAMS);

params! {
    const BUTTERWORTH_PARAMS;
    frequency("freq", "where it is 3 dB down"),
    TYPE,
    ParamSpec::count("order", "the number of poles", 1, 16).or(2.0),
}

fn butterworth(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    Ok(butterworths(setup, setup.number("order") as usize, 1))
}

pub(crate) static LINKWITZRILEY: EffectSpec = EffectSpec::filter(
    "linkwitzriley",
    "One side of a crossover whose two sides sum flat",
    linkwitzriley,
)
.with_details(
    "Two Butterworth filters in series, so the order is even. At orders 2, 6, 10 and 14 the sides \
     sum flat once one of them has its `polarity` inverted.",
)
.with_example("linkwitzriley freq=2kHz type=lowpass order=4")
.with_params(LINKWITZRILEY_PARAMS);

params! {
    const LINKWITZRILEY_PARAMS;
    frequency("freq", "where it is 6 dB down"),
    TYPE,
    ParamSpec::count("order", "the number of poles", 2, 16).or(4.0),
}

fn linkwitzriley(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    match setup.number("order") as usize {
        order if order % 2 == 0 => Ok(butterworths(setup, order / 2, 2)),
        order => Err(Problem::with_param(
            "order",
            format!(
                "a Linkwitz-Riley filter has an even order; for order {order} use `butterworth`, whose odd orders also sum flat"
            ),
        )),
    }
}

const fn quality(name: &'static str, summary: &'static str) -> ParamSpec {
    ParamSpec::plain(name, summary, 0.1, 10.0)
        .or(FRAC_1_SQRT_2)
        .logarithmic()
}

pub(crate) static LINKWITZ: EffectSpec = EffectSpec::filter(
    "linkwitz",
    "The Linkwitz transform: moves a sealed loudspeaker's resonance",
    linkwitz,
)
.with_details(
    "It cancels the box's own roll-off and puts another in its place. Each octave of extension \
     costs 12 dB of headroom in the bass.",
)
.with_example("linkwitz freq=60Hz q=0.9 to=35Hz toq=0.6")
.with_params(LINKWITZ_PARAMS);

params! {
    const LINKWITZ_PARAMS;
    ParamSpec::hz("freq", "the box's resonance", 5.0, 3000.0),
    quality("q", "the box's Q"),
    ParamSpec::hz("to", "the resonance wanted", 5.0, 3000.0),
    quality("toq", "the Q wanted"),
}

fn linkwitz(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    let rate = setup.rate();
    Ok(Filter::single(
        setup,
        ["freq", "q", "to", "toq"],
        move |[freq, q, to, to_q]| {
            let ratio = prewarp(freq, rate)
                .zip(prewarp(to, rate))
                .map_or(1.0, |(from, to)| from / to);
            Section::second_order(
                [ratio * ratio, ratio / q, 1.0],
                [1.0, to_q.recip(), 1.0],
                to,
                rate,
            )
        },
    ))
}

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
            return Section::first_order(
                if low { [1.0, 0.0] } else { [0.0, 1.0] },
                [1.0, 1.0],
                freq,
                rate,
            );
        }
        let q = 0.5 / (PI * (2 * pair + 1) as f64 / (2 * order) as f64).sin();
        Section::cookbook(
            if low { Shape::LowPass } else { Shape::HighPass },
            freq,
            0.0,
            q,
            rate,
        )
    })
}
