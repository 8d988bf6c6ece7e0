//! Packs numbers into bytes, high bit first.

#[derive(Default)]
pub(super) struct Bits {
    bytes: Vec<u8>,
    waiting: u64,
    /// How many low bits of `waiting` count: fewer than 8 between calls.
    count: u32,
}

impl Bits {
    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.count = 0;
    }

    /// Appends the low `width` bits of `value`, at most 32.
    pub(super) fn put(&mut self, value: u32, width: u32) {
        self.waiting = self.waiting << width | u64::from(value) & ((1 << width) - 1);
        self.count += width;
        while self.count >= 8 {
            self.count -= 8;
            self.bytes.push((self.waiting >> self.count) as u8);
        }
    }

    /// Appends each `value >> low_bits` in unary, as zeros and then a one, followed by the low bits.
    #[inline(always)]
    pub(super) fn put_rice(&mut self, values: &[u32], low_bits: u32) {
        /// What fits in a word beside the bits that wait.
        const WIDEST: u32 = 56;
        let zeros: u64 = values
            .iter()
            .map(|value| u64::from(value >> low_bits))
            .sum();
        let total = zeros as usize + values.len() * (low_bits as usize + 1);
        let (mut end, mut waiting, mut count) = (self.bytes.len(), self.waiting, self.count);
        self.bytes.resize(end + total / 8 + 16, 0);
        let bytes = &mut self.bytes[..];
        // A whole word is stored every time, since a branch on whether it is full is a coin toss.
        let mut put = |value: u32, width: u32| {
            waiting = waiting << width | u64::from(value);
            count += width;
            bytes[end..end + 8].copy_from_slice(&(waiting << (64 - count)).to_be_bytes());
            end += count as usize / 8;
            count %= 8;
        };
        let stop = 1 << low_bits;
        for &value in values {
            let mut zeros = value >> low_bits;
            while zeros >= WIDEST - low_bits {
                let run = zeros.min(WIDEST);
                put(0, run);
                zeros -= run;
            }
            put(stop | value & (stop - 1), zeros + 1 + low_bits);
        }
        self.bytes.truncate(end);
        (self.waiting, self.count) = (waiting, count);
    }

    /// Pads to a whole byte with zeros, and shows everything so far.
    pub(super) fn aligned(&mut self) -> &[u8] {
        self.put(0, self.count.wrapping_neg() % 8);
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rice_codes_of_any_length_match_their_definition() {
        for low_bits in 0..=30 {
            let zeros = (0..130u64).chain([1000, 0, 56, 56]);
            let values =
                zeros.map(|zeros| (zeros << low_bits) + 0x2b5a_6c93 * zeros % (1 << low_bits));
            let values: Vec<u32> = values.filter_map(|value| value.try_into().ok()).collect();
            let (mut got, mut want) = (Bits::default(), Bits::default());
            for part in values.chunks(50) {
                got.put(5, 3);
                got.put_rice(part, low_bits);
                want.put(5, 3);
                for &value in part {
                    (0..value >> low_bits).for_each(|_| want.put(0, 1));
                    want.put(1, 1);
                    want.put(value, low_bits);
                }
            }
            assert_eq!(got.aligned(), want.aligned(), "{low_bits} low bits");
        }
    }
}
