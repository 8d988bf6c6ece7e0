//! MIDI controllers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use baton_control::Selector;
use midir::{MidiInput, MidiInputConnection};
use ringbuf::traits::{Consumer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use super::DeviceRequest;

const QUEUE_LENGTH: usize = 1024;

/// A control change or a program change, padded to one length, and when it came.
pub(crate) type MidiMessage = ([u8; 3], Instant);

/// What every message passes through, on the thread that it comes in on.
#[derive(Clone)]
struct Inlet {
    presets: Selector,
    /// The only channel to listen to, from 1.
    channel: Option<u8>,
}

impl Inlet {
    /// A program change acts here, so that it waits for nothing. Gives what is of interest.
    fn admit(&self, bytes: &[u8]) -> Option<[u8; 3]> {
        let status = *bytes.first()?;
        if self.channel.is_some_and(|only| only != (status & 0xf) + 1) {
            return None;
        }
        match *bytes {
            [0xc0..=0xcf, program] => {
                self.presets.select(program.into());
                Some([status, program, 0])
            }
            [0xb0..=0xbf, cc, position] => Some([status, cc, position]),
            _ => None,
        }
    }
}

/// The way in for MIDI that comes in an audio callback.
pub(crate) struct MidiTap(Inlet, HeapProd<MidiMessage>);

impl MidiTap {
    pub(crate) fn hear(&mut self, bytes: &[u8], now: Instant) {
        if let Some(message) = self.0.admit(bytes) {
            let _ = self.1.try_push((message, now));
        }
    }
}

/// Connections to the system's MIDI inputs, and the far end of the latest tap.
pub(crate) struct Midi {
    inlet: Inlet,
    take: Arc<dyn Fn(MidiMessage) + Send + Sync>,
    connections: HashMap<String, MidiInputConnection<()>>,
    tapped: Option<HeapCons<MidiMessage>>,
    /// The names of all the inputs that there were at the last look.
    pub(crate) inputs: Vec<String>,
}

impl Midi {
    pub(crate) fn new(
        presets: Selector,
        channel: Option<u8>,
        take: impl Fn(MidiMessage) + Send + Sync + 'static,
    ) -> Self {
        Self {
            inlet: Inlet { presets, channel },
            take: Arc::new(take),
            connections: HashMap::new(),
            tapped: None,
            inputs: Vec::new(),
        }
    }

    pub(crate) fn tap(&mut self) -> MidiTap {
        let (near, far) = HeapRb::new(QUEUE_LENGTH).split();
        self.tapped = Some(far);
        MidiTap(self.inlet.clone(), near)
    }

    pub(crate) fn next_tapped(&mut self) -> Option<MidiMessage> {
        self.tapped.as_mut()?.try_pop()
    }

    /// Connects to the wanted inputs that have come since the last call, and gives their names.
    pub(crate) fn connect(&mut self, request: &DeviceRequest) -> Vec<String> {
        #[cfg(target_os = "linux")]
        super::alsa::hush();
        let client = || MidiInput::new(request.client_name()).ok();
        let Some(lister) = client() else {
            return Vec::new();
        };
        let (mut earlier, mut new) = (std::mem::take(&mut self.connections), Vec::new());
        self.inputs.clear();
        for port in lister.ports() {
            let name = lister.port_name(&port).unwrap_or_else(|_| port.id());
            self.inputs.push(name.clone());
            let (inlet, take) = (self.inlet.clone(), self.take.clone());
            let forward = move |_, bytes: &[u8], (): &mut ()| {
                inlet
                    .admit(bytes)
                    .into_iter()
                    .for_each(|message| take((message, Instant::now())));
            };
            let connection = earlier.remove(&port.id()).or_else(|| {
                let client = client().filter(|_| request.names_midi(&name) != Some(false))?;
                let connection = client
                    .connect(&port, request.client_name(), forward, ())
                    .ok()?;
                new.push(name);
                Some(connection)
            });
            self.connections
                .extend(connection.map(|connection| (port.id(), connection)));
        }
        new
    }
}
