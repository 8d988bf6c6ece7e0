//! MIDI controllers.

use std::collections::HashMap;
use std::sync::Arc;

use midir::{MidiInput, MidiInputConnection};

use crate::error::{Error, Result};

const CLIENT: &str = "baton";

/// Connections to the MIDI inputs whose name holds `filter`, or else to all.
pub(crate) struct Midi {
    filter: Option<String>,
    take: Arc<dyn Fn([u8; 3]) + Send + Sync>,
    connections: HashMap<String, MidiInputConnection<()>>,
}

impl Midi {
    pub(crate) fn new(
        filter: Option<String>,
        take: impl Fn([u8; 3]) + Send + Sync + 'static,
    ) -> Self {
        Self {
            filter,
            take: Arc::new(take),
            connections: HashMap::new(),
        }
    }

    pub(crate) fn is_named(&self) -> bool {
        self.filter.is_some()
    }

    /// Connects afresh to the inputs that are there now, and gives the names of any that are new.
    pub(crate) fn connect(&mut self) -> Result<Vec<String>> {
        #[cfg(target_os = "linux")]
        crate::devices::hush_alsa();
        let client = || MidiInput::new(CLIENT).map_err(|_| Error::NoMidi);
        let lister = client()?;
        let (mut connections, mut all, mut new) = (HashMap::new(), Vec::new(), Vec::new());
        for port in lister.ports() {
            let name = lister.port_name(&port).unwrap_or_else(|_| port.id());
            all.push(name.clone());
            let wanted = |part: &String| name.to_lowercase().contains(&part.to_lowercase());
            if !self.filter.as_ref().is_none_or(wanted) {
                continue;
            }
            let take = self.take.clone();
            let forward = move |_, message: &[u8], (): &mut ()| {
                if let Ok(message) = message.try_into() {
                    take(message);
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
            (true, true) => Err(Error::NoMidi),
            (true, false) => Err(Error::NoSuchMidi(all)),
        }
    }
}
