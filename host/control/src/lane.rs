//! One preset on the audio thread: heard, ringing out, or idle.
//!
//! A switch closes a gate in the old rack, just before its first long tail, and opens the one in the
//! new. So the old echoes and rooms ring on, and nothing is heard twice.

use baton_engine::Block;

use crate::guard::{Guard, spread};
use crate::levels::peak;
use crate::queues::ProcessorEnd;
use crate::ramp::Ramp;
use crate::reload::ChangingRack;
use crate::reload::spill::LONGEST_SECONDS;

const GATE_SECONDS: f64 = 0.02;
const EDGE_SECONDS: f64 = 0.01;
/// −96 dBFS.
const SILENT: f32 = 1.584_893_2e-5;

pub(crate) struct Lane {
    pub(crate) rack: ChangingRack,
    pub(crate) queues: ProcessorEnd,
    gate: Ramp,
    /// Fades the input and the output as the rack starts and stops, so that neither has a step.
    edge: Ramp,
    ringing: Option<Ringing>,
}

/// Frames since the lane was left, and since it last sounded.
#[derive(Default)]
struct Ringing {
    frames: u64,
    quiet: u64,
}

impl Lane {
    pub(crate) fn new((mut rack, queues): (ChangingRack, ProcessorEnd), is_heard: bool) -> Self {
        let ramp =
            |seconds| Ramp::lasting(seconds, is_heard.into(), rack.rack().input_format().rate);
        let (gate, edge) = (ramp(GATE_SECONDS), ramp(EDGE_SECONDS));
        rack.is_idle = !is_heard;
        Self {
            rack,
            queues,
            gate,
            edge,
            ringing: None,
        }
    }

    pub(crate) fn enter(&mut self) {
        self.rack.wake();
        self.ringing = None;
        self.gate.aim(1.0);
        self.edge.aim(1.0);
    }

    pub(crate) fn leave(&mut self) {
        self.ringing = Some(Ringing::default());
        self.gate.aim(0.0);
    }

    /// Fades out whatever still rings.
    pub(crate) fn hush(&mut self) {
        self.edge.aim(0.0);
    }

    /// Whether it has anything to do besides run.
    pub(crate) fn is_busy(&self) -> bool {
        self.queues.has_commands() || self.rack.is_changing() || self.ringing.is_some()
    }

    /// Adds what it makes of the input to the mix. Both are planes of `stride` frames.
    pub(crate) fn run(&mut self, input: &[f32], mix: &mut [f32], stride: usize, frames: usize) {
        // A reload would move the gate from under the tails.
        if self.ringing.is_none() {
            self.queues.obey(&mut self.rack);
        }
        if self.rack.is_idle {
            return;
        }
        let (gate, edge, mut loudest) = (&self.gate, &self.edge, 0.0_f32);
        let fade = |block: &mut Block| block.channels_mut().for_each(|samples| gate.apply(samples));
        let is_ringing = self.ringing.is_some();
        self.rack.rack_mut().process_gated(
            frames,
            |_, block| {
                for (to, from) in block.channels_mut().zip(input.chunks(stride)) {
                    to.copy_from_slice(&from[..frames]);
                    edge.apply(to);
                }
            },
            (gate.steady() != Some(1.0)).then_some(fade),
            |_, block| {
                if is_ringing {
                    loudest = block.channels().map(peak).fold(0.0, f32::max);
                }
                for (channel, to) in mix.chunks_mut(stride).enumerate() {
                    edge.add(spread(block, channel).unwrap_or_default(), to);
                }
            },
        );
        self.gate.advance(frames);
        self.edge.advance(frames);
        self.ring(frames as u64, loudest);
    }

    fn ring(&mut self, frames: u64, peak: f32) {
        let Some(ringing) = &mut self.ringing else {
            return;
        };
        let rack = self.rack.rack();
        let rate = u64::from(rack.input_format().rate);
        ringing.frames += frames;
        ringing.quiet = if peak < SILENT {
            ringing.quiet + frames
        } else {
            0
        };
        // Live values may have lengthened a delay past what was declared.
        let gap = rack.tail().map_or(0, |tail| 2 * (tail.gap + rate));
        if ringing.quiet > gap + rack.latency() as u64 + rate / 20
            || ringing.frames > LONGEST_SECONDS as u64 * rate
        {
            self.edge.aim(0.0);
        }
        if self.edge.steady() == Some(0.0) {
            self.gate.jump(0.0);
            (self.ringing, self.rack.is_idle) = (None, true);
        }
    }

    /// Call this after each block.
    pub(crate) fn report(&mut self, guard: Option<&mut Guard>) {
        self.queues.report(&mut self.rack, guard);
    }
}
