//! What a dynamics effect listens to, as one level for each frame.

use std::any::Any;
use std::mem::swap;

use baton_engine::{Block, Effect};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::key::Key;
use crate::dsp::pairs::{Pair, filter_pairs, pair_states};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::state_variable::{Integrators, integrator_gain, split};
use crate::dsp::track::{Track, along};
use crate::dsp::units::pole;
use crate::spec::{ParamSpec, Problem, Setup};

pub(super) const DETECT: ParamSpec = ParamSpec::choice(
    "detect",
    "how the level is measured; a sine's RMS is 3 dB under its peak",
    &["peak", "rms"],
);
pub(super) const WINDOW: ParamSpec =
    ParamSpec::ms("window", "the time constant of the RMS", 0.1, 3000.0)
        .or(10.0)
        .fixed();
pub(super) const HIGHPASS: ParamSpec = ParamSpec::hz(
    "highpass",
    "a 12 dB an octave cut, in what it listens to only",
    1.0,
    20_000.0,
)
.optional();

/// The level of the loudest channel, of the stage's input or of its key.
pub(super) struct Detector {
    kernels: Kernels,
    /// Absent when the level is simply the input's peak.
    side_chain: Option<Box<SideChain>>,
}

struct SideChain {
    key: Option<Key>,
    channels: usize,
    /// The block that is listened to, one channel after another.
    samples: Box<[f32]>,
    /// The gain of the high-pass's integrators.
    highpass: Option<Track<f64>>,
    integrators: Box<[Integrators]>,
    rms_pole: Option<f64>,
    mean_squares: Box<[Pair]>,
}

/// What a detector does to the audio before it takes the level.
#[derive(Default)]
pub(super) struct Listening {
    pub(super) highpass_hz: Option<f64>,
    pub(super) rms_ms: Option<f64>,
    /// Frames by which a key is delayed, beyond those that bring it in step with the input.
    pub(super) lag: usize,
}

impl Listening {
    /// What [`DETECT`], [`WINDOW`] and [`HIGHPASS`] ask for.
    pub(super) fn as_given(setup: &Setup<'_>) -> Self {
        Self {
            highpass_hz: setup.optional_number("highpass"),
            rms_ms: (setup.choice("detect") == "rms").then(|| setup.number("window")),
            lag: 0,
        }
    }
}

/// Raises each level to its sample's magnitude.
#[inline(never)]
pub(super) fn raise(kernels: Kernels, levels: &mut [f32], samples: &[f32]) {
    vectorised!(kernels, _simd => {
        for (level, sample) in levels.iter_mut().zip(samples) {
            *level = if sample.abs() > *level { sample.abs() } else { *level };
        }
    });
}

/// Each frame's value at the start of the scratch memory, in whole vectors.
#[inline(always)]
pub(super) fn per_frame<S: Simd>(block: &mut Block) -> &mut [f32] {
    let padded = block.frames().next_multiple_of(S::f32s::LEN);
    &mut cast_slice_mut(block.with_scratch().1)[..padded]
}

/// Multiplies every channel by the gains at the start of the scratch memory.
#[inline(always)]
pub(super) fn apply_gains(block: &mut Block) {
    let (channels, scratch) = block.with_scratch();
    let gains = cast_slice_mut::<_, f32>(scratch);
    for channel in channels {
        for (sample, gain) in channel.iter_mut().zip(&*gains) {
            *sample *= gain;
        }
    }
}

impl Detector {
    /// For an effect that has the parameters of a [`Key`].
    pub(super) fn new(setup: &mut Setup<'_>, listening: Listening) -> Result<Self, Problem> {
        let (key, kernels) = (Key::new(setup, listening.lag)?, setup.kernels());
        if key.is_none() && listening.highpass_hz.is_none() && listening.rms_ms.is_none() {
            return Ok(Self {
                kernels,
                side_chain: None,
            });
        }
        let channels = key.as_ref().map_or(setup.format().channels, Key::channels);
        let side_chain = SideChain {
            key,
            channels,
            samples: setup.buffer(channels * setup.format().block)?,
            highpass: listening
                .highpass_hz
                .map(|hz| Track::steady(integrator_gain(hz, setup.rate()))),
            integrators: pair_states(setup.resources, channels)?,
            rms_pole: listening.rms_ms.map(|ms| pole(ms, setup.rate())),
            mean_squares: pair_states(setup.resources, channels)?,
        };
        Ok(Self {
            kernels,
            side_chain: Some(Box::new(side_chain)),
        })
    }

