//! Finds a host and its devices by name, and says what there is when it cannot.

use std::time::Duration;

use cpal::traits::{DeviceTrait, HostTrait};
use cpal::{Device, DeviceId, ErrorKind, Host, HostId};

use super::{DeviceRequest, Direction, Offer, System};
use crate::error::{Error, Result};

const JACK_ATTEMPTS: usize = 3;

/// Every host of this build, in the order that they are tried. A server that is running holds the
/// sound card, so servers come first.
pub(super) fn hosts() -> Vec<HostId> {
    let mut hosts = cpal::ALL_HOSTS.to_vec();
    hosts.sort_by_key(|&host| System::of(host));
    hosts
}

/// The host of this name. PipeWire is reached as PulseAudio.
pub fn host_named(name: &str) -> Result<HostId, String> {
    let alias = ["pulse", "pipewire"]
        .iter()
        .any(|alias| alias.eq_ignore_ascii_case(name));
    let found = name.parse().or_else(|error| {
        if alias {
            "pulseaudio".parse()
        } else {
            Err(error)
        }
    });
    found.map_err(|_| {
        let names: Vec<_> = hosts().iter().map(ToString::to_string).collect();
        format!("the hosts here are {}", names.join(", "))
    })
}

/// Connects to a host, if it is there.
pub(super) fn open_host(id: HostId) -> Result<Host> {
    if System::of(id) == System::Jack {
        return open_jack(id);
    }
    match (cpal::host_from_id(id), System::of(id)) {
        (Ok(host), _) => Ok(host),
        (Err(error), System::PulseAudio) if is_absence(&error) => {
            Err(Error::Device("no server is running".into()))
        }
        // The client has no cookie to offer unless it finds one in its usual places.
        (Err(error), System::PulseAudio) => Err(Error::Device(format!(
            "the server does not let baton in ({error}); if `pactl info` works, \
             set PULSE_COOKIE to the path of its pulse/cookie file"
        ))),
        (Err(error), _) => Err(Error::Device(error.to_string())),
    }
}

/// The host always opens, but has devices only if a server let its clients in. A busy server now
/// and then turns one away.
fn open_jack(id: HostId) -> Result<Host> {
    for _ in 0..JACK_ATTEMPTS {
        let host = cpal::host_from_id(id).map_err(|error| Error::Device(error.to_string()))?;
        if host.default_output_device().is_some() && host.default_input_device().is_some() {
            return Ok(host);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Err(Error::Device("no server is running".into()))
}

/// A server that has gone may leave its socket behind, which only the message tells.
fn is_absence(error: &cpal::Error) -> bool {
    error.kind() == ErrorKind::HostUnavailable || error.to_string().contains("Connection refused")
}

/// A device, and what it can do.
pub(super) struct Found {
    pub(super) device: Device,
    pub(super) offer: Offer,
}

/// The output, and the input if one is wanted, from the first host that has both.
pub(super) fn find(request: &DeviceRequest, with_input: bool) -> Result<(Found, Option<Found>)> {
    let named = request.output.is_some() || request.input.is_some();
    let mut reasons = Vec::new();
    for id in request.host.map_or_else(hosts, |host| vec![host]) {
        let (attempt, is_running) = match open_host(id) {
            Ok(host) => (find_on(&host, request, with_input), true),
            Err(error) => (Err(error), false),
        };
        match attempt {
            Ok(found) => return Ok(found),
            Err(error) => reasons.push(format!("{id}: {error}")),
        }
        // Going behind a running server's back would take the sound card from it.
        if is_running && !named {
            break;
        }
    }
    match &reasons[..] {
        [only] => Err(Error::Device(only.clone())),
        all => Err(Error::Device(format!(
            "no host has a device to use\n  {}",
            all.join("\n").replace('\n', "\n  ")
        ))),
    }
}

fn find_on(
    host: &Host,
    request: &DeviceRequest,
    with_input: bool,
) -> Result<(Found, Option<Found>)> {
    let output = find_one(host, Direction::Output, request.output.as_deref())?;
    // On PulseAudio, an input that shares the output's connection starves it.
    let input = || {
        find_one(
            &open_host(host.id())?,
            Direction::Input,
            request.input.as_deref(),
        )
    };
    Ok((output, with_input.then(input).transpose()?))
}

fn find_one(host: &Host, direction: Direction, name: Option<&str>) -> Result<Found> {
    let found = pick(host, direction, name).and_then(|device| {
        let offer = Offer::of(host.id(), &device, direction)?;
        Ok(Found { device, offer })
    });
    found.map_err(|error| {
        let lines = devices(host, direction)
            .into_iter()
            .map(|device| format!("\n  {} ({device})", id_of(&device)));
        match (lines.collect::<String>(), direction.name()) {
            (lines, side) if lines.is_empty() => {
                Error::Device(format!("{error}; it lists no {side}s"))
            }
            (lines, side) => Error::Device(format!("{error}; its {side}s are:{lines}")),
        }
    })
}

pub(super) fn devices(host: &Host, direction: Direction) -> Vec<Device> {
    let all = host.devices().into_iter().flatten();
    let facing = |device: &Device| match (device.description(), direction) {
        (Ok(description), Direction::Input) => description.supports_input(),
        (Ok(description), Direction::Output) => description.supports_output(),
        (Err(_), _) => false,
    };
    all.filter(facing).collect()
}

pub(super) fn default_device(host: &Host, direction: Direction) -> Option<Device> {
    match direction {
        Direction::Input => host.default_input_device(),
        Direction::Output => host.default_output_device(),
    }
}

pub(super) fn id_of(device: &Device) -> String {
    device
        .id()
        .map_or_else(|_| device.to_string(), |id| id.id().into())
}

/// The device with this id or description, or the only one that has it as a part of either.
fn pick(host: &Host, direction: Direction, name: Option<&str>) -> Result<Device> {
    let side = direction.name();
    let Some(name) = name.filter(|&name| name != "default") else {
        return default_device(host, direction)
            .ok_or_else(|| Error::Device(format!("there is no default {side}")));
    };
    let (mut candidates, wanted) = (devices(host, direction), name.to_lowercase());
    // The host knows the short forms of its ids, such as `hw:0`.
    let by_id = host.device_by_id(&DeviceId::new(host.id(), name));
    if let Some(device) = by_id.filter(|device| candidates.contains(device)) {
        return Ok(device);
    }
    let names =
        |device: &Device| [id_of(device), device.to_string()].map(|name| name.to_lowercase());
    candidates.retain(|device| names(device).iter().any(|name| name.contains(&wanted)));
    if candidates
        .iter()
        .any(|device| names(device).contains(&wanted))
    {
        candidates.retain(|device| names(device).contains(&wanted));
    }
    match &candidates[..] {
        [] => Err(Error::Device(format!("no {side} is named `{name}`"))),
        [only] => Ok(only.clone()),
        several => Err(Error::Device(format!(
            "`{name}` fits {} {side}s",
            several.len()
        ))),
    }
}
