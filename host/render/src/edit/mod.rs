//! Whatever changes the length or needs to know the end, and so cannot be a stage of a rack.
//!
//! Those that come before the rack turn one [`Reader`] into another. Those that only move samples
//! work on them as they are stored, so every format stays exact.

mod channels;
mod fade;
mod join;
mod silence;

use std::sync::{Arc, OnceLock};

use baton_effects::Stretcher;
use baton_files::{Reader, SampleFormat};

use crate::spool::{Place, Spool, Store};
use crate::step::{PIECE, floats, read_planes, silent_byte, step};
use crate::stop::Stop;
pub(crate) use channels::remix;
pub(crate) use fade::Fades;
pub(crate) use join::join;
pub(crate) use silence::Silence;

/// `tempo` times as fast, at the same pitch.
pub(crate) fn stretch(source: Reader, tempo: f64) -> Reader {
    let mut info = source.info().clone();
    info.format = SampleFormat::F32;
    info.frames = info
        .frames
        .map(|frames| (frames as f64 / tempo).round() as u64);
    let mut stretcher = Stretcher::new(info.spec.rate, info.spec.channels, tempo);
    let (mut input, mut output) = (Vec::new(), vec![Vec::new(); info.spec.channels]);
    step(source, info, move |source, pcm| {
        let has_more = read_planes(source, &mut input)?;
        output.iter_mut().for_each(Vec::clear);
        stretcher.push(
            &Vec::from_iter(input.iter().map(Vec::as_slice)),
            &mut output,
        );
        if !has_more {
            stretcher.finish(&mut output);
        }
        floats(&output, pcm);
        Ok(has_more)
    })
}

/// Backwards. All of the source waits in `place` first.
pub(crate) fn reverse(source: Reader, place: Place, stop: Stop) -> Reader {
    let info = source.info().clone();
    let mut waiting: Option<(Spool, u64)> = None;
    step(source, info, move |source, pcm| {
        let (spool, left) = match &mut waiting {
            Some(waiting) => waiting,
            None => {
                let mut spool = Store::new(&place)?.spool(source.spec(), source.info().format)?;
                while source.read_pcm(4 * PIECE, pcm)? > 0 {
                    spool.add(pcm)?;
                    stop.check()?;
                }
                let frames = spool.frames;
                waiting.insert((spool, frames))
            }
        };
        let frames = (*left).min(4 * PIECE as u64);
        *left -= frames;
        pcm.resize(frames as usize * spool.frame_bytes(), 0);
        spool.read(*left, pcm)?;
        reverse_frames(pcm, spool.frame_bytes());
        Ok(*left > 0)
    })
}

fn reverse_frames(pcm: &mut [u8], frame_bytes: usize) {
    match frame_bytes {
        2 => pcm.as_chunks_mut::<2>().0.reverse(),
        4 => pcm.as_chunks_mut::<4>().0.reverse(),
        6 => pcm.as_chunks_mut::<6>().0.reverse(),
        8 => pcm.as_chunks_mut::<8>().0.reverse(),
        _ => {
            pcm.reverse();
            pcm.chunks_exact_mut(frame_bytes).for_each(<[u8]>::reverse);
        }
    }
}

/// Silence around a stream, in frames.
#[derive(Clone, Debug, Default)]
pub(crate) struct Padding {
    pub(crate) before: u64,
    pub(crate) after: u64,
    /// The length that more silence at the end makes up.
    pub(crate) least: u64,
    /// The stream's own length, once it has ended.
    pub(crate) between: Arc<OnceLock<u64>>,
}

impl Padding {
    pub(crate) fn around(&self, source: Reader) -> Reader {
        let (padding, mut info) = (self.clone(), source.info().clone());
        info.frames = info.frames.map(|frames| self.total(frames));
        let (zero, frame_bytes) = (
            silent_byte(info.format),
            info.format.bytes() * info.spec.channels,
        );
        let mut at = 0;
        step(source, info, move |source, pcm| {
            let end = match padding.between.get() {
                Some(&frames) => padding.total(frames),
                None if at < padding.before => padding.before,
                None => {
                    let frames = source.read_pcm(PIECE, pcm)?;
                    at += frames as u64;
                    if frames < PIECE {
                        padding.between.get_or_init(|| at - padding.before);
                    }
                    return Ok(true);
                }
            };
            let frames = (end - at).min(PIECE as u64);
            at += frames;
            pcm.resize(frames as usize * frame_bytes, zero);
            Ok(frames > 0)
        })
    }

    fn total(&self, between: u64) -> u64 {
        between
            .saturating_add(self.before + self.after)
            .max(self.least)
    }
}
