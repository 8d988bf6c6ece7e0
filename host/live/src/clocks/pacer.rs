//! Decides how fast the output side takes from the ring. It counts frames and touches no samples.
//!
//! The ring's fill jumps with each delivery. Adding the time since the last one gives its *level*:
//! what it would hold if the input came evenly. That does not depend on which callback ran first,
//! so it is what is measured and steered. All counts are in input frames.

/// Whether the input and the output run from one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Clock {
    /// Pass samples on as they are until the two are seen to drift, then resample.
    #[default]
    Auto,
    /// One clock: never resample.
    Shared,
    /// Two clocks: resample from the start.
    Separate,
}

/// How evenly a host calls back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cadence {
    /// Both sides in one callback, so there is nothing to pace.
    Duplex,
    /// When the hardware interrupts.
    Steady,
    /// When a server gets round to it.
    Loose,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub(crate) input_rate: u32,
    pub(crate) output_rate: u32,
    pub(crate) clock: Clock,
    pub(crate) cadence: Cadence,
    /// The seconds of audio to keep between the callbacks. By default it adapts.
    pub(crate) latency: Option<f64>,
}

impl Timing {
    pub(super) fn step(self) -> f64 {
        f64::from(self.input_rate) / f64::from(self.output_rate)
    }
}

/// What the input side has to offer.
#[derive(Clone, Copy)]
pub(super) struct Supply {
    pub(super) queued: f64,
    /// The time since the latest delivery.
    pub(super) age: f64,
    /// The largest delivery since the last call, or 0.
    pub(super) delivery: usize,
}

/// What to do in one callback.
pub(super) struct Verdict {
    /// Frames to drop first.
    pub(super) skip: usize,
    /// Input frames for each output frame, or `None` to play silence.
    pub(super) step: Option<f64>,
}

/// The steering loop is critically damped at this many radians a second: slow enough that jitter
/// bends the pitch by well under a cent.
const BANDWIDTH: f64 = 0.2;
const SMOOTHING_SECONDS: f64 = 0.5;
const MOST_CORRECTION: f64 = 0.003;
/// How long the level is watched to find where it rests, before drift is looked for.
const BASELINE_SECONDS: f64 = 2.0;
const LEAST_MARGIN_SECONDS: f64 = 0.002;
const MOST_MARGIN_SECONDS: f64 = 0.2;
/// A surplus that lasts this long, and exceeds both the margin and the least, is dropped.
const SURPLUS_SECONDS: f64 = 0.5;
const LEAST_SURPLUS_SECONDS: f64 = 0.005;
/// This many underruns, each within this long of the last, show that the margin is too small.
const TROUBLE: (u32, f64) = (3, 60.0);
/// For this long after a doze, nothing is dropped.
const GRACE_SECONDS: f64 = 3.0;
const WINDOW: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// No input has come yet.
    Idle,
    /// Silent, while the periods and the level are measured.
    Settling,
    Flowing,
    Starved,
    /// Silent, until enough of the first sound after a doze has come.
    Waking,
}

pub(super) struct Pacer {
    timing: Timing,
    rate: f64,
    state: State,
    /// The time in this state.
    elapsed: f64,
    input_period: f64,
    output_period: f64,
    /// The allowance for late callbacks, and the factor by which trouble has raised it.
    margin: f64,
    caution: f64,
    troubles: u32,
    /// The level to hold.
    target: f64,
    /// Recent levels, and the time that they cover.
    window: [f64; WINDOW],
    filled: usize,
    window_span: f64,
    /// The least that could have been dropped in this spell, and how long that has lasted.
    surplus: f64,
    spell: f64,
    /// Set while the level rests on the one look that ended an underrun.
    unsure: bool,
    /// What is left of the time after a doze.
    grace: f64,
    steering: bool,
    /// For how many seconds the level has been away from its baseline.
    astray: f64,
    /// The level less the target, smoothed, and its mean at first.
    error: f64,
    baseline: f64,
    drift: f64,
}

