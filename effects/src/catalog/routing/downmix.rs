//! Any channel layout as stereo, after ITU-R BS.775.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use baton_engine::{Format, Speakers};

use crate::spec::{Problem, Setup};

/// A channel's part in the left and in the right.
type Shares = [f64; 2];

const FRONT_LEFT: Shares = [1.0, 0.0];
const FRONT_RIGHT: Shares = [0.0, 1.0];
const FRONT_CENTRE: Shares = [FRAC_1_SQRT_2; 2];
const LEFT: Shares = [FRAC_1_SQRT_2, 0.0];
const RIGHT: Shares = [0.0, FRAC_1_SQRT_2];
const CENTRE: Shares = [0.5; 2];
const UNHEARD: Shares = [0.0; 2];

/// For each bit of a channel mask.
#[rustfmt::skip]
const SHARES: [Shares; 18] = [
    FRONT_LEFT, FRONT_RIGHT, FRONT_CENTRE, UNHEARD, // with the LFE
    LEFT, RIGHT,                                    // behind
    FRONT_LEFT, FRONT_RIGHT,                        // either side of the centre
    CENTRE,                                         // behind
    LEFT, RIGHT,                                    // at the sides
    CENTRE,                                         // overhead
    LEFT, CENTRE, RIGHT,                            // high in front
    LEFT, CENTRE, RIGHT,                            // high behind
];

/// W, X and Y as two cardioids that face left and right. W is stored 3 dB down.
const B_FORMAT: [Shares; 3] = [[SQRT_2; 2], UNHEARD, [1.0, -1.0]];

/// The [`factors`] for a stage's input, which is given the usual layout if its own falls short.
pub(super) fn downmix(setup: &mut Setup<'_>) -> Result<Vec<f64>, Problem> {
    let Format {
        channels, speakers, ..
    } = setup.format();
    Ok(match factors(speakers, channels) {
        Some(factors) => factors,
        None => {
            let usual = factors(Speakers::Unknown, channels).ok_or_else(|| {
                let message = format!(
                    "`matrix stereo` takes at most 8 channels unless a layout places each, and the audio here has {channels}; say what goes where with `from` or `gains`"
                );
                Problem::with_param("preset", message)
            })?;
            let message = format!(
                "the channel layout does not place all {channels} channels, so the usual one is assumed"
            );
            setup.warn("preset", message);
            usual
        }
    })
}

/// A factor for each channel in the left, and then in the right. Neither side can clip.
pub(crate) fn factors(speakers: Speakers, channels: usize) -> Option<Vec<f64>> {
    let shares = shares(speakers, channels)?;
    let row = |side: usize| shares.iter().map(move |shares| shares[side]);
    let sum = |side| row(side).map(f64::abs).sum::<f64>();
    let most = sum(0).max(sum(1));
    Some(row(0).chain(row(1)).map(|gain| gain / most).collect())
}

/// `None` if some channel has no place.
fn shares(speakers: Speakers, channels: usize) -> Option<Vec<Shares>> {
    if speakers == Speakers::BFormat {
        let all = B_FORMAT.into_iter().chain(std::iter::repeat(UNHEARD));
        return (channels >= B_FORMAT.len()).then(|| all.take(channels).collect());
    }
    let share = |place: u32| SHARES.get(place.trailing_zeros() as usize).copied();
    speakers.places(channels).map(share).collect()
}
