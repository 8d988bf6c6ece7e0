//! Brings a finished render to a loudness or a peak level.
//!
//! The rack's output goes to a spool, so the input is read once and may be a pipe. Trial
//! passes over that spool then find the gain, and a limiter's setting if gain alone would break the
//! ceiling. What is delivered is the very pass that measured right.

use baton_effects::{Description, Item, TruePeakMeter, Value};
use baton_engine::{Block, Effect, Format, Rack, RackBuilder, Stage};
use baton_files::Spec;
use baton_files::metadata::Speakers;

use crate::error::{Error, Result};
use crate::meter::{Levels, Meter};
use crate::output::{Sink, Spool};
use crate::{Progress, Tail, Warning, pipeline};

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

/// What a pass does to the draft.
#[derive(Clone, Copy)]
struct Treatment {
    gain_db: f64,
    limit: Option<Limit>,
}

#[derive(Clone, Copy)]
struct Limit {
    ceiling_db: f64,
    /// How far the highest peak is turned down.
    depth_db: f64,
}

/// The standard's meter, with an ideal one beside it for the peaks that it reads too low.
struct Meters {
    standard: Meter,
    ideal: Option<TruePeakMeter>,
}

impl Meters {
    fn new(spec: Spec, speakers: Speakers, true_peak: bool) -> Result<Self> {
        let ideal = || {
            TruePeakMeter::new(spec.channels).ok_or_else(|| Error::Internal("out of memory".into()))
        };
        Ok(Self {
            standard: Meter::new(spec, speakers, true_peak)?,
            ideal: true_peak.then(ideal).transpose()?,
        })
    }

    fn add(&mut self, planes: &[&[f32]]) -> Result<()> {
        self.ideal.iter_mut().for_each(|ideal| ideal.add(planes));
        self.standard.add(planes)
    }

    fn finish(&mut self) -> Result<Levels> {
        let mut levels = self.standard.levels()?;
        if let Some(ideal) = &mut self.ideal {
            levels.true_peak_db = levels.true_peak_db.max(ideal.finish());
        }
        Ok(levels)
    }
}

/// A render before its level is set.
pub(crate) struct Draft {
    spool: Spool,
    spec: Spec,
    speakers: Speakers,
    meters: Meters,
}

impl Draft {
    pub(crate) fn new(spool: Spool, spec: Spec, speakers: Speakers) -> Result<Self> {
        Ok(Self {
            spool,
            spec,
            speakers,
            meters: Meters::new(spec, speakers, true)?,
        })
    }

    pub(crate) fn add(&mut self, planes: &[&[f32]]) -> Result<()> {
        self.spool.add(planes)?;
        self.meters.add(planes)
    }

    /// Sends the audio to `sink` at the target level, with a warning if that went badly.
    pub(crate) fn deliver(
        mut self,
        target: Normalize,
        jobs: usize,
        sink: Sink,
        progress: &dyn Fn(Progress),
    ) -> Result<Option<Warning>> {
        let original = self.meters.finish()?;
        let plain = |gain_db| Treatment {
            gain_db,
            limit: None,
        };
        let measure = |treatment: Treatment| {
            let mut meters = Meters::new(self.spec, self.speakers, treatment.limit.is_some())?;
            self.pass(
                "measuring",
                treatment,
                jobs,
                &mut |planes| meters.add(planes),
                progress,
            )?;
            meters.finish()
        };
        let (treatment, warning) = match target {
            _ if original.peak_db == f64::NEG_INFINITY => (plain(0.0), Some(Warning::Silent)),
            Normalize::Peak(peak_db) => (plain(peak_db - original.peak_db), None),
            Normalize::Loudness { lufs, true_peak_db } => {
                let ceiling_db = true_peak_db - PEAK_MARGIN_DB;
                match search(original, lufs, ceiling_db, measure)? {
                    Some(treatment) => (treatment, None),
                    None => (
                        plain((ceiling_db - original.true_peak_db).min(0.0)),
                        Some(Warning::NoLoudness),
                    ),
                }
            }
        };
        self.pass("writing", treatment, jobs, sink, progress)?;
        let limiting_db = treatment.limit.map_or(0.0, |limit| limit.depth_db);
        let is_heavy = limiting_db > HEAVY_LIMITING_DB;
        Ok(warning.or(is_heavy.then_some(Warning::HeavyLimiting(limiting_db))))
    }

    fn pass(
        &self,
        name: &'static str,
        treatment: Treatment,
        jobs: usize,
        sink: Sink,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let reader = self.spool.reader(self.spec)?;
        progress(Progress::Pass {
            name,
            frames: reader.info().frames,
        });
        let mut rack = Rack::builder(Format::new(self.spec.rate, self.spec.channels));
        match treatment.limit {
            None => drop(rack.push(Gain::stage(treatment.gain_db))),
            // With the limiter at full scale, any ceiling is within its range.
            Some(limit) => {
                rack.push(Gain::stage(treatment.gain_db - limit.ceiling_db));
                add_limiter(&mut rack, limit.depth_db).map_err(Error::Internal)?;
                rack.push(Gain::stage(limit.ceiling_db));
            }
        }
        let advance = |frames| progress(Progress::Frames(frames));
        pipeline::process(
            reader,
            rack.build(),
            Tail::None,
            jobs.min(2),
            sink,
            &advance,
        )
        .map(drop)
    }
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
