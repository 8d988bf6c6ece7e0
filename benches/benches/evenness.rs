//! How evenly each effect spreads its work over short callbacks. Arguments choose effects by name.
//!
//! One interrupt costs more than ten of these callbacks, so a plain percentile measures the machine.
//! Every round plays the same audio from the start, and each callback counts at its best of them.

use std::time::{Duration, Instant};

use baton_effects::{Description, Options};
use baton_engine::Rack;
use baton_host::language::RackFile;
use baton_tests::{Audio, STEREO, for_every_effect, music, noise, with_clip};

const BLOCK: usize = 32;
/// Enough for the longest schedule to fill and then come round twice.
const CALLBACKS: usize = 3072;
/// Enough for a bypass to fade and the longest latency to pass.
const ASLEEP: usize = 512;
/// The length of that fade.
const FADING: usize = 45;
const ROUNDS: usize = 30;

/// Beside each effect's example: the settings with the most to clear or to transform.
const LARGEST: &[&str] = &[
    "delay 60s",
    "reverb size=400% predelay=2s",
    "feedback time=60s { gain -6dB }",
    "limiter -12 lookahead=20ms hold=200ms",
    "pitch 7 window=10",
    "pitch 7 window=200",
    "pitch 7 quality=high",
    "chain { delay 60s; reverb; parallel { pitch 7; limiter } }",
];

/// Each callback's best time.
struct Times(Vec<Duration>);

impl Times {
    fn new() -> Self {
        Self(vec![Duration::MAX; CALLBACKS])
    }

    /// Times a round of callbacks, the first of which begins with `first`.
    fn take(&mut self, rack: &mut Rack, blocks: &[Audio], first: impl Fn(&mut Rack)) {
        let mut output = vec![vec![0.0; BLOCK]; rack.output_format().channels];
        let mut input = blocks[0].clone();
        for (turn, (best, block)) in self.0.iter_mut().zip(blocks).enumerate() {
            input.clone_from(block);
            let start = Instant::now();
            if turn == 0 {
                first(rack);
            }
            rack.process(&input, &mut output);
            *best = start.elapsed().min(*best);
            assert_eq!(rack.take_fault(), None);
        }
    }

    /// Of the first `count` callbacks, in µs.
    fn mean(&self, count: usize) -> f64 {
        self.0[..count].iter().sum::<Duration>().as_secs_f64() * 1e6 / count as f64
    }

    fn busiest(&self) -> f64 {
        self.0.iter().max().map_or(0.0, Duration::as_secs_f64) * 1e6
    }
}

fn switch(rack: &mut Rack, name: &str, bypassed: bool) {
    let mut panels = rack.panels().iter();
    let stage = panels.position(|panel| name.starts_with(&*panel.name));
    rack.bypass(stage.expect("the effect is in its rack"), bypassed);
}

fn measure(name: &str, description: &Description, blocks: &[Audio]) {
    let (mut rack, _) = description
        .build(STEREO.with_block(BLOCK), &Options::default())
        .expect("the rack builds");
    let mut output = vec![vec![0.0; BLOCK]; rack.output_format().channels];
    let [mut running, mut sleeping, mut waking] = [(); 3].map(|()| Times::new());
    for _ in 0..ROUNDS {
        rack.reset();
        // The start of a stream is not yet the steady schedule.
        for input in &blocks[..CALLBACKS / 3] {
            rack.process(input, &mut output);
        }
        running.take(&mut rack, blocks, |_| {});
        sleeping.take(&mut rack, &blocks[..ASLEEP], |rack| {
            switch(rack, name, true)
        });
        waking.take(&mut rack, blocks, |rack| switch(rack, name, false));
    }
    let (mean, fading) = (running.mean(CALLBACKS), sleeping.mean(FADING));
    let (busiest, woken) = (running.busiest(), waking.busiest());
    println!(
        "{mean:8.2} {busiest:8.2} {:6.1} {fading:8.2} {woken:8.2} {:6.1} {:8.1}  {name}",
        busiest / mean,
        woken / mean,
        woken / fading,
    );
}

fn main() {
    let mut racks = Vec::new();
    for_every_effect(|effect, suite| {
        racks.push((effect.name.to_owned(), suite.example().clone()));
        Ok(())
    });
    for text in LARGEST {
        let file = RackFile::parse(text).expect("the text parses");
        racks.push((text.to_string(), file.description().clone()));
    }
    for seconds in [3, 12] {
        let room = with_clip("convolve", 48_000, noise(2, seconds * 48_000));
        racks.push((format!("convolve with {seconds} s"), room));
    }
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|it| it != "--bench")
        .collect();
    racks.retain(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| name.starts_with(it)));

    let audio = music(2, CALLBACKS * BLOCK);
    let block = |turn| {
        audio
            .iter()
            .map(move |side| side[turn * BLOCK..][..BLOCK].to_vec())
    };
    let blocks: Vec<Audio> = (0..CALLBACKS).map(|turn| block(turn).collect()).collect();
    println!(
        "Callbacks of {BLOCK} frames, in µs. `fading` is the mean on the way into bypass, and"
    );
    println!("`waking` the busiest on the way out. Both include the engine's fade.");
    println!("    mean  busiest  /mean   fading   waking  /mean  /fading");
    for (name, description) in &racks {
        measure(name, description, &blocks);
    }
}
