//! A body whose output returns to its input.

use baton_engine::{Block, Branch, Controls, Error, FixedDelay, Port, Stage, State, Tail};

use super::{same_format, shaped_like};
use crate::dsp::delay_line::DelayLine;
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static FEEDBACK: EffectSpec = EffectSpec::container(
    "feedback",
    "Returns its stages' output to their input, after a delay",
    Container::new(Body::Series, same_format, build),
)
.with_details(
    "`time` is the whole way round, rounded to a sample, so it must exceed the stages' latency. \
     The stages run in pieces no longer than the difference, so a very short loop is slow. A loop \
     that gains level needs a `saturate` or `limiter` inside.",
)
.with_example("feedback time=300ms amount=55% { lowpass 2.5kHz; highpass 150Hz }")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::ms("time", "the delay round the loop", 0.0, 60_000.0).fixed(),
    ParamSpec::percent("amount", "how much returns", -200.0, 200.0).or(50.0) => Amount,
    ParamSpec::mix(100.0),
}

struct Loop {
    input: FixedDelay,
    /// For each channel, a block's worth of finished pieces.
    output: Box<[f32]>,
    block: usize,
    returning: DelayLine,
    delay: usize,
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let (body, format) = (&branches[0], setup.format());
    if body.output.channels != format.channels {
        return Err(Problem::new(
            "the body of `feedback` must keep the channel count, since its output joins its input",
        ));
    }
    let time = (setup.number("time") * setup.rate() / 1000.0).round() as usize;
    if time <= body.latency {
        let ms = 1000.0 * body.latency as f64 / setup.rate();
        let message = format!(
            "`time` must exceed the body's latency, which is {} samples ({ms:.2}ms)",
            body.latency
        );
        return Err(Problem::with_param("time", message));
    }
    let delay = time - body.latency;
    let state = Loop {
        input: setup.fixed_delay(format, 0)?,
        output: setup.buffer(format.block * format.channels)?,
        block: format.block,
        returning: DelayLine::new(
            setup.resources,
            format.channels,
            delay,
            delay.min(format.block),
        )?,
        delay,
    };
    // The length takes the body to neither gain nor lose; rendering listens instead of trusting it.
    let (gap, amount) = (time as u64, setup.number("amount").abs() / 100.0);
    let rounds = (-96.0 / (20.0 * amount.log10())).ceil() as u64;
    let echoes = if amount < 1.0 {
        Tail::finite(gap, gap.saturating_mul(rounds))
    } else {
        Tail::endless(gap)
    };
    Ok(shaped_like(Stage::coroutine(state, run), body)
        .with_tail(Tail::in_series(Some(echoes), body.tail)))
}

async fn run(mut port: Port<Loop>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let delay = port.with(|state, _| state.delay).await;
    loop {
        let (position, frames) = (block.position(), block.frames());
        port.with(|state, _| state.input.push(&block)).await;
        let mut done = 0;
        while done < frames {
            block.set_span(position + done as u64, (frames - done).min(delay));
            port.with(|state, controls| state.feed(&mut block, done, controls))
                .await;
            block = port.branch(0, block).await;
            port.with(|state, _| state.keep(&block, done)).await;
            done += block.frames();
        }
        block.set_span(position, frames);
        port.with(|state, _| state.deliver(&mut block)).await;
        block = port.pass(block).await;
    }
}

impl Loop {
    fn feed(&self, piece: &mut Block, done: usize, controls: &Controls) {
        let (position, frames) = (piece.position(), piece.frames());
        let (channels, scratch) = piece.with_scratch();
        let percents = &mut bytemuck::cast_slice_mut(scratch)[..frames];
        controls.fill(Live::Amount.index(), position, percents);
        for (index, channel) in channels.enumerate() {
            let returning = self
                .returning
                .read(index, self.delay)
                .iter()
                .zip(&*percents);
            let sources = self.input.channel(index)[done..].iter().zip(returning);
            for (sample, (input, (returned, percent))) in channel.iter_mut().zip(sources) {
                *sample = input + percent / 100.0 * returned;
            }
        }
    }

    fn keep(&mut self, piece: &Block, done: usize) {
        for (index, channel) in piece.channels().enumerate() {
            self.returning.write(index, channel);
            self.output[index * self.block + done..][..channel.len()].copy_from_slice(channel);
        }
        self.returning.advance(piece.frames());
    }

    fn deliver(&self, block: &mut Block) {
        for (channel, output) in block
            .channels_mut()
            .zip(self.output.chunks_exact(self.block))
        {
            channel.copy_from_slice(&output[..channel.len()]);
        }
    }
}

impl State for Loop {
    fn reset(&mut self) {
        self.input.reset();
        self.output.fill(0.0);
        self.returning.reset();
    }
}
