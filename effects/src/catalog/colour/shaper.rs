//! Bends samples through a curve, at a raised rate if that is asked for.

use baton_engine::{Block, Effect, Stage};

use crate::dsp::oversampler::Oversampler;
use crate::spec::{ParamSpec, Problem, Setup};

/// The most frames that go through the filters at once, so that they stay in the nearest cache.
const RUN: usize = 256;

pub(super) const fn oversample(default: f64) -> ParamSpec {
    ParamSpec::count(
        "oversample",
        "the multiple of the rate that the curve runs at",
        1,
        16,
    )
    .or(default)
}

/// The stage of an effect that has a [`Shaper`], whose parameters all act at the curve.
pub(super) fn stage(effect: impl Effect, params: [usize; 2], setup: &Setup<'_>) -> Stage {
    let latency = match setup.number("oversample") as usize {
        1 => 0,
        factor => Oversampler::latency_up(factor),
    };
    (params.into_iter()).fold(Stage::effect(effect), |stage, param| {
        stage.with_param_latency(param, latency)
    })
}

pub(super) struct Shaper(Option<Box<Oversampler>>);

impl Shaper {
    /// For an effect that has the [`oversample`] parameter.
    pub(super) fn new(setup: &mut Setup<'_>) -> Result<Self, Problem> {
        let (factor, format) = (setup.number("oversample") as usize, setup.format());
        if factor == 1 {
            return Ok(Self(None));
        }
        let oversampler = Oversampler::new(
            setup.resources,
            factor,
            RUN.min(format.block),
            format.channels,
            0,
        )?;
        Ok(Self(Some(Box::new(oversampler))))
    }

    /// Gives `curve` runs of samples, each with its position and the power of two that is its
    /// samples to a frame.
    pub(super) fn apply(&mut self, block: &mut Block, curve: &dyn Fn(&mut [f32], u64, u32)) {
        let position = block.position();
        let Some(oversampler) = &mut self.0 else {
            return block
                .channels_mut()
                .for_each(|channel| curve(channel, position, 0));
        };
        for start in (0..block.frames()).step_by(RUN) {
            let frames = RUN.min(block.frames() - start);
            let curve = |samples: &mut [f32]| {
                curve(
                    samples,
                    position + start as u64,
                    u32::from(samples.len() > frames),
                );
            };
            for (index, channel) in block.channels_mut().enumerate() {
                oversampler.shape(index, &mut channel[start..][..frames], &curve);
            }
            oversampler.advance(frames);
        }
    }

    pub(super) fn latency(&self) -> usize {
        self.0.as_deref().map_or(0, Oversampler::latency)
    }

    pub(super) fn reset(&mut self) {
        self.0
            .iter_mut()
            .for_each(|oversampler| oversampler.reset());
    }
}
