//! Old stages play until the new ones are ready, and nothing else waits for that.

mod rig;

use std::sync::Arc;

use baton_conformance::{Noise, peak};
use baton_control::{Controller, Error, Processor};
use baton_effects::{Clip, Description, Item, Options, Value};
use baton_engine::Format;
use baton_language::RackFile;
use rig::{MONO, play, rack};

const LEVEL: f32 = 0.125;

/// A rack that has played a constant for this long.
fn warm(file: impl Into<RackFile>, milliseconds: usize) -> (Controller, Processor) {
    let mut controller = Controller::new(file, &Options::default());
    let mut processor = controller.start(MONO, 1).unwrap();
    play(&mut processor, |_| LEVEL, milliseconds);
    (controller, processor)
}

/// The least and greatest gain of the constant in the next so long, in whole decibels.
fn gains(processor: &mut Processor, milliseconds: usize) -> (f32, f32) {
    let heard = play(processor, |_| LEVEL, milliseconds);
    let db = |sample: f32| (20.0 * (sample.max(0.0) / LEVEL).log10()).round();
    (
        db(heard.iter().copied().fold(f32::MAX, f32::min)),
        db(peak(&heard)),
    )
}

/// In milliseconds, how late the rack now is.
fn delay(processor: &mut Processor) -> usize {
    let heard = play(processor, |_| 0.0, 4000);
    (heard
        .iter()
        .position(|&sample| sample < heard[0] / 2.0)
        .unwrap()
        + 24)
        / 48
}

/// A low-pass with 64k taps and linear phase, whose second channel is later still.
fn linear_phase(cutoff: f32, later: usize) -> Description {
    let lobe = (0..65_535).map(|tap| {
        let angle = std::f32::consts::PI * cutoff * (tap as f32 - 32_767.0);
        let window = (-((tap as f32 - 32_767.0) / 9000.0).powi(2)).exp();
        cutoff
            * window
            * if tap == 32_767 {
                1.0
            } else {
                angle.sin() / angle
            }
    });
    let late = std::iter::repeat_n(0.0, later).chain(lobe.clone());
    let clip = Value::Audio(Arc::new(Clip::new(
        48_000,
        vec![lobe.collect(), late.collect()],
    )));
    let mut description = Description::new();
    description.push(Item::named("convolve").unwrap().with("file", clip).unwrap());
    description
}

#[test]
fn a_linear_phase_response_is_replaced_without_a_hole_on_any_channel() {
    let mut controller = Controller::new(linear_phase(0.5, 0), &Options::default());
    let mut processor = controller.start(Format::new(48_000, 2), 2).unwrap();
    play(&mut processor, |_| LEVEL, 1400);
    for (cutoff, later) in [(0.25, 0), (0.01, 20_000)] {
        controller.reload(linear_phase(cutoff, later)).unwrap();
        assert_eq!(gains(&mut processor, 1500), (0.0, 0.0));
    }
}

#[test]
fn no_arrangement_of_delays_leaves_a_hole() {
    for text in [
        "delay TIME mix=100%",
        "delay TIME mix=100%; limiter; delay TIME mix=100%; delay TIME mix=100%",
        "delay TIME mix=100%; delay 1ms mix=100%; delay TIME mix=100%",
        "chain { limiter; chain { delay TIME mix=100% } }; delay TIME mix=100%",
        "parallel { chain { }; chain { delay TIME mix=100%; delay 100ms mix=100% } }; gain -6",
        "oversample { delay TIME mix=100% }",
        "multiband 200Hz { delay TIME mix=100%; chain { } }",
    ] {
        let (mut controller, mut processor) = warm(rack(&text.replace("TIME", "300ms")), 1200);
        for new in [
            &text.replace("TIME", "320ms"),
            "",
            &text.replace("TIME", "200ms"),
        ] {
            controller.reload(rack(new)).unwrap();
            assert_eq!(gains(&mut processor, 1200), (0.0, 0.0), "{text} to {new}");
        }
    }
}

#[test]
fn a_stage_that_leaves_bypass_is_warmed_up_too() {
    for text in [
        "delay 300ms mix=100% SWITCH",
        "chain SWITCH { delay 300ms mix=100% }",
    ] {
        let (mut controller, mut processor) = warm(rack(&text.replace("SWITCH", "bypass")), 10);
        controller
            .reload(rack(&text.replace("SWITCH", "")))
            .unwrap();
        assert_eq!(gains(&mut processor, 500), (0.0, 0.0), "{text}");
        assert_eq!(delay(&mut processor), 300);

        controller.bypass_at(0, true).unwrap();
        play(&mut processor, |_| LEVEL, 50);
        controller.bypass_at(0, false).unwrap();
        assert_eq!(gains(&mut processor, 500), (0.0, 0.0), "{text}");
        assert_eq!(delay(&mut processor), 300);
    }
}

