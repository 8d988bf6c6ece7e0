//! A fade that the audio ends too soon for.

use baton_language::RackFile;
use baton_render::{Options, Spec, Warning, render_samples};

use crate::studio::Studio;

#[test]
fn a_fade_past_the_end_is_a_warning() {
    let studio = Studio::new();
    studio.run("baton render pink in.wav --duration 2 --rate 8k");
    for (flags, why) in [
        (
            "-e 'fade out=1s end=3min'",
            "fade out is never heard: it ends at 180 s, and the audio at 2.000 s",
        ),
        (
            "-e 'chain { fade out=1s end=2.5s }'",
            "fade out is cut short",
        ),
        ("-e 'fade in=3s'", "fade in is cut short"),
        (
            "-e 'fade out=0.5s end=2s' --start 1",
            "fade out is never heard",
        ),
    ] {
        studio.says(
            0,
            why,
            &format!("baton render in.wav out.wav --force {flags}"),
        );
        studio.says(
            0,
            why,
            &format!("baton render in.wav --out-dir out --force {flags}"),
        );
    }
    for flags in [
        "-e 'fade in=1s out=1s end=2s'",
        "-e 'fade out=1s end=2.001s'",
        "-e 'fade out=1s end=9s bypass'",
        "-e 'delay 1s feedback=90%; fade out=1s end=4s'",
        "-e 'fade out=1s end=3s' --tail 1s",
    ] {
        studio.run(&format!("baton render in.wav out.wav --force {flags}"));
    }
}

#[test]
fn the_library_warns_of_it_too() {
    let rack = RackFile::parse("fade out=1s end=5s").unwrap();
    let spec = Spec::new(8000, 1).unwrap();
    let (_, summary) = render_samples(&rack, [0.5; 100], spec, &Options::default()).unwrap();
    assert!(
        matches!(&summary.warnings[..], [Warning::Rack(fade)] if fade.message().contains("never heard"))
    );
}
