//! Fades a stream out ahead of a break that is asked for, and in again.

const SECONDS: f64 = 0.01;

pub(crate) struct Fader {
    channels: usize,
    /// From 0, shut, to `length`.
    position: usize,
    length: usize,
}

impl Fader {
    /// It starts open.
    pub(crate) fn new(rate: u32, channels: usize) -> Self {
        let length = (SECONDS * f64::from(rate)) as usize;
        Self {
            channels,
            position: length,
            length,
        }
    }

    pub(crate) fn is_shut(&self) -> bool {
        self.position == 0
    }

    pub(crate) fn apply(&mut self, samples: &mut [f32], opens: bool) {
        for frame in samples.chunks_exact_mut(self.channels) {
            self.position = match opens {
                true if self.position == self.length => return,
                true => self.position + 1,
                false => self.position.saturating_sub(1),
            };
            let t = self.position as f32 / self.length as f32;
            frame
                .iter_mut()
                .for_each(|sample| *sample *= t * t * (3.0 - 2.0 * t));
        }
    }
}
