//! Where in the input each grain is taken.
//!
//! The two grains that hold an onset are taken as far apart as they are played, so they agree on
//! it, and no other grain holds it. Those before and after make up the time.

use std::collections::VecDeque;

/// More onsets than fit between a grain and the newest input.
const MOST_ONSETS: usize = 64;
/// An onset this many hops ahead of a grain would already leak into it through the filter.
const APPROACH: f64 = 3.75;
/// Time is made up by going faster or slower by this share of the tempo.
const CATCH_UP: f64 = 0.5;

#[derive(Clone, Copy, Default)]
pub(super) struct Grain {
    /// The input frame at its middle.
    pub(super) centre: i64,
    /// The onset that it holds or is about to.
    pub(super) onset: Option<i64>,
}

pub(super) struct Timeline {
    hop: f64,
    passed: Option<i64>,
    coming: VecDeque<i64>,
}

impl Timeline {
    pub(super) fn new(hop: usize) -> Self {
        Self {
            hop: hop as f64,
            passed: None,
            coming: VecDeque::with_capacity(MOST_ONSETS),
        }
    }

    pub(super) fn add(&mut self, onset: i64) {
        if self.coming.len() < MOST_ONSETS {
            self.coming.push_back(onset);
        }
    }

    /// The grain for when input frame `due` should be heard. It strays from that by at most
    /// |1 − `tempo`| hops.
    pub(super) fn grain(&mut self, due: f64, tempo: f64) -> Grain {
        while self.coming.front().is_some_and(|&it| it as f64 <= due) {
            self.passed = self.coming.pop_front();
        }
        let (hop, next) = (self.hop, self.coming.front().copied());
        // In frames of output.
        let since = self.passed.map_or(f64::MAX, |it| (due - it as f64) / tempo);
        let until = next.map_or(f64::MAX, |it| (it as f64 - due) / tempo);
        let (centre, onset) = match (self.passed, next) {
            (Some(onset), _) if since < hop.min(until) => (onset as f64 + since, Some(onset)),
            (_, Some(onset)) if until < hop => (onset as f64 - until, Some(onset)),
            _ => {
                let stray = |distance: f64| {
                    let left = (1.0 - tempo).abs() * hop - (distance - hop) * tempo * CATCH_UP;
                    left.max(0.0).copysign(1.0 - tempo)
                };
                let centre = (due + stray(since) - stray(until))
                    .max(self.passed.map_or(f64::MIN, |it| it as f64 + hop))
                    .min(next.map_or(f64::MAX, |it| it as f64 - hop));
                let is_near = |&onset: &i64| onset as f64 - centre < APPROACH * hop;
                (centre, next.filter(is_near))
            }
        };
        // Plain tempos put grains half way between frames, where an onset's two could round apart.
        let centre = (centre + 0.499).floor() as i64;
        Grain { centre, onset }
    }

    /// The start of a stream is an onset.
    pub(super) fn reset(&mut self) {
        self.passed = None;
        self.coming.clear();
        self.add(0);
    }
}
