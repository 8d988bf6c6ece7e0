//! The plug-in in two small hosts, one for each standard. Every test runs in both.

mod clap;
mod host;
mod vst3;

use std::f32::consts::TAU;

use baton_conformance::{Audio, CountingAllocator, Noise, error_db, music, noise};
use baton_effects::Options;
use baton_engine::Format;
use baton_language::RackFile;

use host::{Host, Playing, Track, folder, save};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

macro_rules! in_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn clap() {
                super::$test::<crate::clap::Clap>();
            }

            #[test]
            fn vst3() {
                super::$test::<crate::vst3::Vst3>();
            }
        }
    )*};
}

in_both! {
    a_rack_gives_its_own_samples_at_any_block_size_and_rate,
    knobs_and_labelled_stages_are_the_parameters_with_fixed_ids,
    automation_acts_at_its_own_frame,
    latency_and_tail_are_reported,
    a_bounce_is_the_same_wherever_playback_began,
    note_values_keep_to_the_beat_through_a_change_of_tempo,
    mono_stereo_and_the_side_chain_are_routed,
    a_save_reloads_the_rack_and_keeps_the_hosts_values,
    a_storm_of_saves_and_automation_ends_where_it_should,
    a_broken_rack_is_silent_says_why_and_loses_no_values,
    a_project_opens_with_its_values_after_an_edit,
    mangled_state_is_refused_or_fitted,
}

/// What the rack gives outside any host.
fn rendered(text: &str, rate: u32, input: &Audio) -> Audio {
    let format = Format::new(rate, input.len());
    let built = RackFile::parse(text)
        .unwrap()
        .build(format, &Options::default());
    let mut rack = built.unwrap().rack;
    let mut output = vec![vec![0.0; input[0].len()]; rack.output_format().channels];
    rack.process(input, &mut output);
    output
}

fn part(audio: &Audio, from: usize, to: usize) -> Audio {
    audio.iter().map(|it| it[from..to].to_vec()).collect()
}

fn ones(frames: usize) -> Audio {
    vec![vec![1.0; frames]; 2]
}

#[track_caller]
fn assert_alike(ours: &Audio, theirs: &Audio, db: f64) {
    assert!(theirs.iter().flatten().any(|sample| sample.abs() > 1e-3));
    let error = error_db(ours, theirs);
    assert!(error < db, "{error} dB");
}

fn a_rack_gives_its_own_samples_at_any_block_size_and_rate<H: Host>() {
    let text = |freq: &str, drive: &str| {
        format!(
            "knob drive={drive}; hp: highpass {freq}; saturate $drive(0dB..24dB); compressor -20dB; chorus; reverb; limiter"
        )
    };
    let (mut track, input) = (Track::<H>::new(&text("80Hz", "30%")), noise(2, 12_000));
    for (rate, block) in [(48_000, 512), (44_100, 1), (96_000, 8192), (22_050, 37)] {
        track.activate(rate, block);
        assert_alike(
            &track.play(&input),
            &rendered(&text("80Hz", "30%"), rate, &input),
            -120.0,
        );
    }
    track.activate(48_000, 256);
    track.set(0, "hp.freq", "1.25kHz");
    track.set(0, "drive", "72.5");
    assert_alike(
        &track.play(&input),
        &rendered(&text("1250Hz", "72.5%"), 48_000, &input),
        -120.0,
    );
    // The values stay, and the audio goes.
    track.host.reset();
    assert_alike(
        &track.play(&input),
        &rendered(&text("1250Hz", "72.5%"), 48_000, &input),
        -120.0,
    );
}

fn knobs_and_labelled_stages_are_the_parameters_with_fixed_ids<H: Host>() {
    let mut track = Track::<H>::new(
        "bpm 90; knob Wet=20%; knob size=50%; HP: highpass 80Hz q=lfo(1..2 rate=1/4); gain 0; \
         repeat 2 { echo: delay 3s feedback=$wet mix=$wet }; reverb size=$size",
    );
    let parameters = track.host.parameters();
    let names = Vec::from_iter(parameters.iter().map(|(name, _)| name.as_str()));
    assert_eq!(names[..4], ["Wet", "HP.freq", "HP.bypass", "echo.time"]);
    assert!(!names.contains(&"echo.mix") && names.ends_with(&["echo.bypass", "Rack status"]));
    // Projects hold these. They are FNV-1a, worked out elsewhere.
    assert_eq!(
        [parameters[0].1, parameters[1].1],
        [0x21d9_d8e7, 0x7741_4be3]
    );
    for (name, text) in [
        ("Wet", "20%"),
        ("HP.freq", "80Hz"),
        ("HP.bypass", "off"),
        ("Rack status", "ok"),
    ] {
        assert_eq!(track.shown(name), text);
    }
}

