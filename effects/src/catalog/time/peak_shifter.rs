//! Moves each peak of a spectrum, with the bins around it, to a multiple of its frequency.

use std::f64::consts::TAU;

use realfft::num_complex::{Complex32, Complex64};

use crate::spec::{Problem, Setup};

/// Empty bins at each end of a spectrum, for the interpolator to read.
const MARGIN: usize = 2;

/// The bins that move with one peak.
#[derive(Clone, Copy, Default)]
struct Region {
    end: u32,
    /// The shift in bins, rounded down, and the taps that add its fraction.
    bins: i32,
    taps: [f32; 4],
    rotation: Complex32,
    /// The rotation, in cycles.
    turn: f32,
}

pub(super) struct PeakShifter {
    pub(super) semitones: f64,
    bins: usize,
    /// Cycles that the first bin turns from one frame to the next.
    cycles_per_hop: f64,
    /// A peak stands above this many bins each way: more than the width of a side lobe.
    radius: usize,
    /// Each channel's spectrum between its margins, for this frame and the last.
    spectra: Box<[Complex32]>,
    previous: Box<[Complex32]>,
    /// Summed over the channels.
    power: Box<[f32]>,
    /// The cycles by which each bin's region was last rotated.
    turns: Box<[f32]>,
    regions: Box<[Region]>,
    region_count: usize,
}

/// Zeroed complex numbers, counted against the rack's memory.
pub(super) fn complex_buffer(
    setup: &mut Setup<'_>,
    length: usize,
) -> Result<Box<[Complex32]>, Problem> {
    setup.reserve(length * size_of::<Complex32>())?;
    Ok(vec![Complex32::ZERO; length].into())
}

impl PeakShifter {
    /// For transforms of `size` frames, of which `window` are not padding, `hop` frames apart.
    pub(super) fn new(
        setup: &mut Setup<'_>,
        size: usize,
        window: usize,
        hop: usize,
    ) -> Result<Self, Problem> {
        let bins = size / 2 + 1;
        let all = setup.format().channels * (bins + 2 * MARGIN);
        let most_regions = bins / 2 + 1;
        setup.reserve(most_regions * size_of::<Region>())?;
        Ok(Self {
            semitones: 0.0,
            bins,
            cycles_per_hop: hop as f64 / size as f64,
            radius: (1.1 * size as f64 / window as f64).ceil() as usize,
            spectra: complex_buffer(setup, all)?,
            previous: complex_buffer(setup, all)?,
            power: setup.buffer(bins)?,
            turns: setup.buffer(bins)?,
            regions: vec![Region::default(); most_regions].into(),
            region_count: 0,
        })
    }

    fn stride(&self) -> usize {
        self.bins + 2 * MARGIN
    }

    /// Where a channel's next spectrum goes: over the one before last.
    pub(super) fn input(&mut self, channel: usize) -> &mut [Complex32] {
        let start = channel * self.stride() + MARGIN;
        &mut self.previous[start..][..self.bins]
    }

    /// Takes the new spectra, and parts them at the lowest bin between each two peaks.
    #[inline(never)]
    pub(super) fn find_peaks(&mut self) {
        std::mem::swap(&mut self.spectra, &mut self.previous);
        self.power.fill(0.0);
        for spectrum in self.spectra.chunks_exact_mut(self.bins + 2 * MARGIN) {
            // Half of each end bin belongs to the negative frequencies.
            spectrum[MARGIN] *= 0.5;
            spectrum[MARGIN + self.bins - 1] *= 0.5;
            for (power, bin) in self.power.iter_mut().zip(&spectrum[MARGIN..]) {
                *power += bin.norm_sqr();
            }
        }
        let stretch = (self.semitones / 12.0).exp2() - 1.0;
        let (mut count, mut peak) = (0, self.next_peak(0));
        while let Some(bin) = peak {
            peak = self.next_peak(bin + self.radius + 1);
            let end = peak.map_or(self.bins, |next| self.valley(bin + 1, next));
            self.regions[count] = self.region(bin, end, stretch);
            count += 1;
        }
        self.region_count = count;
        let mut start = 0;
        for region in &self.regions[..count] {
            self.turns[start..region.end as usize].fill(region.turn);
            start = region.end as usize;
        }
    }

