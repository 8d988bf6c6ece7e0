//! Values that follow the stream's clock.

use std::f64::consts::TAU;
use std::sync::Arc;

use crate::Envelope;

/// A parameter's course in time. Zero is the start of the rack's input.
///
/// A [logarithmic](crate::Param::logarithmic) parameter moves between two values by equal ratios.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Automation {
    /// Straight lines through `(seconds, value)` points in order of time. The ends are held.
    Breakpoints(Arc<[(f64, f64)]>),
    /// An oscillation that starts midway between two values, heading for `high`.
    Lfo {
        /// Its shape.
        waveform: Waveform,
        /// Cycles a second.
        rate_hz: f64,
        /// The value at the trough.
        low: f64,
        /// The value at the crest.
        high: f64,
        /// How far into its cycle it starts, from 0 to 1.
        phase: f64,
    },
    /// A course that the level of the audio sets.
    Envelope(Arc<Envelope>),
}

/// The shape of an [`Automation::Lfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waveform {
    /// A sine.
    Sine,
    /// Straight lines up and down.
    Triangle,
    /// Each value in turn, with edges of 5 ms so that it does not click.
    Square,
}

impl Automation {
    /// The least and the greatest value that it reaches.
    pub fn bounds(&self) -> (f64, f64) {
        match self {
            Self::Breakpoints(points) => points.iter().fold(
                (f64::INFINITY, f64::NEG_INFINITY),
                |(least, most), &(_, value)| (least.min(value), most.max(value)),
            ),
            Self::Lfo { low, high, .. } => (low.min(*high), low.max(*high)),
            Self::Envelope(ends) => (ends.from.min(ends.to), ends.from.max(ends.to)),
        }
    }

    /// The value at a time, and the time until which it stays so. `None` if the time does not
    /// decide it.
    pub(crate) fn at(&self, seconds: f64, logarithmic: bool) -> Option<(f64, f64)> {
        let between = |from, to, share| between(from, to, share, logarithmic);
        match self {
            Self::Breakpoints(points) => {
                let next = points.partition_point(|&(time, _)| time <= seconds);
                Some(
                    match (
                        next.checked_sub(1).map(|last| points[last]),
                        points.get(next).copied(),
                    ) {
                        (Some((start, from)), Some((end, to))) if from != to => (
                            between(from, to, (seconds - start) / (end - start)),
                            seconds,
                        ),
                        (_, Some((end, value))) => (value, end),
                        (last, None) => (last?.1, f64::INFINITY),
                    },
                )
            }
            Self::Lfo {
                waveform,
                rate_hz,
                low,
                high,
                phase,
            } => {
                let cycle = fraction(seconds * rate_hz + phase);
                let triangle = 1.0 - 4.0 * (fraction(cycle + 0.25) - 0.5).abs();
                let swing = match waveform {
                    Waveform::Sine => (TAU * cycle).sin(),
                    Waveform::Triangle => triangle,
                    Waveform::Square => (triangle * steepness(*rate_hz)).clamp(-1.0, 1.0),
                };
                Some((between(*low, *high, 0.5 + 0.5 * swing), seconds))
            }
            Self::Envelope(_) => None,
        }
    }

    /// A time until which it has no step or corner, nor turns far enough to hide a bend.
    pub(crate) fn smooth_until(&self, seconds: f64) -> f64 {
        match *self {
            Self::Breakpoints(ref points) => {
                let next = points.partition_point(|&(time, _)| time <= seconds);
                points.get(next).map_or(f64::INFINITY, |&(time, _)| time)
            }
            Self::Lfo {
                waveform,
                rate_hz,
                phase,
                ..
            } => {
                // Each edge lasts this much of a cycle either side of its middle.
                let edge = match waveform {
                    Waveform::Sine => return seconds + 0.25 / rate_hz,
                    Waveform::Triangle => 0.25,
                    Waveform::Square => 0.25 / steepness(rate_hz),
                };
                let cycle = 0.5 * fraction(2.0 * (seconds * rate_hz + phase));
                let corner = [edge, 0.5 - edge].into_iter().find(|&at| at > cycle);
                seconds + (corner.unwrap_or(0.5 + edge) - cycle) / rate_hz
            }
            Self::Envelope(_) => seconds,
        }
    }
}

#[inline]
pub(crate) fn between(from: f64, to: f64, share: f64, logarithmic: bool) -> f64 {
    if logarithmic {
        from * (to / from).powf(share)
    } else {
        from + (to - from) * share
    }
}

/// As `rem_euclid(1.0)`, which costs more than a sine does.
fn fraction(cycles: f64) -> f64 {
    let rest = cycles - cycles as i64 as f64;
    if rest < 0.0 { rest + 1.0 } else { rest }
}

/// How many times steeper than a triangle's the edges of a square are.
fn steepness(rate_hz: f64) -> f64 {
    (100.0 / rate_hz).max(1.0)
}
