//! Finds the pauses in a finished render, and what to cut from them.
//!
//! Noise is told from sound by how it behaves, not by its level: it is steady, it is the quietest
//! thing for seconds around, it lies well under the loudest, and it has no pitch. So it may differ
//! from one speaker to the next, and a soft passage of music is not taken for it.

use std::ops::Range;

use super::Padding;
use crate::error::{Error, Result};
use crate::spool::{Cut, Spool};

/// Sound is told from silence in windows of 10 ms, and the noise is found in blocks of five.
const BLOCK: usize = 5;
/// The blocks for which noise must be steady, and within how many decibels.
const STEADY_BLOCKS: usize = 8;
const STEADY_DB: f64 = 5.0;
/// The blocks among which it must be the quietest.
const AROUND_BLOCKS: usize = 100;
/// How far under the loudest block it must lie.
const CLEAR_DB: f64 = 15.0;
/// A sound starts and ends this far above the noise, and somewhere rises twice as far.
const EDGE_DB: f64 = 4.0;
/// Noise flickers, above all after `denoise`. A flicker rises at most this share of the way to the
/// loudest in dB, lasts at most so many windows, and lies so many from any other kind of sound.
const FLICKER_SHARE: f64 = 0.35;
const FLICKER_WINDOWS: u64 = 20;
const FLICKER_GAP: u64 = 30;
/// Anything this far under the loudest block is silence.
const DEPTH_DB: f64 = 60.0;
/// Steady sound under this level, with nothing else, is an empty recording.
const EMPTY_DB: f64 = -60.0;
/// Sound that matches itself this well after a musical period has a pitch.
const PITCHED: f64 = 0.6;

/// What to do about silence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Silence {
    pub(crate) trim: bool,
    /// The longest pause, in frames.
    pub(crate) longest: Option<u64>,
    pub(crate) threshold_db: Option<f64>,
}

/// Frames of sound, and how many more beyond each end may hold some that the noise hides.
struct Sound {
    frames: Range<u64>,
    margins: [u64; 2],
    is_faint: bool,
}

fn without_flickers(sounds: Vec<Sound>, window: u64) -> Vec<Sound> {
    let is_slight = |sound: &Sound| {
        sound.is_faint && sound.frames.end - sound.frames.start <= FLICKER_WINDOWS * window
    };
    let firm = Vec::from_iter(
        sounds
            .iter()
            .filter(|it| !is_slight(it))
            .map(|it| it.frames.clone()),
    );
    let is_near = |sound: &Sound| {
        let next = firm.partition_point(|it| it.end + FLICKER_GAP * window < sound.frames.start);
        firm.get(next)
            .is_some_and(|it| it.start <= sound.frames.end + FLICKER_GAP * window)
    };
    sounds.into_iter().filter(is_near).collect()
}

impl Silence {
    /// The cuts, in order. Padding is never cut.
    pub(crate) fn cuts(self, spool: &Spool, padding: &Padding) -> Result<Vec<Cut>> {
        let end = padding.before + padding.between.get().unwrap_or(&spool.frames);
        let open = [padding.before..end, end + padding.after..spool.frames];
        let (sounds, deepest) = self.sounds(spool, &open)?;
        if sounds.is_empty() {
            return Err(Error::AllSilent);
        }
        let mut cuts = Vec::new();
        for next in 0..=sounds.len() {
            let (before, after) = (sounds[..next].last(), sounds.get(next));
            let pause = before.map_or(0, |sound| sound.frames.end)
                ..after.map_or(spool.frames, |sound| sound.frames.start);
            let is_trimmed = self.trim && (before.is_none() || after.is_none());
            for open in &open {
                let (start, end) = (pause.start.max(open.start), pause.end.min(open.end));
                let before = before.filter(|_| start == pause.start);
                let after = after.filter(|_| end == pause.end);
                let (head, tail) = match (self.longest, before, after) {
                    _ if is_trimmed => (
                        before.map_or(0, |sound| sound.margins[1]),
                        after.map_or(0, |sound| sound.margins[0]),
                    ),
                    (Some(longest), Some(_), Some(_)) => (longest / 2, longest - longest / 2),
                    (Some(longest), Some(_), None) => (longest, 0),
                    (Some(longest), None, Some(_)) => (0, longest),
                    (Some(_), None, None) => (0, 0),
                    (None, ..) => continue,
                };
                let frames = start + head..end.saturating_sub(tail);
                if frames.is_empty()
                    || self.threshold_db.is_none() && has_pitch(spool, &frames, deepest)?
                {
                    continue;
                }
                let blend = if tail > 0 { head.min(window(spool)) } else { 0 };
                cuts.push(Cut { frames, blend });
            }
        }
        Ok(cuts)
    }

