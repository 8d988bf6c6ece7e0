//! Which loudspeaker each channel is for.

/// Which loudspeaker each channel is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Speakers {
    /// Nothing says. Where it matters, the [usual](Self::usual_mask) ones are assumed.
    #[default]
    Unknown,
    /// A WAV channel mask: the channels are for its set bits, from the lowest up.
    Mask(u32),
    /// Ambisonic B-format.
    BFormat,
}

impl Speakers {
    /// The mask that is assumed where none is given, as FLAC defines it. Past 8 channels it is 0.
    #[doc(hidden)]
    pub const fn usual_mask(channels: usize) -> u32 {
        let masks = [0, 0x4, 0x3, 0x7, 0x33, 0x37, 0x3f, 0x70f, 0x63f];
        if channels < masks.len() {
            masks[channels]
        } else {
            0
        }
    }

    /// Each channel's bit of the mask, or 0 if it has none.
    pub fn places(self, channels: usize) -> impl Iterator<Item = u32> {
        let mask = match self {
            Self::Unknown | Self::Mask(0) => Self::usual_mask(channels),
            Self::Mask(mask) => mask,
            Self::BFormat => 0,
        };
        // The bits above these are reserved, or mean any loudspeaker.
        let places = (0..18).map(|bit| 1 << bit);
        let places = places.filter(move |place| mask & place != 0);
        places.chain(std::iter::repeat(0)).take(channels)
    }

    /// How much each channel counts toward loudness, by ITU-R BS.1770: the LFE not at all, and those
    /// behind or beside the listener 1.5 dB more.
    #[doc(hidden)]
    pub fn loudness_weights(self, channels: usize) -> impl Iterator<Item = f64> {
        const LFE: u32 = 0x8;
        const SURROUND: u32 = 0x3_8730;
        // Four unmarked channels are as likely a recorder's tracks as loudspeakers.
        let are_tracks = channels <= 4 && matches!(self, Self::Unknown | Self::Mask(0));
        self.places(channels).map(move |place| match place {
            LFE if channels > 1 => 0.0,
            _ if place & SURROUND != 0 && !are_tracks => 1.41,
            _ => 1.0,
        })
    }

    /// The speakers of some of the channels, by index. No mask describes another order.
    #[doc(hidden)]
    #[must_use]
    pub fn of_some(self, channels: usize, chosen: &[usize]) -> Self {
        let all: Vec<u32> = self.places(channels).collect();
        let places = || chosen.iter().map(|&index| all[index]);
        if places().is_sorted_by(|a, b| a < b) && places().all(|place| place != 0) {
            Self::Mask(places().sum())
        } else {
            Self::Unknown
        }
    }
}
