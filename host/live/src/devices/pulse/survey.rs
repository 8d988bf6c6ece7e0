//! The server's devices at one moment, and the ways between them.

use std::collections::BTreeSet;
use std::ffi::CStr;

use pulseaudio::protocol::{
    ChannelMap, ClientInfoList, Command, CommandReply, Prop, Props, ProtocolError, ServerInfo,
    SinkInfoList, SinkInputInfoList, SourceInfoList, SourceOutputInfoList,
};

use super::connection::{APPLICATION, Connection, Outcome};
use crate::devices::request::Direction::{self, Input, Output};

/// The property that holds the process id of the baton that made a sink.
pub(super) const MAKER: &CStr = c"baton.process";

/// A sink or a source.
pub(super) struct Endpoint {
    pub(super) direction: Direction,
    pub(super) index: u32,
    pub(super) id: String,
    pub(super) description: String,
    pub(super) is_default: bool,
    pub(super) rate: u32,
    pub(super) channels: ChannelMap,
    pub(super) module: Option<u32>,
    pub(super) maker: Option<u32>,
    /// How much the server likes it as a default.
    priority: u32,
    /// The sink that a source listens to.
    monitors: Option<u32>,
    group: Option<Group>,
}

/// The server's own stream to a sink or from a source, as a filter or a loopback has.
struct Link {
    direction: Direction,
    device: u32,
    group: Group,
}

/// What the parts of one filter or loopback have in common.
#[derive(PartialEq)]
enum Group {
    PipeWire(Vec<u8>),
    Module(u32),
}

impl Group {
    fn of(props: &Props, module: Option<u32>) -> Option<Self> {
        let name = props.get_bytes(c"node.link-group");
        (name.map(|name| Self::PipeWire(name.into()))).or(module.map(Self::Module))
    }
}

pub(super) struct Survey {
    pub(super) endpoints: Vec<Endpoint>,
    links: Vec<Link>,
    /// The sinks that a stream is playing into.
    pub(super) in_use: Vec<u32>,
    /// The process ids of the batons that are connected.
    pub(super) batons: Vec<u32>,
    pub(super) is_pipewire: bool,
}

impl Survey {
    pub(super) fn take(server: &mut Connection) -> Outcome<Self> {
        let text = |name: &CStr| name.to_string_lossy().into_owned();
        let info: ServerInfo = server.ask(&Command::GetServerInfo)?;
        // The two kinds of device have the same fields, in two types.
        macro_rules! endpoint {
            ($device:ident, $direction:expr, $default:expr, $monitors:expr) => {
                Endpoint {
                    direction: $direction,
                    index: $device.index,
                    id: text(&$device.name),
                    description: text($device.description.as_ref().unwrap_or(&$device.name)),
                    is_default: $default.as_ref() == Some(&$device.name),
                    rate: $device.sample_spec.sample_rate,
                    channels: $device.channel_map,
                    module: $device.owner_module_index,
                    maker: number(&$device.props, MAKER),
                    priority: (number(&$device.props, c"priority.session")
                        .or(number(&$device.props, c"device.priority")))
                    .unwrap_or(0),
                    monitors: $monitors,
                    group: Group::of(&$device.props, $device.owner_module_index),
                }
            };
        }
        let (mut endpoints, mut links, mut in_use) = (Vec::new(), Vec::new(), Vec::new());
        for sink in server.ask::<SinkInfoList>(&Command::GetSinkInfoList)? {
            endpoints.push(endpoint!(sink, Output, info.default_sink_name, None));
        }
        for source in server.ask::<SourceInfoList>(&Command::GetSourceInfoList)? {
            let monitors = source.monitor_of_sink_index;
            endpoints.push(endpoint!(source, Input, info.default_source_name, monitors));
        }
        // A client's stream belongs to the module that let it in, which joins it to nothing.
        let mut link =
            |direction, device, props: &Props, module: Option<u32>, client: Option<u32>| {
                let group = Group::of(props, module.filter(|_| client.is_none()));
                links.extend(group.map(|group| Link {
                    direction,
                    device,
                    group,
                }));
            };
        for it in streams::<SinkInputInfoList>(server, &Command::GetSinkInputInfoList)? {
            in_use.extend((!it.corked).then_some(it.sink_index));
            link(
                Output,
                it.sink_index,
                &it.props,
                it.owner_module_index,
                it.client_index,
            );
        }
        for it in streams::<SourceOutputInfoList>(server, &Command::GetSourceOutputInfoList)? {
            link(
                Input,
                it.source_index,
                &it.props,
                it.owner_module_index,
                it.client_index,
            );
        }
        let clients = streams::<ClientInfoList>(server, &Command::GetClientInfoList)?.into_iter();
        let batons = clients.filter(|it| {
            it.props.get(Prop::ApplicationId) == Some(APPLICATION.to_bytes_with_nul())
        });
        Ok(Self {
            endpoints,
            links,
            in_use,
            batons: batons
                .filter_map(|it| number(&it.props, c"application.process.id"))
                .collect(),
            is_pipewire: info
                .server_name
                .is_some_and(|name| text(&name).contains("PipeWire")),
        })
    }

