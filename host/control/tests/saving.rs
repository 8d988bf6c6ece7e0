//! A rack's text, written again with its controls as they stand.

use baton_control::Controller;
use baton_engine::Format;
use baton_language::{RackFile, RackParser};

#[test]
fn what_is_saved_loads_with_every_control_where_it_was() {
    let (home, away) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let write = |name: &str, text: &str| std::fs::write(home.path().join(name), text).unwrap();
    write("cab.txt", "0.5");
    write(
        "shared.rack",
        "knob tone=1kHz; far: gain -1; in: include deep.rack",
    );
    write(
        "deep.rack",
        "lowpass $tone; last: convolve cab.txt rate=48k # end",
    );
    write(
        "a.rack",
        "# Mine\nknob drive=30% midi(11)\nbpm 96\nhp: highpass 80Hz # low\ngain $drive(0dB..-10dB)\n\
         echo: delay 1/8 mix=midi(7) bypass midi(80)\nrepeat 2 { eq: peak 1k gain=1 }\n\
         cab: convolve cab.txt rate=48k; box: chain { polarity }\ninclude shared.rack",
    );
    let parser = RackParser::new().set("hp.q=2").set("bpm=100");
    let mut controller = Controller::new(
        parser.open(home.path().join("a.rack")).unwrap(),
        &Default::default(),
    );
    let format = Format::new(48_000, 2);
    let _processor = controller.start(format, 2).unwrap();
    controller.turn("drive", 55.0).unwrap();
    for (label, param, value) in [
        ("hp", "freq", 1200.0),
        ("echo", "mix", 20.0),
        ("echo", "feedback", 35.0),
        ("eq", "gain", -4.5),
    ] {
        controller.set(label, param, value).unwrap();
    }
    controller.bypass("echo", false).unwrap();
    controller.bypass("box", true).unwrap();

    assert_eq!(
        controller.rewrite(home.path(), true).text,
        "# Mine\nknob drive=55% midi(11)\nbpm 100\nhp: highpass freq=1.2kHz q=2 # low\ngain $drive(0dB..-10dB)\n\
         echo: delay 1/8 mix=20% midi(7) bypass=off midi(80) feedback=35%\nrepeat 2 { eq: peak 1k gain=-4.5dB }\n\
         cab: convolve cab.txt rate=48k; box: chain bypass=on { polarity }\ninclude shared.rack\n"
    );
    controller.set("far", "db", -9.0).unwrap();
    controller.set("last", "mix", 40.0).unwrap();
    controller.turn("tone", 700.0).unwrap();
    controller.bypass("in", true).unwrap();
    let saved = away.path().join("saved.rack");
    std::fs::write(&saved, controller.rewrite(away.path(), true).text).unwrap();
    let mut loaded = Controller::new(RackFile::open(saved).unwrap(), &Default::default());
    let _processor = loaded.start(format, 2).unwrap();
    assert_eq!(loaded.panels(), controller.panels());

    // One copy of a `repeat` has no text of its own.
    controller.set_at(3, "gain", 2.0).unwrap();
    let left_out = controller.rewrite(home.path(), true).left_out;
    assert!(
        left_out.len() == 2 && left_out[1].starts_with("gain=2dB for stage 4"),
        "{left_out:?}"
    );
    assert_eq!(controller.rewrite(home.path(), false).left_out.len(), 6);
}
