//! Ranges with round numbers at their ticks.

use super::Response;

/// How far under the highest level a plot reaches, in dB.
const DEPTH_DB: f64 = 72.0;

/// A linear range.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) step: f64,
}

impl Axis {
    /// Exactly this range, with at most about `ticks` ticks.
    pub(super) fn exact(low: f64, high: f64, ticks: f64) -> Self {
        let least = (high - low) / ticks;
        let decade = 10_f64.powf(least.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].map(|factor| factor * decade).into_iter();
        let step = steps.find(|&step| step >= least).unwrap_or(10.0 * decade);
        Self { low, high, step }
    }

    /// A range from tick to tick that holds this one.
    pub(super) fn around(low: f64, high: f64, ticks: f64) -> Self {
        let step = Self::exact(low, high, ticks).step;
        Self {
            low: (low / step).floor() * step,
            high: (high / step).ceil() * step,
            step,
        }
    }

    /// A range for these levels in dB that neither magnifies ripple nor follows a notch down.
    pub(super) fn of_levels(levels: impl Iterator<Item = f64>, ticks: f64) -> Self {
        let (low, high) = bounds(levels);
        let low = low.max(high - DEPTH_DB);
        let margin = ((6.0 - (high - low)) / 2.0).max(0.2);
        Self::around(low - margin, high + margin, ticks)
    }

    /// Where a value lies, from 0 at `low` to 1 at `high`.
    pub(super) fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Each tick's value and label.
    pub(super) fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let first = (self.low / self.step - 1e-9).ceil() as i64;
        let last = (self.high / self.step + 1e-9).floor() as i64;
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        (first..=last).map(move |index| {
            let value = index as f64 * self.step;
            let label = match self.step {
                1e-5..1e5 => format!("{value:.decimals$}"),
                _ => format!("{value:.1e}"),
            };
            (value, label)
        })
    }
}

/// The least and the greatest of some values.
pub(super) fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value| (low.min(value), high.max(value));
    values.fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

impl Response {
    /// Where a frequency lies on a logarithmic axis, from 0 to 1.
    pub(super) fn share(&self, freq: f64) -> f64 {
        let (lowest, highest) = (self.freqs[0], self.freqs[self.freqs.len() - 1]);
        (freq / lowest).ln() / (highest / lowest).ln()
    }

    /// The ticks of that axis at these multiples of each power of ten: their shares and labels.
    pub(super) fn ticks(&self, multiples: &[u32]) -> Vec<(f64, String)> {
        let freqs = (1..6).flat_map(|power| multiples.iter().map(move |n| n * 10_u32.pow(power)));
        let label = |freq| match freq {
            ..1000 => format!("{freq}"),
            _ => format!("{}k", freq / 1000),
        };
        let ticks = freqs.map(|freq| (self.share(f64::from(freq)), label(freq)));
        ticks.filter(|&(share, _)| share <= 1.0).collect()
    }
}
