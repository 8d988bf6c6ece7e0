//! Other people's plug-ins as stages: Debian's, and one that checks its host.

use std::f64::consts::TAU;

use crate::studio::{Studio, doubles, largest_difference, noise};

const SWH: &str = "http://plugin.org.uk/swh-plugins";
const FRAMES: usize = 48_000;

/// With stereo noise in `in.wav`, and the strict plug-in in `clap`.
fn studio() -> (Studio, Vec<f64>) {
    let (studio, input) = (Studio::new(), noise(2 * FRAMES, 0.25));
    studio.write_floats("in.wav", 48_000, 2, &input);
    studio.write("strict.c", include_str!("strict_plugin.c"));
    studio.run("mkdir clap; cc -shared -fPIC strict.c -lm -o clap/strict.clap");
    let input = studio.samples("in.wav");
    (studio, input)
}

fn render(studio: &Studio, rack: &str, flags: &str) -> Vec<f64> {
    doubles(&studio.run(&format!(
        "CLAP_PATH=clap baton render in.wav - --type raw --format f64 -e '{rack}' {flags} 2>log || cat log >&2"
    )))
}

fn refuses(studio: &Studio, status: i32, rack: &str, message: &str) {
    let script = format!("CLAP_PATH=clap baton render in.wav out.wav -e '{rack}'");
    studio.says(status, message, &script);
    assert!(!studio.path("out.wav").exists(), "{rack}");
}

#[test]
fn lv2_plug_ins_give_what_lv2apply_does() {
    let studio = Studio::new();
    for (channels, name, values, latency) in [
        (1, "amp", &[("gain", -6.5)][..], 0),
        (1, "valve", &[("q_p", 0.4), ("dist_p", 0.7)], 0),
        (1, "lowpass_iir", &[("cutoff", 900.0), ("stages", 2.0)], 0),
        (1, "gverb", &[("revtime", 2.0)], 0),
        (2, "sc4", &[("threshold", -25.0), ("ratio", 6.0)], 0),
        (2, "fastLookaheadLimiter", &[("limit", -18.0)], 240),
    ] {
        studio.write_floats(
            "in.wav",
            48_000,
            channels,
            &noise(usize::from(channels) * 9600, 0.5),
        );
        let list = |write: fn(&(&str, f64)) -> String| String::from_iter(values.iter().map(write));
        let controls = list(|(name, value)| format!(" -c {name} {value}"));
        studio.run(&format!(
            "lv2apply -i in.wav -o theirs.wav{controls} {SWH}/{name}"
        ));
        let rack = format!(
            "plugin \"{SWH}/{name}\"{}",
            list(|(name, value)| format!(" {name}={value}"))
        );
        // `lv2apply` runs a frame at a time, and leaves the latency in.
        let (ours, theirs) = (
            render(&studio, &rack, "--tail none --block 1"),
            studio.samples("theirs.wav"),
        );
        let late = latency * usize::from(channels);
        assert!(
            largest_difference(&theirs[..9600], &studio.samples("in.wav")[..9600]) > 0.01,
            "{name}"
        );
        assert!(
            largest_difference(&ours[..ours.len() - late], &theirs[late..]) < 1e-7,
            "{name}"
        );
    }
}

#[test]
fn a_clap_plug_in_sounds_as_its_lv2_build_does() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &noise(9600, 0.5));
    let ours = render(&studio, "plugin com.zamaudio.ZamAutoSat", "--tail none");
    let lv2 = render(&studio, "plugin urn:zamaudio:ZamAutoSat", "--tail none");
    assert!(largest_difference(&ours, &studio.samples("in.wav")) > 0.01);
    assert!(largest_difference(&ours, &lv2) < 1e-7);
}

