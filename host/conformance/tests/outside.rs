//! An effect from another crate passes, and each flaw in it fails the check that is meant for it.

use std::hint::black_box;

use baton_conformance::{Check, CountingAllocator, Failure, Suite};
use baton_effects::{Category, EffectSpec, ParamSpec, Problem, Setup};
use baton_engine::{Block, Effect, Error, Stage};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const LAG: usize = 16;

const PARAMS: &[ParamSpec] = &[
    ParamSpec::plain("gain", "", 0.0, 2.0).or(1.0),
    ParamSpec::choice("mode", "", &["usual", "rare"]),
    ParamSpec::count("size", "", 1, 100).or(10.0),
    ParamSpec::audio("file", "").optional(),
];

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    Allocates,
    AllocatesInRareMode,
    AllocatesAtLargestSize,
    AllocatesInMono,
    AllocatesOnManyChannels,
    AllocatesAtHighRates,
    AllocatesLateWithLongFile,
    AllocatesOnAdopting,
    DeepStack,
    DiesAfterOneBlock,
    DividesByZeroGain,
    HearsBlockSize,
    RemembersThroughReset,
    ReadsGainOnce,
    HidesLatency,
    OverstatesLatency,
    HidesTail,
    RefusesHighRates,
    Silent,
}

/// A gain, behind a short delay that it declares as latency.
struct Lag {
    flaw: Flaw,
    /// From this frame on.
    allocates: Option<u64>,
    gain: f32,
    blocks: usize,
    lines: Box<[[f32; LAG]]>,
}

fn build(flaw: Flaw, setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let format = setup.format();
    let allocates = match flaw {
        Flaw::RefusesHighRates if format.rate > 192_000 => return Err(Problem::new("too fast")),
        Flaw::Allocates => true,
        Flaw::AllocatesInRareMode => setup.choice("mode") == "rare",
        Flaw::AllocatesAtLargestSize => setup.number("size") == 100.0,
        Flaw::AllocatesInMono => format.channels == 1,
        Flaw::AllocatesOnManyChannels => format.channels > 32,
        Flaw::AllocatesAtHighRates => format.rate > 192_000,
        Flaw::AllocatesLateWithLongFile => {
            let file = setup.audio("file")?;
            format.rate == 48_000 && file.is_some_and(|clip| clip.frames() > 1 << 19)
        }
        _ => false,
    };
    let is_late = flaw == Flaw::AllocatesLateWithLongFile;
    Ok(Stage::effect(Lag {
        flaw,
        allocates: allocates.then_some(if is_late { 1 << 16 } else { 0 }),
        gain: setup.number("gain") as f32,
        blocks: 0,
        lines: vec![[0.0; LAG]; format.channels].into(),
    }))
}

#[inline(never)]
fn use_deep_stack() {
    black_box(&mut [1_u8; 5000]);
}

impl Effect for Lag {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        if self.allocates.is_some_and(|from| block.position() >= from) {
            black_box(Box::new(0));
        }
        self.blocks += 1;
        let (gain, feedback) = match self.flaw {
            Flaw::DiesAfterOneBlock if self.blocks == 2 => return Err(Error::new("it died")),
            Flaw::DividesByZeroGain => (self.gain.recip(), 0.0),
            Flaw::HearsBlockSize => (self.gain + 1e-3 / block.frames() as f32, 0.0),
            Flaw::HidesTail | Flaw::RemembersThroughReset => (self.gain, 0.9999),
            Flaw::Silent => (0.0, 0.0),
            _ => (self.gain, 0.0),
        };
        if self.flaw == Flaw::DeepStack {
            use_deep_stack();
        }
        let start = block.position() as usize;
        for (channel, line) in block.channels_mut().zip(&mut self.lines) {
            for (sample, frame) in channel.iter_mut().zip(start..) {
                let held = &mut line[frame % LAG];
                (*sample, *held) = (gain * *held, *sample + feedback * *held);
            }
        }
        Ok(())
    }

    fn set(&mut self, _: usize, gain: f64) {
        if self.flaw != Flaw::ReadsGainOnce {
            self.gain = gain as f32;
        }
    }

    fn reset(&mut self) {
        if self.flaw != Flaw::RemembersThroughReset {
            self.lines.fill([0.0; LAG]);
        }
    }

    fn latency(&self) -> usize {
        match self.flaw {
            Flaw::HidesLatency => LAG - 1,
            Flaw::OverstatesLatency => LAG + 1,
            _ => LAG,
        }
    }

    fn adopt(&mut self, _: usize, _: &mut dyn Effect, _: usize) -> bool {
        if self.flaw == Flaw::AllocatesOnAdopting {
            black_box(Box::new(0));
        }
        false
    }
}

