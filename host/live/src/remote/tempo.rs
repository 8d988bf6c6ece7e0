//! A tempo from taps.

use std::time::{Duration, Instant};

/// A tap any sooner is a bounce, or the same one by another route. One any later starts afresh.
const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(3);
/// The beats that are averaged.
const BEATS: usize = 4;

#[derive(Default)]
pub(crate) struct Taps(Vec<Instant>);

impl Taps {
    /// Beats a minute, from the second tap on.
    pub(crate) fn tap(&mut self, now: Instant) -> Option<f64> {
        match self
            .0
            .last()
            .map(|&last| now.saturating_duration_since(last))
        {
            Some(gap) if gap < SHORTEST => return None,
            Some(gap) if gap > LONGEST => self.0.clear(),
            // A beat that is far from the others is a new tempo.
            Some(gap)
                if self
                    .beat()
                    .is_some_and(|beat| (gap.as_secs_f64() / beat).ln().abs() > 0.3) =>
            {
                self.0.drain(..self.0.len() - 1);
            }
            _ => drop(self.0.drain(..self.0.len().saturating_sub(BEATS))),
        }
        self.0.push(now);
        Some((600.0 / self.beat()?).round() / 10.0)
    }

    fn beat(&self) -> Option<f64> {
        let [first, .., last] = self.0[..] else {
            return None;
        };
        Some((last - first).as_secs_f64() / (self.0.len() - 1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_taps_are_averaged_and_a_new_tempo_is_taken_at_once() {
        let (start, mut taps) = (Instant::now(), Taps::default());
        let times = [0, 480, 490, 1000, 1520, 2000, 3000, 9000, 9400];
        let tempos = times.map(|ms| taps.tap(start + Duration::from_millis(ms)).unwrap_or(0.0));
        assert_eq!(
            tempos,
            [0.0, 125.0, 0.0, 120.0, 118.4, 120.0, 60.0, 0.0, 150.0]
        );
    }
}
