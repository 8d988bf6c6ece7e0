//! `baton info`: tracks, RMS and DC.

use serde_json::{Value, json};

use crate::studio::{Studio, sine};

#[test]
fn rms_is_of_all_channels_and_dc_is_that_of_the_worst() {
    let studio = Studio::new();
    let frames = sine(100.0, 8000, 8000).into_iter();
    let samples = Vec::from_iter(frames.flat_map(|x| [x + 0.01, -0.25]));
    studio.write_floats("in.wav", 8000, 2, &samples);
    let info = studio.info("in.wav");
    let power: f64 = (0.125 + 0.01 * 0.01 + 0.25 * 0.25) / 2.0;
    assert!((info["rms_dbfs"].as_f64().unwrap() - 10.0 * power.log10()).abs() < 0.001);
    assert_eq!(info["dc_offset"], -0.25);
    let text = studio.text("baton info in.wav");
    assert!(text.contains("rms        -10.28 dBFS\ndc offset  -0.250000\n"));
    assert!(!text.contains("track"), "{text}");

    for silence in [&[][..], &[0.0; 100]] {
        studio.write_floats("in.wav", 8000, 1, silence);
        let info = studio.info("in.wav");
        assert!(info["rms_dbfs"].is_null() && info["dc_offset"] == 0.0);
    }
}

#[test]
fn tracks_are_listed_and_any_can_be_measured() {
    let studio = Studio::new();
    studio.run(
        "sox -n -r 48000 -c 2 -b 16 a.wav synth 0.3 sine 440 gain -6; sox -n -r 16000 -b 16 b.wav synth 0.3 sine 440 gain -20
         for name in in.mkv in.mov in.nut; do
             ff -f lavfi -i testsrc=s=16x16:d=0.3:r=10 -i a.wav -i b.wav -map 0 -map 1 -map 2 -c:v mpeg4 -c:a pcm_s16le \\
                -metadata:s:a:1 language=fra -metadata:s:a:1 title=$'\\e[2Jdub' -disposition:a:0 0 -disposition:a:1 default $name
         done",
    );
    for name in ["in.mkv", "in.mov", "in.nut"] {
        let info = studio.info(name);
        let keys = ["kind", "number", "codec", "rate", "channels", "measured"];
        let tracks = info["tracks"].as_array().unwrap().iter();
        let tracks = Value::from_iter(tracks.map(|it| json!(keys.map(|key| &it[key]))));
        let expected = json!([
            ["video", null, "MPEG-4", null, null, false],
            ["audio", 1, "PCM", 48_000, 2, false],
            ["audio", 2, "PCM", 16_000, 1, true],
        ]);
        assert_eq!(tracks, expected, "{name}");
        assert_eq!(info["tracks"][2]["language"], "fra", "{name}");

        let text = studio.text(&format!("baton info {name} --track 1"));
        for line in [
            "rate       48000 Hz\n",
            "video      MPEG-4\n",
            "track      1: PCM, 48000 Hz, 2 channels (measured)\n",
            "track      2: PCM, 16000 Hz, 1 channel, fra",
        ] {
            assert!(text.contains(line) && !text.contains('\x1b'), "{text}");
        }
        let message = "it has no audio track 3, only 1 to 2";
        studio.says(1, message, &format!("baton info {name} --track 3"));
    }
    studio.says(2, "--track", "baton info in.mkv --track 0");
}
