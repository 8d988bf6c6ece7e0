//! A running stage's parameters, as functions of the absolute frame.

use crate::automation::between;
use crate::envelope::Follower;
use crate::glide::Glide;
use crate::song::Lead;
use crate::{Automation, Block, Course, Cubic, Effect, Error, Format, Param, SideChain};

/// The frames in a [`Course`] that moves. Each ends on a corner or at a multiple of a power of two.
const SHORTEST_COURSE: u64 = 8;
const LONGEST_COURSE: u64 = 1024;

/// The values of a stage's parameters, with glides and automation applied.
pub struct Controls {
    /// The first frame at which the effect must be told of a value.
    next_change: u64,
    items: Box<[Control]>,
    clock: Clock,
    /// Whether any parameter follows an envelope.
    pub(crate) listens: bool,
}

#[derive(Clone, Copy)]
struct Clock {
    rate: u32,
    /// The frame at which its automation starts: past the latency before it, to stay in step with
    /// the input.
    origin: i64,
}

struct Control {
    next_change: u64,
    /// The spacing of the grid on which the next course ends.
    stride: u64,
    /// A refusal wastes a design, so after one the stride does not grow before this frame.
    wary_until: u64,
    /// Until this frame the effect cannot follow, and is told each value.
    refused_until: u64,
    /// In the log domain, if the parameter is logarithmic.
    glide: Glide,
    /// Where the glide ends, free of the logarithm's rounding.
    target: f64,
    min: f64,
    max: f64,
    logarithmic: bool,
    stepped: bool,
    is_mix: bool,
    /// How much of the stage's own latency lies before the place where it acts.
    latency: u64,
    /// As [`Param::bpm`].
    bpm: Option<f64>,
    /// For a song: how many times as long its automation takes, and by how many frames it leads.
    stretch: f64,
    lead: f64,
    /// The automation stays in place when it is overridden, since dropping it might free memory.
    automated: bool,
    automation: Option<Automation>,
    follower: Option<Box<Follower>>,
}

impl Control {
    fn new(param: &Param, format: Format) -> Self {
        let mut control = Self {
            next_change: 0,
            stride: LONGEST_COURSE,
            wary_until: 0,
            refused_until: 0,
            glide: Glide::resting(0.0),
            target: param.value,
            min: param.min,
            max: param.max,
            logarithmic: param.logarithmic,
            stepped: param.stepped,
            is_mix: param.is_mix,
            latency: 0,
            bpm: param.bpm,
            stretch: 1.0,
            lead: 0.0,
            automated: param.automation.is_some(),
            automation: param.automation.clone(),
            follower: match &param.automation {
                Some(Automation::Envelope(envelope)) => {
                    Some(Follower::new(envelope, format).into())
                }
                _ => None,
            },
        };
        control.glide = Glide::resting(control.warp(param.value));
        control
    }

    fn warp(&self, value: f64) -> f64 {
        if self.logarithmic { value.ln() } else { value }
    }

    fn automation(&self) -> Option<&Automation> {
        self.automation.as_ref().filter(|_| self.automated)
    }

    /// The frames in a second of automation, and the frame at which it starts.
    fn time_scale(&self, clock: Clock) -> (f64, f64) {
        (
            f64::from(clock.rate) * self.stretch,
            (clock.origin + self.latency as i64) as f64 - self.lead,
        )
    }

    /// The value at a frame, and a frame until which it stays so.
    #[inline]
    fn sample(&self, frame: f64, clock: Clock) -> (f64, u64) {
        if let Some(automation) = self.automation() {
            let (rate, origin) = self.time_scale(clock);
            if let Some((value, until)) = automation.at((frame - origin) / rate, self.logarithmic) {
                return (
                    value.max(self.min).min(self.max),
                    (until * rate + origin) as u64,
                );
            }
            if let Some((value, moves, end)) = self.followed(frame) {
                return (value, if moves { 0 } else { end });
            }
        }
        if frame >= self.glide.end as f64 {
            return (self.target, u64::MAX);
        }
        let value = self.glide.at(frame);
        let value = if self.logarithmic { value.exp() } else { value };
        (value.max(self.min).min(self.max), 0)
    }

    /// An envelope's value at a frame, whether that moves, and the frame of its next corner.
    #[inline(never)]
    fn followed(&self, frame: f64) -> Option<(f64, bool, u64)> {
        let (Automation::Envelope(ends), follower) = (self.automation()?, self.follower.as_ref()?)
        else {
            return None;
        };
        let (share, moves, end) = follower.at(frame - self.latency as f64);
        let value = between(ends.from, ends.to, share, self.logarithmic);
        Some((value.max(self.min).min(self.max), moves, end + self.latency))
    }

    /// The value at a frame, and the next frame at which it may differ.
    #[inline]
    fn at(&self, frame: u64, clock: Clock) -> (f64, u64) {
        let (value, until) = self.sample(frame as f64, clock);
        (value, until.max(frame + 1))
    }

