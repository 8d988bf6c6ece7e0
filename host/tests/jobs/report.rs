//! The summary and `--report`.

use serde_json::{Value as Json, json};

use crate::measure::{assert_near, loudness, talk};
use crate::studio::{Studio, sine};

/// Eight seconds loud and eight soft, twice.
fn studio() -> Studio {
    let studio = Studio::new();
    let passages = [0.5, 0.1, 0.5, 0.1].map(|peak| talk(16_000, 8.0, peak));
    studio.write_floats("in.wav", 16_000, 1, &passages.concat());
    studio
}

fn number(value: &Json) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

fn keys(object: &Json) -> String {
    let mut keys = Vec::from_iter(object.as_object().unwrap().keys().map(String::as_str));
    keys.sort();
    keys.join(" ")
}

#[test]
fn the_levels_before_and_after_are_ffmpegs() {
    let studio = studio();
    let printed = studio
        .run("baton render in.wav out.flac --format s16 --rate 48k --normalize -19LUFS --report -");
    let report: Json = serde_json::from_slice(&printed).unwrap();
    let file = &report["rendered"][0];
    for (side, name) in [("before", "in.wav"), ("after", "out.flac")] {
        let (want, info) = (loudness(&studio, name), studio.info(name));
        assert_near(number(&file[side]["loudness_lufs"]), want.lufs, 0.1);
        assert_near(number(&file[side]["loudness_range_lu"]), want.range_lu, 0.3);
        assert_near(
            number(&file[side]["true_peak_dbtp"]),
            want.true_peak_db,
            0.2,
        );
        for (key, value) in file[side].as_object().unwrap() {
            assert_near(number(value), number(&info[key]), 0.01);
        }
    }
    let rise = number(&file["after"]["peak_dbfs"]) - number(&file["before"]["peak_dbfs"]);
    let normalize = &file["normalize"];
    assert_near(
        number(&normalize["gain_db"]) - number(&normalize["max_reduction_db"]),
        rise,
        0.1,
    );
    assert_eq!(keys(&report), "failed rendered");
    assert_eq!(
        keys(file),
        "after before clipped_samples dynamics inputs normalize output silence_cut_seconds warnings"
    );
    assert_eq!(
        keys(normalize),
        "gain_db max_reduction_db mean_reduction_db"
    );
}

#[test]
fn each_dynamics_stage_says_how_hard_it_worked() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &sine(1000.0, 48_000, 192_000));
    studio.write(
        "a.rack",
        "gain 0\nchain {\n  wall: limiter ceiling=-12dB\n}\ncompressor threshold=0dB",
    );
    let printed = studio.run("baton render in.wav out.wav -r a.rack -j 2 --report -");
    let stages = &serde_json::from_slice::<Json>(&printed).unwrap()["rendered"][0]["dynamics"];
    assert_near(number(&stages[0]["mean_reduction_db"]), 5.98, 0.15);
    assert_near(number(&stages[0]["max_reduction_db"]), 5.98, 0.15);
    assert_eq!(
        [&stages[0]["label"], &stages[0]["line"]],
        [&json!("wall"), &json!(3)]
    );
    let idle = json!({
        "name": "compressor", "label": null, "file": "a.rack", "line": 5, "column": 1,
        "mean_reduction_db": 0.0, "max_reduction_db": 0.0, "max_boost_db": 0.0,
    });
    assert_eq!(stages[1], idle);
}

#[test]
fn measuring_does_not_change_the_audio() {
    let script =
        "baton render in.wav -e 'compressor threshold=-20dB ratio=2; limiter' --format s16";
    studio().run(&format!(
        "{script} a.wav; {script} b.wav --report r.json; cmp a.wav b.wav"
    ));
}

#[test]
fn a_large_loss_of_range_gets_a_warning_even_in_a_script() {
    let script = "baton render in.wav out.wav -q -e 'compressor threshold=-50dB ratio=20' --normalize -20LUFS";
    studio().says(0, "the loudness range fell from 14.0 to ", script);
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_a_summary_unless_it_asks_for_quiet() {
    let studio = studio();
    let render =
        "baton render in.wav out.wav --force -e \"glue: compressor ratio=1.2\" --normalize -20LUFS";
    let shown = studio.text(&format!("script -qec '{render}' /dev/null < /dev/null"));
    for part in [
        "rendered 0:32.000",
        "before",
        "glue: compressor  down",
        "gain +",
        "-20.0 LUFS",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    assert_eq!(
        studio.text(&format!("script -qec '{render} -q' /dev/null < /dev/null")),
        ""
    );
}

#[test]
fn a_batch_has_one_report_that_names_its_failures() {
    let studio = Studio::new();
    studio.write_floats("say \"hi\".wav", 8000, 1, &[0.0; 100]);
    studio.write("bad.wav", "not audio");
    studio.says(
        1,
        "2 failed",
        "baton render *.wav absent.wav --out-dir out --report r.json",
    );
    let report: Json = serde_json::from_slice(&studio.read("r.json")).unwrap();
    assert_eq!(report["rendered"][0]["output"], "out/say \"hi\".wav");
    assert_eq!(report["rendered"][0]["after"]["peak_dbfs"], Json::Null);
    assert_eq!(
        [0, 1].map(|n| &report["failed"][n]["inputs"][0]),
        ["absent.wav", "bad.wav"]
    );
    assert!(
        report["failed"][1]["error"]
            .as_str()
            .unwrap()
            .contains("cannot read")
    );
}

#[test]
fn a_report_overwrites_nothing() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 1, &[0.5]);
    studio.write("a.rack", "gain 0");
    studio.write("old.json", "precious");
    for (status, message, arguments) in [
        (2, "same place", "- --report -"),
        (2, "same place", "out.wav --report ./out.wav"),
        (1, "the input itself", "out.wav --report in.wav --force"),
        (
            1,
            "the input itself",
            "--out-dir out --report in.wav --force",
        ),
        (
            1,
            "the rack reads it",
            "out.wav -r a.rack --report a.rack --force",
        ),
        (1, "--force", "out.wav --report old.json"),
        (1, "no folder", "out.wav --report absent/r.json"),
        (1, "only 0.000 s", "out.wav --report r.json --start 5"),
    ] {
        studio.says(status, message, &format!("baton render in.wav {arguments}"));
    }
    assert_eq!(studio.files(), ["a.rack", "in.wav", "old.json"]);
}
