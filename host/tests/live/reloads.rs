//! What is heard on a JACK server while a rack's files are edited.

use std::fs::{self, File};
use std::io::Write;
use std::net::UdpSocket;
use std::ops::Range;

use crate::jack::{record, serve, studio};
use crate::process::{Process, wait_until};
use crate::signal::peak_db;
use crate::studio::{Studio, Tape};

/// The level of the test signal, in dBFS.
const SINE: f32 = -18.0;

/// `baton play` of a 100 Hz sine, and what it has played.
struct Show {
    tape: Tape,
    baton: Process,
    osc: UdpSocket,
    _server: Process,
}

impl Show {
    /// It runs in a folder of the studio.
    fn start(studio: &Studio, folder: &str, flags: &str) -> Self {
        let server = serve(studio, 48_000, 256);
        let mut command = studio.command(&format!("baton play sine:100Hz --osc 0 {flags}"));
        let mut baton = Process::spawn(command.current_dir(studio.path(folder)));
        let address = baton.expect("listening for OSC on 127.0.0.1:");
        let osc = UdpSocket::bind("127.0.0.1:0").unwrap();
        osc.connect(address.rsplit(' ').next().unwrap()).unwrap();
        baton.expect("running on");
        Self {
            tape: record(studio, &[&baton]),
            baton,
            osc,
            _server: server,
        }
    }

    fn send(&self, address: &str, value: f32) {
        let (addr, args) = (format!("/baton/{address}"), vec![value.into()]);
        let packet = rosc::OscPacket::Message(rosc::OscMessage { addr, args });
        (self.osc.send(&rosc::encoder::encode(&packet).unwrap())).unwrap();
    }

    /// The rack's least and greatest gain in any cycle of these frames, on either channel.
    fn gains(&self, frames: Range<usize>) -> (f32, f32) {
        let channels = self.tape.channels();
        let cycles =
            (channels.iter()).flat_map(|channel| channel[frames.clone()].chunks_exact(480));
        let gains = cycles.map(|cycle| (peak_db(cycle) - SINE).round());
        gains.fold((f32::MAX, f32::MIN), |(least, most), db| {
            (least.min(db), most.max(db))
        })
    }

    /// Waits until the gain has come to this, and gives a frame by which it had.
    #[track_caller]
    fn reach(&self, db: f32) -> usize {
        let mut end = 0;
        wait_until(&format!("a gain of {db} dB"), || {
            end = self.tape.roll(4800);
            self.gains(end - 4800..end) == (db, db)
        });
        end
    }

    /// Waits for a reload, and for this many frames more.
    fn hear_reload(&mut self, frames: usize) -> usize {
        self.baton.expect("reloaded");
        self.tape.roll(frames)
    }
}

#[test]
fn a_value_and_a_bypass_outlast_every_edit_but_their_own() {
    let Some(studio) = studio() else { return };
    studio.write("a.rack", "vol: gain 0; cut: gain +12; notch 9k");
    studio.write("part.rack", "cut: gain +12; vol: gain 0");
    let mut show = Show::start(&studio, "", "-r a.rack");
    show.send("vol/db", -40.0);
    show.send("cut/bypass", 1.0);
    let (start, mut end) = (show.reach(-40.0), 0);
    for (file, text) in [
        ("a.rack", "notch 9k; cut: gain +12; vol: gain 0"),
        (
            "a.rack",
            "chain { vol: gain 0; delay 10ms mix=100% }; cut: gain +12",
        ),
        (
            "a.rack",
            "chain { delay 20ms mix=100%; cut: gain +12; vol: gain 0 }",
        ),
        ("a.rack", "include part.rack"),
        (
            "part.rack",
            "vol: gain 0; notch 8k; chain { cut: gain +12 }",
        ),
    ] {
        studio.write(file, text);
        end = show.hear_reload(12_000);
    }
    assert_eq!(show.gains(start..end), (-40.0, -40.0));
    studio.write("part.rack", "vol: gain -6; cut: gain +12");
    show.reach(-6.0);
}

