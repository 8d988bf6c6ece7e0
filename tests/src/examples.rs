//! The catalog's conformance suites, and racks that need audio of their own.

use std::sync::Arc;

use baton_conformance::{Check, Failure, Suite};
use baton_effects::{Clip, Description, EffectSpec, Item, Value, catalog, find_effect};

use crate::Audio;

/// Paths through an effect that no one parameter leads to.
const MORE_EXAMPLES: &[(&str, &str)] = &[
    ("add", "add room.wav loop { limiter -20 }"),
    ("gain", "k: tap; limiter; gain envelope(0..-9 key=k)"),
    ("peak", "peak envelope(200..2k release=9) gain=6dB"),
    ("limiter", "limiter -12 peak=true release=3 hold=1"),
    ("delay", "delay 3.3 feedback=70% mode=pingpong"),
    ("delay", "delay lfo(0ms..1ms rate=20Hz) feedback=-60%"),
    (
        "compressor",
        "k: tap; limiter; compressor -30 detect=rms highpass=200 key=k",
    ),
    ("compressor", "compressor -40 ratio=10 range=6"),
    (
        "expander",
        "k: tap; oversample 3 { expander -6 highpass=90 key=k }",
    ),
    ("gate", "gate -6 detect=rms window=1 hold=1"),
    (
        "dehum",
        "gain ramp(0s: 0dB, 20ms: 0dB, 20ms: -120dB); delay 20ms feedback=98% mix=100%; dehum",
    ),
    ("deesser", "deesser mode=wide"),
    ("denoise", "gain 60; clip -20; denoise"),
    (
        "leveller",
        "gain lfo(-30dB..0dB rate=8Hz); leveller -12 lookahead=0",
    ),
    ("transient", "transient attack=9 sustain=-9"),
    (
        "chorus",
        "chorus rate=20 depth=20 delay=1 feedback=80% voices=8",
    ),
    (
        "flanger",
        "flanger rate=lfo(1Hz..20Hz rate=7Hz) delay=0 feedback=-90%",
    ),
    ("vibrato", "vibrato rate=0.5 depth=2"),
    (
        "phaser",
        "phaser rate=20 depth=100% freq=9k feedback=95% stages=12",
    ),
    ("tremolo", "tremolo 90 shape=square spread=40%"),
    ("pitch", "pitch -5 window=10"),
    ("pitch", "pitch -5 window=10 quality=high formants=keep"),
    ("saturate", "saturate 20 curve=tube oversample=6"),
    (
        "saturate",
        "saturate lfo(0dB..12dB rate=9Hz) curve=fold oversample=3",
    ),
    ("clip", "clip -9 knee=6 oversample=2"),
    ("amp", "amp lstm.nam"),
    ("bitcrush", "bitcrush 5.5 rate=1234.5"),
    (
        "ladder",
        "ladder lfo(100Hz..3kHz rate=30Hz) resonance=80% drive=12",
    ),
    ("pan", "pan lfo(-90%..90% rate=5Hz)"),
    ("peak", "peak freq=lfo(200Hz..2kHz rate=3Hz) gain=6dB"),
    ("peak", "peak lfo(2k..30k rate=3Hz) gain=9 design=matched"),
    ("matrix", "matrix from=2,1,1"),
    ("matrix", "matrix gains=1,0,0,1,0.5,0.5"),
    ("polarity", "polarity channels=2"),
];

/// Runs `test` on the suite of each effect in the catalog, and reports every one that fails.
///
/// While you work on a few effects, `BATON_EFFECTS=gate,limiter` leaves the others out.
pub fn for_every_effect(mut test: impl FnMut(&EffectSpec, Suite) -> Result<(), Failure>) {
    let mut failures = Vec::new();
    let effects = std::env::var("BATON_EFFECTS").map_or(catalog().to_vec(), |names| {
        let find = |name| find_effect(name).expect("an effect in BATON_EFFECTS");
        names.split(',').map(find).collect()
    });
    for effect in effects {
        let mut more = MORE_EXAMPLES
            .iter()
            .filter(|(name, _)| *name == effect.name);
        let suite = Suite::new(effect)
            .and_then(|suite| more.try_fold(suite, |suite, (_, text)| suite.with_example(text)));
        let failure = suite.and_then(|suite| test(effect, suite)).err();
        failures.extend(failure.as_ref().map(Failure::to_string));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// Runs one check on every effect.
pub fn check_every_effect(check: Check) {
    for_every_effect(|_, suite| suite.check(check));
}

/// A rack of one effect whose `file` is this audio.
pub fn with_clip(effect: &str, rate: u32, audio: Audio) -> Description {
    let item = Item::named(effect)
        .and_then(|item| item.with("file", Value::Audio(Arc::new(Clip::new(rate, audio)))));
    let mut description = Description::new();
    description.push(item.expect("an effect with a file"));
    description
}