impl Pacer {
    pub(super) fn new(timing: Timing) -> Self {
        let steering = timing.clock == Clock::Separate || timing.step() != 1.0;
        Self {
            timing,
            rate: f64::from(timing.input_rate),
            state: State::Idle,
            elapsed: 0.0,
            input_period: 0.0,
            output_period: 0.0,
            margin: 0.0,
            caution: 1.0,
            troubles: 0,
            target: 0.0,
            window: [0.0; WINDOW],
            filled: 0,
            window_span: 0.0,
            surplus: f64::INFINITY,
            spell: 0.0,
            unsure: false,
            grace: 0.0,
            steering,
            astray: 0.0,
            error: 0.0,
            baseline: 0.0,
            drift: 0.0,
        }
    }

    pub(super) fn may_resample(&self) -> bool {
        self.steering || self.timing.clock == Clock::Auto
    }

    pub(super) fn is_steering(&self) -> bool {
        self.steering
    }

    /// The share by which the input's clock is fast, as far as steering has found.
    pub(super) fn drift(&self) -> f64 {
        self.drift
    }

    /// How long a frame waits between the two callbacks.
    pub(super) fn buffered(&self) -> f64 {
        (self.target - self.input_period).max(0.0)
    }

    /// Both sides have stood still, and the next sound may come at any time.
    pub(super) fn wake(&mut self) {
        if self.target > 0.0 {
            self.set_target();
            self.enter(State::Waking);
        }
    }

    pub(super) fn is_waking(&self) -> bool {
        self.state == State::Waking
    }

    /// Decides on a callback of `frames` output frames, at least one.
    pub(super) fn pace(&mut self, frames: usize, supply: Supply) -> Verdict {
        let span = frames as f64 * self.timing.step();
        if self.state == State::Settling {
            self.input_period = self.input_period.max(supply.delivery as f64);
            self.output_period = self.output_period.max(span);
        }
        let level = supply.queued + supply.age.min(self.input_period);
        let step = self.step();
        let spare = supply.queued - ((frames - 1) as f64 * step + 1.0);
        let mut skip = match self.state {
            State::Idle => {
                if supply.delivery > 0 {
                    self.settle();
                }
                let skip = supply.queued as usize;
                return Verdict { skip, step: None };
            }
            State::Settling => self.measure(level, span).filter(|_| spare >= 0.0),
            State::Flowing if spare >= 0.0 => Some(self.flow(level, spare, span)),
            State::Flowing => {
                self.starve();
                None
            }
            State::Starved | State::Waking if spare < 0.0 => None,
            State::Starved | State::Waking => (level >= self.target).then_some(level - self.target),
        };
        self.grace = if self.is_waking() {
            GRACE_SECONDS * self.rate
        } else {
            self.grace - span
        };
        // A device that was slow to start again costs latency until the next doze, and no sound.
        if let Some(surplus) = skip.as_mut().filter(|_| self.grace > 0.0) {
            self.target += std::mem::take(surplus);
        }
        if skip.is_some() && self.state != State::Flowing {
            self.enter(State::Flowing);
        }
        self.elapsed += span;
        Verdict {
            skip: skip.map_or(0, |skip| skip.min(spare) as usize),
            step: skip.map(|_| step),
        }
    }

    fn step(&self) -> f64 {
        if !self.steering {
            return 1.0;
        }
        let correction = self.drift + 2.0 * BANDWIDTH * self.error / self.rate;
        self.timing.step() * (1.0 + correction.clamp(-MOST_CORRECTION, MOST_CORRECTION))
    }

    fn enter(&mut self, state: State) {
        (self.state, self.elapsed, self.error, self.baseline) = (state, 0.0, 0.0, 0.0);
        (self.filled, self.window_span) = (0, 0.0);
        (self.surplus, self.spell) = (f64::INFINITY, 0.0);
    }

    fn settle(&mut self) {
        self.enter(State::Settling);
        (self.input_period, self.output_period) = (0.0, 0.0);
    }

