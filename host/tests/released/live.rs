//! The flags of `play`, `live` and `devices`, and the OSC addresses, on a JACK server of our own.

use std::net::UdpSocket;

use rosc::{OscMessage, OscPacket, OscType};

use crate::process::{Process, wait_until};
use crate::studio::{Studio, Tape};

fn serve() -> Option<(Process, Studio)> {
    let studio = Studio::with(&["jackd", "jack_wait", "jack_rec"])?;
    let name = studio.jack_name();
    let server = studio.spawn(&format!(
        "jackd -n {name} -r -S -t 500 -d dummy -r 48000 -p 256"
    ));
    studio.run("jack_wait -w -t 60");
    Some((server, studio))
}

fn peak_db(samples: &[f32]) -> f32 {
    20.0 * samples
        .iter()
        .fold(1e-5, |peak, x| x.abs().max(peak))
        .log10()
}

#[test]
fn every_osc_address_changes_the_sound() {
    let Some((_server, studio)) = &serve() else {
        return;
    };
    studio.write("a.rack", "trim: gain -2dB");
    let mut play = studio.spawn("baton play sine:100Hz -r a.rack --osc 0");
    let address = play.expect("127.0.0.1:");
    play.expect("running on");
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(address.rsplit(' ').next().unwrap()).unwrap();
    let port = format!("cpal_client_{}_out:out_0", play.id());
    let tape = Tape {
        _recorder: studio.spawn(&format!(
            "jack_rec -f heard.wav -d 900 -b 32 -B 2097152 {port}"
        )),
        path: studio.path("heard.wav"),
        header: 44,
        channels: 1,
        decode: |bytes| i32::from_le_bytes(bytes) as f32 / 2_f32.powi(31),
    };
    for (address, value, level_db) in [
        ("/baton/trim/db", OscType::Float(-12.0), -30.0),
        ("/baton/TRIM/dB", OscType::Int(-6), -24.0),
        ("/baton/trim/bypass", OscType::Bool(true), -18.0),
        ("/baton/trim/bypass", OscType::Long(0), -24.0),
        ("/baton/input-gain", OscType::Double(9.0), -15.0),
        ("/baton/mute", OscType::Float(1.0), -100.0),
        ("/baton/mute", OscType::Bool(false), -15.0),
    ] {
        let (addr, args) = (address.into(), vec![value]);
        let packet = rosc::encoder::encode(&OscPacket::Message(OscMessage { addr, args }));
        socket.send(&packet.unwrap()).unwrap();
        wait_until(&format!("{level_db} dB after {address}"), || {
            // Every period of a stretch must agree, so that a glide through the level does not.
            let end = tape.roll(4800);
            let heard = tape.channels().remove(0);
            let mut periods = heard[end - 4800..end].chunks(480);
            periods.all(|period| (peak_db(period) - level_db).abs() < 0.1)
        });
    }
    play.interrupt();
}

#[test]
fn play_live_and_devices_take_every_flag() {
    let Some((_server, studio)) = &serve() else {
        return;
    };
    assert!(studio.run("baton devices --host jack").contains("48000"));
    studio.write("a.rack", "gain -2dB");
    studio.run("baton render sine:100Hz in.wav --duration 0.2s");
    let shared = "--no-fuse --input-gain -4dB --duration 0.3s --record take.wav --force --plain \
        --host jack --output output --output-channels 2,1 --rate 48k --block 256 \
        --osc 127.0.0.1:0";
    for (line, level_db) in [
        ("play in.wav --start 0.1s --loop --rack a.rack -q", -24.0),
        ("play in.wav --loop --effects polarity --quiet", -22.0),
        (
            "live -e polarity --input input --input-channels 1-2 --clock auto --latency 20ms",
            -100.0,
        ),
    ] {
        studio.write("take.wav", "");
        studio.spawn(&format!("baton {line} {shared}")).finish(0);
        let take = studio.read("take.wav").remove(0);
        assert!((peak_db(&take) - level_db).abs() < 0.1, "{line}");
        assert!(take.len() >= 14_400, "{line}: {} frames", take.len());
    }
    // There is no MIDI input here, which is a failure but not a mistake in the command line.
    for command in ["play in.wav", "live"] {
        let said = studio
            .spawn(&format!("baton {command} --midi keys"))
            .finish(1);
        assert!(said.contains("MIDI"), "{said}");
    }
}
