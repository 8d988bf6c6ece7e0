//! Mistakes on the command line, and the help that prevents them.

use crate::studio::Studio;

#[test]
fn a_bad_command_line_or_rack_exits_with_2_and_says_what_to_write() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &[0.0]);
    for (arguments, message) in [
        ("in.wav", "name the output"),
        ("in.wav a.wav b.wav", "--out-dir"),
        (". a.wav", "--out-dir"),
        ("- --out-dir a", "files and folders"),
        ("in.wav a.wav -e gian", "gain"),
        ("in.wav a.wav --rate 7999", "8000 to 768000"),
        ("in.wav a.wav --block 0", "--block"),
        ("in.wav a.wav --jobs 0", "--jobs"),
        ("in.wav a.wav --tail forever", "auto"),
        ("in.wav a.wav --normalize -16", "-16LUFS"),
        ("in.wav a.wav --true-peak -1dB", "--normalize"),
        ("in.wav a.wav --raw s16", "s16,48000,2"),
        ("sine:loud a.wav", "sine:440Hz"),
        ("sine:30kHz a.wav", "24000 Hz"),
        ("white a.wav --channels 65", "64"),
    ] {
        studio.says(2, message, &format!("baton render {arguments}"));
    }
    assert_eq!(studio.files(), ["in.wav"]);
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    let studio = Studio::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            studio
                .text(&format!("baton completions {shell}"))
                .contains("true-peak")
        );
    }
    studio.run("baton completions bash | bash -n; baton man --out-dir man");
    assert_eq!(
        studio.run("baton man render"),
        studio.read("man/baton-render.1")
    );
    assert!(studio.text("baton man render").contains(r"true\-peak"));
    assert!(studio.text("baton man").contains(".TH baton 1"));
}
