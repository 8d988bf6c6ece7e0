//! Audio that a rack holds in memory.

use std::borrow::Cow;
use std::fmt;

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

use super::limits;
use super::problem::Problem;

/// The least length of the resampling filter, in frames at the lower rate.
const FILTER_FRAMES: usize = 1024;

/// An impulse response or a side-chain key.
#[derive(Clone, PartialEq)]
pub struct Clip {
    rate: u32,
    channels: Vec<Vec<f32>>,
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
        Self { rate, channels }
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
        let (from, to) = (self.rate as usize, rate as usize);
        let (mut divisor, mut rest) = (from, to);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        // An even number of common periods makes the filter's delay whole at both rates.
        let periods = (FILTER_FRAMES * divisor)
            .div_ceil(from.min(to))
            .next_multiple_of(2);
        let (chunk, lead) = (periods * from / divisor, periods * to / divisor);
        let frames = (self.frames() * to).div_ceil(from) + FILTER_FRAMES / 2 * to / from.min(to);
        let failed = |error: &dyn fmt::Display| {
            Problem::new(format!("the file cannot be resampled: {error}"))
        };
        let mut resampler = Fft::<f64>::new_custom(
            from,
            to,
            chunk,
            1,
            1,
            WindowFunction::BlackmanHarris2,
            FixedSync::Both,
        )
        .map_err(|error| failed(&error))?;
        let mut channels = Vec::new();
        for channel in &self.channels {
            let mut padded = vec![0.0; channel.len() + 2 * chunk];
            padded[chunk..]
                .iter_mut()
                .zip(channel)
                .for_each(|(to, &from)| *to = f64::from(from));
            let input =
                InterleavedSlice::new(&padded, 1, padded.len()).map_err(|error| failed(&error))?;
            let mut output = resampler
                .process_all(&input, padded.len(), None)
                .map_err(|error| failed(&error))?
                .take_data();
            // What rings before the start cannot be played, but a sharp onset needs it for its level.
            output[lead] += output[..lead].iter().sum::<f64>();
            channels.push(
                output[lead..]
                    .iter()
                    .take(frames)
                    .map(|&sample| sample as f32)
                    .collect(),
            );
        }
        Ok(Cow::Owned(Self { rate, channels }))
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
