//! Brings finished renders to a loudness or a peak level, with one gain for them all.
//!
//! The rack's output waits in a spool, so the input is read once and may be a pipe. Trial
//! passes over that spool then find the gain, and a limiter's setting if gain alone would break the
//! ceiling. What is delivered is the very pass that measured right.

use baton_effects::{Description, Item, Value};
use baton_engine::{Block, Effect, Format, GainMeter, Rack, RackBuilder, Stage};
use baton_files::Spec;

use crate::error::{Error, Result};
use crate::meter::{Levels, Reading};
use crate::summary::Watcher;
use crate::tap::Peaks;
use crate::track::Track;
use crate::{Normalized, Reduction, Warning, workers};

const TOLERANCE_LU: f64 = 0.02;
/// With each trial, this much more excess loudness is simply turned down, at the cost of headroom.
const TRIM_LU: f64 = 0.04;
/// Room for dither, and for meters that interpolate differently.
const PEAK_MARGIN_DB: f64 = 0.1;
const MAX_TRIALS: usize = 24;
/// Loudness can stall and then rise again, so a flat stretch must not send the gain far.
const MAX_STEP_DB: f64 = 10.0;
/// A target that needs more limiting than this is a mistake.
const MAX_LIMITING_DB: f64 = 60.0;
/// Limiting beyond this changes the sound enough to say so.
const HEAVY_LIMITING_DB: f64 = 15.0;
/// A lossy codec moves the loudness and raises peaks, so its result is measured and corrected.
const CODEC_TOLERANCE_LU: f64 = 0.15;
const MAX_ENCODINGS: usize = 5;
/// Each encoding has peaks of its own, so a correction goes this much further than it must.
const CODEC_MARGIN_DB: f64 = 0.3;

/// A level for the output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Normalize {
    /// Integrated loudness after ITU-R BS.1770. Peaks are limited if gain alone would take them
    /// over the ceiling.
    Loudness {
        /// The loudness to reach.
        lufs: f64,
        /// The ceiling, in dBTP.
        true_peak_db: f64,
    },
    /// The highest sample, in dBFS, reached by gain alone.
    Peak(f64),
}

impl Normalize {
    pub(crate) fn check(self) -> Result<()> {
        let levels = match self {
            Self::Loudness { lufs, true_peak_db } => [lufs, true_peak_db],
            Self::Peak(peak_db) => [peak_db; 2],
        };
        if levels.iter().any(|level| level.is_nan()) {
            return Err(Error::Invalid(
                "a level to normalise to is not a number".into(),
            ));
        }
        Ok(())
    }
}

/// What a pass does to a track.
#[derive(Clone, Copy)]
pub(crate) struct Treatment {
    gain_db: f64,
    limit: Option<Limit>,
}

#[derive(Clone, Copy)]
struct Limit {
    ceiling_db: f64,
    /// How far the highest peak of any track is turned down.
    depth_db: f64,
}

impl Treatment {
    pub(crate) const NONE: Self = Self::plain(0.0);

    const fn plain(gain_db: f64) -> Self {
        Self {
            gain_db,
            limit: None,
        }
    }

    pub(crate) fn rack(self, spec: Spec) -> Result<Rack> {
        let mut rack = Rack::builder(Format::new(spec.rate, spec.channels));
        match self.limit {
            None => drop(rack.push(Gain::stage(self.gain_db))),
            // With the limiter at full scale, any ceiling is within its range.
            Some(limit) => {
                rack.push(Gain::stage(self.gain_db - limit.ceiling_db));
                add_limiter(&mut rack, limit.depth_db).map_err(Error::Internal)?;
                rack.push(Gain::stage(limit.ceiling_db));
            }
        }
        Ok(rack.build())
    }
}

/// How some tracks reach their target.
pub(crate) struct Level {
    pub(crate) treatment: Treatment,
    /// What each measures after its codec, if any is lossy.
    pub(crate) decoded: Vec<Reading>,
    warning: Option<Warning>,
}

impl Level {
    fn new(treatment: Treatment, warning: Option<Warning>) -> Self {
        Self {
            treatment,
            decoded: Vec::new(),
            warning,
        }
    }

