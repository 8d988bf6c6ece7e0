//! `--sink`, on PulseAudio and PipeWire.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::process::{Process, wait_until};
use crate::pulse_server::{Kind, STEREO, Server, on_both_servers};
use crate::recipes;
use crate::signal::{onset, peak_db};
use crate::studio::{Studio, Tape};

on_both_servers!(
    the_manuals_eq_survives_its_output_being_unplugged,
    it_follows_the_users_choice_and_replaces_a_killed_batons_sink,
    it_dozes_and_loses_no_sound_on_waking,
);

/// Neither server waits for a late client.
const ROOMY: &str = "--block 4096 --clock shared";

fn wait_for_level(tape: &Tape, db: f32) {
    wait_until(&format!("{db} dB"), || {
        let end = tape.roll(4800);
        (peak_db(&tape.channels()[0][end - 4800..end]) - db).abs() < 0.05
    });
}

fn default_sink(studio: &Studio) -> String {
    studio.run("pactl get-default-sink").trim().into()
}

fn speakers<'a>(kind: Kind, studio: &'a Studio) -> (Server<'a>, String) {
    let server = kind.serve(studio);
    let module = server.add_sink("speakers", STEREO);
    server.set_default("sink", "speakers");
    (server, module)
}

fn the_manuals_eq_survives_its_output_being_unplugged(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let (server, module) = speakers(kind, &studio);
    let command = recipes::follow(&studio, "EQ for every program");
    studio.run("baton render sine:52Hz tone.wav --duration 100s");
    studio.run("baton render tone.wav want.wav -r room.rack --duration 2s --format f32");
    let level = peak_db(&studio.read("want.wav")[0][72_000..]);
    let mut eq = studio.start(&format!("{command} {ROOMY}"));
    let _music = studio.spawn("paplay tone.wav");
    let tape = server.record("speakers", STEREO);
    wait_for_level(&tape, level);
    studio.run("pactl set-sink-volume room 0.5");
    wait_for_level(&tape, level - 6.02);

    drop(tape);
    studio.run(&format!("pactl unload-module {module}"));
    eq.expect("there is no output");
    server.add_sink("speakers", STEREO);
    eq.expect("running on");
    wait_for_level(&server.record("speakers", STEREO), level - 6.02);

    eq.interrupt();
    assert!(!studio.run("pactl list short sinks").contains("room"));
    wait_until("the old default", || default_sink(&studio) == "speakers");
}

fn it_follows_the_users_choice_and_replaces_a_killed_batons_sink(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let (server, _) = speakers(kind, &studio);
    let mut killed = studio.spawn("baton live --sink room --output headphones");
    killed.expect("no output is named `headphones`");
    let phones = server.add_sink("headphones", STEREO);
    killed.expect("room.monitor to headphones");
    for name in ["room", "speakers"] {
        let said = studio.spawn(&format!("baton live --sink {name}")).finish(1);
        assert!(said.contains("already"), "{said}");
    }
    killed.signal(libc::SIGKILL);
    drop(killed);
    wait_until("its streams to go", || {
        !studio.run("pactl list short clients").contains("baton")
    });

    server.set_default("sink", "speakers");
    let mut eq = studio.spawn("baton live --sink room");
    eq.expect("room.monitor to speakers");
    studio.run("pactl set-default-sink headphones");
    eq.expect("room.monitor to headphones");
    assert_eq!(default_sink(&studio), "room");
    studio.run(&format!("pactl unload-module {phones}"));
    eq.expect("room.monitor to speakers");
    eq.interrupt();
    assert!(!studio.run("pactl list short sinks").contains("room"));
}

fn it_dozes_and_loses_no_sound_on_waking(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let (server, _) = speakers(kind, &studio);
    studio.run("baton render pink in.wav --duration 0.2s --pad 0s,1s --format f32");
    studio.write("a.rack", "polarity");
    let mut eq = studio.start(&format!("baton live --sink room -r a.rack {ROOMY}"));
    let is_dozing = || studio.run("pactl list sink-inputs").contains("Corked: yes");
    let want = studio.read("in.wav").remove(0);
    for sign in [-1.0, 1.0] {
        wait_until("a doze", is_dozing);
        let tape = server.record("speakers", STEREO);
        studio.run("paplay in.wav");
        tape.roll(48_000);
        let heard = tape.channels().remove(0);
        let start = onset(&heard) - onset(&want);
        let lost =
            (0..9600).find(|&frame| (heard[start + frame] - sign * want[frame]).abs() > 1e-6);
        assert_eq!(lost, None);
        // An edit is taken while it dozes.
        wait_until("a doze", is_dozing);
        studio.write("a.rack", "gain 0");
        eq.expect("reloaded");
    }
    assert!(eq.interrupt().contains("underruns 0"));
}

#[test]
fn realtime_kit_is_asked_when_the_kernel_refuses() {
    const CAP_SYS_NICE: libc::c_ulong = 23;
    let Some(studio) = Kind::PulseAudio.studio() else {
        return;
    };
    let _server = speakers(Kind::PulseAudio, &studio);
    studio.write("dbus-send", "#!/bin/sh\necho \"$@\" >> asked");
    std::fs::set_permissions(studio.path("dbus-send"), PermissionsExt::from_mode(0o755)).unwrap();
    let is_refused = |path: &str| {
        let mut command = studio.command("baton play pink --duration 0.1s");
        // SAFETY: the child makes two system calls, on its own locals.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_NICE);
                libc::setrlimit(libc::RLIMIT_RTPRIO, &std::mem::zeroed());
                Ok(())
            })
        };
        Process::spawn(command.env("PATH", studio.path(path)))
            .finish(0)
            .contains("without real-time priority")
    };
    assert!(is_refused("nowhere") && !is_refused(""));
    let asked = std::fs::read_to_string(studio.path("asked")).unwrap();
    assert!(
        asked.contains("RealtimeKit1.MakeThreadRealtimeWithPID uint64:"),
        "{asked}"
    );
}
