//! A PCM that is set up and running.

use alsa::pcm::{Access, Frames, HwParams, State};
use alsa::{PCM, ValueOr};

use super::samples::{Coding, FORMATS};
use crate::devices::health::Health;
use crate::devices::request::Direction;

const PERIODS: Frames = 2;
/// The longest wait, after which the thread looks whether it should end.
const WAIT_MS: u32 = 200;

/// Sets the PCM up in the best format that it has at this rate and width.
fn configure(pcm: &PCM, rate: u32, width: usize, block: u32) -> alsa::Result<Coding> {
    let params = HwParams::any(pcm)?;
    params.set_access(Access::RWInterleaved)?;
    params.set_channels(width as u32)?;
    params.set_rate(rate, ValueOr::Nearest)?;
    let format = FORMATS
        .into_iter()
        .find(|&format| params.test_format(format).is_ok());
    let format = format.unwrap_or(FORMATS[0]);
    params.set_format(format)?;
    let period = params.set_period_size_near(block as Frames, ValueOr::Nearest)?;
    params.set_buffer_size_near(PERIODS * period)?;
    pcm.hw_params(&params)?;
    Coding::of(format)
}

pub(super) struct AlsaStream {
    pcm: PCM,
    direction: Direction,
    coding: Coding,
    rate: u32,
    width: usize,
    /// One period, in both forms.
    samples: Box<[f32]>,
    bytes: Box<[u8]>,
    /// How many of the bytes have been played.
    played: usize,
}

impl AlsaStream {
    pub(super) fn new(
        pcm: PCM,
        direction: Direction,
        rate: u32,
        width: usize,
        block: u32,
    ) -> alsa::Result<Self> {
        let coding = configure(&pcm, rate, width, block)?;
        let (buffer, period) = pcm.get_params()?;
        let params = pcm.sw_params_current()?;
        params.set_avail_min(period as Frames)?;
        params.set_start_threshold((buffer / period * period) as Frames)?;
        pcm.sw_params(&params)?;
        drop(params);
        let samples = period as usize * width;
        Ok(Self {
            pcm,
            direction,
            coding,
            rate,
            width,
            samples: vec![0.0; samples].into(),
            bytes: vec![0; samples * coding.bytes].into(),
            played: samples * coding.bytes,
        })
    }

    /// Waits for room, and plays a period or the rest of one.
    pub(super) fn play(
        &mut self,
        fill: &mut dyn FnMut(&mut [f32]),
        health: &Health,
    ) -> alsa::Result<()> {
        self.when_ready(health, |stream| {
            if stream.played == stream.bytes.len() {
                fill(&mut stream.samples);
                stream.coding.encode(&stream.samples, &mut stream.bytes);
                stream.played = 0;
            }
            let frames = stream
                .pcm
                .io_bytes()
                .writei(&stream.bytes[stream.played..])?;
            stream.played += frames * stream.width * stream.coding.bytes;
            Ok(())
        })
    }

    /// Waits for a period, and takes it.
    pub(super) fn record(
        &mut self,
        take: &mut dyn FnMut(&[f32]),
        health: &Health,
    ) -> alsa::Result<()> {
        if self.pcm.state_raw() == State::Prepared as i32 {
            self.pcm.start()?;
        }
        self.when_ready(health, |stream| {
            let frames = stream.pcm.io_bytes().readi(&mut stream.bytes)?;
            let samples = &mut stream.samples[..frames * stream.width];
            stream.coding.decode(&stream.bytes, samples);
            take(samples);
            Ok(())
        })
    }

    fn when_ready(
        &mut self,
        health: &Health,
        transfer: impl FnOnce(&mut Self) -> alsa::Result<()>,
    ) -> alsa::Result<()> {
        let outcome = match self.pcm.wait(Some(WAIT_MS)) {
            Ok(true) => {
                // A server's plug-in fails to tell its delay until it has first heard of it.
                let frames = self.pcm.delay().unwrap_or(0).max(0);
                health.set_latency(self.direction, frames as f32 / self.rate as f32);
                transfer(self)
            }
            Ok(false) => return Ok(()),
            Err(error) => Err(error),
        };
        match outcome {
            Ok(()) => {}
            Err(error) if error.errno() == libc::EAGAIN => {}
            Err(error) => {
                health
                    .gauges
                    .xruns
                    .add(u64::from(error.errno() == libc::EPIPE));
                self.pcm.recover(error.errno(), true).map_err(|_| error)?;
            }
        }
        Ok(())
    }
}
