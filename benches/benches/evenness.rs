//! How evenly a long convolution spreads its work over short callbacks.
//!
//! One interrupt costs more than ten of these callbacks, so a plain percentile measures the machine.
//! The schedule repeats, and so each of its callbacks counts at its best of many rounds.

use std::time::{Duration, Instant};

use baton_benches::Callback;
use baton_effects::Options;
use baton_tests::{STEREO, noise, with_clip};

const BLOCK: usize = 64;
/// A whole number of the schedule's periods.
const CALLBACKS: usize = 1024;
const ROUNDS: usize = 50;

fn main() {
    let (rack, _) = with_clip("convolve", 48_000, noise(2, 3 * 48_000))
        .build(STEREO.with_block(BLOCK), &Options::default())
        .expect("the response builds");
    let (mut callback, mut best) = (Callback::new(rack), [Duration::MAX; CALLBACKS]);
    for turn in 0..ROUNDS * CALLBACKS {
        let start = Instant::now();
        callback.run();
        best[turn % CALLBACKS] = start.elapsed().min(best[turn % CALLBACKS]);
    }
    let mean = best.iter().sum::<Duration>() / CALLBACKS as u32;
    let worst = best.into_iter().max().unwrap_or_default();
    println!(
        "a 3 s response at {BLOCK} frames: mean {mean:.2?}, worst {worst:.2?}, {:.2} times the mean",
        worst.div_duration_f64(mean)
    );
}
