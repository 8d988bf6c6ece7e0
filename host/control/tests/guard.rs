//! The guard, against everything that a controller can do.

mod rig;

use baton_conformance::peak;
use baton_control::{Controller, Error, Processor};
use baton_effects::Options;
use baton_engine::Format;
use rig::{MONO, play, rack};

fn guarded(text: &str, guard: &str) -> Controller {
    Controller::new(rack(text), &Options::default()).with_guard(rack(guard))
}

/// The last frame of 300 ms, in hundredths.
fn settled(processor: &mut Processor) -> Vec<f32> {
    let heard = play(processor, |_| 1.0, 300);
    let frame = &heard[heard.len() - processor.output_channels()..];
    frame.iter().map(|x| (100.0 * x).round()).collect()
}

#[test]
fn no_value_bypass_or_reload_reaches_the_guard() {
    let mut controller = guarded("vol: gain 0", "vol: gain -20 midi(cc=7); top: gain 0");
    let mut processor = controller.start(MONO, 1).unwrap();
    assert!(controller.warnings()[0].to_string().contains("in a guard"));
    assert_eq!(controller.panels().len(), 1);
    assert!(controller.set("top", "db", 20.0).is_err());
    assert_eq!(controller.bypass_at(1, true), Err(Error::NoSuchStage(1)));
    controller.bypass("vol", true).unwrap();
    controller.midi(&[0xb0, 7, 127]);
    controller.reload(rack("")).unwrap();
    let heard = play(&mut processor, |_| 1.0, 300);
    assert!(heard.iter().all(|sample| (sample - 0.1).abs() < 1e-6));
    assert_eq!(settled(&mut controller.start(MONO, 1).unwrap()), [10.0]);
}

#[test]
fn no_change_of_channels_gets_round_the_guard() {
    let mut controller = guarded("", "gain -20");
    let mut processor = controller.start(MONO, 4).unwrap();
    assert_eq!(settled(&mut processor), [10.0, 10.0, 0.0, 0.0]);
    controller.reload(rack("matrix gains=1,0.5")).unwrap();
    assert!(peak(&play(&mut processor, |_| 1.0, 200)) < 0.1001);
    let wide = controller.reload(rack("matrix from=1,1,1,1"));
    assert_eq!(
        wide.unwrap_err().to_string(),
        "the rack gives 4 channels, and the guard was built for 2; start again to use more"
    );
    assert_eq!(settled(&mut processor), [10.0, 5.0, 0.0, 0.0]);
}

#[test]
fn a_guard_may_be_the_crossover_and_keeps_its_channels_when_the_rack_narrows() {
    let mut controller = guarded("matrix from=1,1,1", "matrix from=3,2,1,1 inputs=3");
    let mut processor = controller.start_within(MONO, 2..=8).unwrap();
    assert_eq!(settled(&mut processor), [100.0; 4]);
    controller.reload(rack("gain -20")).unwrap();
    assert_eq!(settled(&mut processor), [0.0, 10.0, 10.0, 10.0]);
    let mut again = controller.start_within(MONO, 2..=8).unwrap();
    assert_eq!(settled(&mut again), [0.0, 10.0, 10.0, 10.0]);
    let narrow = controller.start(MONO, 3);
    assert!(matches!(narrow, Err(Error::TooManyChannels { .. })));
}

#[test]
fn a_fault_anywhere_in_the_guard_silences_every_output_for_good() {
    let doomed = "channels select=2 { repeat 8 { gain +120 } }";
    let mut controller = guarded("", doomed);
    let mut processor = controller.start(MONO, 2).unwrap();
    assert_eq!(peak(&play(&mut processor, |_| 1.0, 20)), 0.0);
    assert_eq!(controller.poll(), []);
    assert!(controller.take_guard_fault().is_some() && controller.take_guard_fault().is_none());
    controller.reload(rack("gain -6")).unwrap();
    assert_eq!(peak(&play(&mut processor, |_| 1.0, 300)), 0.0);
    assert_eq!(controller.take_peaks().output, [0.0; 2]);
}

#[test]
fn the_guard_sounds_lags_and_rings_as_if_it_ended_the_rack() {
    let (text, guard) = ("limiter; delay 20ms", "gain +9; limiter; delay 30ms");
    let format = Format::new(48_000, 2).with_block(100);
    let mut processor = guarded(text, guard).start(format, 2).unwrap();
    let mut whole = Controller::new(rack(&format!("{text}; {guard}")), &Options::default());
    let mut whole = whole.start(format, 2).unwrap();
    assert_eq!(processor.latency(), whole.latency());
    assert_eq!(processor.tail(), whole.tail());
    let saw = |frame| (frame % 100) as f32 / 100.0;
    assert_eq!(play(&mut processor, saw, 200), play(&mut whole, saw, 200));
}

#[test]
fn an_empty_guard_is_refused() {
    let error = guarded("", "# limiter").start(MONO, 1).unwrap_err();
    assert!(error.to_string().contains("the guard has no stages"));
}
