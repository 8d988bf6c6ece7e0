//! `baton check` and `baton effects`

use serde_json::{Value, json};

use crate::folder::Folder;

fn json_of(folder: &Folder, args: &[&str]) -> Value {
    serde_json::from_str(&folder.succeed(args).stdout).unwrap()
}

#[test]
fn check_lists_the_stages_and_sums_the_rack_up() {
    let rack = "lows: highpass 80 midi(7); chain mix=50% bypass { delay 1.5s mix=100% }; gain";
    let stdout = Folder::new().succeed(&["check", "-e", rack]).stdout;
    let expected = "\
1  lows: highpass freq=80Hz (CC 7 sets freq)
2  chain mix=50% bypass
3    delay time=1.5s mix=100%
4  gain

stages    4
channels  2 in, 2 out, at 48000 Hz
latency   0 frames (0.00 ms)
tail      1.500 s
memory    ";
    assert!(stdout.starts_with(expected), "{stdout}");
}

#[test]
fn check_reports_as_json_at_the_chosen_format() {
    let args = [
        "check",
        "--json",
        "--rate=96k",
        "--channels=6",
        "-e",
        "delay 1s",
        "-e",
        "limiter",
    ];
    let report = json_of(&Folder::new(), &args);
    assert_eq!(report["stages"], 2);
    assert_eq!(report["output_channels"], 6);
    assert_eq!(report["tail_frames"], 96_000);
    assert_eq!(report["items"][1]["line"], 2);
    assert!(report["latency_frames"].as_u64().unwrap() > 0);
    assert!(report["memory_bytes"].as_u64().unwrap() > 96_000 * 6 * 4);
}

#[test]
fn filters_are_fused_unless_that_is_turned_off() {
    let folder = Folder::new();
    let args = [
        "check",
        "--json",
        "-e",
        "repeat 8 { peak 100 }",
        "--no-fuse",
    ];
    assert_eq!(json_of(&folder, &args[..4])["coroutines"], 1);
    assert_eq!(json_of(&folder, &args)["coroutines"], 8);
}

#[test]
fn a_rack_given_the_wrong_way_is_told_the_right_one() {
    let folder = Folder::new();
    folder.write("my.rack", "gain");
    for (args, advice) in [
        (&["check"][..], "`-r FILE` or `-e TEXT`"),
        (&["check", "-e", "my.rack"], "give a file with `-r`"),
        (&["check", "-r", "gain -3"], "text with `-e`"),
        (&["effects", "revreb"], "did you mean `reverb`?"),
    ] {
        let outcome = folder.run(args);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(advice),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn effects_describes_a_parameter() {
    let folder = Folder::new();
    let expected = json!({
        "name": "db", "summary": "the change", "kind": "number", "unit": "dB", "whole": false,
        "min": -200.0, "max": 120.0, "default": 0.0, "required": false, "live": true,
    });
    assert_eq!(
        json_of(&folder, &["effects", "GAIN", "--json"])["params"][0],
        expected
    );
    assert!(
        folder
            .succeed(&["effects", "gain"])
            .stdout
            .contains("-200dB to 120dB")
    );
}

#[test]
fn every_effect_is_listed_and_its_example_builds_without_a_warning() {
    let folder = Folder::new();
    folder.write_wav("room.wav", &[1.0, 0.5]);
    folder.write("crunch.nam", baton_conformance::AmpModel::Stacked.text(0.0));
    folder.write("voice.rack", "gain");
    folder.write("ParametricEQ.txt", "Preamp: -1 dB");
    let overview = folder.succeed(&["effects"]).stdout;
    let all = json_of(&folder, &["effects", "--json"]);
    let all = all.as_array().unwrap();
    assert_eq!(all.len(), baton_effects::catalog().len() + 7);
    for effect in all {
        let [name, example] = ["name", "example"].map(|key| effect[key].as_str().unwrap());
        assert!(
            overview.contains(&format!("\n  {name} ")) && example.contains(name),
            "{name}"
        );
        // Its example is one of Debian's.
        if name == "plugin" && cfg!(not(target_os = "linux")) {
            continue;
        }
        assert_eq!(
            folder.succeed(&["check", "-e", example]).stderr,
            "",
            "{name}"
        );
    }
}
