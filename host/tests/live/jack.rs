//! JACK's dummy driver, in the mode in which it waits for every client.

use std::fs;
use std::net::UdpSocket;

use crate::process::Process;
use crate::signal::{assert_holds, onset, peak_db, treble_db};
use crate::studio::{Studio, Tape};

const HUM: &str = "baton play sine:100Hz --input-gain +6dB";

pub(crate) fn studio() -> Option<Studio> {
    Studio::with(&["jackd", "jack_wait", "jack_rec", "jack_connect", "jack_lsp"])
}

/// For a baton that is already waiting. JACK can stall if `jack_wait` leaves just as that joins.
pub(crate) fn launch(studio: &Studio, rate: u32, period: usize) -> Process {
    let name = studio.jack_name();
    studio.spawn(&format!(
        "jackd -n {name} -r -S -t 500 -d dummy -r {rate} -p {period}"
    ))
}

pub(crate) fn serve(studio: &Studio, rate: u32, period: usize) -> Process {
    let server = launch(studio, rate, period);
    studio.run("jack_wait -w -t 60");
    server
}

/// By the name that it had in the first release, which is now an alias.
fn port(baton: &Process, side: &str, channel: usize) -> String {
    format!("cpal_client_{}_{side}:{side}_{channel}", baton.id())
}

fn connect(studio: &Studio, from: &Process, to: &Process, channels: [(usize, usize); 2]) {
    for (output, input) in channels {
        studio.run(&format!(
            "jack_connect {} {}",
            port(from, "out", output),
            port(to, "in", input)
        ));
    }
}

/// Records both outputs of each process.
pub(crate) fn record(studio: &Studio, batons: &[&Process]) -> Tape {
    let ports = batons
        .iter()
        .flat_map(|baton| [0, 1].map(|channel| port(baton, "out", channel)));
    record_ports(studio, &Vec::from_iter(ports))
}

pub(crate) fn record_ports(studio: &Studio, ports: &[String]) -> Tape {
    let _ = fs::remove_file(studio.path("heard.wav"));
    let tape = Tape {
        _recorder: studio.spawn(&format!(
            "jack_rec -f heard.wav -d 900 -b 32 -B 2097152 {}",
            ports.join(" ")
        )),
        path: studio.path("heard.wav"),
        // JACK may join the recorder's ports in different cycles, so the first ones are left out.
        header: 44 + 4096 * 4 * ports.len(),
        channels: ports.len(),
        decode: |bytes| i32::from_le_bytes(bytes) as f32 / 2_f32.powi(31),
    };
    tape.roll(16_000);
    tape
}

#[test]
fn play_and_live_give_what_render_gives() {
    let Some(studio) = studio() else { return };
    studio.write(
        "a.rack",
        "highpass 80; chorus; compressor threshold=-24dB ratio=3; limiter",
    );
    studio.write(
        "b.rack",
        "peak 2k gain=4; reverb decay=0.3s mix=30% modulation=0%; limiter",
    );
    studio.run("baton render pink in.wav --duration 1s --format f32");
    studio.run("baton render in.wav a.wav -r a.rack --tail none");
    studio.run("baton render a.wav b.wav -r b.rack --tail none");
    for period in [32, 256] {
        let _server = serve(&studio, 48_000, period);
        let (play, go) = studio.cue("in.wav", "-r a.rack");
        let live = studio.start("baton live -r b.rack");
        connect(&studio, &play, &live, [(0, 0), (1, 1)]);
        let tape = record(&studio, &[&play, &live]);
        go();
        play.finish(0);
        tape.roll(4800);
        let heard = tape.channels();
        assert_holds(&heard[..2], &studio.read("a.wav"));
        assert_holds(&heard[2..], &studio.read("b.wav"));
        live.interrupt();
    }
}

#[test]
fn live_adds_no_latency_and_feeds_one_input_to_both_sides() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    studio.run("baton render impulse in.wav --duration 0.3s --level -6dB --format f32");
    let (play, go) = studio.cue("in.wav", "");
    let live = studio.start("baton live --input-channels 3 --input-gain -6dB");
    connect(&studio, &play, &live, [(0, 2), (1, 0)]);
    let tape = record(&studio, &[&play, &live]);
    go();
    play.finish(0);
    tape.roll(4800);
    let heard = tape.channels();
    assert_eq!(onset(&heard[2]), onset(&heard[0]));
    assert!((peak_db(&heard[2]) + 12.0).abs() < 0.01);
    assert_eq!(heard[2], heard[3]);
}