    /// A frame until which a value that is moving has no step or corner.
    fn smooth_until(&self, frame: u64, clock: Clock) -> u64 {
        if let Some((.., corner)) = self.followed(frame as f64) {
            return corner;
        }
        let (rate, origin) = self.time_scale(clock);
        self.automation().map_or(self.glide.end, |automation| {
            (automation.smooth_until((frame as f64 - origin) / rate) * rate + origin) as u64
        })
    }

    /// Tells the effect what the parameter does from `now` on, and gives the frame where that ends.
    fn tell(&mut self, effect: &mut dyn Effect, param: usize, now: u64, clock: Clock) -> u64 {
        let (value, until) = self.at(now, clock);
        if until == now + 1 && now >= self.refused_until {
            let corner = self.smooth_until(now, clock);
            loop {
                let end = corner.min((now | (self.stride - 1)) + 1);
                let frames = end.saturating_sub(now);
                if frames < SHORTEST_COURSE {
                    self.refused_until = end;
                    break;
                }
                let values = |frame| self.sample(frame, clock).0;
                if effect.follow(param, &Course::moving(now, frames as usize, &values)) {
                    if frames == self.stride && end >= self.wary_until {
                        self.stride = LONGEST_COURSE.min(2 * frames);
                    }
                    return end;
                }
                if frames == SHORTEST_COURSE {
                    self.refused_until = end;
                    break;
                }
                self.stride = frames.next_power_of_two() / 2;
                self.wary_until = now + 6 * self.stride;
            }
        }
        if !effect.follow(param, &Course::staying(now, value)) {
            effect.set(param, value);
        }
        until
    }

    /// Has the effect told afresh, since the course that it follows no longer holds.
    fn interrupt(&mut self) {
        (self.next_change, self.wary_until, self.refused_until) = (0, 0, 0);
    }
}

