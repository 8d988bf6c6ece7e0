//! The audio thread's side of a rack.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use baton_engine::{Format, Rack, Tail};

use crate::console::Console;
use crate::guard::Guard;
use crate::lane::Lane;
use crate::levels::Levels;
use crate::queues::ProcessorEnd;
use crate::ramp::Ramp;
use crate::reload::ChangingRack;

/// A running rack that obeys its [`Controller`](crate::Controller).
///
/// None of its methods allocates, frees, locks or waits. Drop it off the audio thread.
pub struct Processor {
    /// One for each preset.
    lanes: Box<[Lane]>,
    /// The lane that is heard, and then the two that were, which may still ring.
    recent: [usize; 3],
    guard: Option<Guard>,
    levels: Arc<Levels>,
    outputs: usize,
    input_gain: Ramp,
    output_gain: Ramp,
    is_fading_out: bool,
    /// One block, in planes: as the racks take it, and as they give it.
    input: Box<[f32]>,
    mix: Box<[f32]>,
}

impl Processor {
    pub(crate) fn new(
        racks: Vec<(ChangingRack, ProcessorEnd)>,
        guard: Option<Guard>,
        outputs: usize,
        levels: Arc<Levels>,
    ) -> Self {
        let (format, heard) = (
            racks[0].0.rack().input_format(),
            levels.preset.load(Relaxed),
        );
        let guarded = guard
            .as_ref()
            .map_or(0, |guard| guard.rack().input_format().channels);
        let planes = |count: usize| vec![0.0; count * format.block].into();
        let lanes = racks.into_iter().enumerate();
        Self {
            lanes: lanes
                .map(|(index, rack)| Lane::new(rack, index == heard))
                .collect(),
            recent: [heard; 3],
            guard,
            outputs,
            input_gain: Ramp::resting(levels.input_gain(), format.rate),
            output_gain: Ramp::resting(levels.output_gain(), format.rate),
            is_fading_out: false,
            input: planes(format.channels),
            mix: planes(outputs.max(guarded)),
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
    #[doc(hidden)]
    pub fn run(
        &mut self,
        frames: usize,
        read: impl Fn(usize, usize, &mut [f32]),
        mut write: impl FnMut(usize, usize, &[f32]),
    ) {
        let stride = self.input_format().block;
        for offset in (0..frames).step_by(stride) {
            let length = stride.min(frames - offset);
            if self.levels.is_fresh.load(Relaxed) {
                self.levels.is_fresh.swap(false, Acquire);
            }
            self.switch_to(self.levels.preset.load(Relaxed));
            let levels = &*self.levels;
            self.input_gain.aim(levels.input_gain());
            (self.output_gain).aim(levels.output_gain() * f32::from(!self.is_fading_out));
            for (channel, plane) in self.input.chunks_mut(stride).enumerate() {
                read(channel, offset, &mut plane[..length]);
                self.input_gain.apply(&mut plane[..length]);
                levels.input[channel].measure(&plane[..length]);
            }
            (self.mix.chunks_mut(stride)).for_each(|plane| plane[..length].fill(0.0));
            for lane in &mut self.lanes {
                lane.run(&self.input, &mut self.mix, stride, length);
            }
            if let Some(guard) = &mut self.guard {
                guard.pass(&mut self.mix, stride, length);
            }
            for (channel, plane) in self.mix.chunks_mut(stride).enumerate().take(self.outputs) {
                self.output_gain.apply(&mut plane[..length]);
                levels.output[channel].measure(&plane[..length]);
                write(channel, offset, &plane[..length]);
            }
            self.input_gain.advance(length);
            self.output_gain.advance(length);
            (self.lanes.iter_mut()).for_each(|lane| lane.report(self.guard.as_mut()));
        }
    }

    fn switch_to(&mut self, preset: usize) {
        let [heard, _, oldest] = self.recent;
        if preset == heard {
            return;
        }
        self.lanes[heard].leave();
        let known = self.recent.iter().position(|&lane| lane == preset);
        if known.is_none() && !self.recent[..2].contains(&oldest) {
            self.lanes[oldest].hush();
        }
        self.recent[..=known.unwrap_or(2)].rotate_right(1);
        self.recent[0] = preset;
        self.lanes[preset].enter();
    }

    #[doc(hidden)]
    pub fn console(&mut self) -> Console<'_> {
        Console(&mut self.lanes[self.recent[0]])
    }

    /// Whether anything that was asked of it has yet to be done.
    #[doc(hidden)]
    pub fn is_busy(&self) -> bool {
        self.levels.is_fresh.load(Relaxed) || self.lanes.iter().any(Lane::is_busy)
    }

    /// Whether the rack has sound of its own that never ends.
    #[doc(hidden)]
    pub fn plays_on(&self) -> bool {
        self.rack().plays_on()
    }

    #[doc(hidden)]
    pub fn rack(&self) -> &Rack {
        self.lanes[self.recent[0]].rack.rack()
    }

    /// The format that it takes.
    pub fn input_format(&self) -> Format {
        self.rack().input_format()
    }

    /// The channels that it gives. A mono rack feeds the first two, and any beyond the rack's are
    /// silent.
    pub fn output_channels(&self) -> usize {
        self.outputs
    }

    /// By how many frames the output lags the input, guard included. A reload may change it.
    pub fn latency(&self) -> usize {
        let guard = self.guard.as_ref().map(Guard::rack);
        self.rack().latency() + guard.map_or(0, Rack::latency)
    }

    /// What rings on after the input ends, guard included. A reload may change it.
    pub fn tail(&self) -> Option<Tail> {
        let guard = self.guard.as_ref().map(Guard::rack);
        Tail::in_series(self.rack().tail(), guard.and_then(Rack::tail))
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
