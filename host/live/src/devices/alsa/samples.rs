//! Conversion between `f32` and the bytes of every linear PCM format that ALSA has.

use alsa::pcm::Format::{self, *};

/// Best first: the most bits, then signed, then the usual byte order.
pub(super) const FORMATS: [Format; 34] = [
    FloatLE, FloatBE, Float64LE, Float64BE, S32LE, S32BE, U32LE, U32BE, S24LE, S243LE, S24BE,
    S243BE, U24LE, U243LE, U24BE, U243BE, S20LE, S203LE, S20BE, S203BE, U20LE, U203LE, U20BE,
    U203BE, S183LE, S183BE, U183LE, U183BE, S16LE, S16BE, U16LE, U16BE, S8, U8,
];

/// How one sample lies in a device's buffer.
#[derive(Clone, Copy)]
pub(super) struct Coding {
    pub(super) bytes: usize,
    /// The low bits that hold it.
    bits: u32,
    is_float: bool,
    is_unsigned: bool,
    is_big_endian: bool,
}

impl Coding {
    pub(super) fn of(format: Format) -> alsa::Result<Self> {
        Ok(Self {
            bytes: format.physical_width()? as usize / 8,
            bits: format.width()? as u32,
            is_float: FORMATS[..4].contains(&format),
            is_unsigned: format.to_string().starts_with('U'),
            // A single byte has no order.
            is_big_endian: format.little_endian() == Ok(false),
        })
    }

    /// Writes samples as the device takes them. Integers are rounded, and saturate.
    pub(super) fn encode(self, samples: &[f32], bytes: &mut [u8]) {
        let most = i64::MAX >> (64 - self.bits);
        for (to, &sample) in bytes.chunks_exact_mut(self.bytes).zip(samples) {
            let word = match (self.is_float, self.bytes) {
                (true, 4) => sample.to_bits().into(),
                (true, _) => f64::from(sample).to_bits(),
                (false, _) => {
                    let scaled = f64::from(sample) * -(!most as f64);
                    let value = ((scaled + 0.5_f64.copysign(scaled)) as i64).clamp(!most, most);
                    (if self.is_unsigned {
                        value - !most
                    } else {
                        value
                    }) as u64
                }
            };
            for (index, byte) in to.iter_mut().enumerate() {
                *byte = (word >> self.shift(index)) as u8;
            }
        }
    }

    /// Reads samples as the device gives them.
    pub(super) fn decode(self, bytes: &[u8], samples: &mut [f32]) {
        for (from, sample) in bytes.chunks_exact(self.bytes).zip(samples) {
            let bytes = from.iter().enumerate();
            let word = bytes.fold(0, |word, (index, &byte)| {
                word | u64::from(byte) << self.shift(index)
            });
            *sample = match (self.is_float, self.bytes) {
                (true, 4) => f32::from_bits(word as u32),
                (true, _) => f64::from_bits(word) as f32,
                (false, _) => {
                    // The shift also drops the spare bits, which may hold anything.
                    let value = (word << (64 - self.bits)) as i64;
                    (if self.is_unsigned {
                        value ^ i64::MIN
                    } else {
                        value
                    }) as f32
                        / -(i64::MIN as f32)
                }
            };
        }
    }

    fn shift(self, byte: usize) -> usize {
        8 * if self.is_big_endian {
            self.bytes - 1 - byte
        } else {
            byte
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_rounds_saturates_and_reads_back() {
        let samples = [0.0, 0.5, -1.0, 0.123_456, -0.765_432, 1.0, 7.0, -7.0];
        for format in FORMATS {
            let coding = Coding::of(format).unwrap();
            let (mut bytes, mut back) = (vec![0; 8 * coding.bytes], [0.0; 8]);
            coding.encode(&samples, &mut bytes);
            coding.decode(&bytes, &mut back);
            let step = 0.5_f32.powi(coding.bits as i32 - 1);
            for (sample, back) in samples.into_iter().zip(back) {
                let limit = if coding.is_float { 9.0 } else { 1.0 };
                let expected = sample.clamp(-limit, limit - step);
                assert!((back - expected).abs() <= step / 2.0, "{format}: {back}");
            }
        }
    }

    #[test]
    fn samples_have_the_devices_layout() {
        let layouts: [(Format, f32, &[u8]); 8] = [
            (U8, 0.0, &[0x80]),
            (U16LE, 1.0, &[0xff, 0xff]),
            (S16BE, -0.5, &[0xc0, 0]),
            (S24LE, 1.0, &[0xff, 0xff, 0x7f, 0]),
            (S243LE, -0.5, &[0, 0, 0xc0]),
            (U243BE, -0.5, &[0x40, 0, 0]),
            (S203LE, 0.5, &[0, 0, 0x04]),
            (FloatBE, 1.0, &[0x3f, 0x80, 0, 0]),
        ];
        for (format, sample, expected) in layouts {
            let mut bytes = vec![0; expected.len()];
            Coding::of(format).unwrap().encode(&[sample], &mut bytes);
            assert_eq!(bytes, expected, "{format}");
        }
        let mut sample = [0.0];
        Coding::of(S24LE)
            .unwrap()
            .decode(&[0, 0, 0xc0, 0x55], &mut sample);
        assert_eq!(sample, [-0.5]);
    }
}