#[test]
fn a_plug_in_takes_osc_and_keeps_its_state_through_a_reload() {
    let Some(studio) = studio() else { return };
    let amp = "amp: plugin \"http://plugin.org.uk/swh-plugins/amp\"";
    // It answers after a second, so one that started afresh would leave a hole or be waited for.
    let late = "plugin \"http://plugin.org.uk/swh-plugins/delay_n\" max_delay=1 delay_time=1";
    studio.write("a.rack", &format!("{amp}; {late}"));
    let mut show = Show::start(&studio, "", "-r a.rack");
    show.send("amp/gain", -20.0);
    let start = show.reach(-20.0);
    studio.write("a.rack", &format!("notch 9k; {amp}; {late}; gain -6"));
    show.baton.expect("reloaded");
    let (saved, end) = (show.tape.roll(1), show.reach(-26.0));
    assert_eq!(show.gains(start..end), (-26.0, -20.0));
    assert!(end - saved < 40_000, "{}", end - saved);
}

#[test]
fn no_part_of_a_save_is_heard() {
    let Some(studio) = studio() else { return };
    studio.write("a.rack", "include part.rack; gain -20");
    studio.write("part.rack", "gain -20");
    let mut show = Show::start(&studio, "", "-r a.rack");
    let start = show.reach(-40.0);
    for name in ["a.rack", "part.rack"] {
        let text = fs::read_to_string(studio.path(name)).unwrap();
        studio.write(name, "");
        show.baton.expect(&format!("{name} is empty"));
        let mut slow = File::create(studio.path(name)).unwrap();
        slow.write_all(b"notch 9k\n").unwrap();
        show.baton
            .expect(&format!("{name} is still open for writing"));
        slow.write_all(text.as_bytes()).unwrap();
        drop(slow);
        show.baton.expect("reloaded");
    }
    assert_eq!(show.gains(start..show.tape.roll(12_000)), (-40.0, -40.0));
    studio.write("a.rack", "# nothing");
    show.reach(0.0);
}

#[test]
fn a_long_response_and_a_delay_are_replaced_without_a_hole() {
    let Some(studio) = studio() else { return };
    // Each is a whole number of cycles late, so that old and new are in phase.
    let respond = |height: f32| {
        let spec = hound::WavSpec {
            channels: 1,
            sample_rate: 48_000,
            bits_per_sample: 32,
            sample_format: hound::SampleFormat::Float,
        };
        let mut file = hound::WavWriter::create(studio.path("ir.wav"), spec).unwrap();
        let mut taps = (0..65_281).map(|tap| if tap == 32_640 { height } else { 0.0 });
        taps.try_for_each(|tap| file.write_sample(tap)).unwrap();
        file.finalize().unwrap();
    };
    respond(1.0);
    studio.write("a.rack", "convolve ir.wav; delay 300ms mix=100%");
    let mut show = Show::start(&studio, "", "-r a.rack");
    let start = show.reach(0.0);
    respond(0.5);
    let middle = show.reach(-6.0);
    assert_eq!(show.gains(start..middle), (-6.0, 0.0));
    show.baton.expect("reloaded");
    studio.write("a.rack", "convolve ir.wav; delay 320ms mix=100%");
    let end = show.hear_reload(48_000);
    assert_eq!(show.gains(middle..end), (-6.0, -6.0));
}

#[test]
fn a_value_and_a_second_edit_do_not_wait_for_a_long_warm_up() {
    let Some(studio) = studio() else { return };
    studio.write("a.rack", "vol: gain 0");
    let mut show = Show::start(&studio, "", "-r a.rack");
    let start = show.reach(0.0);
    let slow = "chain { delay 60s mix=100%; gain -60; vol: gain 0 }";
    studio.write("a.rack", slow);
    show.hear_reload(4800);
    show.send("vol/db", -10.0);
    show.reach(-10.0);
    studio.write("a.rack", &format!("{slow}; gain -10"));
    let end = show.reach(-20.0);
    assert_eq!(show.gains(start..end), (-20.0, 0.0));
}

