//! Steep filters that delay every frequency alike.

use std::f64::consts::TAU;

use baton_engine::Stage;

use crate::dsp::convolver::{self, Path};
use crate::dsp::fir::windowed_sinc;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static SINC: EffectSpec = EffectSpec::new(
    "sinc",
    Category::Filter,
    "A steep low-, high- or band-pass with linear phase",
    build,
)
.with_details(
    "A sinc under a Kaiser window, 6 dB down at each cutoff. Both cutoffs together keep the band \
     between them, or remove it if `highpass` is the higher. The latency is about 4 s divided \
     by the width in Hz, and a hit rings for as long before it as after.",
)
.with_example("sinc highpass=300Hz lowpass=3.4kHz width=200Hz")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::hz("lowpass", "what is above this goes", 10.0, 384_000.0).optional(),
    ParamSpec::hz("highpass", "what is below this goes", 10.0, 384_000.0).optional(),
    ParamSpec::hz("width", "the span of each slope; by default a tenth of the lowest cutoff or of the band, and at least 10 Hz", 1.0, 96_000.0).optional(),
    ParamSpec::db("stop", "how far down the rest is", 40.0, 140.0).or(120.0).fixed(),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let rate = setup.rate();
    let [lowpass, highpass] = ["lowpass", "highpass"].map(|name| {
        let cutoff = setup.optional_number(name)?;
        if cutoff >= rate / 2.0 {
            let message =
                format!("{cutoff}Hz is not below half the sample rate, so all sound is below it");
            setup.warn(name, message);
        }
        Some(cutoff)
    });
    let room = match (lowpass, highpass) {
        (Some(low), Some(high)) if low == high => {
            return Err(Problem::with_param(
                "highpass",
                "the cutoffs are the same, which leaves no band",
            ));
        }
        (Some(low), Some(high)) => low.min(high).min((low - high).abs()),
        (Some(cutoff), None) | (None, Some(cutoff)) => cutoff,
        (None, None) => {
            return Err(Problem::with_param(
                "lowpass",
                "give `lowpass`, `highpass` or both",
            ));
        }
    };
    let width = setup
        .optional_number("width")
        .unwrap_or((room / 10.0).max(10.0));

    // Kaiser's formulas, with a margin, since the ripples of two slopes add up.
    let stop_db = setup.number("stop") + 6.0;
    let beta = 0.1102 * (stop_db - 8.7);
    let reach = ((stop_db - 7.95) / (2.0 * 2.285 * TAU * width / rate)).ceil();
    setup.check_room(reach as usize * 8 * size_of::<f32>())?;
    let below = |cutoff: f64, offset: f64| {
        let share = (2.0 * cutoff / rate).min(1.0);
        share * windowed_sinc(share * offset, share * reach, beta)
    };
    let (low, high) = (lowpass.unwrap_or(rate), highpass.unwrap_or(0.0));
    let tap = |offset: f64| {
        let removed = highpass.map_or(0.0, |cutoff| below(cutoff, offset));
        let whole = f64::from(offset == 0.0 && high > low);
        (whole + below(low, offset) - removed) as f32
    };
    let half: Vec<f32> = (0..=reach as u32).map(f64::from).map(tap).collect();
    let response = half[1..].iter().rev().chain(&half).copied().collect();
    let paths = Path::straight(setup.format().channels);
    let stage = convolver::stage(setup.resources, &[response], 1.0, paths, setup.is_offline)?;
    Ok(stage.with_latency(reach as usize))
}
