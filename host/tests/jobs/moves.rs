//! Edits that only move samples, and the limits of every edit.

use crate::studio::{Studio, noise};

#[test]
fn moving_samples_is_exact_in_every_format() {
    let studio = Studio::new();
    for (format, bytes, channels) in [
        ("u8", 1, 1),
        ("s16", 2, 2),
        ("s24", 3, 2),
        ("s32", 4, 3),
        ("f32", 4, 1),
        ("f64", 8, 2),
    ] {
        let size = bytes * channels;
        let sample = |x: f64| match format {
            "f32" => (x as f32).to_le_bytes().to_vec(),
            "f64" => x.to_le_bytes().to_vec(),
            _ => ((x * 2e9) as i32).to_le_bytes()[4 - bytes..].to_vec(),
        };
        let sound: Vec<u8> = noise(40_000 * channels, 0.9)
            .into_iter()
            .flat_map(sample)
            .collect();
        let silence = |frames: usize| vec![if format == "u8" { 0x80 } else { 0 }; frames * size];
        let render = |input: &[u8], flags: &str| {
            studio.write("in.raw", input);
            studio.run(&format!(
                "baton render - - --raw {format},8k,{channels} --type raw {flags} < <(cat in.raw)"
            ))
        };
        let excerpt = &sound[100 * size..36_000 * size];
        let backwards: Vec<u8> = excerpt.chunks(size).rev().flatten().copied().collect();
        let got = render(
            &sound,
            "--start 100samples --end 4.5 --reverse --pad 7samples,1s",
        );
        assert!(
            got == [silence(7), backwards, silence(8000)].concat(),
            "{format}"
        );

        // 10 ms is left at each end, and the padding is what it was told to be.
        let got = render(
            &[silence(8000), sound.clone(), silence(4000)].concat(),
            "--trim-silence --pad 0.1,0.2",
        );
        assert!(
            got == [silence(880), sound, silence(1680)].concat(),
            "{format}"
        );
    }
}

#[test]
fn reversing_and_padding_agree_with_sox() {
    let studio = Studio::new();
    studio.run("sox -R -n -r 44100 -b 24 -c 2 in.flac synth 1.3 pinknoise; sox in.flac sox.wav reverse pad 0.25 0.5");
    studio.run("baton render in.flac out.wav --reverse --pad 250ms,0.5");
    assert!(studio.samples("out.wav") == studio.samples("sox.wav"));
}

#[test]
fn the_rack_hears_the_edited_input() {
    let studio = Studio::new();
    let mut click = vec![0.0; 8000];
    click[1000] = 0.5;
    studio.write_floats("in.wav", 8000, 1, &click);
    studio.run(
        "baton render in.wav out.wav --reverse --pad 1,0 -e 'delay 250ms feedback=0% mix=50%'",
    );
    let out = studio.samples("out.wav");
    let heard: Vec<_> = (0..out.len())
        .filter(|&frame| out[frame].abs() > 0.1)
        .collect();
    assert_eq!(heard, [14_999, 16_999]);
}

#[test]
fn long_audio_is_edited_in_little_memory() {
    let studio = Studio::new();
    // 77 MB go through each edit.
    studio.run(
        "sox -R -n -r 48k -c 2 -b 32 -e float in.wav synth 1 noise pad 0 1 repeat 99
         ulimit -d 40000
         cat in.wav | baton render - out.wav -j 1 --reverse --max-pause 0.5 --fade-out 2min",
    );
    assert_eq!(studio.info("out.wav")["seconds"], 150.0);
}

#[test]
fn a_value_out_of_range_is_refused_before_anything_is_written() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 1, &noise(800, 0.5));
    for (flags, message) in [
        ("--tempo 5", "from 0.25 to 4"),
        ("--tempo fast", "such as 1.25"),
        ("--speed 0", "from 0.1 to 10"),
        ("--pad 1", "BEFORE,AFTER"),
        ("--pad 25h,0", "86400 s"),
        ("--fade-out 1e30", "86400 s"),
        ("--max-pause 0", "20 ms or more"),
        ("--silence -40dB", "--trim-silence"),
        ("--end 1 --duration 1", "cannot be used with"),
        ("--start 2 --end 1", "after its start"),
        ("--album", "--normalize"),
    ] {
        studio.says(2, message, &format!("baton render in.wav out.wav {flags}"));
    }
    assert_eq!(studio.files(), ["in.wav"]);
}

#[test]
fn empty_input_survives_every_edit() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 2, &[]);
    studio.run("baton render in.wav out.wav --reverse --tempo 2 --speed 1.1 --channels 1 --pad 1,1 --fade-out 1");
    assert_eq!(studio.samples("out.wav"), [0.0; 16_000]);
}
