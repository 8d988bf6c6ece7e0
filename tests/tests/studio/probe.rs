//! Test signals, a way through a rack for them, and meters for what comes out.

use std::f64::consts::TAU;

use baton_effects::Options;
use baton_engine::{Format, Rack};
use baton_host::language::RackFile;
pub(crate) use baton_tests::peak;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex64;

pub(crate) const RATE: f64 = 48_000.0;
pub(crate) const SECOND: usize = 48_000;

pub(crate) type Audio = Vec<Vec<f32>>;

pub(crate) fn build_as(text: &str, format: Format, options: &Options) -> Rack {
    let built = RackFile::parse(text).and_then(|file| file.build(format, options));
    built.unwrap_or_else(|error| panic!("{text}: {error}")).rack
}

pub(crate) fn build(text: &str, channels: usize) -> Rack {
    build_as(
        text,
        Format::new(48_000, channels).with_block(509),
        &Options::default(),
    )
}

/// Why a rack cannot be built.
pub(crate) fn refusal(text: &str, channels: usize) -> String {
    let format = Format::new(48_000, channels);
    match RackFile::parse(text).and_then(|file| file.build(format, &Options::default())) {
        Ok(_) => panic!("{text} was accepted"),
        Err(error) => error.to_string(),
    }
}

pub(crate) fn feed(rack: &mut Rack, input: &[impl AsRef<[f32]>]) -> Audio {
    let mut output = vec![vec![0.0; input[0].as_ref().len()]; rack.output_format().channels];
    rack.process(input, &mut output);
    if let Some(fault) = rack.take_fault() {
        panic!("{fault}");
    }
    output
}

/// The output, moved back by the declared latency so that it lines up with the input.
pub(crate) fn aligned(mut rack: Rack, input: &[impl AsRef<[f32]>]) -> Audio {
    let padding = vec![0.0; rack.latency()];
    let padded: Audio = input
        .iter()
        .map(|channel| [channel.as_ref(), &padding].concat())
        .collect();
    let output = feed(&mut rack, &padded);
    output
        .iter()
        .map(|channel| channel[padding.len()..].to_vec())
        .collect()
}

pub(crate) fn run(text: &str, input: &[impl AsRef<[f32]>]) -> Audio {
    aligned(build(text, input.len()), input)
}

pub(crate) fn run_mono(text: &str, input: &[f32]) -> Vec<f32> {
    run(text, &[input]).swap_remove(0)
}

pub(crate) fn gain(db: f64) -> f64 {
    10f64.powf(db / 20.0)
}

pub(crate) fn db(gain: impl Into<f64>) -> f64 {
    20.0 * gain.into().abs().log10()
}

/// Samples a function of the time in seconds.
pub(crate) fn signal(frames: usize, at: impl Fn(f64) -> f64) -> Vec<f32> {
    (0..frames)
        .map(|frame| at(frame as f64 / RATE) as f32)
        .collect()
}

pub(crate) fn sine(hz: f64, level_db: f64, frames: usize) -> Vec<f32> {
    let amplitude = gain(level_db);
    signal(frames, |time| amplitude * (TAU * hz * time).sin())
}

pub(crate) fn impulse(frames: usize) -> Vec<f32> {
    signal(frames, |time| f64::from(time == 0.0))
}

/// Constant levels, each `(dB, frames)`.
pub(crate) fn steps(levels: &[(f64, usize)]) -> Vec<f32> {
    levels
        .iter()
        .flat_map(|&(db, frames)| vec![gain(db) as f32; frames])
        .collect()
}

/// White noise within ±1.
pub(crate) fn noise(seed: u64, frames: usize) -> Vec<f32> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let next = |_| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state as i64 as f32 / i64::MAX as f32
    };
    (0..frames).map(next).collect()
}

pub(crate) fn rms(samples: &[f32]) -> f64 {
    let power: f64 = samples
        .iter()
        .map(|&sample| f64::from(sample).powi(2))
        .sum();
    (power / samples.len() as f64).sqrt()
}

/// The RMS of the difference, in dB against the expected signal's.
pub(crate) fn error_db(actual: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let difference: Vec<f32> = actual.iter().zip(expected).map(|(a, b)| a - b).collect();
    db(rms(&difference) / rms(expected).max(1e-30))
}

/// The amplitude and phase of one frequency, under a Hann window.
pub(crate) fn component(samples: &[f32], hz: f64) -> Complex64 {
    let length = samples.len() as f64;
    let term = |(frame, &sample): (usize, &f32)| {
        let window = 1.0 - (TAU * frame as f64 / length).cos();
        Complex64::cis(-TAU * hz * frame as f64 / RATE) * window * f64::from(sample)
    };
    samples.iter().enumerate().map(term).sum::<Complex64>() * 2.0 / length
}

/// A rack's steady response to a quiet sine.
pub(crate) fn response(text: &str, hz: f64) -> Complex64 {
    let (input, steady) = (sine(hz, -60.0, SECOND / 2), SECOND / 4..SECOND / 2 - 2400);
    component(&run_mono(text, &input)[steady.clone()], hz) / component(&input[steady], hz)
}

/// The amplitude in each bin, with no window: for signals that repeat within the samples.
pub(crate) fn spectrum(samples: &[f32]) -> Vec<f64> {
    let fft = RealFftPlanner::<f64>::new().plan_fft_forward(samples.len());
    let mut input: Vec<f64> = samples.iter().map(|&sample| sample.into()).collect();
    let mut bins = fft.make_output_vec();
    fft.process(&mut input, &mut bins).unwrap();
    bins.iter()
        .map(|bin| 2.0 * bin.norm() / samples.len() as f64)
        .collect()
}

/// All that is no harmonic of a 5 kHz, -6 dBFS sine, up to half the rate, in dB against that sine.
pub(crate) fn aliasing_db(text: &str) -> f64 {
    let bins = spectrum(&run_mono(text, &sine(5000.0, -6.0, SECOND))[SECOND / 2..][..4800]);
    let aliases = bins.iter().enumerate().filter(|(bin, _)| bin % 500 != 0);
    db(aliases.map(|(_, level)| level * level).sum::<f64>().sqrt() / bins[500])
}

#[track_caller]
pub(crate) fn assert_near(actual: impl Into<f64>, expected: f64, tolerance: f64) {
    let actual = actual.into();
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not {expected} ± {tolerance}"
    );
}

#[track_caller]
pub(crate) fn assert_under(actual: impl Into<f64>, limit: f64, what: &str) {
    let actual = actual.into();
    println!("{what}: {actual:.3}");
    assert!(actual < limit, "{what}: {actual} is not under {limit}");
}
