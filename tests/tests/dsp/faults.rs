//! A fault among fused filters is reported, and recovered from, as one among unfused ones.

use baton_effects::SimdLevel;
use baton_engine::Rack;
use baton_tests::{Audio, STEREO, build_with, impulse, music, options, peak, sine};

fn feed(rack: &mut Rack, input: &Audio) -> Audio {
    let mut output = input.clone();
    rack.process(input, &mut output);
    output
}

#[test]
fn a_fault_names_the_filter_that_overflowed() {
    let loud = "repeat 12 { gain 60 }; gain 20";
    let huge = "biquad 1e9,0,0,1e-21,0,0";
    let racks = [
        "highpass 20; repeat 28 { peak 1k gain=40 }; lowpass 5k".to_owned(),
        format!("{loud}; highpass 20; lowpass 9k; lowshelf 5k gain=60; notch 50; dcblock"),
        format!("{loud}; lowshelf 5k gain=60; highpass 20"),
        format!(
            "{loud}; butterworth 9k order=8; graphic 0,0,0,0,0,1,0,0,0,0; highshelf1 20 gain=60"
        ),
        format!("highpass 20; {huge}; lowpass 9k; {huge}; {huge}"),
        format!("{huge}; {huge}; {huge}"),
    ];
    let mut tone = sine(2, 4096, 1.0 / 48.0, 0.5);
    tone[0].fill(0.0);
    for (text, input) in racks.iter().map(|text| (text, tone.clone())).chain([
        (&racks[1], music(2, 4096)),
        (&racks[5], impulse(2, 4096, 1.0)),
    ]) {
        for level in SimdLevel::available() {
            let [fused, unfused] = [true, false].map(|fuse| {
                let mut rack = build_with(text, STEREO.with_block(4096), &options(level, fuse));
                feed(&mut rack, &input);
                rack.take_fault().expect(text)
            });
            assert_eq!(fused, unfused, "{text}");
        }
    }
}

#[test]
fn bypassing_the_filter_that_failed_brings_the_rest_back() {
    let text = "highpass 20; repeat 2 { biquad 1e9,0,0,1e-21,0,0 }; biquad 1e-20,0,0,1,0,0";
    let input = sine(2, 4800, 1.0 / 48.0, 0.5);
    for fuse in [true, false] {
        let mut rack = build_with(text, STEREO, &options(SimdLevel::best(), fuse));
        assert_eq!(peak(&feed(&mut rack, &input)[0]), 0.0);
        assert_eq!(rack.take_fault().unwrap().stage, 2);
        rack.bypass(2, true);
        let level = peak(&feed(&mut rack, &input)[0]);
        assert!((0.4e10..0.6e10).contains(&level), "{level}");
        assert_eq!(rack.take_fault(), None);
        rack.bypass(2, false);
        feed(&mut rack, &input);
        assert!(rack.take_fault().is_some());
    }
}
