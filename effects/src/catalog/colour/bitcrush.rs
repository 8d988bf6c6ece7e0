//! Fewer bits and a lower sample rate, with all their faults.

use baton_engine::{Block, Course, Effect, Error, Stage};

use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{TIGHT_TOLERANCE, Track, along};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

const NO_HOLD_HZ: f64 = 768_000.0;

pub(crate) static BITCRUSH: EffectSpec = EffectSpec::new(
    "bitcrush",
    Category::Colour,
    "Lowers the resolution and the sample rate",
    build,
)
.with_details(
    "Samples are clipped at full scale and rounded, with no dither, so silence stays silent. \
     `bits` may have a fraction. Below the stream's own rate, each sample is held until the next \
     is due, with no filter: the aliasing is the effect.",
)
.with_example("bitcrush bits=6 rate=8kHz")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::plain("bits", "the resolution", 1.0, 24.0).or(8.0) => Bits,
    ParamSpec::hz("rate", "samples kept a second; the greatest keeps all", 20.0, NO_HOLD_HZ).or(NO_HOLD_HZ) => Rate,
    ParamSpec::mix(100.0),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Bitcrush {
        kernels: setup.kernels(),
        stream_hz: setup.rate(),
        held: setup.buffer(setup.format().channels)?,
        steps: Track::default(),
        kept_hz: Track::default(),
        wait: 0.0,
    }))
}

struct Bitcrush {
    kernels: Kernels,
    stream_hz: f64,
    held: Box<[f32]>,
    /// From silence to full scale.
    steps: Track<f64>,
    kept_hz: Track<f64>,
    /// Falls by `kept_hz` each frame and rises by `stream_hz` each sample kept: exact for whole rates.
    wait: f64,
}

impl Bitcrush {
    fn hold(&mut self, block: &mut Block) {
        let (start, position) = (self.wait, block.position());
        let (stream_hz, all_hz) = (self.stream_hz, self.stream_hz.min(NO_HOLD_HZ));
        for (channel, kept) in block.channels_mut().zip(&mut self.held) {
            let (mut wait, mut held) = (start, *kept);
            along!(position, kept_hz = self.kept_hz => {
                for (frame, sample) in channel.iter_mut().enumerate() {
                    if kept_hz.at(frame) >= all_hz {
                        wait = 0.0;
                        continue;
                    }
                    if wait <= 0.0 {
                        (held, wait) = (*sample, wait + stream_hz);
                    }
                    (*sample, wait) = (held, wait - kept_hz.at(frame));
                }
            });
            (self.wait, *kept) = (wait, held);
        }
    }
}

impl Effect for Bitcrush {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        const NO_FRACTION: f32 = (1 << 23) as f32;
        if self.kept_hz.moves() || self.kept_hz.first() < self.stream_hz.min(NO_HOLD_HZ) {
            self.hold(block);
        } else {
            self.wait = 0.0;
        }
        vectorised!(self.kernels, _simd => along!(block.position(), steps = self.steps => {
            for channel in block.channels_mut() {
                for (frame, sample) in channel.iter_mut().enumerate() {
                    let steps = steps.at(frame) as f32;
                    let whole = (sample.abs().min(1.0) * steps + NO_FRACTION) - NO_FRACTION;
                    *sample = (whole / steps).min(1.0).copysign(*sample);
                }
            }
        }));
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        // The least error can move a sample to the next step, or the next frame.
        match Live::at(param) {
            Live::Bits => self
                .steps
                .follow_within(TIGHT_TOLERANCE, course, &|bits| (bits - 1.0).exp2()),
            Live::Rate => self
                .kept_hz
                .follow_within(TIGHT_TOLERANCE, course, &|hz| hz.min(2.0 * self.stream_hz)),
        }
    }

    fn reset(&mut self) {
        self.held.fill(0.0);
        self.wait = 0.0;
    }
}
