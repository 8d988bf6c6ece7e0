//! `--fade-in` and `--fade-out`.

use crate::measure::{assert_near, loudness, talk};
use crate::studio::{Studio, largest_difference, noise};

#[test]
fn fades_are_soxs_half_sines_and_need_no_length() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 2, &noise(192_000, 0.5));
    studio.run(
        "sox -V1 in.wav sox.wav fade h 0.3 -0 1.5
         ff -i in.wav -c:a pcm_f32le -f wav - | baton render - - --fade-in 0.3 --fade-out 1.5 | cat > piped.wav",
    );
    let got = studio.by_baton("piped.wav");
    assert!(largest_difference(&got, &studio.samples("sox.wav")) < 2e-5);
    assert_eq!([got[0], got[got.len() - 1]], [0.0; 2]);
    assert!(got[30_000..46_000] == studio.samples("in.wav")[30_000..46_000]);
}

#[test]
fn the_fade_out_ends_with_the_tail() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 1, &[0.5; 8000]);
    studio.run("baton render in.wav out.wav -e 'delay 1s feedback=0% mix=100%' --fade-out 0.5");
    let got = studio.samples("out.wav");
    assert_eq!((got.len(), got[11_998], got[15_999]), (16_000, 0.5, 0.0));
    assert_near(got[13_999], 0.25, 1e-6);
}

#[test]
fn a_limiter_does_not_flatten_a_fade_and_the_loudness_holds() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &talk(48_000, 8.0, 0.3));
    studio.run("baton render in.wav out.wav --normalize -15LUFS --fade-out 4");
    let measured = loudness(&studio, "out.wav");
    assert_near(measured.lufs, -15.0, 0.1);
    assert!(
        (-1.5..=-1.0).contains(&measured.true_peak_db),
        "{measured:?}"
    );
    // Every syllable reaches the ceiling, so its peak shows the fade: half, at half way.
    let got = studio.samples("out.wav");
    let peak =
        |frames: std::ops::Range<usize>| got[frames].iter().fold(0f64, |peak, x| peak.max(x.abs()));
    assert_near(peak(288_000..300_000) / peak(96_000..108_000), 0.47, 0.04);
}

#[test]
fn a_peak_is_set_after_the_fade() {
    let studio = Studio::new();
    let falling = Vec::from_iter((0..8000).map(|n| f64::from(8000 - n) / 8000.0));
    studio.write_floats("in.wav", 8000, 1, &falling);
    studio.run("baton render in.wav out.wav --fade-in 0.5 --normalize -6dB");
    let peak = studio.samples("out.wav").into_iter().fold(0.0, f64::max);
    assert_near(20.0 * peak.log10(), -6.0, 1e-4);
    studio.says(
        0,
        "shorter than its fades",
        "baton render in.wav long.wav --fade-out 2",
    );
}
