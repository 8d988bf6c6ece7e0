//! Finds a host and its devices by name, and says what there is when it cannot.

use super::driver::{Device, Driver};
use super::host::Host;
use super::jack::Jack;
use super::offer::Offer;
use super::portable::Portable;
use super::request::{DeviceRequest, Direction};
use crate::error::{Error, Result};

pub(super) const NOT_RUNNING: &str = "no server is running";

/// Connects to a host. `None` if its server is not running.
pub(super) fn connect(host: Host) -> Result<Option<Box<dyn Driver>>> {
    fn boxed(driver: impl Driver + 'static) -> Box<dyn Driver> {
        Box::new(driver)
    }
    Ok(match host {
        #[cfg(target_os = "linux")]
        Host::PulseAudio => super::pulse::Pulse::connect()?.map(boxed),
        #[cfg(target_os = "linux")]
        Host::Alsa => Some(boxed(super::alsa::Alsa::connect()?)),
        Host::Portable(id) => Some(boxed(Portable::connect(id)?)),
        Host::Jack => Jack::connect().map(boxed),
    })
}

/// What the devices that were found can do.
pub(crate) struct Offers {
    pub(crate) output: Offer,
    pub(crate) input: Option<Offer>,
    /// The host's MIDI ports, if it carries MIDI.
    pub(crate) midi: Option<Vec<String>>,
    /// Why each host that is there, and comes first, could not be asked.
    pub(crate) passed_over: Vec<String>,
}

/// The output, and the input if one is wanted, from the first host that has both.
pub(super) fn find(request: &DeviceRequest, with_input: bool) -> Result<(Box<dyn Driver>, Offers)> {
    let named = [&request.output, &request.input].map(wanted_name);
    let (mut reasons, mut passed_over) = (Vec::new(), Vec::new());
    for host in request.host.map_or_else(Host::all, |host| vec![host]) {
        let error = match connect(host) {
            Ok(None) => {
                reasons.push(format!("{host}: {NOT_RUNNING}"));
                continue;
            }
            Ok(Some(driver)) => match find_on(&*driver, request, with_input) {
                Ok((output, input)) => {
                    refuse_loop(&*driver, &output, input.as_ref())?;
                    let midi = driver.midi_sources();
                    return Ok((
                        driver,
                        Offers {
                            output,
                            input,
                            midi,
                            passed_over,
                        },
                    ));
                }
                Err(error) => error,
            },
            Err(error) => {
                passed_over.push(format!("{host}: {error}"));
                error
            }
        };
        reasons.push(format!("{host}: {error}"));
        // Going behind a running server's back would take the sound card from it.
        if named == [None, None] {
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

fn wanted_name(name: &Option<String>) -> Option<&str> {
    name.as_deref().filter(|&name| name != "default")
}

fn refuse_loop(driver: &dyn Driver, output: &Offer, input: Option<&Offer>) -> Result<()> {
    match input {
        Some(input) if driver.feeds(output, input)? => Err(Error::Loop {
            input: input.id.clone(),
            output: output.id.clone(),
        }),
        _ => Ok(()),
    }
}

fn find_on(
    driver: &dyn Driver,
    request: &DeviceRequest,
    with_input: bool,
) -> Result<(Offer, Option<Offer>)> {
    let find = |side, name| {
        pick(driver, side, wanted_name(name), request.is_exact).map_err(|error| {
            let devices = driver.devices(side).unwrap_or_default();
            let line = |Device { id, description }| format!("\n  {id} ({description})");
            match String::from_iter(devices.into_iter().map(line)) {
                lines if lines.is_empty() => Error::Device(format!("{error}; it lists no {side}s")),
                lines => Error::Device(format!("{error}; its {side}s are:{lines}")),
            }
        })
    };
    let output = find(Direction::Output, &request.output)?;
    let input = with_input.then(|| find(Direction::Input, &request.input));
    Ok((output, input.transpose()?))
}

/// The default, or the device with this id or description, or the only one that has it as a part of
/// either.
fn pick(driver: &dyn Driver, side: Direction, name: Option<&str>, is_exact: bool) -> Result<Offer> {
    let Some(name) = name else {
        let offer = driver.default_id(side)?.map(|id| driver.offer(side, &id));
        let offer = offer.transpose()?.flatten();
        let offer = offer.ok_or_else(|| Error::Device(format!("there is no default {side}")))?;
        return Ok(Offer {
            is_default: true,
            ..offer
        });
    };
    let missing = || Error::Device(format!("no {side} is named `{name}`"));
    match driver.offer(side, name)? {
        None if !is_exact => {}
        offer => return offer.ok_or_else(missing),
    }
    let (mut candidates, wanted) = (driver.devices(side)?, name.to_lowercase());
    let names = |device: &Device| [&device.id, &device.description].map(|name| name.to_lowercase());
    candidates.retain(|device| names(device).iter().any(|name| name.contains(&wanted)));
    if (candidates.iter()).any(|device| names(device).contains(&wanted)) {
        candidates.retain(|device| names(device).contains(&wanted));
    }
    match &candidates[..] {
        [] => Err(missing()),
        [only] => driver.offer(side, &only.id)?.ok_or_else(missing),
        several => Err(Error::Device(format!(
            "`{name}` fits {} {side}s",
            several.len()
        ))),
    }
}
