//! Test signals: generators that stand in for an input file.

use std::f64::consts::TAU;
use std::path::Path;

use baton_effects::Unit;
use baton_engine::{Block, Format, Outlet, Source, State};
use baton_language::units;
use dasp::signal::{self, Signal as _};

use crate::error::{Error, Result};
use crate::samples::interleave;
use crate::stream::{Decoder, StreamInfo};
use crate::{Reader, Spec};

/// The usual alignment level, and safe to play.
const DEFAULT_LEVEL_DB: f64 = -18.0;
const ENDLESS_SWEEP_SECONDS: f64 = 10.0;

/// A kind of test signal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Signal {
    Sine {
        hertz: f64,
    },
    /// Exponential: every octave takes as long.
    Sweep {
        from_hertz: f64,
        to_hertz: f64,
    },
    White,
    Pink,
    Impulse,
}

/// One channel's samples, one for each call.
type Voice = Box<dyn FnMut() -> f64 + Send>;

struct Voices(Vec<Voice>);

impl State for Voices {}

impl Signal {
    /// The signal that an input such as `sine:440Hz` or `pink` names. An existing file wins.
    pub fn named(input: &Path) -> Result<Option<Self>> {
        let Some(text) = input.to_str().filter(|_| !input.exists()) else {
            return Ok(None);
        };
        let text = text.to_ascii_lowercase();
        let (name, values) = text.split_once(':').unwrap_or((&text, ""));
        let hertz = |text| units::parse(text, Unit::Hertz).filter(|&hertz| hertz > 0.0);
        let values: Vec<_> = values.split_terminator(',').map(hertz).collect();
        let misspelt = |hint: &str| Err(Error::Invalid(hint.into()));
        Ok(Some(match (name, &values[..]) {
            ("sine", []) => Self::Sine { hertz: 1000.0 },
            ("sine", &[Some(hertz)]) => Self::Sine { hertz },
            ("sine", _) => return misspelt("a sine takes one frequency, as in sine:440Hz"),
            ("sweep", []) => Self::Sweep {
                from_hertz: 20.0,
                to_hertz: 20_000.0,
            },
            ("sweep", &[Some(from_hertz), Some(to_hertz)]) => Self::Sweep {
                from_hertz,
                to_hertz,
            },
            ("sweep", _) => {
                return misspelt("a sweep takes two frequencies, as in sweep:20Hz,20kHz");
            }
            ("white", []) => Self::White,
            ("pink", []) => Self::Pink,
            ("impulse", []) => Self::Impulse,
            ("white" | "pink" | "impulse", _) => {
                return misspelt(&format!("{name} takes no values"));
            }
            _ => return Ok(None),
        }))
    }

    /// The signal as a stream of `frames` frames, or without end. `level_db` is the peak of a tone
    /// or an impulse; noise gets the power of a sine of that level.
    pub fn open(self, spec: Spec, frames: Option<u64>, level_db: Option<f64>) -> Result<Reader> {
        let (name, highest) = match self {
            Self::Sine { hertz } => ("sine", hertz),
            Self::Sweep {
                from_hertz,
                to_hertz,
            } => ("sweep", from_hertz.max(to_hertz)),
            Self::White => ("white", 0.0),
            Self::Pink => ("pink", 0.0),
            Self::Impulse => ("impulse", 0.0),
        };
        let nyquist = f64::from(spec.rate) / 2.0;
        if highest > nyquist {
            return Err(Error::Invalid(format!(
                "a rate of {} Hz holds nothing above {nyquist} Hz: lower the {name}'s frequency or raise the rate",
                spec.rate
            )));
        }
        let info = StreamInfo::of_floats("signal", name, spec, frames);
        let default_db = if self == Self::Impulse {
            0.0
        } else {
            DEFAULT_LEVEL_DB
        };
        let source = self.source(
            spec,
            frames,
            10f64.powf(level_db.unwrap_or(default_db) / 20.0),
        );
        Ok(Reader::new(name.into(), info, Box::new(source)))
    }

    fn source(self, spec: Spec, frames: Option<u64>, amplitude: f64) -> Source {
        let voices =
            (0..spec.channels).map(|channel| self.voice(spec.rate.into(), frames, channel));
        let format = Format::new(spec.rate, spec.channels);
        let end = frames.unwrap_or(u64::MAX);
        Source::new(
            format,
            Voices(voices.collect()),
            move |mut outlet: Outlet<Voices>| async move {
                let mut block = outlet.receive().await;
                while let left @ 1.. = end - block.position() {
                    block.set_span(block.position(), left.min(block.frames() as u64) as usize);
                    outlet
                        .with(|voices| voices.fill(&mut block, amplitude))
                        .await;
                    block = outlet.emit(block).await;
                }
                Ok(block)
            },
        )
    }

