//! Which of a device's channels is which loudspeaker.

/// The short names that ALSA and PipeWire use, for each bit of a WAVE channel mask.
const NAMES: [&str; 18] = [
    "FL", "FR", "FC", "LFE", "RL", "RR", "FLC", "FRC", "RC", "SL", "SR", "TC", "TFL", "TFC", "TFR",
    "TRL", "TRC", "TRR",
];

/// What a device's channel is for: a name from a channel mask, if it has one.
pub(super) type Speaker = Option<&'static str>;

pub(super) fn named(name: &str) -> Speaker {
    NAMES.into_iter().find(|&known| known == name)
}

/// The speakers of a mask, in the order of its channels.
pub(super) fn of_mask(mask: u32) -> Vec<&'static str> {
    let names = NAMES.into_iter().enumerate();
    Vec::from_iter(names.filter_map(|(bit, name)| (mask >> bit & 1 == 1).then_some(name)))
}

/// The channel of `layout` for each of `wanted`, if it has them all.
pub(super) fn find(wanted: &[&str], layout: &[Speaker]) -> Option<Vec<usize>> {
    let position = |name| layout.iter().position(|&speaker| speaker == Some(name));
    // One pair of surrounds goes by either name: 5.1 is written both ways.
    let stand_in = |name| match name {
        "RL" => Some("SL"),
        "RR" => Some("SR"),
        "SL" => Some("RL"),
        "SR" => Some("RR"),
        _ => None,
    };
    let channel = |&name| {
        position(name).or_else(|| position(stand_in(name).filter(|other| !wanted.contains(other))?))
    };
    wanted.iter().map(channel).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn channels(mask: u32, layout: &str) -> Option<Vec<usize>> {
        find(
            &of_mask(mask),
            &Vec::from_iter(layout.split(' ').map(named)),
        )
    }

    #[test]
    fn each_channel_of_a_mask_finds_its_speaker() {
        let (six, eight) = ("FL FR RL RR FC LFE", "FL FR RL RR FC LFE SL SR");
        assert_eq!(channels(0x3f, six).unwrap(), [0, 1, 4, 5, 2, 3]);
        assert_eq!(channels(0x60f, six).unwrap(), [0, 1, 4, 5, 2, 3]);
        assert_eq!(channels(0x60f, eight).unwrap(), [0, 1, 4, 5, 6, 7]);
        assert_eq!(channels(0x63f, eight).unwrap(), [0, 1, 4, 5, 2, 3, 6, 7]);
    }

    #[test]
    fn two_channels_never_share_a_speaker() {
        assert_eq!(channels(0x63f, "FL FR RL RR FC LFE AUX0 AUX1"), None);
        assert_eq!(channels(0x7, "FL FR RL RR"), None);
    }
}
