//! A running stage's parameters, as functions of the absolute frame.

use crate::glide::Glide;
use crate::{Automation, Block, Effect, Error, Param};

/// The values of a stage's parameters, with glides and automation applied.
pub struct Controls {
    /// The first frame at which the effect must be told of a value.
    next_change: u64,
    items: Box<[Control]>,
    clock: Clock,
}

#[derive(Clone, Copy)]
struct Clock {
    rate: u32,
    /// The latency before the stage. Automation waits for it, to stay in step with the input.
    origin: u64,
}

struct Control {
    next_change: u64,
    /// In the log domain, if the parameter is logarithmic.
    glide: Glide,
    /// Where the glide ends, free of the logarithm's rounding.
    target: f64,
    min: f64,
    max: f64,
    logarithmic: bool,
    is_mix: bool,
    /// How much of the stage's own latency lies before the place where it acts.
    latency: u64,
    /// The automation stays in place when it is overridden, since dropping it might free memory.
    automated: bool,
    automation: Option<Automation>,
}

impl Control {
    fn new(param: &Param) -> Self {
        let mut control = Self {
            next_change: 0,
            glide: Glide::resting(0.0),
            target: param.value,
            min: param.min,
            max: param.max,
            logarithmic: param.logarithmic,
            is_mix: param.is_mix,
            latency: 0,
            automated: param.automation.is_some(),
            automation: param.automation.clone(),
        };
        control.glide = Glide::resting(control.warp(param.value));
        control
    }

    fn warp(&self, value: f64) -> f64 {
        if self.logarithmic { value.ln() } else { value }
    }

    /// The value at a frame, and the next frame at which it may differ.
    #[inline]
    fn at(&self, frame: u64, clock: Clock) -> (f64, u64) {
        if self.automated
            && let Some(automation) = &self.automation
        {
            let (rate, origin) = (f64::from(clock.rate), (clock.origin + self.latency) as f64);
            if let Some((value, until)) =
                automation.at((frame as f64 - origin) / rate, self.logarithmic)
            {
                return (
                    value.max(self.min).min(self.max),
                    ((until * rate + origin) as u64).max(frame + 1),
                );
            }
        }
        if frame >= self.glide.end {
            return (self.target, u64::MAX);
        }
        let value = self.glide.at(frame);
        let value = if self.logarithmic { value.exp() } else { value };
        (value.max(self.min).min(self.max), frame + 1)
    }
}

impl Controls {
    pub(crate) fn new<'a>(params: impl Iterator<Item = &'a Param>, rate: u32, origin: u64) -> Self {
        Self {
            next_change: 0,
            items: params.map(Control::new).collect(),
            clock: Clock { rate, origin },
        }
    }

    /// Makes a parameter's automation, if there is such a parameter, wait for more latency.
    pub(crate) fn set_latency(&mut self, param: usize, latency: usize) {
        if let Some(control) = self.items.get_mut(param) {
            control.latency = latency as u64;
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

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.items)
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
        (control.next_change, self.next_change) = (0, 0);
    }

    /// Ends a parameter's glide at its target.
    pub(crate) fn arrive(&mut self, param: usize) {
        let control = &mut self.items[param];
        (control.glide, control.next_change) = (Glide::resting(control.glide.to), 0);
        self.next_change = 0;
    }

    /// Ends every glide, for a stream that starts again.
    pub(crate) fn settle(&mut self) {
        (0..self.items.len()).for_each(|param| self.arrive(param));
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
        ours.swap_with_slice(&mut other.items[other_first..][..count]);
        ours.iter_mut().for_each(|control| control.next_change = 0);
        self.next_change = 0;
    }

    /// Runs an effect over a block, cut wherever a value changes.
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

    /// Tells the effect of every value that is due.
    pub(crate) fn apply(&mut self, effect: &mut dyn Effect, now: u64) {
        self.next_change = u64::MAX;
        for (index, control) in self
            .items
            .iter_mut()
            .enumerate()
            .filter(|(_, control)| !control.is_mix)
        {
            if control.next_change <= now {
                let (value, until) = control.at(now, self.clock);
                effect.set(index, value);
                control.next_change = until;
            }
            self.next_change = self.next_change.min(control.next_change);
        }
    }
}
