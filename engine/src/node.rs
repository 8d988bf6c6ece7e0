//! A stage in its place in a rack.

use std::mem::swap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fearless_simd::Level;

use crate::blend::{Blend, copy_dry};
use crate::coroutine::Coroutine;
use crate::song::Lead;
use crate::transfer::{StageMemory, Work};
use crate::{Block, Cause, Controls, FixedDelay, Format, Param, Speakers, Stage, Tail};

/// Nodes lie in one array, each container before its branches, and name each other by offset.
#[repr(C)] // What each hop reads comes first, to share cache lines.
pub(crate) struct Node {
    pub(crate) coroutine: Coroutine,
    /// The offset of the successor. A negative one returns to the container.
    pub(crate) next: isize,
    /// The position and length of the block that last came in.
    pub(crate) span: (u64, usize),
    pub(crate) output_channels: usize,
    /// Set while the node has nothing to do but run its coroutine.
    pub(crate) plain: bool,
    /// Set while a dry copy of the block waits to be mixed.
    pub(crate) holds_dry: bool,
    pub(crate) memory: StageMemory,
    pub(crate) status: Status,
    blend: Blend,
    /// Only a node with latency or branches needs its own; the others share the rack's.
    dry: Option<Box<FixedDelay>>,
    pub(crate) branches: Box<[BranchStart]>,
    pub(crate) descendants: usize,
    pub(crate) input: Format,
    output_speakers: Option<Speakers>,
    pub(crate) latency: usize,
    pub(crate) tail: Option<Tail>,
    pub(crate) fused: bool,
    /// The index of its first panel, and how many it has.
    pub(crate) stage: usize,
    pub(crate) members: usize,
}

/// Where a branch starts, as an offset from its container, and what it takes. Empty, it starts at 0.
pub(crate) struct BranchStart {
    pub(crate) offset: usize,
    pub(crate) format: Format,
}

pub(crate) enum Status {
    Running,
    Finished,
    Faulted {
        cause: Cause,
        /// Which member failed, once that has been asked.
        member: Option<usize>,
        reported: bool,
    },
}

/// What all of a rack's nodes use in turn.
pub(crate) struct Shared {
    pub(crate) level: Level,
    pub(crate) dry: FixedDelay,
    pub(crate) bypass_on_fault: bool,
}

impl Node {
    /// `origin` is the frame at which its automation starts.
    pub(crate) fn new(
        stage: Stage,
        input: Format,
        origin: i64,
        index: usize,
        branches: Box<[BranchStart]>,
    ) -> Self {
        let switches = [1.0, 0.0].map(|engaged| Param::new("engaged", engaged, 0.0, 1.0));
        let params = stage.panels.iter().flat_map(|panel| {
            panel.params.iter().chain(
                stage
                    .fused
                    .then_some(&switches[usize::from(panel.bypassed)]),
            )
        });
        let mut controls = Controls::new(params, input, origin);
        let blend = match &stage.panels[0] {
            _ if stage.fused => Blend::new(None, false, None),
            panel => {
                let mix = panel.params.iter().position(|param| param.is_mix);
                if let Some(mix) = mix {
                    controls.set_latency(mix, stage.latency);
                }
                Blend::new(mix, panel.bypassed, stage.spills.then_some(stage.latency))
            }
        };
        for &(param, latency) in &stage.param_latencies {
            controls.set_latency(param, latency);
        }
        for (param, side_chain) in stage.side_chains {
            controls.set_side_chain(param, side_chain);
        }
        let own_dry = stage.latency > 0 || !branches.is_empty();
        Self {
            coroutine: stage.coroutine,
            next: 1,
            span: (0, 0),
            output_channels: stage.output_channels.unwrap_or(input.channels),
            plain: false,
            holds_dry: false,
            memory: StageMemory {
                work: stage.work,
                controls,
            },
            status: Status::Running,
            blend,
            dry: own_dry.then(|| Box::new(FixedDelay::new(input, stage.latency))),
            branches,
            descendants: 0,
            input,
            output_speakers: stage.output_speakers,
            latency: stage.latency,
            tail: stage.tail,
            fused: stage.fused,
            stage: index,
            members: stage.panels.len(),
        }
    }

