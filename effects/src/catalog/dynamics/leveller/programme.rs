//! The loudness of what is being said or played, apart from its pauses.
//!
//! It is a running mean over syllables. Two cumulative sums (Page's test) watch for a jump, and
//! know where it began. The mean then starts afresh from there, and what is still in the look-ahead
//! is put right.

use crate::dsp::resources::{OutOfMemory, Resources};

/// Everything here counts time in cells, and loudness as a power.
pub(super) const CELLS_A_SECOND: f64 = 100.0;
/// The envelope's share of each new cell.
const ENVELOPE: f64 = 0.3;
/// A syllable's envelope rises by this ratio, and falls by it. That of steady noise does not.
const SWING: f64 = 4.0;
/// What lies further under the programme is a breath or the room: 16 dB.
const GATE: f64 = 0.025;
/// Whatever lasts longer than this is steady sound, unless it has dipped by this ratio, as a phrase
/// with no stops does.
const LONGEST_SYLLABLE: u64 = 100;
const DIP: f64 = 2.5;
/// A gap longer than this is a pause, and does not count toward the mean.
const LONGEST_GAP: u64 = 40;
/// A new gain starts this early, to be in place at the onset.
const LEAD: u64 = 8;
/// The jumps that are watched for, as ratios, and the evidence that each needs. A rise must be
/// caught at once, while a fall may be just the end of a sentence.
const RISE: (f64, f64) = (4.0, 60.0);
const FALL: (f64, f64) = (0.3, 70.0);

/// Cells in a row, less any pauses.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: u64,
    cells: u64,
    energy: f64,
}

impl Stretch {
    fn power(self) -> f64 {
        self.energy / self.cells as f64
    }

    fn extend(&mut self, more: Self) {
        if self.cells == 0 {
            self.start = more.start;
        }
        self.cells += more.cells;
        self.energy += more.energy;
    }
}

/// The log-likelihood that the power has jumped, and the stretch since it would have.
#[derive(Clone, Copy, Default)]
struct Suspicion {
    evidence: f64,
    since: Stretch,
}

impl Suspicion {
    /// Weighs `more` against `power`, and gives all since the jump once that is certain.
    fn weigh(&mut self, more: Stretch, power: f64, (ratio, enough): (f64, f64)) -> Option<Stretch> {
        self.evidence +=
            more.energy / power * (1.0 - ratio.recip()) - more.cells as f64 * ratio.ln();
        self.since.extend(more);
        if self.evidence <= 0.0 {
            *self = Self::default();
        }
        (self.evidence > enough).then_some(self.since)
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    now: u64,
    envelope: f64,
    /// The envelope's least since the last syllable, or its greatest within this one.
    extreme: f64,
    is_in_syllable: bool,
    has_dipped: bool,
    /// Whether a syllable has ended since the last pause.
    is_talking: bool,
    /// All since the last syllable or pause.
    pending: Stretch,
    /// The mean, once anything has counted, and the cells that it is over.
    power: Option<f64>,
    weight: f64,
    /// The first cell that a new mean still applies to.
    since: u64,
    rise: Suspicion,
    fall: Suspicion,
}

pub(super) struct Programme {
    state: State,
    window: f64,
    /// A ring of the mean for each cell in the look-ahead, or 0 before there was one.
    means: Box<[f64]>,
}

impl Programme {
    pub(super) fn new(
        resources: Resources<'_>,
        seconds: f64,
        lookahead: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            state: State::default(),
            window: seconds * CELLS_A_SECOND,
            means: resources.buffer(lookahead.max(1))?,
        })
    }

    pub(super) fn reset(&mut self) {
        self.state = State::default();
        self.means.fill(0.0);
    }

    /// Takes a cell's power, and gives the loudness in LUFS for the next cell to leave the
    /// look-ahead. What is far out of `range` of the `target` is not listened to.
    pub(super) fn next(&mut self, power: f64, target: f64, range: f64) -> Option<f64> {
        let [target, reach] = [target, target - range].map(|lufs| 10f64.powf(lufs / 10.0));
        let (state, length) = (&mut self.state, self.means.len() as u64);
        let (now, before) = (state.now, state.power);
        state.hear(power, target, reach, self.window);
        let first = if state.power == before {
            now
        } else {
            state.since
        };
        for cell in first.max((now + 1).saturating_sub(length))..=now {
            self.means[(cell % length) as usize] = state.power.unwrap_or(0.0);
        }
        state.now += 1;
        let mean = self.means[(state.now % length) as usize];
        (mean > 0.0).then(|| 10.0 * mean.log10())
    }
}

impl State {
    fn hear(&mut self, energy: f64, target: f64, reach: f64, window: f64) {
        let (start, power) = (self.now, self.power.unwrap_or(target));
        let cell = Stretch {
            start,
            cells: 1,
            energy,
        };
        let gate = self
            .power
            .map_or(reach, |power| (GATE * power).max(reach / SWING));
        let has_ended = self.follow(energy, gate);
        self.pending.extend(cell);
        if let Some(louder) = self.rise.weigh(cell, power, RISE) {
            self.jump(louder);
        } else if has_ended || self.pending.cells >= LONGEST_SYLLABLE {
            let heard = std::mem::take(&mut self.pending);
            let has_moved = std::mem::take(&mut self.has_dipped);
            (self.is_in_syllable, self.extreme) = (false, self.envelope);
            // Steady sound may bring the gain down, but never up.
            self.is_talking = has_moved || heard.power() > power;
            if !self.is_talking {
                return;
            }
            match self.fall.weigh(heard, power, FALL) {
                Some(quieter) => self.jump(quieter),
                None => {
                    self.weight = (self.weight + heard.cells as f64).min(window);
                    let share = (heard.cells as f64 / self.weight).min(1.0);
                    self.power = Some(power + share * (heard.power() - power));
                }
            }
        }
    }

    /// Follows the envelope, and says whether a syllable has just ended.
    fn follow(&mut self, energy: f64, gate: f64) -> bool {
        self.envelope += ENVELOPE * (energy - self.envelope);
        if self.is_in_syllable {
            self.extreme = self.extreme.max(self.envelope);
            self.has_dipped |= self.envelope < self.extreme / DIP;
            return self.envelope < self.extreme / SWING;
        }
        self.extreme = self.extreme.min(self.envelope);
        if self.envelope > gate.max(SWING * self.extreme) {
            (self.is_in_syllable, self.extreme) = (true, self.envelope);
            if !self.is_talking || self.pending.cells > LONGEST_GAP {
                (self.pending, self.since) = (Stretch::default(), self.now.saturating_sub(LEAD));
            }
        }
        false
    }

    fn jump(&mut self, to: Stretch) {
        (self.power, self.weight) = (Some(to.power()), to.cells as f64);
        self.since = to.start.saturating_sub(LEAD);
        (self.pending, self.rise, self.fall) = Default::default();
    }
}
