//! JACK, and PipeWire through its JACK library: one client for input, output and MIDI.

mod cancellation;
mod cycle;
mod patch;

use std::time::Duration;

use jack::{Client, ClientOptions, MidiOut, PortFlags, PortSpec};

use super::driver::{Device, Driver, Job, Stream};
use super::host::Host;
use super::offer::Offer;
use super::request::Direction;
use super::speakers;
use crate::error::{Error, Result};
use cycle::Cycle;
pub(super) use patch::Patch;
use patch::Patcher;

/// A busy server now and then turns a client away.
const ATTEMPTS: usize = 3;

/// The server as it was on connecting.
pub(super) struct Jack {
    rate: u32,
    period: u32,
    /// The system's ports, which ours are first connected to in order.
    capture: Vec<String>,
    playback: Vec<String>,
    midi: Vec<String>,
}

impl Jack {
    /// `None` if no server is running.
    pub(super) fn connect() -> Option<Self> {
        let client = join("baton_query").ok()?;
        let named = |pattern| client.ports(Some(pattern), None, PortFlags::empty());
        Some(Self {
            rate: client.sample_rate(),
            period: client.buffer_size(),
            capture: named("system:capture_.*"),
            playback: named("system:playback_.*"),
            midi: midi_sources(&client)
                .into_iter()
                .flat_map(|(names, _)| names)
                .collect(),
        })
    }

    fn system(&self, direction: Direction) -> &[String] {
        match direction {
            Direction::Input => &self.capture,
            Direction::Output => &self.playback,
        }
    }
}

fn join(name: &str) -> Result<Client, jack::Error> {
    let attempt = || Client::new(name, ClientOptions::NO_START_SERVER);
    let mut joined = attempt();
    for _ in 1..ATTEMPTS {
        if joined.is_err() {
            std::thread::sleep(Duration::from_millis(10));
            joined = attempt();
        }
    }
    joined.map(|(client, _)| client)
}

/// Each MIDI output's name and then its aliases, and whether it is a device's.
fn midi_sources(client: &Client) -> Vec<(Vec<String>, bool)> {
    let names = client.ports(
        None,
        Some(MidiOut::default().jack_port_type()),
        PortFlags::IS_OUTPUT,
    );
    Vec::from_iter(names.into_iter().filter_map(|name| {
        let port = client.port_by_name(&name)?;
        let names = [vec![name], port.aliases().unwrap_or_default()].concat();
        Some((names, port.flags().contains(PortFlags::IS_PHYSICAL)))
    }))
}

fn failure(error: jack::Error) -> Error {
    Error::Device(error.to_string())
}

impl Driver for Jack {
    fn devices(&self, direction: Direction) -> Result<Vec<Device>> {
        let description = match direction {
            Direction::Input => "JACK Input",
            Direction::Output => "JACK Output",
        };
        Ok(vec![Device {
            id: direction.to_string(),
            description: description.into(),
        }])
    }

    fn default_id(&self, direction: Direction) -> Result<Option<String>> {
        Ok(Some(direction.to_string()))
    }

    fn offer(&self, direction: Direction, id: &str) -> Result<Option<Offer>> {
        // PipeWire ends a port's name with its speaker, as in `playback_FL`.
        let speaker = |name: &String| speakers::named(name.rsplit('_').next()?);
        let mut ports = Vec::from_iter(self.system(direction).iter().map(speaker));
        // A client has as many ports as it likes, and its user may patch them anywhere.
        ports.resize(baton_effects::limits::CHANNELS, None);
        Ok((id == direction.to_string()).then(|| Offer {
            host: Host::Jack,
            id: id.into(),
            direction,
            is_default: false,
            rates: vec![self.rate..=self.rate],
            own_rates: vec![self.rate..=self.rate],
            layouts: Vec::from_iter((1..=ports.len()).map(|width| ports[..width].to_vec())),
            wired: Some(self.system(direction).len()),
            blocks: self.period..=self.period,
        }))
    }

    fn midi_sources(&self) -> Option<Vec<String>> {
        Some(self.midi.clone())
    }

    fn start(&self, job: Job<'_>, open: &mut Vec<Stream>) -> Result<()> {
        let name = job.request.client_name();
        let client = join(name).map_err(failure)?;
        // The server numbers a name that is taken. That does for the usual one, but scripts rely on theirs.
        if job.request.name.is_some() && client.name() != name {
            return Err(Error::NameTaken(name.into()));
        }
        let (patcher, notices) = Patcher::new(&job, self);
        let cycle = Cycle::new(&client, job).map_err(failure)?;
        open.push(patcher.start(client.activate_async(notices, cycle).map_err(failure)?)?);
        Ok(())
    }
}
