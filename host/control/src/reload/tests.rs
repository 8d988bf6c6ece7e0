use baton_conformance::peak;
use baton_effects::{Options, catalog};
use baton_engine::Format;
use baton_language::RackFile;
use proptest::prelude::*;

use super::{Candidate, Change, ChangingRack, Control, Reloader, Setting};
use crate::test_signals::{RATE, hum, treble_db};

const BLOCK: usize = 96;

fn candidate(text: &str, format: Format) -> Candidate {
    let file = RackFile::parse(text).unwrap_or_else(|error| panic!("{error}"));
    Candidate::build(&file, format, Options::default()).unwrap()
}

/// A reloader and its rack, on one thread.
struct Bench {
    reloader: Reloader,
    changing: ChangingRack,
    format: Format,
    signal: fn(u64) -> f32,
    /// The second output channel, or the only one.
    heard: Vec<f32>,
}

impl Bench {
    fn new(text: &str, channels: usize, signal: fn(u64) -> f32) -> Self {
        let format = Format::new(RATE, channels).with_block(BLOCK);
        let (reloader, rack) = Reloader::start(candidate(text, format), Options::default());
        Self {
            reloader,
            changing: ChangingRack::new(rack),
            format,
            signal,
            heard: Vec::new(),
        }
    }

    fn play(&mut self, milliseconds: usize) -> &[f32] {
        let start = self.heard.len();
        for _ in 0..milliseconds * 48 / BLOCK {
            self.changing.advance();
            self.changing.rack_mut().process_with(
                BLOCK,
                |_, block| {
                    let position = block.position();
                    for channel in block.channels_mut() {
                        for (sample, frame) in channel.iter_mut().zip(position..) {
                            *sample = (self.signal)(frame);
                        }
                    }
                },
                |_, block| {
                    self.heard
                        .extend(block.channel(1.min(block.channel_count() - 1)))
                },
            );
        }
        assert_eq!(self.changing.take_fault(), None);
        &self.heard[start..]
    }

    /// Reloads, and gives the next 160 ms.
    fn reload(&mut self, text: &str) -> &[f32] {
        let change = self.reloader.reload(candidate(text, self.format)).unwrap();
        self.changing.begin(change);
        self.play(160)
    }

    /// How many stages the reload to `text` would build beyond those of `text` itself.
    fn extra_stages(mut self, text: &str) -> usize {
        let change = self.reloader.reload(candidate(text, self.format)).unwrap();
        match change {
            Change::Fade(fade) => fade.transition.panels().len() - fade.target.panels().len(),
            Change::Values(_) => 0,
        }
    }
}

fn burst(frame: u64) -> f32 {
    if frame < 2400 { hum(7 * frame) } else { 0.0 }
}

#[test]
fn the_click_detector_hears_a_small_step_and_not_the_tone() {
    let mut signal: Vec<f32> = (0..4800).map(hum).collect();
    assert!(treble_db(&signal) < -105.0);
    signal[2000..]
        .iter_mut()
        .for_each(|sample| *sample += 0.0005);
    assert!(treble_db(&signal) > -80.0);
}

#[test]
fn a_tail_survives_edits_around_it() {
    let old = "peak 1k gain=3; reverb decay=3s mix=100%; delay 90ms feedback=50%";
    let tail = "reverb decay=3s mix=100%; delay 90ms feedback=50%";
    for new in [
        format!("peak 2k gain=-6; {tail}"),
        format!("highpass 200; peak 1k gain=3; {tail}"),
        format!("highpass 200; {tail}; gain 0"),
        format!("chain {{ lowpass 3k }}; limiter; {tail}"),
        tail.to_string(),
    ] {
        let [mut edited, mut untouched] = [(); 2].map(|()| Bench::new(old, 2, burst));
        edited.play(300);
        untouched.play(300);
        let (heard, expected) = (edited.reload(&new), untouched.play(160));
        assert!(peak(expected) > 1e-3);
        let error: Vec<f32> = heard.iter().zip(expected).map(|(a, b)| a - b).collect();
        assert!(peak(&error) < 1e-6, "{new}: off by {}", peak(&error));
    }
}

