//! ALSA: any name that its configuration can open.

mod probe;
mod samples;
mod stream;

use std::ffi::CString;

use alsa::PCM;
use alsa::pcm::HwParams;

use super::driver::{Device, Driver, Job, Refusal, Stream};
use super::host::Host;
use super::offer::{Choice, Offer};
use super::portable::Portable;
use super::pulse::Pulse;
use super::pump::Pump;
use super::request::Direction;
use crate::error::Result;
use stream::AlsaStream;

/// Keeps libasound from writing to stderr on this thread, as it does for each device that it lacks.
pub(crate) fn hush() {
    drop(alsa::Output::local_error_handler());
}

/// cpal lists the devices.
pub(super) struct Alsa(Portable);

impl Alsa {
    pub(super) fn connect() -> Result<Self> {
        hush();
        Ok(Self(Portable::connect(cpal::HostId::Alsa)?))
    }
}

impl Driver for Alsa {
    fn devices(&self, direction: Direction) -> Result<Vec<Device>> {
        self.0.devices(direction)
    }

    fn default_id(&self, _: Direction) -> Result<Option<String>> {
        Ok(Some("default".into()))
    }

    fn offer(&self, direction: Direction, id: &str) -> Result<Option<Offer>> {
        match offer(direction, id) {
            Err(error) if [libc::ENOENT, libc::ENODEV].contains(&error.errno()) => Ok(None),
            offer => Ok(Some(
                offer.map_err(|error| refusal(error).of(direction, id))?,
            )),
        }
    }

    /// One name that leads both ways to a server leads to its default devices.
    fn feeds(&self, output: &Offer, input: &Offer) -> Result<bool> {
        let is_server = |offer: &Offer| {
            open(offer.direction, &offer.id).is_ok_and(|pcm| probe::is_server(&pcm))
        };
        Ok(output.id == input.id
            && is_server(output)
            && is_server(input)
            && server().is_some_and(|server| server.defaults_make_a_loop()))
    }

    fn start(&self, job: Job<'_>, open: &mut Vec<Stream>) -> Result<()> {
        if let Some((choice, mut take)) = job.input {
            let mut stream = start(&choice)?;
            let step = move |health: &_| stream.record(&mut take, health);
            open.push(Pump::start_audio(
                Direction::Input,
                job.health.clone(),
                || (),
                step,
            )?);
        }
        let (choice, mut fill) = job.output;
        let mut stream = start(&choice)?;
        let step = move |health: &_| stream.play(&mut fill, health);
        open.push(Pump::start_audio(
            Direction::Output,
            job.health,
            || (),
            step,
        )?);
        Ok(())
    }
}

fn server() -> Option<Pulse> {
    Pulse::connect().ok().flatten()
}

fn address(direction: Direction, id: &str) -> alsa::Result<(CString, alsa::Direction)> {
    let id = CString::new(id).map_err(|_| alsa::Error::new("snd_pcm_open", libc::ENOENT))?;
    Ok(match direction {
        Direction::Input => (id, alsa::Direction::Capture),
        Direction::Output => (id, alsa::Direction::Playback),
    })
}

fn open(direction: Direction, id: &str) -> alsa::Result<PCM> {
    let (id, direction) = address(direction, id)?;
    PCM::open(&id, direction, true)
}

fn offer(direction: Direction, id: &str) -> alsa::Result<Offer> {
    let widths =
        address(direction, id).and_then(|(id, direction)| probe::widths(&id, direction))?;
    let pcm = open(direction, id)?;
    let params = HwParams::any(&pcm)?;
    let frames = |frames: alsa::pcm::Frames| u32::try_from(frames).unwrap_or(u32::MAX);
    let (rates, layouts) = (probe::rates(&params)?, probe::layouts(&pcm, &widths));
    let blocks =
        frames(params.get_period_size_min()?).max(1)..=frames(params.get_period_size_max()?);
    let own_rates = if probe::is_server(&pcm) {
        let rate = server()
            .and_then(|server| server.default_rate(direction))
            .unwrap_or(48_000);
        vec![rate..=rate]
    } else {
        probe::own_rates(&pcm)?
    };
    Ok(Offer {
        host: Host::Alsa,
        id: id.into(),
        direction,
        is_default: false,
        rates,
        own_rates,
        layouts,
        wired: None,
        blocks,
    })
}

fn start(choice: &Choice) -> Result<AlsaStream> {
    let Offer { id, direction, .. } = &choice.device;
    open(*direction, id)
        .and_then(|pcm| AlsaStream::new(pcm, *direction, choice.rate, choice.width, choice.block))
        .map_err(|error| refusal(error).of(*direction, id))
}

fn refusal(error: alsa::Error) -> Refusal {
    match error.errno() {
        libc::EBUSY | libc::EAGAIN => Refusal::Busy,
        libc::EPERM | libc::EACCES => Refusal::Forbidden,
        _ => Refusal::Other(error.to_string()),
    }
}