#[test]
fn every_plug_in_of_zam_and_swh_renders_or_says_why_not() {
    let studio = Studio::new();
    // Others may be installed, and reading them all is slow.
    studio.run("mkdir lv2; ln -s /usr/lib/lv2/*-swh.lv2 lv2");
    let listed = studio.run("LV2_PATH=lv2 baton plugins --json");
    let listed: Vec<serde_json::Value> = serde_json::from_slice(&listed).unwrap();
    let ids = listed.iter().map(|plugin| plugin["id"].as_str().unwrap());
    let mut rendered = 0;
    for id in ids.filter(|id| id.starts_with(SWH) || id.starts_with("com.zamaudio")) {
        let script = format!(
            "LV2_PATH=lv2 baton render pink - --type raw --duration 50ms --channels 1 --tail none -e 'plugin \"{id}\"'"
        );
        let output = studio.command(&script).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let has_reason =
            said.contains("channel(s), and the audio") || said.contains("cannot start");
        assert!(output.status.success() || has_reason, "{id}: {said}");
        rendered += usize::from(!output.stdout.is_empty());
    }
    assert!(rendered > 100, "{rendered}");
}

#[test]
fn a_mono_plug_in_runs_on_each_channel_in_step_and_prints_nothing_into_the_audio() {
    let (studio, input) = studio();
    let halved = Vec::from_iter(input.iter().map(|sample| sample / 2.0));
    let ours = render(
        &studio,
        "plugin \"test.strict\" gain_wet=-6.0206dB delay=100",
        "",
    );
    assert!(largest_difference(&ours, &halved) < 1e-7);
    assert!(
        String::from_utf8(studio.read("log"))
            .unwrap()
            .contains("chatter")
    );
    let null = render(
        &studio,
        "parallel { plugin test.strict delay=77; polarity }",
        "",
    );
    assert_eq!(largest_difference(&null, &vec![0.0; input.len()]), 0.0);
}

#[test]
fn automation_reaches_a_plug_in_alike_at_any_block_size() {
    let (studio, input) = studio();
    let rack = "plugin test.strict gain_wet=lfo(-12..0 rate=2)";
    let ours = render(&studio, rack, "--block 1000");
    assert_eq!(ours, render(&studio, rack, "--block 7"));
    let gain = |frame: usize| -6.0 + 6.0 * (TAU * 2.0 * frame as f64 / 48e3).sin();
    let exact =
        (input.iter().enumerate()).map(|(at, sample)| sample * 10_f64.powf(gain(at / 2) / 20.0));
    // Half of a 32-frame step, at the steepest.
    assert!(largest_difference(&ours, &Vec::from_iter(exact)) < 0.25 * 0.003);
    // The plug-in aborts if a stepped parameter gets a fraction.
    render(
        &studio,
        "plugin test.strict mode=lfo(4..5 rate=9)",
        "--tail none",
    );
}

#[test]
fn a_render_on_two_cores_leaves_no_trace_of_its_trial_in_a_plug_in() {
    let studio = Studio::new();
    studio.run("baton render pink in.wav --duration 60s --channels 1");
    let rack = format!(
        "repeat 8 {{ plugin {SWH}/allpass_n max_delay=1 delay_time=0.2 decay_time=2; reverb }}"
    );
    let [one, two] =
        ["1", "2"].map(|jobs| render(&studio, &rack, &format!("--tail none --jobs {jobs}")));
    assert!(one == two);
}

#[test]
fn a_key_feeds_the_side_chain_and_a_callback_comes_on_the_main_thread() {
    let (studio, input) = studio();
    let keyed = render(
        &studio,
        "dry: tap; gain -40; plugin test.strict mode=5 key=dry",
        "",
    );
    assert_eq!(keyed, input);
    let called = render(&studio, "plugin test.strict mode=6", "--tail none");
    assert_eq!(called.last(), Some(&1.0));
}

