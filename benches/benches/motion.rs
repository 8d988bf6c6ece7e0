//! What moving parameters and short blocks cost, and how near filters come to the CPU's limit.
//!
//! The two sides of a ratio take turns, a tenth of a second of audio at a time, and each counts at
//! its median. An argument keeps only the rows whose names contain it.

use std::hint::black_box;
use std::time::Instant;

use baton_benches::Callback;
use baton_effects::{Description, Options, Value};
use baton_engine::Waveform;
use baton_tests::{STEREO, Sweep, bench_rack, build};
use fearless_simd::{Level, dispatch, prelude::*};

/// A whole number of blocks, and longer than a glide.
const TURN_FRAMES: usize = 5120;
const TURNS: usize = 41;
const BLOCKS: [usize; 2] = [32, 256];

/// Prints the nanoseconds that each side takes for a frame. A call of a side is one turn.
fn compare(name: &str, mut base: impl FnMut(), mut other: impl FnMut()) {
    let mut sides: [&mut dyn FnMut(); 2] = [&mut base, &mut other];
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..TURNS {
        for (side, times) in sides.iter_mut().zip(&mut times) {
            let start = Instant::now();
            side();
            times.push(start.elapsed().as_nanos() as f64 / TURN_FRAMES as f64);
        }
    }
    let [base, other] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[TURNS / 2]
    });
    println!("{name:44}{base:8.1}{other:8.1}{:7.2}x", other / base);
}

fn playing(mut callback: Callback) -> impl FnMut() {
    move || (0..TURN_FRAMES as u64 / callback.frames()).for_each(|_| callback.run())
}

/// A new target every 1,280 frames keeps one filter gliding.
fn gliding(mut callback: Callback) -> impl FnMut() {
    move || {
        for hz in [400.0, 800.0].into_iter().cycle().take(TURN_FRAMES / 1280) {
            callback.rack().set(100, 0, hz);
            (0..1280 / callback.frames()).for_each(|_| callback.run());
        }
    }
}

/// Does this many fused f64 multiplications and nothing else, in enough chains that none waits.
#[inline(always)]
fn multiply<S: Simd>(simd: S, count: usize) {
    const CHAINS: usize = 12;
    let half = S::f64s::splat(simd, black_box(0.5));
    let mut chains = black_box([half; CHAINS]);
    for _ in 0..count / (CHAINS * S::f64s::LEN) {
        for chain in &mut chains {
            *chain = chain.mul_add(half, half);
        }
    }
    black_box(chains);
}

fn main() {
    let filter = std::env::args().skip(1).find(|it| !it.starts_with('-'));
    let is_wanted = |name: &str| filter.as_ref().is_none_or(|filter| name.contains(filter));
    let rack = |name, block| Callback::new(build(&bench_rack(name), STEREO.with_block(block)));
    for (name, sides) in [
        (
            "moving512 against rack512, 32 frames",
            [("rack512", 32), ("moving512", 32)],
        ),
        (
            "moving512 against rack512, 256 frames",
            [("rack512", 256), ("moving512", 256)],
        ),
        (
            "rack512, 32 frames against 256",
            [("rack512", 256), ("rack512", 32)],
        ),
    ] {
        if is_wanted(name) {
            let [base, other] = sides.map(|(name, block)| playing(rack(name, block)));
            compare(name, base, other);
        }
    }
    for block in BLOCKS {
        let name = format!("a glide in eq512, {block} frames");
        if is_wanted(&name) {
            let eq = || rack("eq512", block);
            compare(&name, playing(eq()), gliding(eq()));
        }
    }
    let name = "eq512 against its bare multiplications";
    if is_wanted(name) {
        // A filter takes four for each sample.
        let count = 512 * STEREO.channels * 4 * TURN_FRAMES;
        let bare = || dispatch!(Level::new(), simd => multiply(simd, count));
        compare(name, bare, playing(rack("eq512", 1024)));
    }
    for sweep in Sweep::all() {
        let middle = match sweep.range {
            [low, high] if sweep.logarithmic => (low * high).sqrt(),
            [low, high] => (low + high) / 2.0,
        };
        let values = [Value::Number(middle), sweep.lfo(Waveform::Sine, 2.0)];
        let sides = values.map(|value| sweep.with(value));
        for block in BLOCKS {
            let name = format!("{} at 2 Hz, {block} frames", sweep.name);
            let callback = |description: &Description| {
                let built = description.build(STEREO.with_block(block), &Options::default());
                playing(Callback::new(built.expect("an example builds").0))
            };
            if is_wanted(&name) {
                compare(&name, callback(&sides[0]), callback(&sides[1]));
            }
        }
    }
}
