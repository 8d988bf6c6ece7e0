//! Audio that a rack holds in memory.

use std::borrow::Cow;
use std::fmt;

use super::limits;
use super::problem::Problem;
use crate::dsp::resampler::resample;

/// An impulse response or a side-chain key.
#[derive(Clone, PartialEq)]
pub struct Clip {
    rate: u32,
    channels: Vec<Vec<f32>>,
    /// The same audio as it was made for lower rates, in rising order.
    lower: Vec<Clip>,
}

impl Clip {
    /// A clip of planar samples. Short channels are padded with silence, and NaN and infinity are
    /// zeroed.
    pub fn new(rate: u32, mut channels: Vec<Vec<f32>>) -> Self {
        let frames = channels.iter().map(Vec::len).max().unwrap_or(0);
        for channel in &mut channels {
            channel.resize(frames, 0.0);
            channel
                .iter_mut()
                .filter(|sample| !sample.is_finite())
                .for_each(|sample| *sample = 0.0);
        }
        Self {
            rate,
            channels,
            lower: Vec::new(),
        }
    }

    /// The rate of bare coefficients, which do not say what they are for.
    #[doc(hidden)]
    pub const NO_RATE: u32 = 0;

    /// One clip that stands for several, in rising order of rate. Panics if there are none.
    #[doc(hidden)]
    pub fn at_several_rates(mut lower: Vec<Self>) -> Self {
        let highest = lower.pop().expect("there is a clip");
        Self { lower, ..highest }
    }

    /// The version for this rate, or else the nearest above it, or else the highest.
    pub(crate) fn nearest(&self, rate: u32) -> &Self {
        self.lower
            .iter()
            .find(|clip| clip.rate >= rate)
            .unwrap_or(self)
    }

    /// Frames a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// Each channel's samples.
    pub fn channels(&self) -> &[Vec<f32>] {
        &self.channels
    }

    /// The length of each channel.
    pub fn frames(&self) -> usize {
        self.channels.first().map_or(0, Vec::len)
    }

    /// The clip at another rate, with no shift in time. It grows by the filter's ringing.
    pub(crate) fn resampled(&self, rate: u32) -> Result<Cow<'_, Self>, Problem> {
        if rate == self.rate {
            return Ok(Cow::Borrowed(self));
        }
        if !(1000..=*limits::RATES.end()).contains(&self.rate) {
            return Err(Problem::new(format!(
                "the file claims a rate of {} Hz, which cannot be resampled",
                self.rate
            )));
        }
        let channels = resample(&self.channels, self.rate, rate);
        Ok(Cow::Owned(Self::new(rate, channels)))
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Clip({} channels, {} frames at {} Hz)",
            self.channels.len(),
            self.frames(),
            self.rate
        )
    }
}
