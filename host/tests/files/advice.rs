//! The libraries say what went wrong by type, and only the command speaks of flags.

use baton_host::files::Error as FileError;
use baton_host::language::RackFile;
use baton_host::render::{
    Normalize, Options, Reader, RenderError, SampleFormat, Summary, Warning, render_to_file,
};

use crate::studio::{Studio, sine};

fn studio() -> Studio {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 1, &sine(440.0, 8000, 4000));
    studio.write("notes.txt", "not audio at all");
    studio.write("folder/old.wav", "precious");
    studio
}

fn render(
    studio: &Studio,
    [input, output, rack]: [&str; 3],
    change: fn(&mut Options),
) -> Result<Summary, RenderError> {
    let mut options = Options::default();
    change(&mut options);
    let reader = Reader::open(studio.path(input))?;
    render_to_file(
        &RackFile::parse(rack).unwrap(),
        reader,
        studio.path(output),
        &options,
    )
}

/// The command must say what the library does, and then `advice`.
fn assert_advised(
    studio: &Studio,
    status: i32,
    arguments: &str,
    message: impl ToString,
    advice: &str,
) {
    let message = message
        .to_string()
        .replace(&*studio.path("").to_string_lossy(), "");
    assert!(!message.contains("--"), "{message}");
    studio.says(
        status,
        &format!("{message}{advice}"),
        &format!("baton render {arguments}"),
    );
}

#[test]
fn an_error_about_a_file_gets_advice() {
    let studio = studio();
    let fail = |input, output, change| match render(&studio, [input, output, ""], change) {
        Err(RenderError::Audio(error)) => error,
        other => panic!("{other:?}"),
    };
    let error = fail("in.wav", "folder/old.wav", |_| {});
    assert!(matches!(error, FileError::Exists(_)));
    assert_advised(
        &studio,
        1,
        "in.wav folder/old.wav",
        error,
        ": add --force to replace it\n",
    );

    for folder in ["folder", "new/"] {
        let error = fail("in.wav", folder, |_| {});
        assert!(matches!(error, FileError::Folder { .. }));
        assert_advised(
            &studio,
            1,
            &format!("in.wav {folder}"),
            error,
            ", or use --out-dir\n",
        );
    }

    let error = fail("in.wav", "in.wav", |o| o.replace = true);
    assert!(matches!(error, FileError::SameFile(_)));
    assert_advised(&studio, 1, "in.wav in.wav --force", error, "\n");

    let error = fail("in.wav", "out.flac", |o| o.format = Some(SampleFormat::F32));
    assert!(matches!(error, FileError::Format { .. }));
    assert_advised(
        &studio,
        2,
        "in.wav out.flac --format f32",
        error,
        ": use --format s24, or write WAV\n",
    );

    let error = fail("in.wav", "out.xyz", |_| {});
    assert!(matches!(error, FileError::Extension(_)));
    assert_advised(&studio, 2, "in.wav out.xyz", error, "\n");

    let error = fail("notes.txt", "out.wav", |_| {});
    assert!(matches!(error, FileError::Unsupported { .. }));
    assert_advised(&studio, 1, "notes.txt out.wav", error, "\n");
    assert_eq!(studio.files(), ["folder/old.wav", "in.wav", "notes.txt"]);
}

#[test]
fn an_error_about_a_render_gets_advice() {
    let studio = studio();
    let error = render(&studio, ["in.wav", "out.wav", ""], |o| {
        o.normalize = Some(Normalize::Loudness {
            lufs: -1.0,
            true_peak_db: -20.0,
        });
    });
    let error = error.unwrap_err();
    assert!(matches!(error, RenderError::Loudness { .. }));
    let arguments = "in.wav out.wav --normalize -1LUFS --true-peak -20dB";
    assert_advised(
        &studio,
        1,
        arguments,
        error,
        ". Lower --normalize or raise --true-peak\n",
    );

    // No thread can have a stack of this size.
    let script = "RUST_MIN_STACK=$((1 << 60)) baton render in.wav out.wav --jobs";
    studio.says(
        1,
        "cannot start a thread: try --jobs 1: ",
        &format!("{script} 2"),
    );
    studio.run(&format!("{script} 1"));
    studio.says(
        1,
        "is an input: choose another --out-dir\n",
        "baton render in.wav --out-dir .",
    );
}

#[test]
fn a_warning_gets_advice() {
    let studio = studio();
    let rack = "delay 2s feedback=95%";
    let summary = render(&studio, ["in.wav", "a.wav", rack], |_| {}).unwrap();
    assert_eq!(summary.warnings, [Warning::TailCut(60)]);
    let arguments = format!("in.wav b.wav -e '{rack}'");
    assert_advised(
        &studio,
        0,
        &arguments,
        &summary.warnings[0],
        ": --tail DURATION sets its length\n",
    );

    let summary = render(&studio, ["in.wav", "c.wav", "gain 12"], |o| {
        o.format = Some(SampleFormat::S16)
    })
    .unwrap();
    assert_eq!(summary.warnings, [Warning::Clipped(summary.clipped)]);
    let advice = ": lower the level, add a limiter or use --format f32\n";
    let arguments = "in.wav --out-dir done -e 'gain 12' --format s16";
    assert_advised(&studio, 0, arguments, &summary.warnings[0], advice);
}