fn automation_acts_at_its_own_frame<H: Host>() {
    let mut track = Track::<H>::new("a: gain 0; b: gain -6");
    let mut outputs = [4096, 100].map(|block| {
        track.activate(48_000, block);
        track.set(0, "a.db", "0");
        track.set(0, "b.bypass", "off");
        track.set(1001, "a.db", "-20");
        track.set(3003, "b.bypass", "on");
        track.set(3500, "a.db", "-40dB");
        track.play(&ones(8192))
    });
    let mut rack = RackFile::parse("gain 0; gain -6")
        .unwrap()
        .build(Format::new(48_000, 2), &Options::default())
        .unwrap()
        .rack;
    let mut wanted = vec![Vec::new(); 2];
    for (step, frames) in [1001, 2002, 497, 4692].into_iter().enumerate() {
        match step {
            1 => rack.set(0, 0, -20.0),
            2 => rack.bypass(1, true),
            3 => rack.set(0, 0, -40.0),
            _ => {}
        }
        let mut piece = ones(frames);
        rack.process(&ones(frames), &mut piece);
        wanted
            .iter_mut()
            .zip(piece)
            .for_each(|(all, piece)| all.extend(piece));
    }
    for output in &mut outputs {
        assert_alike(output, &wanted, -120.0);
        assert!(output[0][1001] == output[0][0] && output[0][1005] < output[0][0]);
        assert!((output[0][8191] - 0.01).abs() < 1e-7);
    }
}

fn latency_and_tail_are_reported<H: Host>() {
    let mut track = Track::<H>::new("limiter; echo: delay 100ms feedback=0% mix=100%");
    for rate in [48_000, 96_000] {
        track.activate(rate, 512);
        let mut impulse = vec![vec![0.0; 30_000]; 2];
        impulse[0][0] = 0.1;
        let heard = track.play(&impulse)[0]
            .iter()
            .position(|&it| it > 0.09)
            .unwrap() as u32;
        assert_eq!(track.host.latency() + rate / 10, heard);
        assert!((heard..heard + rate / 3).contains(&track.host.tail()));
    }
    track.set(0, "echo.feedback", "90");
    track.play(&ones(10));
    assert!(track.host.tail() > 96_000 * 10);
    track.save("gain");
    track.play_until(|track, _| track.host.latency() == 0);
}

fn a_bounce_is_the_same_wherever_playback_began<H: Host>() {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 48_000,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let path = folder().join(format!("{}.wav", H::NAME));
    let mut writer = hound::WavWriter::create(&path, spec).unwrap();
    (0..40_000).for_each(|n| {
        writer
            .write_sample(0.3 * (n as f32 / 90.0).sin() * (TAU * n as f32 / 9e3).sin())
            .unwrap()
    });
    writer.finalize().unwrap();
    let (path, input, start) = (path.display(), noise(2, 72_000), 23_457);
    for (stages, db) in [
        (
            "tremolo rate=1/8t; chorus; flanger; phaser; oversample 2 { vibrato }",
            -100.0,
        ),
        (
            "lowpass lfo(300..3k rate=1/4); gain lfo(-9..0 rate=1.3Hz); pan ramp(0: -50%, 2beats: 50%, 3beats: 0%)",
            -100.0,
        ),
        (
            "delay 1/16 feedback=5%; gain ramp(1s: 0, 1.4s: -20); reverb decay=0.2s",
            -90.0,
        ),
        (
            &format!("add '{path}' at=0.1s loop {{ tremolo 3Hz }}"),
            -100.0,
        ),
        (
            &format!(
                "compressor -30dB release=20ms keyfile='{path}'; gain ramp(0.8s: -200, 0.8s: 0)"
            ),
            -80.0,
        ),
    ] {
        let mut track = Track::<H>::new(&format!("bpm 120; {stages}"));
        let wanted = rendered(&format!("bpm 143; {stages}"), 48_000, &input);
        track.activate(48_000, 480);
        track.playing = Some(Playing::at(0, 143.0));
        assert_alike(&track.play(&input), &wanted, -110.0);
        // Neither a reset nor a fresh start is needed.
        track.playing = Some(Playing::at(start, 143.0));
        let late = track.play(&part(&input, start, 72_000));
        assert_alike(
            &part(&late, 48_000 - start, 72_000 - start),
            &part(&wanted, 48_000, 72_000),
            db,
        );
    }
}

