//! Reads numbers from bytes, high bit first.

/// Past the end it reads ones, which end any run of zeros, so a caller need only check
/// [`Bits::is_overrun`] when it is done.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    /// The first byte that is not yet counted in `count`.
    next: usize,
    /// The coming bits, from the top.
    cache: u64,
    count: u32,
}

impl<'a> Bits<'a> {
    /// The most that can be taken at once.
    pub(super) const WIDEST: u32 = 56;

    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            next: 0,
            cache: 0,
            count: 0,
        }
    }

    /// The bits read so far.
    pub(super) fn position(&self) -> usize {
        8 * self.next - self.count as usize
    }

    pub(super) fn seek(&mut self, position: usize) {
        (self.next, self.cache, self.count) = (position / 8, 0, 0);
        self.take(position as u32 % 8);
    }

    pub(super) fn is_overrun(&self) -> bool {
        self.position() > 8 * self.bytes.len()
    }

    /// The coming bits from the top, of which at least [`Self::WIDEST`] count. No branch depends on
    /// how many were left.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> u64 {
        let word = match self.bytes.get(self.next..).and_then(<[u8]>::first_chunk) {
            Some(&word) => word,
            None => padded(self.bytes, self.next),
        };
        self.cache |= u64::from_be_bytes(word) >> self.count;
        self.next += (63 - self.count as usize) / 8;
        self.count |= Self::WIDEST;
        self.cache
    }

    /// Passes over bits that were peeked at.
    #[inline(always)]
    pub(super) fn consume(&mut self, width: u32) {
        self.cache <<= width;
        self.count -= width;
    }

    #[inline(always)]
    pub(super) fn take(&mut self, width: u32) -> u64 {
        let value = self.peek() >> 1 >> (63 - width);
        self.consume(width);
        value
    }

    /// Takes a number in two's complement.
    #[inline(always)]
    pub(super) fn take_signed(&mut self, width: u32) -> i64 {
        (self.take(width) as i64) << 1 << (63 - width) >> 1 >> (63 - width)
    }

    /// Counts zeros, and takes the one after them.
    #[inline(always)]
    pub(super) fn take_unary(&mut self) -> u64 {
        let mut total = 0;
        loop {
            let zeros = self.peek().leading_zeros();
            if zeros < Self::WIDEST {
                self.consume(zeros + 1);
                return total + u64::from(zeros);
            }
            self.consume(Self::WIDEST);
            total += u64::from(Self::WIDEST);
        }
    }

    /// Passes over the body of an element of AAC or ALAC that holds no audio.
    pub(super) fn skip_element(&mut self, id: u64) {
        let (bytes, is_aligned) = if id == FILL {
            match self.take(4) {
                15 => (14 + self.take(8), false),
                bytes => (bytes, false),
            }
        } else {
            let is_aligned = self.take(5) & 1 == 1;
            match self.take(8) {
                255 => (255 + self.take(8), is_aligned),
                bytes => (bytes, is_aligned),
            }
        };
        let start = self
            .position()
            .next_multiple_of(if is_aligned { 8 } else { 1 });
        self.seek(start + 8 * bytes as usize);
    }
}

// The elements of a packet of AAC or ALAC.
pub(super) const SINGLE: u64 = 0;
pub(super) const PAIR: u64 = 1;
pub(super) const LFE: u64 = 3;
pub(super) const DATA: u64 = 4;
pub(super) const FILL: u64 = 6;
pub(super) const END: u64 = 7;

#[cold]
fn padded(bytes: &[u8], at: usize) -> [u8; 8] {
    std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0xff))
}
