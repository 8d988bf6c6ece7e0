//! PulseAudio, and PipeWire through its PulseAudio server.

mod connection;
mod doze;
mod sink;
mod stream;
mod survey;
mod watcher;

use std::sync::Arc;

use pulseaudio::protocol::{self, ChannelPosition};

use super::driver::{Device, Driver, Job, Refusal, Stream};
use super::health::Health;
use super::host::Host;
use super::offer::{Choice, Offer};
use super::pump::Pump;
use super::request::Direction;
use super::speakers::Speaker;
use crate::error::{Error, Result};
use connection::{Connection, explain};
use doze::{Doze, Switch};
pub(super) use sink::Sink;
use stream::{Client, Manner, PulseStream};
use survey::{Endpoint, Survey};

/// The server as it was on connecting.
pub(super) struct Pulse(Survey);

impl Pulse {
    /// `None` if no server is running.
    pub(super) fn connect() -> Result<Option<Self>> {
        let survey = || {
            Connection::open("baton")?
                .as_mut()
                .map(Survey::take)
                .transpose()
        };
        Ok(survey().map_err(failure)?.map(Self))
    }

    pub(super) fn default_rate(&self, direction: Direction) -> Option<u32> {
        Some(self.0.default(direction)?.rate)
    }

    pub(super) fn defaults_make_a_loop(&self) -> bool {
        let defaults = self
            .0
            .default(Direction::Output)
            .zip(self.0.default(Direction::Input));
        defaults.is_some_and(|(output, input)| self.0.feeds(&output.id, &input.id))
    }

    fn open(&self, choice: &Choice, client: Client, manner: Manner<'_>) -> Result<PulseStream> {
        let Offer { id, direction, .. } = &choice.device;
        let device = self.0.find(*direction, id).expect("it was offered");
        PulseStream::open(device, choice, client, manner)
            .map_err(|error| Refusal::Other(explain(error)).of(*direction, id))
    }

    /// Starts a recording that only keeps a sink running, and gives what corks it.
    fn keep_running(
        &self,
        monitor: &Choice,
        manner: Manner<'_>,
        health: &Health,
        open: &mut Vec<Stream>,
    ) -> Result<Switch> {
        let rarely = Choice {
            block: monitor.rate / 4,
            ..monitor.clone()
        };
        let mut keeper = self.open(&rarely, Client::Record(Box::new(|_| ())), manner)?;
        let (switch, wake) = (
            keeper.cork().map_err(failure)?,
            keeper.listen().map_err(failure)?,
        );
        // Its latency is of no interest.
        let unheard = Health::default();
        open.push(Pump::start("keeper", health.clone(), wake, move |_| {
            keeper.step(&unheard).map_err(explain)
        })?);
        Ok(switch)
    }
}

impl Driver for Pulse {
    fn devices(&self, direction: Direction) -> Result<Vec<Device>> {
        let listed = |device: &Endpoint| Device {
            id: device.id.clone(),
            description: device.description.clone(),
        };
        Ok(self.0.facing(direction).map(listed).collect())
    }

    fn default_id(&self, direction: Direction) -> Result<Option<String>> {
        Ok(self.0.default(direction).map(|device| device.id.clone()))
    }

    fn offer(&self, direction: Direction, id: &str) -> Result<Option<Offer>> {
        Ok(self.0.find(direction, id).map(|device| {
            let layout = Vec::from_iter(device.channels.into_iter().map(speaker));
            let longest =
                protocol::MAX_MEMBLOCKQ_LENGTH / (2 * size_of::<f32>() * layout.len().max(1));
            Offer {
                host: Host::PulseAudio,
                id: id.into(),
                direction,
                is_default: false,
                rates: vec![1..=protocol::sample_spec::MAX_RATE],
                own_rates: vec![device.rate..=device.rate],
                layouts: vec![layout],
                wired: None,
                blocks: 1..=longest as u32,
            }
        }))
    }

    fn feeds(&self, output: &Offer, input: &Offer) -> Result<bool> {
        Ok(self.0.feeds(&output.id, &input.id))
    }

    fn start(&self, job: Job<'_>, open: &mut Vec<Stream>) -> Result<()> {
        let manner = Manner {
            name: job.request.client_name(),
            is_passive: false,
            is_leisurely: job.request.sink.is_some() && !self.0.is_pipewire,
        };
        let is_unused = Arc::default();
        open.push(watcher::start(&job, Arc::clone(&is_unused))?);
        let (dozes, mut rest) = (job.may_doze && job.request.sink.is_some(), None);
        if let Some((choice, take)) = job.input {
            // A passive stream may not open on a sink that is not running.
            let is_passive = dozes && self.0.is_pipewire;
            if is_passive {
                rest = Some(self.keep_running(&choice, manner, &job.health, open)?);
            }
            let mut input = self.open(
                &choice,
                Client::Record(take),
                Manner {
                    is_passive,
                    ..manner
                },
            )?;
            if dozes && !is_passive {
                rest = Some(input.slower(choice.block).map_err(failure)?);
            }
            let wake = input.listen().map_err(failure)?;
            let step = move |health: &_| input.step(health).map_err(explain);
            open.push(Pump::start_audio(
                Direction::Input,
                job.health.clone(),
                wake,
                step,
            )?);
        }
        let mut output = self.open(&job.output.0, Client::Playback(job.output.1), manner)?;
        let (cork, wake) = (
            output.cork().map_err(failure)?,
            output.listen().map_err(failure)?,
        );
        let mut doze = rest.map(|input| Doze {
            output: cork,
            input,
            is_unused,
        });
        let step = move |health: &Health| {
            if let Some(doze) = &mut doze {
                doze.take(health).map_err(explain)?;
            }
            output.step(health).map_err(explain)
        };
        open.push(Pump::start_audio(
            Direction::Output,
            job.health,
            wake,
            step,
        )?);
        Ok(())
    }
}

fn failure(error: protocol::ProtocolError) -> Error {
    Error::Device(explain(error))
}

fn speaker(position: ChannelPosition) -> Speaker {
    use ChannelPosition::*;
    Some(match position {
        FrontLeft => "FL",
        FrontRight => "FR",
        FrontCenter => "FC",
        Lfe => "LFE",
        RearLeft => "RL",
        RearRight => "RR",
        FrontLeftOfCenter => "FLC",
        FrontRightOfCenter => "FRC",
        RearCenter => "RC",
        SideLeft => "SL",
        SideRight => "SR",
        TopCenter => "TC",
        TopFrontLeft => "TFL",
        TopFrontCenter => "TFC",
        TopFrontRight => "TFR",
        TopRearLeft => "TRL",
        TopRearCenter => "TRC",
        TopRearRight => "TRR",
        _ => return None,
    })
}
