//! The modes that the catalog's examples leave out give the same audio however they are run.

use baton_effects::{Description, Item, Kind, Options, SimdLevel, Value, find_effect};
use baton_engine::Format;

use crate::probe::*;

const RACKS: &[&str] = &[
    "limiter -12 peak=true release=3 hold=1",
    "delay 3.3 feedback=70% mode=pingpong",
    "delay lfo(0ms..1ms rate=20Hz) feedback=-60%",
    "k: tap; limiter; compressor -30 detect=rms highpass=200 key=k",
    "k: tap; oversample 3 { expander -6 highpass=90 key=k }",
    "gate -6 detect=rms window=1 hold=1",
    "deesser mode=wide",
    "transient attack=9 sustain=-9",
    "chorus rate=20 depth=20 delay=1 feedback=80% voices=8",
    "flanger rate=lfo(1Hz..20Hz rate=7Hz) delay=0 feedback=-90%",
    "vibrato rate=0.5 depth=2",
    "phaser rate=20 depth=100% freq=9k feedback=95% stages=12",
    "tremolo 90 shape=square spread=40%",
    "pitch -5 window=10",
    "saturate 20 curve=tube oversample=6",
    "saturate lfo(0dB..12dB rate=9Hz) curve=fold oversample=3",
    "clip -9 knee=6 oversample=2",
    "bitcrush 5.5 rate=1234.5",
    "ladder lfo(100Hz..3kHz rate=30Hz) resonance=80% drive=12",
    "pan lfo(-90%..90% rate=5Hz)",
];

fn bursts(channels: usize) -> Audio {
    let channel = |seed| {
        let swell = |(frame, sample): (usize, &f32)| sample * (frame % 1100) as f32 / 900.0;
        noise(seed, 3000).iter().enumerate().map(swell).collect()
    };
    (1..=channels as u64).map(channel).collect()
}

#[test]
fn block_size_instructions_and_a_reset_change_nothing() {
    for (rate, channels) in [(8_000, 1), (48_000, 2), (768_000, 5)] {
        let (format, input) = (Format::new(rate, channels), bursts(channels));
        for text in RACKS {
            let mut options = Options::default();
            let mut rack = build_as(text, format.with_block(4096), &options);
            let expected = feed(&mut rack, &input).concat();
            rack.reset();
            assert!(
                feed(&mut rack, &input).concat() == expected,
                "{text} after a reset"
            );
            for block in [1, 37] {
                let output = feed(
                    &mut build_as(text, format.with_block(block), &options),
                    &input,
                );
                let error = error_db(&output.concat(), &expected);
                assert!(
                    error < -120.0,
                    "{text} at {rate} Hz in blocks of {block}: {error} dB"
                );
            }
            for level in SimdLevel::available() {
                options.simd = level;
                let output = feed(&mut build_as(text, format, &options), &input);
                let error = error_db(&output.concat(), &expected);
                assert!(
                    error < -90.0,
                    "{text} at {rate} Hz with {level:?}: {error} dB"
                );
            }
        }
    }
}

/// Every number at one end of its range or the other, with any choice, all at once.
#[test]
fn random_corners_of_the_ranges_stay_finite() {
    let names = "limiter delay compressor gate expander deesser transient chorus flanger phaser tremolo \
                 vibrato pitch saturate clip bitcrush pan width crossfeed svf ladder";
    let mut coins = noise(9, 20_000)
        .into_iter()
        .map(|sample| (sample.abs() * 1e4) as usize);
    for effect in names.split(' ').map(|name| find_effect(name).unwrap()) {
        for (rate, channels) in [(8_000, 3), (8_000, 64), (44_100, 2), (768_000, 1)].repeat(6) {
            let mut item = Item::new(effect);
            for (param, coin) in effect.params.iter().zip(&mut coins) {
                let value = match param.kind {
                    // A minute of memory would be slow, and tests nothing more.
                    Kind::Number(_) if param.name == "time" => {
                        Value::Number([0.0, 0.07, 3.3][coin % 3])
                    }
                    Kind::Number(number) => Value::Number([number.min, number.max][coin % 2]),
                    Kind::Choice(words) => Value::Choice(words[coin % words.len()]),
                    _ => continue,
                };
                item.set(param.name, value).unwrap();
            }
            println!("{item:?} at {rate} Hz");
            let mut description = Description::new();
            description.push(item);
            let format = Format::new(rate, channels).with_block(333);
            let (mut rack, _) = description.build(format, &Options::default()).unwrap();
            feed(&mut rack, &bursts(channels));
        }
    }
}
