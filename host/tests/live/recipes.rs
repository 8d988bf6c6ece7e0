//! The manual's set-ups, taken from its text, and the crossover among them.

use crate::jack;
use crate::signal::assert_holds;
use crate::studio::Studio;

const MANUAL: &str = include_str!("../../../docs/recipes.md");

/// Writes the racks under a heading, and gives its command.
pub(crate) fn follow(studio: &Studio, heading: &str) -> &'static str {
    let section = MANUAL
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    for block in section
        .split("```")
        .filter_map(|block| block.strip_prefix("text\n# "))
    {
        let (name, rack) = block.split_once('\n').unwrap();
        std::fs::create_dir_all(studio.path(name).parent().unwrap()).unwrap();
        studio.write(name, rack);
    }
    section
        .lines()
        .find(|line| line.starts_with("baton live"))
        .unwrap()
}

#[test]
fn each_output_of_the_crossover_is_what_render_gives() {
    let Some(studio) = jack::studio() else { return };
    let _server = jack::serve(&studio, 48_000, 128);
    let command = follow(&studio, "A three-way crossover");
    studio.write(
        "woofer.txt",
        "biquad1,\nb0=0.9995,\nb1=-1.99796,\nb2=0.99848,\na1=1.99796,\na2=-0.99798",
    );
    studio.write("mid-44100.txt", "1");
    studio.write("mid-48000.txt", "-0.1\n0.2\n0.5\n0.2\n-0.1");
    studio.write("in.rack", "channels 2 { delay 3ms mix=100%; gain -3 }");
    studio.run("baton render pink in.wav --duration 1s --format f32 -r in.rack");
    studio.run("baton render in.wav out.wav -r speakers.rack --tail none");

    let (play, go) = studio.cue("in.wav", "--name source --no-connect");
    let live = studio.start(command);
    let outputs = Vec::from_iter((1..=6).map(|channel| format!("baton:out_{channel}")));
    for channel in 1..=2 {
        studio.run(&format!(
            "jack_connect source:out_{channel} baton:in_{channel}"
        ));
    }
    let tape = jack::record_ports(&studio, &outputs);
    go();
    play.finish(0);
    tape.roll(4800);
    assert_holds(&tape.channels(), &studio.read("out.wav"));
    live.interrupt();
}