    fn set_target(&mut self) {
        let asked = self.timing.latency.map(|seconds| seconds * self.rate);
        let (output, longer) = (
            self.output_period,
            self.output_period.max(self.input_period),
        );
        self.margin = match (self.timing.cadence, asked) {
            (_, Some(asked)) => (asked - output).max(0.0),
            (cadence, None) => {
                let usual = if cadence == Cadence::Loose {
                    2.0 * longer
                } else {
                    longer / 2.0
                };
                let usual = usual.max(LEAST_MARGIN_SECONDS * self.rate);
                (usual * self.caution).min(usual.max(MOST_MARGIN_SECONDS * self.rate))
            }
        };
        self.target = self.input_period + output + self.margin;
    }

    /// Adds a level to the window, and once that is full gives the level that is typical of it.
    fn observe(&mut self, level: f64, span: f64) -> Option<f64> {
        self.window[self.filled] = level;
        (self.filled, self.window_span) = (self.filled + 1, self.window_span + span);
        if self.filled < WINDOW && (self.filled < WINDOW / 4 || self.window_span < self.rate / 4.0)
        {
            return None;
        }
        let rank = self.filled / 2;
        let levels = &mut self.window[..self.filled];
        let typical = *levels.select_nth_unstable_by(rank, f64::total_cmp).1;
        (self.filled, self.window_span) = (0, 0.0);
        Some(typical)
    }

    /// Once the level is known and high enough, says how much to drop to start on target.
    fn measure(&mut self, level: f64, span: f64) -> Option<f64> {
        let typical = self.observe(level - self.elapsed, span)? + self.elapsed;
        self.set_target();
        Some(typical - self.target).filter(|&excess| excess >= 0.0 && self.input_period > 0.0)
    }

    /// Steers, and says how much to drop of a surplus that has lasted, as one does after a stall.
    fn flow(&mut self, level: f64, spare: f64, span: f64) -> f64 {
        let tolerance = self.margin.max(LEAST_SURPLUS_SECONDS * self.rate);
        if level - self.target < 2.0 * tolerance {
            self.steer(level - self.target, span / self.rate);
        }
        (self.surplus, self.spell) = (self.surplus.min(spare), self.spell + span);
        let Some(typical) = self.observe(level, span) else {
            return 0.0;
        };
        let surplus = self.surplus.min(typical - self.target);
        if surplus
            < if self.unsure {
                tolerance / 5.0
            } else {
                tolerance
            }
        {
            (self.surplus, self.spell, self.unsure) = (f64::INFINITY, 0.0, false);
        } else if self.spell < SURPLUS_SECONDS * self.rate {
            self.surplus = surplus;
        } else {
            self.unsure = false;
            self.enter(State::Flowing);
            return surplus;
        }
        0.0
    }

    fn steer(&mut self, error: f64, seconds: f64) {
        self.error += (error - self.error) * (seconds / SMOOTHING_SECONDS).min(1.0);
        if self.steering {
            let drift = self.drift + BANDWIDTH * BANDWIDTH * self.error / self.rate * seconds;
            self.drift = drift.clamp(-MOST_CORRECTION, MOST_CORRECTION);
        } else if self.elapsed < BASELINE_SECONDS * self.rate {
            self.baseline += error * seconds / BASELINE_SECONDS;
        } else if self.timing.clock == Clock::Auto {
            // A server's level wanders for a while whenever it is busy, but it has margin to spare.
            let (share, patience) = match self.timing.cadence {
                Cadence::Loose => (0.5, BASELINE_SECONDS),
                _ => (0.25, 0.0),
            };
            let allowed = share * self.margin.max(LEAST_MARGIN_SECONDS * self.rate);
            let is_astray = (self.error - self.baseline).abs() > allowed;
            self.astray = if is_astray {
                self.astray + seconds
            } else {
                0.0
            };
            self.steering = self.astray > patience;
        }
    }

    fn starve(&mut self) {
        let recent = self.elapsed < TROUBLE.1 * self.rate;
        self.troubles = if recent { self.troubles + 1 } else { 1 };
        if self.troubles < TROUBLE.0 {
            self.unsure = true;
            return self.enter(State::Starved);
        }
        (self.troubles, self.caution) = (0, (self.caution * 2.0).min(128.0));
        self.settle();
    }
}
