//! A gain that changes without a click.

const SECONDS: f64 = 0.03;

pub(crate) struct Ramp {
    from: f32,
    to: f32,
    elapsed: usize,
    length: usize,
}

impl Ramp {
    pub(crate) fn resting(gain: f32, rate: u32) -> Self {
        Self::lasting(SECONDS, gain, rate)
    }

    pub(crate) fn lasting(seconds: f64, gain: f32, rate: u32) -> Self {
        let length = (seconds * f64::from(rate)) as usize;
        Self {
            from: gain,
            to: gain,
            elapsed: length,
            length,
        }
    }

    /// The frames that a change takes.
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    /// The gain, unless it is changing.
    pub(crate) fn steady(&self) -> Option<f32> {
        (self.elapsed >= self.length).then_some(self.to)
    }

    /// Ends any change at once.
    pub(crate) fn jump(&mut self, gain: f32) {
        (self.to, self.elapsed) = (gain, self.length);
    }

    pub(crate) fn aim(&mut self, gain: f32) {
        if gain != self.to {
            (self.from, self.to, self.elapsed) = (self.gain(self.elapsed), gain, 0);
        }
    }

    fn gain(&self, elapsed: usize) -> f32 {
        if elapsed >= self.length {
            return self.to;
        }
        let t = elapsed as f32 / self.length as f32;
        self.from + (self.to - self.from) * t * t * (3.0 - 2.0 * t)
    }

    /// Scales one channel of the next frames.
    pub(crate) fn apply(&self, samples: &mut [f32]) {
        if self.elapsed < self.length {
            for (sample, elapsed) in samples.iter_mut().zip(self.elapsed + 1..) {
                *sample *= self.gain(elapsed);
            }
        } else if self.to != 1.0 {
            samples.iter_mut().for_each(|sample| *sample *= self.to);
        }
    }

    /// Adds one channel of the next frames, scaled, to a sum.
    pub(crate) fn add(&self, samples: &[f32], sums: &mut [f32]) {
        let pairs = sums.iter_mut().zip(samples);
        match self.steady() {
            Some(gain) => pairs.for_each(|(sum, sample)| *sum += gain * sample),
            None => (pairs.zip(self.elapsed + 1..))
                .for_each(|((sum, sample), at)| *sum += self.gain(at) * sample),
        }
    }

    pub(crate) fn advance(&mut self, frames: usize) {
        self.elapsed = self.length.min(self.elapsed + frames);
    }
}
