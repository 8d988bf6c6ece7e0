//! Plays a quiet tone through a rack file in a cpal callback, and follows the file as it is saved.
//!
//!     cargo run --release --example hot_reload -- racks/demo.rack [SOUND-SYSTEM]
//!
//! Whatever a save leaves alone keeps its state, so a reverb's tail rings on through an edit.

use std::error::Error;
use std::f32::consts::TAU;
use std::time::Duration;

use baton_control::{Controller, Processor};
use baton_effects::Options;
use baton_engine::Format;
use baton_language::RackFile;
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};

const BLOCK: usize = 256;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let path = args.next().ok_or("name a rack file")?;
    play(&path, args.next().as_deref())
}

pub(crate) fn play(path: &str, host: Option<&str>) -> Result<(), Box<dyn Error>> {
    let host = match host {
        Some(name) => cpal::host_from_id(name.parse()?)?,
        None => cpal::default_host(),
    };
    let device = host.default_output_device().ok_or("there is no output")?;
    let config = device.default_output_config()?.config();

    let mut playing = std::fs::read(path)?;
    let mut controller = Controller::new(RackFile::open(path)?, &Options::default());
    let format = Format::new(config.sample_rate, 1).with_block(BLOCK);
    let mut callback = tone_through(controller.start(format, config.channels.into())?);
    let stream = device.build_output_stream(
        config,
        move |output, _| callback(output),
        |error| eprintln!("{error}"),
        None,
    )?;
    stream.play()?;
    eprintln!("playing: save {path} to hear the change, or press Ctrl-C");

    let mut seen = playing.clone();
    loop {
        std::thread::sleep(Duration::from_millis(100));
        for fault in controller.poll() {
            eprintln!("{fault}");
        }
        // A file that reads the same twice, and is not empty, is seldom in the middle of being saved.
        let Ok(text) = std::fs::read(path) else {
            continue;
        };
        if text == seen && !text.is_empty() && text != playing && !controller.is_busy() {
            playing.clone_from(&text);
            match reload(&mut controller, path) {
                Ok(()) => eprintln!("reloaded"),
                Err(error) => eprintln!("error: {error}\nthe last good rack plays on"),
            }
        }
        seen = text;
    }
}

fn reload(controller: &mut Controller, path: &str) -> Result<(), Box<dyn Error>> {
    Ok(controller.reload(RackFile::open(path)?)?)
}

/// The audio callback: 220 Hz at −20 dBFS. It allocates nothing.
fn tone_through(mut processor: Processor) -> impl FnMut(&mut [f32]) {
    let (step, mut phase) = (220.0 / processor.input_format().rate as f32, 0.0_f32);
    move |output| {
        let (channels, mut tone) = (processor.output_channels(), [0.0; BLOCK]);
        for output in output.chunks_mut(BLOCK * channels) {
            let tone = &mut tone[..output.len() / channels];
            for sample in tone.iter_mut() {
                *sample = 0.1 * (TAU * phase).sin();
                phase = (phase + step).fract();
            }
            processor.process_interleaved(tone, output);
        }
    }
}
