//! A gain that changes without a click.

const SECONDS: f64 = 0.03;

pub(super) struct Ramp {
    from: f32,
    to: f32,
    elapsed: usize,
    length: usize,
}

impl Ramp {
    pub(super) fn resting(gain: f32, rate: u32) -> Self {
        let length = (SECONDS * f64::from(rate)) as usize;
        Self {
            from: gain,
            to: gain,
            elapsed: length,
            length,
        }
    }

    /// The frames that a change takes.
    pub(super) fn length(&self) -> usize {
        self.length
    }

    pub(super) fn aim(&mut self, gain: f32) {
        if gain != self.to {
            (self.from, self.to, self.elapsed) = (self.gain(), gain, 0);
        }
    }

    fn gain(&self) -> f32 {
        if self.elapsed >= self.length {
            return self.to;
        }
        let t = self.elapsed as f32 / self.length as f32;
        self.from + (self.to - self.from) * t * t * (3.0 - 2.0 * t)
    }

    /// Scales interleaved frames.
    pub(super) fn apply(&mut self, samples: &mut [f32], channels: usize) {
        if self.elapsed < self.length {
            for frame in samples.chunks_exact_mut(channels) {
                self.elapsed += 1;
                let gain = self.gain();
                frame.iter_mut().for_each(|sample| *sample *= gain);
            }
        } else if self.to != 1.0 {
            samples.iter_mut().for_each(|sample| *sample *= self.to);
        }
    }
}
