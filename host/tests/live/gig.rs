//! A guitarist's evening on JACK: a pedal board, presets, and a server that restarts.

use std::f32::consts::TAU;
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use ::jack::contrib::ClosureProcessHandler;
use ::jack::{AudioOut, Client, ClientOptions, Control, MidiOut, RawMidi};
use baton_conformance::{AmpModel, peak};

use crate::osc::Remote;
use crate::process::{Process, wait_until};
use crate::signal::treble_db;
use crate::studio::Studio;
use crate::{jack, recipes};

const IS_PEDAL: &str = "BATON_TEST_IS_PEDAL";
const PERIOD: usize = 64;

/// A client that plays 100 Hz on `guitar`. It sends each line of its stdin as a MIDI message, and a
/// pulse on `mark` in the same cycle.
fn be_pedal() {
    let (client, _) = Client::new("pedal", ClientOptions::NO_START_SERVER).unwrap();
    let [mut guitar, mut mark] =
        ["guitar", "mark"].map(|name| client.register_port(name, AudioOut::default()).unwrap());
    let mut midi = client.register_port("midi", MidiOut::default()).unwrap();
    let ((sender, messages), mut frame) = (mpsc::channel::<Vec<u8>>(), 0);
    let cycle = ClosureProcessHandler::new(move |_, scope| {
        for sample in guitar.as_mut_slice(scope) {
            (*sample, frame) = (
                0.125 * (TAU * frame as f32 / 480.0).sin(),
                (frame + 1) % 480,
            );
        }
        let (mark, mut midi) = (mark.as_mut_slice(scope), midi.writer(scope));
        mark.fill(0.0);
        if let Ok(bytes) = &messages.try_recv() {
            mark[0] = 0.5;
            midi.write(&RawMidi { time: 0, bytes }).unwrap();
        }
        Control::Continue
    });
    let _active = client.activate_async((), cycle).unwrap();
    eprintln!("pedal is ready");
    for line in std::io::stdin().lines() {
        sender
            .send(
                line.unwrap()
                    .split(' ')
                    .map(|byte| byte.parse().unwrap())
                    .collect(),
            )
            .unwrap();
    }
}

/// The pedal needs the studio's environment, so the test starts itself again to be it.
fn pedal(studio: &Studio) -> (Process, impl FnMut(&str) + use<>) {
    let name = std::thread::current().name().unwrap().to_owned();
    let mut command = studio.command(&format!("self {name} --exact --nocapture"));
    let mut pedal = Process::spawn(command.env(IS_PEDAL, "1"));
    pedal.expect("pedal is ready");
    let mut stdin = pedal.stdin();
    (pedal, move |message| writeln!(stdin, "{message}").unwrap())
}

fn studio() -> Option<Studio> {
    if std::env::var_os(IS_PEDAL).is_some() {
        be_pedal();
        return None;
    }
    jack::studio()
}

fn connections(studio: &Studio, port: &str) -> Vec<String> {
    let listing = studio.run(&format!("jack_lsp -c {port}"));
    listing
        .lines()
        .skip(1)
        .map(|line| line.trim().into())
        .collect()
}

