//! The smooth path from one value to another.

/// How long a change takes: short enough to feel instant, long enough not to click.
const SECONDS: f64 = 0.03;

/// A cubic that comes to rest at its target, as a function of the absolute frame.
///
/// A new target keeps the present value and slope, so a stream of changes has no corners.
#[derive(Clone, Copy)]
pub(crate) struct Glide {
    from: f64,
    /// The slope at the start, in units for each whole glide.
    slope: f64,
    pub(crate) to: f64,
    start: u64,
    pub(crate) end: u64,
}

impl Glide {
    pub(crate) fn frames(rate: u32) -> u64 {
        (SECONDS * f64::from(rate)).ceil() as u64
    }

    pub(crate) fn resting(value: f64) -> Self {
        Self {
            from: value,
            slope: 0.0,
            to: value,
            start: 0,
            end: 0,
        }
    }

    #[inline]
    fn share(&self, frame: f64) -> f64 {
        (frame - self.start as f64).max(0.0) / (self.end - self.start) as f64
    }

    #[inline]
    pub(crate) fn at(&self, frame: f64) -> f64 {
        if frame >= self.end as f64 {
            return self.to;
        }
        let t = self.share(frame);
        self.from
            + (self.to - self.from) * t * t * (3.0 - 2.0 * t)
            + self.slope * t * (1.0 - t) * (1.0 - t)
    }

    /// Heads for `to` from frame `start` on.
    pub(crate) fn aim(&mut self, to: f64, start: u64, rate: u32) {
        if to == self.to {
            return;
        }
        let slope = if start < self.end {
            let t = self.share(start as f64);
            (1.0 - t) * (6.0 * (self.to - self.from) * t + self.slope * (1.0 - 3.0 * t))
        } else {
            0.0
        };
        *self = Self {
            from: self.at(start as f64),
            slope,
            to,
            start,
            end: start + Self::frames(rate),
        };
    }
}
