//! `baton join`.

use std::f64::consts::FRAC_PI_2;

use crate::measure::{assert_near, rms_db};
use crate::studio::{Studio, largest_difference, noise, sine};

#[test]
fn inputs_that_match_are_joined_as_sox_joins_them() {
    let studio = Studio::new();
    for format in ["-b 8", "-b 16", "-b 32", "-b 64 -e float"] {
        studio.run(&format!(
            "sox -V1 -R -n -r 8k -c 2 {format} a.wav synth 1.1 noise; sox -V1 -n -r 8k -c 2 {format} b.wav synth 0.7 sine 300
             sox -V1 -D a.wav b.wav a.wav sox.raw; cat b.wav | baton join a.wav - a.wav out.raw --force"
        ));
        assert!(studio.read("out.raw") == studio.read("sox.raw"), "{format}");
    }
}

#[test]
fn rates_formats_and_channels_may_differ() {
    let studio = Studio::new();
    studio.write_floats("mono.wav", 16_000, 1, &sine(440.0, 16_000, 16_000));
    studio.run(
        "sox -R -n -r 48k -c 2 -b 16 --comment TITLE=First a.flac synth 0.5 noise
         baton join a.flac mono.wav out.wav",
    );
    let (got, info) = (studio.samples("out.wav"), studio.info("out.wav"));
    assert_eq!(
        [&info["rate"], &info["channels"], &info["frames"]],
        [48_000, 2, 72_000]
    );
    assert_eq!([&info["format"], &info["tags"]["TITLE"]], ["f32", "First"]);
    assert!(got[..48_000] == studio.by_sox("a.flac"));
    let both = Vec::from_iter(sine(440.0, 48_000, 48_000).into_iter().flat_map(|x| [x; 2]));
    assert!(largest_difference(&got[68_000..124_000], &both[20_000..76_000]) < 1e-6);
}

#[test]
fn a_crossfade_overlaps_at_equal_power() {
    let studio = Studio::new();
    let all = noise(48_000, 0.5);
    for (name, part) in ["a.wav", "b.wav", "c.wav"]
        .into_iter()
        .zip(all.chunks(16_000))
    {
        studio.write_floats(name, 8000, 1, part);
    }
    studio.run("baton join a.wav b.wav c.wav out.wav --crossfade 0.75");
    let got = studio.samples("out.wav");
    let want = |n: usize| {
        let part = |index: usize| {
            let at = n.checked_sub(10_000 * index).filter(|&at| at < 16_000)?;
            let rise = if index > 0 { at as f64 + 0.5 } else { 6000.0 };
            let fall = if index < 2 {
                15_999.5 - at as f64
            } else {
                6000.0
            };
            Some(all[16_000 * index + at] * (FRAC_PI_2 * rise.min(fall).min(6000.0) / 6000.0).sin())
        };
        (0..3).filter_map(part).sum()
    };
    assert!(largest_difference(&got, &Vec::from_iter((0..36_000).map(want))) < 1e-6);
    assert_near(rms_db(&got[12_000..14_000]), rms_db(&all), 0.3);
}

#[test]
fn an_input_that_does_not_fit_is_an_error_and_leaves_no_output() {
    let studio = Studio::new();
    studio.write_floats("a.wav", 8000, 2, &noise(32_000, 0.5));
    studio.write_floats("short.wav", 8000, 2, &noise(800, 0.5));
    studio.write_floats("six.wav", 8000, 6, &noise(600, 0.5));
    studio.write_floats("none.wav", 8000, 2, &[]);
    studio.write("zero.wav", "");
    let before = (studio.files(), studio.read("short.wav"));
    for (status, message, script) in [
        (
            1,
            "cannot read absent.wav",
            "baton join a.wav absent.wav out.wav",
        ),
        (
            1,
            "zero.wav: it is empty",
            "baton join a.wav zero.wav out.wav",
        ),
        (
            1,
            "none.wav has no audio",
            "baton join a.wav none.wav out.wav",
        ),
        (
            1,
            "stdin has no audio",
            "cat none.wav | baton join a.wav - out.wav",
        ),
        (
            1,
            "six.wav has 6 channels and a.wav has 2: --channels 2",
            "baton join a.wav six.wav out.wav",
        ),
        (
            1,
            "short.wav is shorter than the crossfade",
            "baton join a.wav short.wav out.wav --crossfade 1",
        ),
        (
            1,
            "stdin is shorter",
            "baton render short.wav - | baton join - a.wav out.wav --crossfade 1",
        ),
        (
            1,
            "0 to 60 s",
            "baton join a.wav a.wav out.wav --crossfade 61",
        ),
        (
            1,
            "is the input itself",
            "baton join a.wav short.wav ./short.wav --force",
        ),
        (1, "it exists", "baton join a.wav short.wav"),
        (2, "only one", "baton join - - out.wav"),
        (2, "name the output", "baton join a.wav"),
    ] {
        studio.says(status, message, script);
    }
    assert!((studio.files(), studio.read("short.wav")) == before);
    studio.run("baton join a.wav six.wav out.wav --channels 2");
}

#[test]
fn thousands_of_inputs_need_few_descriptors() {
    let studio = Studio::new();
    for index in 0..3000 {
        studio.write_floats(
            &format!("{index:04}.wav"),
            8000,
            1,
            &[f64::from(index) / 4096.0],
        );
    }
    studio.run("ulimit -n 20; baton join ????.wav out.wav");
    assert!(studio.samples("out.wav") == Vec::from_iter((0..3000).map(|n| f64::from(n) / 4096.0)));
}

#[test]
fn damage_is_reported_under_its_inputs_name() {
    let studio = Studio::new();
    studio.write_floats("a.wav", 8000, 1, &noise(8000, 0.5));
    studio.says(
        0,
        "cut.wav: ",
        "head -c 9000 a.wav > cut.wav; baton join a.wav cut.wav a.wav out.wav",
    );
}
