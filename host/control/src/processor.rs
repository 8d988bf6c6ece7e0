//! The audio thread's side of a rack.

use std::fmt;
use std::sync::Arc;

use baton_engine::{Block, Format, Rack, Tail};

use crate::guard::{Guard, spread};
use crate::levels::Levels;
use crate::queues::ProcessorEnd;
use crate::ramp::Ramp;
use crate::reload::ChangingRack;

/// A running rack that obeys its [`Controller`](crate::Controller).
///
/// None of its methods allocates, frees, locks or waits. Drop it off the audio thread.
pub struct Processor {
    rack: ChangingRack,
    guard: Option<Guard>,
    queues: ProcessorEnd,
    levels: Arc<Levels>,
    outputs: usize,
    input_gain: Ramp,
    output_gain: Ramp,
    is_fading_out: bool,
    /// One block of one output.
    scratch: Box<[f32]>,
}

impl Processor {
    pub(crate) fn new(
        rack: Rack,
        guard: Option<Guard>,
        outputs: usize,
        queues: ProcessorEnd,
        levels: Arc<Levels>,
    ) -> Self {
        let format = rack.input_format();
        Self {
            rack: ChangingRack::new(rack),
            guard,
            queues,
            outputs,
            input_gain: Ramp::resting(levels.input_gain(), format.rate),
            output_gain: Ramp::resting(levels.output_gain(), format.rate),
            is_fading_out: false,
            scratch: vec![0.0; format.block].into(),
            levels,
        }
    }

    /// Processes planar audio of any length.
    ///
    /// Panics unless both sides have the processor's channel counts and every channel has one length.
    pub fn process(&mut self, input: &[impl AsRef<[f32]>], output: &mut [impl AsMut<[f32]>]) {
        let counts = (self.input_format().channels, self.outputs);
        assert_eq!((input.len(), output.len()), counts, "wrong channel counts");
        let frames = input[0].as_ref().len();
        let even = input.iter().all(|channel| channel.as_ref().len() == frames)
            && (output.iter_mut()).all(|channel| channel.as_mut().len() == frames);
        assert!(even, "the channels differ in length");
        self.run(
            frames,
            |channel, offset, to| {
                to.copy_from_slice(&input[channel].as_ref()[offset..][..to.len()])
            },
            |channel, offset, from| {
                output[channel].as_mut()[offset..][..from.len()].copy_from_slice(from)
            },
        );
    }

    /// Processes interleaved audio of any length.
    ///
    /// Panics unless both sides hold the same whole number of frames.
    pub fn process_interleaved(&mut self, input: &[f32], output: &mut [f32]) {
        let (inputs, outputs) = (self.input_format().channels, self.outputs);
        let frames = input.len() / inputs;
        let lengths = (frames * inputs, frames * outputs);
        assert_eq!((input.len(), output.len()), lengths, "wrong buffer lengths");
        self.run(
            frames,
            |channel, offset, to| {
                for (sample, frame) in to
                    .iter_mut()
                    .zip(input[offset * inputs..].chunks_exact(inputs))
                {
                    *sample = frame[channel];
                }
            },
            |channel, offset, from| {
                for (&sample, frame) in from
                    .iter()
                    .zip(output[offset * outputs..].chunks_exact_mut(outputs))
                {
                    frame[channel] = sample;
                }
            },
        );
    }

    /// `read` and `write` take a channel, an offset in frames, and that channel's samples from there.
    fn run(
        &mut self,
        frames: usize,
        read: impl Fn(usize, usize, &mut [f32]),
        mut write: impl FnMut(usize, usize, &[f32]),
    ) {
        for offset in (0..frames).step_by(self.scratch.len()) {
            let length = self.scratch.len().min(frames - offset);
            let (levels, scratch) = (&*self.levels, &mut self.scratch[..length]);
            self.queues.obey(&mut self.rack);
            self.input_gain.aim(levels.input_gain());
            (self.output_gain).aim(levels.output_gain() * f32::from(!self.is_fading_out));
            let (mut sounding, mut is_safe) = (0, true);
            let mut deliver = |block: &Block| {
                sounding = block.channel_count().max(2).min(self.outputs);
                for channel in 0..sounding {
                    spread(block, channel, scratch);
                    self.output_gain.apply(scratch);
                    levels.output[channel].measure(scratch);
                    write(channel, offset, scratch);
                }
            };
            self.rack.rack_mut().process_with(
                length,
                |_, block| {
                    for (channel, samples) in block.channels_mut().enumerate() {
                        read(channel, offset, samples);
                        self.input_gain.apply(samples);
                        levels.input[channel].measure(samples);
                    }
                },
                |_, block| match &mut self.guard {
                    Some(guard) => is_safe = guard.pass(block, &mut deliver),
                    None => deliver(block),
                },
            );
            if !is_safe {
                sounding = 0;
                levels.output.iter().for_each(|meter| _ = meter.take());
            }
            for channel in sounding..self.outputs {
                scratch.fill(0.0);
                write(channel, offset, scratch);
            }
            self.input_gain.advance(length);
            self.output_gain.advance(length);
            self.queues.report(&mut self.rack, self.guard.as_mut());
        }
    }

    /// The format that it takes.
    pub fn input_format(&self) -> Format {
        self.rack.rack().input_format()
    }

    /// The channels that it gives. A mono rack feeds the first two, and any beyond the rack's are
    /// silent.
    pub fn output_channels(&self) -> usize {
        self.outputs
    }

    /// By how many frames the output lags the input, guard included. A reload may change it.
    pub fn latency(&self) -> usize {
        let guard = self.guard.as_ref().map(Guard::rack);
        self.rack.rack().latency() + guard.map_or(0, Rack::latency)
    }

    /// What rings on after the input ends, guard included. A reload may change it.
    pub fn tail(&self) -> Option<Tail> {
        let guard = self.guard.as_ref().map(Guard::rack);
        Tail::in_series(self.rack.rack().tail(), guard.and_then(Rack::tail))
    }

    /// Fades to silence, for good.
    #[doc(hidden)]
    pub fn fade_out(&mut self) {
        self.is_fading_out = true;
    }

    #[doc(hidden)]
    pub fn fade_frames(&self) -> usize {
        self.output_gain.length()
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor")
            .field("input", &self.input_format())
            .field("outputs", &self.outputs)
            .finish_non_exhaustive()
    }
}
