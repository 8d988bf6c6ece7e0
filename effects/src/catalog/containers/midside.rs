//! One branch for what two channels share, and one for how they differ.

use baton_engine::{Block, Branch, FixedDelay, Format, Stage};

use super::fan::{self, Routing};
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup};

pub(crate) static MIDSIDE: EffectSpec = EffectSpec::container(
    "midside",
    "Sends the mid to its first stage and the side to its second",
    Container::new(Body::Branches, inner, build),
)
.with_details(
    "The input is stereo, and each branch is mono: mid is (L + R)/2 and side is (L − R)/2.",
)
.with_example("midside { compressor threshold=-24dB; chain { highpass 150Hz; gain +2dB } }")
.with_params(&[ParamSpec::mix(100.0)]);

fn inner(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    match setup.format().channels {
        2 => Ok(setup.format().with_channels(1)),
        other => Err(Problem::new(format!(
            "`midside` takes 2 channels, not {other}; choose two with `channels`, or make two with `matrix`"
        ))),
    }
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    match branches {
        [mid, side] if (mid.output.channels, side.output.channels) == (1, 1) => {
            Ok(fan::stage(setup, branches, MidSide)?
                .with_output_channels(2)
                .with_output_speakers(setup.format().speakers))
        }
        [_, _] => Err(Problem::new("both branches of `midside` must stay mono")),
        _ => Err(Problem::new(
            "`midside` holds two stages, for mid and side; `chain { }` leaves one alone or holds several",
        )),
    }
}

struct MidSide;

/// Sets `to` to `scale × (a + sign × b)`, where the sign is + for channel 0 and − for channel 1.
fn sum_or_difference(to: &mut [f32], a: &[f32], b: &[f32], channel: usize, scale: f32) {
    let sign = if channel == 0 { 1.0 } else { -1.0 };
    for (to, (a, b)) in to.iter_mut().zip(a.iter().zip(b)) {
        *to = scale * (a + sign * b);
    }
}

impl Routing for MidSide {
    fn split(&mut self, branch: usize, input: &FixedDelay, block: &mut Block) {
        block.set_channel_count(1);
        sum_or_difference(
            block.channel_mut(0),
            input.channel(0),
            input.channel(1),
            branch,
            0.5,
        );
    }

    fn join(&mut self, outputs: &[FixedDelay], block: &mut Block) {
        block.set_channel_count(2);
        for (index, channel) in block.channels_mut().enumerate() {
            sum_or_difference(
                channel,
                outputs[0].channel(0),
                outputs[1].channel(0),
                index,
                1.0,
            );
        }
    }
}
