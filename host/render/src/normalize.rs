//! Brings a finished render to a loudness or a peak level.
//!
//! The rack's output goes to a spool, so the input is read once and may be a pipe. Trial
//! passes over that spool then find the gain, and a limiter's setting if gain alone would break the
//! ceiling. What is delivered is the very pass that measured right.

use baton_effects::{Description, Item, Value};
use baton_engine::{Block, Effect, Format, Rack, RackBuilder, Stage};
use baton_files::Spec;
use baton_files::metadata::Speakers;

use crate::error::{Error, Result};
use crate::meter::{Levels, Meter};
use crate::output::{Sink, Spool};
use crate::{Progress, Tail, Warning, pipeline};

const TOLERANCE_LU: f64 = 0.02;
/// Room for dither, and for meters that interpolate differently.
const PEAK_MARGIN_DB: f64 = 0.1;
const MAX_TRIALS: usize = 16;
/// A target that needs more limiting than this is a mistake.
const MAX_LIMITING_DB: f64 = 40.0;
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
    limit_db: Option<f64>,
}

impl Treatment {
    /// How far the limiter turns down a peak that was at `peak_db`.
    fn limiting_db(self, peak_db: f64) -> f64 {
        self.limit_db
            .map_or(0.0, |limit_db| peak_db + self.gain_db - limit_db)
    }
}

/// A render before its level is set.
pub(crate) struct Draft {
    spool: Spool,
    spec: Spec,
    speakers: Speakers,
    meter: Meter,
}

impl Draft {
    pub(crate) fn new(spool: Spool, spec: Spec, speakers: Speakers) -> Result<Self> {
        Ok(Self {
            spool,
            spec,
            speakers,
            meter: Meter::new(spec, speakers, true)?,
        })
    }

    pub(crate) fn add(&mut self, planes: &[&[f32]]) -> Result<()> {
        self.spool.add(planes)?;
        self.meter.add(planes)
    }

    /// Sends the audio to `sink` at the target level, with a warning if that went badly.
    pub(crate) fn deliver(
        self,
        target: Normalize,
        jobs: usize,
        sink: Sink,
        progress: &dyn Fn(Progress),
    ) -> Result<Option<Warning>> {
        let original = self.meter.levels()?;
        let plain = |gain_db| Treatment {
            gain_db,
            limit_db: None,
        };
        let measure = |treatment: Treatment| {
            let mut meter = Meter::new(self.spec, self.speakers, treatment.limit_db.is_some())?;
            self.pass(
                "measuring",
                treatment,
                jobs,
                &mut |planes| meter.add(planes),
                progress,
            )?;
            meter.levels()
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
        let limiting_db = treatment.limiting_db(original.true_peak_db);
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
        match treatment.limit_db {
            None => drop(rack.push(Gain::stage(treatment.gain_db))),
            // With the limiter at full scale, any ceiling is within its range.
            Some(limit_db) => {
                rack.push(Gain::stage(treatment.gain_db - limit_db));
                // Deep limiting must recover faster, or it gives away what the gain adds.
                let limiting_db = treatment.limiting_db(self.meter.levels()?.true_peak_db);
                let release_ms = 60.0 * (6.0 / limiting_db.max(6.0)).powi(2);
                add_limiter(&mut rack, release_ms).map_err(Error::Internal)?;
                rack.push(Gain::stage(limit_db));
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
fn add_limiter(
    rack: &mut RackBuilder,
    release_ms: f64,
) -> std::result::Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let mut limiter = Description::new();
    limiter.push(
        Item::named("limiter")?
            .with("ceiling", 0.0)?
            .with("release", release_ms)?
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
    let mut previous: Option<(f64, f64)> = None;
    let mut reached = original.loudness_lufs;
    for _ in 0..MAX_TRIALS {
        let treatment = Treatment {
            gain_db,
            limit_db: (gain_db > headroom_db).then_some(limit_db),
        };
        let levels = measure(treatment)?;
        reached = levels.loudness_lufs;
        if !reached.is_finite() {
            return Ok(None);
        }
        let (short_lu, over_db) = (lufs - reached, levels.true_peak_db - ceiling_db);
        let breaks_ceiling = treatment.limit_db.is_some() && over_db > 0.0;
        if short_lu.abs() <= TOLERANCE_LU && !breaks_ceiling {
            return Ok(Some(treatment));
        }
        if short_lu > TOLERANCE_LU && gain_db >= headroom_db + MAX_LIMITING_DB {
            break;
        }
        // The limit moves the whole curve of loudness against gain, so slopes are taken relative to it.
        let point = (gain_db - limit_db, reached - limit_db);
        let slope = match previous.replace(point) {
            Some(last) if (point.0 - last.0).abs() > 1e-3 => {
                ((point.1 - last.1) / (point.0 - last.0)).clamp(0.02, 1.0)
            }
            _ => 1.0,
        };
        let lowered_db = if breaks_ceiling { over_db + 0.03 } else { 0.0 };
        limit_db -= lowered_db;
        gain_db = (gain_db + (short_lu + lowered_db) / slope - lowered_db)
            .min(headroom_db + MAX_LIMITING_DB);
    }
    Err(Error::Loudness {
        lufs,
        reached_lufs: reached,
    })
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