    /// What it does to a track that measured so, and what went badly.
    pub(crate) fn account(
        &self,
        untreated: &Reading,
        limiter: Option<GainMeter>,
    ) -> (Normalized, impl Iterator<Item = Warning>) {
        let Treatment { gain_db, limit } = self.treatment;
        let over_db = |limit: Limit| (untreated.true_peak_db + gain_db - limit.ceiling_db).max(0.0);
        let limiting_db = limit.map_or(0.0, over_db);
        let heavy =
            (limiting_db > HEAVY_LIMITING_DB).then_some(Warning::HeavyLimiting(limiting_db));
        let limiter = limiter.as_ref().map(Reduction::of);
        let normalized = Normalized { gain_db, limiter };
        (normalized, self.warning.clone().into_iter().chain(heavy))
    }
}

/// One level for all the tracks, which are tried `jobs` at a time.
pub(crate) fn choose(
    tracks: &[Track],
    target: Option<Normalize>,
    jobs: usize,
    progress: Watcher,
) -> Result<Level> {
    let original = Levels::of_all(tracks.iter().filter_map(|track| track.untreated.as_ref()));
    let (lufs, true_peak_db) = match target {
        None => return Ok(Level::new(Treatment::NONE, None)),
        _ if original.peak_db == f64::NEG_INFINITY => {
            return Ok(Level::new(Treatment::NONE, Some(Warning::Silent)));
        }
        Some(Normalize::Peak(peak_db)) => {
            return Ok(Level::new(
                Treatment::plain(peak_db - original.peak_db),
                None,
            ));
        }
        Some(Normalize::Loudness { lufs, true_peak_db }) => (lufs, true_peak_db),
    };
    let read_all = |read: &(dyn Fn(&Track) -> Result<Reading> + Sync)| {
        (workers::map(tracks.iter(), jobs, read).into_iter()).collect::<Result<Vec<_>>>()
    };
    let measure = |treatment: Treatment| {
        let peaks = treatment.limit.map_or(Peaks::Samples, |_| Peaks::Ideal);
        let readings = read_all(&|track| track.measure(treatment, peaks, progress))?;
        Ok(Levels::of_all(readings.iter()))
    };
    let (mut aim_lufs, mut ceiling_db) = (lufs, true_peak_db - PEAK_MARGIN_DB);
    let Some(treatment) = search(original, aim_lufs, ceiling_db, measure)? else {
        let treatment = Treatment::plain((ceiling_db - original.true_peak_db).min(0.0));
        return Ok(Level::new(treatment, Some(Warning::NoLoudness)));
    };
    let mut level = Level::new(treatment, None);
    if !tracks.iter().any(Track::is_lossy) {
        return Ok(level);
    }
    for encoding in 1.. {
        level.decoded = read_all(&|track| track.rehearse(level.treatment, progress))?;
        let decoded = Levels::of_all(level.decoded.iter());
        let (short_lu, over_db) = (
            lufs - decoded.loudness_lufs,
            decoded.true_peak_db - true_peak_db,
        );
        if short_lu.abs() <= CODEC_TOLERANCE_LU && over_db <= 0.0 {
            break;
        }
        aim_lufs += short_lu;
        if over_db > 0.0 {
            let peak_db = original.true_peak_db + level.treatment.gain_db;
            ceiling_db = ceiling_db.min(peak_db) - over_db - CODEC_MARGIN_DB;
        }
        let goes_on = encoding < MAX_ENCODINGS && short_lu.is_finite();
        match goes_on.then(|| search(original, aim_lufs, ceiling_db, measure)) {
            Some(Ok(Some(treatment))) => level.treatment = treatment,
            None | Some(Ok(None) | Err(Error::Loudness { .. })) => {
                level.warning = Some(Warning::CodecLevels {
                    lufs: decoded.loudness_lufs,
                    true_peak_db: decoded.true_peak_db,
                });
                break;
            }
            Some(Err(error)) => return Err(error),
        }
    }
    Ok(level)
}

/// A true-peak limiter at full scale.
///
/// Deep limiting must recover faster, or it gives away what the gain adds. The release shortens
/// first, then the hold and last the look-ahead, as each distorts more than the one before.
fn add_limiter(
    rack: &mut RackBuilder,
    depth_db: f64,
) -> std::result::Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let until = |gone_db: f64| ((gone_db - depth_db) / 12.0).clamp(0.0, 1.0);
    let mut limiter = Description::new();
    limiter.push(
        Item::named("limiter")?
            .with("ceiling", 0.0)?
            .with("release", 60.0 * (6.0 / depth_db.max(6.0)).powi(2))?
            .with("hold", 12.0 * until(24.0))?
            .with("lookahead", 2.0 * until(36.0))?
            .with("peak", Value::Choice("true"))?,
    );
    limiter.append_to(rack, &Default::default())?;
    Ok(())
}