#[test]
fn every_effect_runs_on_unchanged_when_a_stage_is_added_before_it() {
    let examples = catalog().iter().map(|effect| effect.example);
    for example in
        examples.filter(|example| !example.contains("room.wav") && !example.contains(".nam"))
    {
        let signal = |frame| hum(frame) + hum(23 * frame);
        let [mut edited, mut untouched] = [(); 2].map(|()| Bench::new(example, 2, signal));
        edited.play(200);
        untouched.play(200);
        let (heard, expected) = (
            edited.reload(&format!("chain {{}}; {example}")),
            untouched.play(160),
        );
        let error: Vec<f32> = heard.iter().zip(expected).map(|(a, b)| a - b).collect();
        assert!(peak(&error) < 1e-6, "{example}: off by {}", peak(&error));
    }
}

#[test]
fn switching_racks_lets_no_dry_signal_through() {
    for (old, new) in [
        ("highpass 4k; gain 0", "gain 0; highpass 4k"),
        ("highpass 4k; limiter", "limiter; bandpass 8k q=4"),
        ("gain -60; allpass 1k", "gain 0; allpass 1k; highpass 5k"),
        ("gain -60; delay 2ms", "delay 2ms; gain -60"),
        (
            "chain { gain -60; allpass 1k }; notch 9k",
            "chain { allpass 1k }; notch 9k; gain -60",
        ),
        (
            "gain -60; allpass 1k",
            "gain -60; gain +40; allpass 1k; gain -40",
        ),
    ] {
        for (old, new) in [(old, new), (new, old)] {
            let mut bench = Bench::new(old, 2, hum);
            bench.play(100);
            let loudest = peak(bench.reload(new));
            assert!(loudest < 0.002, "{old} to {new}: {loudest}");
        }
    }
}

#[test]
fn a_change_of_channel_count_fades_on_every_channel() {
    let mut bench = Bench::new("gain -6", 1, hum);
    bench.play(102);
    bench.reload("delay 3ms mode=pingpong mix=100%; gain -6");
    bench.reload("gain -6");
    assert_eq!(bench.changing.rack().output_format().channels, 1);
    assert!(treble_db(&bench.heard[2400..]) < -80.0);
}

#[test]
fn a_value_set_by_hand_stays_until_its_own_value_is_edited() {
    let mut bench = Bench::new("level: gain -6; allpass 1k", 2, hum);
    let setting = Setting::new(0, Control::Param(0), -20.0);
    bench.reloader.note(setting);
    bench.changing.set(setting);
    let level_db = |bench: &mut Bench| 20.0 * (peak(bench.play(20)) / 0.251).log10();
    for (text, expected) in [
        ("level: gain -6; allpass 2k", -20.0),
        ("notch 20k; level: gain -6", -20.0),
        ("chain {}; level: gain -6; gain 0", -20.0),
        ("chain {}; level: gain -12; gain 0", -12.0),
    ] {
        bench.reload(text);
        assert!((level_db(&mut bench) - expected).abs() < 0.05, "{text}");
    }
    bench.reloader.note(Setting {
        stage: 1,
        ..setting
    });
    let same = candidate("chain {}; level: gain -12; gain 0", bench.format);
    bench.changing = ChangingRack::new(bench.reloader.restart(same));
    assert!((level_db(&mut bench) + 20.0).abs() < 0.05);
}

#[test]
fn a_key_does_not_dip_while_its_tap_is_replaced() {
    let duck = "compressor threshold=-40dB ratio=10 key=voice";
    let mut bench = Bench::new(&format!("voice: tap; gain -30; {duck}"), 2, hum);
    bench.play(300);
    let ducked = peak(bench.play(20));
    assert!(ducked < 0.001);
    for new in [
        format!("voice: tap; gain -30; {duck}; chain {{}}"),
        format!("chain {{ voice: tap }}; gain -30; {duck}; chain {{}}"),
        format!("chain {{ voice: tap }}; gain -30; chain {{ {duck} }}"),
    ] {
        assert!(peak(bench.reload(&new)) < 1.5 * ducked, "{new}");
    }
}

