//! A controller and its processor, as a program uses them. Every callback is checked for allocation.

use baton_conformance::{CountingAllocator, count_allocations};
use baton_control::{Controller, Error, Processor};
use baton_effects::Options;
use baton_engine::Format;
use baton_language::RackFile;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const MONO: Format = Format::new(48_000, 1);

fn rack(text: &str) -> RackFile {
    RackFile::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn start(text: &str, outputs: usize) -> (Controller, Processor) {
    let mut controller = Controller::new(rack(text), &Options::default());
    let processor = controller.start(MONO, outputs).unwrap();
    (controller, processor)
}

fn play(processor: &mut Processor, input: f32, milliseconds: usize) -> Vec<f32> {
    let input = vec![input; 48 * milliseconds];
    let mut output = vec![f32::NAN; input.len() * processor.output_channels()];
    let allocations = count_allocations(|| processor.process_interleaved(&input, &mut output));
    assert_eq!(allocations, 0);
    output
}

/// The gain, in whole decibels, after this long.
fn gain_after(processor: &mut Processor, milliseconds: usize) -> f32 {
    (20.0 * play(processor, 1.0, milliseconds).last().unwrap().log10()).round()
}

#[test]
fn planar_and_interleaved_give_what_the_rack_gives() {
    let text = "highpass 80; compressor threshold=-20dB; reverb mix=30%; limiter";
    let format = Format::new(48_000, 2).with_block(100);
    let planes =
        [7, 13].map(|step| Vec::from_iter((0..5000).map(|n| (n * step % 100) as f32 / 99.0)));
    let mut expected = [[0.0; 5000]; 2];
    let mut alone = rack(text).build(format, &Options::default()).unwrap().rack;
    alone.process(&planes, &mut expected);

    let mut controller = Controller::new(rack(text), &Options::default());
    let (mut processor, mut planar) = (controller.start(format, 2).unwrap(), [[0.0; 5000]; 2]);
    assert_eq!(
        count_allocations(|| processor.process(&planes, &mut planar)),
        0
    );
    assert_eq!((planar, processor.latency()), (expected, alone.latency()));

    let interleave =
        |[left, right]: [&[f32]; 2]| Vec::from_iter((0..5000).flat_map(|n| [left[n], right[n]]));
    let (mut processor, mut output) = (controller.start(format, 2).unwrap(), [0.0; 10_000]);
    processor.process_interleaved(&interleave([&planes[0], &planes[1]]), &mut output);
    assert_eq!(output[..], interleave([&expected[0], &expected[1]]));
}

#[test]
fn mono_feeds_two_outputs_and_the_meters_read_each_side() {
    let (mut controller, mut processor) = start("polarity; gain 6.0206", 3);
    controller.set_input_gain_db(-6.0206);
    play(&mut processor, 0.5, 40);
    controller.take_peaks();
    let is_near = |got: &[f32], want: &[f32]| {
        got.len() == want.len() && got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-5)
    };
    assert!(is_near(
        &play(&mut processor, 0.5, 1)[..3],
        &[-0.5, -0.5, 0.0]
    ));
    let peaks = controller.take_peaks();
    assert!(is_near(&peaks.input, &[0.25]) && is_near(&peaks.output, &[0.5, 0.5, 0.0]));
    assert_eq!(controller.take_peaks().output, [0.0; 3]);
}

#[test]
fn reloads_wait_their_turn_with_the_values_between_them_but_a_mute_does_not() {
    let (mut controller, mut processor) = start("a: gain -1", 1);
    controller.reload(rack("b: gain -2; a: gain -1")).unwrap();
    controller.set("B", "DB", -10.0).unwrap();
    controller
        .reload(rack("c: gain -4; b: gain -2; a: gain -1"))
        .unwrap();
    controller.set("a", "db", -20.0).unwrap();
    controller.set_muted(true);
    assert_eq!(gain_after(&mut processor, 40), f32::NEG_INFINITY);
    controller.set_muted(false);
    assert!(controller.poll().is_empty() && controller.is_busy());
    assert_eq!(gain_after(&mut processor, 300), -34.0);
    assert!(controller.poll().is_empty() && !controller.is_busy());
}

#[test]
fn a_processor_that_stalls_bounds_the_reloads_and_one_that_is_gone_does_not() {
    let (mut controller, processor) = start("", 1);
    let mut reload = |db: usize| controller.reload(rack(&format!("gain -{db}")));
    assert!((1..=8).all(|db| reload(db).is_ok()));
    assert_eq!(reload(9), Err(Error::Busy));
    drop(processor);
    assert!((10..=30).all(|db| reload(db).is_ok()));
    assert_eq!(
        gain_after(&mut controller.start(MONO, 1).unwrap(), 1),
        -30.0
    );
}

#[test]
fn a_new_processor_starts_with_every_value() {
    let (mut controller, _old) = start("a: gain 0; b: gain -40", 1);
    controller.set("a", "db", -10.0).unwrap();
    controller.bypass("b", true).unwrap();
    controller.set_input_gain_db(-3.0);
    let mut processor = controller.start(Format::new(96_000, 1), 1).unwrap();
    assert_eq!(
        (20.0 * play(&mut processor, 1.0, 1)[0].log10()).round(),
        -13.0
    );
}

