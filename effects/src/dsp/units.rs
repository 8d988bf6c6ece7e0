//! Conversions between the units that people use and those that samples do.

/// Decibels in a factor of two.
const DB_PER_OCTAVE: f64 = 20.0 * std::f64::consts::LOG10_2;

pub(crate) fn db_to_octaves(db: f64) -> f64 {
    db / DB_PER_OCTAVE
}

pub(crate) fn percent_to_share(percent: f64) -> f64 {
    percent / 100.0
}

pub(crate) fn db_to_gain(db: f64) -> f64 {
    db_to_octaves(db).exp2()
}

/// The greatest `f32` gain that does not exceed a level.
pub(crate) fn ceiling_to_gain(db: f64) -> f32 {
    let exact = db_to_gain(db);
    let near = exact as f32;
    if f64::from(near) > exact {
        near.next_down()
    } else {
        near
    }
}

/// The share of the distance to its target that a one-pole smoother has left after each frame.
/// `ms` is the time constant, in which it covers 63% of a step.
pub(crate) fn pole(ms: f64, rate: f64) -> f64 {
    if ms > 0.0 {
        (-1000.0 / (ms * rate)).exp()
    } else {
        0.0
    }
}

/// What such a smoother covers at each frame. Unlike the [`pole`], it moves by large ratios, so a
/// share of it is a fair measure of error.
pub(crate) fn pace(ms: f64, rate: f64) -> f64 {
    1.0 - pole(ms, rate)
}
