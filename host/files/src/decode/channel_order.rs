//! Formats store channels in orders of their own. baton's is that of the bits in a WAV mask.

use super::big_endian;
use crate::SampleFormat;
use crate::metadata::Speakers;

/// The speakers of a WAV mask, from its lowest bit.
const NAMES: [&str; 18] = [
    "L", "R", "C", "LFE", "BL", "BR", "Lc", "Rc", "BC", "SL", "SR", "TC", "TFL", "TFC", "TFR",
    "TBL", "TBC", "TBR",
];

/// Core Audio's layouts, by the high half of their tag. As in ffmpeg, a lone pair of surrounds is
/// at the sides. Those with a speaker that WAV cannot name are left out.
const CORE_AUDIO: &[(u64, &str)] = &[
    (108, "L R BL BR"),
    (109, "L R BL BR C"),
    (110, "L R BL BR C BC"),
    (111, "L R BL BR C BC SL SR"),
    (112, "L R BL BR TFL TFR TBL TBR"),
    (113, "L R C"),
    (114, "C L R"),
    (115, "L R C BC"),
    (116, "C L R BC"),
    (117, "L R C SL SR"),
    (118, "L R SL SR C"),
    (119, "L C R SL SR"),
    (120, "C L R SL SR"),
    (121, "L R C LFE SL SR"),
    (122, "L R SL SR C LFE"),
    (123, "L C R SL SR LFE"),
    (124, "C L R SL SR LFE"),
    (125, "L R C LFE SL SR BC"),
    (126, "L R C LFE SL SR Lc Rc"),
    (127, "C Lc Rc L R SL SR LFE"),
    (128, "L R C LFE SL SR BL BR"),
    (129, "L R SL SR C LFE Lc Rc"),
    (131, "L R BC"),
    (132, "L R SL SR"),
    (133, "L R LFE"),
    (134, "L R LFE BC"),
    (135, "L R LFE SL SR"),
    (136, "L R C LFE"),
    (137, "L R C LFE BC"),
    (138, "L R SL SR LFE"),
    (139, "L R SL SR C BC"),
    (140, "L R SL SR C BL BR"),
    (141, "C L R SL SR BC"),
    (142, "C L R SL SR BC LFE"),
    (143, "C L R SL SR BL BR"),
    (144, "C L R SL SR BL BR BC"),
    (148, "L R SL SR C Lc Rc"),
    (149, "C LFE"),
    (150, "L C R"),
    (151, "L C R BC"),
    (152, "L C R LFE"),
    (153, "L R BC LFE"),
    (154, "L C R BC LFE"),
    (155, "L C R SL SR BC"),
    (156, "L C R SL SR BL BR"),
    (157, "L C R SL SR LFE BC"),
    (160, "L C R SL SR LFE BL BR"),
    (161, "L C R SL SR LFE Lc Rc"),
    (168, "C L R LFE"),
    (169, "C L R BC LFE"),
    (183, "C L R SL SR BL BR LFE"),
    (184, "C L R SL SR LFE TFL TFR"),
];
// Tags that name no layout of speakers themselves.
const BY_LABELS: u64 = 0;
const BY_MASK: u64 = 1;
const B_FORMAT: u64 = 107;

/// Which speaker each stored channel is for.
#[derive(Clone)]
pub(super) struct ChannelOrder {
    pub(super) speakers: Speakers,
    /// For each channel in the mask's order, the stored one. Empty if the orders agree.
    sources: Vec<usize>,
}

impl ChannelOrder {
    /// For channels that are stored as they should come out.
    pub(super) fn unchanged(speakers: Speakers) -> Self {
        Self {
            speakers,
            sources: Vec::new(),
        }
    }