    pub(crate) fn output(&self) -> Format {
        let output = self.input.with_channels(self.output_channels);
        output.with_speakers(self.output_speakers.unwrap_or(output.speakers))
    }

    pub(crate) fn bytes(&self) -> usize {
        let work = match &self.memory.work {
            Work::Effect(effect) => size_of_val(&**effect),
            Work::State(state) => size_of_val(&**state),
        };
        let dry = self
            .dry
            .as_ref()
            .map_or(0, |_| FixedDelay::bytes(self.input, self.latency));
        size_of::<Self>() + self.coroutine.bytes() + self.memory.controls.bytes() + work + dry
    }

    /// Readies a node that is not `plain` for a block, and says whether its coroutine should run.
    /// If not, the block already holds the node's output.
    #[inline(never)]
    pub(crate) fn admit(&mut self, block: &mut Block, shared: &mut Shared) -> bool {
        let now = block.position();
        let running = matches!(self.status, Status::Running) && !self.blend.is_bypassed(now);
        let always_dry = self.latency > 0 || shared.bypass_on_fault;
        let listens = self.memory.controls.listens;
        if listens {
            self.memory.controls.listen(block);
        }
        self.plain = running && !always_dry && !listens && self.blend.is_idle(now);
        self.holds_dry = if running {
            always_dry || self.blend.steady_wet(&self.memory.controls, block) != Some(1.0)
        } else {
            self.latency > 0 || self.output_channels != block.channel_count()
        };
        if self.holds_dry {
            self.dry
                .as_deref_mut()
                .unwrap_or(&mut shared.dry)
                .push(block);
        }
        if running {
            self.blend.fade_input(block);
        } else {
            self.stand_in(block, shared, true);
        }
        running
    }

    /// Writes what the node emits without its coroutine: the dry signal, or silence after a fault.
    /// `intact` says that the block still holds the input.
    pub(crate) fn stand_in(&mut self, block: &mut Block, shared: &Shared, intact: bool) {
        block.set_span(self.span.0, self.span.1);
        block.set_channel_count(self.output_channels);
        let faulted = matches!(self.status, Status::Faulted { .. });
        let muted = faulted && !shared.bypass_on_fault && !self.blend.is_bypassed(self.span.0);
        if muted || !(intact || self.holds_dry) {
            block.silence();
        } else if self.holds_dry {
            copy_dry(self.dry.as_deref().unwrap_or(&shared.dry), block);
        }
        self.holds_dry = false;
    }

    #[inline(never)]
    pub(crate) fn mix_dry(&mut self, block: &mut Block, shared: &Shared) {
        let dry = self.dry.as_deref().unwrap_or(&shared.dry);
        self.blend
            .mix(shared.level, &self.memory.controls, dry, block);
        self.holds_dry = false;
    }

    pub(crate) fn stop(&mut self, status: Status) {
        (self.status, self.plain) = (status, false);
    }

    pub(crate) fn fail(&mut self, cause: Cause) {
        self.stop(Status::Faulted {
            cause,
            member: None,
            reported: false,
        });
    }

    /// The index of the panel that is to blame, if the node has faulted.
    pub(crate) fn failed_stage(&mut self) -> Option<usize> {
        let Status::Faulted { member, .. } = &mut self.status else {
            return None;
        };
        let member = member.get_or_insert_with(|| match &mut self.memory.work {
            Work::Effect(effect) if self.members > 1 => {
                catch_unwind(AssertUnwindSafe(|| effect.failed_member())).unwrap_or(0)
            }
            _ => 0,
        });
        Some(self.stage + (self.members - 1).min(*member))
    }