#[test]
fn a_rack_that_cannot_play_leaves_the_old_one_playing() {
    let (mut controller, mut processor) = start("a: gain -6", 1);
    let wide = controller.reload(rack("delay 3ms mode=pingpong"));
    assert!(matches!(
        wide,
        Err(Error::TooManyChannels {
            channels: 2,
            outputs: 1,
            ..
        })
    ));
    let Err(Error::Rack(diagnostic)) = controller.reload(rack("\nchannels select=3 { }")) else {
        panic!("mono has no third channel")
    };
    assert_eq!(diagnostic.place().unwrap().line, 2);
    assert!(matches!(
        controller.start(MONO, 0),
        Err(Error::TooManyChannels { .. })
    ));
    controller.set("a", "db", -12.0).unwrap();
    assert_eq!(gain_after(&mut processor, 200), -12.0);
}

#[test]
fn a_fault_is_reported_once_and_a_reload_mends_it() {
    let text = "repeat 8 { a: gain +120 }";
    let (mut controller, mut processor) = start(text, 1);
    assert_eq!(play(&mut processor, 1.0, 20).last(), Some(&0.0));
    let [fault] = &controller.poll()[..] else {
        panic!("one stage overflows")
    };
    assert!(controller.is_faulted(fault.stage) && controller.poll().is_empty());
    controller
        .reload(rack(&text.replace("+120", "-1")))
        .unwrap();
    play(&mut processor, 0.0, 200);
    assert_eq!(gain_after(&mut processor, 20), -8.0);
    assert!(!controller.is_faulted(fault.stage));
}

#[test]
fn what_came_before_a_bypass_is_not_heard_after_it() {
    let (mut controller, mut processor) =
        start("fx: chain { delay 80ms feedback=90%; reverb decay=9s }", 2);
    play(&mut processor, 0.25, 100);
    assert!(
        play(&mut processor, 0.0, 100)
            .iter()
            .any(|sample| sample.abs() > 0.01)
    );
    controller.bypass("fx", true).unwrap();
    play(&mut processor, 0.0, 100);
    controller.bypass("fx", false).unwrap();
    assert!(
        play(&mut processor, 0.0, 400)
            .iter()
            .all(|&sample| sample == 0.0)
    );
}

#[test]
fn midi_moves_what_the_rack_maps() {
    let text = "gain 0dB midi(cc=7 channel=2 range=-20dB..0dB); gain -40 bypass=on midi(cc=80)";
    let (mut controller, mut processor) = start(text, 1);
    for (message, expected) in [
        (&[0xb0, 7, 0][..], 0.0),
        (&[0x91, 7, 0], 0.0),
        (&[0xb1, 7], 0.0),
        (&[0xb1, 7, 0], -20.0),
        (&[0xbf, 80, 0], -60.0),
    ] {
        controller.midi(message);
        assert_eq!(gain_after(&mut processor, 100), expected, "{message:x?}");
    }
}

#[test]
fn a_label_reaches_every_copy_however_many() {
    let (mut controller, mut processor) = start("repeat 3000 { trim: gain 0 }", 1);
    controller.set("trim", "db", -0.002).unwrap();
    assert_eq!(controller.reload(rack("")), Err(Error::Busy));
    while controller.is_busy() {
        play(&mut processor, 1.0, 1);
        controller.poll();
    }
    assert_eq!(gain_after(&mut processor, 60), -6.0);
}

#[test]
fn a_wrong_name_or_value_says_what_would_be_right() {
    let mut unstarted = Controller::new(rack("trim: gain"), &Options::default());
    assert_eq!(unstarted.set("trim", "db", 0.0), Err(Error::NotStarted));
    let (mut controller, mut processor) = start("trim: gain", 1);
    assert_eq!(controller.bypass_at(1, true), Err(Error::NoSuchStage(1)));
    for (label, name, value, expected) in [
        ("tone", "db", 0.0, "no stage is labelled `tone`"),
        (
            "trim",
            "q",
            0.0,
            "`trim` has no live `q`; it has db, bypass",
        ),
        (
            "trim",
            "db",
            500.0,
            "`trim/db` goes from -200 to 120, not to 500",
        ),
        (
            "trim",
            "db",
            f64::NAN,
            "`trim/db` goes from -200 to 120, not to NaN",
        ),
    ] {
        assert_eq!(
            controller.set(label, name, value).unwrap_err().to_string(),
            expected
        );
    }
    assert_eq!(controller.panels()[0].params[0].value, 120.0);
    assert_eq!(gain_after(&mut processor, 100), 120.0);
}

#[test]
fn the_two_sides_run_on_different_threads() {
    let (mut controller, mut processor) = start("a: gain -1", 1);
    let control = std::thread::spawn(move || {
        for count in 1..=6 {
            controller.reload(rack(&"gain -1;".repeat(count))).unwrap();
        }
        while controller.is_busy() {
            assert_eq!(controller.poll(), []);
            std::thread::yield_now();
        }
    });
    let audio = std::thread::spawn(move || {
        while !control.is_finished() {
            play(&mut processor, 1.0, 1);
        }
        control.join().unwrap();
        gain_after(&mut processor, 1)
    });
    assert_eq!(audio.join().unwrap(), -6.0);
}
