//! What is known of each line of the hum: a Kalman filter, and a test of whether it is hum at all.
//!
//! A measure spans a few periods of the mains. Hum is the same in each and nothing else is, so
//! their spread says how little the measure is worth. Speech therefore teaches almost nothing.

use realfft::num_complex::{Complex32, Complex64};

use super::mains::Vote;

pub(super) const LINES: usize = 64;
/// The periods in a measure. Five of 50 Hz are six of 60 Hz, so neither leaks into the other.
pub(super) const PERIODS: usize = 5;

/// An amplitude and phase for each line.
pub(super) type Row = [Complex32; LINES];

/// The share of what is known that outlasts a measure.
const MEMORY: f64 = 0.98;
/// How far a line may wander in a measure, as a share of its power.
const WANDER: f64 = 3e-5;
/// The share of the scatter that outlasts a measure.
const SCATTER_MEMORY: f64 = 0.9;
/// A scatter beyond this shows that the hum has changed, and what is known fades faster.
const MOST_SCATTER: f64 = 8.0;
/// One measure, such as a steady vowel's, counts as straying at most this many times the scatter.
const MOST_SURPRISE: f64 = 10.0;
/// A line is hum once its power is this many times its variance, and more in the first measures.
const PROOF: f64 = 4.0;
const EARLY_PROOF: f64 = 80.0;
/// Hum has low lines. A higher one this many times as loud as all of them is a note or a test tone.
const LOW_HZ: f64 = 365.0;
const MOST_OVER_LOW: f64 = 4.0;

/// The frequencies at which hum may lie: whole multiples of a base.
pub(super) struct Series {
    pub(super) base_hz: f64,
    pub(super) numbers: Box<[f64]>,
    pub(super) period_seconds: f64,
    /// How many lines are low.
    low: usize,
}

impl Series {
    pub(super) fn new(mains_hz: Option<f64>) -> Self {
        let is_line = |number: &u32| {
            mains_hz.is_some() || number.is_multiple_of(5) || number.is_multiple_of(6)
        };
        let numbers: Box<[f64]> = (1..).filter(is_line).take(LINES).map(f64::from).collect();
        let base_hz = mains_hz.unwrap_or(10.0);
        Self {
            base_hz,
            period_seconds: (base_hz * numbers[0]).recip(),
            low: numbers.partition_point(|number| number * base_hz < LOW_HZ),
            numbers,
        }
    }
}

#[derive(Clone, Copy)]
struct Line {
    /// The sums of this measure's periods, and of their powers.
    sum: Complex64,
    power: f64,
    amplitude: Complex64,
    /// The inverse of the amplitude's variance, if the measures are as good as they seem.
    certainty: f64,
    /// How many times further they stray than they should.
    scatter: f64,
    steers: bool,
}

impl Line {
    const UNKNOWN: Self = Self {
        sum: Complex64::ZERO,
        power: 0.0,
        amplitude: Complex64::ZERO,
        certainty: 0.0,
        scatter: 0.0,
        steers: false,
    };

    /// The measure, and its variance.
    fn measure(&self) -> (Complex64, f64) {
        let (count, mean) = (PERIODS as f64, self.sum / PERIODS as f64);
        let spread = (self.power / count - mean.norm_sqr()).max(1e-9 * self.power) + 1e-16;
        (mean, spread / (count - 1.0))
    }

    /// Its power over its variance.
    fn evidence(&self) -> f64 {
        self.amplitude.norm_sqr() * self.certainty / self.scatter.max(1.0)
    }
}

/// One channel's lines.
#[derive(Clone)]
pub(super) struct Lines {
    lines: [Line; LINES],
    hum: Row,
    /// The periods heard of this measure, and how many measures the scatter spans.
    periods: usize,
    measures: f64,
}

impl Lines {
    pub(super) const UNKNOWN: Self = Self {
        lines: [Line::UNKNOWN; LINES],
        hum: [Complex32::ZERO; LINES],
        periods: 0,
        measures: 0.0,
    };

    /// What should be subtracted.
    #[inline(always)]
    pub(super) fn hum(&self) -> &Row {
        &self.hum
    }

    pub(super) fn forget(&mut self) {
        self.lines.fill(Line::UNKNOWN);
        self.hum.fill(Complex32::ZERO);
        (self.periods, self.measures) = (0, 0.0);
    }

    /// Takes one period, as the sums of `count` amplitudes.
    pub(super) fn hear(&mut self, sums: &Row, count: usize) {
        for (line, sum) in self.lines.iter_mut().zip(sums) {
            let amplitude = widen(*sum) / count as f64;
            line.sum += amplitude;
            line.power += amplitude.norm_sqr();
        }
        self.periods += 1;
    }

    pub(super) fn vote(&self, series: &Series) -> Vote {
        let mut vote = [0.0; 2];
        for (line, number) in self
            .lines
            .iter()
            .zip(&series.numbers)
            .filter(|(line, _)| line.steers)
        {
            let ((measure, variance), power) = (line.measure(), line.amplitude.norm_sqr());
            let weight = 0.5 * power / (variance + line.certainty.recip() + 1e-4 * power);
            vote[0] += weight * number * (measure * line.amplitude.conj()).arg();
            vote[1] += weight * number * number;
        }
        vote
    }

    /// Turns a line's measure, as the phase that it was taken against is corrected.
    pub(super) fn turn(&mut self, line: usize, by: Complex32) {
        let by = widen(by);
        self.lines[line].sum *= by;
        self.lines[line].power *= by.norm_sqr();
    }

    /// Ends a measure.
    pub(super) fn learn(&mut self, series: &Series) {
        if std::mem::take(&mut self.periods) < PERIODS {
            return self.forget();
        }
        self.measures = SCATTER_MEMORY * self.measures + 1.0;
        let proof = PROOF + EARLY_PROOF / (self.measures * self.measures);
        let mut most_power = 0.0f64;
        for (index, (line, hum)) in self.lines.iter_mut().zip(&mut self.hum).enumerate() {
            let (measure, variance) = line.measure();
            let kept = MEMORY / (line.scatter / MOST_SCATTER).max(1.0);
            let was =
                kept * line.certainty / (1.0 + line.certainty * WANDER * line.amplitude.norm_sqr());
            let (error, certainty) = (measure - line.amplitude, was + variance.recip());
            let surprise = error.norm_sqr() * was / (certainty * variance);
            let surprise = match self.measures > 3.0 {
                true => surprise.min(MOST_SURPRISE * line.scatter.max(1.0)),
                false => surprise,
            };
            line.scatter += (surprise - line.scatter) / self.measures;
            line.amplitude += error / (certainty * variance);
            (line.certainty, line.sum, line.power) = (certainty, Complex64::ZERO, 0.0);

            let (is_low, power) = (index < series.low, line.amplitude.norm_sqr());
            let is_likely = is_low || power <= most_power;
            let share = f64::from(is_likely) * (1.0 - (proof / line.evidence()).powi(2)).max(0.0);
            if is_low {
                most_power = most_power.max((MOST_OVER_LOW * share).powi(2) * power);
            }
            line.steers = is_likely && line.evidence() > PROOF;
            let Complex64 { re, im } = share * line.amplitude;
            *hum = Complex32::new(re as f32, im as f32);
        }
    }
}

fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}
