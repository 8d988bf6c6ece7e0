//! A knob turns everything that it drives, and stays where it was put.

mod rig;

use baton_control::{Controller, Error, Processor};
use baton_effects::Options;
use rig::{MONO, play, rack};

fn start(text: &str) -> (Controller, Processor) {
    let mut controller = Controller::new(rack(text), &Options::default());
    let processor = controller.start(MONO, 1).unwrap();
    (controller, processor)
}

/// The gain of each frame of the next 300 ms, in dB.
fn gains(processor: &mut Processor) -> Vec<f32> {
    let heard = play(processor, |_| 0.1, 300);
    Vec::from_iter(heard.iter().map(|sample| 20.0 * (sample / 0.1).log10()))
}

#[track_caller]
fn assert_settles_at(processor: &mut Processor, db: f32) {
    let last = gains(processor).pop().unwrap();
    assert!((last - db).abs() < 0.01, "{last} dB");
}

#[test]
fn a_knob_moves_every_parameter_by_name_or_by_midi() {
    let (mut controller, mut processor) =
        start("knob cut=0% midi(7); repeat 2 { gain $cut(0..-5) }; gain $cut(0..-20)");
    assert_settles_at(&mut processor, 0.0);
    controller.turn("CUT", 50.0).unwrap();
    assert_settles_at(&mut processor, -15.0);
    controller.midi(&[0xb0, 7, 127]);
    assert_settles_at(&mut processor, -30.0);
    assert!(matches!(
        controller.turn("cut", -1.0),
        Err(Error::KnobOutOfRange { .. })
    ));
    assert!(controller.turn("cut", f64::NAN).is_err());
    assert_settles_at(&mut processor, 0.0);
    assert_eq!(
        controller.turn("x", 0.0),
        Err(Error::NoSuchKnob("x".into()))
    );
}

#[test]
fn a_turned_knob_outlasts_reloads_until_it_is_edited() {
    let (mut controller, mut processor) = start("knob v=0dB; gain $v");
    controller.turn("v", -20.0).unwrap();
    assert_settles_at(&mut processor, -20.0);
    // A new stage is never heard at the written value.
    controller
        .reload(rack("knob v=0dB; chain { gain $v }; gain $v"))
        .unwrap();
    let heard = gains(&mut processor);
    assert!(heard.iter().all(|&db| db < -19.9) && (heard[heard.len() - 1] + 40.0).abs() < 0.01);
    controller.poll();
    controller
        .reload(rack("knob v=0dB; chain { gain $v }; gain 0"))
        .unwrap();
    assert_settles_at(&mut processor, -20.0);
    processor = controller.start(MONO, 1).unwrap();
    assert_settles_at(&mut processor, -20.0);
    controller
        .reload(rack("knob v=-3dB; chain { gain $v }; gain 0"))
        .unwrap();
    assert_settles_at(&mut processor, -3.0);
    assert_eq!(controller.knobs()[0].value, -3.0);
}

#[test]
fn the_tempo_turns_unless_something_fixed_counts_on_it() {
    let (mut controller, _processor) = start("bpm 120; delay 1/8; tremolo rate=1/4");
    controller.turn("bpm", 60.0).unwrap();
    let value = |stage: usize, name| {
        let panel = &controller.panels()[stage];
        panel.params[panel.find(name).unwrap()].value
    };
    assert_eq!([value(0, "time"), value(1, "rate")], [500.0, 1.0]);
    let (mut controller, _processor) = start("bpm 120; delay 1/8\ngain lfo(-6..0 rate=1/4)");
    let refusal = controller.turn("bpm", 60.0).unwrap_err();
    assert!(matches!(refusal, Error::FixedKnob { place, .. } if place.line == 2));
    assert_eq!(controller.panels()[0].params[0].value, 250.0);
}

#[test]
fn an_envelope_keeps_its_level_and_its_key_through_a_reload() {
    let ducked = "gain envelope(0..-12 level=-60..-30 attack=100ms key=k)";
    let (mut controller, mut processor) = start(&format!("k: tap; {ducked}; delay 1ms mix=0%"));
    assert_settles_at(&mut processor, -12.0);
    let edited = format!("k: tap; {ducked}; delay 1ms mix=0%; polarity; polarity");
    controller.reload(rack(&edited)).unwrap();
    for _ in 0..4 {
        assert!(
            gains(&mut processor)
                .iter()
                .all(|db| (db + 12.0).abs() < 0.01)
        );
    }
}
