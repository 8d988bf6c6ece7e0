//! The racks in `racks/` and in the manual.

use std::fs;
use std::path::{Path, PathBuf};

use crate::folder::Folder;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The level of each channel of a float WAV file in dB: its peak and its mean power.
fn levels(path: &Path) -> Vec<(f32, f32)> {
    let mut reader = hound::WavReader::open(path).unwrap();
    let channels = usize::from(reader.spec().channels);
    let samples: Vec<f32> = reader.samples().map(Result::unwrap).collect();
    let level = |channel| {
        let powers = || {
            samples
                .iter()
                .skip(channel)
                .step_by(channels)
                .map(|x| x * x)
        };
        let mean = powers().sum::<f32>() / powers().count() as f32;
        (
            10.0 * powers().fold(0.0, f32::max).log10(),
            10.0 * mean.log10(),
        )
    };
    (0..channels).map(level).collect()
}

#[test]
fn every_example_rack_renders_at_a_usable_level_without_a_warning() {
    let entries = fs::read_dir(in_project("racks")).unwrap();
    let mut racks: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    racks.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "rack")
    });
    assert!(racks.len() >= 8);
    let folder = Folder::new();
    for rack in racks.iter().map(|path| path.to_str().unwrap()) {
        let flags = [
            "--duration=3s",
            "--tail=none",
            "--format=f32",
            "--force",
            "--quiet",
        ];
        let outcome =
            folder.succeed(&[&["render", "pink", "out.wav", "-r", rack], &flags[..]].concat());
        assert_eq!(outcome.stderr, "", "{rack}");
        for (peak, mean) in levels(&folder.path("out.wav")) {
            assert!(
                peak < -0.4 && (-36.0..-8.0).contains(&mean),
                "{rack}: {peak}, {mean}"
            );
        }
    }
}

#[test]
fn the_example_crossover_splits_at_2_khz_and_sums_flat() {
    let rack = in_project("racks/crossover.rack");
    let rows = Folder::new().plot(&["-r", rack.to_str().unwrap(), "--input-channel=1"]);
    for row in rows.iter().filter(|row| row[0] > 200.0) {
        let (freq, woofer, tweeter, sum) = (row[0], row[1], row[5], row[9]);
        assert!(
            sum.abs() < 0.01 && (woofer > tweeter) == (freq < 2000.0),
            "{row:?}"
        );
    }
}

#[test]
fn every_rack_in_the_manual_builds() {
    let page = fs::read_to_string(in_project("docs/rack-language.md")).unwrap();
    let blocks = page.split("```rack").skip(1);
    let racks: Vec<_> = blocks
        .filter_map(|block| block.split("```").next())
        .collect();
    assert!(racks.len() >= 5);
    for rack in racks {
        assert_eq!(Folder::new().succeed(&["check", "-e", rack]).stderr, "");
    }
}

#[test]
fn the_effect_reference_is_current() {
    let page = fs::read_to_string(in_project("docs/effects.md")).unwrap();
    assert!(
        page.replace('\r', "") == Folder::new().succeed(&["effects", "--markdown"]).stdout,
        "docs/effects.md is stale; run: cargo run -q -- effects --markdown > docs/effects.md"
    );
}