#[test]
fn a_plug_in_that_fails_leaves_no_output() {
    let (studio, _) = studio();
    let files = studio.files();
    refuses(
        &studio,
        1,
        "bad: plugin test.strict mode=1",
        "(bad) produced NaN",
    );
    refuses(&studio, 1, "plugin test.strict mode=3", "reported an error");
    refuses(
        &studio,
        1,
        "plugin test.strict delay=ramp(0s: 9, 1s: 0)",
        "latency changed",
    );
    let crash =
        "CLAP_PATH=clap baton render in.wav out.wav -e 'plugin test.strict mode=2' || exit $?";
    studio.says(128 + 11, "most likely in a plug-in", crash);
    studio.says(
        2,
        "cannot start",
        "CLAP_PATH=clap baton check --rate 8k -e 'plugin test.strict'",
    );
    assert_eq!(studio.files(), files);
}

#[test]
fn a_mistake_is_answered_with_the_range_the_name_or_the_fix() {
    let (studio, _) = studio();
    for (rack, message) in [
        ("plugin test.strict gain_wet=20dB", "from -60dB to 12dB"),
        ("plugin test.strict mode=1.5", "a whole number from 0 to 6"),
        ("plugin test.strict gian_wet=0", "did you mean `gain_wet`?"),
        ("plugin test.strikt", "did you mean `\"test.strict\"`?"),
        (
            "repeat 1001 { plugin test.strict }",
            "at most 1000 plug-ins",
        ),
        ("plugin gain=3", "the id comes first"),
        ("plugin clap/strict.clap", "never by path"),
        (
            "plugin \"file:///usr/lib/lv2/amp-swh.lv2/plugin-linux.so\"",
            "never by path",
        ),
        (
            &format!("plugin {SWH}/gverb"),
            "takes 1 channel(s), and the audio here has 2",
        ),
        (&format!("plugin {SWH}/sinCos"), "it has no audio input"),
    ] {
        refuses(&studio, 2, rack, message);
    }
}

#[test]
fn a_file_that_crashes_hangs_or_is_nonsense_hides_no_other() {
    let (studio, _) = studio();
    studio.run(
        "for way in CRASH HANG; do cc -shared -fPIC -D$way strict.c -lm -o clap/$way.clap; done",
    );
    studio.write("clap/text.clap", "not a library");
    studio.write("lv2/bad.lv2/manifest.ttl", "<urn:a> a ;;; .");
    studio.write(
        "lv2/needy plug-in.lv2/manifest.ttl",
        "@prefix : <http://lv2plug.in/ns/lv2core#> . <urn:needy> a :Plugin; :binary <a.so>; :requiredFeature <urn:moon> .",
    );
    studio.run("ln -s /usr/lib/lv2/amp-swh.lv2 'lv2/é #1.lv2'");
    let paths = "export CLAP_PATH=clap LV2_PATH=lv2;";
    let said = studio.says(
        0,
        "CRASH.clap is left out: it crashed",
        &format!("{paths} baton plugins >list"),
    );
    for part in [
        "HANG.clap is left out: it did not load in 10 s",
        "text.clap",
        "bad.lv2/manifest.ttl",
    ] {
        assert!(said.contains(part), "{said}");
    }
    let list = String::from_utf8(studio.read("list")).unwrap();
    assert!(
        list.contains("test.strict") && list.contains("/amp ") && !list.contains(['\x1b', 'é']),
        "{list}"
    );
    studio.says(
        2,
        "it needs <urn:moon>",
        &format!("{paths} baton plugins urn:needy"),
    );
    studio.run(&format!("{paths} baton check -e 'plugin {SWH}/amp'"));
}

#[test]
fn check_and_stress_say_that_a_plug_in_is_outside_their_promise() {
    let studio = Studio::new();
    for command in ["check", "stress --duration 50ms"] {
        for (rack, is_foreign) in [
            ("plugin com.zamaudio.ZamComp sidechain=on", true),
            ("gain", false),
        ] {
            let text = studio.text(&format!("baton {command} -e '{rack}'"));
            assert_eq!(text.contains("more than 4 KB"), is_foreign, "{text}");
            let json = studio.run(&format!("baton {command} -e '{rack}' --json"));
            let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
            assert_eq!(json["foreign_code"], is_foreign);
            assert!(json["allocations"].as_u64().is_none_or(|count| count == 0));
        }
    }
}
