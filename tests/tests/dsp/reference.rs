//! Plain f64 implementations, written from the published formulas, sharing nothing with the product.

use std::f64::consts::TAU;

use baton_effects::{Item, Value};
use baton_tests::Audio;

pub(crate) fn number(item: &Item, name: &str) -> f64 {
    match item
        .effect()
        .find_param(name)
        .map(|index| &item.values()[index])
    {
        Some(&Value::Number(number)) => number,
        _ => 0.0,
    }
}

pub(crate) fn widened(audio: &Audio) -> Vec<Vec<f64>> {
    audio
        .iter()
        .map(|channel| channel.iter().map(|&sample| f64::from(sample)).collect())
        .collect()
}

/// b0, b1, b2, a0, a1, a2 as the Audio EQ Cookbook prints them.
fn cookbook(item: &Item, rate: f64) -> [f64; 6] {
    let (sin, cos) = (TAU * number(item, "freq") / rate).sin_cos();
    let alpha = sin / (2.0 * number(item, "q"));
    let a = 10f64.powf(number(item, "gain") / 40.0);
    let (up, down, k) = (a + 1.0, a - 1.0, 2.0 * a.sqrt() * alpha);
    let over_resonator = |b0, b1, b2| [b0, b1, b2, 1.0 + alpha, -2.0 * cos, 1.0 - alpha];
    match item.effect().name {
        "lowpass" => over_resonator((1.0 - cos) / 2.0, 1.0 - cos, (1.0 - cos) / 2.0),
        "highpass" => over_resonator((1.0 + cos) / 2.0, -1.0 - cos, (1.0 + cos) / 2.0),
        "bandpass" => over_resonator(alpha, 0.0, -alpha),
        "notch" => over_resonator(1.0, -2.0 * cos, 1.0),
        "allpass" => over_resonator(1.0 - alpha, -2.0 * cos, 1.0 + alpha),
        "peak" => [
            1.0 + alpha * a,
            -2.0 * cos,
            1.0 - alpha * a,
            1.0 + alpha / a,
            -2.0 * cos,
            1.0 - alpha / a,
        ],
        "lowshelf" => [
            a * (up - down * cos + k),
            2.0 * a * (down - up * cos),
            a * (up - down * cos - k),
            up + down * cos + k,
            -2.0 * (down + up * cos),
            up + down * cos - k,
        ],
        "highshelf" => [
            a * (up + down * cos + k),
            -2.0 * a * (down + up * cos),
            a * (up + down * cos - k),
            up - down * cos + k,
            2.0 * (down - up * cos),
            up - down * cos - k,
        ],
        other => panic!("no reference for {other}"),
    }
}

/// Direct form I, of any order.
pub(crate) fn difference_equation(b: &[f64], a: &[f64], input: &[f64]) -> Vec<f64> {
    let mut output = Vec::with_capacity(input.len());
    for frame in 0..input.len() {
        let weigh = |taps: &[f64], past: &[f64]| {
            taps.iter()
                .zip(past.iter().rev())
                .map(|(tap, x)| tap * x)
                .sum::<f64>()
        };
        output.push((weigh(b, &input[..=frame]) - weigh(&a[1..], &output)) / a[0]);
    }
    output
}

fn compress(item: &Item, rate: f64, audio: &mut [Vec<f64>]) {
    let [threshold, ratio, attack, release, knee, makeup] =
        ["threshold", "ratio", "attack", "release", "knee", "makeup"]
            .map(|name| number(item, name));
    let (attack, release) = (
        (-1000.0 / (attack * rate)).exp(),
        (-1000.0 / (release * rate)).exp(),
    );
    let (mut held, mut smooth) = (0.0, 0.0);
    for frame in 0..audio[0].len() {
        let over = 20.0
            * audio
                .iter()
                .fold(0.0, |most, channel| channel[frame].abs().max(most))
                .log10()
            - threshold;
        let excess = if 2.0 * over.abs() < knee {
            (over + knee / 2.0).powi(2) / (2.0 * knee)
        } else {
            over.max(0.0)
        };
        let reduction = excess * (1.0 - 1.0 / ratio);
        held = reduction.max(release * held + (1.0 - release) * reduction);
        smooth = attack * smooth + (1.0 - attack) * held;
        audio
            .iter_mut()
            .for_each(|channel| channel[frame] *= 10f64.powf((makeup - smooth) / 20.0));
    }
}

/// What a flat rack of cookbook filters and compressors should give.
pub(crate) fn render(text: &str, rate: u32, input: &Audio) -> Vec<Vec<f64>> {
    let mut audio = widened(input);
    for item in baton_host::language::RackFile::parse(text)
        .unwrap()
        .description()
        .items()
    {
        if item.effect().name == "compressor" {
            compress(item, f64::from(rate), &mut audio);
        } else {
            let row = cookbook(item, f64::from(rate));
            audio
                .iter_mut()
                .for_each(|channel| *channel = difference_equation(&row[..3], &row[3..], channel));
        }
    }
    audio
}
