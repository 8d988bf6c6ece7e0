//! MIDI controllers.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use midir::{MidiInput, MidiInputConnection};

use crate::live::devices::hush_alsa;
use crate::live::event::{Event, Events};

const CLIENT: &str = "baton";

/// Connections to the MIDI inputs whose name holds `filter`, or else to all.
pub(in crate::live) struct Midi {
    filter: Option<String>,
    events: Events,
    connections: HashMap<String, MidiInputConnection<()>>,
}

impl Midi {
    pub(in crate::live) fn new(filter: Option<String>, events: Events) -> Self {
        Self {
            filter,
            events,
            connections: HashMap::new(),
        }
    }

    pub(in crate::live) fn is_named(&self) -> bool {
        self.filter.is_some()
    }

    /// Connects afresh to the inputs that are there now, and gives the names of any that are new.
    pub(in crate::live) fn connect(&mut self) -> Result<Vec<String>> {
        hush_alsa();
        let client = || MidiInput::new(CLIENT).map_err(|_| anyhow!("this system has no MIDI"));
        let lister = client()?;
        let (mut connections, mut all, mut new) = (HashMap::new(), Vec::new(), Vec::new());
        for port in lister.ports() {
            let name = lister.port_name(&port).unwrap_or_else(|_| port.id());
            all.push(format!("`{name}`"));
            let wanted = |part: &String| name.to_lowercase().contains(&part.to_lowercase());
            if !self.filter.as_ref().is_none_or(wanted) {
                continue;
            }
            let events = self.events.clone();
            let forward = move |_, message: &[u8], (): &mut ()| {
                if let Ok(message) = message.try_into() {
                    events.offer(Event::Midi(message));
                }
            };
            // A pedal that was plugged in again has the same id but needs a new connection.
            let known = self.connections.remove(&port.id()).is_some();
            if let Ok(connection) = client()?.connect(&port, CLIENT, forward, ()) {
                connections.insert(port.id(), connection);
                new.extend((!known).then_some(name));
            }
        }
        self.connections = connections;
        match (self.connections.is_empty(), all.is_empty()) {
            (false, _) => Ok(new),
            (true, true) => bail!("there is no MIDI input"),
            (true, false) => bail!("no such MIDI input opens; --midi takes {}", all.join(", ")),
        }
    }
}
