//! Calls a rack as a device would.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use baton_engine::{Format, Rack};

use super::clock::{self, Times};
use crate::probe::{Noise, ProbedStack, count_allocations};

/// Enough for a stage that panics, and for a build with no optimisation.
const STACK_BYTES: usize = 1 << 20;
/// The input loops after this many frames, which keeps it in cache as a device's buffer is.
const LOOP_FRAMES: usize = 4096;

/// What a rack is fed.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Input {
    /// Noise that peaks at -12 dBFS
    Noise,
    /// A second of full-scale noise, untimed, then silence: the case that slows others by denormals
    Silence,
}

/// The conditions of a measurement.
#[derive(Clone, Copy)]
pub(crate) struct Trial {
    /// Its block is the length of each callback.
    pub(crate) format: Format,
    /// How much audio to process.
    pub(crate) frames: u64,
    /// Whether each callback waits for its time to come.
    pub(crate) paced: bool,
    pub(crate) input: Input,
}

pub(crate) struct Measurement {
    pub(super) wall: Times,
    pub(super) cpu: Times,
    /// Callbacks that ended late, and those whose CPU time alone was too long.
    pub(super) misses: u64,
    pub(super) own_misses: u64,
    /// Time off the CPU during callbacks, and time by which they started late.
    pub(super) lost: Duration,
    pub(super) stack_bytes: Option<usize>,
    pub(super) allocations: u64,
}

impl Trial {
    pub(super) fn callbacks(&self) -> u64 {
        self.frames.div_ceil(self.format.block as u64).max(1)
    }

    pub(super) fn deadline(&self) -> Duration {
        Duration::from_secs_f64(self.format.block as f64 / f64::from(self.format.rate))
    }

    pub(super) fn deadline_us(&self) -> f64 {
        1e6 * self.format.block as f64 / f64::from(self.format.rate)
    }

    pub(crate) fn run(&self, rack: &mut Rack) -> Result<Measurement> {
        let Format {
            rate,
            channels,
            block,
            ..
        } = self.format;
        let length = LOOP_FRAMES.next_multiple_of(block) * channels;
        let mut input = Noise::new(1).samples(
            length,
            if self.input == Input::Noise {
                0.25
            } else {
                1.0
            },
        );
        let mut output = vec![0.0; block * rack.output_format().channels];
        let mut allocations = 0;
        if self.input == Input::Silence {
            for buffer in input
                .chunks(block * channels)
                .cycle()
                .take((rate as usize).div_ceil(block))
            {
                allocations += count_allocations(|| rack.process_interleaved(buffer, &mut output));
            }
            input.fill(0.0);
        }
        let mut stack =
            ProbedStack::new(STACK_BYTES).context("cannot make a stack to measure on")?;
        let (mut wall, mut cpu, mut misses, mut own_misses, mut lost) =
            (Times::new(), Times::new(), 0, 0, Duration::ZERO);
        let (deadline, mut due) = (self.deadline(), Instant::now());
        for (_, buffer) in (0..self.callbacks()).zip(input.chunks(block * channels).cycle()) {
            let late = if self.paced {
                wait_until(due)
            } else {
                Duration::ZERO
            };
            let (elapsed, own) = clock::time(|| {
                allocations += count_allocations(|| {
                    stack.run(|| rack.process_interleaved(buffer, &mut output))
                });
            });
            wall.record(elapsed);
            cpu.record(own);
            lost += late + elapsed - own;
            own_misses += u64::from(own > deadline);
            misses += u64::from(late + elapsed > deadline);
            // After an xrun a device starts afresh, instead of calling back faster to catch up.
            due += deadline.max(late + elapsed);
        }
        Ok(Measurement {
            wall,
            cpu,
            misses,
            own_misses,
            lost,
            stack_bytes: stack.depth(),
            allocations,
        })
    }
}

/// Sleeps, and says by how much it overslept.
fn wait_until(due: Instant) -> Duration {
    std::thread::sleep(due.saturating_duration_since(Instant::now()));
    due.elapsed()
}
