//! Sound and survival on PulseAudio and PipeWire.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::net::UnixListener;

use crate::process::{Process, wait_until};
use crate::pulse_server::{Kind, STEREO, on_both_servers};
use crate::signal::{assert_holds, peak_db};
use crate::studio::Studio;

on_both_servers!(play_survives_a_restart, its_user_needs_no_cookie);

#[test]
fn play_and_live_give_what_render_gives() {
    let kind = Kind::PulseAudio;
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("cable", STEREO);
    server.add_sink("speakers", STEREO);
    studio.write("a.rack", "highpass 80; compressor threshold=-24dB ratio=3");
    studio.write("b.rack", "peak 2k gain=4; delay 20ms");
    studio.run("baton render pink in.wav --duration 1s --format f32");
    studio.run("baton render in.wav a.wav -r a.rack");
    studio.run("baton render a.wav b.wav -r b.rack");
    let (cable, speakers) = (
        server.record("cable", STEREO),
        server.record("speakers", STEREO),
    );

    let flags = "--block 8192 --clock shared --latency 0.6s";
    let live = studio.start(&format!(
        "baton live -r b.rack --input cable --output speakers {flags}"
    ));
    speakers.roll(100_000);
    studio
        .spawn("baton play in.wav -r a.rack --output cable --block 16384")
        .finish(0);
    speakers.roll(72_000);
    live.interrupt();
    assert_holds(&cable.channels(), &studio.read("a.wav"));
    assert_holds(&speakers.channels(), &studio.read("b.wav"));
}

/// On a busy machine PipeWire itself skips cycles, so only the samples that arrive are judged.
#[test]
fn pipewire_is_given_exact_samples() {
    let Some(studio) = Kind::PipeWire.studio() else {
        return;
    };
    let server = Kind::PipeWire.serve(&studio);
    server.add_sink("cable", STEREO);
    server.add_sink("speakers", STEREO);
    studio.run("baton render pink in.wav --duration 1s --format f32");
    let tape = server.record("speakers", STEREO);
    let live = studio.start(
        "baton live -e polarity --input cable --output speakers --block 8192 --clock shared",
    );
    let play = studio.start("baton play in.wav --loop --output cable");
    let sounding =
        |channel: &[f32]| Vec::from_iter(channel.iter().copied().filter(|&sample| sample != 0.0));
    wait_until("two seconds of sound", || {
        sounding(&tape.channels()[0]).len() > 96_000
    });
    let heard = tape.channels();
    play.interrupt();
    live.interrupt();
    for (heard, sent) in heard.iter().zip(studio.read("in.wav")) {
        let (heard, sent) = (
            sounding(heard),
            BTreeSet::from_iter(sent.iter().map(|sample| (-sample).to_bits())),
        );
        let exact = heard
            .iter()
            .filter(|sample| sent.contains(&sample.to_bits()));
        // The rest are in the fades around a dropout.
        assert!(exact.count() > heard.len() * 9 / 10);
    }
}

fn play_survives_a_restart(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("speakers", STEREO);
    let listing = studio.run("baton devices");
    assert!(listing.contains("output  speakers") && listing.contains("input   speakers.monitor"));
    let mut play = studio.start("baton play sine --output speakers");
    drop(server);
    play.expect("trying again");
    let server = kind.serve(&studio);
    server.add_sink("speakers", STEREO);
    play.expect("running on pulseaudio");
    let tape = server.record("speakers", STEREO);
    tape.roll(24_000);
    assert_eq!(peak_db(&tape.channels()[0]).round(), -18.0);
    play.interrupt();
}

fn its_user_needs_no_cookie(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("speakers", STEREO);
    let mut command = studio.command("baton play sine --output speakers --duration 0.1s");
    let said = Process::spawn(command.env("HOME", studio.path("empty"))).finish(0);
    assert!(said.contains("running on pulseaudio"), "{said}");
}

#[test]
fn a_server_that_refuses_is_never_passed_over_in_silence() {
    let studio = Studio::with(&[]).unwrap();
    studio.write(
        "alsa.conf",
        "pcm.default { type null } pcm.dac { type null }",
    );
    let socket = UnixListener::bind(studio.path("sock")).unwrap();
    std::thread::spawn(move || {
        // A 15-byte command: error, for request 0, access denied.
        let mut refusal = b"\0\0\0\x0f\xff\xff\xff\xff".to_vec();
        refusal.extend([0; 12].iter().chain(b"L\0\0\0\0L\0\0\0\0L\0\0\0\x01"));
        let refused = socket
            .incoming()
            .flatten()
            .inspect(|mut client| drop(client.write_all(&refusal)));
        Vec::from_iter(refused.take(2).chain(socket.incoming().flatten()))
    });
    let why = "pulseaudio: the server does not let baton in";
    let said = studio.spawn("baton play sine --duration 0.1s").finish(1);
    assert!(said.contains(why) && !said.contains("running on"), "{said}");
    let said = studio
        .spawn("baton play sine --duration 0.1s --output dac")
        .finish(0);
    assert!(
        said.contains(why) && said.contains("running on alsa"),
        "{said}"
    );
}

#[test]
fn a_late_callback_is_counted() {
    let Some(studio) = Kind::PulseAudio.studio() else {
        return;
    };
    let server = Kind::PulseAudio.serve(&studio);
    server.add_sink("speakers", STEREO);
    let tape = server.record("speakers", STEREO);
    let mut play = studio.start("baton play sine");
    tape.roll(24_000);
    play.signal(libc::SIGSTOP);
    tape.roll(24_000);
    play.signal(libc::SIGCONT);
    tape.roll(4800);
    let said = play.interrupt();
    let last = said.rsplit("xruns ").next().unwrap();
    assert!(
        last.starts_with(|digit| ('1'..='9').contains(&digit)),
        "{said}"
    );
}

#[test]
fn a_hang_up_ends_a_run_unless_it_began_under_nohup() {
    let Some(studio) = Kind::PulseAudio.studio() else {
        return;
    };
    let server = Kind::PulseAudio.serve(&studio);
    server.add_sink("speakers", STEREO);
    let mut command = studio.command("nohup");
    let mut kept = Process::spawn(command.args([env!("CARGO_BIN_EXE_baton"), "play", "sine"]));
    kept.expect("running on");
    let mut ended = studio.start("baton play sine");
    kept.signal(libc::SIGHUP);
    ended.signal(libc::SIGHUP);
    ended.finish(0);
    let tape = server.record("speakers", STEREO);
    let end = tape.roll(48_000);
    assert_eq!(peak_db(&tape.channels()[0][end - 24_000..]).round(), -18.0);
    kept.interrupt();
}
