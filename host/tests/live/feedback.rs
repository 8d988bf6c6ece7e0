//! An output never comes to feed the input, whatever happens to the devices.

use crate::process::wait_until;
use crate::pulse_server::{Kind, STEREO, Server, on_both_servers};
use crate::signal::peak_db;

/// With any way back from its output to its input, this howls.
const LOUD: &str = "baton live -r loud.rack --block 2048";

/// The peak in the sink over the next while.
fn level_db(server: &Server<'_>, sink: &str) -> f32 {
    let tape = server.record(sink, STEREO);
    tape.roll(24_000);
    peak_db(&tape.channels()[0]).round()
}

on_both_servers!(
    a_named_output_is_waited_for_in_silence,
    a_named_input_is_waited_for_in_silence,
    an_output_that_the_input_hears_is_refused,
    a_loop_that_forms_later_stops_the_sound,
    the_default_output_is_followed_but_not_into_a_loop,
);

fn a_named_output_is_waited_for_in_silence(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("eq", STEREO);
    let module = server.add_sink("usb_dac", STEREO);
    server.set_default("sink", "eq");
    studio.write("loud.rack", "gain 6; limiter");
    let _music = studio.start("baton play sine --output eq");
    let mut live = studio.start(&format!("{LOUD} --input eq.monitor --output dac"));
    // A part of the name now fits this one alone.
    server.add_sink("other_dac", STEREO);
    studio.run(&format!("pactl unload-module {module}"));
    live.expect("no output is named `usb_dac`");
    assert_eq!(level_db(&server, "eq"), -18.0);
    assert_eq!(level_db(&server, "other_dac"), f32::NEG_INFINITY);
    server.add_sink("usb_dac", STEREO);
    live.expect("running on pulseaudio: eq.monitor to usb_dac");
    wait_until("the music", || level_db(&server, "usb_dac") == -12.0);
    live.interrupt();
}

fn a_named_input_is_waited_for_in_silence(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("dac", STEREO);
    let module = server.add_sink("eq", STEREO);
    studio.write("loud.rack", "gain 6; limiter");
    let _music = studio.start("baton play sine --output dac");
    let mut live = studio.start(&format!("{LOUD} --input eq.monitor --output dac"));
    studio.run(&format!("pactl unload-module {module}"));
    live.expect("no input is named `eq.monitor`");
    assert_eq!(level_db(&server, "dac"), -18.0);
    live.interrupt();
}

fn an_output_that_the_input_hears_is_refused(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    for sink in ["eq", "dac", "send"] {
        server.add_sink(sink, STEREO);
    }
    server.load("remap-sink sink_name=remapped master=eq");
    server.load("remap-source source_name=mic master=eq.monitor");
    server.load("loopback source=send.monitor sink=remapped");
    server.wait_for("source", "mic");
    server.set_default("sink", "eq");
    server.set_default("source", "mic");
    studio.write("alsa.conf", "pcm.default { type pulse }");
    for flags in [
        "--input eq.monitor --output eq",
        "--input eq.monitor",
        "--input mic --output send",
        "",
        "--host alsa",
    ] {
        let said = studio
            .spawn(&format!("baton live --duration 1s {flags}"))
            .finish(1);
        assert!(
            said.contains("would howl") && !said.contains("running on"),
            "{flags}: {said}"
        );
    }
    studio.run("baton live --duration 0.1s --output dac");
    studio.run("baton live --duration 0.1s --input send.monitor");
}

fn a_loop_that_forms_later_stops_the_sound(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("eq", STEREO);
    server.add_sink("dac", STEREO);
    let mut live = studio.start("baton live --input eq.monitor --output dac");
    let module = server.load("loopback source=dac.monitor sink=eq");
    live.expect("would howl");
    studio.run(&format!("pactl unload-module {module}"));
    live.expect("running on");
    live.interrupt();
}

fn the_default_output_is_followed_but_not_into_a_loop(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("eq", STEREO);
    server.add_sink("dac", STEREO);
    let module = server.add_sink("phones", STEREO);
    server.set_default("sink", "dac");
    studio.write("loud.rack", "gain 6; limiter");
    let _music = studio.start("baton play sine --output eq");
    let mut live = studio.start(&format!("{LOUD} --input eq.monitor"));
    studio.run("pactl set-default-sink phones");
    live.expect("eq.monitor to phones");
    server.set_default("sink", "eq");
    wait_until("the music", || level_db(&server, "phones") == -12.0);
    assert_eq!(level_db(&server, "eq"), -18.0);
    studio.run(&format!("pactl unload-module {module}"));
    live.expect("would howl");
    assert_eq!(level_db(&server, "eq"), -18.0);
    live.interrupt();
}
