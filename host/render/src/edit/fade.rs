//! Fades at the two ends of the output.

use std::f64::consts::FRAC_PI_2;

use crate::error::Result;
use crate::output::Sink;

/// Their lengths in frames. Each is a raised cosine, as the rack's `fade` is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fades {
    pub(crate) rise: u64,
    pub(crate) fall: u64,
}

impl Fades {
    pub(crate) fn is_none(self) -> bool {
        self.rise == 0 && self.fall == 0
    }

    /// A sink that fades a stream of `length` frames on its way to `sink`. The first frame and the
    /// last are silent.
    pub(crate) fn before(self, length: u64, sink: Sink) -> impl FnMut(&[&[f32]]) -> Result<()> {
        let mut next = 0;
        move |planes| {
            let frames = next..next + planes[0].len() as u64;
            next = frames.end;
            if frames.start >= self.rise && frames.end <= length.saturating_sub(self.fall) {
                return sink(planes);
            }
            let gain = |at| curve(at, self.rise) * curve(length - 1 - at, self.fall);
            let gains: Vec<f64> = frames.map(gain).collect();
            let fade = |plane: &&[f32]| {
                let faded = plane
                    .iter()
                    .zip(&gains)
                    .map(|(&x, gain)| (f64::from(x) * gain) as f32);
                faded.collect()
            };
            let faded: Vec<Vec<f32>> = planes.iter().map(fade).collect();
            sink(&Vec::from_iter(faded.iter().map(Vec::as_slice)))
        }
    }
}

fn curve(from_edge: u64, length: u64) -> f64 {
    if from_edge >= length {
        return 1.0;
    }
    (FRAC_PI_2 * from_edge as f64 / length as f64).sin().powi(2)
}
