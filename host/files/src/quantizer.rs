//! Floats to stored samples: dither, rounding and saturation.

use crate::noise_shaping::Shaper;
use crate::samples::Float;
use crate::simd::vectorised;
use crate::{SampleFormat, WriterSettings};

/// Adding this leaves the nearest integer in the low bits of an `f64`.
pub(crate) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// The share of a step that is too small an error to dither, such as a gain of −200 dB leaves.
const NEGLIGIBLE: f64 = 1.0 / 1024.0;

/// Converts one stream. The dither depends only on a sample's position, so a render repeats bit
/// for bit however it is cut into blocks.
pub(crate) struct Quantizer {
    format: SampleFormat,
    dither: bool,
    /// For each channel that may be spared the dither, whether it has yet to need rounding.
    exact: Vec<bool>,
    /// One for each channel, if the dither is shaped.
    shapers: Vec<Shaper>,
    /// The seed, scrambled.
    key: u32,
    position: u64,
    clipped: u64,
}

impl Quantizer {
    /// Dither has no effect above 24 bits.
    pub(crate) fn new(settings: &WriterSettings) -> Self {
        let WriterSettings { spec, format, .. } = *settings;
        let dither = settings.dither && format.bits() <= 24;
        let shaper = (dither && settings.shaped).then(|| Shaper::new(spec.rate));
        Self {
            format,
            dither,
            exact: vec![
                dither;
                if settings.spare_exact {
                    spec.channels
                } else {
                    0
                }
            ],
            shapers: shaper.map_or_else(Vec::new, |shaper| vec![shaper; spec.channels]),
            key: (settings.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32,
            position: 0,
            clipped: 0,
        }
    }

    /// How many samples lay beyond full scale and were saturated.
    pub(crate) fn clipped(&self) -> u64 {
        self.clipped
    }

    /// Replaces the contents of `out` with `samples` as bytes.
    pub(crate) fn convert<T: Float>(&mut self, samples: &[T], out: &mut Vec<u8>) {
        out.resize(samples.len() * self.format.bytes(), 0);
        vectorised!(_ => self.convert_into(samples, out));
    }

    #[inline(always)]
    fn convert_into<T: Float>(&mut self, samples: &[T], out: &mut [u8]) {
        match self.format {
            SampleFormat::U8 => self.round(samples, out, |n| [n as u8 ^ 0x80]),
            SampleFormat::S16 => self.round(samples, out, |n| (n as i16).to_le_bytes()),
            SampleFormat::S24 => self.round(samples, out, |n| {
                let [a, b, c, _] = n.to_le_bytes();
                [a, b, c]
            }),
            SampleFormat::S32 => self.round(samples, out, i32::to_le_bytes),
            SampleFormat::F32 => store(samples, out, |x| f32::from_f64(x.into()).to_le_bytes()),
            SampleFormat::F64 => store(samples, out, |x| x.into().to_le_bytes()),
        }
    }

    #[inline(always)]
    fn round<const N: usize, T: Float>(
        &mut self,
        samples: &[T],
        out: &mut [u8],
        bytes: impl Fn(i32) -> [u8; N],
    ) {
        const BATCH: usize = 256;
        let scale = (1u64 << (8 * N - 1)) as f64;
        let depth = if self.dither { 1.0 / 65536.0 } else { 0.0 };
        let mut rounded = [0; BATCH];
        // Rounding apart from packing lets the first loop vectorise for three-byte samples too.
        for (samples, out) in samples.chunks(BATCH).zip(out.chunks_mut(BATCH * N)) {
            let start = self.position as u32;
            let mut clipped = 0u32;
            if !self.shapers.is_empty() {
                clipped = self.round_shaped(samples, scale, &mut rounded);
            } else if self.exact.is_empty()
                || self.exact.contains(&false)
                || !round_exact(samples, scale, &mut rounded)
            {
                for (index, (&sample, rounded)) in samples.iter().zip(&mut rounded).enumerate() {
                    let sample: f64 = sample.into();
                    clipped += u32::from(sample.abs() > 1.0);
                    let noise = f64::from(triangular(start.wrapping_add(index as u32), self.key));
                    let level = (sample * scale + noise * depth).clamp(-scale, scale - 1.0);
                    *rounded = (level + ROUNDER).to_bits() as i32;
                }
                self.restore_exact(samples, scale, &mut rounded);
            }
            store(&rounded, out, &bytes);
            self.position += samples.len() as u64;
            self.clipped += u64::from(clipped);
        }
    }

    /// Returns how many samples lay beyond full scale.
    #[inline(always)]
    fn round_shaped<T: Float>(&mut self, samples: &[T], scale: f64, rounded: &mut [i32]) -> u32 {
        let channels = self.shapers.len();
        let (mut channel, mut clipped) = ((self.position % channels as u64) as usize, 0);
        for ((position, &sample), rounded) in (self.position..).zip(samples).zip(rounded) {
            let sample: f64 = sample.into();
            clipped += u32::from(sample.abs() > 1.0);
            let level = if sample.is_nan() {
                0.0
            } else {
                (sample * scale).clamp(-scale, scale - 1.0)
            };
            let mut step = level + ROUNDER - ROUNDER;
            let is_spared = self.exact.get_mut(channel).is_some_and(|exact| {
                *exact &= (step - level).abs() <= NEGLIGIBLE;
                *exact
            });
            if !is_spared {
                let shaper = &mut self.shapers[channel];
                let wanted = level + shaper.feedback();
                let noise = f64::from(triangular(position as u32, self.key)) / 65536.0;
                step = wanted + noise + ROUNDER - ROUNDER;
                // Saturation stays out of the loop, whose error is then never over 1.5 steps.
                shaper.advance(step - wanted);
            }
            *rounded = step.clamp(-scale, scale - 1.0) as i32;
            channel = if channel + 1 == channels {
                0
            } else {
                channel + 1
            };
        }
        clipped
    }

    /// Takes the dither out again of the channels that are still exact.
    fn restore_exact<T: Float>(&mut self, samples: &[T], scale: f64, rounded: &mut [i32]) {
        let channels = self.exact.len();
        for (channel, exact) in self
            .exact
            .iter_mut()
            .enumerate()
            .filter(|(_, exact)| **exact)
        {
            let first =
                (channel + channels - (self.position % channels as u64) as usize) % channels;
            for index in (first..samples.len()).step_by(channels) {
                let level = (samples[index].into() * scale).clamp(-scale, scale - 1.0);
                let nearest = level + ROUNDER;
                if (nearest - ROUNDER - level).abs() > NEGLIGIBLE {
                    *exact = false;
                    break;
                }
                rounded[index] = nearest.to_bits() as i32;
            }
        }
    }
}

/// Whether every sample is a step within range. If so, `rounded` has them.
#[inline(always)]
fn round_exact<T: Float>(samples: &[T], scale: f64, rounded: &mut [i32]) -> bool {
    let mut exact = true;
    for (&sample, rounded) in samples.iter().zip(rounded) {
        let level = sample.into() * scale;
        let nearest = level.clamp(-scale, scale - 1.0) + ROUNDER;
        exact &= nearest - ROUNDER == level;
        *rounded = nearest.to_bits() as i32;
    }
    exact
}

#[inline(always)]
fn store<const N: usize, T: Copy>(samples: &[T], out: &mut [u8], bytes: impl Fn(T) -> [u8; N]) {
    for (out, &sample) in out.as_chunks_mut::<N>().0.iter_mut().zip(samples) {
        *out = bytes(sample);
    }
}

/// The difference of two uniform 16-bit numbers: the halves of MurmurHash3's finaliser.
#[inline(always)]
fn triangular(position: u32, key: u32) -> i32 {
    let mut x = position.wrapping_mul(0x9e37_79b9) ^ key;
    x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^= x >> 16;
    (x >> 16) as i32 - (x & 0xffff) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantizer(dither: bool) -> Quantizer {
        let spec = crate::Spec::new(48_000, 1).unwrap();
        let settings = WriterSettings::new(crate::Container::Raw, spec, SampleFormat::S16);
        Quantizer::new(&WriterSettings { dither, ..settings })
    }

    fn to_s16(quantizer: &mut Quantizer, samples: &[f64]) -> Vec<i16> {
        let mut bytes = Vec::new();
        quantizer.convert(samples, &mut bytes);
        let samples = bytes.as_chunks().0.iter();
        samples.map(|&s| i16::from_le_bytes(s)).collect()
    }

    #[test]
    fn rounds_to_nearest_and_saturates() {
        let mut quantizer = quantizer(false);
        let step = 1.0 / 32768.0;
        let input = [0.6 * step, -0.6 * step, 0.4 * step, 1.0, -1.0, 1.5, -1e30];
        let want = [1, -1, 0, 32767, -32768, 32767, -32768];
        assert_eq!(to_s16(&mut quantizer, &input), want);
        assert_eq!(quantizer.clipped(), 2);
    }

    /// The mark of TPDF dither: the error's mean and power do not depend on the signal.
    #[test]
    fn dithered_error_is_white_with_a_quarter_step_of_power_at_any_level() {
        for level in [0.0, 0.25, 0.5, 100.9] {
            let mut quantizer = quantizer(true);
            let output = to_s16(&mut quantizer, &vec![level / 32768.0; 200_000]);
            let error: Vec<f64> = output.iter().map(|&n| f64::from(n) - level).collect();
            let correlation = |lag: usize| {
                let products = error.iter().zip(&error[lag..]).map(|(a, b)| a * b);
                products.sum::<f64>() / error.len() as f64
            };
            assert!((error.iter().sum::<f64>() / 200_000.0).abs() < 0.005);
            assert!((correlation(0) - 0.25).abs() < 0.005);
            assert!((1..=8).all(|lag| correlation(lag).abs() < 0.003));
        }
    }
}
