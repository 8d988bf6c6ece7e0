//! Conversion between rates that have no short common period.
//!
//! A sharp filter runs by overlap-save, and its inverse transform has whatever length oversamples
//! the lower rate a little. An [`Interpolator`] goes the rest of the way.

use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::interpolator::Interpolator;
use crate::dsp::fir::windowed_sinc;

/// The filter's length at the lower rate. With `BETA` it is flat to `EDGE` of Nyquist, and 185 dB
/// down from Nyquist on.
const TAPS: f64 = 704.0;
const BETA: f64 = 19.5;
const EDGE: f64 = 0.964;
/// Blocks overlap by this much at the lower rate: the filter, as undoing the droop lengthens it.
const LEAST_OVERLAP: usize = 768;
/// A block is this many overlaps long.
const PARTS: usize = 4;
/// The least that keeps the interpolator's images 180 dB down.
const OVERSAMPLING: f64 = 1.5;

pub(super) struct AnyRatio {
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
    /// The gain of each bin below the lower Nyquist frequency.
    gains: Vec<f64>,
    /// The end of each channel's last input.
    overlaps: Vec<Vec<f64>>,
    /// Each has room for either transform.
    block: Vec<f64>,
    spectrum: Vec<Complex<f64>>,
    scratch: Vec<Complex<f64>>,
    interpolator: Interpolator,
    delay: usize,
}

impl AnyRatio {
    /// The frames that it takes at once.
    pub(super) fn step(from: u32, to: u32) -> usize {
        (PARTS - 1) * overlap(from, to)
    }

    pub(super) fn new(from: u32, to: u32, channels: usize) -> Self {
        let (overlap, share) = (overlap(from, to), f64::from(from.min(to)) / f64::from(from));
        // The overlap after the inverse transform. Such multiples have only small factors.
        let middle = ((OVERSAMPLING * share * overlap as f64) as usize).next_multiple_of(256);
        let mut planner = RealFftPlanner::new();
        let forward = planner.plan_fft_forward(PARTS * overlap);
        let inverse = planner.plan_fft_inverse(PARTS * middle);

        let (stride, unit) = (
            middle as i64 * i64::from(from),
            overlap as i64 * i64::from(to),
        );
        let lag = middle as i64 / 2 * unit;
        let nyquist = share * forward.len() as f64 / 2.0;
        let top = nyquist / inverse.len() as f64;
        let interpolator = Interpolator::new(top, [lag % stride, stride, unit], channels);

        let bins = lowpass(&*forward, share)
            .into_iter()
            .take(nyquist.ceil() as usize);
        let droop = |bin: usize| interpolator.gain(bin as f64 / inverse.len() as f64);
        let gains = bins.enumerate().map(|(bin, gain)| gain.re / droop(bin));
        let longest = forward.len().max(inverse.len());
        let scratch = forward.get_scratch_len().max(inverse.get_scratch_len());
        Self {
            gains: gains.collect(),
            overlaps: vec![vec![0.0; overlap]; channels],
            block: vec![0.0; longest],
            spectrum: vec![Complex::ZERO; longest / 2 + 1],
            scratch: vec![Complex::ZERO; scratch],
            forward,
            inverse,
            interpolator,
            delay: (lag / stride) as usize,
        }
    }

    /// By how many of its own frames the output lags.
    pub(super) fn delay(&self) -> usize {
        self.delay
    }

    /// Takes a [step](Self::step), and replaces `output` with what that settles.
    pub(super) fn convert(&mut self, input: &[Vec<f64>], output: &mut [Vec<f64>]) {
        const SIZED: &str = "the buffers fit the transforms";
        for (channel, (input, overlap)) in input.iter().zip(&mut self.overlaps).enumerate() {
            let block = &mut self.block[..self.forward.len()];
            let (old, new) = block.split_at_mut(overlap.len());
            old.copy_from_slice(overlap);
            new.copy_from_slice(input);
            overlap.copy_from_slice(&input[input.len() - old.len()..]);
            let spectrum = &mut self.spectrum[..self.forward.complex_len()];
            (self
                .forward
                .process_with_scratch(block, spectrum, &mut self.scratch))
            .expect(SIZED);

            let spectrum = &mut self.spectrum[..self.inverse.complex_len()];
            let (kept, rest) = spectrum.split_at_mut(self.gains.len());
            kept.iter_mut()
                .zip(&self.gains)
                .for_each(|(bin, gain)| *bin *= gain);
            rest.fill(Complex::ZERO);
            // An overflow can leave NaN here, which the transform would refuse.
            kept[0].im = 0.0;
            let block = &mut self.block[..self.inverse.len()];
            (self
                .inverse
                .process_with_scratch(spectrum, block, &mut self.scratch))
            .expect(SIZED);

            let wrapped = block.len() / PARTS / 2;
            self.interpolator
                .push(channel, &block[wrapped..block.len() - wrapped]);
        }
        self.interpolator.pull(output);
    }
}

/// In frames of input.
fn overlap(from: u32, to: u32) -> usize {
    (LEAST_OVERLAP * from as usize)
        .div_ceil(from.min(to) as usize)
        .next_power_of_two()
}

/// The spectrum of a filter with no delay that keeps `share` of the band, scaled for a round trip.
fn lowpass(transform: &dyn RealToComplex<f64>, share: f64) -> Vec<Complex<f64>> {
    let (length, cutoff) = (transform.len(), (1.0 + EDGE) / 2.0);
    let tap = |index: usize| {
        let x = index.min(length - index) as f64 * share * cutoff;
        share * cutoff * windowed_sinc(x, cutoff * TAPS / 2.0, BETA) / length as f64
    };
    let mut taps: Vec<f64> = (0..length).map(tap).collect();
    let mut spectrum = transform.make_output_vec();
    (transform.process(&mut taps, &mut spectrum)).expect("the buffers fit the transform");
    spectrum
}
