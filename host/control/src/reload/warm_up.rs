//! How long new stages must run before they are fit to be heard.
//!
//! Latency is only a part of that. A delay, a reverb or a linear-phase response declares none, and
//! is still silent at first. So each stage with a tail is given an impulse, and is taken to be ready
//! when most of the answer has come. That holds for any effect, and for any mix. An impulse cannot
//! show how long a compressor or a narrow notch takes to act, so that comes from their values.

use std::f64::consts::{LOG2_E, PI};
use std::ops::Range;

use baton_effects::{Body, Category, Description, Item, Kind, Options, Value};
use baton_engine::{Format, Rack, Tail};

use super::outline::Outline;

/// The most that is waited beyond the latency: as long as the longest delay.
const LONGEST_SECONDS: f64 = 60.0;
/// How much of an answer counts, past the stage's longest silence. Repeats could take minutes.
const BUILD_UP_SECONDS: f64 = 1.0;
/// The share of each channel's energy that must have come. The level then sags by under 0.5 dB.
const READY: f64 = 0.9;
/// An envelope or a resonance is within 1% of its goal after this many time constants.
const SETTLED: f64 = 5.0;
/// How finely the answer is timed.
const STEPS_A_SECOND: u32 = 200;

/// The seconds that these whole stages, in series, take to be ready.
pub(super) fn seconds(outline: &Outline, stages: Range<usize>, options: &Options) -> f64 {
    waits(outline, stages, options, |_| false).1
}

/// The seconds that they take to answer, and to be ready. Those that `is_exempt` take none.
pub(super) fn waits(
    outline: &Outline,
    stages: Range<usize>,
    options: &Options,
    is_exempt: impl Fn(usize) -> bool,
) -> (f64, f64) {
    // Stages in series answer in turn, but settle together.
    let (mut waits, mut settling) = (vec![0.0; stages.len()], 0.0_f64);
    // Backwards, so that contents are known before their container.
    for stage in stages.clone().rev() {
        if outline.panels[stage].bypassed || is_exempt(stage) {
            continue;
        }
        settling = settling.max(settling_seconds(outline, stage).unwrap_or(0.0));
        let inside = outline.description.children(Some(stage));
        let inside = inside.map(|child| waits[child - stages.start]);
        waits[stage - stages.start] = match outline.item(stage).effect().body() {
            Some(Body::Series) => inside.sum(),
            Some(_) => inside.fold(0.0, f64::max),
            None => answer_seconds(outline, stage, options),
        };
    }
    let (mut stage, mut latency, mut wait) = (stages.start, 0.0, 0.0);
    while stage < stages.end {
        latency += outline.latency_seconds(stage);
        wait += waits[stage - stages.start];
        stage = outline.end(stage);
    }
    (
        latency + wait,
        latency + (wait + settling).min(LONGEST_SECONDS),
    )
}

/// How long an envelope or a resonance takes to come to rest.
fn settling_seconds(outline: &Outline, stage: usize) -> Option<f64> {
    let (item, rate) = (
        as_it_stands(outline, stage)?,
        outline.stages[stage].shape.input.rate,
    );
    let effect = item.effect();
    // A time is in seconds.
    let number = |name| {
        let index = effect.find_param(name)?;
        match (effect.params[index].kind, &item.values()[index]) {
            (Kind::Number(number), Value::Number(value)) => {
                Some(value / number.unit.per_second().unwrap_or(1.0))
            }
            (_, Value::Samples(count)) => Some(count / f64::from(rate)),
            _ => None,
        }
    };
    match effect.category {
        Category::Dynamics => {
            Some(SETTLED * number("attack")?.max(number("window").unwrap_or(0.0)))
        }
        Category::Filter => {
            let q = number("bw")
                .map(|octaves| LOG2_E / octaves)
                .or(number("q"))?;
            Some((SETTLED * q / (PI * number("freq")?)).min(BUILD_UP_SECONDS))
        }
        _ => None,
    }
}

fn answer_seconds(outline: &Outline, stage: usize, options: &Options) -> f64 {
    let facts = &outline.stages[stage];
    let Some(declared) = facts.tail else {
        return 0.0;
    };
    let input = facts.shape.input;
    let format = input.with_block((input.rate / STEPS_A_SECOND) as usize);
    let frames = as_it_stands(outline, stage)
        .and_then(|item| alone(item, format, options))
        .map_or(declared.gap, frames_until_ready);
    frames as f64 / f64::from(format.rate)
}

/// A stage's tail with its live values.
pub(super) fn tail_as_it_stands(
    outline: &Outline,
    stage: usize,
    options: &Options,
) -> Option<Tail> {
    let facts = &outline.stages[stage];
    let item = outline
        .held(stage)
        .next()
        .and_then(|_| as_it_stands(outline, stage));
    let item = item.filter(|item| item.effect().body().is_none());
    (item.and_then(|item| alone(item, facts.shape.input, options)))
        .map_or(facts.tail, |rack| rack.tail())
}

/// The stage with its live values, and any automation at its greatest.
fn as_it_stands(outline: &Outline, stage: usize) -> Option<Item> {
    let (written, mut item) = (outline.item(stage), outline.item(stage).clone());
    for (param, value) in written.effect().params.iter().zip(written.values()) {
        if let Value::Automated(automation) = value {
            item.set(param.name, automation.bounds().1).ok()?;
        }
    }
    for setting in outline.held(stage) {
        if let Some(name) = setting.control.name(&outline.panels[stage]) {
            item.set(name, setting.value).ok()?;
        }
    }
    item.bypassed = false;
    Some(item)
}

fn alone(item: Item, format: Format, options: &Options) -> Option<Rack> {
    let (mut description, mut builder) = (Description::new(), Rack::builder(format));
    description.push(item);
    description.append_to(&mut builder, options).ok()?;
    Some(builder.build())
}

/// Past the latency, and for the slowest channel.
fn frames_until_ready(mut rack: Rack) -> u64 {
    let (format, latency) = (rack.output_format(), rack.latency() as u64);
    let frames = |seconds: f64| (seconds * f64::from(format.rate)) as u64;
    let Tail { gap, length, .. } = rack.tail().unwrap_or_default();
    let heard = gap.min(frames(LONGEST_SECONDS)) + frames(BUILD_UP_SECONDS);
    let heard = length.map_or(heard, |length| length.max(gap).min(heard));
    // Each channel's energy so far, after each block.
    let mut energies = vec![Vec::<f64>::new(); format.channels];
    rack.process_with(
        (latency + heard + 1) as usize,
        |offset, block| {
            block.silence();
            if offset == 0 {
                block.channels_mut().for_each(|channel| channel[0] = 0.25);
            }
        },
        |_, block| {
            for (channel, energy) in block.channels().zip(&mut energies) {
                let more: f32 = channel.iter().map(|sample| sample * sample).sum();
                energy.push(energy.last().unwrap_or(&0.0) + f64::from(more));
            }
        },
    );
    let blocks = energies.iter().filter_map(|energy| {
        let enough = READY * energy.last()?;
        energy.iter().position(|&so_far| so_far >= enough)
    });
    ((blocks.max().unwrap_or(0) * format.block) as u64).saturating_sub(latency)
}
