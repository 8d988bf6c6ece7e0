//! The K-weighted energy of ITU-R BS.1770.

use baton_engine::Speakers;

use crate::dsp::pairs::{Pair, filter_pairs, pair_states};
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::state_variable::{Integrators, integrator_gain, one_pole_speed, split};
use crate::dsp::units::db_to_gain;

/// The analogue filters that give the standard's coefficients at 48 kHz: a Butterworth shelf, and
/// two one-pole high-passes.
const SHELF_HZ: f64 = 1681.97;
const SHELF_DB: f64 = 4.0;
const HIGHPASS_HZ: f64 = 38.135;
/// The standard's −0.691 dB, and the 0.043 dB of its high-pass's passband.
const SCALE: f64 = 0.8614;

#[derive(Clone, Copy, Default)]
struct Filters {
    shelf: Integrators,
    highpasses: [Pair; 2],
    energy: Pair,
}

pub(super) struct Weighting {
    shelf: f64,
    /// What the shelf adds of its middle band and of its high one.
    lifts: [f64; 2],
    highpass: f64,
    pairs: Box<[Filters]>,
    weights: Box<[f64]>,
}

impl Weighting {
    pub(super) fn new(resources: Resources<'_>) -> Result<Self, OutOfMemory> {
        let (format, rate) = (resources.format, f64::from(resources.format.rate));
        // A lone channel is the whole programme, whatever it is marked as.
        let speakers = match format.channels {
            1 => Speakers::Unknown,
            _ => format.speakers,
        };
        let weights = speakers.loudness_weights(format.channels);
        Ok(Self {
            shelf: integrator_gain(SHELF_HZ, rate),
            lifts: [SHELF_DB / 2.0, SHELF_DB].map(|db| db_to_gain(db) - 1.0),
            highpass: one_pole_speed(HIGHPASS_HZ, rate),
            pairs: pair_states(resources, format.channels)?,
            weights: weights.map(|weight| weight * SCALE).collect(),
        })
    }

    /// Listens to more frames of each channel, and leaves them as they are.
    #[inline(never)]
    pub(super) fn add<'a>(&mut self, channels: impl Iterator<Item = &'a mut [f32]>) {
        let (shelf, [middle, high], highpass) = (self.shelf, self.lifts, self.highpass);
        filter_pairs(channels, &mut self.pairs, |filters, _, input| {
            let bands = split(shelf, &mut filters.shelf, input);
            let mut weighted = input + middle * bands.band + high * bands.high;
            for low in &mut filters.highpasses {
                let error = weighted - *low;
                (weighted, *low) = ((1.0 - highpass) * error, *low + 2.0 * highpass * error);
            }
            filters.energy = filters.energy + weighted * weighted;
            input
        });
    }

    /// The energy since it was last taken. For each frame, 1 is 0 LUFS.
    pub(super) fn take(&mut self) -> f64 {
        let energies = self.pairs.iter_mut().flat_map(|filters| {
            let Pair(left, right) = std::mem::take(&mut filters.energy);
            [left, right]
        });
        energies
            .zip(&self.weights)
            .map(|(energy, weight)| energy * weight)
            .sum()
    }

    pub(super) fn reset(&mut self) {
        self.pairs.fill(Filters::default());
    }
}
