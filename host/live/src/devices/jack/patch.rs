//! Remembers what the client's ports are connected to, and connects them again when the other port,
//! or the whole server, comes back.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jack::{
    AsyncClient, Client, ClientStatus, Control, LatencyType, NotificationHandler, PortFlags, PortId,
};

use super::cancellation;
use super::cycle::{Cycle, MIDI_PORT, port_name};
use super::{Jack, midi_sources};
use crate::devices::driver::{Job, Stream};
use crate::devices::health::Health;
use crate::devices::pump::Pump;
use crate::devices::request::{DeviceRequest, Direction};
use crate::error::Result;

/// A port that goes is disconnected first. One that is still there after this long was unplugged
/// by the user.
const SETTLING: Duration = Duration::from_millis(300);

/// Our port's short name, and the other's full name.
type Cable = (String, String);

/// It outlasts the client.
#[derive(Clone, Default)]
pub(crate) struct Patch(Arc<Mutex<Wishes>>);

#[derive(Default)]
struct Wishes {
    cables: BTreeSet<Cable>,
    /// The cables that baton has laid unasked. It lays each once, so that the user can remove it.
    offered: BTreeSet<Cable>,
}

enum Notice {
    /// The port of this name has come or gone.
    Port(String),
    Graph,
}

pub(super) struct Notices {
    sender: Sender<Notice>,
    health: Health,
}

impl Notices {
    fn send(&self, notice: Notice) {
        cancellation::defer();
        let _ = self.sender.send(notice);
    }
}

impl NotificationHandler for Notices {
    unsafe fn shutdown(&mut self, _: ClientStatus, _: &str) {
        cancellation::refuse();
        self.health.lose("the server has stopped");
    }

    fn port_registration(&mut self, client: &Client, id: PortId, _: bool) {
        let name = client.port_by_id(id).and_then(|port| port.name().ok());
        self.send(name.map_or(Notice::Graph, Notice::Port));
    }

    fn ports_connected(&mut self, _: &Client, _: PortId, _: PortId, _: bool) {
        self.send(Notice::Graph);
    }

    fn graph_reorder(&mut self, _: &Client) -> Control {
        self.send(Notice::Graph);
        Control::Continue
    }

    fn xrun(&mut self, _: &Client) -> Control {
        self.health.gauges.xruns.add(1);
        Control::Continue
    }
}

pub(super) struct Patcher {
    patch: Patch,
    request: DeviceRequest,
    /// The short names of our ports.
    ports: Vec<String>,
    /// The cables to the system's ports.
    usual: Vec<Cable>,
    /// Those that have been in place since their other port came.
    laid: BTreeSet<Cable>,
    notices: (Sender<Notice>, Receiver<Notice>),
    health: Health,
}

impl Patcher {
    pub(super) fn new(job: &Job<'_>, server: &Jack) -> (Self, Notices) {
        let (mut ports, mut usual) = (vec![MIDI_PORT.to_owned()], Vec::new());
        let inputs = job.input.as_ref().map_or(0, |(choice, _)| choice.width);
        for (side, count, system) in [
            ("in", inputs, &server.capture),
            ("out", job.output.0.width, &server.playback),
        ] {
            let ours = (0..count).map(|index| port_name(side, index));
            ports.extend(ours.clone());
            usual.extend(
                ours.zip(system.iter().cloned())
                    .filter(|_| !job.request.leaves_patching),
            );
        }
        let (sender, receiver) = mpsc::channel();
        let notices = Notices {
            sender: sender.clone(),
            health: job.health.clone(),
        };
        let patcher = Self {
            patch: job.patch.clone(),
            request: job.request.clone(),
            ports,
            usual,
            laid: BTreeSet::new(),
            notices: (sender, receiver),
            health: job.health.clone(),
        };
        (patcher, notices)
    }

    /// Connects the ports, and goes on doing so for as long as the client runs.
    pub(super) fn start(mut self, client: AsyncClient<Notices, Cycle>) -> Result<Stream> {
        self.mend(client.as_client(), false);
        let (sender, mut is_settled) = (self.notices.0.clone(), true);
        let wake = move || drop(sender.send(Notice::Graph));
        Pump::start("patcher", self.health.clone(), wake, move |health| {
            let wait = if is_settled { Duration::MAX } else { SETTLING };
            let notice = self.notices.1.recv_timeout(wait);
            is_settled = matches!(notice, Err(RecvTimeoutError::Timeout));
            for notice in notice.into_iter().chain(self.notices.1.try_iter()) {
                if let Notice::Port(name) = notice {
                    self.laid.retain(|(_, other)| *other != name);
                }
            }
            if !health.is_over() {
                self.mend(client.as_client(), is_settled);
            }
            Ok::<_, std::convert::Infallible>(())
        })
    }

    fn mend(&mut self, client: &Client, is_settled: bool) {
        let ours = |short: &str| client.port_by_name(&format!("{}:{short}", client.name()));
        let mut wishes = self.patch.0.lock().unwrap_or_else(PoisonError::into_inner);
        let midi = midi_sources(client)
            .into_iter()
            .filter_map(|(mut names, is_physical)| {
                let is_wanted = |name: &String| {
                    self.request
                        .names_midi(name)
                        .unwrap_or(is_physical && !self.request.leaves_patching)
                };
                names
                    .iter()
                    .any(is_wanted)
                    .then(|| (MIDI_PORT.to_owned(), names.remove(0)))
            });
        for cable in self.usual.drain(..).chain(midi) {
            if wishes.offered.insert(cable.clone()) {
                wishes.cables.insert(cable);
            }
        }
        let mut present = BTreeSet::new();
        for short in &self.ports {
            let others = ours(short)
                .map(|port| port.get_connections())
                .unwrap_or_default();
            present.extend(others.into_iter().map(|other| (short.clone(), other)));
        }
        wishes.cables.retain(|cable @ (short, other)| {
            let Some((near, far)) = ours(short).zip(client.port_by_name(other)) else {
                self.laid.remove(cable);
                return true;
            };
            if present.contains(cable) {
                return true;
            }
            if self.laid.contains(cable) {
                return !is_settled;
            }
            let [from, to] = if near.flags().contains(PortFlags::IS_OUTPUT) {
                [near, far]
            } else {
                [far, near]
            };
            if client.connect_ports(&from, &to).is_ok() {
                present.insert(cable.clone());
            }
            true
        });
        self.health
            .has_midi
            .store(present.iter().any(|(short, _)| short == MIDI_PORT), Relaxed);
        self.laid.extend(present.iter().cloned());
        wishes.cables.extend(present);
        for (direction, side, kind) in [
            (Direction::Input, "in", LatencyType::Capture),
            (Direction::Output, "out", LatencyType::Playback),
        ] {
            let frames = ours(&port_name(side, 0)).map_or(0, |port| port.get_latency_range(kind).1);
            self.health
                .set_latency(direction, frames as f32 / client.sample_rate() as f32);
        }
    }
}