/// The treatment that holds both levels, or `None` if the audio has no loudness.
///
/// Even plain gain is measured, since it moves quiet passages across the meter's gate.
fn search(
    original: Levels,
    lufs: f64,
    ceiling_db: f64,
    measure: impl Fn(Treatment) -> Result<Levels>,
) -> Result<Option<Treatment>> {
    let headroom_db = ceiling_db - original.true_peak_db;
    let mut gain_db = if original.loudness_lufs.is_finite() {
        lufs - original.loudness_lufs
    } else {
        headroom_db
    };
    let mut limit_db = ceiling_db - 0.05;
    let mut curve = Curve::default();
    let mut reached = original.loudness_lufs;
    for trial in 0..MAX_TRIALS {
        let treatment = Treatment {
            gain_db,
            limit: (gain_db > headroom_db).then_some(Limit {
                ceiling_db: limit_db,
                depth_db: original.true_peak_db + gain_db - limit_db,
            }),
        };
        let levels = measure(treatment)?;
        reached = levels.loudness_lufs;
        if !reached.is_finite() {
            return Ok(None);
        }
        let (short_lu, over_db) = (lufs - reached, levels.true_peak_db - ceiling_db);
        let breaks_ceiling = treatment.limit.is_some() && over_db > 0.0;
        if short_lu.abs() <= TOLERANCE_LU && !breaks_ceiling {
            return Ok(Some(treatment));
        }
        if short_lu > TOLERANCE_LU && gain_db >= headroom_db + MAX_LIMITING_DB {
            break;
        }
        curve.0.push((gain_db - limit_db, reached - limit_db));
        // The limiter's times are whole frames, so loudness rises in steps that no gain may meet.
        let can_trim = (over_db.max(0.0)..TRIM_LU * trial as f64).contains(&-short_lu);
        if treatment.limit.is_some() && can_trim {
            (gain_db, limit_db) = (gain_db + short_lu, limit_db + short_lu);
            continue;
        }
        limit_db -= if breaks_ceiling { over_db + 0.03 } else { 0.0 };
        gain_db = (limit_db + curve.gain_for(lufs - limit_db)).min(headroom_db + MAX_LIMITING_DB);
    }
    Err(Error::Loudness {
        lufs,
        reached_lufs: reached,
    })
}

/// The gain and the loudness of each trial. The limit moves the whole curve, so both are taken
/// relative to it.
#[derive(Default)]
struct Curve(Vec<(f64, f64)>);

impl Curve {
    /// The gain to try next: by the last slope, unless that leads beyond an earlier trial.
    fn gain_for(&self, loudness: f64) -> f64 {
        let (last, slope) = match self.0[..] {
            [.., a, b] if (b.0 - a.0).abs() > 1e-3 => (b, (b.1 - a.1) / (b.0 - a.0)),
            _ => (self.0[self.0.len() - 1], 1.0),
        };
        let step = (loudness - last.1) / slope.clamp(0.02, 1.0);
        let guess = last.0 + step.clamp(-MAX_STEP_DB, MAX_STEP_DB);
        let gains = |too_loud: bool| {
            let trials = self
                .0
                .iter()
                .filter(move |trial| (trial.1 > loudness) == too_loud);
            trials.map(|trial| trial.0)
        };
        let high = gains(true).fold(f64::INFINITY, f64::min);
        let low = gains(false)
            .filter(|&gain| gain < high)
            .fold(f64::NEG_INFINITY, f64::max);
        if (low < guess && guess < high) || (high - low).is_infinite() {
            guess
        } else {
            (low + high) / 2.0
        }
    }
}

/// A fixed gain of any size.
struct Gain(f64);

impl Gain {
    fn stage(gain_db: f64) -> Stage {
        Stage::effect(Self(10f64.powf(gain_db / 20.0)))
    }
}

impl Effect for Gain {
    fn process(&mut self, block: &mut Block) -> std::result::Result<(), baton_engine::Error> {
        for channel in block.channels_mut() {
            channel
                .iter_mut()
                .for_each(|sample| *sample = (f64::from(*sample) * self.0) as f32);
        }
        Ok(())
    }
}
