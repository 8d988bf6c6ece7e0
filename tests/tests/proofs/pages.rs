//! A rack takes its pages when it is built, so the audio thread has no page faults.

use baton_engine::{Block, Effect, Error, Rack, Stage};
use baton_tests::{STEREO, build, noise, with_clip};

/// Code and stack that are first used in the run take a few pages.
const SLACK: u64 = 40;

/// The minor faults of this thread.
fn faults() -> u64 {
    let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    let (_, after_name) = stat.rsplit_once(") ").unwrap();
    after_name.split(' ').nth(7).unwrap().parse().unwrap()
}

fn faults_in_four_seconds(mut rack: Rack) -> u64 {
    let (input, mut output) = (noise(2, 480), noise(2, 480));
    let before = faults();
    (0..400).for_each(|_| rack.process(&input, &mut output));
    faults() - before
}

#[test]
fn long_memories_are_resident_before_the_first_block() {
    let texts = [
        "delay 60s",
        "feedback time=60s { }",
        "reverb size=400% predelay=2s",
        "parallel { chain { }; repeat 20 { pitch 1 window=200 } }",
        "repeat 4 { pitch 1 window=200 quality=high formants=keep }",
    ];
    let room = with_clip("convolve", 48_000, noise(2, 600_000));
    let room = room.build(STEREO, &Default::default()).unwrap().0;
    let racks = texts.map(|text| (text, build(text, STEREO)));
    for (name, rack) in racks.into_iter().chain([("convolve", room)]) {
        let faults = faults_in_four_seconds(rack);
        assert!(faults < SLACK, "{name}: {faults} faults");
    }
}

/// Writes to a new place in untouched memory at each block.
struct Untouched(Vec<u8>, usize);

impl Effect for Untouched {
    fn process(&mut self, _block: &mut Block) -> Result<(), Error> {
        // Far enough apart to fault even with huge pages.
        self.1 = (self.1 + (2 << 20)) % self.0.len();
        self.0[self.1] = 1;
        Ok(())
    }
}

#[test]
fn an_effect_that_leaves_its_memory_untouched_fails_the_same_count() {
    let mut builder = Rack::builder(STEREO);
    builder.push(Stage::effect(Untouched(vec![0; 128 << 20], 0)));
    assert!(faults_in_four_seconds(builder.build()) >= SLACK);
}
