//! PulseAudio, and PipeWire through its PulseAudio server.

mod connection;
mod stream;
mod survey;

use pulseaudio::protocol::{self, ChannelPosition, Command, SubscriptionMask};

use super::driver::{Device, Driver, Fill, Health, Pump, Refusal, Stream, Take};
use super::host::Host;
use super::offer::{Choice, Offer};
use super::request::Direction;
use super::speakers::Speaker;
use crate::error::{Error, Result};
use connection::{Connection, Outcome, explain};
use stream::{Client, PulseStream};
use survey::{Endpoint, Survey};

/// The server as it was on connecting.
pub(super) struct Pulse(Survey);

impl Pulse {
    /// `None` if no server is running.
    pub(super) fn connect() -> Result<Option<Self>> {
        let survey = || Connection::open()?.as_mut().map(Survey::take).transpose();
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

    fn start(&self, choice: &Choice, client: Client, health: Health) -> Result<Stream> {
        let Offer { id, direction, .. } = &choice.device;
        let device = self.0.find(*direction, id).expect("it was offered");
        let refused = |error| Refusal::Other(explain(error)).of(*direction, id);
        let mut stream = PulseStream::open(device, choice, client).map_err(refused)?;
        let wake = stream.listen().map_err(refused)?;
        Pump::start(direction, health, wake, move |health| {
            stream.step(health).map_err(explain)
        })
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

    fn play(&self, choice: &Choice, fill: Fill, health: Health) -> Result<Stream> {
        self.start(choice, Client::Playback(fill), health)
    }

    fn record(&self, choice: &Choice, take: Take, health: Health) -> Result<Stream> {
        self.start(choice, Client::Record(take), health)
    }

    fn watch(&self, output: &Offer, input: Option<&Offer>, health: Health) -> Result<Stream> {
        let subscribe = || -> Outcome<_> {
            let mut events = Connection::reopen()?;
            let streams = SubscriptionMask::SINK_INPUT | SubscriptionMask::SOURCE_OUTPUT;
            let devices = SubscriptionMask::SINK | SubscriptionMask::SOURCE;
            events.order(&Command::Subscribe(
                SubscriptionMask::SERVER | devices | streams,
            ))?;
            Ok((events.listen(0)?, events, Connection::reopen()?))
        };
        let (wake, mut events, mut server) = subscribe().map_err(failure)?;
        let (output, input) = (output.clone(), input.cloned());
        let mut step = move |health: &Health| -> Outcome<()> {
            if !events.has_more()
                && let Some(reason) =
                    objection(&Survey::take(&mut server)?, &output, input.as_ref())
            {
                health.end(reason);
                return Ok(());
            }
            events.receive().map(drop)
        };
        Pump::start("watcher", health, wake, move |health| {
            step(health).map_err(explain)
        })
    }
}

/// Why these devices should no longer be used.
fn objection(survey: &Survey, output: &Offer, input: Option<&Offer>) -> Option<String> {
    let wanted = |device: &Offer| match survey.default(device.direction) {
        Some(default) if device.is_default => default.id.clone(),
        _ => device.id.clone(),
    };
    if let Some(input) = input {
        if survey.feeds(&output.id, &input.id) {
            let (input, output) = (input.id.clone(), output.id.clone());
            return Some(Error::Loop { input, output }.to_string());
        }
        // Making our input's sink the default is how other programs are sent through the rack.
        if survey.feeds(&wanted(output), &wanted(input)) {
            return None;
        }
    }
    let changed = [output]
        .into_iter()
        .chain(input)
        .find(|device| wanted(device) != device.id)?;
    Some(format!(
        "the default {} is now `{}`",
        changed.direction,
        wanted(changed)
    ))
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
