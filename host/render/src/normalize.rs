//! Brings finished renders to a loudness or a peak level, with one gain for them all.
//!
//! The rack's output waits in a spool, so the input is read once and may be a pipe. Trial
//! passes over that spool then find the gain, and a limiter's setting if gain alone would break the
//! ceiling. What is delivered is the very pass that measured right.

use crate::error::{Error, Result};
use crate::meter::{Levels, Reading};
use crate::summary::Watcher;
use crate::tap::Peaks;
use crate::track::Track;
use crate::treatment::{Level, Limit, Treatment};
use crate::{Normalize, Warning, workers};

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
/// A lossy codec moves the loudness and raises peaks, so its result is measured and corrected.
const CODEC_TOLERANCE_LU: f64 = 0.15;
const MAX_ENCODINGS: usize = 5;
/// Each encoding has peaks of its own, so a correction goes this much further than it must.
const CODEC_MARGIN_DB: f64 = 0.3;

/// The level for one track.
pub(crate) fn alone(track: &Track, progress: Watcher) -> Result<Level> {
    choose(std::slice::from_ref(track), track.target(), 1, progress)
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
