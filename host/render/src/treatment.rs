//! The gain and the limiter that bring a track to its level.

use baton_effects::{Description, Item, Value};
use baton_engine::{Block, Effect, Format, GainMeter, Rack, RackBuilder, Stage};
use baton_files::Spec;

use crate::error::{Error, Result};
use crate::meter::Reading;
use crate::{Normalized, Reduction, Warning};

/// Limiting beyond this changes the sound enough to say so.
const HEAVY_LIMITING_DB: f64 = 15.0;

/// What a pass does to a track.
#[derive(Clone, Copy)]
pub(crate) struct Treatment {
    pub(crate) gain_db: f64,
    pub(crate) limit: Option<Limit>,
}

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) ceiling_db: f64,
    /// How far the highest peak of any track is turned down.
    pub(crate) depth_db: f64,
}

impl Treatment {
    pub(crate) const NONE: Self = Self::plain(0.0);

    pub(crate) const fn plain(gain_db: f64) -> Self {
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
    pub(crate) warning: Option<Warning>,
}

impl Level {
    pub(crate) fn new(treatment: Treatment, warning: Option<Warning>) -> Self {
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