    pub(super) fn facing(&self, direction: Direction) -> impl Iterator<Item = &Endpoint> {
        (self.endpoints.iter()).filter(move |device| device.direction == direction)
    }

    pub(super) fn find(&self, direction: Direction, id: &str) -> Option<&Endpoint> {
        self.facing(direction).find(|device| device.id == id)
    }

    pub(super) fn default(&self, direction: Direction) -> Option<&Endpoint> {
        self.facing(direction).find(|device| device.is_default)
    }

    /// Whether a device could play what comes out of this sink.
    pub(super) fn is_behind(&self, sink: &str, device: &Endpoint) -> bool {
        !self.feeds(&device.id, &format!("{sink}.monitor"))
            && device.id != sink
            && device.id != "auto_null"
    }

    /// The device for a sink of ours to play on: the chosen one, or else the server's favourite.
    pub(super) fn behind(&self, sink: &str, chosen: Option<&str>) -> Option<&Endpoint> {
        let devices = self
            .facing(Output)
            .filter(|device| self.is_behind(sink, device));
        devices.max_by_key(|device| {
            (
                Some(&*device.id) == chosen,
                device.maker.is_none(),
                device.priority,
                !device.index,
            )
        })
    }

    /// Whether what is played to the sink `output` reaches the source `input`.
    pub(super) fn feeds(&self, output: &str, input: &str) -> bool {
        let (mut open, mut seen) = (Vec::from_iter(self.find(Output, output)), BTreeSet::new());
        while let Some(from) = open.pop() {
            if (from.direction, from.id.as_str()) == (Input, input) {
                return true;
            }
            if seen.insert((from.direction == Input, from.index)) {
                open.extend(self.endpoints.iter().filter(|to| self.flows(from, to)));
            }
        }
        false
    }

    /// Whether sound goes from one to the other in one step.
    fn flows(&self, from: &Endpoint, to: &Endpoint) -> bool {
        let streams_at = |device: &Endpoint| {
            let place = (device.direction, device.index);
            let links =
                (self.links.iter()).filter(move |link| (link.direction, link.device) == place);
            links.map(|link| Some(&link.group))
        };
        match (from.direction, to.direction) {
            (Output, Input) => to.monitors == Some(from.index),
            // A virtual sink plays on, and a virtual source listens, through a stream of its own.
            (Output, Output) => streams_at(to).any(|group| group == from.group.as_ref()),
            (Input, Input) => {
                to.monitors.is_none() && streams_at(from).any(|group| group == to.group.as_ref())
            }
            // A loopback is two streams and no device. An echo canceller has all four, and joins
            // only its sinks and its sources.
            (Input, Output) => streams_at(from).any(|group| {
                streams_at(to).any(|other| other == group)
                    && !(self.endpoints.iter()).any(|device| device.group.as_ref() == group)
            }),
        }
    }
}

fn number(props: &Props, key: &CStr) -> Option<u32> {
    CStr::from_bytes_until_nul(props.get_bytes(key)?)
        .ok()?
        .to_str()
        .ok()?
        .parse()
        .ok()
}

/// Another program's stream that cannot be read is no reason not to play.
fn streams<List: CommandReply + Default>(
    server: &mut Connection,
    command: &Command,
) -> Outcome<List> {
    match server.ask(command) {
        Err(ProtocolError::Invalid(_)) => Ok(List::default()),
        list => list,
    }
}