#[test]
fn the_wait_is_for_the_stage_as_it_was_set_and_not_as_it_was_written() {
    let (mut controller, mut processor) = warm(rack("d: delay 10ms mix=0%"), 10);
    controller.set("d", "time", 900.0).unwrap();
    controller.set("d", "mix", 100.0).unwrap();
    play(&mut processor, |_| LEVEL, 1000);
    controller
        .reload(rack("chain { d: delay 10ms mix=0% }"))
        .unwrap();
    assert_eq!(gains(&mut processor, 1200), (0.0, 0.0));
    assert_eq!(delay(&mut processor), 900);
}

#[test]
fn reverb_and_pitch_keep_their_level() {
    for (old, new) in [
        (
            "reverb predelay=200ms mix=100%",
            "reverb predelay=240ms mix=100%",
        ),
        (
            "reverb decay=5s mix=100% size=90%",
            "reverb decay=5s mix=100%",
        ),
        (
            "pitch +3st window=150ms",
            "pitch +3st window=200ms; pitch -3st; delay 200ms mix=100%",
        ),
    ] {
        let (noise, mut controller) = (
            Noise::new(1).samples(240_000, 0.25),
            Controller::new(rack(old), &Options::default()),
        );
        let mut processor = controller.start(MONO, 1).unwrap();
        let mut heard = play(&mut processor, |at| noise[at], 3000).split_off(120_000);
        controller.reload(rack(new)).unwrap();
        heard.extend(play(&mut processor, |at| noise[at + 144_000], 2000));
        let power = |span: &[f32]| 10.0 * span.iter().map(|x| x * x).sum::<f32>().log10();
        let levels = Vec::from_iter(heard.chunks(960).map(power));
        let least = levels.iter().copied().fold(f32::MAX, f32::min);
        // Two unrelated sounds dip by 3 dB as they cross.
        let sag = levels[0].min(levels[levels.len() - 1]) - least;
        assert!(sag < 5.0, "{new}: {sag} dB");
    }
}

#[test]
fn what_is_heard_at_once_is_not_waited_for() {
    for new in [
        "delay 2s mix=10%; gain -20",
        "reverb decay=9s mix=10%; gain -20",
        "delay 2s mix=100% bypass; gain -20",
    ] {
        let (mut controller, mut processor) = warm(rack(""), 10);
        controller.reload(rack(new)).unwrap();
        play(&mut processor, |_| LEVEL, 100);
        assert!(gains(&mut processor, 10).1 < -18.0, "{new}");
    }
}

#[test]
fn the_wait_ends_after_a_minute() {
    let (mut controller, mut processor) = warm(rack(""), 10);
    controller
        .reload(rack("repeat 2 { delay 40s mix=100% }"))
        .unwrap();
    assert_eq!(gains(&mut processor, 60_000), (0.0, 0.0));
    play(&mut processor, |_| LEVEL, 100);
    assert_eq!(gains(&mut processor, 10).1, f32::NEG_INFINITY);
}

#[test]
fn one_save_is_heard_all_at_once() {
    // The gain that goes makes up for the gain that comes, on the far side of a tail.
    let (mut controller, mut processor) = warm(rack("gain -40; delay 1ms"), 100);
    controller
        .reload(rack(
            "delay 1ms; delay 500ms mix=100%; lowshelf 5k gain=-40",
        ))
        .unwrap();
    assert_eq!(gains(&mut processor, 530), (-40.0, -40.0));
}

/// Three seconds of delay that were edited 200 ms ago.
fn warming(old: &str, new: &str) -> (Controller, Processor) {
    let (mut controller, mut processor) =
        warm(rack(&old.replace("SLOW", "delay 3s mix=100%")), 3100);
    controller
        .reload(rack(&new.replace("SLOW", "delay 3.1s mix=100%")))
        .unwrap();
    assert_eq!(gains(&mut processor, 200), (0.0, 0.0));
    assert!(controller.poll().is_empty() && !controller.is_busy());
    (controller, processor)
}

#[test]
fn a_value_acts_at_once_though_its_stage_is_warming_up() {
    for is_edit in [false, true] {
        let (mut controller, mut processor) =
            warming("SLOW; vol: gain 0", "chain { SLOW; vol: gain 0 }");
        match is_edit {
            true => controller.reload(rack("chain { delay 3.1s mix=100%; vol: gain -40 }")),
            false => controller.set("vol", "db", -40.0),
        }
        .unwrap();
        play(&mut processor, |_| LEVEL, 40);
        assert_eq!(gains(&mut processor, 3500), (-40.0, -40.0));
        assert_eq!(delay(&mut processor), 3100);
    }
}

#[test]
fn a_second_edit_elsewhere_acts_at_once_and_the_first_still_arrives() {
    let (mut controller, mut processor) = warming("SLOW", "SLOW");
    controller
        .reload(rack("delay 3.1s mix=100%; gain -20"))
        .unwrap();
    play(&mut processor, |_| LEVEL, 100);
    assert_eq!(gains(&mut processor, 2900), (-20.0, -20.0));
    assert_eq!(delay(&mut processor), 3100);
}

