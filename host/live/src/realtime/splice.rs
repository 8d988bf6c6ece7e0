//! Hides a break in a stream.

const SECONDS: f64 = 0.005;

/// Fades from the last frame before a break to whatever follows it, be that silence or sound.
/// Away from a break it changes nothing.
pub(crate) struct Splice {
    latest: Box<[f32]>,
    held: Box<[f32]>,
    elapsed: usize,
    length: usize,
}

impl Splice {
    pub(crate) fn new(rate: u32, channels: usize) -> Self {
        let length = (SECONDS * f64::from(rate)) as usize;
        Self {
            latest: vec![0.0; channels].into(),
            held: vec![0.0; channels].into(),
            elapsed: length,
            length,
        }
    }

    /// Declares that the next frame does not follow from the last.
    pub(crate) fn cut(&mut self) {
        self.held.copy_from_slice(&self.latest);
        self.elapsed = 0;
    }

    /// Declares that nothing has been heard of late.
    pub(crate) fn silence(&mut self) {
        self.latest.fill(0.0);
        self.cut();
    }

    pub(crate) fn apply(&mut self, samples: &mut [f32]) {
        let channels = self.held.len();
        for frame in samples
            .chunks_exact_mut(channels)
            .take(self.length - self.elapsed)
        {
            self.elapsed += 1;
            let t = self.elapsed as f32 / self.length as f32;
            let share = t * t * (3.0 - 2.0 * t);
            for (sample, held) in frame.iter_mut().zip(&self.held) {
                *sample = share * *sample + (1.0 - share) * held;
            }
        }
        if let Some(last) = samples.rchunks_exact(channels).next() {
            self.latest.copy_from_slice(last);
        }
    }
}
