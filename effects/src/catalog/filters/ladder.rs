//! A synthesiser's resonant low-pass.

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::frequency;
use crate::dsp::pairs::{Pair, filter_pairs, pair_states};
use crate::dsp::state_variable::one_pole_speed;
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static LADDER: EffectSpec = EffectSpec::new(
    "ladder",
    Category::Filter,
    "A resonant, saturating four-pole filter",
    build,
)
.with_details(
    "Four one-pole stages sit in a loop with no delay, so the resonance is in tune at any `freq`, \
     up to 0.49 of the sample rate. As in the circuit, resonance thins the bass of the low-pass, \
     by 14 dB at 100%, and above 100% the filter sings by itself. The input stage saturates \
     gently, fully at +9.5 dB; under heavy drive, put it in `oversample`.",
)
.with_example("ladder freq=1.2kHz resonance=60% drive=6dB")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    frequency("freq", "the cutoff") => Freq,
    ParamSpec::percent("resonance", "the feedback", 0.0, 120.0).or(20.0) => Resonance,
    ParamSpec::db("drive", "the gain into it", -24.0, 48.0).or(0.0) => Drive,
    ParamSpec::choice("mode", "what passes, and the slope in dB an octave",
        &["lowpass", "lowpass12", "highpass", "highpass12", "bandpass"]),
    ParamSpec::mix(100.0),
}

/// The input at which the cubic saturation is flat.
const SATURATED: f64 = 3.0;

struct Ladder {
    rate: f64,
    /// How much of the saturated input and of each pole make the output.
    blend: [f64; 5],
    /// A pole's gain from its present input.
    speed: Track<f64>,
    feedback: Track<f64>,
    drive: Track<f64>,
    pairs: Box<[[Pair; 4]]>,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Ladder {
        rate: setup.rate(),
        blend: match setup.choice("mode") {
            "lowpass12" => [0.0, 0.0, 1.0, 0.0, 0.0],
            "highpass" => [1.0, -4.0, 6.0, -4.0, 1.0],
            "highpass12" => [1.0, -2.0, 1.0, 0.0, 0.0],
            "bandpass" => [0.0, 0.0, 4.0, -8.0, 4.0],
            _ => [0.0, 0.0, 0.0, 0.0, 1.0],
        },
        speed: Track::default(),
        feedback: Track::default(),
        drive: Track::default(),
        pairs: pair_states(setup.resources, setup.format().channels)?,
    }))
}

/// Takes one frame through the poles.
#[inline(always)]
fn step(
    poles: &mut [Pair; 4],
    blend: [f64; 5],
    [speed, feedback, drive]: [f64; 3],
    input: Pair,
) -> Pair {
    // Each pole's output is a power of `speed` times the ladder's input, plus what it has stored.
    let square = speed * speed;
    let powers = [speed, square, square * speed, square * square];
    let solved = 1.0 / (1.0 + feedback * powers[3]);
    let (drive, feedback, kept) = (drive * solved, feedback * solved, 1.0 - speed);
    let own = [
        kept * poles[0],
        kept * poles[1],
        kept * poles[2],
        kept * poles[3],
    ];
    let second = speed * own[0] + own[1];
    let stored = [
        own[0],
        second,
        speed * second + own[2],
        square * second + (speed * own[2] + own[3]),
    ];
    let linear = (drive * input - feedback * stored[3]).map(|x| x.clamp(-SATURATED, SATURATED));
    let driven = linear - (linear * linear) * (1.0 / (3.0 * SATURATED * SATURATED) * linear);
    let mut output = blend[0] * driven;
    for pole in 0..4 {
        output = output + blend[pole + 1] * (powers[pole] * driven + stored[pole]);
        poles[pole] = 2.0 * powers[pole] * driven + (2.0 * stored[pole] - poles[pole]);
    }
    output
}

impl Effect for Ladder {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let blend = self.blend;
        along!(block.position(), speed = self.speed, feedback = self.feedback, drive = self.drive => {
            filter_pairs(block.channels_mut(), &mut self.pairs, #[inline(always)] |poles, frame, input| {
                step(poles, blend, [speed.at(frame), feedback.at(frame), drive.at(frame)], input)
            });
        });
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Freq => self
                .speed
                .follow(course, |hz| one_pole_speed(hz, self.rate)),
            Live::Resonance => self
                .feedback
                .follow(course, |percent| 4.0 * percent / 100.0),
            Live::Drive => self.drive.follow(course, db_to_gain),
        }
    }

    fn reset(&mut self) {
        self.pairs.fill(Default::default());
    }
}
