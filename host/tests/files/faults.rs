//! What goes wrong around a render, and that nothing is lost when it does.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::riff::{chunk, format, mono_s16, wav, words};
use crate::studio::{Studio, noise};

/// With an input, and an output that must survive.
fn studio_with_files() -> Studio {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 2, &noise(200_000, 0.5));
    studio.write("out.wav", "precious");
    studio
}

fn assert_nothing_changed(studio: &Studio) {
    assert_eq!(studio.files(), ["in.wav", "out.wav"]);
    assert_eq!(studio.read("out.wav"), b"precious");
    assert_eq!(studio.samples("in.wav").len(), 200_000);
}

#[test]
fn a_full_disk_is_an_error_that_leaves_nothing() {
    let studio = studio_with_files();
    for options in [
        "",
        "-e 'gain -1'",
        "--normalize -16LUFS",
        "--type flac --format s24",
    ] {
        studio.says(
            1,
            "too large",
            &format!("ulimit -f 100; baton render in.wav out.wav --force {options}"),
        );
    }
    if cfg!(target_os = "linux") {
        studio.says(1, "No space left", "baton render in.wav /dev/full");
    }
    assert_nothing_changed(&studio);
}

#[test]
fn an_output_that_cannot_be_made_is_named() {
    let studio = studio_with_files();
    studio.says(
        1,
        "there is no folder nowhere",
        "baton render in.wav nowhere/out.wav",
    );
    studio.says(
        1,
        "cannot write in.wav/out.wav",
        "baton render in.wav in.wav/out.wav",
    );
    studio.says(
        1,
        "is a folder",
        "mkdir -m 555 locked; baton render in.wav locked",
    );
    // Permissions bind root only once it has given up the right to override them.
    let unprivileged =
        "$([ $UID != 0 ] || echo setpriv --bounding-set=-dac_override --inh-caps=-dac_override)";
    studio.says(
        1,
        "Permission denied",
        &format!("{unprivileged} baton render in.wav locked/out.wav"),
    );
    assert_nothing_changed(&studio);
}

#[test]
fn an_existing_output_needs_force_and_then_keeps_its_link_and_mode() {
    let studio = studio_with_files();
    studio.says(1, "--force", "baton render in.wav out.wav");
    assert_nothing_changed(&studio);
    let mode = studio.text("chmod 640 out.wav; ln -s out.wav link.wav; baton render in.wav link.wav --force; test -L link.wav; ls -l out.wav");
    assert!(mode.starts_with("-rw-r-----"), "{mode}");
    assert_eq!(studio.samples("out.wav"), studio.samples("in.wav"));
}

#[test]
fn the_input_is_never_the_output_even_with_force() {
    let studio = studio_with_files();
    studio.run("ln -s in.wav soft.wav; ln in.wav hard.wav");
    for paths in [
        "in.wav ./in.wav",
        "in.wav soft.wav",
        "hard.wav in.wav",
        "- in.wav < in.wav",
        "in.wav - >> in.wav",
    ] {
        studio.says(
            1,
            "is the input itself",
            &format!("baton render --force -e 'gain -6' {paths}"),
        );
    }
    studio.run("rm hard.wav");
    assert_nothing_changed(&studio);
}

#[test]
fn a_kill_in_mid_render_leaves_nothing() {
    let studio = studio_with_files();
    let uncatchable = cfg!(target_os = "linux").then_some(libc::SIGKILL);
    for signal in [libc::SIGINT, libc::SIGTERM].into_iter().chain(uncatchable) {
        let mut command =
            studio.command("exec baton render - out.wav --raw s16,48k,2 --force -e 'gain -1'");
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // Far more than a pipe holds, so the render is well under way.
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(&vec![1; 4 << 20]).unwrap();
        studio.run(&format!("kill -{signal} {}", child.id()));
        // A signal that the test's own parent ignores is ignored by baton too.
        if signal == libc::SIGINT {
            studio.run(&format!("kill {} 2>/dev/null || true", child.id()));
        }
        let status = child.wait().unwrap();
        assert!(
            status.signal().is_some() || status.code() == Some(130),
            "{status}"
        );
        assert_nothing_changed(&studio);
    }
}

#[test]
fn nan_and_infinity_become_silence_with_a_warning() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &[0.5, f64::NAN, f64::INFINITY, -0.5]);
    for options in ["", "-e 'gain 0'", "--format s32"] {
        studio.says(
            0,
            "2 NaN or infinite",
            &format!("baton render in.wav out.wav --force {options}"),
        );
        assert_eq!(studio.samples("out.wav"), [0.5, 0.0, 0.0, -0.5]);
    }
    studio.says(
        0,
        "2 NaN or infinite",
        "baton render in.wav out.wav --force --rate 96k",
    );
    assert!(
        studio
            .samples("out.wav")
            .iter()
            .all(|sample| sample.abs() < 1.0)
    );
}

#[test]
fn an_impossible_header_is_refused_within_a_little_memory() {
    let studio = Studio::new();
    let with_format = |format: &[u8]| wav(&[&chunk("fmt ", format), &chunk("data", &[0; 8])]);
    let at_rate = |rate| with_format(&words(&[0x1_0001, rate, 0, 0x10_0002]));
    for (file, message) in [
        (with_format(&format(1, 65_535, 2, 16)), "65535 channels"),
        (with_format(&format(1, 65, 2, 16)), "65 channels"),
        (with_format(&format(1, 0, 2, 16)), "0 channels"),
        (with_format(&format(1, 1, 2, 0)), "0-bit"),
        (with_format(&[1, 0]), "too short"),
        (at_rate(7999), "7999 Hz"),
        (at_rate(768_001), "768001 Hz"),
        (wav(&[&chunk("data", &[0; 8])]), "no format chunk"),
        (
            wav(&[&mono_s16(), b"bext", &words(&[0xffff_0000])]),
            "no audio chunk",
        ),
        (Vec::new(), "empty"),
    ] {
        studio.write("in.wav", file);
        studio.says(1, message, "ulimit -d 32000; baton render in.wav out.wav");
        studio.says(1, message, "ulimit -d 32000; baton info - < <(cat in.wav)");
    }
    assert_eq!(studio.files(), ["in.wav"]);
}

#[test]
#[cfg(target_os = "linux")]
fn names_need_not_be_text_and_cannot_drive_the_terminal() {
    let studio = Studio::new();
    studio.run(r"baton render impulse $'\xff\e[2J.wav' --duration 0.1; baton render $'\xff\e[2J.wav' --out-dir $'\xfe' -q; cmp $'\xff\e[2J.wav' $'\xfe/\xff\e[2J.wav'");
    assert!(studio.text("baton info *.wav").contains(r"\u{1b}[2J.wav"));
    assert!(
        studio
            .text("baton info --json *.wav")
            .contains(r"\u001b[2J.wav")
    );
    studio.says(1, r"\u{1b}[2J", r"baton render $'gone\e[2J.wav' out.wav");
}