#[test]
fn a_second_edit_of_the_same_stage_drops_the_first() {
    let (mut controller, mut processor) = warming("SLOW", "SLOW");
    controller.reload(rack("delay 100ms mix=100%")).unwrap();
    assert_eq!(gains(&mut processor, 210), (0.0, 0.0));
    assert_eq!(delay(&mut processor), 100);

    // A mistake that is put right in time is never heard.
    let (mut controller, mut processor) = warming("SLOW", "chain { SLOW; gain +30 }");
    controller.reload(rack("delay 3.2s mix=100%")).unwrap();
    assert_eq!(gains(&mut processor, 3500), (0.0, 0.0));
}

#[test]
fn a_tail_and_a_key_outlast_edits_that_overtake_each_other() {
    let text = |time| {
        format!(
            "chain {{ k: tap; delay {time}ms mix=100% }}; gain -40; delay 1ms mix=0%; gate threshold=-30 key=k; gain +40; delay 2s mix=100%"
        )
    };
    let (mut controller, mut processor) = warm(rack(&text(400)), 2600);
    for time in [420, 440, 460] {
        let text = text(time).replace(
            "chain {",
            &format!("chain {{ repeat {} {{ limiter }};", time / 20 - 20),
        );
        controller.reload(rack(&text)).unwrap();
        assert_eq!(gains(&mut processor, 300), (0.0, 0.0));
    }
    assert_eq!(gains(&mut processor, 3000), (0.0, 0.0));
}

#[test]
fn only_eight_slow_edits_overtake_each_other() {
    let (mut controller, mut processor) = warm(rack("delay 1s mix=100%; vol: gain 0"), 1100);
    let text = |turn: usize| {
        rack(&format!(
            "delay {}ms mix=100%; vol: gain 0",
            1000 + 20 * turn
        ))
    };
    for turn in 1..=8 {
        assert!(!controller.is_busy());
        controller.reload(text(turn)).unwrap();
        assert_eq!(gains(&mut processor, 150), (0.0, 0.0));
        controller.poll();
    }
    assert!(controller.is_busy());
    assert_eq!(controller.reload(text(9)), Err(Error::Busy));
    controller.set("vol", "db", -6.0).unwrap();
    play(&mut processor, |_| LEVEL, 40);
    assert_eq!(gains(&mut processor, 1200), (-6.0, -6.0));
    assert!(controller.poll().is_empty() && !controller.is_busy());
    assert_eq!(delay(&mut processor), 1160);
}

/// A few stages, of which some change the channels, the latency or a key. `choices` picks them.
fn any_rack(choices: &[usize]) -> String {
    let stages = choices.iter().enumerate().map(|(at, choice)| {
        let time = 60 + 15 * (choice / 12);
        match choice % 12 {
            0 | 1 => String::new(),
            2 | 3 => format!("delay {time}ms mix=100%"),
            4 => format!("gain -{}", choice / 12),
            5 => format!("chain {{ limiter; delay {time}ms }}"),
            6 => format!("parallel {{ gain -6; delay {time}ms mix=100% }}; gain -3"),
            7 => format!("chain {{ }}; chain {{ chain {{ delay {time}ms }}; lowpass 5k }}"),
            8 => "matrix stereo".into(),
            9 => "matrix mono".into(),
            10 => format!("k{at}: tap; delay {time}ms; gate threshold=-80 key=k{at}"),
            _ => format!("chain bypass {{ delay {time}ms }}"),
        }
    });
    Vec::from_iter(stages).join("\n")
}

#[test]
fn any_run_of_overtaking_edits_is_smooth_and_ends_as_the_last_rack() {
    let start = |choices: &[usize]| {
        let mut controller = Controller::new(rack(&any_rack(choices)), &Options::default());
        let mut processor = controller.start(MONO, 2).unwrap();
        let last = play(&mut processor, |_| LEVEL, 1000).pop().unwrap();
        (controller, processor, last)
    };
    for seed in 0..30 {
        let mut noise = Noise::new(seed);
        let mut choices = [(); 5].map(|()| noise.below(60));
        let (mut controller, mut processor, first) = start(&choices);
        let mut heard = vec![first; 2];
        for _ in 0..12 {
            for _ in 0..=noise.below(2) {
                choices[noise.below(5)] = noise.below(60);
            }
            while let Err(error) = controller.reload(rack(&any_rack(&choices))) {
                assert_eq!(error, Error::Busy);
                heard.extend(play(&mut processor, |_| LEVEL, 100));
                controller.poll();
            }
            heard.extend(play(&mut processor, |_| LEVEL, noise.below(250)));
            assert_eq!(controller.poll(), []);
        }
        heard.extend(play(&mut processor, |_| LEVEL, 3000));
        assert!(controller.poll().is_empty() && !controller.is_busy());
        let steps = Vec::from_iter(heard.iter().zip(&heard[2..]).map(|(a, b)| a - b));
        assert!(
            peak(&steps) < LEVEL / 500.0,
            "seed {seed}: a step of {}",
            peak(&steps)
        );
        assert!(
            heard.iter().all(|&sample| sample > LEVEL / 12.0),
            "seed {seed}: a hole"
        );
        let error = heard[heard.len() - 1] - start(&choices).2;
        assert!(error.abs() < 1e-5, "seed {seed}: off by {error}");
    }
}
