//! Moves sound between channels.

pub(crate) mod crossfeed;
pub(crate) mod gain;
pub(crate) mod matrix;
pub(crate) mod pan;
pub(crate) mod polarity;
pub(crate) mod width;

use baton_engine::Block;

use crate::plan::{Problem, Setup};

/// The first two channels, which are left and right in every common layout.
fn front_pair(block: &mut Block) -> Option<(&mut [f32], &mut [f32])> {
    let mut channels = block.channels_mut();
    channels.next().zip(channels.next())
}

/// The indices of the channels that a list counts from 1.
pub(crate) fn listed_channels(
    setup: &Setup<'_>,
    param: &'static str,
) -> Result<Vec<usize>, Problem> {
    let count = setup.format.channels;
    let index = |&number: &f64| {
        if number as usize <= count {
            return Ok(number as usize - 1);
        }
        let message = format!("there is no channel {number}: the audio here has {count}");
        Err(Problem::with_param(param, message))
    };
    setup.list(param).iter().map(index).collect()
}