    /// Every sound in order, and the power under which all is silence.
    fn sounds(self, spool: &Spool, open: &[Range<u64>]) -> Result<(Vec<Sound>, f64)> {
        let block_frames = BLOCK as u64 * window(spool);
        let (mut blocks, mut loudest) = (Vec::new(), 0f64);
        scan(spool, |block, powers| {
            let frames = block as u64 * block_frames..(block as u64 + 1) * block_frames;
            loudest = loudest.max(mean(powers));
            // Padding says nothing about the recording's noise.
            let is_open =
                (open.iter()).any(|open| open.start <= frames.start && frames.end <= open.end);
            blocks.push(if is_open { mean(powers) } else { f64::INFINITY });
        })?;
        let deepest = loudest * power(-DEPTH_DB);
        let is_empty = loudest < power(EMPTY_DB)
            && loudest <= least(blocks.iter().copied()) * power(STEADY_DB);
        if is_empty && self.threshold_db.is_none() {
            return Ok((Vec::new(), deepest));
        }
        let floors = floors(&blocks, loudest * power(-CLEAR_DB));
        let (mut sounds, mut rising) = (Vec::<Sound>::new(), None);
        let (mut at, mut last) = (0, 0.0);
        scan(spool, |block, powers| {
            let edge = (floors[block] * power(EDGE_DB)).max(deepest);
            let [edge, peak] = self
                .threshold_db
                .map_or([edge, edge * power(EDGE_DB)], |db| [power(db); 2]);
            // From 10 ms in a clean recording to 150 ms where the noise is 20 dB down.
            let noisiness = (10.0 * (edge / deepest).log10() / (DEPTH_DB - 20.0)).clamp(0.0, 1.0);
            let margin = ((1.0 + 14.0 * noisiness) * window(spool) as f64) as u64;
            let faint = match self.threshold_db {
                None => floors[block].powf(1.0 - FLICKER_SHARE) * loudest.powf(FLICKER_SHARE),
                Some(_) => 0.0,
            };
            for &level in powers {
                let end = spool.frames.min(at + window(spool));
                if level > edge {
                    let (start, first_margin) = *rising.get_or_insert((at, margin));
                    match sounds
                        .last_mut()
                        .filter(|sound| sound.frames.start == start)
                    {
                        Some(sound) => {
                            (sound.frames.end, sound.margins[1]) = (end, margin);
                            sound.is_faint &= level < faint;
                        }
                        None if (level + last) / 2.0 > peak => sounds.push(Sound {
                            frames: start..end,
                            margins: [first_margin, margin],
                            is_faint: level < faint,
                        }),
                        None => {}
                    }
                } else {
                    rising = None;
                }
                (at, last) = (end, level);
            }
        })?;
        Ok((without_flickers(sounds, window(spool)), deepest))
    }
}

fn window(spool: &Spool) -> u64 {
    (spool.spec.rate / 100).into()
}

fn power(db: f64) -> f64 {
    10f64.powf(db / 10.0)
}

fn mean(levels: &[f64]) -> f64 {
    levels.iter().sum::<f64>() / levels.len() as f64
}

fn least(levels: impl Iterator<Item = f64>) -> f64 {
    levels.fold(f64::INFINITY, f64::min)
}