fn note_values_keep_to_the_beat_through_a_change_of_tempo<H: Host>() {
    let stages = "tremolo rate=1/4; gain lfo(-6..0 rate=1/2)";
    let mut track = Track::<H>::new(&format!("bpm 100; {stages}"));
    track.activate(48_000, 500);
    track.playing = Some(Playing::at(0, 120.0));
    track.play(&ones(36_000));
    track.playing.as_mut().unwrap().bpm = 60.0;
    // A beat and a half in, which at the new tempo is a second and a half.
    let wanted = rendered(&format!("bpm 60; {stages}"), 48_000, &ones(120_000));
    assert_alike(
        &track.play(&ones(48_000)),
        &part(&wanted, 72_000, 120_000),
        -100.0,
    );

    // A whole note at 40 is three times what the written tempo would reserve.
    let mut track = Track::<H>::new("bpm 120; delay 1/1 feedback=0% mix=100%");
    track.activate(8000, 500);
    track.playing = Some(Playing::at(0, 40.0));
    assert_eq!(
        track.play(&ones(50_000))[0].iter().position(|&it| it > 0.5),
        Some(48_000)
    );
}

fn mono_stereo_and_the_side_chain_are_routed<H: Host>() {
    let (input, key) = (noise(2, 4800), music(2, 4800));
    let mono = vec![input[0].clone()];
    let mut track = Track::<H>::new("pan 40%");
    let panned = rendered("pan 40%", 48_000, &mono);
    track.lay_out(1, 2);
    assert_alike(&track.play(&mono), &panned, -120.0);
    track.lay_out(1, 1);
    assert_alike(
        &track.play(&mono),
        &rendered("pan 40%; matrix mono", 48_000, &mono),
        -120.0,
    );

    let ducker = "compressor -30dB ratio=8 key=sidechain";
    let mut track = Track::<H>::new(&format!("sidechain: tap; {ducker}"));
    track.activate(48_000, 256);
    assert_alike(&track.play(&input), &input, -120.0);
    track.key = Some(key.clone());
    track.activate(48_000, 256);
    let both = [input.clone(), key].concat();
    let wanted = rendered(
        &format!("channels 3,4 {{ sidechain: tap }}; matrix from=1,2; {ducker}"),
        48_000,
        &both,
    );
    assert!(error_db(&wanted, &input) > -10.0);
    assert_alike(&track.play(&input), &wanted, -120.0);
}

fn a_save_reloads_the_rack_and_keeps_the_hosts_values<H: Host>() {
    let mut track = Track::<H>::new("a: gain 0; b: gain 0");
    let reach = |track: &mut Track<H>, db: f32| {
        track.play_until(|_, level| (20.0 * level.log10() - db).abs() < 1e-3)
    };
    track.activate(48_000, 256);
    track.set(0, "a.db", "-20");
    reach(&mut track, -20.0);
    track.save("gain -3; b: gain -1; chain { a: gain 0 }");
    // The host's value never lapses on the way.
    assert!(reach(&mut track, -24.0) < 0.1001);
    track.set(0, "a.db", "-10");
    reach(&mut track, -14.0);
    track.save("knob k=-2dB; gain $k; a: gain 0");
    track.play_until(|track, _| track.host.parameters()[0].0 == "k");
    track.set(0, "k", "-5");
    reach(&mut track, -15.0);
    track.save("knob k=-2dB; gain $k; a: gain -30");
    reach(&mut track, -35.0);
    assert_eq!(track.shown("a.db"), "-30dB");
    for (text, status) in [
        ("gain\ngian", "line 2: there is no effect"),
        ("matrix quad", "gives 4 channels"),
    ] {
        track.save(text);
        track.play_until(|track, _| track.shown("Rack status").contains(status));
        reach(&mut track, -35.0);
    }
    std::fs::remove_file(&track.path).unwrap();
    track.play_until(|track, _| track.shown("Rack status").contains("cannot"));
    track.save("gain -1");
    reach(&mut track, -1.0);
    assert_eq!(track.shown("Rack status"), "ok");
}

