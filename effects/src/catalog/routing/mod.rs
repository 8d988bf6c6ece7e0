//! Moves sound between channels.

pub(crate) mod crossfeed;
pub(super) mod downmix;
pub(crate) mod gain;
pub(crate) mod matrix;
pub mod named;
pub(crate) mod pan;
pub(crate) mod polarity;
pub(crate) mod width;

use baton_engine::Block;

/// The first two channels, which are left and right in every common layout.
fn front_pair(block: &mut Block) -> Option<(&mut [f32], &mut [f32])> {
    let mut channels = block.channels_mut();
    channels.next().zip(channels.next())
}