    fn voice(self, rate: f64, frames: Option<u64>, channel: usize) -> Voice {
        let mut frame = 0;
        let mut clock = move || {
            frame += 1;
            frame - 1
        };
        match self {
            Self::Sine { hertz } => {
                let mut sine = signal::rate(rate).const_hz(hertz).sine();
                Box::new(move || sine.next())
            }
            Self::Sweep {
                from_hertz,
                to_hertz,
            } => {
                let period = frames
                    .unwrap_or((ENDLESS_SWEEP_SECONDS * rate) as u64)
                    .max(1);
                // The phase advances by the frequency halfway to the next frame.
                let progress = move |frame: u64| ((frame % period) as f64 + 0.5) / period as f64;
                let hertz = move || from_hertz * (to_hertz / from_hertz).powf(progress(clock()));
                let mut sweep = signal::rate(rate).hz(signal::gen_mut(hertz)).sine();
                Box::new(move || sweep.next())
            }
            Self::White => Box::new(white(channel)),
            Self::Pink => Box::new(pink(white(channel), rate)),
            Self::Impulse => Box::new(move || f64::from(clock() == 0)),
        }
    }
}

impl Voices {
    fn fill(&mut self, block: &mut Block, amplitude: f64) {
        for (channel, voice) in block.channels_mut().zip(&mut self.0) {
            channel.fill_with(|| (amplitude * voice()) as f32);
        }
    }
}

impl Decoder for Source {
    fn read(&mut self, out: &mut [u8]) -> anyhow::Result<usize> {
        let channels = self.format().channels;
        let out = out.as_chunks_mut().0;
        let mut filled = 0;
        while filled < out.len()
            && let Some(block) = self.pull((out.len() - filled) / channels)?
        {
            let planes: Vec<_> = block.channels().collect();
            let count = block.frames() * channels;
            interleave(&planes, &mut out[filled..][..count], f32::to_le_bytes);
            filled += count;
        }
        Ok(4 * filled)
    }
}

/// Uniform noise with a power of ½, from SplitMix64. dasp's noise has one sequence, which a seed
/// only shifts, so its channels would be delayed copies of each other.
fn white(channel: usize) -> impl FnMut() -> f64 + Send {
    let mut state = (channel as u64) << 56;
    move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (x ^ (x >> 31)) as i64 as f64 * (1.5f64.sqrt() / i64::MAX as f64)
    }
}

/// Tilts `white` by 3 dB an octave and keeps its power, at any rate.
///
/// A half-integrator's impulse response is an integral over decaying exponentials. Sampling that
/// integral at decay rates a factor of three apart gives a few one-pole filters in parallel.
fn pink(mut white: impl FnMut() -> f64 + Send, rate: f64) -> impl FnMut() -> f64 + Send {
    const LOWEST_HERTZ: f64 = 2.0;
    /// A digital half-integrator is 2 dB high at Nyquist. This much of the last sample offsets it.
    const SMOOTHING: f64 = 0.075;
    let decays = std::iter::successors(Some(TAU * LOWEST_HERTZ / rate), |decay| Some(decay * 3.0));
    let mut poles: Vec<(f64, f64)> = (decays.take_while(|&decay| decay < 20.0))
        .map(|decay| ((-decay).exp(), decay / decay.exp_m1().sqrt()))
        .collect();
    // The slowest pole stands for all slower ones too.
    poles[0].1 /= 1.0 - 3f64.sqrt().recip();
    let pairs = poles.iter().flat_map(|a| poles.iter().map(move |b| (a, b)));
    let power: f64 = pairs
        .map(|(a, b)| a.1 * b.1 * (1.0 + SMOOTHING * (SMOOTHING + 2.0 * a.0)) / (1.0 - a.0 * b.0))
        .sum();
    let (mut states, mut last) = (vec![0.0; poles.len()], 0.0);
    move || {
        let input = white() / power.sqrt();
        let smoothed = input + SMOOTHING * std::mem::replace(&mut last, input);
        let step = |(state, (pole, weight)): (&mut f64, &(f64, f64))| {
            *state = pole * *state + weight * smoothed;
            *state
        };
        states.iter_mut().zip(&poles).map(step).sum()
    }
}
