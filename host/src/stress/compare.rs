//! Symmetric transfer beside the other ways to run a chain.

use std::fmt::Write;
use std::hint::black_box;

use anyhow::{Context, Result};
use baton_effects::Options;
use baton_engine::{Block, Format, Rack, Stage};
use serde_json::json;

use super::clock::{self, Times};
use super::{Outcome, Trial};
use crate::probe::{Design, Idle, Noise, ProbedStack, Rival, count_allocations, mixed_rack};
use baton_language::RackFile;

const SIZES: [usize; 6] = [1, 8, 64, 512, 10_000, 100_000];
/// The stack that each design is given, which is what a thread gets by default on macOS.
const STACK_BYTES: usize = 512 << 10;
/// Room beyond it for the last effect, so that running out is a result and not a crash.
const STACK_MARGIN: usize = 256 << 10;
/// About how many hops each measurement makes.
const HOPS: usize = 2_000_000;
const HOP_FORMAT: Format = Format::new(48_000, 1).with_block(1);

const DESIGNS: [(&str, Option<Design>); 4] = [
    ("plain loop", Some(Design::PlainLoop)),
    ("nested resume", Some(Design::NestedResume)),
    ("central queue", Some(Design::CentralQueue)),
    ("symmetric transfer", None),
];

enum Chain {
    Baton(Box<Rack>),
    Rival(Rival),
}

impl Chain {
    fn new(design: Option<Design>, rack: Rack) -> Self {
        match design {
            Some(design) => {
                Self::Rival(Rival::new(design, rack.input_format(), rack.into_effects()))
            }
            None => Self::Baton(Box::new(rack)),
        }
    }

    /// Runs one block, and says whether the stack was enough.
    fn process(&mut self, input: &[f32]) -> bool {
        let fill = |block: &mut Block| {
            block
                .channels_mut()
                .for_each(|channel| channel.copy_from_slice(input))
        };
        let drain = |block: &Block| _ = black_box(block);
        match self {
            Self::Baton(rack) => {
                rack.process_with(input.len(), |_, block| fill(block), |_, block| drain(block))
            }
            Self::Rival(rival) => return rival.process(STACK_BYTES, fill, drain).is_some(),
        }
        true
    }
}

/// The time of a hop between stages that do nothing, in nanoseconds: the best of several batches.
fn hop_ns(design: Option<Design>, stages: usize, stack: &mut ProbedStack) -> f64 {
    const BATCHES: usize = 20;
    let mut builder = Rack::builder(HOP_FORMAT);
    (0..stages).for_each(|_| _ = builder.push(Stage::effect(Idle)));
    let (mut chain, calls) = (
        Chain::new(design, builder.build()),
        (HOPS / BATCHES).div_ceil(stages),
    );
    let batch =
        |_| clock::time(|| stack.run(|| (0..calls).for_each(|_| _ = chain.process(&[0.0])))).1;
    (0..BATCHES)
        .map(batch)
        .min()
        .unwrap_or_default()
        .as_secs_f64()
        * 1e9
        / (calls * stages) as f64
}

pub(crate) fn run(trial: &Trial, options: &Options, only: Option<usize>) -> Result<Outcome> {
    let (format, mut options) = (trial.format, *options);
    options.fuse = false;
    let input = Noise::new(1).samples(format.block, 0.25);
    let mut text = format!(
        "{:>7}  {:20}{:>12}{:>13}{:>9}{:>12}{:>12}\n",
        "stages", "design", "stack bytes", "allocations", "hop, ns", "p50, µs", "p99.9, µs"
    );
    let mut rows = Vec::new();
    for stages in only.map_or(SIZES.to_vec(), |stages| vec![stages]) {
        // The mix is the engine's work, which the rivals cannot do.
        let file = RackFile::parse(&mixed_rack(stages).replace("mix=5%", "mix=100%"))?;
        let callbacks = (HOPS / 4 / stages).max(5).min(trial.callbacks() as usize);
        for (name, design) in DESIGNS {
            let mut chain = Chain::new(design, file.build(format, &options)?.rack);
            let mut stack = ProbedStack::new(STACK_BYTES + STACK_MARGIN)
                .context("cannot make a stack to measure on")?;
            let (mut times, mut allocations, mut fits) = (Times::new(), 0, true);
            for _ in 0..callbacks {
                times.record(
                    clock::time(|| {
                        allocations +=
                            count_allocations(|| stack.run(|| fits &= chain.process(&input)))
                    })
                    .1,
                );
            }
            write!(text, "{stages:7}  {name:20}")?;
            let mut row = json!({ "stages": stages, "design": name, "overflow": !fits });
            if fits {
                let (depth, hop) = (stack.depth(), hop_ns(design, stages, &mut stack));
                let (p50, p999) = (times.quantile_us(0.5), times.quantile_us(0.999));
                let shown = depth.map_or("?".into(), |depth| depth.to_string());
                writeln!(
                    text,
                    "{shown:>12}{allocations:13}{hop:9.1}{p50:12.1}{p999:12.1}"
                )?;
                row = json!({
                    "stages": stages, "design": name, "overflow": false, "callbacks": callbacks, "stack_bytes": depth,
                    "allocations": allocations, "hop_ns": hop, "p50_us": p50, "p999_us": p999,
                });
            } else {
                writeln!(text, "overflows a stack of {} KiB", STACK_BYTES >> 10)?;
            }
            rows.push(row);
        }
        text.push('\n');
    }
    write!(
        text,
        "Stack, allocations and CPU time are for one callback of {} frames through the same unfused effects.\n\
         A hop is timed between stages that do nothing. Only symmetric transfer also checks each stage's\n\
         output and contains its faults.\n",
        format.block
    )?;
    let json = json!({ "block": format.block, "rate": format.rate, "simd": options.simd.name(), "rows": rows });
    Ok(Outcome {
        text,
        json,
        failure: None,
    })
}
