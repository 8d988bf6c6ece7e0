//! The vocoder, driven offline at one tempo.

use baton_engine::Format;

use super::vocoder::{REACH, RUN, STRAY, Step, Vocoder};
use crate::dsp::resources::{Budget, Resources};
use crate::dsp::schedule::Schedule;
use crate::dsp::simd::{Kernels, SimdLevel};

const HOPS_PER_SECOND: u32 = 100;

/// Changes the speed of planar audio and keeps its pitch, in constant memory.
///
/// Input frame n is heard at n / tempo, and the output does not depend on how the input is cut.
pub struct Stretcher {
    vocoder: Vocoder,
    schedule: Schedule<Step>,
    channels: usize,
    hop: usize,
    tempo: f64,
    /// The next grain. Its middle is this many hops into the output.
    grain: u64,
    /// The frames given so far.
    given: u64,
}

impl Stretcher {
    /// Makes audio `tempo` times as fast.
    ///
    /// Panics unless the tempo is from 0.25 to 4, the rate from 8 to 768 kHz and the channels from
    /// 1 to 64.
    pub fn new(rate: u32, channels: usize, tempo: f64) -> Self {
        assert!((0.25..=4.0).contains(&tempo), "a tempo of {tempo}");
        assert!((8000..=768_000).contains(&rate), "a rate of {rate} Hz");
        assert!((1..=64).contains(&channels), "{channels} channels");
        let resources = Resources {
            format: Format::new(rate, channels),
            kernels: Kernels::new(SimdLevel::best()).expect("the CPU has its best level"),
            budget: &Budget::new(u64::MAX),
        };
        let hop = (rate / HOPS_PER_SECOND) as usize;
        let mut vocoder = Vocoder::new(resources, hop, lookahead(hop)).expect("out of memory");
        vocoder.reset();
        Self {
            schedule: Schedule::new(vocoder.tasks(), 1),
            vocoder,
            channels,
            hop,
            tempo,
            grain: 0,
            given: 0,
        }
    }

    /// Takes a slice for each channel, all of one length, and appends whatever is ready.
    pub fn push(&mut self, input: &[&[f32]], output: &mut [Vec<f32>]) {
        assert_eq!([input.len(), output.len()], [self.channels; 2], "channels");
        let mut done = 0;
        while done < input[0].len() {
            let frames = self.wanted().min(input[0].len() - done);
            for (channel, samples) in input.iter().enumerate() {
                self.vocoder.write(channel, &samples[done..][..frames]);
            }
            self.advance(frames, u64::MAX, output);
            done += frames;
        }
    }

    /// Appends the rest, so that the whole is the input's length over the tempo, rounded. What is
    /// pushed afterwards is a new stream.
    pub fn finish(&mut self, output: &mut [Vec<f32>]) {
        assert_eq!(output.len(), self.channels, "channels");
        let length = (self.vocoder.received() as f64 / self.tempo).round() as u64;
        self.vocoder.mark_end();
        while self.given < length {
            let frames = self.wanted();
            for channel in 0..self.channels {
                self.vocoder.write(channel, &[0.0; RUN][..frames]);
            }
            self.advance(frames, length, output);
        }
        self.vocoder.reset();
        (self.grain, self.given) = (0, 0);
    }

    fn due(&self) -> f64 {
        (self.grain * self.hop as u64) as f64 * self.tempo
    }

    /// The frames to take next. A grain is made as soon as it can be, so that it knows of the same
    /// onsets however the input is cut.
    fn wanted(&self) -> usize {
        let needed = self.due() as i64 + lookahead(self.hop) as i64;
        RUN.min((needed - self.vocoder.received()) as usize)
    }

    /// Moves past frames just written, and gives what they settle of the first `length`.
    fn advance(&mut self, frames: usize, length: u64, output: &mut [Vec<f32>]) {
        self.vocoder.advance(frames);
        if self.wanted() > 0 {
            return;
        }
        self.vocoder.begin(self.due(), self.tempo);
        self.schedule.restart();
        while let Some((step, units)) = self.schedule.next(1) {
            self.vocoder.work(step, units);
        }
        let frames = (self.grain * self.hop as u64).min(length) - self.given;
        for (channel, output) in output.iter_mut().enumerate() {
            output.extend_from_slice(&self.vocoder.output(channel)[..frames as usize]);
        }
        (self.grain, self.given) = (self.grain + 1, self.given + frames);
    }
}

fn lookahead(hop: usize) -> usize {
    (REACH + STRAY) * hop + 1
}