#[test]
fn the_manuals_rig_changes_preset_over_midi_within_two_callbacks() {
    let Some(studio) = studio() else { return };
    let _server = jack::serve(&studio, 48_000, PERIOD);
    let command = recipes::follow(&studio, "A guitar rig");
    studio.write("rig/clean.nam", &AmpModel::Leaky.text(0.1));
    studio.write("rig/crunch.nam", &AmpModel::Stacked.text(0.1));
    studio.write("cab.rack", "highpass 70; lowpass 4k");
    studio.run(
        "baton render impulse rig/cab.wav --duration 0.1s --channels 1 --format f32 -r cab.rack",
    );
    let (_pedal, mut send) = pedal(&studio);
    let mut rig = studio.spawn(&format!("{command} --midi pedal --osc 0"));
    let remote = Remote::of(&mut rig);
    studio.run("jack_connect pedal:guitar rig:in_1");
    let tape = jack::record_ports(
        &studio,
        &["pedal:mark", "rig:out_1", "rig:out_2"].map(String::from),
    );

    let mut ends = vec![tape.roll(24_000)];
    for (program, name) in [(1, "2 crunch"), (2, "3 lead")] {
        send(&format!("192 {program}"));
        rig.expect(&format!("preset {program}: {name}"));
        ends.push(tape.roll(if program == 1 { 48_000 } else { 144_000 }));
    }
    let heard = tape.channels();
    assert_eq!(heard[1], heard[2]);
    for (end, name) in ends.into_iter().zip(["1 clean", "2 crunch", "3 lead"]) {
        studio.write("one.rack", &format!("include \"rig/{name}.rack\""));
        studio.run("baton render sine:100Hz want.wav --level -18.0618dB --duration 3s --tail none --format f32 -r one.rack --force");
        let ratio = peak(&heard[1][end - 4800..end]) / peak(&studio.read("want.wav")[0][139_200..]);
        // The reverb's resonances drift.
        assert!(
            (ratio - 1.0).abs() < if name == "3 lead" { 0.3 } else { 1e-3 },
            "{name}: {ratio}"
        );
    }
    let marks = Vec::from_iter((0..heard[0].len()).filter(|&frame| heard[0][frame] != 0.0));
    assert_eq!(marks.len(), 2);
    let out = &heard[1];
    let steady = treble_db(&out[marks[0] - 9600..marks[0]], 48e3)
        .max(treble_db(&out[marks[1] - 9600..marks[1]], 48e3));
    for mark in marks {
        let change = (mark - 4800..)
            .find(|&frame| (out[frame] - out[frame - 480]).abs() > 1e-5)
            .unwrap();
        assert!(
            (mark..mark + 2 * PERIOD).contains(&change),
            "{change} for {mark}"
        );
        assert!(treble_db(&out[mark - 4800..mark + 4800], 48e3) < steady + 6.0);
    }

    send("176 11 127");
    wait_until("the pedal", || remote.read("drive") == 100.0);
    for _ in 0..2 {
        send("176 64 127");
        send("176 64 0");
        // Taps go by the wall's clock, which a busy server falls behind.
        std::thread::sleep(Duration::from_secs(1));
    }
    assert_ne!(remote.read("bpm"), 110.0);
    send("192 9");
    rig.expect("there is no preset for program 9");
    assert_eq!(remote.read("preset"), 2.0);
}

#[test]
fn the_users_patching_comes_back_with_the_server_and_with_a_late_device() {
    let Some(studio) = studio() else { return };
    let server = jack::serve(&studio, 48_000, 256);
    let mut rig = studio.start("baton live --name rig");
    let _bare = studio.start("baton live --name bare --no-connect");
    assert!(
        studio
            .spawn("baton live --name rig")
            .finish(1)
            .contains("give another --name")
    );
    assert_eq!(connections(&studio, "rig:out_2"), ["system:playback_2"]);
    assert_eq!(connections(&studio, "bare:out_2"), [""; 0]);

    let first = pedal(&studio);
    studio.run("jack_connect pedal:midi rig:midi_in");
    studio.run("jack_disconnect rig:out_1 system:playback_1");
    studio.run("jack_connect rig:out_1 bare:in_2");
    // Long enough for the missing cable to be taken for the user's wish.
    jack::record_ports(&studio, &["rig:out_1".into()]).roll(48_000);
    drop((first, server));
    rig.expect("trying again");
    let _server = jack::launch(&studio, 48_000, 256);
    rig.expect("running on");
    let _second = pedal(&studio);
    wait_until("the patch", || {
        connections(&studio, "rig:midi_in") == ["pedal:midi"]
            && connections(&studio, "rig:out_1").contains(&"bare:in_2".into())
    });
    assert_eq!(connections(&studio, "rig:out_1"), ["bare:in_2"]);
    assert_eq!(connections(&studio, "rig:out_2"), ["system:playback_2"]);
    rig.interrupt();
}

#[test]
fn a_pedal_moves_a_plug_in_and_its_values_are_saved_as_whole_numbers() {
    let Some(studio) = studio() else { return };
    let _server = jack::serve(&studio, 48_000, 256);
    let swh = "plugin http://plugin.org.uk/swh-plugins";
    studio.write(
        "a.rack",
        &format!("{swh}/amp gain=0 midi(7 range=-20..0); {swh}/lowpass_iir stages=1 midi(7)"),
    );
    let (_pedal, mut send) = pedal(&studio);
    let mut rig = studio
        .spawn("baton live -r a.rack --name rig --midi pedal --no-connect --osc 0 --save b.rack");
    let remote = Remote::of(&mut rig);
    studio.run("jack_connect pedal:guitar rig:in_1");
    wait_until("the pedal", || {
        !connections(&studio, "rig:midi_in").is_empty()
    });
    let tape = jack::record_ports(&studio, &["rig:out_1".into()]);
    send("176 7 40");
    let wanted = 0.125 * 10_f32.powf(40.0 / 127.0 - 1.0);
    wait_until("the pedal's level", || {
        let end = tape.roll(4800);
        (peak(&tape.channels()[0][end - 4800..end]) / wanted - 1.0).abs() < 0.01
    });
    remote.send("save", &[]);
    rig.expect("b.rack");
    assert!(studio.run("baton check -r b.rack").contains("stages=4 "));
}
