//! `baton plot`

use crate::cookbook::Width::Q;
use crate::cookbook::{Filter, assert_follows};
use crate::folder::Folder;

#[test]
fn a_filter_that_rings_for_seconds_is_measured_whole() {
    let rows = Folder::new().plot(&["-e", "peak 20 gain=12 q=40", "--rate", "8k"]);
    assert_follows(
        &rows,
        1,
        &[Filter::new("peak", 20.0, 12.0, Q(40.0), 8e3)],
        8e3,
    );
    assert!(rows.iter().any(|row| row[0] == 1000.0));
    assert!(rows[rows.len() - 1][0] > 3950.0);
}

#[test]
fn latency_is_taken_out_but_a_delay_is_not() {
    let rows = Folder::new().plot(&["-e", "limiter; delay 2samples mix=100%"]);
    assert_follows(&rows, 0, &[Filter(vec![0.0, 0.0, 1.0], vec![1.0])], 48e3);
}

#[test]
fn an_echo_after_a_long_silence_counts() {
    let rows = Folder::new().plot(&["-e", "delay 12s mix=100%", "--rate", "8k"]);
    assert!(rows.iter().all(|row| row[1].abs() < 1e-3));
}

#[test]
fn the_sum_of_a_crossover_is_flat() {
    let rack = "channels 1 { linkwitzriley 1k type=lowpass order=4 }
                channels 2 { linkwitzriley 1k type=highpass order=4 }";
    let rows = Folder::new().plot(&["-e", rack]);
    assert!(rows.iter().all(|row| row[5].abs() < 1e-3));
    let middle = rows.iter().find(|row| row[0] == 1000.0).unwrap();
    assert_eq!([middle[1], middle[3]], [-6.0206; 2]);
}

#[test]
fn one_input_channel_can_be_probed() {
    let rows = Folder::new().plot(&["-e", "gain -3", "--input-channel", "2"]);
    assert_eq!([rows[0][1], rows[0][3]], [-300.0, -3.0]);
}

#[test]
fn the_impulse_response_can_be_a_table() {
    let args = [
        "plot",
        "-",
        "--impulse",
        "--channels=1",
        "-e",
        "biquad 1,0.5,0,1,0,0",
    ];
    let csv = Folder::new().succeed(&args).stdout;
    assert!(csv.starts_with("time_s,ch1,sum\n0.00000000,1e0,1e0\n0.00002083,5e-1,5e-1\n"));
}

#[test]
fn only_a_rack_that_has_no_one_response_is_warned_of() {
    let warnings = |rack| {
        Folder::new()
            .succeed(&["plot", "--rate=8k", "-e", rack])
            .stderr
    };
    assert_eq!(warnings("highpass 80; delay 100 feedback=50%"), "");
    assert_eq!(warnings("delay 40s"), "");
    assert!(warnings("repeat 2 { delay 40s }").contains("still sounding"));
    assert!(warnings("limiter ceiling=-6dB").contains("changes with level or time"));
    assert!(warnings("gain lfo(-6..0 rate=1)").contains("changes with level or time"));
    assert!(warnings("delay 100 feedback=100%").contains("still sounding"));
}

#[test]
fn the_picture_has_each_curve_in_each_panel_and_its_title_stays_text() {
    let folder = Folder::new();
    for rack in [
        "gain 1 # <b>&\x1b",
        "gain -200; gain -200; gain -200; gain -200; gain -200",
    ] {
        folder.succeed(&["plot", "out.svg", "--channels=3", "-e", rack]);
        let svg = std::fs::read_to_string(folder.path("out.svg")).unwrap();
        assert_eq!(svg.matches("<path stroke").count(), 3 * 4);
        assert!(
            !["<b>", "\x1b", "NaN", "inf"]
                .iter()
                .any(|bad| svg.contains(bad))
        );
        assert_eq!(svg.contains("&lt;b&gt;&amp;"), rack.contains('#'));
    }
}

#[test]
fn the_terminal_curve_is_at_the_racks_level() {
    let sketch = Folder::new().succeed(&["plot", "-e", "gain -6"]).stdout;
    let curve: Vec<_> = sketch.lines().filter(|line| line.contains("**")).collect();
    assert_eq!(curve, [format!("     -6 |{}", "*".repeat(70))]);
}

#[test]
fn a_plot_never_replaces_a_rack_or_what_it_reads() {
    let folder = Folder::new();
    for name in ["eq.csv", "eq.rack"] {
        let path = folder.write(name, "Preamp: 1 dB");
        assert_eq!(folder.run(&["plot", name, "-e", "eq eq.csv"]).status, 2);
        assert_eq!(std::fs::read(path).unwrap(), b"Preamp: 1 dB");
    }
}