    /// Whether the level is simply the input's peak.
    #[inline(always)]
    pub(super) fn is_plain(&self) -> bool {
        self.side_chain.is_none()
    }

    /// Retunes the high-pass that it was made with.
    pub(super) fn set_highpass(&mut self, highpass: Track<f64>) {
        if let Some(side_chain) = &mut self.side_chain {
            side_chain.highpass = Some(highpass);
        }
    }

    /// Leaves each frame's level at the start of the scratch memory, as `f32`.
    #[inline(never)]
    pub(super) fn measure(&mut self, block: &mut Block) {
        let frames = block.frames();
        let heard = self
            .side_chain
            .as_mut()
            .map(|side_chain| side_chain.listen(block));
        let (channels, scratch) = block.with_scratch();
        let levels = &mut cast_slice_mut(scratch)[..frames];
        levels.fill(0.0);
        let mut take = |channel: &[f32]| raise(self.kernels, levels, channel);
        match heard {
            Some(heard) => heard.chunks_exact(frames).for_each(take),
            None => channels.for_each(|channel| take(channel)),
        }
    }

    pub(super) fn reset(&mut self) {
        if let Some(side_chain) = &mut self.side_chain {
            side_chain.key.iter_mut().for_each(Key::reset);
            side_chain.samples.fill(0.0);
            side_chain.integrators.fill(Integrators::default());
            side_chain.mean_squares.fill(Pair::default());
        }
    }

    /// Takes over `old`'s past, but goes on listening to its own rack's tap.
    fn inherit(&mut self, old: &mut Self) {
        if let (Some(new), Some(old)) = (&mut self.side_chain, &mut old.side_chain)
            && new.channels == old.channels
        {
            swap(&mut new.integrators, &mut old.integrators);
            swap(&mut new.mean_squares, &mut old.mean_squares);
            if let (Some(new), Some(old)) = (&mut new.key, &mut old.key) {
                new.inherit(old);
            }
        }
    }
}

/// [`Effect::adopt`] for an effect with a detector: a swap of all but what the detector listens to.
pub(super) fn adopt<E: Effect>(
    new: &mut E,
    old: &mut dyn Effect,
    detector: fn(&mut E) -> &mut Detector,
) -> bool {
    let Some(old) = (old as &mut dyn Any).downcast_mut::<E>() else {
        return false;
    };
    swap(new, old);
    let (new, old) = (detector(new), detector(old));
    swap(new, old);
    new.inherit(old);
    true
}

impl SideChain {
    fn listen(&mut self, block: &Block) -> &[f32] {
        let frames = block.frames();
        let samples = &mut self.samples[..self.channels * frames];
        if let Some(key) = &mut self.key {
            key.read(key.position(block), frames, samples);
        } else {
            for (copy, channel) in samples.chunks_exact_mut(frames).zip(block.channels()) {
                copy.copy_from_slice(channel);
            }
        }
        if let Some(tuning) = self.highpass {
            let (channels, states) = (samples.chunks_exact_mut(frames), &mut self.integrators);
            along!(block.position(), tuning = tuning => {
                filter_pairs(channels, states, |state, frame, input| {
                    split(tuning.at(frame), state, input).high
                });
            });
        }
        if let Some(pole) = self.rms_pole {
            filter_pairs(
                samples.chunks_exact_mut(frames),
                &mut self.mean_squares,
                |mean, _, input| {
                    *mean = pole * *mean + (1.0 - pole) * input * input;
                    mean.map(f64::sqrt)
                },
            );
        }
        samples
    }
}
