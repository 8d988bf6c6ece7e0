//! `play` with several files.

use crate::jack;
use crate::osc::Remote;
use crate::process::wait_until;
use crate::signal::{assert_holds, treble_db};

#[test]
fn files_folders_and_lists_play_without_a_gap_at_any_rate() {
    let Some(studio) = jack::studio() else { return };
    let _server = jack::serve(&studio, 48_000, 256);
    std::fs::create_dir(studio.path("album")).unwrap();
    studio.write("list.m3u", "#EXTM3U\r\ngone.wav\r\nlast.wav\r\n");
    for rate in [48_000, 44_100] {
        studio.run(&format!(
            "baton render pink whole.wav --duration 1s --rate {rate} --format f32 --force"
        ));
        studio.run("baton render whole.wav want.wav --rate 48k --force");
        for (name, part) in [
            ("first.wav", "--end 9001samples"),
            ("album/9.wav", "--start 9001samples --end 9100samples"),
            ("album/10.wav", "--start 9100samples --end 30000samples"),
            ("last.wav", "--start 30000samples"),
        ] {
            studio.run(&format!("baton render whole.wav {name} {part} --force"));
        }
        let said = studio
            .spawn("baton play first.wav album list.m3u --record take.wav --force")
            .finish(1);
        assert!(
            said.contains("gone.wav") && said.contains("1 of the files could not"),
            "{said}"
        );
        let take = studio.read("take.wav");
        assert_eq!(take[0].len(), 48_000);
        assert_holds(&take, &studio.read("want.wav"));
    }
}

#[test]
fn it_pauses_seeks_and_skips_without_a_click() {
    let Some(studio) = jack::studio() else { return };
    let _server = jack::serve(&studio, 48_000, 256);
    studio.run("baton render sine:100Hz a.wav --duration 100s --level -12dB");
    studio.run("baton render sine:100Hz b.wav --duration 100s --level -30dB --channels 1");
    let mut play = studio.spawn("baton play a.wav b.wav --osc 0");
    let (remote, tape) = (Remote::of(&mut play), jack::record(&studio, &[&play]));
    let settles_at = |db: f32| {
        wait_until("the level", || {
            let end = tape.roll(4800);
            let level = crate::signal::peak_db(&tape.channels()[1][end - 4800..end]);
            level.max(-200.0).round() == db
        })
    };
    remote.send("pause", &[true.into()]);
    settles_at(-200.0);
    let paused = remote.read("seek");
    tape.roll(9600);
    assert!(paused > 0.0 && remote.read("seek") == paused);
    remote.send("seek", &[60.into()]);
    assert_eq!(remote.read("seek"), 60.0);
    remote.send("pause", &[false.into()]);
    settles_at(-12.0);
    assert!((60.05..90.0).contains(&remote.read("seek")));
    remote.send("next", &[]);
    settles_at(-30.0);
    remote.send("seek", &[0.into()]);
    remote.send("previous", &[]);
    settles_at(-12.0);
    let click = treble_db(&tape.channels()[0], 48e3);
    assert!(click < -70.0, "{click} dBFS above 1 kHz");
    remote.send("next", &[]);
    remote.send("next", &[]);
    play.finish(0);
}
