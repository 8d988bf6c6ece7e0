//! Packs numbers into bytes, high bit first.

#[derive(Default)]
pub(super) struct Bits {
    bytes: Vec<u8>,
    waiting: u64,
    /// How many low bits of `waiting` count: fewer than 32 between calls.
    count: u32,
}

impl Bits {
    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.count = 0;
    }

    /// Appends the low `width` bits of `value`, at most 32.
    #[inline]
    pub(super) fn put(&mut self, value: u32, width: u32) {
        self.waiting = self.waiting << width | u64::from(value) & ((1 << width) - 1);
        self.count += width;
        if self.count >= 32 {
            self.count -= 32;
            self.bytes
                .extend_from_slice(&((self.waiting >> self.count) as u32).to_be_bytes());
        }
    }

    /// Appends `value >> low_bits` in unary, as zeros and then a one, followed by the low bits.
    #[inline]
    pub(super) fn put_rice(&mut self, value: u32, low_bits: u32) {
        let mut zeros = value >> low_bits;
        while zeros + low_bits >= 32 {
            let run = zeros.min(32);
            self.put(0, run);
            zeros -= run;
        }
        let stop = 1 << low_bits;
        self.put(stop | value & (stop - 1), zeros + 1 + low_bits);
    }

    /// Pads to a whole byte with zeros, and shows everything so far.
    pub(super) fn aligned(&mut self) -> &[u8] {
        self.put(0, self.count.wrapping_neg() % 8);
        while self.count > 0 {
            self.count -= 8;
            self.bytes.push((self.waiting >> self.count) as u8);
        }
        &self.bytes
    }
}
