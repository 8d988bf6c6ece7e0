//! `--out-dir`.

use crate::studio::Studio;

/// Each file holds one sample, which tells it from the others.
fn studio_with(names: &[&str]) -> Studio {
    let studio = Studio::new();
    for (index, name) in names.iter().enumerate() {
        studio.write(name, []);
        studio.write_floats(name, 48_000, 1, &[index as f64 / 8.0]);
    }
    studio
}

fn outputs(studio: &Studio) -> Vec<String> {
    let files = studio.files().into_iter();
    files
        .filter_map(|name| Some(name.split_once("out/")?.1.to_owned()))
        .collect()
}

#[test]
fn folders_keep_their_layout_and_one_bad_file_stops_nothing() {
    let studio = studio_with(&[
        "in/a.wav",
        "in/deep/a.WAV",
        "in/b.c.aiff",
        "in/._a.wav",
        "in/notes.txt",
        "extra.take",
    ]);
    studio.write("in/bad.wav", "not audio");
    let script = "ln -s .. in/deep/loop; baton render in extra.take extra.take missing.wav --out-dir out -e 'gain -20' -j 3";
    let said = studio.says(
        1,
        "rendered 4 of 6 files; 2 failed; 1 not named like audio",
        script,
    );
    assert!(
        said.contains("in/bad.wav") && said.contains("missing.wav"),
        "{said}"
    );
    assert_eq!(
        outputs(&studio),
        ["a.wav", "b.c.wav", "deep/a.WAV", "extra.wav"]
    );
    assert!((studio.samples("out/deep/a.WAV")[0] - 0.0125).abs() < 1e-7);
}

#[test]
fn two_inputs_never_claim_one_output() {
    let studio = studio_with(&["x/a.wav", "y/a.wav", "x/b.wav", "x/b.mp3", "x/c.wav"]);
    studio.says(
        1,
        "rendered 1 of 5 files; 4 failed",
        "baton render x y/a.wav --out-dir out --force",
    );
    assert_eq!(outputs(&studio), ["c.wav"]);
}

#[test]
fn no_input_is_ever_an_output() {
    let studio = studio_with(&["in/a.wav"]);
    let before = studio.read("in/a.wav");
    studio.says(
        1,
        "is an input",
        "baton render in --out-dir in --force -e 'gain -3'",
    );
    assert_eq!(studio.read("in/a.wav"), before);
}

#[test]
fn a_second_run_neither_replaces_nor_rereads_its_outputs() {
    let studio = studio_with(&["a.wav"]);
    let script = "baton render . --out-dir out --type flac --format s16";
    studio.says(0, "rendered 1 of 1 file\n", script);
    studio.says(1, "--force", script);
    studio.run(&format!("{script} --force --quiet"));
    assert_eq!(outputs(&studio), ["a.flac"]);
}

/// A batch that waits for ever ends with status 124 instead.
const BATCH: &str = "timeout 60 baton render in --out-dir out --force";

#[test]
fn pipes_sockets_and_devices_in_a_folder_are_left_alone() {
    let studio = studio_with(&["in/a.wav"]);
    let _socket = std::os::unix::net::UnixListener::bind(studio.path("in/socket.wav")).unwrap();
    studio.run("cd in; mkfifo pipe.wav; ln -s pipe.wav link.flac; ln -s /dev/zero zero.wav");
    let said = studio.says(0, "rendered 1 of 1 file", BATCH);
    assert_eq!(said.matches("is left alone").count(), 4, "{said}");
    studio.run("rm out/a.wav; mkfifo out/a.wav");
    studio.says(1, "is not a file", BATCH);
}

#[test]
fn a_link_to_nothing_fails_even_if_the_batch_would_make_its_target() {
    let studio = studio_with(&["in/a.wav"]);
    studio.run("ln -s ../out/a.wav in/b.wav; ln -s c.wav in/c.wav");
    studio.says(1, "rendered 1 of 3 files", &format!("{BATCH} --jobs 1"));
    assert_eq!(outputs(&studio), ["a.wav"]);
}

#[test]
fn a_web_of_links_is_searched_once() {
    let studio = studio_with(&["in/1/a.wav"]);
    studio.run("cd in; for a in {1..14}; do mkdir -p $a; for b in {1..14}; do ln -s ../$b $a/to$b; done; done");
    studio.says(0, "another link leads to the same folder", BATCH);
    assert!(outputs(&studio).contains(&"1/a.wav".to_owned()));
}
