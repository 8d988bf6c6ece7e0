//! Audio from elsewhere, in step with the stage that listens to it.

use std::sync::Arc;

use baton_engine::{Block, SideChain, SideChains};

use super::tap::{Tapped, find_tap};
use crate::dsp::delay_line::DelayLine;
use crate::spec::{Clip, ParamSpec, Problem, Setup, Value};

pub(super) const KEY: ParamSpec =
    ParamSpec::label("key", "an earlier `tap` to listen to").optional();
pub(super) const KEY_FILE: ParamSpec = ParamSpec::audio(
    "keyfile",
    "a file to listen to; it starts with the input's file, and silence follows it",
)
.optional();

pub(super) enum Key {
    Tap {
        audio: Arc<Tapped>,
        rate: u32,
        line: DelayLine,
        delay: usize,
    },
    File {
        clip: Arc<Clip>,
        delay: usize,
        /// The frame that goes with the stream's first.
        start: u64,
    },
}

impl Key {
    /// The key that [`KEY`] or [`KEY_FILE`] names, if either does, `lag` frames late.
    pub(super) fn new(setup: &mut Setup<'_>, lag: usize) -> Result<Option<Self>, Problem> {
        if setup.label("key").is_some() && setup.clip("keyfile").is_some() {
            return Err(Problem::with_param(
                "keyfile",
                "a stage listens to one key: give `key` or `keyfile`, not both",
            ));
        }
        let wanted = setup.upstream + lag;
        if let Some(clip) = setup.audio("keyfile")? {
            return Ok(Some(Self::File {
                clip,
                delay: wanted,
                start: setup.format().start,
            }));
        }
        Self::of_tap(setup, "key", wanted)
    }

    /// The tap that a parameter names, if it does, as late as audio with `wanted` frames of latency.
    fn of_tap(
        setup: &mut Setup<'_>,
        param: &'static str,
        wanted: usize,
    ) -> Result<Option<Self>, Problem> {
        let Some(tap) = find_tap(setup, param)? else {
            return Ok(None);
        };
        let (tapped, format) = (tap.audio.format(), setup.format());
        let had = (tap.upstream as f64 * setup.rate() / f64::from(tapped.rate)).round() as usize;
        if had > wanted {
            let ms = 1000.0 * (had - wanted) as f64 / setup.rate();
            let message = format!(
                "the key arrives {ms:.2} ms late, since its tap has more latency before it than this stage has; move the tap earlier, or this stage later"
            );
            setup.warn(param, message);
        }
        let delay = wanted.saturating_sub(had);
        let line = DelayLine::new(setup.resources, tapped.channels, delay, format.block)?;
        Ok(Some(Self::Tap {
            audio: tap.audio,
            rate: format.rate,
            line,
            delay,
        }))
    }

    pub(super) fn channels(&self) -> usize {
        match self {
            Self::Tap { audio, .. } => audio.format().channels,
            Self::File { clip, .. } => clip.channels().len(),
        }
    }

    /// The position to [`read`](Self::read) for a block. A file keeps in step with a host's song.
    pub(super) fn position(&self, block: &Block) -> u64 {
        match self {
            Self::Tap { .. } => block.position(),
            Self::File { clip, .. } => block.song_position(clip.rate()).max(0) as u64,
        }
    }

    /// Writes what goes with the `frames` frames from `position` on, one channel after another.
    pub(super) fn read(&mut self, position: u64, frames: usize, output: &mut [f32]) {
        let outputs = output.chunks_exact_mut(frames);
        match self {
            Self::Tap {
                audio,
                rate,
                line,
                delay,
            } => {
                for (channel, output) in outputs.enumerate() {
                    audio.read(channel, position, *rate, output);
                    if *delay > 0 {
                        line.write(channel, output);
                        output.copy_from_slice(&line.read(channel, *delay)[..frames]);
                    }
                }
                line.advance(frames);
            }
            Self::File { clip, delay, start } => {
                let wait = (*delay as u64).saturating_sub(position).min(frames as u64) as usize;
                let start = position
                    .saturating_sub(*delay as u64)
                    .saturating_add(*start)
                    .min(clip.frames() as u64) as usize;
                let length = (frames - wait).min(clip.frames() - start);
                for (channel, output) in clip.channels().iter().zip(outputs) {
                    output.fill(0.0);
                    output[wait..][..length].copy_from_slice(&channel[start..][..length]);
                }
            }
        }
    }

    /// Takes over the audio that is on its way through `old`'s delay, if that is the same delay.
    pub(super) fn inherit(&mut self, old: &mut Self) {
        if self.channels() == old.channels()
            && let (
                Self::Tap { line, delay, .. },
                Self::Tap {
                    line: old_line,
                    delay: old_delay,
                    ..
                },
            ) = (self, old)
            && delay == old_delay
        {
            std::mem::swap(line, old_line);
        }
    }

    pub(super) fn reset(&mut self) {
        if let Self::Tap { line, .. } = self {
            line.reset();
        }
    }
}

/// A key, and room for a block of it.
struct Overheard(Key, Box<[f32]>);

impl SideChain for Overheard {
    fn hear(&mut self, position: u64, frames: usize) -> &[f32] {
        let heard = &mut self.1[..frames * self.0.channels()];
        self.0.read(position, frames, heard);
        heard
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}

/// The tap that a parameter names, if it does, in step with the stage's input.
pub fn side_chain(
    setup: &mut Setup<'_>,
    param: &'static str,
) -> Result<Option<Box<dyn SideChain>>, Problem> {
    let Some(key) = Key::of_tap(setup, param, setup.upstream)? else {
        return Ok(None);
    };
    let room = setup.buffer(setup.format().block * key.channels())?;
    Ok(Some(Box::new(Overheard(key, room))))
}

/// The index of each live parameter whose envelope has a key, and that key.
pub(crate) fn side_chains(setup: &mut Setup<'_>) -> Result<SideChains, Problem> {
    let mut all = SideChains::new();
    let live = setup
        .params
        .iter()
        .zip(setup.values)
        .filter(|(param, _)| param.live);
    for (index, (param, value)) in live.enumerate() {
        if matches!(value, Value::Automated(_)) {
            all.extend(side_chain(setup, param.name)?.map(|heard| (index, heard)));
        }
    }
    Ok(all)
}
