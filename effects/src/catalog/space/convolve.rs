//! Convolution with a recorded impulse response.

use baton_engine::{Stage, Tail};

use crate::dsp::convolver::{self, Path};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CONVOLVE: EffectSpec = EffectSpec::new(
    "convolve",
    Category::Space,
    "Applies an impulse response: a room, a cabinet or a correction filter",
    build,
)
.with_details(
    "It adds no latency and does not normalise. A response at another rate is resampled, keeping \
     its level. A mono response serves every channel, and one with the audio's channel count \
     serves each in turn. A stereo one makes mono input stereo, and alternates over more \
     channels. On mono or stereo input, four channels are true stereo: left to left, left to \
     right, right to left, right to right.",
)
.with_example("convolve file=room.wav mix=30%")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::audio("file", "the impulse response"),
    ParamSpec::mix(100.0),
    ParamSpec::choice("assign", "`cycle` deals the response's channels out in turn, whatever their number", &["auto", "cycle"]),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let clip = setup.clip("file").expect("the file is required");
    if clip.frames() == 0 {
        return Err(Problem::with_param(
            "file",
            "the impulse response has no samples",
        ));
    }
    let (inputs, responses) = (setup.format().channels, clip.channels().len());
    let path = |input, response, output| Path {
        input,
        response,
        output,
    };
    let cycles = setup.choice("assign") == "cycle";
    let paths: Vec<Path> = match (inputs, responses) {
        (1 | 2, 4) if !cycles => (0..4)
            .map(|response| path(response / 2 % inputs, response, response % 2))
            .collect(),
        (1, 2) if !cycles => (0..2).map(|side| path(0, side, side)).collect(),
        _ if cycles || responses <= 2 || responses == inputs => (0..inputs)
            .map(|channel| path(channel, channel % responses, channel))
            .collect(),
        _ => {
            let message = format!(
                "a response of {responses} channels does not suit audio of {inputs}; use one of 1, 2 or {inputs}"
            );
            return Err(Problem::with_param("file", message));
        }
    };
    let ratio = setup.rate() / f64::from(clip.rate());
    // The spectra take four times this, and resampling must not start if they cannot fit.
    setup.check_room((clip.frames() as f64 * ratio) as usize * responses * 4 * size_of::<f32>())?;
    let clip = clip.resampled(setup.format().rate)?;
    // More samples of the same height would add up to more.
    let stage = convolver::stage(
        setup.resources,
        clip.channels(),
        ratio.recip() as f32,
        paths,
        setup.is_offline,
    )?;
    let length = clip.frames() as u64 - 1;
    Ok(stage.with_tail(Some(Tail::finite(length, length))))
}
