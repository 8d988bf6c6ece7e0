//! A running chain of stages.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;

use crate::block::ReturnSlot;
use crate::float_mode::FlushDenormals;
use crate::inbox::Inbox;
use crate::node::{Node, Shared, Status};
use crate::song::{Lead, Song};
use crate::trampoline::Trampoline;
use crate::transfer::Work;
use crate::{Block, Branch, Effect, Fault, FixedDelay, Format, GainMeter, Panel, Tail};

/// A chain of stages, ready to run. Build and drop it off the audio thread.
///
/// A stage is addressed by its index in [`panels`](Self::panels).
pub struct Rack {
    pub(crate) trampoline: Trampoline,
    pub(crate) panels: Arc<[Panel]>,
    pub(crate) inbox: Option<Inbox>,
    pub(crate) keep_whole: bool,
    pub(crate) least_frames: u64,
    pub(crate) plays_on: bool,
    /// For each panel, its node and the index of its first control there.
    places: Box<[Option<(usize, usize)>]>,
    block: Option<Block>,
    input: Format,
    output: Format,
    latency: usize,
    pub(crate) tail: Option<Tail>,
    /// The first top-level node with a long tail, or else the count of nodes.
    first_ringing: usize,
    block_bytes: usize,
    position: u64,
    lead: Option<Lead>,
}

impl fmt::Debug for Rack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rack")
            .field("input", &self.input)
            .field("output", &self.output)
            .field("latency", &self.latency)
            .field("panels", &self.panels)
            .finish_non_exhaustive()
    }
}

impl Rack {
    pub(crate) fn assemble(
        input: Format,
        nodes: Vec<Node>,
        panels: Arc<[Panel]>,
        bypass_on_fault: bool,
    ) -> Self {
        let mut largest = input;
        let mut places = vec![None; panels.len()];
        for (index, node) in nodes.iter().enumerate() {
            let formats = node.branches.iter().map(|branch| branch.format);
            for format in formats.chain([node.output()]) {
                largest.channels = largest.channels.max(format.channels);
                largest.block = largest.block.max(format.block);
            }
            let mut control = 0;
            for stage in node.stage..node.stage + node.members {
                places[stage] = Some((index, control));
                control += panels[stage].params.len() + 1;
            }
        }
        let (mut output, mut latency, mut tail) = (input, 0, None);
        for node in top_level(&nodes).map(|at| &nodes[at]) {
            output = node.output();
            latency += node.latency;
            tail = Tail::in_series(tail, node.tail);
        }
        let is_long = |tail: Tail| {
            tail.length
                .is_none_or(|length| length > u64::from(input.rate) / 20)
        };
        let first_ringing = top_level(&nodes).find(|&at| nodes[at].tail.is_some_and(is_long));
        let first_ringing = first_ringing.unwrap_or(nodes.len());
        let return_slot = ReturnSlot::new(largest.channels, largest.block);
        let shared = Shared {
            level: Level::new(),
            dry: FixedDelay::new(largest, 0),
            bypass_on_fault,
        };
        let mut rack = Self {
            block: return_slot.take(),
            trampoline: Trampoline {
                nodes,
                shared,
                return_slot,
                first_unreported: 0,
                non_finite_inputs: 0,
                times: None,
            },
            panels,
            inbox: None,
            keep_whole: false,
            least_frames: 0,
            plays_on: false,
            places: places.into(),
            input,
            output,
            latency,
            tail,
            first_ringing,
            block_bytes: FixedDelay::bytes(largest.with_channels(2 * largest.channels + 4), 0),
            position: 0,
            lead: None,
        };
        rack.reset();
        rack
    }

    /// Processes planar audio of any length. *Audio thread.*
    ///
    /// Panics unless both sides have the rack's channel counts and every channel has one length.
    pub fn process(&mut self, input: &[impl AsRef<[f32]>], output: &mut [impl AsMut<[f32]>]) {
        assert_eq!(
            (input.len(), output.len()),
            (self.input.channels, self.output.channels),
            "wrong channel counts"
        );
        let frames = input[0].as_ref().len();
        let even = input.iter().all(|channel| channel.as_ref().len() == frames)
            && output
                .iter_mut()
                .all(|channel| channel.as_mut().len() == frames);
        assert!(even, "the channels differ in length");
        let mut delivered = 0;
        self.process_with(
            frames,
            |offset, block| {
                for (to, from) in block.channels_mut().zip(input) {
                    to.copy_from_slice(&from.as_ref()[offset..][..to.len()]);
                }
            },
            |offset, block| {
                for (from, to) in block.channels().zip(output.iter_mut()) {
                    to.as_mut()[offset..][..from.len()].copy_from_slice(from);
                }
                delivered = offset + block.frames();
            },
        );
        output
            .iter_mut()
            .for_each(|channel| channel.as_mut()[delivered..].fill(0.0));
    }

