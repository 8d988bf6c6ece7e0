//! A key file stays in step with the input's file.

use crate::studio::Studio;

#[test]
fn a_key_file_is_heard_from_where_the_excerpt_starts() {
    let studio = Studio::new();
    let key: Vec<_> = (0..36_000)
        .map(|frame| if frame < 24_000 { 0.0 } else { 0.5 })
        .collect();
    studio.write_floats("key.wav", 48_000, 1, &key);
    studio.write_floats("in.wav", 48_000, 1, &vec![0.01; 48_000]);
    let duck = "compressor -30 ratio=10 attack=0 keyfile=key.wav";
    for (rack, rate) in [
        (duck.to_owned(), 48_000),
        (duck.to_owned(), 96_000),
        (format!("limiter; pitch 0 mix=0%; {duck}"), 48_000),
        (
            format!("limiter; oversample 4 {{ limiter; {duck} }}"),
            48_000,
        ),
    ] {
        studio.run(&format!(
            "baton render in.wav out.wav --force --start 0.3 --rate {rate} -e '{rack}'"
        ));
        let output = studio.samples("out.wav");
        let ducked = 100 + output[100..].iter().position(|&x| x < 0.005).unwrap();
        // A resampled key rings a little ahead of its step.
        let slack = if rack == duck && rate == 48_000 {
            0
        } else {
            16
        };
        assert!(
            ducked.abs_diff(rate / 5) <= slack,
            "{rack} at {rate}: {ducked}"
        );
    }
    studio.run(&format!(
        "baton render in.wav out.wav --force --start 0.8 -e '{duck}'"
    ));
    assert!(studio.samples("out.wav").iter().all(|&x| x > 0.0099));
}

#[cfg(all(feature = "live", target_os = "linux"))]
#[test]
fn play_starts_a_key_file_where_it_starts_the_input() {
    let studio = Studio::new();
    studio.write_floats(
        "key.wav",
        48_000,
        1,
        &[[0.0; 24_000], [0.5; 24_000]].concat(),
    );
    studio.write_floats("in.wav", 48_000, 2, &vec![0.01; 2 * 28_800]);
    let play =
        "baton play in.wav --start 0.4 --host alsa --output null --rate 48k --record out.wav";
    studio.says(
        0,
        "",
        &format!("{play} -e 'compressor -30 ratio=10 attack=0 keyfile=key.wav'"),
    );
    let unducked = studio.samples("out.wav").iter().rposition(|&x| x > 0.005);
    assert_eq!(unducked, Some(2 * 4800 - 1));
}