#[test]
fn reloads_go_on_when_the_working_directory_is_replaced() {
    let Some(studio) = studio() else { return };
    let make = |folder: &str, db: f32| {
        fs::create_dir_all(studio.path(folder)).unwrap();
        studio.write(&format!("{folder}/a.rack"), "include part.rack");
        studio.write(&format!("{folder}/part.rack"), &format!("gain {db}"));
    };
    make("top/racks", -3.0);
    let show = Show::start(&studio, "top/racks", "-r a.rack");
    let start = show.reach(-3.0);
    let follows = |db: f32| {
        show.reach(db);
        studio.write("top/racks/part.rack", &format!("gain {}", db - 1.0));
        show.reach(db - 1.0)
    };

    fs::remove_dir_all(studio.path("top")).unwrap();
    make("top/racks", -6.0);
    follows(-6.0);
    make("new/racks", -9.0);
    fs::rename(studio.path("top"), studio.path("old")).unwrap();
    fs::rename(studio.path("new"), studio.path("top")).unwrap();
    follows(-9.0);
    make("linked", -12.0);
    fs::remove_dir_all(studio.path("top/racks")).unwrap();
    std::os::unix::fs::symlink("../linked", studio.path("top/racks")).unwrap();
    let end = follows(-12.0);
    assert_eq!(show.gains(start..end), (-13.0, -3.0));
}

#[test]
fn nothing_reaches_the_guard_and_the_recording_has_what_it_passed() {
    let Some(studio) = studio() else { return };
    studio.write("a.rack", "vol: gain 0");
    studio.write("guard.rack", "vol: gain -20; top: gain -10");
    let mut show = Show::start(
        &studio,
        "",
        "-r a.rack --guard guard.rack --record take.wav",
    );
    let start = show.reach(-30.0);
    show.send("top/db", 0.0);
    show.baton.expect("no stage is labelled `top`");
    show.send("vol/bypass", 1.0);
    studio.write("guard.rack", "gain 0");
    studio.write("a.rack", "matrix stereo");
    show.baton.expect("reloaded");
    studio.write("a.rack", "matrix from=1,1,1");
    show.baton.expect("the guard was built for 2");
    assert_eq!(show.gains(start..show.tape.roll(12_000)), (-30.0, -30.0));

    show.baton.interrupt();
    for channel in studio.read("take.wav") {
        assert_eq!((peak_db(&channel) - SINE).round(), -30.0);
    }
}

#[test]
fn a_guard_rings_out_and_one_that_fails_is_silent() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    studio.run("baton render sine:100Hz in.wav --duration 0.2s --format f32");
    let take = |guard: &str, status| {
        studio.write("guard.rack", guard);
        let play = "baton play in.wav --guard guard.rack --record take.wav --force";
        (studio.spawn(play).finish(status), studio.read("take.wav"))
    };
    let (_, heard) = take("delay 500ms mix=100%", 0);
    assert_eq!(heard[0][24_000..33_600], studio.read("in.wav")[0]);

    let (said, heard) = take("channels select=2 { repeat 9 { gain +120 } }", 1);
    assert!(said.contains("the guard's stage"), "{said}");
    assert!(heard.iter().flatten().all(|&sample| sample == 0.0));

    assert!(take("limitr", 2).0.contains("guard.rack:1:1"));
    assert!(take("", 2).0.contains("the guard has no stages"));
}

#[test]
fn a_knob_turns_by_osc_and_a_setting_outlasts_a_reload() {
    let Some(studio) = studio() else { return };
    studio.write("a.rack", "knob cut=0%; gain $cut(0..-20); trim: gain 0");
    studio.write("b.rack", "gain $cut(0..-20)");
    let flags = "-r a.rack -r b.rack --set trim.db=-6";
    let mut show = Show::start(&studio, "", flags);
    show.reach(-6.0);
    show.send("cut", 50.0);
    let start = show.reach(-26.0);
    studio.write(
        "a.rack",
        "knob cut=0%; trim: gain 3; notch 9k; gain $cut(0..-20)",
    );
    let end = show.hear_reload(12_000);
    assert_eq!(show.gains(start..end), (-26.0, -26.0));
}
