//! Sample formats, and bulk conversion between interleaved bytes and planar floats.

use std::fmt;

use dasp::Sample;

use crate::simd::vectorised;

/// How a sample is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum SampleFormat {
    /// 8-bit unsigned integer.
    U8,
    /// 16-bit integer.
    S16,
    /// 24-bit integer.
    S24,
    /// 32-bit integer.
    S32,
    /// 32-bit float.
    F32,
    /// 64-bit float.
    F64,
}

impl SampleFormat {
    /// The size of a stored sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::S16 => 2,
            Self::S24 => 3,
            Self::S32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The same in bits.
    pub fn bits(self) -> usize {
        8 * self.bytes()
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The narrowest integer format that holds `bits` bits.
    pub(crate) fn integer(bits: usize) -> Option<Self> {
        match bits {
            1..=8 => Some(Self::U8),
            9..=16 => Some(Self::S16),
            17..=24 => Some(Self::S24),
            25..=32 => Some(Self::S32),
            _ => None,
        }
    }
}

impl fmt::Display for SampleFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::U8 => "u8",
            Self::S16 => "s16",
            Self::S24 => "s24",
            Self::S32 => "s32",
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

/// `f32` or `f64`, with full scale at ±1.
pub trait Float: Copy + Into<f64> + From<f32> {
    fn from_f64(value: f64) -> Self;
    fn from_i32(value: i32) -> Self;
}

impl Float for f32 {
    #[inline]
    fn from_f64(value: f64) -> Self {
        value.clamp(f32::MIN.into(), f32::MAX.into()) as f32
    }
    #[inline]
    fn from_i32(value: i32) -> Self {
        value.to_sample()
    }
}

impl Float for f64 {
    #[inline]
    fn from_f64(value: f64) -> Self {
        value
    }
    #[inline]
    fn from_i32(value: i32) -> Self {
        value.to_sample()
    }
}

/// Converts interleaved `bytes` into the start of one plane for each channel. With a single plane
/// the samples keep their order, whatever the channel count.
pub fn decode<T: Float>(bytes: &[u8], format: SampleFormat, planes: &mut [impl AsMut<[T]>]) {
    let int = |bytes| T::from_i32(i32::from_le_bytes(bytes));
    match format {
        SampleFormat::U8 => split(bytes, planes, |[a]| int([0, 0, 0, a ^ 0x80])),
        SampleFormat::S16 => split(bytes, planes, |s| {
            T::from_i32(i32::from(i16::from_le_bytes(s)) << 16)
        }),
        SampleFormat::S24 => split(bytes, planes, |[a, b, c]| int([0, a, b, c])),
        SampleFormat::S32 => split(bytes, planes, int),
        SampleFormat::F32 => split(bytes, planes, |s| f32::from_le_bytes(s).into()),
        SampleFormat::F64 => split(bytes, planes, |s| T::from_f64(f64::from_le_bytes(s))),
    }
}

/// Converts one channel of `f32`, with NaN and infinity as silence, and counts those.
pub(crate) fn decode_finite<T: Float>(bytes: &[u8], plane: &mut [T]) -> u64 {
    vectorised!(_ => {
        let mut count = 0u32;
        for (out, &bytes) in plane.iter_mut().zip(bytes.as_chunks().0) {
            let sample = f32::from_le_bytes(bytes);
            *out = if sample.is_finite() { sample } else { 0.0 }.into();
            count = count.wrapping_add((!sample.is_finite()).into());
        }
        count.into()
    })
}

/// Like [`decode`], but to integers at their own scale. `format` is of 24 bits or fewer.
pub(crate) fn decode_integers(bytes: &[u8], format: SampleFormat, planes: &mut [Vec<i32>]) {
    match format {
        SampleFormat::U8 => split(bytes, planes, |[a]| i32::from(a) - 0x80),
        SampleFormat::S16 => split(bytes, planes, |s| i16::from_le_bytes(s).into()),
        _ => split(bytes, planes, |[a, b, c]| {
            i32::from_le_bytes([0, a, b, c]) >> 8
        }),
    }
}

/// Mono and stereo have loops of their own, which the compiler vectorises.
fn split<const N: usize, T>(
    bytes: &[u8],
    planes: &mut [impl AsMut<[T]>],
    convert: impl Fn([u8; N]) -> T,
) {
    let samples = bytes.as_chunks::<N>().0;
    match planes {
        [mono] => vectorised!(_ => {
            for (out, &sample) in mono.as_mut().iter_mut().zip(samples) {
                *out = convert(sample);
            }
        }),
        [left, right] => vectorised!(_ => {
            let outs = left.as_mut().iter_mut().zip(right.as_mut());
            for ((left, right), frame) in outs.zip(samples.as_chunks::<2>().0) {
                (*left, *right) = (convert(frame[0]), convert(frame[1]));
            }
        }),
        _ => {
            let channels = planes.len();
            for (channel, plane) in planes.iter_mut().enumerate() {
                let frames = samples.chunks_exact(channels);
                for (out, frame) in plane.as_mut().iter_mut().zip(frames) {
                    *out = convert(frame[channel]);
                }
            }
        }
    }
}

/// Fills `out` with frames from the start of `planes`.
pub fn interleave<T: Copy, U>(planes: &[impl AsRef<[T]>], out: &mut [U], convert: impl Fn(T) -> U) {
    match planes {
        [mono] => {
            for (out, &sample) in out.iter_mut().zip(mono.as_ref()) {
                *out = convert(sample);
            }
        }
        [left, right] => vectorised!(_ => {
            let pairs = left.as_ref().iter().zip(right.as_ref());
            for (frame, (&left, &right)) in out.as_chunks_mut::<2>().0.iter_mut().zip(pairs) {
                *frame = [convert(left), convert(right)];
            }
        }),
        _ => {
            for (channel, plane) in planes.iter().enumerate() {
                for (frame, &sample) in out.chunks_exact_mut(planes.len()).zip(plane.as_ref()) {
                    frame[channel] = convert(sample);
                }
            }
        }
    }
}

/// Replaces NaN and infinity with silence, and counts them.
pub(crate) fn zero_non_finite(bytes: &mut [u8], format: SampleFormat) -> u64 {
    match format {
        SampleFormat::F32 => zero_unless(bytes, |s| f32::from_le_bytes(s).is_finite()),
        SampleFormat::F64 => zero_unless(bytes, |s| f64::from_le_bytes(s).is_finite()),
        _ => 0,
    }
}

fn zero_unless<const N: usize>(bytes: &mut [u8], good: impl Fn([u8; N]) -> bool) -> u64 {
    let samples = bytes.as_chunks_mut::<N>().0;
    // A fold, since `all` stops early and so does not vectorise.
    if vectorised!(_ => samples.iter().fold(true, |all, &sample| all & good(sample))) {
        return 0;
    }
    let mut count = 0;
    for sample in samples.iter_mut().filter(|sample| !good(**sample)) {
        *sample = [0; N];
        count += 1;
    }
    count
}
