//! An equaliser that follows any drawn curve.

use std::f64::consts::{LN_10, PI};

use baton_engine::Stage;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex64;

use crate::dsp::convolver::{self, Path};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CURVE: EffectSpec = EffectSpec::new(
    "curve",
    Category::Filter,
    "Follows a curve of gains, as a minimum-phase FIR",
    build,
)
.with_details(
    "The gain in dB runs straight between the points, over log frequency, and the ends are held. \
     It adds no latency. The filter is about 0.7 s long, so it resolves about 2 Hz.",
)
.with_example("curve freqs=20Hz,200Hz,2kHz,12kHz gains=+5dB,0dB,0dB,-4dB")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::hz("freqs", "the points' frequencies, rising", 0.0, 384_000.0).list(),
    ParamSpec::db("gains", "the gain at each", -120.0, 60.0).list(),
}

const SECONDS: f64 = 0.68;
/// The cepstrum is this many times longer than the filter, so that it barely wraps round.
const PADDING: usize = 4;

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let (freqs, gains, rate) = (setup.list("freqs"), setup.list("gains"), setup.rate());
    if freqs.len() != gains.len() {
        return Err(Problem::with_param(
            "gains",
            format!(
                "there are {} frequencies but {} gains",
                freqs.len(),
                gains.len()
            ),
        ));
    }
    if !freqs.is_sorted() {
        return Err(Problem::with_param("freqs", "the frequencies must rise"));
    }
    let taps = ((SECONDS * rate) as usize).next_power_of_two();
    setup.check_room(taps * PADDING * 4 * size_of::<f64>())?;
    let response = minimum_phase(taps, |share| gain_db(freqs, gains, share * rate));
    let paths = Path::straight(setup.format().channels);
    Ok(convolver::stage(
        setup.resources,
        &[response],
        1.0,
        paths,
        setup.is_offline,
    )?)
}

fn gain_db(freqs: &[f64], gains: &[f64], freq: f64) -> f64 {
    match freqs.partition_point(|&point| point <= freq) {
        0 => gains[0],
        next if next == freqs.len() => gains[next - 1],
        // 0 Hz is infinitely far down a log scale.
        next if freqs[next - 1] == 0.0 => gains[next],
        next => {
            let share = (freq / freqs[next - 1]).ln() / (freqs[next] / freqs[next - 1]).ln();
            gains[next - 1] + share * (gains[next] - gains[next - 1])
        }
    }
}

/// The minimum-phase filter with this gain at each share of the rate, by folding the cepstrum.
fn minimum_phase(taps: usize, gain_db: impl Fn(f64) -> f64) -> Vec<f32> {
    let length = taps * PADDING;
    let mut planner = RealFftPlanner::new();
    let (forward, inverse) = (
        planner.plan_fft_forward(length),
        planner.plan_fft_inverse(length),
    );
    let log_gain = |bin: usize| Complex64::from(gain_db(bin as f64 / length as f64) * LN_10 / 20.0);
    let mut spectrum: Vec<_> = (0..=length / 2).map(log_gain).collect();
    let mut signal = inverse.make_output_vec();
    inverse
        .process(&mut spectrum, &mut signal)
        .expect("the spectrum is real");
    for (index, value) in signal.iter_mut().enumerate() {
        let fold = if index % (length / 2) == 0 {
            1.0
        } else {
            2.0 * f64::from(index < length / 2)
        };
        *value *= fold / length as f64;
    }
    forward
        .process(&mut signal, &mut spectrum)
        .expect("the lengths are the plan's");
    spectrum.iter_mut().for_each(|bin| *bin = bin.exp());
    inverse
        .process(&mut spectrum, &mut signal)
        .expect("the ends of the spectrum are real");
    let fade =
        |tap: usize| 0.5 + 0.5 * (PI * (2.0 * tap as f64 / taps as f64 - 1.0).max(0.0)).cos();
    (0..taps)
        .map(|tap| (signal[tap] * fade(tap) / length as f64) as f32)
        .collect()
}