impl Controls {
    pub(crate) fn new<'a>(
        params: impl Iterator<Item = &'a Param>,
        format: Format,
        origin: i64,
    ) -> Self {
        let items: Box<[_]> = params.map(|param| Control::new(param, format)).collect();
        Self {
            next_change: 0,
            listens: items.iter().any(|control| control.follower.is_some()),
            items,
            clock: Clock {
                rate: format.rate,
                origin,
            },
        }
    }

    fn followers(&mut self) -> impl Iterator<Item = &mut Follower> {
        (self.items.iter_mut()).filter_map(|control| control.follower.as_deref_mut())
    }

    /// Has a parameter's envelope, if it has one, follow this in place of the stage's input.
    pub(crate) fn set_side_chain(&mut self, param: usize, side_chain: Box<dyn SideChain>) {
        if let Some(follower) = &mut self.items[param].follower {
            follower.side_chain = Some(side_chain);
        }
    }

    /// Lets the envelopes hear the block that is about to enter the stage.
    #[inline(never)]
    pub(crate) fn listen(&mut self, block: &Block) {
        self.followers().for_each(|follower| follower.listen(block));
    }

    /// Makes a parameter's automation, if there is such a parameter, wait for more latency.
    pub(crate) fn set_latency(&mut self, param: usize, latency: usize) {
        if let Some(control) = self.items.get_mut(param) {
            control.latency = latency as u64;
            (control.follower.iter_mut()).for_each(|follower| follower.remember(latency));
        }
    }

    /// A parameter's value at an absolute frame. Panics if there is no such parameter.
    #[inline]
    pub fn at(&self, param: usize, frame: u64) -> f64 {
        self.items[param].at(frame, self.clock).0
    }

    /// A parameter's value, if it stays the same throughout the block.
    #[inline]
    pub fn steady(&self, param: usize, block: &Block) -> Option<f64> {
        let (value, until) = self.items[param].at(block.position(), self.clock);
        (until >= block.position() + block.frames() as u64).then_some(value)
    }

    /// Writes a parameter's values from `position` on, within about a ten-millionth of its range.
    #[doc(hidden)]
    #[inline(always)]
    pub fn fill(&self, param: usize, mut position: u64, mut values: &mut [f32]) {
        let mut longest = values.len();
        while !values.is_empty() {
            longest = longest.min(values.len());
            let (cubic, frames) = self.fit(param, position, &mut longest);
            let run = values
                .split_off_mut(..frames)
                .expect("the fit is no longer");
            let terms = cubic.terms.map(|term| term as f32);
            for (value, offset) in run.iter_mut().zip(0..frames as i32) {
                *value = Cubic::evaluate(terms, offset as f32);
            }
            position += frames as u64;
        }
    }

    /// A cubic for a parameter from `position` on, and for how many frames it holds. That is no
    /// more than `longest`, which is lowered if it proves too long.
    fn fit(&self, param: usize, position: u64, longest: &mut usize) -> (Cubic, usize) {
        let (control, clock) = (&self.items[param], self.clock);
        let (first, until) = control.at(position, clock);
        let most = *longest as u64;
        let up_to = |end: u64| end.saturating_sub(position).clamp(1, most) as usize;
        let steady = (Cubic::through(1, [first; 5]), up_to(until));
        if until > position + 1 {
            return steady;
        }
        let mut frames = up_to(control.smooth_until(position, clock));
        while frames >= SHORTEST_COURSE as usize {
            let mut samples = [first; 5];
            for (sample, offset) in samples.iter_mut().zip(Cubic::knots(frames)).skip(1) {
                *sample = control.sample(position as f64 + offset, clock).0;
            }
            let cubic = Cubic::through(frames, samples);
            if cubic.error <= 5e-8 * (control.max - control.min) {
                return (cubic, frames);
            }
            frames /= 2;
            *longest = frames;
        }
        steady
    }

    pub(crate) fn bytes(&self) -> usize {
        let followers = self
            .items
            .iter()
            .filter_map(|control| control.follower.as_deref());
        size_of_val(&*self.items) + followers.map(Follower::bytes).sum::<usize>()
    }

    /// Starts a glide to `value` at frame `now`, overriding any automation.
    pub(crate) fn aim(&mut self, param: usize, value: f64, now: u64) {
        let control = &mut self.items[param];
        if control.automated {
            control.glide = Glide::resting(control.warp(control.at(now, self.clock).0));
            control.automated = false;
        }
        control.target = value.max(control.min).min(control.max);
        control
            .glide
            .aim(control.warp(control.target), now, self.clock.rate);
        if control.stepped {
            control.glide = Glide::resting(control.glide.to);
        }
        control.interrupt();
        self.next_change = 0;
    }

    /// Has automation follow a song. If a rate counts in beats, gives the lead of its oscillator.
    pub(crate) fn follow_song(&mut self, lead: Lead) -> Option<f64> {
        let (rate, mut of_oscillator) = (f64::from(self.clock.rate), None);
        for control in &mut self.items {
            let metered = control.bpm.zip(lead.metered);
            if control.automation.is_some() {
                (control.stretch, control.lead) = match metered {
                    Some((written, (lead, bpm))) => (written / bpm, lead * rate),
                    None => (1.0, (lead.free * rate).round()),
                };
                control.interrupt();
                self.next_change = 0;
            } else if let Some((_, (lead, _))) = metered {
                // A glide to a new tempo would leave it off the beat.
                (control.stepped, of_oscillator) = (true, Some(lead));
            }
        }
        of_oscillator
    }

    /// Ends a parameter's glide at its target.
    pub(crate) fn arrive(&mut self, param: usize) {
        let control = &mut self.items[param];
        (control.glide, control.stride) = (Glide::resting(control.glide.to), LONGEST_COURSE);
        control.interrupt();
        self.next_change = 0;
    }

    /// Ends every glide and envelope, for a stream that starts again.
    pub(crate) fn settle(&mut self) {
        (0..self.items.len()).for_each(|param| self.arrive(param));
        self.followers().for_each(Follower::reset);
    }

    /// Trades `count` controls with another stage's.
    pub(crate) fn swap(
        &mut self,
        first: usize,
        other: &mut Self,
        other_first: usize,
        count: usize,
    ) {
        let ours = &mut self.items[first..][..count];
        let theirs = &mut other.items[other_first..][..count];
        ours.swap_with_slice(theirs);
        for (ours, theirs) in ours.iter_mut().zip(theirs) {
            ours.interrupt();
            // A side chain belongs to its own rack's tap.
            if let (Some(ours), Some(theirs)) = (&mut ours.follower, &mut theirs.follower) {
                std::mem::swap(&mut ours.side_chain, &mut theirs.side_chain);
            }
            self.listens |= ours.follower.is_some();
        }
        self.next_change = 0;
    }

    /// Runs an effect over a block, cut wherever a course ends.
    #[inline]
    pub(crate) fn drive(
        &mut self,
        effect: &mut dyn Effect,
        block: &mut Block,
    ) -> Result<(), Error> {
        if self.next_change >= block.position() + block.frames() as u64 {
            return effect.process(block);
        }
        self.drive_in_pieces(effect, block)
    }

    #[cold]
    #[inline(never)]
    fn drive_in_pieces(&mut self, effect: &mut dyn Effect, block: &mut Block) -> Result<(), Error> {
        let (frames, inputs) = (block.frames(), block.channel_count());
        let mut done = 0;
        while done < frames {
            let now = block.position() + done as u64;
            self.apply(effect, now);
            let length = (self.next_change - now).min((frames - done) as u64) as usize;
            block.set_channel_count(inputs);
            block.window(done, length, |piece| effect.process(piece))?;
            done += length;
        }
        Ok(())
    }

    /// Tells the effect of every course that is due.
    pub(crate) fn apply(&mut self, effect: &mut dyn Effect, now: u64) {
        self.next_change = u64::MAX;
        for (index, control) in self
            .items
            .iter_mut()
            .enumerate()
            .filter(|(_, control)| !control.is_mix)
        {
            if control.next_change <= now {
                control.next_change = control.tell(effect, index, now, self.clock);
            }
            self.next_change = self.next_change.min(control.next_change);
        }
    }
}
