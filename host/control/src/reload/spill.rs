//! Which of the stages that an edit takes out are left to ring.
//!
//! They lose their input as their successors gain it, so nothing is heard twice. That suits an echo
//! or a room. It does not suit a cabinet or an alignment delay, which *are* the sound: those wait
//! for their successors to warm up, and crossfade.

use std::ops::Range;

use baton_effects::{Category, Options};

use super::outline::Outline;
use super::transition::SLOW_SECONDS;
use super::warm_up;

/// The longest that a tail is left to ring.
pub(crate) const LONGEST_SECONDS: f64 = 20.0;
/// A chorus's tail, say, is over within the crossfade.
const SHORTEST_SECONDS: f64 = 0.1;

/// The seconds for which a stage rings beside the sound, if it does.
pub(super) fn seconds(outline: &Outline, stage: usize, options: &Options) -> Option<f64> {
    let (effect, panel) = (outline.item(stage).effect(), &outline.panels[stage]);
    if !matches!(effect.category, Category::Time | Category::Space) && effect.name != "feedback" {
        return None;
    }
    let tail = warm_up::tail_as_it_stands(outline, stage, options).filter(|_| !panel.bypassed)?;
    let length = tail.length.unwrap_or(u64::MAX);
    let is_mixed = panel
        .find("mix")
        .is_some_and(|mix| panel.params[mix].value < 100.0);
    let seconds = length as f64 / f64::from(outline.stages[stage].shape.input.rate);
    ((is_mixed || length / 2 > tail.gap) && seconds > SHORTEST_SECONDS).then_some(seconds)
}

/// A run of old stages that rings out.
#[derive(Clone, Copy)]
pub(super) struct Spill {
    /// The first place that goes on running, in the rack that plays.
    pub(super) from: usize,
    pub(super) seconds: f64,
}

/// Whether a run can be cut off before the part that holds `first`, and fall silent at once but for
/// its tails.
pub(super) fn is_prompt(
    outline: &Outline,
    run: Range<usize>,
    first: usize,
    options: &Options,
) -> bool {
    let mut start = run.start;
    while start < run.end && outline.end(start) <= first {
        start = outline.end(start);
    }
    let spills = |stage| seconds(outline, stage, options).is_some();
    !(start..run.end).any(|stage| outline.item(stage).effect().name == "add")
        && warm_up::waits(outline, start..run.end, options, spills).0 <= SLOW_SECONDS
}
