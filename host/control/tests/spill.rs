//! Tails that outlast their stage: on a reload, on a bypass, and on a change of preset.

mod rig;

use std::f32::consts::TAU;

use baton_conformance::{Noise, peak};
use baton_control::{Controller, Processor};
use rig::{MONO, play, rack};

const ECHO: &str = "delay 300ms feedback=50% mix=50%";

fn start(racks: &[&str]) -> (Controller, Processor) {
    let more = racks[1..].iter().map(|text| rack(text));
    let mut controller = Controller::new(rack(racks[0]), &Default::default()).with_presets(more);
    let processor = controller.start(MONO, 1).unwrap();
    (controller, processor)
}

/// Plays a click of 1, and 10 ms of the silence after it.
fn click(processor: &mut Processor) {
    play(processor, |frame| f32::from(frame == 0), 10);
}

/// The peak of each 300 ms of silence: one repeat of `ECHO` each.
fn repeats(processor: &mut Processor, count: usize) -> Vec<f32> {
    let round = |peak: f32| (peak * 1e4).round() / 1e4;
    (0..count)
        .map(|_| round(peak(&play(processor, |_| 0.0, 300))))
        .collect()
}

/// Whole periods fit in any number of tens of milliseconds.
fn hum(frame: usize) -> f32 {
    0.25 * (TAU * (frame % 480) as f32 / 480.0).sin()
}

/// The greatest third difference, which is 6e-7 for the hum and 1e-2 for a step at −40 dB.
fn roughness(signal: &[f32]) -> f32 {
    let differences = signal
        .windows(4)
        .map(|x| x[3] - 3.0 * x[2] + 3.0 * x[1] - x[0]);
    peak(&Vec::from_iter(differences))
}

#[test]
fn an_echo_that_is_replaced_or_removed_rings_out_through_the_stages_after_it() {
    for (before, after) in [
        (format!("{ECHO}; gain -20"), "gain -20"),
        (format!("{ECHO}; gain -20"), "delay 77ms mix=50%; gain -20"),
        (format!("polarity; {ECHO}; gain -20"), "highpass 20"),
        (
            format!("chain {{ gain -20; {ECHO} }}"),
            "chain { gain -20 }",
        ),
        (
            "parallel { chain { }; delay 300ms feedback=50% mix=100% }; gain -26.0206".into(),
            "parallel { chain { }; delay 500ms feedback=50% mix=100% }; gain -26.0206",
        ),
    ] {
        let (mut controller, mut processor) = start(&[&before]);
        click(&mut processor);
        controller.reload(rack(after)).unwrap();
        assert_eq!(repeats(&mut processor, 3), [0.05, 0.025, 0.0125], "{after}");
    }
}

#[test]
fn a_reverb_rings_on_as_it_would_have_when_its_predelay_is_edited() {
    let tail = |edit: Option<&str>| {
        let (mut controller, mut processor) = start(&["reverb decay=2s predelay=10ms"]);
        play(&mut processor, hum, 300);
        edit.into_iter()
            .for_each(|text| controller.reload(rack(text)).unwrap());
        play(&mut processor, |_| 0.0, 1000)
    };
    let (kept, edited) = (tail(None), tail(Some("reverb decay=2s predelay=80ms")));
    assert!(peak(&kept[43_000..]) > 1e-4);
    assert_eq!(kept, edited);
}

#[test]
fn a_tail_survives_later_edits_until_two_more_have_left_tails() {
    let (mut controller, mut processor) = start(&[&format!(
        "gain 0; {ECHO}; e: delay 50ms feedback=90% mix=0%"
    )]);
    click(&mut processor);
    let mut heard = Vec::new();
    for text in [
        "e: delay 50ms feedback=90% mix=0%",
        "e: delay 50ms feedback=90% mix=0%; polarity",
        "e: delay 90ms feedback=90% mix=0%; polarity",
        "polarity",
    ] {
        controller.reload(rack(&format!("gain 0; {text}"))).unwrap();
        heard.extend(repeats(&mut processor, 1));
        controller.poll();
        assert!(!controller.is_busy());
    }
    assert_eq!(heard, [0.5, 0.25, 0.125, 0.0]);
}

#[test]
fn random_edits_among_tails_never_click_or_wait_for_long() {
    const STAGES: [&str; 10] = [
        "",
        "",
        "gain -3",
        "lowpass 2k",
        "delay 130ms feedback=60% mix=30%",
        "delay 210ms mix=20%",
        "reverb decay=3s mix=10% modulation=0%",
        "chain { delay 170ms feedback=40% mix=20% }",
        "chain { }",
        "chain { gain -1; reverb predelay=40ms mix=10% modulation=0% }",
    ];
    let (mut coins, mut slots) = (Noise::new(3), ["", "", "", ""]);
    let (mut controller, mut processor) = start(&[""]);
    let mut heard = play(&mut processor, hum, 10);
    for _ in 0..200 {
        slots[coins.below(4)] = STAGES[coins.below(STAGES.len())];
        controller.reload(rack(&slots.join("; "))).unwrap();
        heard.drain(..heard.len() - 3);
        heard.extend(play(&mut processor, hum, 10 * (25 + coins.below(20))));
        // The last of a long series leaves no tail, so its new stages warm up.
        if controller.poll().is_empty() && controller.is_busy() {
            heard.extend(play(&mut processor, hum, 1500));
        }
        assert!(roughness(&heard) < 2e-5, "{slots:?}: {}", roughness(&heard));
        assert!(
            controller.poll().is_empty() && !controller.is_busy(),
            "{slots:?}"
        );
    }
}