#[test]
fn only_what_differs_is_faded() {
    let extra = |old, new| Bench::new(old, 2, hum).extra_stages(new);
    assert_eq!(
        extra(
            "peak 1k gain=3; gain 0",
            "peak 2k gain=1; x: gain -3 bypass"
        ),
        0
    );
    // A crossfade and its two chains, and then each outgoing stage.
    assert_eq!(
        extra("gain 1; gain 2; gain 3", "gain 1; gain 9; gain 2; gain 3"),
        3
    );
    assert_eq!(extra("gain 1; gain 2; gain 3", "gain 1; gain 3"), 4);
    assert_eq!(
        extra("a: gain 1; b: gain 1; notch 1k", "b: gain 1; notch 1k"),
        4
    );
    assert_eq!(
        extra(
            "chain { chain { gain 1 } }",
            "chain { chain { gain 1; notch 1k } }"
        ),
        3
    );
}

#[test]
fn a_faulted_stage_is_replaced_by_the_same_text() {
    let mut bench = Bench::new("gain 1; notch 1k", 2, hum);
    bench.reloader.note_fault(0);
    assert_eq!(bench.extra_stages("gain 1; notch 1k"), 4);
}

#[test]
fn the_largest_and_deepest_racks_reload() {
    let long = |first: &str, last: &str| {
        let gains = (0..99_990).map(|stage| format!("gain {}e-6\n", stage % 977));
        format!("{first}\n{}{last}", gains.collect::<String>())
    };
    let bench = Bench::new(&long("", "delay 1ms"), 1, hum);
    assert_eq!(
        bench.extra_stages(&long("notch 1k", "delay 1ms; notch 2k")),
        6
    );
    let deep = |inner| format!("{}{inner}{}", "chain {".repeat(1000), "}".repeat(1000));
    let bench = Bench::new(&deep("gain 0"), 1, hum);
    assert_eq!(bench.extra_stages(&deep("notch 1k")), 4);
}

fn linear_rack() -> impl Strategy<Value = String> {
    let plain = prop_oneof![
        (-12..3).prop_map(|db| format!("gain {db}")),
        (60..5000, -9..6).prop_map(|(hz, db)| format!("peak {hz} gain={db}")),
        (60..5000, -9..6).prop_map(|(hz, db)| format!("lowshelf {hz} gain={db}")),
        (60..5000).prop_map(|hz| format!("lowpass {hz}")),
        (60..400).prop_map(|hz| format!("highpass {hz} bypass")),
        (60..400).prop_map(|hz| format!("highpass {hz}")),
        (1..60).prop_map(|ms| format!("delay {ms}ms")),
        Just("limiter ceiling=0dB".to_string()),
    ];
    let series = |stage| prop::collection::vec(stage, 0..4).prop_map(|stages| stages.join("\n"));
    let stage = plain.boxed().prop_recursive(2, 8, 3, move |inner| {
        (series(inner), 30..=100).prop_map(|(body, mix)| format!("chain mix={mix}% {{\n{body}\n}}"))
    });
    series(stage.boxed())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_linear_rack_becomes_any_other_without_a_click(
        [before, old, new, after] in [(); 4].map(|()| linear_rack()),
    ) {
        let [old, new] = [old, new].map(|middle| format!("{before}\n{middle}\n{after}"));
        let mut bench = Bench::new(&old, 1, hum);
        bench.play(400);
        bench.reload(&new);
        bench.play(340);
        let click = treble_db(&bench.heard[380 * 48..750 * 48]);
        prop_assert!(click < -80.0, "{click} dBFS");

        let mut fresh = Bench::new(&new, 1, hum);
        fresh.play(900);
        let (heard, expected) = (bench.play(20), fresh.play(20));
        let error: Vec<f32> = heard.iter().zip(expected).map(|(a, b)| a - b).collect();
        prop_assert!(peak(&error) < 1e-5, "off by {}", peak(&error));
    }
}

#[test]
fn a_key_follows_its_tap_through_reloads() {
    // The gate's own input is under its threshold, so only the key can hold it open.
    let rack = |tap: &str, between: &str| {
        format!("{tap}: tap; gain -20; {between}; gate threshold=-20 hold=10 release=5 key={tap}")
    };
    let mut bench = Bench::new(&rack("a", ""), 2, hum);
    bench.play(100);
    for text in [
        rack("a", "gain 0"),
        rack("a", "limiter"),
        rack("b", "limiter"),
        "gain -20".into(),
        rack("c", ""),
    ] {
        bench.reload(&text);
        let level = peak(bench.play(100));
        assert!((level - 0.0251).abs() < 1e-4, "{text}: {level}");
    }
}
