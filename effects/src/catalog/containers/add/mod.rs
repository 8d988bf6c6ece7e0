//! Another file, mixed in through a body of its own.

mod tape;

use baton_engine::{
    Block, Branch, Controls, Error, FixedDelay, Format, Port, Speakers, Stage, State,
};

use crate::catalog::routing::downmix;
use crate::dsp::units::{db_to_gain, db_to_octaves};
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup, limits, params};
use tape::Tape;

pub(crate) static ADD: EffectSpec = EffectSpec::container(
    "add",
    "Mixes a file in, through any stages that it holds",
    Container {
        needs_body: false,
        ..Container::new(Body::Series, inner, build)
    },
)
.with_details(
    "The file may have any rate. Its stages see its own channels, and their fades and automation \
     count from `at`. Mono then goes to the left and the right, stereo to the front pair, and \
     surround is mixed down. The rack keeps its channel count, so put `matrix stereo` first to \
     add stereo to mono. A render lasts until every file that does not loop has ended.",
)
.with_example("voice: tap; add room.wav at=1s gain=-6dB { compressor threshold=-40dB key=voice }")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::audio("file", "the file").streamed(),
    ParamSpec::seconds("at", "when it starts, in the input's file", 0.0, 31_536_000.0).or(0.0).fixed(),
    ParamSpec::db("gain", "its level, after its stages", -200.0, 120.0).or(0.0) => Gain,
    ParamSpec::choice("loop", "whether it repeats for as long as the rack runs", &["off", "on"]),
}

struct Add {
    tape: Tape,
    /// The block position at which the file's first frame is due.
    begins: i64,
    rate: u32,
    file_channels: usize,
    channels: usize,
    /// The input, as late as the body, and the body's output.
    input: FixedDelay,
    added: FixedDelay,
    /// `(output, channel of the body, factor)`.
    routes: Box<[(usize, usize, f32)]>,
    gains: Box<[f32]>,
}

/// The frame of the stream at which the file starts, latency aside.
fn first_frame(setup: &Setup<'_>) -> i64 {
    let frames = |seconds: f64| (seconds * setup.rate()).round() as i64;
    let zero = (setup.epoch).map_or(-(setup.format().start as i64), frames);
    zero + frames(setup.number("at"))
}

fn inner(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    let (_, channels, frames) = tape::shape(setup);
    if frames == 0 {
        return Err(Problem::with_param("file", "this file has no audio to add"));
    }
    if channels > limits::CHANNELS {
        let message = format!(
            "this file has {channels} channels, and the limit is {}",
            limits::CHANNELS
        );
        return Err(Problem::with_param("file", message));
    }
    setup.epoch = Some(first_frame(setup) as f64 / setup.rate());
    Ok((setup.format().with_channels(channels)).with_speakers(Speakers::Unknown))
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let (format, body, loops) = (setup.format(), &branches[0], setup.choice("loop") == "on");
    let routes = routes(body.output, format).ok_or_else(|| {
        let message = format!(
            "{} channels have no plain place among these {}; say what goes where, as in `add FILE {{ matrix from=… }}`",
            body.output.channels, format.channels
        );
        Problem::with_param("file", message)
    })?;
    let (tape, first) = (Tape::new(setup, loops)?, first_frame(setup));
    setup.plays_until = match loops {
        true => u64::MAX,
        false => (first + (format.start + tape.frames) as i64).max(0) as u64,
    };
    let add = Add {
        tape,
        begins: first + setup.upstream as i64,
        rate: format.rate,
        file_channels: tape::shape(setup).1,
        channels: format.channels,
        input: setup.fixed_delay(format, body.latency)?,
        added: setup.fixed_delay(body.output, 0)?,
        routes: routes.into(),
        gains: setup.buffer(format.block)?,
    };
    Ok(Stage::coroutine(add, run)
        .with_latency(body.latency)
        .with_param_latency(Live::Gain as usize, body.latency)
        .with_tail(body.tail))
}

/// `None` if any choice would be a guess.
fn routes(from: Format, to: Format) -> Option<Vec<(usize, usize, f32)>> {
    if from.channels == to.channels {
        return Some((0..to.channels).map(|each| (each, each, 1.0)).collect());
    }
    if to.speakers == Speakers::BFormat || from.channels.min(to.channels) > 2 {
        return None;
    }
    let sides = match from.channels {
        1 => vec![1.0; 2],
        channels => downmix::factors(from.speakers, channels)?,
    };
    let (right, share) = if to.channels == 1 { (0, 0.5) } else { (1, 1.0) };
    let route = |(index, factor): (usize, f64)| {
        (
            index / from.channels * right,
            index % from.channels,
            (factor * share) as f32,
        )
    };
    let routes = sides.into_iter().enumerate().map(route);
    Some(routes.filter(|route| route.2 != 0.0).collect())
}

async fn run(mut port: Port<Add>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        port.with(|add, _| add.play(&mut block)).await?;
        block = port.branch(0, block).await;
        port.with(|add, controls| add.mix(&mut block, controls))
            .await;
        block = port.pass(block).await;
    }
}

impl Add {
    fn play(&mut self, block: &mut Block) -> Result<(), Error> {
        self.input.push(block);
        block.set_channel_count(self.file_channels);
        self.tape
            .play(block.song_position(self.rate) - self.begins, block)
    }

    fn mix(&mut self, block: &mut Block, controls: &Controls) {
        let gains = &mut self.gains[..block.frames()];
        match controls.steady(Live::Gain as usize, block) {
            Some(db) => gains.fill(db_to_gain(db) as f32),
            None => {
                controls.fill(Live::Gain as usize, block.position(), gains);
                for gain in gains.iter_mut() {
                    *gain = (db_to_octaves((*gain).into()) as f32).exp2();
                }
            }
        }
        self.added.push(block);
        block.set_channel_count(self.channels);
        super::fan::restore(&self.input, block);
        for &(output, source, factor) in &self.routes {
            let added = self.added.channel(source).iter().zip(&*gains);
            for (sum, (sample, gain)) in block.channel_mut(output).iter_mut().zip(added) {
                *sum += sample * gain * factor;
            }
        }
    }
}

impl State for Add {
    fn reset(&mut self) {
        self.input.reset();
        self.added.reset();
    }
}
