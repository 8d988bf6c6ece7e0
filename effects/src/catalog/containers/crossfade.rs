//! Replaces one branch by another while they sound. A reload makes these; a rack file cannot.

use std::f64::consts::PI;

use baton_engine::{Block, Branch, Controls, Error, FixedDelay, Port, Stage, State};

use super::{same_format, shaped_like};
use crate::catalog::dynamics::tap::Taps;
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CROSSFADE: EffectSpec = EffectSpec::container(
    "crossfade",
    "Fades from its first stage to its second",
    Container {
        before_branch: mark_outgoing,
        ..Container::new(Body::Branches, same_format, build)
    },
)
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::plain("abandoned", "1 to stay with the first stage, unless the second is already heard", 0.0, 1.0).or(0.0) => Abandoned,
    ParamSpec::plain("cut", "1 to fade out what rings", 0.0, 1.0).or(0.0) => Cut,
    ParamSpec::seconds("wait", "how long the second stage takes to be ready", 0.0, f64::MAX).or(0.0).fixed(),
    ParamSpec::seconds("ring", "how long the first stage is heard on, if it holds a `fadeout`", 0.0, f64::MAX).or(0.0).fixed(),
}

/// It fades as the first stage of a crossfade would, and its stages then rest. So whatever follows
/// it there loses its input, and rings out.
pub(crate) static FADE_OUT: EffectSpec = EffectSpec::container(
    "fadeout",
    "Fades its stages to silence",
    Container::new(Body::Series, same_format, build_fade_out),
)
.with_params(PARAMS);

const FADE_SECONDS: f64 = 0.04;
const OLD: usize = 0;
const NEW: usize = 1;

/// First the new branch's input fades in, unheard, so that none of its delays starts with a step.
/// Once that has come through, the outputs cross.
struct Crossfade {
    input: FixedDelay,
    old_output: FixedDelay,
    input_channels: usize,
    old_channels: usize,
    /// The more of the two branches' channels, so that a channel that goes fades out too.
    output_channels: usize,
    timing: Timing,
}

struct Timing {
    fade: u64,
    /// The frames that the new branch takes to be ready: at least its latency.
    wait: u64,
    /// The frames by which the old branch fades out later than the new one fades in.
    ring: u64,
    /// The frame at which it first ran.
    start: Option<u64>,
}

/// Keeps the old branch's taps from the stages that stay.
fn mark_outgoing(setup: &mut Setup<'_>, branch: usize) {
    let taps = setup.shared::<Taps>();
    match branch {
        OLD => taps.fading_out += 1,
        NEW => taps.fading_out -= 1,
        _ => {}
    }
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let [old, new] = branches else {
        return Err(Problem::new("a crossfade holds exactly two stages"));
    };
    let output_channels = old.output.channels.max(new.output.channels);
    let state = Crossfade {
        input: setup.fixed_delay(setup.format(), 0)?,
        old_output: setup.fixed_delay(old.output, 0)?,
        input_channels: setup.format().channels,
        old_channels: old.output.channels,
        output_channels,
        timing: Timing::new(setup, new.latency),
    };
    Ok(shaped_like(Stage::coroutine(state, run), new).with_output_channels(output_channels))
}

fn build_fade_out(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let (timing, channels) = (Timing::new(setup, 0), branches[0].output.channels);
    let stage = Stage::coroutine(timing, move |port| fade_out(port, channels));
    Ok(shaped_like(stage, &branches[0]))
}

async fn fade_out(mut port: Port<Timing>, channels: usize) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let mut stays = false;
    loop {
        let is_running = port.with(|timing, _| timing.is_running(&block)).await;
        stays |= port
            .with(|timing, controls| timing.is_abandoned(&block, controls))
            .await;
        if is_running || stays {
            block = port.branch(0, block).await;
        } else {
            block.set_channel_count(channels);
            block.silence();
        }
        if is_running && !stays {
            port.with(|timing, _| timing.fade_out(&mut block)).await;
        }
        block = port.pass(block).await;
    }
}

async fn run(mut port: Port<Crossfade>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let mut heard = NEW;
    while port
        .with(|fade, controls| fade.keep_input(&block, controls))
        .await
    {
        if port
            .with(|fade, controls| fade.timing.is_abandoned(&block, controls))
            .await
        {
            heard = OLD;
            break;
        }
        block = port.branch(OLD, block).await;
        port.with(|fade, _| fade.feed_new(&mut block)).await;
        block = port.branch(NEW, block).await;
        port.with(|fade, _| fade.cross(&mut block)).await;
        block = port.pass(block).await;
    }
    loop {
        block = port.branch(heard, block).await;
        port.with(|fade, _| fade.widen(&mut block)).await;
        block = port.pass(block).await;
    }
}

