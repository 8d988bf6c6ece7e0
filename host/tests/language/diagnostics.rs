//! What bad racks are told.

use baton_conformance::Noise;
use baton_effects::Options;
use baton_engine::Format;
use baton_host::language::RackFile;

use crate::folder::Folder;

#[test]
fn an_error_shows_the_file_the_line_and_the_nearest_name() {
    let folder = Folder::new();
    folder.write("vocal.rack", "include parts/eq.rack");
    folder.write("parts/eq.rack", "gain 1\n\tgain 2; hihgpass 80\n");
    let outcome = folder.run(&["check", "-r", "vocal.rack"]);
    let expected = "\
error: there is no effect named `hihgpass`
 --> parts/eq.rack:2:10
  |
2 |     gain 2; hihgpass 80
  |             ^^^^^^^^
  |
  = note: read from vocal.rack:1:9
  = help: did you mean `highpass`?
";
    assert_eq!((outcome.status, &*outcome.stdout), (2, ""));
    assert_eq!(outcome.stderr, expected);
}

#[test]
fn each_mistake_is_placed_and_has_its_fix() {
    for (text, column, advice) in [
        ("peak frequency=100", 6, "did you mean `freq`?"),
        ("peak 100 zzz=1", 10, "it takes `freq`, `gain`, `q`"),
        ("treble 3", 1, "did you mean `highshelf`?"),
        ("peak 100\n  gain=3", 3, "keep its parameters on one"),
        ("// vocals", 1, "starts with `#`"),
        ("zzzzz", 1, "`baton effects` lists them"),
        ("gain 500", 6, "from -200dB to 120dB, not `500`"),
        ("gain 1e999", 6, "from -200dB to 120dB"),
        ("gain nan", 6, "expected a number"),
        ("lowpass 80dB", 11, "it takes `Hz`, `kHz`"),
        ("lowpass 80 q=2Hz", 15, "a plain number"),
        ("lowpass 1,000", 9, "write `1000` or `1.000`"),
        ("delay 1,000 samples", 7, "could mean two things"),
        ("delay 10 mix=1", 14, "write `mix=100%` or `mix=1%`"),
        ("delay 10 mix=0.3", 14, "write `mix=30%` or `mix=0.3%`"),
        ("delay 10 mode=pinpong", 15, "did you mean `pingpong`?"),
        ("lowpass", 1, "`lowpass` needs `freq`"),
        ("lowpass freq=", 14, "a value for `freq`"),
        ("lowpass 80 freq=90", 12, "given twice"),
        ("peak 100 3 0.7", 10, "such as `gain=`"),
        ("peak freq=100 q 2", 15, "write `q=`"),
        ("peak freq=100, q=2", 14, "spaces separate parameters"),
        ("highpass 80 lowpass 5k", 13, "put `;` or a new line"),
        ("convolve my room.wav", 13, "in quotes"),
        ("convolve \"room.wav", 10, "never closed"),
        ("convolve nowhere.wav", 10, "no such file"),
        ("é: gain; É: gain", 10, "already used on line 1"),
        ("gain; chain { gain", 7, "never closed"),
        ("gain }", 6, "has no `{`"),
        ("gain { }", 6, "cannot hold other stages"),
        ("chain mix=50%", 1, "needs a body"),
        ("repeat 1.5 { }", 8, "a whole number from 1 to 100000"),
        ("gain ramp(2s: 0, 1s: 3)", 18, "earlier than the one before"),
        ("gain ramp(0s: 900)", 15, "from -200dB to 120dB"),
        ("gain ramp(0s: 0", 16, "another breakpoint or `)`"),
        ("gain lof(0..1 rate=1)", 6, "did you mean `lfo`?"),
        ("gain lfo(0..1)", 10, "needs a range and a `rate`"),
        ("butterworth 80 order=lfo(1..4 rate=1)", 22, "is fixed"),
        ("lowpass midi(1)", 9, "the value that `freq` starts at"),
        ("gain 0 midi(128)", 13, "from 0 to 127"),
        ("gain ramp(0: 0) midi(1)", 6, "not both"),
        ("dry: tap; gate key=dyr", 20, "did you mean `dry`?"),
        ("gate key=later; later: tap", 10, "`NAME: tap`"),
        ("fade out=2s", 1, "needs `end`"),
        ("fade in=2s out=2s end=3s", 1, "longer than `end`"),
        ("fade 100samples", 6, "in `ms` or `s`"),
    ] {
        let error = RackFile::parse(text).expect_err(text);
        assert_eq!(error.place().unwrap().column, column, "{error}");
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
fn the_planners_problems_point_at_the_value() {
    let build = |text: &str| {
        let file = RackFile::parse(text).unwrap();
        file.build(Format::new(16_000, 2), &Options::default())
    };
    let error = build("repeat 5 { gain }\nchannels select=1,3 { }").unwrap_err();
    assert_eq!(error.place().unwrap().to_string(), "<rack>:2:17");

    let warnings = build("repeat 500 { peak q=2 freq=12kHz }")
        .unwrap()
        .warnings;
    assert_eq!(warnings.len(), 1);
    assert_eq!(warnings[0].place().unwrap().column, 28);

    let warnings = build(&"lowpass 12kHz;".repeat(500)).unwrap().warnings;
    assert_eq!(warnings[20].message(), "480 more warnings are not shown");
}

#[test]
fn a_long_line_is_cut_to_the_error_and_stays_text() {
    let text = format!("{}\x1b[2J{}", "gain;".repeat(9000), "x".repeat(9000));
    let error = RackFile::parse(&text).unwrap_err();
    assert_eq!(error.place().unwrap().column, 45_001);
    let shown = error.to_string();
    assert!(shown.len() < 600 && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn any_characters_around_an_error_can_be_drawn() {
    let pieces = [
        "gain;",
        " ",
        "\t",
        "\u{3000}",
        "\u{200b}",
        "日",
        "é\u{301}",
        "👩‍🎤",
        "\u{9b}",
        "\u{202e}",
        "\"",
        "=",
        "\n",
    ];
    let mut dice = Noise::new(1);
    for _ in 0..3000 {
        let mut text = String::new();
        for kinds in [5, pieces.len()] {
            (0..dice.below(120)).for_each(|_| text += pieces[dice.below(kinds)]);
        }
        let shown = RackFile::parse(&(text + "?")).unwrap_err().to_string();
        assert!(
            shown.contains('^') && !shown.contains(['\u{9b}', '\u{202e}']),
            "{shown}"
        );
    }
}

#[test]
fn an_error_lists_the_files_that_could_mend_it() {
    let folder = Folder::new();
    folder.write("voice.rack", "");
    let error = folder.open("include vioce.rack").unwrap_err();
    assert!(
        error.to_string().contains("did you mean `voice.rack`?"),
        "{error}"
    );
    assert_eq!(
        error.files(),
        [folder.path("main.rack"), folder.path("vioce.rack")]
    );
}

#[test]
fn a_file_that_is_not_text_is_named_as_such() {
    let folder = Folder::new();
    folder.write_wav("song.wav", &[0.1; 64]);
    folder.write("rich.rack", "{\\rtf1 gain}");
    for (name, why) in [
        ("song.wav", "not a text file"),
        ("rich.rack", "rich text"),
        (".", "a folder"),
    ] {
        let error = folder.open(format!("include {name}")).unwrap_err();
        assert!(error.message().contains(why), "{error}");
    }
}
