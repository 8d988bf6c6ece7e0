//! Every host and device, in words.

use std::fmt::Write;
use std::sync::mpsc;
use std::time::Duration;

use super::driver::Device;
use super::finder::{self, NOT_RUNNING};
use super::host::Host;
use super::request::Direction;
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(10);

/// The devices of one host, or of each in the order that they are tried.
pub fn list_devices(only: Option<Host>) -> String {
    let mut text = String::new();
    for host in only.map_or_else(Host::all, |host| vec![host]) {
        // A server that hangs must not hide the others.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(list_host(host)).is_ok());
        let _ = match receiver.recv_timeout(PATIENCE) {
            Ok(Ok(lines)) if lines.is_empty() => writeln!(text, "{host}: no devices"),
            Ok(Ok(lines)) => write!(text, "{host}:\n{lines}"),
            Ok(Err(error)) => writeln!(text, "{host}: {error}"),
            Err(_) => writeln!(text, "{host}: it does not answer"),
        };
    }
    text
}

fn list_host(host: Host) -> Result<String> {
    let driver = finder::connect(host)?.ok_or_else(|| Error::Device(NOT_RUNNING.into()))?;
    let mut lines = String::new();
    for side in [Direction::Output, Direction::Input] {
        let default = driver.default_id(side)?;
        for Device { id, description } in driver.devices(side)? {
            let mark = if default.as_ref() == Some(&id) {
                " (default)"
            } else {
                ""
            };
            let details = match driver.offer(side, &id) {
                Ok(Some(offer)) => offer.summary(),
                Ok(None) => "it is not there".into(),
                Err(error) => error.to_string(),
            };
            let _ = writeln!(
                lines,
                "  {side:6}  {id}{mark}\n          {description}: {details}"
            );
        }
    }
    Ok(lines)
}
