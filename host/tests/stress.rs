//! `baton stress`, as a script would use it. Nothing here asserts on a time.

use std::process::{Command, Output};

use serde_json::Value;

fn stress(args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_baton"))
        .arg("stress")
        .args(args)
        .output()
        .unwrap()
}

fn json(args: &[&str]) -> Value {
    let output = stress(&[args, &["--json"]].concat());
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_report_has_the_contracts_keys_with_consistent_values() {
    let report = json(&[
        "--stages",
        "512",
        "--block",
        "48",
        "--rate",
        "48k",
        "--duration",
        "200ms",
        "--no-fuse",
    ]);
    for (key, want) in [
        ("stages", 512),
        ("coroutines", 512),
        ("block", 48),
        ("rate", 48_000),
        ("callbacks", 200),
        ("allocations", 0),
    ] {
        assert_eq!(report[key], want, "{key}");
    }
    assert_eq!(report["deadline_us"], 1000.0);
    let times = ["p50_us", "p99_us", "p999_us", "max_us"].map(|key| report[key].as_f64().unwrap());
    assert!(times[0] > 0.0 && times.is_sorted() && report["simd"].is_string());
    assert!(report["own_misses"].as_u64().unwrap() <= report["misses"].as_u64().unwrap());
    assert!(cfg!(not(unix)) || (100..=4096).contains(&report["stack_bytes"].as_u64().unwrap()));
}

#[test]
fn a_miss_fails_only_when_asked_to() {
    // No computer runs 20,000 stages in 1.3 µs.
    let hopeless = [
        "-e",
        "repeat 20000 { compressor }",
        "--block",
        "1",
        "--rate",
        "768k",
        "--duration",
        "3samples",
        "--paced",
    ];
    assert_eq!(json(&hopeless)["misses"], 3);
    assert_eq!(
        stress(&[&hopeless[..], &["--fail-on-miss"]].concat())
            .status
            .code(),
        Some(1)
    );
}

#[test]
fn a_rack_that_faults_is_not_reported_as_fast() {
    let output = stress(&["-e", "repeat 8 { gain 120dB }", "--duration", "10ms"]);
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("NaN or infinity")
    );
}

#[test]
fn find_max_gives_the_largest_trial_that_fitted() {
    let found = json(&[
        "--find-max",
        "--share",
        "5%",
        "--duration",
        "50ms",
        "-e",
        "peak 1kHz; compressor",
    ]);
    let budget = 0.05 * found["deadline_us"].as_f64().unwrap();
    let trials = found["trials"].as_array().unwrap();
    let fitted = trials
        .iter()
        .filter(|trial| trial["cpu_p99_us"].as_f64().unwrap() <= budget);
    assert_eq!(
        found["max_stages"],
        fitted
            .map(|trial| trial["stages"].as_u64().unwrap())
            .max()
            .unwrap_or(0)
    );
    assert!(trials.len() > 1 && found["bounded_by"] == "time");
}

#[test]
fn compare_shows_an_overflow_as_a_result() {
    let table = json(&[
        "--compare",
        "--stages",
        "20000",
        "--block",
        "16",
        "--duration",
        "1ms",
    ]);
    let rows = table["rows"].as_array().unwrap();
    let overflowed: Vec<_> = rows
        .iter()
        .filter(|row| row["overflow"] == true)
        .map(|row| &row["design"])
        .collect();
    assert_eq!((rows.len(), overflowed), (4, vec![&"nested resume".into()]));
    assert_eq!(rows[3]["allocations"], 0);
}

#[test]
fn chaos_does_everything_breaks_nothing_and_repeats_from_its_seed() {
    let run = |seed| {
        json(&[
            "--chaos",
            "--stages",
            "40",
            "--duration",
            "8s",
            "--seed",
            seed,
        ])
    };
    let tally = run("3");
    for key in ["swaps", "settings", "non_finite_inputs", "faults"] {
        assert!(tally[key].as_u64().unwrap() > 0, "{key}");
    }
    assert_eq!(
        (&tally["non_finite_outputs"], &tally["allocations"]),
        (&0.into(), &0.into())
    );
    assert_eq!(run("3"), tally);
    assert_ne!(run("4")["callbacks"], tally["callbacks"]);
}

#[test]
fn the_profile_accounts_for_every_stage() {
    let profile = json(&[
        "--profile",
        "--duration",
        "100ms",
        "-e",
        "peak 1kHz; notch 50Hz\nhall: reverb",
    ]);
    let rows = profile["by_stage"].as_array().unwrap();
    assert!(
        (rows
            .iter()
            .map(|row| row["percent"].as_f64().unwrap())
            .sum::<f64>()
            - 100.0)
            .abs()
            < 1e-6
    );
    assert!(
        rows.iter()
            .any(|row| row["label"] == "hall" && row["line"] == 2 && row["stage"] == 3)
    );
    assert!(rows.iter().any(|row| row["stages"] == 2));
}

#[test]
fn a_bad_command_line_exits_with_2() {
    for args in [
        &["--block", "0"][..],
        &["--stages", "100001"],
        &["--stages", "5", "-e", "gain"],
        &["--chaos", "--compare"],
        &["--find-max", "--share", "0.7"],
        &["-e", "gian"],
    ] {
        assert_eq!(stress(args).status.code(), Some(2), "{args:?}");
    }
}
