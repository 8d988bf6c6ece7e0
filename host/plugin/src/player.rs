//! A plug-in on the audio thread. Nothing here allocates, frees, locks or waits.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread::Thread;

use baton_control::Processor;
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use crate::parameter::{Parameter, Target};
use crate::sheet::{KEY_CHANNELS, Sheet};
use crate::transport::{Departure, Playhead, Transport};

/// More than the reloads that a controller lets wait.
const MOST_SHEETS: usize = 32;
/// A filter declares no tail, and a host that stops early would cut it off.
const FILTERS_RING_SECONDS: f64 = 0.25;
/// As both standards write an endless tail.
pub(crate) const ENDLESS: u32 = u32::MAX;

/// The channels of the main input and of the output.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Layout {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
}

/// The first is the default.
pub(crate) const LAYOUTS: [Layout; 3] = [
    Layout {
        inputs: 2,
        outputs: 2,
    },
    Layout {
        inputs: 1,
        outputs: 1,
    },
    Layout {
        inputs: 1,
        outputs: 2,
    },
];

/// A bus's first two channels, if they are there. Cells, since a host may process in place.
pub(crate) type Bus<'a> = [Option<&'a [Cell<f32>]>; 2];

/// Takes a bus as both standards pass it.
///
/// # Safety
/// Unless it is null, `channels` points to `count` pointers, each null or to `frames` samples that
/// nothing else uses for `'a`.
pub(crate) unsafe fn bus<'a>(channels: *const *mut f32, count: usize, frames: usize) -> Bus<'a> {
    [0, 1].map(|index| {
        // SAFETY: the caller vouches for this many pointers.
        let samples =
            (!channels.is_null() && index < count).then(|| unsafe { *channels.add(index) })?;
        // SAFETY: and for their samples. A cell has the layout of what it holds.
        (!samples.is_null()).then(|| unsafe { std::slice::from_raw_parts(samples.cast(), frames) })
    })
}

#[derive(Default)]
pub(crate) struct Audio<'a> {
    pub(crate) frames: usize,
    pub(crate) input: Bus<'a>,
    pub(crate) key: Bus<'a>,
    pub(crate) output: Bus<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// A parameter's id, and its place on its scale.
    Position(u32, f64),
    /// The same as a share of the scale.
    Share(u32, f64),
    Transport(Transport),
}

impl Event {
    /// Gives its parameter, if it has one in this sheet, the value.
    pub(crate) fn store(self, sheet: &Sheet) -> Option<&Parameter> {
        let (Self::Position(id, number) | Self::Share(id, number)) = self else {
            return None;
        };
        let parameter = sheet.find(id).filter(|_| number.is_finite())?;
        parameter.value.set(match self {
            Self::Share(..) => parameter.at_share(number),
            _ => parameter.at_position(number),
        });
        Some(parameter)
    }
}

/// What the two sides tell each other.
#[derive(Default)]
pub(crate) struct Signals {
    /// Set when values have changed other than by events.
    pub(crate) has_values: AtomicBool,
    /// Set from when the player asks for attention until it gets that.
    pub(crate) is_calling: AtomicBool,
    /// In frames, latency included.
    pub(crate) tail: AtomicU32,
}

/// Sends a player the sheet of each reload, and takes the old ones back to be dropped.
pub(crate) struct Courier {
    sheets: HeapProd<Arc<Sheet>>,
    retired: HeapCons<Arc<Sheet>>,
}

impl Courier {
    /// Drops what has come back, and says whether another sheet can be sent.
    pub(crate) fn tidy(&mut self) -> bool {
        self.retired.clear();
        !self.sheets.is_full()
    }

    pub(crate) fn send(&mut self, sheet: Arc<Sheet>) {
        assert!(self.sheets.try_push(sheet).is_ok(), "there is room");
    }
}

pub(crate) struct Player {
    processor: Processor,
    layout: Layout,
    sheet: Arc<Sheet>,
    /// The reloads that led to the sheet. Its numbers hold only if the processor has had as many.
    reloads: u64,
    /// Set if the processor plays silence in place of the first sheet's rack.
    pub(crate) is_standing_in: bool,
    sheets: HeapCons<Arc<Sheet>>,
    retired: HeapProd<Arc<Sheet>>,
    playhead: Playhead,
    /// Set until the first frame after a start or a reset, so that no value glides in.
    is_fresh: bool,
    /// Set once a value may have made the tail longer than was worked out.
    rings_longer: bool,
    signals: Arc<Signals>,
    attendant: Option<Thread>,
}

impl Player {
    /// `processor` gives two channels. `attendant` is unparked when its controller must be polled.
    pub(crate) fn new(
        processor: Processor,
        layout: Layout,
        sheet: Arc<Sheet>,
        signals: Arc<Signals>,
        attendant: Option<Thread>,
    ) -> (Self, Courier) {
        let (sender, sheets) = HeapRb::new(MOST_SHEETS).split();
        let (retired, receiver) = HeapRb::new(2 * MOST_SHEETS).split();
        let player = Self {
            playhead: Playhead::new(processor.input_format().rate, sheet.tempo.value.get()),
            processor,
            layout,
            sheet,
            reloads: 0,
            is_standing_in: false,
            sheets,
            retired,
            is_fresh: true,
            rings_longer: false,
            signals,
            attendant,
        };
        player.signals.tail.store(player.tail(), Release);
        (
            player,
            Courier {
                sheets: sender,
                retired: receiver,
            },
        )
    }