#[test]
fn a_hundred_reloads_and_a_sweep_make_no_click() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    studio.write("a.rack", "");
    let mut play = studio.spawn(&format!("{HUM} -r a.rack --osc 0"));
    let osc = play.expect("listening for OSC on 127.0.0.1:");
    play.expect("running on");
    let tape = record(&studio, &[&play]);

    for turn in 0..100_usize {
        let (hertz, db) = (60 + turn * 397 % 3000, (turn * 7 % 16) as f32 - 10.0);
        let structure = [
            "",
            "highpass 40",
            "limiter; lowpass 300",
            "chain mix=60% { allpass 120; delay 7ms }",
            "parallel { gain -6; chain { notch 100; delay 31ms } }",
            "lowshelf 200 gain=-4; reverb decay=0.3s mix=10%",
            "lowshelf 200 gain=-4 bypass",
        ][turn / 2 % 7];
        let [first, last] = if turn / 6 % 2 == 0 {
            [structure, ""]
        } else {
            ["", structure]
        };
        let rack = format!("{first}\npeak {hertz} gain={db}\ngain {}\n{last}", db / 2.0);
        if turn % 3 == 0 {
            studio.write(".a.rack.new", &rack);
            fs::rename(studio.path(".a.rack.new"), studio.path("a.rack")).unwrap();
        } else {
            studio.write("a.rack", &rack);
        }
        play.expect("reloaded");
    }

    studio.write(
        "a.rack",
        "highpass 10; tone: peak 1k gain=-12 q=2; lowpass 9k",
    );
    play.expect("reloaded: 3 stages");
    let (socket, start) = (UdpSocket::bind("127.0.0.1:0").unwrap(), tape.roll(12_000));
    socket.connect(osc.rsplit(' ').next().unwrap()).unwrap();
    let send = |param: &str, value: f32| {
        let (addr, args) = (format!("/baton/tone/{param}"), vec![value.into()]);
        let packet = rosc::OscPacket::Message(rosc::OscMessage { addr, args });
        socket
            .send(&rosc::encoder::encode(&packet).unwrap())
            .unwrap();
    };
    for step in (0..=40_u8).rev() {
        send("freq", 100.0 * (f32::from(step) / 10.0).exp2());
        tape.roll(256);
    }
    let swept = tape.roll(24_000);
    send("bypass", 1.0);
    let end = tape.roll(24_000);

    let heard = &tape.channels()[0];
    let click = treble_db(&heard[..end], 48e3);
    assert!(click < -80.0, "{click} dBFS above 1 kHz");
    for (frame, expected) in [(start, -12.0), (swept, -24.0), (end, -12.0)] {
        let level = peak_db(&heard[frame - 480..frame]);
        assert!((level - expected).abs() < 0.3, "{level} dB, not {expected}");
    }
    assert!(play.interrupt().contains("underruns 0"));
}

#[test]
fn a_broken_rack_changes_nothing_and_a_replaced_impulse_response_is_heard() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    let impulse = |db| {
        studio.run(&format!(
            "baton render impulse ir.wav --duration 10ms --level {db} --force"
        ))
    };
    impulse(-6);
    studio.write("a.rack", "convolve ir.wav");
    let mut play = studio.start(&format!("{HUM} -r a.rack --record take.wav"));
    let tape = record(&studio, &[&play]);
    let level = || {
        let end = tape.roll(24_000);
        peak_db(&tape.channels()[0][end - 480..end]).round()
    };

    studio.write("a.rack", "convolve ir.wav\ngian -6");
    play.expect("a.rack:2:1");
    play.expect("did you mean `gain`?");
    assert_eq!(level(), -18.0);
    studio.write("a.rack", "convolve ir.wav");
    play.expect("reloaded");
    impulse(-20);
    play.expect("reloaded");
    assert_eq!(level(), -32.0);

    play.interrupt();
    let mut take = studio.read("take.wav").remove(0);
    take.extend([0.0; 480]);
    assert!(
        take.len() > 60_000 && treble_db(&take, 48e3) < -80.0,
        "Ctrl-C cut the recording"
    );
}

