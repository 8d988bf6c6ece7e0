//! What baton does not decode goes through an installed ffmpeg, which opens nothing else.

use crate::containers::ALONE;
use crate::studio::{Studio, doubles, largest_difference};

fn studio() -> Studio {
    let studio = Studio::new();
    studio.run("sox -R -n -r 48000 -c 2 -b 16 in.wav synth 1.5 pinknoise gain -6; ff -i in.wav -metadata title=One a.wv");
    studio
}

#[test]
fn other_formats_are_read_from_files_and_pipes() {
    let studio = studio();
    studio.run("ff -i in.wav b.au c.ac3 -c:a ac3 d.mka -c:a adpcm_yamaha e.wav f.wma");
    for name in ["a.wv", "b.au", "c.ac3", "d.mka", "e.wav", "f.wma"] {
        let got = studio.by_baton(name);
        assert!(
            largest_difference(&got, &studio.by_ffmpeg(name)) < 1e-6,
            "{name}"
        );
        let late = studio.run(&format!(
            "cat {name} | TMPDIR=. baton render - - --type raw --format f64 --start 0.5"
        ));
        assert!(doubles(&late) == got[48_000..], "{name}");
    }
    assert_eq!(studio.files().len(), 7);
    let info = studio.info("a.wv");
    assert_eq!(
        [&info["codec"], &info["format"], &info["tags"]["TITLE"]],
        ["WavPack", "s16", "One"]
    );
    assert_eq!(studio.info("e.wav")["codec"], "adpcm_yamaha");
}

#[test]
fn without_ffmpeg_the_error_names_it() {
    let studio = studio();
    studio.run("ff -i in.wav -c:a ac3 b.mka");
    for (arguments, message) in [
        ("a.wv out.wav", "install ffmpeg"),
        ("- out.wav < a.wv", "install ffmpeg"),
        ("b.mka out.wav", "its audio is AC-3; install ffmpeg"),
        ("in.wav out.m4a", "ffmpeg, which is not installed"),
        ("in.wav out.mkv", "ffmpeg, which is not installed"),
    ] {
        studio.says(1, message, &format!("{ALONE} render {arguments}"));
    }
    assert_eq!(studio.files(), ["a.wv", "b.mka", "in.wav"]);
}

#[test]
fn a_name_is_never_an_option_a_protocol_or_a_command() {
    let studio = studio();
    let want = studio.by_baton("in.wav");
    studio.run("sox in.wav other.au reverse");
    for name in [
        "-i",
        "concat:other.au",
        "file:other.au",
        "pipe:0",
        "$(touch x); a%d b",
    ] {
        studio.write(name, studio.read("a.wv"));
        studio.run(&format!("baton render -- '{name}' '{name}.mkv'"));
        assert!(studio.by_baton(&format!("./{name}.mkv")) == want, "{name}");
    }
    assert_eq!(studio.files().len(), 13);
}

#[test]
fn a_playlist_opens_nothing() {
    let studio = studio();
    studio.run("ff -i in.wav -c:a mp2 part.ts");
    let hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\npart.ts\n#EXT-X-ENDLIST\n";
    for (name, text) in [
        ("list.m3u8", hls),
        ("list.wv", "ffconcat version 1.0\nfile part.ts\n"),
    ] {
        studio.write(name, text);
        // Left to itself, ffmpeg follows it.
        assert!(!studio.by_ffmpeg(name).is_empty());
        for input in [name, &format!("- < {name}")] {
            studio.says(
                1,
                "no audio format",
                &format!("baton render {input} out.wav"),
            );
        }
    }
}

#[test]
fn data_that_is_not_audio_is_refused() {
    let studio = studio();
    studio.run("ff -i in.wav -f s16le b.bin; echo hello > c.wav; cp b.bin d.ac3");
    for name in ["b.bin", "c.wav", "d.ac3"] {
        studio.says(
            1,
            "no audio format",
            &format!("baton render {name} out.wav"),
        );
    }
    studio.says(1, "no audio format", "baton render - out.wav < <(yes 2>&-)");
}

#[test]
fn a_cut_file_gives_what_is_there_with_a_warning() {
    let studio = studio();
    studio.run("ff -i in.wav b.tta c.ac3 d.wma -c:a ac3 e.mka");
    for name in ["a.wv", "c.ac3", "d.wma", "e.mka"] {
        let file = studio.read(name);
        studio.write("cut", &file[..file.len() * 4 / 5 + 1]);
        studio.says(
            0,
            "warning",
            "baton render cut out.raw --format f64 --force",
        );
        let got = doubles(&studio.read("out.raw"));
        assert!(got[..90_000] == studio.by_baton(name)[..90_000], "{name}");
    }
}
