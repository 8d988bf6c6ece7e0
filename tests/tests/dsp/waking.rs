//! A long memory is not cleared when its stage starts afresh, yet none of it may be heard.

use baton_effects::{Options, SimdLevel};
use baton_engine::{Format, Rack};
use baton_tests::{Audio, STEREO, build_with, noise, options, peak, run, run_in_pieces, with_clip};

const PIECES: [usize; 4] = [32, 1, 700, 77];

/// Racks whose reads move into parts of the past that the first block does not reach.
const LONG_MEMORIES: &[&str] = &[
    "delay 700.01ms feedback=60%",
    "delay lfo(1ms..900ms rate=3Hz) feedback=40% mode=pingpong",
    "reverb decay=9s size=400% predelay=lfo(0ms..600ms rate=2Hz)",
    "reverb size=25% predelay=0ms",
    "feedback time=400ms { delay 90ms }",
    "feedback time=0.3ms { gain -3dB }",
    "limiter -12 lookahead=20ms hold=200ms peak=true",
    "chorus depth=20 feedback=50%",
    "flanger delay=0 feedback=-90%",
    "vibrato rate=0.5 depth=2",
    "saturate 6 oversample=6",
    "parallel mix=50% { chain { }; pitch 3 window=200 }",
    "pitch -17 quality=high formants=keep",
    "k: tap; pitch 0 window=200; compressor -30 key=k",
];

fn for_every_rack(mut check: impl FnMut(&str, &dyn Fn() -> Rack)) {
    for text in LONG_MEMORIES {
        for format in [STEREO, Format::new(96_000, 3).with_block(100)] {
            check(text, &|| build_with(text, format, &Options::default()));
        }
    }
    for level in SimdLevel::available() {
        for length in [50, 1000, 3000, 40_000] {
            let room = with_clip("convolve", 48_000, noise(2, length));
            let make = || room.build(STEREO, &options(level, true)).unwrap().0;
            check(&format!("{length} taps at {level:?}"), &make);
        }
    }
}

/// Runs audio through the rack that is so loud that most stages overflow.
fn overload(rack: &mut Rack, input: &Audio) {
    let loud: Audio = input
        .iter()
        .map(|channel| channel.iter().map(|x| x.signum() * f32::MAX).collect())
        .collect();
    let mut output = vec![vec![0.0; loud[0].len()]; rack.output_format().channels];
    rack.process(&loud, &mut output);
}

#[test]
fn after_a_reset_a_used_rack_equals_a_new_one() {
    for_every_rack(|name, make| {
        let mut used = make();
        let input = noise(used.input_format().channels, 100_003);
        let want = run_in_pieces(&mut make(), &input, &PIECES);
        assert!(peak(&want[0]) > 0.0, "{name} is silent");
        run(&mut used, &input);
        used.reset();
        assert!(run_in_pieces(&mut used, &input, &PIECES) == want, "{name}");
        overload(&mut used, &input);
        used.reset();
        assert!(run_in_pieces(&mut used, &input, &PIECES) == want, "{name}");
    });
}

#[test]
fn what_wakes_from_bypass_does_not_depend_on_what_it_heard_before() {
    for_every_rack(|name, make| {
        let input = noise(make().input_format().channels, 100_003);
        let silence = vec![vec![0.0; 100_003]; input.len()];
        let [after_noise, after_silence] = [&input, &silence].map(|before| {
            let mut rack = make();
            let stages = 0..rack.panels().len();
            run(&mut rack, before);
            stages.clone().for_each(|stage| rack.bypass(stage, true));
            run(&mut rack, &silence);
            stages.for_each(|stage| rack.bypass(stage, false));
            run_in_pieces(&mut rack, &input, &PIECES)
        });
        assert!(after_noise == after_silence, "{name}");
    });
}
