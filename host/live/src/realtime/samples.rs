//! Conversion between `f32` and the bytes of every PCM format that a device can have.

use cpal::SampleFormat;

/// The formats that can be converted, best first.
pub(crate) const FORMATS: [SampleFormat; 12] = {
    use SampleFormat::*;
    [F32, F64, I32, I24, I64, U32, U24, U64, I16, U16, I8, U8]
};

/// Calls `$integer!(signed container, bits, unsigned)` for an integer format.
macro_rules! for_integers {
    ($format:expr, $integer:ident) => {
        match $format {
            SampleFormat::I8 => $integer!(i8, 8, false),
            SampleFormat::U8 => $integer!(i8, 8, true),
            SampleFormat::I16 => $integer!(i16, 16, false),
            SampleFormat::U16 => $integer!(i16, 16, true),
            SampleFormat::I24 => $integer!(i32, 24, false),
            SampleFormat::U24 => $integer!(i32, 24, true),
            SampleFormat::I32 => $integer!(i32, 32, false),
            SampleFormat::U32 => $integer!(i32, 32, true),
            SampleFormat::I64 => $integer!(i64, 64, false),
            SampleFormat::U64 => $integer!(i64, 64, true),
            _ => unreachable!("a stream is opened only in one of FORMATS"),
        }
    };
}

/// Writes samples as a device takes them. Integers are rounded, and saturate.
pub(crate) fn encode(format: SampleFormat, samples: &[f32], bytes: &mut [u8]) {
    fn each<const N: usize>(samples: &[f32], bytes: &mut [u8], convert: impl Fn(f32) -> [u8; N]) {
        for (to, &from) in bytes.as_chunks_mut().0.iter_mut().zip(samples) {
            *to = convert(from);
        }
    }
    macro_rules! integer {
        ($container:ty, $bits:literal, $unsigned:literal) => {
            each(samples, bytes, |sample| {
                let most = i64::MAX >> (64 - $bits);
                let scaled = f64::from(sample) * (1_u64 << ($bits - 1)) as f64;
                let value = ((scaled + 0.5_f64.copysign(scaled)) as i64).clamp(!most, most);
                let value = if $unsigned {
                    value.wrapping_sub(!most)
                } else {
                    value
                };
                (value as $container).to_ne_bytes()
            })
        };
    }
    match format {
        SampleFormat::F32 => each(samples, bytes, f32::to_ne_bytes),
        SampleFormat::F64 => each(samples, bytes, |sample| f64::from(sample).to_ne_bytes()),
        _ => for_integers!(format, integer),
    }
}

/// Reads samples as a device gives them.
pub(crate) fn decode(format: SampleFormat, bytes: &[u8], samples: &mut [f32]) {
    fn each<const N: usize>(bytes: &[u8], samples: &mut [f32], convert: impl Fn([u8; N]) -> f32) {
        for (to, &from) in samples.iter_mut().zip(bytes.as_chunks().0) {
            *to = convert(from);
        }
    }
    macro_rules! integer {
        ($container:ty, $bits:literal, $unsigned:literal) => {
            each(bytes, samples, |sample| {
                // The shift also drops the spare byte of a 24-bit sample, which may hold anything.
                let value = i64::from(<$container>::from_ne_bytes(sample)) << (64 - $bits);
                let value = if $unsigned { value ^ i64::MIN } else { value };
                value as f32 / -(i64::MIN as f32)
            })
        };
    }
    match format {
        SampleFormat::F32 => each(bytes, samples, f32::from_ne_bytes),
        SampleFormat::F64 => each(bytes, samples, |sample| f64::from_ne_bytes(sample) as f32),
        _ => for_integers!(format, integer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_rounds_saturates_and_reads_back() {
        let samples = [0.0, 0.5, -1.0, 0.123_456, -0.765_432, 1.0, 7.0, -7.0];
        for format in FORMATS {
            let (mut bytes, mut back) = (vec![0; 8 * format.sample_size()], [0.0; 8]);
            encode(format, &samples, &mut bytes);
            decode(format, &bytes, &mut back);
            let step = 0.5_f32.powi(format.bits_per_sample() as i32 - 1);
            for (sample, back) in samples.into_iter().zip(back) {
                let limit = if format.is_float() { 9.0 } else { 1.0 };
                let expected = sample.clamp(-limit, limit - step);
                assert!((back - expected).abs() <= step / 2.0, "{format}: {back}");
            }
        }
    }

    #[test]
    fn integers_have_the_devices_layout() {
        let encoded = |format: SampleFormat, sample| {
            let mut bytes = vec![0; format.sample_size()];
            encode(format, &[sample], &mut bytes);
            bytes
        };
        assert_eq!(encoded(SampleFormat::U8, 0.0), [128]);
        assert_eq!(encoded(SampleFormat::U16, 1.0), u16::MAX.to_ne_bytes());
        assert_eq!(encoded(SampleFormat::I16, -0.5), (-16384_i16).to_ne_bytes());
        assert_eq!(encoded(SampleFormat::I24, 1.0), 0x7f_ffff_i32.to_ne_bytes());
        assert_eq!(
            encoded(SampleFormat::U24, -0.5),
            0x40_0000_i32.to_ne_bytes()
        );
        let mut sample = [0.0];
        decode(
            SampleFormat::I24,
            &0x00c0_0000_i32.to_ne_bytes(),
            &mut sample,
        );
        assert_eq!(sample, [-0.5]);
    }
}
