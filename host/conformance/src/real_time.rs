//! The real-time promises: no fault, no allocation and a small stack.

use baton_engine::{Fault, Rack};

use crate::allocator::count_allocations;
use crate::failure::{Verdict, require};
use crate::signal::{Audio, music};
use crate::stack::ProbedStack;

const STACK_BUDGET: usize = 4096;
/// Measuring on a roomy stack turns what would be a crash into a message.
const ROOMY_STACK: usize = 1 << 20;
/// The frames after which the input repeats.
const PERIOD: usize = 4400;

/// Everything that an audio thread does with a rack: buffers of every kind, changes, a bypass, a
/// reload and a reset.
pub struct Workout {
    rack: Rack,
    /// A rack made alike that takes over, and what it adopts.
    successor: Option<(Rack, Vec<(usize, usize)>)>,
    /// The length of the longest call, beyond the latency.
    frames: usize,
    input: Audio,
    /// A sum over the output, by which two runs are compared.
    checksum: u64,
}

impl Workout {
    /// A workout whose longest call takes `frames` more than the rack's latency.
    pub fn new(rack: Rack, frames: usize) -> Self {
        Self {
            input: music(2, PERIOD + rack.input_format().block),
            rack,
            successor: None,
            frames,
            checksum: 0,
        }
    }

    /// The same, ending with a reload into a rack that was made alike.
    pub fn reloading(self, successor: Rack) -> Self {
        let pairs = (0..successor.panels().len()).map(|stage| (stage, stage));
        let successor = Some((successor, pairs.collect()));
        Self { successor, ..self }
    }

    /// A bypass and a reset each clear a fault, so every call is followed by a look for one.
    fn run(&mut self) -> Result<(), Fault> {
        let longest = self.frames + self.rack.latency();
        let calls = [0, 1, 33, 256, longest, 7, 2_000, 703, 64, 1];
        for (turn, &frames) in calls.iter().enumerate() {
            self.process(frames);
            self.rack.take_fault().map_or(Ok(()), Err)?;
            self.change(turn);
        }
        Ok(())
    }

    /// Not inlined, or its frame would count toward the stack that processing takes.
    #[inline(never)]
    fn change(&mut self, turn: usize) {
        let rack = &mut self.rack;
        let stages = 0..rack.panels().len().min(4);
        match (turn, &mut self.successor) {
            (4, _) => {
                for stage in stages {
                    for param in 0..rack.panels()[stage].params.len() {
                        let value = rack.panels()[stage].params[param].value;
                        rack.set(stage, param, 0.9 * value + 0.01);
                    }
                }
            }
            (5 | 6, _) => stages.for_each(|stage| rack.bypass(stage, turn == 5)),
            (7, Some((successor, pairs))) => {
                successor.adopt(rack, pairs);
                std::mem::swap(rack, successor);
            }
            (8, _) => rack.reset(),
            _ => {}
        }
    }

    fn process(&mut self, frames: usize) {
        self.rack.process_with(
            frames,
            |_, block| {
                let start = block.position() as usize % PERIOD;
                for (to, from) in block.channels_mut().zip(self.input.iter().cycle()) {
                    to.copy_from_slice(&from[start..][..to.len()]);
                }
            },
            |_, block| {
                for channel in block.channels() {
                    let bits = channel.iter().map(|x| u64::from(x.to_bits()));
                    self.checksum = self.checksum.wrapping_add(bits.sum());
                }
            },
        );
    }

    pub(crate) fn check_faults(mut self) -> Verdict {
        self.run().map_err(|fault| fault.to_string())
    }

    /// Fails on a fault, an allocation or a free.
    pub fn check_allocation(mut self) -> Verdict {
        let mut outcome = Ok(());
        let count = count_allocations(|| outcome = self.run());
        outcome.map_err(|fault| fault.to_string())?;
        require(count == 0, || {
            format!("it allocates or frees {count} times")
        })
    }

    /// Fails on a fault or beyond 4,096 bytes. Gives the depth, where that can be measured.
    ///
    /// A `twin` then runs on exactly that much above a guard page, and must give the same samples.
    pub fn check_stack(mut self, twin: Option<Self>) -> Verdict<Option<usize>> {
        let depth = self.run_on(ROOMY_STACK)?;
        let bytes = depth.unwrap_or(0);
        require(bytes <= STACK_BUDGET, || {
            format!("it takes {bytes} bytes of stack, not {STACK_BUDGET}; is the build optimised?")
        })?;
        if let Some(mut twin) = twin {
            twin.run_on(STACK_BUDGET)?;
            require(twin.checksum == self.checksum, || {
                "it gives other samples on a small stack".into()
            })?;
        }
        Ok(depth)
    }

    fn run_on(&mut self, bytes: usize) -> Verdict<Option<usize>> {
        let stack = ProbedStack::new(bytes);
        let mut stack = stack.map_err(|error| format!("cannot make a stack: {error}"))?;
        let mut outcome = Ok(());
        stack.run_undisturbed(|| outcome = self.run());
        outcome.map_err(|fault| fault.to_string())?;
        Ok(stack.depth())
    }
}