    /// Processes interleaved audio of any length. *Audio thread.*
    ///
    /// Panics unless both sides hold the same whole number of frames.
    pub fn process_interleaved(&mut self, input: &[f32], output: &mut [f32]) {
        let (inputs, outputs) = (self.input.channels, self.output.channels);
        let frames = input.len() / inputs;
        assert_eq!(
            (input.len(), output.len()),
            (frames * inputs, frames * outputs),
            "wrong buffer lengths"
        );
        let mut delivered = 0;
        self.process_with(
            frames,
            |offset, block| {
                for (index, channel) in block.channels_mut().enumerate() {
                    let frames = input[offset * inputs..].chunks_exact(inputs);
                    channel
                        .iter_mut()
                        .zip(frames)
                        .for_each(|(sample, frame)| *sample = frame[index]);
                }
            },
            |offset, block| {
                for (index, channel) in block.channels().enumerate() {
                    let frames = output[offset * outputs..].chunks_exact_mut(outputs);
                    channel
                        .iter()
                        .zip(frames)
                        .for_each(|(sample, frame)| frame[index] = *sample);
                }
                delivered = offset + block.frames();
            },
        );
        output[delivered * outputs..].fill(0.0);
    }

    /// Processes `frames` frames with no copy of its own. *Audio thread.*
    ///
    /// For each block, `fill` writes the input and `drain` reads the output. Both get the block's
    /// offset in frames. If a stage leaks the block, which is a fault, they are not called again.
    pub fn process_with(
        &mut self,
        frames: usize,
        fill: impl FnMut(usize, &mut Block),
        drain: impl FnMut(usize, &Block),
    ) {
        self.process_gated(frames, fill, None::<fn(&mut Block)>, drain);
    }

    /// The same, and `gate` sees each block before the first stage that rings for long, or else at
    /// the end. Fading it there stops the sound and leaves the tails. *Audio thread.*
    #[doc(hidden)]
    pub fn process_gated(
        &mut self,
        frames: usize,
        mut fill: impl FnMut(usize, &mut Block),
        mut gate: Option<impl FnMut(&mut Block)>,
        mut drain: impl FnMut(usize, &Block),
    ) {
        self.read_inbox();
        let mut offset = 0;
        while offset < frames {
            let Some(mut block) = self
                .block
                .take()
                .or_else(|| self.trampoline.return_slot.take())
            else {
                return;
            };
            let length = self.input.block.min(frames - offset);
            block.set_span(self.position, length);
            block.set_lead(self.lead.map_or(0.0, |lead| lead.free));
            block.set_channel_count(self.input.channels);
            fill(offset, &mut block);
            let end = self.trampoline.nodes.len();
            self.block = match &mut gate {
                None => self.run(block, 0..end),
                Some(gate) => self
                    .run(block, 0..self.first_ringing)
                    .and_then(|mut block| {
                        gate(&mut block);
                        self.run(block, self.first_ringing..end)
                    }),
            };
            let Some(block) = &self.block else { return };
            drain(offset, block);
            self.position += length as u64;
            offset += length;
        }
    }

    /// The one entrance to the stages.
    fn run(&mut self, block: Block, nodes: Range<usize>) -> Option<Block> {
        let _mode = FlushDenormals::new();
        self.trampoline.run(block, nodes)
    }

    /// Glides a parameter to `value`, within its range, and ends its automation. It does nothing if
    /// there is no such parameter or the value is NaN. *Audio thread.*
    pub fn set(&mut self, stage: usize, param: usize, value: f64) {
        if let Some((node, control, now)) = self.locate(stage)
            && param < self.panels[stage].params.len()
            && !value.is_nan()
        {
            self.trampoline.nodes[node]
                .memory
                .controls
                .aim(control + param, value, now);
        }
    }

    /// Fades a stage into or out of bypass. A bypassed stage keeps its latency and forgets its
    /// audio and any fault. It does nothing if there is no such stage. *Audio thread.*
    pub fn bypass(&mut self, stage: usize, bypassed: bool) {
        self.bypass_warmly(stage, bypassed, 0.0);
    }