    /// From each channel's bit in a mask. No two may share one.
    fn of_bits(bits: &[usize]) -> Option<Self> {
        let mask = bits.iter().fold(0u32, |mask, bit| mask | 1 << bit);
        let mut sources: Vec<_> = (0..bits.len()).collect();
        sources.sort_by_key(|&channel| bits[channel]);
        if bits.is_sorted() {
            sources.clear();
        }
        (mask.count_ones() as usize == bits.len()).then_some(Self {
            speakers: Speakers::Mask(mask),
            sources,
        })
    }

    /// The one of `layouts` that has so many channels. Each is [`NAMES`] with spaces between.
    pub(super) fn among(layouts: &[&str], channels: usize) -> Option<Self> {
        let layout = layouts
            .iter()
            .find(|layout| layout.split(' ').count() == channels)?;
        let bit = |name| NAMES.iter().position(|&known| known == name);
        Self::of_bits(&layout.split(' ').map(bit).collect::<Option<Vec<_>>>()?)
    }

    /// From an `AudioChannelLayout`, as in AIFF's `CHAN`, if it is one for so many channels.
    pub(super) fn of_core_audio(layout: &[u8], channels: usize) -> Option<Self> {
        match big_endian(layout, 0, 2)? {
            BY_LABELS if big_endian(layout, 8, 4)? == channels as u64 => {
                let labels = (0..channels).map(|channel| big_endian(layout, 12 + 20 * channel, 4));
                Self::of_labels(&labels.collect::<Option<Vec<_>>>()?)
            }
            BY_MASK => {
                let mask = big_endian(layout, 4, 4)? as u32;
                let fits = mask.count_ones() as usize == channels && mask >> NAMES.len() == 0;
                fits.then(|| Self::unchanged(Speakers::Mask(mask)))
            }
            B_FORMAT if channels == 4 => Some(Self::unchanged(Speakers::BFormat)),
            tag => Self::among(
                &[CORE_AUDIO.iter().find(|known| known.0 == tag)?.1],
                channels,
            ),
        }
    }

    /// The same for PCM, where ffmpeg tags 7.1 without reordering it.
    pub(super) fn of_tagged(layout: &[u8], channels: usize, is_by_ffmpeg: bool) -> Option<Self> {
        let order = Self::of_core_audio(layout, channels)?;
        let is_mistagged = is_by_ffmpeg && matches!(big_endian(layout, 0, 2), Some(126 | 128));
        Some(if is_mistagged {
            Self::unchanged(order.speakers)
        } else {
            order
        })
    }

    /// Labels 1 to 18 follow the mask. Beside the rear surrounds, 33 and 34, the plain ones move to
    /// the sides.
    fn of_labels(labels: &[u64]) -> Option<Self> {
        let has_rear = labels.contains(&33);
        let bits = labels.iter().map(|&label| match label as usize {
            label @ (5 | 6) if has_rear => Some(label + 4),
            label @ 1..=18 => Some(label - 1),
            label @ (33 | 34) => Some(label - 29),
            _ => None,
        });
        Self::of_bits(&bits.collect::<Option<Vec<_>>>()?)
    }

    /// Puts the samples of each frame in the mask's order.
    pub(super) fn sort(&self, pcm: &mut [u8], format: SampleFormat) {
        match format {
            _ if self.sources.is_empty() => {}
            SampleFormat::U8 => self.sort_samples::<1>(pcm),
            SampleFormat::S16 => self.sort_samples::<2>(pcm),
            SampleFormat::S24 => self.sort_samples::<3>(pcm),
            SampleFormat::S32 | SampleFormat::F32 => self.sort_samples::<4>(pcm),
            SampleFormat::F64 => self.sort_samples::<8>(pcm),
        }
    }

    fn sort_samples<const N: usize>(&self, pcm: &mut [u8]) {
        let mut stored = vec![[0; N]; self.sources.len()];
        for frame in pcm.as_chunks_mut::<N>().0.chunks_exact_mut(stored.len()) {
            stored.copy_from_slice(frame);
            for (sample, &source) in frame.iter_mut().zip(&self.sources) {
                *sample = stored[source];
            }
        }
    }
}