#[test]
fn play_resumes_where_it_was_when_the_server_returns_at_another_rate() {
    let Some(studio) = studio() else { return };
    let server = serve(&studio, 48_000, 256);
    studio.run("baton render sine:100Hz in.wav --duration 3s --rate 48k --format f32");
    let mut play = studio.start("baton play in.wav --record take.wav");
    drop(record(&studio, &[&play]));
    drop(server);
    play.expect("trying again");
    let _server = launch(&studio, 44_100, 128);
    assert!(play.expect("running on").contains("44100 Hz"));
    play.finish(0);

    let [before, after] = ["take.wav", "take-2.wav"].map(|name| studio.read(name).remove(0));
    let sounding = after.iter().rposition(|&sample| sample != 0.0).unwrap();
    let seconds = before.len() as f64 / 48e3 + sounding as f64 / 44.1e3;
    assert!((seconds - 3.0).abs() < 1e-3, "it played {seconds} s");
    assert!(treble_db(&after[..sounding - 2000], 44.1e3) < -100.0);
}

#[test]
fn live_survives_a_server_that_hangs_and_one_that_restarts() {
    let Some(studio) = studio() else { return };
    let mut server = serve(&studio, 48_000, 256);
    studio.write("a.rack", "gain -6");
    let mut live = studio.start("baton live -r a.rack");
    live.expect("DSP");
    server.signal(libc::SIGSTOP);
    live.expect("has stopped calling back");
    server.signal(libc::SIGCONT);
    live.expect("running on");

    drop(server);
    live.expect("trying again");
    studio.write("a.rack", "gain -12");
    live.expect("reloaded");
    let _server = launch(&studio, 48_000, 64);
    live.expect("running on");
    let play = studio.start(HUM);
    connect(&studio, &play, &live, [(0, 0), (1, 1)]);
    let heard = record(&studio, &[&live]).channels();
    assert_eq!(peak_db(&heard[0][8000..]).round(), -24.0);
    live.interrupt();
}

#[test]
fn a_refusal_says_what_the_server_offers() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    assert!(
        studio
            .run("baton devices")
            .contains("48000 Hz, blocks of 256 frames")
    );
    for (flags, answer) in [
        ("--rate 44.1k", "runs at 48000 Hz, not 44100 Hz"),
        ("--block 64", "takes blocks of 256 frames, not 64"),
        ("--input mic", "its inputs are:\n    input (JACK Input)"),
        (
            "--input-channels 1,2 --output-channels 1",
            "gives 2 channels, and the list of output channels names 1: mix down in the rack, or add to --output-channels",
        ),
    ] {
        let said = studio
            .spawn(&format!("baton live --record take.wav {flags}"))
            .finish(1);
        assert!(said.contains(answer), "{said}");
    }
    assert!(!studio.path("take.wav").exists());
}

#[path = "../../examples/hot_reload.rs"]
#[allow(dead_code, reason = "its `main`")]
mod hot_reload;

#[test]
fn the_hot_reload_example_follows_its_rack_without_a_click() {
    // It needs the studio's environment, so this test starts itself again to be the example.
    const IS_EXAMPLE: &str = "BATON_TEST_IS_EXAMPLE";
    if std::env::var_os(IS_EXAMPLE).is_some() {
        return hot_reload::play("a.rack", Some("jack")).unwrap();
    }
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    studio.write("a.rack", "gain -6");
    let name = std::thread::current().name().unwrap().to_owned();
    let mut command = studio.command(&format!("self {name} --exact --nocapture"));
    let mut example = Process::spawn(command.env(IS_EXAMPLE, "1"));
    example.expect("playing");
    let tape = record(&studio, &[&example]);
    for (rack, answer, db) in [
        ("gian -6", "did you mean `gain`?", -26.0),
        ("allpass 1k; gain -12", "reloaded", -32.0),
    ] {
        studio.write("a.rack", rack);
        example.expect(answer);
        let end = tape.roll(24_000);
        assert_eq!(peak_db(&tape.channels()[1][end - 480..end]).round(), db);
    }
    assert!(treble_db(&tape.channels()[0][8000..], 48e3) < -80.0);
}

#[test]
fn channels_past_the_systems_ports_are_announced() {
    let Some(studio) = studio() else { return };
    let _server = serve(&studio, 48_000, 256);
    let said = |flags| {
        studio
            .spawn(&format!("baton live --duration 0.1s {flags}"))
            .finish(0)
    };
    assert!(!said("").contains("warning"));
    let past = said("--input-channels 1,5 --output-channels 4,3");
    assert!(
        past.contains("nothing is connected to output 3, 4"),
        "{past}"
    );
    assert!(past.contains("nothing is connected to input 5"), "{past}");
}