macro_rules! lag {
    ($flaw:ident) => {{
        static SPEC: EffectSpec =
            EffectSpec::new("lag", Category::Time, "", |setup| build(Flaw::$flaw, setup))
                .with_params(PARAMS);
        Suite::new(&SPEC).unwrap()
    }};
}

#[track_caller]
fn assert_fails(suite: Suite, check: Check, words: &str) {
    let failure: Failure = suite.check(check).expect_err(words);
    assert_eq!(failure.check, check);
    assert!(failure.to_string().contains(words), "{failure}");
}

#[test]
fn a_sound_effect_passes() {
    assert_eq!(lag!(None).check_all(), Ok(()));
    assert_eq!(lag!(None).stack_bytes().unwrap().is_some(), cfg!(unix));
}

#[test]
fn an_allocation_is_found_in_whichever_case_it_hides() {
    for (suite, words) in [
        (lag!(Allocates), "allocates or frees"),
        (lag!(AllocatesInRareMode), "mode=rare"),
        (lag!(AllocatesAtLargestSize), "size=100"),
        (lag!(AllocatesInMono), "on 1 channel"),
        (lag!(AllocatesOnManyChannels), "on 64 channel"),
        (lag!(AllocatesAtHighRates), "at 768000 Hz"),
        (lag!(AllocatesLateWithLongFile), "file="),
        (lag!(AllocatesOnAdopting), "2 times"),
    ] {
        assert_fails(suite, Check::Allocation, words);
    }
}

#[test]
#[cfg(unix)]
fn a_deep_stack_is_a_failure_and_not_a_crash() {
    assert_fails(lag!(DeepStack), Check::Stack, "bytes of stack");
}

#[test]
fn a_stage_that_dies_after_one_block_passes_no_check() {
    for &check in Check::ALL {
        assert_fails(lag!(DiesAfterOneBlock), check, "it died");
    }
}

#[test]
fn each_flaw_in_the_sound_fails_its_check() {
    for (suite, check, words) in [
        (lag!(RefusesHighRates), Check::Example, "too fast"),
        (lag!(Silent), Check::Example, "silent"),
        (lag!(DividesByZeroGain), Check::Finite, "NaN"),
        (lag!(HearsBlockSize), Check::BlockSize, "in blocks of 1"),
        (lag!(RemembersThroughReset), Check::Reset, "after a reset"),
        (lag!(RemembersThroughReset), Check::Bypass, "stale"),
        (lag!(ReadsGainOnce), Check::LiveChange, "after a change"),
        (lag!(HidesLatency), Check::Latency, "answers after 16"),
        (lag!(OverstatesLatency), Check::Latency, "mostly over"),
        (lag!(HidesTail), Check::Tail, "it sounds for"),
    ] {
        assert_fails(suite, check, words);
    }
    assert!(lag!(HidesTail).check_all().is_err());
}

#[test]
fn an_example_must_parse_and_use_the_effect() {
    for (text, words) in [
        ("lag gian=1", "did you mean"),
        ("gain", "does not use `lag`"),
    ] {
        let failure = lag!(None).with_example(text).unwrap_err();
        assert_eq!(failure.check, Check::Example);
        assert!(failure.reason.contains(words), "{failure}");
    }
}
