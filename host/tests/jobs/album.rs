//! `--album`.

use crate::measure::{assert_near, loudness, rms_db, talk};
use crate::studio::Studio;

fn studio() -> Studio {
    let studio = Studio::new();
    studio.run("mkdir in");
    for (name, seconds, peak) in [("a", 4.0, 0.4), ("b", 3.0, 0.2), ("c", 5.0, 0.02)] {
        studio.write_floats(
            &format!("in/{name}.wav"),
            48_000,
            1,
            &talk(48_000, seconds, peak),
        );
    }
    studio
}

fn gains(studio: &Studio, folder: &str) -> [f64; 3] {
    let level = |folder, name| rms_db(&studio.samples(&format!("{folder}/{name}.wav")));
    ["a", "b", "c"].map(|name| level(folder, name) - level("in", name))
}

fn as_one(studio: &Studio, folder: &str) -> crate::measure::Loudness {
    studio.run(&format!("sox -V1 {folder}/*.wav {folder}.wav"));
    loudness(studio, &format!("{folder}.wav"))
}

#[test]
fn every_track_gets_the_gain_of_the_whole() {
    let studio = studio();
    studio.run("baton render in --out-dir loud --album --normalize -20LUFS -q");
    let [a, b, c] = gains(&studio, "loud");
    assert!((a - b).abs() < 1e-4 && (a - c).abs() < 1e-4);
    assert_near(as_one(&studio, "loud").lufs, -20.0, 0.25);

    studio.run("baton render in --out-dir peak --album --normalize -2dB -q");
    let peak = studio.samples("in/a.wav").into_iter().fold(0.0, f64::max);
    for gain in gains(&studio, "peak") {
        assert_near(gain, -2.0 - 20.0 * peak.log10(), 1e-4);
    }
}

#[test]
fn the_ceiling_holds_and_only_loud_tracks_are_limited() {
    let studio = studio();
    let script = "baton render in --album --normalize -17LUFS --true-peak -2dB -q --out-dir";
    studio.run(&format!(
        "{script} out --report out/report.json; {script} alone -j 1; cmp out/a.wav alone/a.wav"
    ));
    let whole = as_one(&studio, "out");
    assert_near(whole.lufs, -17.0, 0.25);
    assert!(whole.true_peak_db <= -2.0);
    let report: serde_json::Value =
        serde_json::from_slice(&studio.read("out/report.json")).unwrap();
    let [loud, _, soft] = [0, 1, 2].map(|index| &report["rendered"][index]["normalize"]);
    assert_eq!(loud["gain_db"], soft["gain_db"]);
    assert_near(
        gains(&studio, "out")[2],
        soft["gain_db"].as_f64().unwrap(),
        0.002,
    );
    assert!(loud["max_reduction_db"].as_f64().unwrap() > 1.0 && soft["max_reduction_db"] == 0.0);
}

#[test]
fn no_track_is_written_if_one_fails() {
    let studio = studio();
    let script = "baton render in --out-dir out --album --normalize -20LUFS";
    studio.says(1, "no track is written", &format!("{script} absent.wav"));
    studio.write("in/d.wav", "not audio");
    studio.says(1, "rendered 0 of 4 files", script);
    studio.run("rm in/d.wav");
    studio.write("out/b.wav", "precious");
    studio.says(1, "it exists", script);
    assert_eq!(
        studio.files(),
        ["in/a.wav", "in/b.wav", "in/c.wav", "out/b.wav"]
    );
}

#[test]
fn a_large_album_needs_few_descriptors() {
    let studio = Studio::new();
    studio.write_floats("one.wav", 8000, 1, &talk(8000, 0.5, 0.1));
    studio.run(
        "mkdir in; for n in {1..100}; do cp one.wav in/$n.wav; done
         ulimit -n 20; baton render in --out-dir out --album --normalize -20LUFS -q -j 2",
    );
    assert!(studio.read("out/1.wav") == studio.read("out/100.wav"));
    assert_near(
        studio.info("out/1.wav")["loudness_lufs"].as_f64().unwrap(),
        -20.0,
        0.05,
    );
}
