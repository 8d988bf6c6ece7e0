//! The K-weighted power of each tenth of a second.

use std::array::from_fn;
use std::f64::consts::PI;

/// The filters' states are cleared of what has died away this often, before it is denormal.
const RUN: usize = 512;

/// For two channels, which run side by side: the last two samples of the input, after the shelf
/// and after the high-pass.
type State = [[[f64; 2]; 2]; 3];

#[derive(Debug)]
pub(super) struct Weighting {
    /// The shelf's numerator, and the denominators of the shelf and the high-pass.
    zeros: [f64; 3],
    poles: [[f64; 2]; 2],
    weights: Vec<f64>,
    states: Vec<State>,
    /// Each pair's energy in this tenth, summed in an order that does not depend on the pieces.
    energies: Vec<[f64; 2]>,
    tenth: usize,
    filled: usize,
    pub(super) powers: Vec<f64>,
}

impl Weighting {
    /// The standard gives coefficients for 48 kHz. These analogue filters give them back.
    pub(super) fn new(rate: u32, mut weights: Vec<f64>) -> Self {
        let bilinear = |hertz: f64, [high, middle]: [f64; 2]| {
            let k = (PI * hertz / f64::from(rate)).tan();
            [
                high + middle * k + k * k,
                2.0 * (k * k - high),
                high - middle * k + k * k,
            ]
        };
        let (corner, q) = (1_681.974_450_955_533, 0.707_175_236_955_419_6);
        let lift = 10f64.powf(3.999_843_853_973_347 / 20.0);
        let shelf = bilinear(corner, [1.0, 1.0 / q]);
        let zeros = bilinear(corner, [lift, lift.powf(0.499_666_774_154_541_6) / q]);
        let high_pass = bilinear(38.135_470_876_024_44, [1.0, 1.0 / 0.500_327_037_323_877_3]);
        let pairs = weights.len().div_ceil(2);
        weights.resize(2 * pairs, 0.0);
        Self {
            zeros: zeros.map(|term| term / shelf[0]),
            poles: [shelf, high_pass].map(|terms| [terms[1] / terms[0], terms[2] / terms[0]]),
            weights,
            states: vec![State::default(); pairs],
            energies: vec![[0.0; 2]; pairs],
            tenth: (rate as usize + 5) / 10,
            filled: 0,
            powers: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, planes: &[&[f32]]) {
        let mut at = 0;
        while at < planes[0].len() {
            let frames = (planes[0].len() - at)
                .min(self.tenth - self.filled)
                .min(RUN);
            for (pair, planes) in planes.chunks(2).enumerate() {
                self.filter(
                    pair,
                    [0, planes.len() - 1].map(|side| &planes[side][at..at + frames]),
                );
            }
            at += frames;
            self.filled += frames;
            if self.filled == self.tenth {
                let energies = self
                    .energies
                    .as_flattened_mut()
                    .iter_mut()
                    .map(std::mem::take);
                let energy: f64 = energies
                    .zip(&self.weights)
                    .map(|(e, weight)| e * weight)
                    .sum();
                self.powers.push(energy / self.tenth as f64);
                self.filled = 0;
            }
        }
    }

    fn filter(&mut self, pair: usize, [left, right]: [&[f32]; 2]) {
        let ([b0, b1, b2], [[a1, a2], [c1, c2]]) = (self.zeros, self.poles);
        let [[mut x1, mut x2], [mut y1, mut y2], [mut z1, mut z2]] = self.states[pair];
        let mut energy = self.energies[pair];
        for (&left, &right) in left.iter().zip(right) {
            let x = [f64::from(left), f64::from(right)];
            // The newest output comes last, so that the next frame waits for the least.
            let y: [f64; 2] =
                from_fn(|n| b0 * x[n] + b1 * x1[n] + b2 * x2[n] - a2 * y2[n] - a1 * y1[n]);
            let z: [f64; 2] =
                from_fn(|n| (y[n] - y1[n]) - (y1[n] - y2[n]) - c2 * z2[n] - c1 * z1[n]);
            energy = from_fn(|n| energy[n] + z[n] * z[n]);
            (x2, x1, y2, y1, z2, z1) = (x1, x, y1, y, z1, z);
        }
        self.energies[pair] = energy;
        self.states[pair] = [[x1, x2], [y1, y2], [z1, z2]];
        let state = self.states[pair].as_flattened_mut().as_flattened_mut();
        state
            .iter_mut()
            .filter(|level| level.abs() < 1e-30)
            .for_each(|level| *level = 0.0);
    }
}
