//! What the meters say of a dynamics stage is what it did to the audio.

use baton_effects::SimdLevel;
use baton_engine::GainReduction;
use baton_tests::{Audio, STEREO, build, build_with, music, options, run, run_in_pieces};

const STAGES: [&str; 6] = [
    "compressor -30",
    "compressor -30 detect=rms range=5",
    "limiter -20",
    "gate -12 range=30 hold=1 release=5",
    "expander -6 range=20",
    "deesser -50 mode=wide",
];

/// Music, a quiet stretch and then silence.
fn programme() -> Audio {
    let mut audio = music(2, 12_000);
    for channel in &mut audio {
        channel[8000..]
            .iter_mut()
            .for_each(|sample| *sample *= 0.02);
        channel.resize(24_576, 0.0);
    }
    audio
}

/// The mean and the greatest of the reductions that the audio shows.
fn observed(input: &Audio, output: &Audio, latency: usize) -> [f64; 2] {
    let peak = |audio: &Audio, at: usize| f64::from(audio[0][at].abs().max(audio[1][at].abs()));
    let frames = (0..input[0].len() - latency).filter(|&at| peak(input, at) > 1.0 / 16_384.0);
    let cuts: Vec<f64> = frames
        .map(|at| 20.0 * (peak(input, at) / peak(output, at + latency)).log10())
        .collect();
    let mean = cuts.iter().sum::<f64>() / cuts.len() as f64;
    [mean, cuts.into_iter().fold(0.0, f64::max)]
}

fn assert_reads(reading: GainReduction, [mean, greatest]: [f64; 2], text: &str) {
    assert!(greatest > 1.0, "{text} did nothing");
    assert!(
        (reading.mean_db - mean).abs() < 0.01 && (reading.greatest_db - greatest).abs() < 0.01,
        "{text}: {reading:?}, not {mean} and {greatest}"
    );
}

#[test]
fn a_meter_reads_what_the_audio_shows_and_leaves_the_audio_alone() {
    let input = programme();
    for (text, level) in STAGES
        .into_iter()
        .flat_map(|text| SimdLevel::available().into_iter().map(move |at| (text, at)))
    {
        for pieces in [&[usize::MAX][..], &[1, 700, 37]] {
            let mut rack = build_with(text, STEREO, &options(level, true));
            let unmetered = run_in_pieces(&mut rack, &input, pieces);
            let (_, meter) = rack.gain_meters().pop().expect("a meter");
            rack.reset();
            assert!(run_in_pieces(&mut rack, &input, pieces) == unmetered);
            let want = observed(&input, &unmetered, rack.latency());
            assert_reads(meter.read(), want, text);
        }
    }
}

#[test]
fn meters_are_found_in_containers_and_survive_a_pipeline() {
    let text = "gain 0; chain { chain { compressor -30 makeup=9 } }; gain -9; gate -90 range=0";
    let (mut rack, input) = (build(text, STEREO), programme());
    let meters = rack.gain_meters();
    assert_eq!(meters.iter().map(|(at, _)| *at).collect::<Vec<_>>(), [3, 5]);
    let parts = rack.into_pipeline(3).into_iter();
    let output = parts.fold(input.clone(), |audio, mut part| run(&mut part, &audio));
    assert_reads(meters[0].1.read(), observed(&input, &output, 0), text);
    assert_eq!(meters[1].1.read().greatest_db, 0.0);
}
