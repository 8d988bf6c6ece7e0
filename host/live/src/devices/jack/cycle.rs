//! The client's ports, and its one callback.

use std::time::Instant;

use jack::{
    AudioIn, AudioOut, Client, Control, MidiIn, Port, PortSpec, ProcessHandler, ProcessScope,
};

use crate::devices::MidiTap;
use crate::devices::driver::{Fill, Job, Take};

/// JACK's longest period. A longer one would be cut up.
const MOST_FRAMES: usize = 8192;
pub(super) const MIDI_PORT: &str = "midi_in";

pub(super) struct Cycle {
    inputs: Vec<Port<AudioIn>>,
    outputs: Vec<Port<AudioOut>>,
    midi_port: Port<MidiIn>,
    take: Option<Take>,
    fill: Fill,
    midi: MidiTap,
    interleaved: Box<[f32]>,
}

/// `side` is `in` or `out`, and the index counts from 0.
pub(super) fn port_name(side: &str, index: usize) -> String {
    format!("{side}_{}", index + 1)
}

fn register<S: PortSpec + Default>(
    client: &Client,
    side: &str,
    count: usize,
) -> Result<Vec<Port<S>>, jack::Error> {
    let port = |index| {
        let mut port = client.register_port(&port_name(side, index), S::default())?;
        // Scripts know the ports by these names too.
        let _ = port.set_alias(&format!(
            "cpal_client_{}_{side}:{side}_{index}",
            std::process::id()
        ));
        Ok(port)
    };
    (0..count).map(port).collect()
}

impl Cycle {
    pub(super) fn new(client: &Client, job: Job<'_>) -> Result<Self, jack::Error> {
        let ((output, fill), (input, take)) = (job.output, job.input.unzip());
        let inputs = input.map_or(0, |choice| choice.width);
        // Not zeros, so that the pages are there before the first callback.
        let interleaved = vec![1.0; MOST_FRAMES * inputs.max(output.width)].into();
        Ok(Self {
            inputs: register(client, "in", inputs)?,
            outputs: register(client, "out", output.width)?,
            midi_port: client.register_port(MIDI_PORT, MidiIn::default())?,
            take,
            fill,
            midi: job.midi,
            interleaved,
        })
    }
}

impl ProcessHandler for Cycle {
    fn process(&mut self, _: &Client, scope: &ProcessScope) -> Control {
        for message in self.midi_port.iter(scope) {
            self.midi.hear(message.bytes, Instant::now());
        }
        let length = scope.n_frames() as usize;
        for start in (0..length).step_by(MOST_FRAMES) {
            let frames = MOST_FRAMES.min(length - start);
            if let Some(take) = &mut self.take {
                let width = self.inputs.len();
                let samples = &mut self.interleaved[..frames * width];
                for (channel, port) in self.inputs.iter().enumerate() {
                    let pairs = samples
                        .chunks_exact_mut(width)
                        .zip(&port.as_slice(scope)[start..]);
                    pairs.for_each(|(frame, &sample)| frame[channel] = sample);
                }
                take(samples);
            }
            let width = self.outputs.len();
            let samples = &mut self.interleaved[..frames * width];
            (self.fill)(samples);
            for (channel, port) in self.outputs.iter_mut().enumerate() {
                let pairs = samples
                    .chunks_exact(width)
                    .zip(&mut port.as_mut_slice(scope)[start..]);
                pairs.for_each(|(frame, sample)| *sample = frame[channel]);
            }
        }
        Control::Continue
    }
}
