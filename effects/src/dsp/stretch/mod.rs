//! A change of speed at the same pitch: `--tempo`, and the first half of `pitch quality=high`.
//!
//! The output is a row of short *grains*, one every hop and each two hops long, taken from wherever
//! the input is due. Before it is added, a grain is filtered so that each of its partials carries on
//! the phase that the last grain left. The filter turns all the bins of a spectral peak, in all
//! channels, by one angle.
//!
//! | file | decides |
//! |---|---|
//! | `onsets` | where the hits are |
//! | `timeline` | where each grain is taken, so that a hit is played once and at its own speed |
//! | `resolution` | the peaks and their angles, as one length of window sees them |
//! | `vocoder` | which length suits each band; it then makes the grain |
//!
//! Every span is counted in hops. Nothing fuses a multiplication, so every SIMD level decides alike.

mod onsets;
mod resolution;
pub(crate) mod stretcher;
mod timeline;
pub(crate) mod vocoder;