    /// The same for a stage that must run for this many seconds before it is heard. *Audio thread.*
    #[doc(hidden)]
    pub fn bypass_warmly(&mut self, stage: usize, bypassed: bool, seconds: f64) {
        let Some((at, control, now)) = self.locate(stage) else {
            return;
        };
        let nodes = &mut self.trampoline.nodes;
        if nodes[at].fused {
            let engaged = control + self.panels[stage].params.len();
            nodes[at]
                .memory
                .controls
                .aim(engaged, if bypassed { 0.0 } else { 1.0 }, now);
            // Without the member that failed, the others can run again.
            if bypassed && nodes[at].failed_stage() == Some(stage) {
                nodes[at].memory.controls.arrive(engaged);
                nodes[at].restart(now);
            }
        } else if nodes[at].switch(bypassed, now, seconds) {
            nodes[at].restart(now);
            for inner in at + 1..=at + nodes[at].descendants {
                let node = &mut nodes[inner];
                node.clear_dry();
                node.restart(self.position * u64::from(node.input.rate / self.input.rate));
            }
            let woken = at..at + nodes[at].descendants + 1;
            self.trampoline.first_unreported = self.trampoline.first_unreported.min(at);
            self.lead_nodes(woken, true);
        }
    }

    /// Says where in a song the next frame is. Automation, oscillators and files then go by that, at
    /// a steady tempo. Unless it has jumped, only what counts in beats is moved. *Audio thread.*
    #[doc(hidden)]
    pub fn follow_song(&mut self, song: Song, has_jumped: bool) {
        self.lead = Some(Lead::new(
            song,
            self.position as f64 / f64::from(self.input.rate),
        ));
        self.lead_nodes(0..self.trampoline.nodes.len(), has_jumped);
    }

    fn lead_nodes(&mut self, nodes: Range<usize>, has_jumped: bool) {
        let Some(lead) = self.lead else { return };
        for node in &mut self.trampoline.nodes[nodes] {
            let now = self.position * u64::from(node.input.rate / self.input.rate);
            node.follow_song(lead, now, has_jumped);
        }
    }

    /// A stage's node, its first control and the present frame at its rate.
    fn locate(&self, stage: usize) -> Option<(usize, usize, u64)> {
        let (node, control) = (*self.places.get(stage)?)?;
        let factor = self.trampoline.nodes[node].input.rate / self.input.rate;
        Some((node, control, self.position * u64::from(factor)))
    }

    /// Takes over from a rack that has been running: its clock, and for each `(stage, old stage)`
    /// the audio, parameters and bypass. `old` is then fit only to be dropped. *Audio thread.*
    ///
    /// Pair only stages that were made alike. A pair that differs in name, format, latency or
    /// branches is left out, as is an old stage that has stopped. Returns how many were taken.
    pub fn adopt(&mut self, old: &mut Self, pairs: &[(usize, usize)]) -> usize {
        self.position = old.position;
        if self.lead.is_none() {
            self.lead = old.lead;
            self.lead_nodes(0..self.trampoline.nodes.len(), true);
        }
        self.trampoline.first_unreported = 0;
        self.trampoline.non_finite_inputs = old.trampoline.non_finite_inputs;
        pairs
            .iter()
            .filter(|&&(stage, old_stage)| self.adopt_stage(stage, old, old_stage).is_some())
            .count()
    }

    /// Fails each stage whose old one has failed, which [`adopt`](Self::adopt) leaves to start
    /// afresh. *Audio thread.*
    #[doc(hidden)]
    pub fn adopt_faults(&mut self, old: &mut Self, pairs: &[(usize, usize)]) {
        for &(stage, old_stage) in pairs {
            if let Some(((at, ..), (old_at, ..))) = self.locate(stage).zip(old.locate(old_stage)) {
                self.trampoline.nodes[at].adopt_fault(&mut old.trampoline.nodes[old_at]);
            }
        }
    }

    fn adopt_stage(&mut self, stage: usize, old: &mut Self, old_stage: usize) -> Option<()> {
        let ((at, control, _), (old_at, old_control, _)) =
            (self.locate(stage)?, old.locate(old_stage)?);
        let (panel, old_panel) = (&self.panels[stage], &old.panels[old_stage]);
        let (node, old_node) = (
            &mut self.trampoline.nodes[at],
            &mut old.trampoline.nodes[old_at],
        );
        let alike = panel.name == old_panel.name
            && panel.params.len() == old_panel.params.len()
            && node.resembles(old_node);
        (alike && node.adopt(stage - node.stage, old_node, old_stage - old_node.stage)).then(|| {
            let count = panel.params.len() + usize::from(node.fused);
            node.memory
                .controls
                .swap(control, &mut old_node.memory.controls, old_control, count);
        })
    }

    /// Forgets all past audio and every fault, and winds the clock back to 0. Parameters and
    /// bypasses keep their values. *Audio thread.*
    pub fn reset(&mut self) {
        (
            self.position,
            self.trampoline.non_finite_inputs,
            self.trampoline.first_unreported,
        ) = (0, 0, 0);
        self.trampoline.shared.dry.reset();
        self.trampoline.nodes.iter_mut().for_each(Node::reset);
    }

