use std::sync::Arc;

use baton_effects::{Clip, Description, Item, Options, SimdLevel, Value};
use baton_engine::Format;
use baton_tests::{
    Audio, STEREO, error_db, gain_at, impulse, noise, options, run, run_in_pieces, with_clip,
};

/// Direct convolution, which skips the input's zeros.
fn direct(input: &[f32], response: &[f32]) -> Vec<f64> {
    let mut output = vec![0.0; input.len()];
    for (frame, &sample) in input
        .iter()
        .enumerate()
        .filter(|(_, sample)| **sample != 0.0)
    {
        for (sum, &tap) in output[frame..].iter_mut().zip(response) {
            *sum += f64::from(sample) * f64::from(tap);
        }
    }
    output
}

fn offline(level: SimdLevel) -> Options {
    let mut options = options(level, true);
    options.offline = true;
    options
}

fn convolved(response: Audio, response_rate: u32, rate: u32, input: &Audio) -> Audio {
    let built = with_clip("convolve", response_rate, response)
        .build(Format::new(rate, input.len()), &Options::default());
    run(&mut built.unwrap().0, input)
}

#[test]
fn it_is_within_110_db_of_direct_convolution_with_no_latency() {
    for length in [
        1, 63, 64, 65, 129, 1024, 2049, 8193, 33_000, 144_000, 530_000,
    ] {
        let (response, mut input) = (noise(2, length).split_off(1), noise(1, length + 20_000));
        // A sparse input keeps the direct sum quick.
        input[0]
            .iter_mut()
            .enumerate()
            .filter(|(frame, _)| frame % (length / 50 + 1) != 0)
            .for_each(|(_, sample)| *sample = 0.0);
        let want = [direct(&input[0], &response[0])];
        for level in SimdLevel::available() {
            let (live, offline) = (options(level, true), offline(level));
            for (block, options) in [(64, live), (1024, live), (200, offline), (1024, offline)] {
                let format = Format::new(48_000, 1).with_block(block);
                let (mut rack, _) = with_clip("convolve", 48_000, response.clone())
                    .build(format, &options)
                    .unwrap();
                let error = error_db(&run_in_pieces(&mut rack, &input, &[5000, 1, 77]), &want);
                assert!(
                    error < -110.0 && rack.latency() == 0,
                    "{length} taps, {options:?}, block {block}: {error}"
                );
            }
        }
    }
}

#[test]
fn offline_agrees_with_live_however_its_blocks_are_cut() {
    let (room, input) = (
        with_clip("convolve", 48_000, noise(4, 70_000)),
        noise(2, 150_000),
    );
    let want = run(
        &mut room.build(STEREO, &Options::default()).unwrap().0,
        &input,
    );
    for block in [128, 1000, 1024, 65_536] {
        let built = room.build(STEREO.with_block(block), &offline(SimdLevel::best()));
        let mut rack = built.unwrap().0;
        for pieces in [&[usize::MAX][..], &[5000, 1, 77, 20_000]] {
            let error = error_db(&run_in_pieces(&mut rack, &input, pieces), &want);
            // Equal bits would mean that both had taken the same path.
            assert!(
                (-200.0..-120.0).contains(&error),
                "{block} in {pieces:?}: {error}"
            );
            rack.reset();
        }
    }
}

#[test]
fn each_layout_of_response_joins_the_right_channels() {
    // For each output, the (input, response) pairs that reach it.
    let true_stereo = vec![vec![(0, 0), (1, 2)], vec![(0, 1), (1, 3)]];
    let cases = [
        (2, 1, vec![vec![(0, 0)], vec![(1, 0)]]),
        (2, 2, vec![vec![(0, 0)], vec![(1, 1)]]),
        (1, 2, vec![vec![(0, 0)], vec![(0, 1)]]),
        (2, 4, true_stereo),
        (
            4,
            4,
            (0..4).map(|channel| vec![(channel, channel)]).collect(),
        ),
    ];
    for (inputs, responses, outputs) in cases {
        let (input, response) = (noise(inputs, 4000), noise(8, 2500).split_off(8 - responses));
        let sum = |paths: &Vec<(usize, usize)>| {
            let parts = paths
                .iter()
                .map(|&(from, through)| direct(&input[from], &response[through]));
            parts
                .reduce(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
                .unwrap()
        };
        let want: Vec<_> = outputs.iter().map(sum).collect();
        for options in [Options::default(), offline(SimdLevel::best())] {
            let (mut rack, _) = with_clip("convolve", 48_000, response.clone())
                .build(Format::new(48_000, inputs), &options)
                .unwrap();
            let error = error_db(&run(&mut rack, &input), &want);
            assert!(error < -110.0, "{inputs} by {responses}, {options:?}");
        }
    }
    assert!(
        with_clip("convolve", 48_000, noise(3, 10))
            .build(STEREO, &Options::default())
            .is_err()
    );
}

#[test]
fn a_response_at_another_rate_keeps_its_level_and_timing() {
    for (from, to) in [(44_100, 48_000), (96_000, 44_100), (48_000, 192_000)] {
        let mut echo = impulse(1, 2001, 0.5);
        echo[0].reverse();
        let output = convolved(echo, from, to, &impulse(1, 20_000, 1.0));
        for freq in [100.0, 5000.0, 18_000.0] {
            let want = realfft::num_complex::Complex64::from_polar(
                0.5,
                -std::f64::consts::TAU * freq * 2000.0 / f64::from(from),
            );
            assert!(
                (gain_at(&output[0], freq / f64::from(to)) - want).norm() < 1e-3,
                "{from} to {to} at {freq}"
            );
        }
        let sharp = convolved(impulse(1, 1, 1.0), from, to, &impulse(1, 20_000, 1.0));
        assert!(
            (gain_at(&sharp[0], 1000.0 / f64::from(to)).norm() - 1.0).abs() < 0.01,
            "{from} to {to}"
        );
    }
}

#[test]
fn normalize_brings_the_loudest_channel_to_unity_by_one_gain() {
    let normalized = |word, response: Audio| {
        let clip = Value::Audio(Arc::new(Clip::new(48_000, response)));
        let item = Item::named("convolve").and_then(|item| {
            item.with("file", clip)?
                .with("normalize", Value::Choice(word))
        });
        let mut description = Description::new();
        description.push(item.unwrap());
        let built = description.build(STEREO, &Options::default());
        built.map(|(mut rack, _)| run(&mut rack, &impulse(2, 4801, 1.0)))
    };
    // An echo of the same height doubles the power, and at its best the amplitude.
    let echo = |height: f32| [vec![height], vec![0.0; 4799], vec![height]].concat();
    for (word, want) in [("on", 0.5f32.sqrt()), ("peak", 0.5)] {
        let output = normalized(word, vec![echo(5.0), echo(20.0)]).unwrap();
        assert!(
            (output[1][0] / want - 1.0).abs() < 0.01,
            "{word}: {}",
            output[1][0]
        );
        assert!((output[0][0] / output[1][0] - 0.25).abs() < 1e-6);
    }
    let refusal = normalized("on", vec![echo(0.0)]).unwrap_err();
    assert!(refusal.to_string().contains("silent"));
}