impl Timing {
    fn new(setup: &Setup<'_>, latency: usize) -> Self {
        let frames = |seconds: f64| (seconds * setup.rate()) as u64;
        Self {
            fade: frames(FADE_SECONDS),
            wait: frames(setup.number("wait")).max(latency as u64),
            ring: frames(setup.number("ring")),
            start: None,
        }
    }

    fn is_running(&mut self, block: &Block) -> bool {
        let start = *self.start.get_or_insert(block.position());
        (start..start + 2 * self.fade + self.wait + self.ring).contains(&block.position())
    }

    fn is_abandoned(&self, block: &Block, controls: &Controls) -> bool {
        self.rise(block.position(), self.fade + self.wait) == 0.0
            && controls.at(Live::Abandoned.index(), block.position()) > 0.0
    }

    /// A raised cosine that leaves 0 at `delay` frames after the start.
    fn rise(&self, frame: u64, delay: u64) -> f32 {
        let elapsed = frame.saturating_sub(self.start.unwrap_or(0) + delay);
        if elapsed >= self.fade {
            1.0
        } else {
            0.5 - 0.5 * ((PI * elapsed as f64 / self.fade as f64) as f32).cos()
        }
    }

    fn fade_out(&self, block: &mut Block) {
        let position = block.position();
        for channel in block.channels_mut() {
            for (sample, frame) in channel.iter_mut().zip(position..) {
                *sample *= 1.0 - self.rise(frame, self.fade + self.wait);
            }
        }
    }
}

impl State for Timing {}

impl Crossfade {
    /// Copies the input and says so, unless the fade is over.
    fn keep_input(&mut self, block: &Block, controls: &Controls) -> bool {
        let (timing, now) = (&mut self.timing, block.position());
        if let Some(start) = timing.start
            && controls.at(Live::Cut.index(), now) > 0.0
        {
            let rung = now.saturating_sub(start + timing.fade + timing.wait);
            timing.ring = timing.ring.min(rung.max(timing.fade));
        }
        let fading = timing.is_running(block);
        if fading {
            self.input.push(block);
        }
        fading
    }

    fn feed_new(&mut self, block: &mut Block) {
        self.old_output.push(block);
        block.set_channel_count(self.input_channels);
        let position = block.position();
        for (index, channel) in block.channels_mut().enumerate() {
            for ((sample, input), frame) in channel
                .iter_mut()
                .zip(self.input.channel(index))
                .zip(position..)
            {
                *sample = input * self.timing.rise(frame, 0);
            }
        }
    }

    /// Mono is heard on the first two channels; any other channel that a branch lacks is silent.
    fn widen(&self, block: &mut Block) {
        let present = block.channel_count();
        block.set_channel_count(self.output_channels);
        let mut channels = block.channels_mut();
        let Some(first) = channels.next() else { return };
        for (channel, index) in channels.zip(1..).skip(present - 1) {
            match index {
                1 => channel.copy_from_slice(first),
                _ => channel.fill(0.0),
            }
        }
    }

    fn cross(&self, block: &mut Block) {
        self.widen(block);
        let position = block.position();
        for (index, channel) in block.channels_mut().enumerate() {
            let source = if (self.old_channels, index) == (1, 1) {
                0
            } else {
                index
            };
            let old = (source < self.old_channels).then(|| self.old_output.channel(source));
            for (offset, sample) in channel.iter_mut().enumerate() {
                let (timing, frame) = (&self.timing, position + offset as u64);
                let new = timing.rise(frame, timing.fade + timing.wait);
                let old = old.map_or(0.0, |old| old[offset]);
                // In this form each end is exact, and so are branches that agree.
                *sample = match new < 0.5 {
                    _ if timing.ring > 0 => {
                        let gone = timing.rise(frame, timing.fade + timing.wait + timing.ring);
                        new * *sample + (1.0 - gone) * old
                    }
                    true => old + new * (*sample - old),
                    false => *sample + (1.0 - new) * (old - *sample),
                };
            }
        }
    }
}

impl State for Crossfade {
    // `start` stays, so that a fade that is over is not heard again when a bypass ends.
    fn reset(&mut self) {
        self.input.reset();
        self.old_output.reset();
    }
}
