//! No output is a file that its job reads.

use baton_host::language::RackFile;
use baton_render::{Error, Options, Reader, render_to_file};

use crate::studio::{Studio, sine};

/// All that `main.rack` reads. Every name could be an output's.
const READ: [&str; 6] = [
    "main",
    "parts/more",
    "parts/room.csv",
    "parts/deep",
    "key.wav",
    "parts/ir.wav",
];

fn studio() -> Studio {
    let studio = Studio::new();
    studio.write("main", "include parts/more; compressor keyfile=key.wav");
    studio.write("parts/more", "eq room.csv");
    studio.write("parts/room.csv", "Include: deep");
    studio.write("parts/deep", "Convolution: ir.wav");
    for name in ["in.wav", "key.wav", "parts/ir.wav"] {
        studio.write_floats(name, 48_000, 1, &sine(440.0, 48_000, 100));
    }
    studio
}

/// Runs a script that must be refused, and must change nothing that the rack reads.
fn assert_refused(studio: &Studio, status: i32, script: &str) -> String {
    let before = READ.map(|name| studio.read(name));
    let said = studio.says(status, "the rack reads it", script);
    assert!(READ.map(|name| studio.read(name)) == before, "{script}");
    said
}

#[test]
fn a_render_replaces_nothing_that_its_rack_reads_under_any_name() {
    let studio = studio();
    for name in READ {
        studio.run(&format!("ln -sf {name} soft; ln -f {name} hard"));
        for output in [
            name,
            &format!("parts/../{name}"),
            "soft",
            "hard",
            "- >> hard",
        ] {
            let script = format!("baton render -r main --force --type wav in.wav {output}");
            assert_refused(&studio, 1, &script);
        }
    }
    assert_refused(&studio, 1, "baton render sine key.wav --force -r main");
    assert_refused(
        &studio,
        1,
        "echo gain > piped; baton render in.wav piped --force -r /dev/stdin < piped",
    );
}

#[test]
fn a_batch_refuses_only_the_output_that_its_rack_reads() {
    let studio = studio();
    let script = "cp in.wav ir.wav; baton render in.wav ir.wav --out-dir parts --force -r main";
    assert!(assert_refused(&studio, 1, script).contains("rendered 1 of 2"));
}

#[test]
fn a_plot_replaces_nothing_that_its_rack_reads() {
    let studio = studio();
    assert_refused(&studio, 2, "baton plot parts/room.csv -r main");
    assert_refused(&studio, 2, "baton plot -r main >> main");
}

#[cfg(feature = "live")]
#[test]
fn a_recording_replaces_nothing_that_its_rack_or_guard_reads() {
    let studio = studio();
    for run in [
        "play in.wav -r main",
        "live -r main",
        "play in.wav --guard main",
    ] {
        let script = format!(
            "baton {run} --host alsa --output null --duration 0.1 --record parts/ir.wav --force"
        );
        assert_refused(&studio, 1, &script);
    }
}

#[test]
fn the_library_replaces_nothing_that_its_rack_reads() {
    let studio = studio();
    let rack = RackFile::open(studio.path("main")).unwrap();
    let mut options = Options::default();
    options.replace = true;
    let input = Reader::open(studio.path("in.wav")).unwrap();
    let error = render_to_file(&rack, input, studio.path("key.wav"), &options).unwrap_err();
    assert!(matches!(
        error,
        Error::Audio(baton_files::Error::InUse { .. })
    ));
}

#[cfg(all(feature = "live", target_os = "linux"))]
#[test]
fn a_reload_cannot_bring_in_the_file_that_is_being_recorded_over() {
    // It saves the rack until that has been noticed.
    studio().run(
        "echo gain > rack
         timeout 60 baton play sine -r rack --host alsa --output null --record key.wav --force 2> log >&2 &
         until grep -q 'about to replace' log; do
             kill -0 $!; sleep 0.5; echo 'convolve key.wav' > rack
         done
         kill $!; wait",
    );
}