fn a_storm_of_saves_and_automation_ends_where_it_should<H: Host>() {
    let (mut track, mut luck) = (Track::<H>::new("a: gain 0"), Noise::new(3));
    let others = [
        "gain -1",
        "notch 9k",
        "chain { gain -2; delay 3ms }",
        "limiter",
        "x: tremolo",
        "oops",
    ];
    track.activate(48_000, 128);
    // Twelve saves with no audio are more than may wait.
    for save in 0..24 {
        let mut stages =
            Vec::from_iter((0..luck.below(4)).map(|_| others[luck.below(others.len())]));
        stages.insert(luck.below(stages.len() + 1), "a: gain 0");
        track.save(&stages.join("\n"));
        for _ in 0..14 {
            std::thread::sleep(std::time::Duration::from_millis(5));
            if save < 12 {
                track.set(
                    luck.below(128),
                    "a.db",
                    &format!("{}", -20 - luck.below(20) as i32),
                );
                assert!(track.play(&ones(128))[0].iter().all(|it| it.abs() < 1.01));
            }
        }
    }
    track.set(0, "a.db", "-20");
    track.save("gain -6.0206; a: gain 0");
    track.play_until(|_, level| (level - 0.05).abs() < 1e-6);
}

const PROJECT: &[u8] = br#"{"values":{"a.bypass":"0","a.db":"-20dB","b.bypass":"1","gone.time":"300ms","k":"50%"},"version":1}"#;

fn a_broken_rack_is_silent_says_why_and_loses_no_values<H: Host>() {
    save("bad \u{1f3b8}.rack", "\0\0\u{1b}[31m");
    let mut track = Track::<H>::new("a: gian");
    assert!(track.host.load(PROJECT));
    track.activate(48_000, 256);
    assert_eq!(track.play(&ones(1000)), vec![vec![0.0; 1000]; 2]);
    assert!(track.shown("Rack status").contains("`gian`"));
    assert_eq!(track.host.save(), PROJECT);
    track.save("a: gain 0");
    track.play_until(|_, level| (level - 0.1).abs() < 1e-6);
    track.activate(4000, 256);
    assert_eq!(track.play(&ones(1000)), vec![vec![0.0; 1000]; 2]);
    assert!(track.shown("Rack status").contains("8000 to 768000 Hz"));
    track.set(0, "a.db", "-3");
    track.play(&ones(1));
    assert_eq!(track.shown("a.db"), "-3dB");
}

fn a_project_opens_with_its_values_after_an_edit<H: Host>() {
    let mut track =
        Track::<H>::new("knob k=3dB; new: gain -1; B: gain -40; chain { A: gain -7 }; gain $k");
    assert!(track.host.load(PROJECT));
    track.activate(48_000, 256);
    // `k` is no longer a percentage, so it is as the rack has it.
    assert_alike(
        &track.play(&ones(100)),
        &rendered("gain -18", 48_000, &ones(100)),
        -120.0,
    );
    track.set(0, "new.db", "-12.345");
    track.play(&ones(1));
    let saved = track.host.save();
    assert!(
        str::from_utf8(&saved)
            .unwrap()
            .contains(r#""gone.time":"300ms""#)
    );

    let mut other = Track::<H>::new("gone: delay 1ms; new: gain 0");
    other.activate(48_000, 256);
    other.play(&ones(1));
    assert!(other.host.load(&saved));
    assert_eq!(
        [other.shown("gone.time"), other.shown("new.db")],
        ["300ms", "-12.345dB"]
    );
    other.play_until(|_, level| level < 0.3);
    assert!(!other.host.load(br#"{"version":2,"values":{}}"#) && !other.host.load(b""));
    assert_eq!(other.shown("new.db"), "-12.345dB");
}

fn mangled_state_is_refused_or_fitted<H: Host>() {
    let (mut track, mut luck) = (
        Track::<H>::new("knob k=5%; a: gain -6; b: gain $k(-9..0)"),
        Noise::new(7),
    );
    track.activate(48_000, 64);
    let pieces = [
        "9e99", "-", "\"", "[", "{", "null", "1e999", "\\u0000", "NaN", ",", "9", "\u{feff}",
    ];
    let accepted = (0..300).filter(|_| {
        let (mut state, at) = (PROJECT.to_vec(), luck.below(PROJECT.len()));
        let end = (at + luck.below(4)).min(PROJECT.len());
        state.splice(at..end, pieces[luck.below(pieces.len())].bytes());
        let is_read = track.host.load(&state);
        assert!(
            track
                .play(&ones(64))
                .iter()
                .flatten()
                .all(|it| it.is_finite())
        );
        is_read
    });
    assert!((30..270).contains(&accepted.count()));
}
