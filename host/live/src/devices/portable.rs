//! The hosts that cpal drives: CoreAudio and WASAPI.

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{
    BufferSize, ErrorKind, HostId, SampleFormat, StreamConfig, SupportedBufferSize,
    SupportedStreamConfig, SupportedStreamConfigRange,
};

use super::driver::{Device, Driver, Job, Refusal, Stream};
use super::health::Health;
use super::host::Host;
use super::offer::{Choice, Offer};
use super::request::Direction;
use crate::error::{Error, Result};

pub(super) struct Portable {
    host: cpal::Host,
}

impl Portable {
    pub(super) fn connect(id: HostId) -> Result<Self> {
        let host = cpal::host_from_id(id).map_err(|error| Error::Device(error.to_string()))?;
        Ok(Self { host })
    }

    fn facing(&self, direction: Direction) -> impl Iterator<Item = cpal::Device> {
        let all = self.host.devices().into_iter().flatten();
        all.filter(move |device| {
            device
                .description()
                .is_ok_and(|description| match direction {
                    Direction::Input => description.supports_input(),
                    Direction::Output => description.supports_output(),
                })
        })
    }

    fn default(&self, direction: Direction) -> Option<cpal::Device> {
        match direction {
            Direction::Input => self.host.default_input_device(),
            Direction::Output => self.host.default_output_device(),
        }
    }

    fn by_id(&self, direction: Direction, id: &str) -> Option<cpal::Device> {
        self.facing(direction).find(|device| id_of(device) == id)
    }

    fn open(
        &self,
        choice: &Choice,
        build: impl FnOnce(&cpal::Device, StreamConfig) -> Result<cpal::Stream, cpal::Error>,
    ) -> Result<Stream> {
        let Offer { id, direction, .. } = &choice.device;
        // Only the default's own handle follows the system's choice of device.
        let device = match choice.device.is_default {
            true => self.default(*direction),
            false => self.by_id(*direction, id),
        };
        let config = StreamConfig {
            channels: choice.width as u16,
            sample_rate: choice.rate,
            buffer_size: BufferSize::Fixed(choice.block),
        };
        let stream = (device.ok_or(ErrorKind::DeviceNotAvailable.into()))
            .and_then(|device| build(&device, config))
            .and_then(|stream| stream.play().map(|()| stream));
        Ok(Box::new(
            stream.map_err(|error| refusal(&error).of(*direction, id))?,
        ))
    }
}

impl Driver for Portable {
    fn devices(&self, direction: Direction) -> Result<Vec<Device>> {
        let listed = |device| Device {
            id: id_of(&device),
            description: device.to_string(),
        };
        Ok(self.facing(direction).map(listed).collect())
    }

    fn default_id(&self, direction: Direction) -> Result<Option<String>> {
        Ok(self.default(direction).as_ref().map(id_of))
    }

    fn offer(&self, direction: Direction, id: &str) -> Result<Option<Offer>> {
        let Some(device) = self.by_id(direction, id) else {
            return Ok(None);
        };
        let query = || match direction {
            Direction::Input => Ok((
                device.default_input_config()?,
                Vec::from_iter(device.supported_input_configs()?),
            )),
            Direction::Output => Ok((
                device.default_output_config()?,
                Vec::from_iter(device.supported_output_configs()?),
            )),
        };
        let (native, ranges) = query().map_err(|error| refusal(&error).of(direction, id))?;
        let host = Host::Portable(self.host.id());
        Ok(Some(shared_offer(host, direction, id, &native, &ranges)))
    }

    fn start(&self, job: Job<'_>, open: &mut Vec<Stream>) -> Result<()> {
        if let Some((choice, mut take)) = job.input {
            let (health, on_error) = (job.health.clone(), on_error(job.health.clone()));
            let on_data = move |samples: &[f32], info: &cpal::InputCallbackInfo| {
                take(samples);
                let times = info.timestamp();
                let latency = times.callback.saturating_duration_since(times.capture);
                health.set_latency(Direction::Input, latency.as_secs_f32());
            };
            open.push(self.open(&choice, |device, config| {
                device.build_input_stream(config, on_data, on_error, None)
            })?);
        }
        let ((choice, mut fill), on_error) = (job.output, on_error(job.health.clone()));
        let on_data = move |samples: &mut [f32], info: &cpal::OutputCallbackInfo| {
            fill(samples);
            let times = info.timestamp();
            let latency = times.playback.saturating_duration_since(times.callback);
            job.health
                .set_latency(Direction::Output, latency.as_secs_f32());
        };
        open.push(self.open(&choice, |device, config| {
            device.build_output_stream(config, on_data, on_error, None)
        })?);
        Ok(())
    }
}

/// Every program shares these devices. At any rate or width but the `native` one, WASAPI converts
/// for us and CoreAudio resets the hardware under the others.
fn shared_offer(
    host: Host,
    direction: Direction,
    id: &str,
    native: &SupportedStreamConfig,
    ranges: &[SupportedStreamConfigRange],
) -> Offer {
    let floats = (ranges.iter()).filter(|range| range.sample_format() == SampleFormat::F32);
    let mut rates =
        Vec::from_iter(floats.map(|range| range.min_sample_rate()..=range.max_sample_rate()));
    rates.sort_by_key(|range| *range.start());
    rates.dedup();
    let blocks = match *native.buffer_size() {
        // cpal gives WASAPI's period as its only size, but a buffer of any length opens.
        SupportedBufferSize::Range { min, max } if min < max => min..=max,
        _ => 1..=u32::MAX,
    };
    Offer {
        host,
        id: id.into(),
        direction,
        is_default: false,
        rates,
        own_rates: vec![native.sample_rate()..=native.sample_rate()],
        layouts: vec![vec![None; native.channels().into()]],
        wired: None,
        blocks,
    }
}

fn id_of(device: &cpal::Device) -> String {
    (device.id()).map_or_else(|_| device.to_string(), |id| id.id().into())
}

fn refusal(error: &cpal::Error) -> Refusal {
    match error.kind() {
        ErrorKind::DeviceBusy => Refusal::Busy,
        ErrorKind::PermissionDenied => Refusal::Forbidden,
        _ => Refusal::Other(error.to_string()),
    }
}

fn on_error(health: Health) -> impl FnMut(cpal::Error) {
    move |error| match error.kind() {
        ErrorKind::Xrun => health.gauges.xruns.add(1),
        ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied => {}
        _ => health.lose(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_claims_every_rate_runs_at_its_own_and_takes_any_block() {
        // What cpal says of a WASAPI output that mixes six channels at 48 kHz.
        let ranges = [44_100, 48_000, 96_000].map(|rate| {
            let period = SupportedBufferSize::Range {
                min: rate / 100,
                max: rate / 100,
            };
            SupportedStreamConfigRange::new(6, rate, rate, period, SampleFormat::F32)
        });
        let (host, native) = (
            *Host::all().last().unwrap(),
            ranges[1].with_max_sample_rate(),
        );
        let offer = shared_offer(host, Direction::Output, "speakers", &native, &ranges);
        assert_eq!(offer.rate(None, Some(44_100)).unwrap(), 48_000);
        assert_eq!(offer.rate(Some(96_000), None).unwrap(), 96_000);
        let routing = offer.route(vec![0, 1]).unwrap();
        let choice = offer.choose(48_000, &routing, Some(1024), 256).unwrap();
        assert_eq!((choice.width, choice.block), (6, 1024));
    }
}