/// Gives each block's index and the power of its windows: that of the loudest channel, without DC.
fn scan(spool: &Spool, mut visit: impl FnMut(usize, &[f64])) -> Result<()> {
    let (mut reader, window) = (spool.reader(&[]), window(spool) as usize);
    let mut planes = vec![vec![0f32; BLOCK * window]; spool.spec.channels];
    let mut block = 0;
    while let frames @ 1.. = reader.read(&mut planes)? {
        let mut powers = vec![0f64; frames.div_ceil(window)];
        for plane in &planes {
            for (power, samples) in powers.iter_mut().zip(plane[..frames].chunks(window)) {
                *power = power.max(variance(samples));
            }
        }
        visit(block, &powers);
        block += 1;
    }
    Ok(())
}

fn variance(samples: &[f32]) -> f64 {
    // Several sums at once, so that none waits for the last.
    let (mut sums, mut squares) = ([0.0; 8], [0.0; 8]);
    for run in samples.chunks(8) {
        for ((&sample, sum), square) in run.iter().zip(&mut sums).zip(&mut squares) {
            let level = f64::from(sample - samples[0]);
            (*sum, *square) = (*sum + level, *square + level * level);
        }
    }
    let [mean, square] =
        [sums, squares].map(|sums| sums.iter().sum::<f64>() / samples.len() as f64);
    square - mean * mean
}

/// The power of the noise at each block, or 0 where none of up to `most` can be told. Each block
/// takes the highest of any stretch that holds it, so a change of room is followed at once.
fn floors(blocks: &[f64], most: f64) -> Vec<f64> {
    let steady = |run: &[f64]| {
        let limit = least(run.iter().copied()) * power(STEADY_DB);
        if run.iter().all(|&level| level <= limit) {
            mean(run)
        } else {
            f64::INFINITY
        }
    };
    let (mut floors, width) = (
        vec![0f64; blocks.len()],
        AROUND_BLOCKS.min(blocks.len()).max(1),
    );
    let steadies: Vec<_> = blocks.windows(STEADY_BLOCKS).map(steady).collect();
    for (start, stretch) in blocks.windows(width).enumerate() {
        let runs = stretch.windows(STEADY_BLOCKS);
        let floor = least(steadies.iter().skip(start).take(runs.len()).copied());
        if floor <= most.min(least(runs.map(mean)) * power(EDGE_DB)) {
            floors[start..][..width]
                .iter_mut()
                .for_each(|known| *known = known.max(floor));
        }
    }
    floors
}

/// Whether a supposed pause is a held note at any of three places, over the power `deepest`.
fn has_pitch(spool: &Spool, frames: &Range<u64>, deepest: f64) -> Result<bool> {
    // At about 8 kHz: 120 ms, and periods from 2.5 to 20 ms.
    const LENGTH: usize = 960;
    const PERIODS: Range<usize> = 20..160;
    let (step, channels) = ((spool.spec.rate / 8000) as usize, spool.spec.channels);
    let span = (step * LENGTH) as u64;
    for quarter in 1..4 {
        let middle = frames.start + (frames.end - frames.start) * quarter / 4;
        let start = (middle.saturating_sub(span / 2))
            .min(frames.end.saturating_sub(span))
            .max(frames.start);
        let samples = spool.samples(start..frames.end.min(start + span))?;
        let levels: Vec<_> = samples.chunks_exact(step * channels).map(mean).collect();
        if levels.len() < LENGTH / 2 {
            break;
        }
        // The slope plays down rumble and the mains, which are noise though they are regular.
        let slopes: Vec<_> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let head = &slopes[..slopes.len() - PERIODS.end];
        let is_heard =
            dot(&levels, &levels) / levels.len() as f64 - mean(&levels).powi(2) > deepest;
        let least_match = PITCHED * dot(&slopes, &slopes) * head.len() as f64 / slopes.len() as f64;
        if is_heard
            && PERIODS
                .into_iter()
                .any(|period| dot(head, &slopes[period..]) > least_match)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