    fn next_peak(&self, mut bin: usize) -> Option<usize> {
        while bin < self.bins {
            let power = self.power[bin];
            let after = &self.power[bin + 1..self.bins.min(bin + 1 + self.radius)];
            if let Some(offset) = after.iter().position(|&other| other > power) {
                bin += offset + 1;
                continue;
            }
            let before = &self.power[bin.saturating_sub(self.radius)..bin];
            if before.iter().all(|&other| other < power) {
                return Some(bin);
            }
            bin += self.radius + 1;
        }
        None
    }

    fn valley(&self, start: usize, end: usize) -> usize {
        (start..end)
            .min_by_key(|&bin| self.power[bin].to_bits())
            .unwrap_or(start)
    }

    /// A peak's true frequency, in bins, from how far it has turned since the last frame.
    fn frequency(&self, bin: usize) -> f64 {
        let wide = |value: Complex32| Complex64::new(value.re.into(), value.im.into());
        let (mut turned, mut at) = (Complex64::ZERO, MARGIN + bin);
        while at < self.spectra.len() {
            turned += wide(self.spectra[at]) * wide(self.previous[at]).conj();
            at += self.stride();
        }
        if turned == Complex64::ZERO {
            return bin as f64;
        }
        let excess = turned.arg() / TAU - bin as f64 * self.cycles_per_hop;
        bin as f64 + (excess - nearest_whole(excess)) / self.cycles_per_hop
    }

    fn region(&self, peak: usize, end: usize, stretch: f64) -> Region {
        let shift = stretch * self.frequency(peak);
        let turn = f64::from(self.turns[peak]) + shift * self.cycles_per_hop;
        // With no shift the phases come home, so that the sound is the input's again.
        let turn = (turn - nearest_whole(turn)) as f32 * if stretch == 0.0 { 0.9 } else { 1.0 };
        let bins = nearest_whole(shift - 0.5);
        let x = (1.0 - (shift - bins)) as f32;
        Region {
            end: end as u32,
            bins: bins as i32,
            taps: [
                -x * (x - 1.0) * (x - 2.0) / 6.0,
                (x + 1.0) * (x - 1.0) * (x - 2.0) / 2.0,
                -(x + 1.0) * x * (x - 2.0) / 2.0,
                (x + 1.0) * x * (x - 1.0) / 6.0,
            ],
            rotation: Complex32::cis(std::f32::consts::TAU * turn),
            turn,
        }
    }

    /// Writes a channel's shifted spectrum. What would pass the Nyquist frequency is dropped.
    #[inline(never)]
    pub(super) fn shift(&self, channel: usize, output: &mut [Complex32]) {
        let spectrum = &self.spectra[channel * self.stride()..][..self.stride()];
        output.fill(Complex32::ZERO);
        let mut start = 0;
        for region in &self.regions[..self.region_count] {
            let (end, [a, b, c, d]) = (region.end as usize, region.taps);
            let targets = start as isize + region.bins as isize..output.len() as isize;
            for (near, target) in spectrum[start..end + 3].windows(4).zip(targets) {
                let value =
                    (near[0] * a + near[1] * b + near[2] * c + near[3] * d) * region.rotation;
                if target >= 0 {
                    output[target as usize] += value;
                } else if let Some(mirrored) = output.get_mut(target.unsigned_abs()) {
                    *mirrored += value.conj();
                }
            }
            start = end;
        }
        for end in [0, self.bins - 1] {
            output[end] = Complex32::new(2.0 * output[end].re, 0.0);
        }
    }

    pub(super) fn reset(&mut self) {
        self.spectra.fill(Complex32::ZERO);
        self.previous.fill(Complex32::ZERO);
        self.power.fill(0.0);
        self.turns.fill(0.0);
        self.regions.fill(Region::default());
    }
}

/// Rounds by addition, since x86-64's baseline has no instruction for it.
fn nearest_whole(value: f64) -> f64 {
    const NO_FRACTION: f64 = (3u64 << 51) as f64;
    (value + NO_FRACTION) - NO_FRACTION
}