    /// The effects of its plain stages, with their parameters set, for timing other ways to run them.
    #[doc(hidden)]
    pub fn into_effects(self) -> Vec<Box<dyn Effect>> {
        let works = self
            .trampoline
            .nodes
            .into_iter()
            .map(|node| node.memory.work);
        works
            .filter_map(|work| {
                if let Work::Effect(effect) = work {
                    Some(effect)
                } else {
                    None
                }
            })
            .collect()
    }

    /// The next fault that has not been reported. *Audio thread.*
    pub fn take_fault(&mut self) -> Option<Fault> {
        let Trampoline {
            nodes,
            first_unreported,
            ..
        } = &mut self.trampoline;
        while let Some(node) = nodes.get_mut(*first_unreported) {
            *first_unreported += 1;
            if let Some(stage) = node.failed_stage()
                && let Status::Faulted {
                    cause,
                    reported: reported @ false,
                    ..
                } = &mut node.status
            {
                *reported = true;
                let panel = &self.panels[stage];
                let name = panel.label.as_ref().unwrap_or(&panel.name).clone();
                return Some(Fault {
                    stage,
                    name,
                    cause: cause.clone(),
                });
            }
        }
        None
    }

    /// How many input samples were NaN or infinite, and so were zeroed.
    pub fn non_finite_inputs(&self) -> u64 {
        self.trampoline.non_finite_inputs
    }

    /// Each stage's panel as it was built, in order, with a container before its contents.
    pub fn panels(&self) -> &[Panel] {
        &self.panels
    }

    /// The format that a stage takes, and the stage seen as a branch of its own. A fused stage
    /// answers for all of its members. `None` if there is no such stage.
    pub fn shape(&self, stage: usize) -> Option<(Format, Branch)> {
        let node = &self.trampoline.nodes[self.locate(stage)?.0];
        let branch = Branch {
            output: node.output(),
            latency: node.latency,
            tail: node.tail,
        };
        Some((node.input, branch))
    }

    /// Whether it has no stages, and so passes audio through unchanged.
    pub fn is_empty(&self) -> bool {
        self.trampoline.nodes.is_empty()
    }

    /// The format that it takes.
    pub fn input_format(&self) -> Format {
        self.input
    }

    /// The format that it gives. Only the channels and their speakers can differ from the input's.
    pub fn output_format(&self) -> Format {
        self.output
    }

    /// By how many frames the output lags the input.
    pub fn latency(&self) -> usize {
        self.latency
    }

    /// What rings on after the input ends.
    pub fn tail(&self) -> Option<Tail> {
        self.tail
    }

    /// The frame of the input's source until which it has audio of its own to play.
    #[doc(hidden)]
    pub fn least_frames(&self) -> u64 {
        self.least_frames
    }

    /// Whether it has audio of its own that never ends, so that silence cannot mark a tail's end.
    #[doc(hidden)]
    pub fn plays_on(&self) -> bool {
        self.plays_on
    }

    /// Switches on the meter of each dynamics stage, at any depth, and gives it with the index of
    /// the stage's panel. It allocates. The meters outlive the rack, and go on counting in the parts
    /// that [`into_pipeline`](Self::into_pipeline) makes.
    #[doc(hidden)]
    pub fn gain_meters(&mut self) -> Vec<(usize, GainMeter)> {
        let nodes = self.trampoline.nodes.iter_mut();
        nodes
            .filter_map(|node| match &mut node.memory.work {
                Work::Effect(effect) => Some((node.stage, effect.gain_meter()?)),
                Work::State(_) => None,
            })
            .collect()
    }

    /// How many frames it has processed.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// How many coroutines it runs: fewer than it has panels, if stages are fused.
    pub fn coroutines(&self) -> usize {
        self.trampoline.nodes.len()
    }

    /// The size of all the coroutines' state machines.
    pub fn coroutine_bytes(&self) -> usize {
        self.trampoline
            .nodes
            .iter()
            .map(|node| node.coroutine.bytes())
            .sum()
    }

    /// The memory that it runs in, apart from what the stages themselves keep on the heap.
    pub fn engine_bytes(&self) -> usize {
        self.block_bytes + self.trampoline.nodes.iter().map(Node::bytes).sum::<usize>()
    }
}

/// The indices of the nodes that are in no container.
pub(crate) fn top_level(nodes: &[Node]) -> impl Iterator<Item = usize> {
    let first = (!nodes.is_empty()).then_some(0);
    std::iter::successors(first, |&at| {
        Some(at + nodes[at].descendants + 1).filter(|&next| next < nodes.len())
    })
}
