//! Every host and device, in words.

use std::fmt::Write;
use std::sync::mpsc;
use std::time::Duration;

use cpal::{Host, HostId};

use super::{Direction, Offer, finder, hush_alsa};

const PATIENCE: Duration = Duration::from_secs(10);

/// The devices of one host, or of each in the order that they are tried.
pub fn list_devices(only: Option<HostId>) -> String {
    let mut text = String::new();
    for id in only.map_or_else(finder::hosts, |host| vec![host]) {
        // A server that hangs must not hide the others.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            hush_alsa();
            sender.send(finder::open_host(id).map(|host| list_host(&host)))
        });
        let _ = match receiver.recv_timeout(PATIENCE) {
            Ok(Ok(lines)) if lines.is_empty() => writeln!(text, "{id}: no devices"),
            Ok(Ok(lines)) => write!(text, "{id}:\n{lines}"),
            Ok(Err(error)) => writeln!(text, "{id}: {error}"),
            Err(_) => writeln!(text, "{id}: it does not answer"),
        };
    }
    text
}

fn list_host(host: &Host) -> String {
    let mut lines = String::new();
    for direction in [Direction::Output, Direction::Input] {
        let default = finder::default_device(host, direction);
        for device in finder::devices(host, direction) {
            let mark = if default.as_ref() == Some(&device) {
                " (default)"
            } else {
                ""
            };
            let offer = Offer::of(host.id(), &device, direction);
            let details = offer.map_or_else(|error| error.to_string(), |offer| offer.summary());
            let (side, id) = (direction.name(), finder::id_of(&device));
            let _ = writeln!(
                lines,
                "  {side:6}  {id}{mark}\n          {device}: {details}"
            );
        }
    }
    lines
}