#[test]
fn a_bypass_lets_a_stage_ring_only_if_it_spills() {
    for (flag, expected) in [("", [0.0; 2]), ("spill", [0.5, 0.25])] {
        let (mut controller, mut processor) = start(&[&format!("echo: {ECHO} {flag}")]);
        click(&mut processor);
        controller.bypass("echo", true).unwrap();
        assert_eq!(repeats(&mut processor, 2), expected);
        // What comes now is dry, at full level, and leaves no echo.
        repeats(&mut processor, 20);
        assert_eq!(
            peak(&play(&mut processor, |frame| f32::from(frame == 0), 10)),
            1.0
        );
        assert_eq!(repeats(&mut processor, 2), [0.0; 2]);
        controller.bypass("echo", false).unwrap();
        repeats(&mut processor, 2);
        click(&mut processor);
        assert_eq!(repeats(&mut processor, 2), [0.5, 0.25]);
    }
}

#[test]
fn a_stage_that_spills_can_be_switched_at_any_moment_without_a_click() {
    let ((mut controller, mut processor), mut coins) = (
        start(&["echo: delay 133ms feedback=50% mix=60% spill bypass"]),
        Noise::new(6),
    );
    let mut heard = Vec::new();
    for turn in 0..40 {
        controller.bypass("echo", turn % 2 == 1).unwrap();
        heard.extend(play(
            &mut processor,
            hum,
            10 * (4 + coins.below(if turn < 10 { 12 } else { 40 })),
        ));
    }
    assert!(roughness(&heard) < 2e-5, "{}", roughness(&heard));
}

#[test]
fn a_preset_starts_in_the_next_block_and_the_last_two_ring_out() {
    let (mut controller, mut processor) = start(&[ECHO, "gain -20", "gain -40", "gain -60"]);
    click(&mut processor);
    let mut heard = Vec::new();
    for preset in 1..4 {
        assert!(controller.select(preset));
        heard.extend(repeats(&mut processor, 1));
    }
    assert_eq!(heard, [0.5, 0.25, 0.0]);
    assert!(!controller.select(4));

    let steady = play(&mut processor, |_| 1.0, 100)[4799];
    controller.selector().select(1);
    let switched = play(&mut processor, |_| 1.0, 30);
    assert!(switched[95] != steady && (switched[1000] - 0.1).abs() < 1e-6);
    controller.poll();
    assert_eq!(controller.selected(), 1);
}

#[test]
fn presets_switch_without_a_click_and_keep_their_own_values() {
    let racks = [
        "knob level=0dB; gain $level",
        "limiter; delay 130ms feedback=50% mix=30%",
        "lowpass 500; reverb modulation=0%",
        "polarity",
    ];
    let ((mut controller, mut processor), mut coins) = (start(&racks), Noise::new(4));
    controller.turn("level", -20.0).unwrap();
    let mut heard = Vec::new();
    for turn in 0..100 {
        controller.select(coins.below(4));
        if turn % 9 == 0 && controller.selected() == 3 {
            controller
                .reload(rack(&format!("allpass {}", 100 + turn)))
                .unwrap();
        }
        heard.extend(play(&mut processor, hum, 10 * (3 + coins.below(9))));
        controller.poll();
    }
    assert!(roughness(&heard) < 5e-5, "{}", roughness(&heard));
    controller.select(0);
    play(&mut processor, hum, 8000);
    assert!((peak(&play(&mut processor, hum, 10)) - 0.025).abs() < 1e-6);
    assert!(!processor.is_busy());
}

#[test]
fn gain_reduction_is_read_across_reloads() {
    const SQUEEZE: &str = "compressor threshold=-20dB ratio=2 knee=0";
    let mut controller = Controller::new(rack(SQUEEZE), &Default::default()).with_gain_meters();
    let mut processor = controller.start(MONO, 1).unwrap();
    for (text, stage, db) in [
        (SQUEEZE.into(), 0, 10.0),
        (format!("polarity; {SQUEEZE}"), 1, 10.0),
        ("gain 0; polarity; limiter -6dB".into(), 2, 6.0),
    ] {
        controller.reload(rack(&text)).unwrap();
        play(&mut processor, |_| 1.0, 1000);
        controller.poll();
        controller.take_reductions();
        play(&mut processor, |_| 1.0, 50);
        let got = controller.take_reductions();
        assert!(
            matches!(got[..], [(at, by)] if at == stage && (by - db).abs() < 0.05),
            "{got:?}"
        );
    }
}