    /// Forgets all past audio, before the next frame.
    pub(crate) fn reset(&mut self) {
        self.is_fresh = true;
        self.playhead.rewind();
    }

    /// Events come in order, each with its frame. Says whether the tail has changed.
    pub(crate) fn process(
        &mut self,
        audio: &Audio<'_>,
        events: impl Iterator<Item = (usize, Event)>,
    ) -> bool {
        let mut done = 0;
        self.catch_up();
        for (frame, event) in events {
            let frame = frame.clamp(done, audio.frames);
            self.run(audio, done..frame);
            done = frame;
            self.obey(event);
        }
        self.run(audio, done..audio.frames);
        let is_wanted = self.processor.console().has_notices() || !self.retired.is_empty();
        // Unparking neither locks nor waits.
        if is_wanted && !self.signals.is_calling.swap(true, SeqCst) {
            self.attendant.iter().for_each(Thread::unpark);
        }
        let tail = self.tail();
        self.signals.tail.swap(tail, Release) != tail
    }

    /// Takes the sheet of the rack that plays, and any values that came with no event.
    fn catch_up(&mut self) {
        let mut is_stale = self.signals.has_values.swap(false, Acquire);
        while self.reloads < self.processor.console().reloads()
            && !self.retired.is_full()
            && let Some(sheet) = self.sheets.try_pop()
        {
            let _ = self
                .retired
                .try_push(std::mem::replace(&mut self.sheet, sheet));
            (self.reloads, self.is_standing_in, is_stale) = (self.reloads + 1, false, true);
        }
        if is_stale && self.is_wired() {
            self.rings_longer |= set(&mut self.processor, self.sheet.settings());
        }
    }

    fn is_wired(&mut self) -> bool {
        !self.is_standing_in && self.reloads == self.processor.console().reloads()
    }

    fn obey(&mut self, event: Event) {
        let (is_wired, before) = (self.is_wired(), self.playhead.bpm);
        let (changed, departure) = match event {
            Event::Transport(transport) => {
                let departure = self.playhead.follow(transport);
                let bpm = self.playhead.bpm.filter(|_| self.playhead.bpm != before);
                bpm.inspect(|&bpm| self.sheet.tempo.value.set(bpm));
                (bpm.map(|_| &self.sheet.tempo), departure)
            }
            _ => (event.store(&self.sheet), None),
        };
        if let Some(parameter) = changed.filter(|_| is_wired) {
            self.rings_longer |= set(
                &mut self.processor,
                parameter.settings(parameter.value.get()),
            );
        }
        if let Some(departure) = departure {
            (self.processor.console())
                .follow_song(self.playhead.song(), departure == Departure::Jump);
        }
    }

    fn run(&mut self, audio: &Audio<'_>, frames: Range<usize>) {
        if frames.is_empty() {
            return;
        }
        if std::mem::take(&mut self.is_fresh) {
            self.processor.console().restart();
            let reloads = self.reloads;
            self.catch_up();
            if self.reloads != reloads {
                self.processor.console().restart();
            }
            self.processor
                .console()
                .follow_song(self.playhead.song(), true);
        }
        let (Layout { inputs, outputs }, start) = (self.layout, frames.start);
        let read = |channel: usize, offset, to: &mut [f32]| {
            let from = match channel.checked_sub(inputs) {
                None => audio.input[channel],
                Some(key) => audio.key[key % KEY_CHANNELS].or(audio.key[0]),
            };
            match from {
                Some(from) => (to.iter_mut().zip(&from[start + offset..]))
                    .for_each(|(to, from)| *to = from.get()),
                None => to.fill(0.0),
            }
        };
        let write = |channel: usize, offset, from: &[f32]| {
            let to = audio.output[channel % outputs].map_or(&[][..], |to| &to[start + offset..]);
            let pairs = to.iter().zip(from);
            match channel < outputs {
                true => pairs.for_each(|(to, &from)| to.set(from)),
                false => pairs.for_each(|(to, from)| to.set(0.5 * to.get() + 0.5 * from)),
            }
        };
        self.processor.run(frames.len(), read, write);
        self.playhead.advance(frames.len());
        self.catch_up();
    }

    fn tail(&self) -> u32 {
        let rack = self.processor.rack();
        let has_own_sound = rack.plays_on() || rack.least_frames() > 0;
        let length = rack
            .tail()
            .map_or(Some(0), |tail| tail.length.filter(|_| !self.rings_longer));
        let margin = (FILTERS_RING_SECONDS * f64::from(rack.input_format().rate)) as u64;
        let frames = length
            .filter(|_| !has_own_sound)
            .map(|it| it.saturating_add(rack.latency() as u64 + margin));
        let frames = frames.filter(|&frames| frames < i32::MAX as u64);
        frames.map_or(ENDLESS, |frames| frames as u32)
    }
}

/// Says whether any could lengthen the tail.
fn set(processor: &mut Processor, settings: impl Iterator<Item = (Target, f64)>) -> bool {
    let mut console = processor.console();
    settings.fold(false, |rings_longer, (target, value)| {
        console.set(target.stage, target.param.map(|(_, index)| index), value);
        rings_longer || (target.rings && value != target.written)
    })
}