    /// Forgets past audio and faults, and starts the coroutine again at frame `now`.
    pub(crate) fn restart(&mut self, now: u64) {
        let started = catch_unwind(AssertUnwindSafe(|| {
            match &mut self.memory.work {
                Work::Effect(effect) => {
                    self.memory.controls.apply(&mut **effect, now);
                    effect.reset();
                }
                Work::State(state) => state.reset(),
            }
            self.coroutine.start();
        }));
        match started {
            Ok(()) => self.stop(Status::Running),
            Err(payload) => self.fail(Cause::panic(payload)),
        }
    }

    /// Puts it in step with a song at frame `now`. Unless that has jumped, what runs free runs on.
    pub(crate) fn follow_song(&mut self, lead: Lead, now: u64, has_jumped: bool) {
        let StageMemory { work, controls } = &mut self.memory;
        let seconds = controls
            .follow_song(lead)
            .or(has_jumped.then_some(lead.free));
        if let (Work::Effect(effect), Some(seconds), Status::Running) =
            (work, seconds, &self.status)
        {
            let sought = catch_unwind(AssertUnwindSafe(|| {
                controls.apply(&mut **effect, now);
                effect.seek(now as f64 + seconds * f64::from(self.input.rate));
            }));
            sought.unwrap_or_else(|payload| self.fail(Cause::panic(payload)));
        }
    }

    pub(crate) fn clear_dry(&mut self) {
        self.dry.iter_mut().for_each(|dry| dry.reset());
    }

    /// Readies the node for a stream that starts at frame 0.
    pub(crate) fn reset(&mut self) {
        self.memory.controls.settle();
        self.blend.settle();
        self.clear_dry();
        self.restart(0);
    }

    /// Switches the bypass, and says whether the node wakes from a full bypass with stale state.
    pub(crate) fn switch(&mut self, bypassed: bool, now: u64, warm_up_seconds: f64) -> bool {
        let warm_up = (warm_up_seconds * f64::from(self.input.rate)) as usize;
        let wakes = !bypassed && self.blend.is_bypassed(now);
        self.blend
            .switch(bypassed, now, self.input.rate, self.latency.max(warm_up));
        self.plain = false;
        wakes
    }

    /// Whether `old`'s running state would fit this node.
    pub(crate) fn resembles(&self, old: &Self) -> bool {
        matches!(old.status, Status::Running)
            && (self.input, self.output_channels, self.latency, self.fused)
                == (old.input, old.output_channels, old.latency, old.fused)
            && self
                .branches
                .iter()
                .map(|branch| branch.format)
                .eq(old.branches.iter().map(|branch| branch.format))
    }

    /// Fails if `old` has, and takes its bypass, which decides what a failed node emits.
    pub(crate) fn adopt_fault(&mut self, old: &mut Self) {
        if let Status::Faulted { cause, .. } = &old.status {
            self.fail(cause.clone());
            swap(&mut self.blend, &mut old.blend);
        }
    }

    /// Takes over the running state of one of `old`'s members, but not its controls.
    pub(crate) fn adopt(&mut self, member: usize, old: &mut Self, old_member: usize) -> bool {
        let works = (&mut self.memory.work, &mut old.memory.work);
        let adopted = catch_unwind(AssertUnwindSafe(|| match works {
            (Work::Effect(new), Work::Effect(old)) => new.adopt(member, &mut **old, old_member),
            _ => false,
        }));
        let Ok(adopted) = adopted.map_err(|payload| self.fail(Cause::panic(payload))) else {
            return false;
        };
        if self.fused {
            return adopted;
        }
        if !adopted {
            swap(&mut self.coroutine, &mut old.coroutine);
            swap(&mut self.memory.work, &mut old.memory.work);
        }
        swap(&mut self.blend, &mut old.blend);
        swap(&mut self.dry, &mut old.dry);
        self.plain = false;
        true
    }
}
