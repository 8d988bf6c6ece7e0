//! Delays and modulation.

pub(crate) mod chorus;
pub(crate) mod delay;
pub(crate) mod flanger;
mod peak_shifter;
pub(crate) mod phaser;
pub(crate) mod pitch;
mod sliding_tap;
mod stretch_shifter;
mod swept_delay;
pub(crate) mod tremolo;
pub(crate) mod vibrato;

use baton_engine::Tail;

use crate::dsp::track::{Track, along};
use crate::spec::ParamSpec;

/// The loudest that a feedback path gets, so that a loop at full gain stays finite.
const LOOP_LIMIT: f32 = 1e6;

/// Adds a share of their echo to samples that start at `position`.
#[inline(always)]
fn feed_back(samples: &mut [f32], echo: &[f32], share: &Track, position: u64) {
    along!(position, share = share => {
        for (frame, (sample, echo)) in samples.iter_mut().zip(echo).enumerate() {
            *sample += (share.at(frame) * echo).clamp(-LOOP_LIMIT, LOOP_LIMIT);
        }
    });
}

/// The parameter that sets how far the channels' oscillators are apart.
const fn spread(percent: f64) -> ParamSpec {
    let summary = "how far every second channel is out of step; 100% is opposite";
    ParamSpec::percent("spread", summary, 0.0, 100.0).or(percent)
}

/// The tail of a loop `frames` long that keeps `feedback` of its signal on each pass.
fn echo_tail(frames: f64, feedback: f64) -> Tail {
    let gap = frames.ceil() as u64;
    if feedback >= 1.0 {
        return Tail::endless(gap);
    }
    // A steady input builds up to 1 / (1 - feedback) before it starts to fall.
    let repeats = (-96.0 / 20.0 + (1.0 - feedback).log10()) / feedback.log10();
    Tail::finite(gap, (frames * (1.0 + repeats.floor())).ceil() as u64)
}
