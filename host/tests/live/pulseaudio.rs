//! PulseAudio with null sinks. It does not wait for a late client, so the buffers are long.

use crate::process::{Process, wait_until};
use crate::signal::{assert_holds, peak_db};
use crate::studio::{Studio, Tape};

fn studio() -> Option<Studio> {
    Studio::with(&["pulseaudio", "pactl", "parec"])
}

fn serve(studio: &Studio) -> Process {
    let mut command = studio.command(
        "pulseaudio -n --daemonize=no --exit-idle-time=-1 --use-pid-file=no --realtime=no \
         --high-priority=no --disable-shm=yes",
    );
    let socket = studio.path("sock");
    command.arg(format!(
        "--load=module-native-protocol-unix socket={} auth-anonymous=1",
        socket.display()
    ));
    for name in ["cable", "speakers"] {
        command.arg(format!(
            "--load=module-null-sink sink_name={name} format=float32le rate=48000 channels=2 norewinds=1"
        ));
    }
    let server = Process::spawn(&mut command);
    wait_until("PulseAudio", || {
        let sinks = studio.command("pactl list short sinks").output().unwrap();
        String::from_utf8_lossy(&sinks.stdout).contains("speakers")
    });
    server
}

fn record(studio: &Studio, sink: &str) -> Tape {
    let flags = "--raw --format=float32le --rate=48000 --channels=2 --latency-msec=20";
    let tape = Tape {
        _recorder: studio.spawn(&format!("parec -d {sink}.monitor {flags} {sink}.raw")),
        path: studio.path(&format!("{sink}.raw")),
        header: 0,
        channels: 2,
        decode: f32::from_le_bytes,
    };
    tape.roll(4800);
    tape
}

#[test]
fn play_and_live_give_what_render_gives() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio);
    studio.write("a.rack", "highpass 80; compressor threshold=-24dB ratio=3");
    studio.write("b.rack", "peak 2k gain=4; delay 20ms");
    studio.run("baton render pink in.wav --duration 1s --format f32");
    studio.run("baton render in.wav a.wav -r a.rack");
    studio.run("baton render a.wav b.wav -r b.rack");
    let (cable, speakers) = (record(&studio, "cable"), record(&studio, "speakers"));

    let flags = "--block 8192 --clock shared --latency 0.6s";
    let live = studio.start(&format!(
        "baton live -r b.rack --input cable --output speakers {flags}"
    ));
    speakers.roll(100_000);
    studio
        .spawn("baton play in.wav -r a.rack --output cable --block 16384")
        .finish(0);
    speakers.roll(72_000);
    assert!(live.interrupt().contains("xruns unknown"));
    assert_holds(&cable.channels(), &studio.read("a.wav"));
    assert_holds(&speakers.channels(), &studio.read("b.wav"));
}

#[test]
fn play_survives_a_restart() {
    let Some(studio) = studio() else { return };
    let server = serve(&studio);
    let listing = studio.run("baton devices");
    assert!(listing.contains("output  speakers") && listing.contains("input   cable.monitor"));
    let mut play = studio.start("baton play sine --output speakers");
    drop(server);
    play.expect("trying again");
    let _server = serve(&studio);
    play.expect("running on pulseaudio");
    let tape = record(&studio, "speakers");
    tape.roll(24_000);
    assert_eq!(peak_db(&tape.channels()[0]).round(), -18.0);
    play.interrupt();
}
