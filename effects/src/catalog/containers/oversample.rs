//! Stages that run at a multiple of the sample rate.

use baton_engine::{Block, Branch, Error, Format, Port, Stage, State, Tail};

use crate::dsp::oversampler::Oversampler;
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup, limits, params};

const MOST_FACTOR: u32 = 16;

pub(crate) static OVERSAMPLE: EffectSpec = EffectSpec::container(
    "oversample",
    "Runs its stages at a multiple of the rate, so that distortion aliases less",
    Container::new(Body::Series, inner, build),
)
.with_details(
    "The filters have linear phase, are flat within 0.01 dB up to 0.45 of the sample rate, and \
     take 90 dB off everything above half of it. They add 90 samples of latency, or 98 for an \
     even factor above 2; the stages' own is rounded up to whole samples. Even factors are the \
     cheapest.",
)
.with_example("oversample factor=4 { gain +12dB; clip ceiling=-6dB }")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::count("factor", "the multiple of the rate", 2, MOST_FACTOR).or(4.0),
    ParamSpec::mix(100.0),
}

fn inner(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    let factor = setup.number("factor") as u32;
    let format = setup.format().oversampled(factor);
    let (most_rate, most_block) = (
        MOST_FACTOR * limits::RATES.end(),
        MOST_FACTOR as usize * limits::BLOCK,
    );
    if format.rate > most_rate || format.block > most_block {
        let message = format!(
            "these stages would run at {} Hz in blocks of {} frames, and the limits are {most_rate} Hz \
             and {most_block} frames; use a lower factor, or fewer `oversample`s inside one another",
            format.rate, format.block
        );
        return Err(Problem::with_param("factor", message));
    }
    setup.upstream += Oversampler::latency_up(factor as usize);
    Ok(format)
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let (body, factor) = (&branches[0], setup.number("factor") as usize);
    let outputs = body.output.channels;
    let oversampler = Oversampler::new(
        setup.resources,
        factor,
        setup.format().block,
        outputs,
        body.latency,
    )?;
    let slow = |frames: u64| frames.div_ceil(factor as u64);
    let tail = body.tail.map(|tail| match tail.length {
        Some(length) => Tail::finite(slow(tail.gap), slow(length)),
        None => Tail::endless(slow(tail.gap)),
    });
    let latency = oversampler.latency();
    Ok(Stage::coroutine(oversampler, run)
        .with_latency(latency)
        .with_tail(tail)
        .with_output_channels(outputs)
        .with_output_speakers(body.output.speakers))
}

async fn run(mut port: Port<Oversampler>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        port.with(|oversampler, _| raise(oversampler, &mut block))
            .await;
        block = port.branch(0, block).await;
        port.with(|oversampler, _| lower(oversampler, &mut block))
            .await;
        block = port.pass(block).await;
    }
}

fn raise(oversampler: &mut Oversampler, block: &mut Block) {
    let factor = oversampler.factor();
    block.set_span(block.position() * factor as u64, block.frames() * factor);
    for (index, channel) in block.channels_mut().enumerate() {
        oversampler.up(index, channel);
    }
}

fn lower(oversampler: &mut Oversampler, block: &mut Block) {
    let factor = oversampler.factor();
    for (index, channel) in block.channels_mut().enumerate() {
        oversampler.down(index, channel);
    }
    block.set_span(block.position() / factor as u64, block.frames() / factor);
    oversampler.advance(block.frames());
}

impl State for Oversampler {
    fn reset(&mut self) {
        Oversampler::reset(self);
    }
}
