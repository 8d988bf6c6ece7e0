//! A plug-in off the audio thread: its rack, its values, and what its host has yet to be told.

use std::io::Read;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::{Arc, Mutex};

use baton_control::{Controller, Error};
use baton_effects::{Options, limits};
use baton_engine::Format;
use baton_language::RackFile;

use crate::folder::Listed;
use crate::parameter::SharedValue;
use crate::player::{Courier, Event, LAYOUTS, Layout, Player, Signals};
use crate::sheet::{KEY_CHANNELS, Sheet};
use crate::source::{Edition, Subscription, complain, lock};
use crate::state::Values;

const LONGEST_BLOCK: usize = 1024;
/// The rate and the block until the host gives its own.
pub(crate) const USUAL_SETUP: (f64, usize) = (48_000.0, LONGEST_BLOCK);

pub(crate) struct Instance {
    subscription: Subscription,
    inner: Arc<Mutex<Inner>>,
    signals: Arc<Signals>,
}

/// What has changed since the host was last told.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct News {
    /// Values, defaults, the status or the latency.
    pub(crate) values: bool,
    /// Which parameters there are, or their ranges.
    pub(crate) parameters: bool,
}

struct Inner {
    /// The rack that was last tried.
    tried: Option<Arc<RackFile>>,
    latest: Arc<Sheet>,
    /// The parameters that the host knows.
    shown: Arc<Sheet>,
    /// The values of those that the latest rack lacks.
    absent: Values,
    /// What is wrong with the files, and with the rack that they hold.
    troubles: [Option<String>; 2],
    layout: Layout,
    running: Option<(Controller, Courier)>,
    /// Whether silence runs in place of the latest rack, which could not be built.
    is_standing_in: bool,
    latency: usize,
    news: News,
    signals: Arc<Signals>,
}

impl Instance {
    /// `notify` is called, on another thread, when there is [news](Self::take_news).
    pub(crate) fn new(rack: &Listed, notify: impl Fn() + Send + Sync + 'static) -> Self {
        let (silent, signals) = (
            Arc::new(Sheet::silent(SharedValue::new(f64::NAN))),
            Arc::<Signals>::default(),
        );
        let inner = Arc::new(Mutex::new(Inner {
            tried: None,
            latest: silent.clone(),
            shown: silent,
            absent: Values::default(),
            troubles: [None, None],
            layout: LAYOUTS[0],
            running: None,
            is_standing_in: false,
            latency: 0,
            news: News::default(),
            signals: signals.clone(),
        }));
        let (theirs, is_made) = (inner.clone(), AtomicBool::new(false));
        let listener = move |edition: &Edition| {
            let mut inner = lock(&theirs);
            inner.attend(edition);
            let has_news = is_made.swap(true, SeqCst) && inner.news != News::default();
            drop(inner);
            if has_news {
                notify();
            }
        };
        let subscription = Subscription::new(&rack.path, Arc::new(listener));
        let instance = Self {
            subscription,
            inner,
            signals,
        };
        instance.rehearse(USUAL_SETUP);
        instance.take_news(true);
        instance
    }

    /// The parameters that the host knows.
    pub(crate) fn sheet(&self) -> Arc<Sheet> {
        lock(&self.inner).shown.clone()
    }

    /// Unless `can_reshape`, news of other parameters stays, and the host goes on seeing the old.
    pub(crate) fn take_news(&self, can_reshape: bool) -> News {
        let inner = &mut *lock(&self.inner);
        let mut news = std::mem::take(&mut inner.news);
        news.parameters = !inner.latest.is_shaped_like(&inner.shown);
        if can_reshape || !news.parameters {
            inner.shown = inner.latest.clone();
        }
        news
    }

    /// What is wrong, if anything.
    pub(crate) fn trouble(&self) -> Option<String> {
        lock(&self.inner).troubles.iter().flatten().next().cloned()
    }

    /// What the status parameter shows at either of its values.
    pub(crate) fn status(&self, is_raised: bool) -> String {
        match is_raised {
            true => self.trouble().unwrap_or_else(|| "error".into()),
            false => "ok".into(),
        }
    }

    pub(crate) fn layout(&self) -> Layout {
        lock(&self.inner).layout
    }

    /// It holds from the next activation on.
    pub(crate) fn set_layout(&self, layout: Layout) {
        lock(&self.inner).layout = layout;
    }

    pub(crate) fn is_active(&self) -> bool {
        lock(&self.inner).running.is_some()
    }

    /// That of the latest rack that has been built.
    pub(crate) fn latency(&self) -> u32 {
        lock(&self.inner).latency.min(i32::MAX as usize) as u32
    }

    pub(crate) fn tail(&self) -> u32 {
        self.signals.tail.load(Acquire)
    }

    /// Takes a value that no player needs to hear of.
    pub(crate) fn store(&self, event: Event) {
        event.store(&lock(&self.inner).latest);
    }

    /// A rack that cannot be built for this format gives a silent player, until a save mends it.
    pub(crate) fn activate(&self, rate: f64, most_frames: usize) -> Option<Player> {
        let inner = &mut *lock(&self.inner);
        let (layout, rate) = (inner.layout, rate.round() as u32);
        let start = |sheet: &Sheet, rate| {
            let format = Format::new(rate, layout.inputs + KEY_CHANNELS);
            let mut controller =
                Controller::new(sheet.describe(layout.inputs), &Options::default());
            let processor =
                controller.start(format.with_block(most_frames.clamp(1, LONGEST_BLOCK)), 2)?;
            Ok::<_, Error>((controller, processor))
        };
        let (sheet, mut trouble) = (inner.latest.clone(), None);
        let started = start(&sheet, rate).or_else(|error| {
            trouble = Some(describe(&error));
            let rate = rate.clamp(*limits::RATES.start(), *limits::RATES.end());
            start(&Sheet::silent(sheet.tempo.value.clone()), rate)
        });
        let (controller, processor) = started.ok()?;
        inner.is_standing_in = trouble.is_some();
        if !inner.latest.is_silent() {
            inner.report(trouble);
        }
        inner.latency = controller.latency();
        let attendant = self.subscription.thread();
        let (mut player, courier) =
            Player::new(processor, layout, sheet, self.signals.clone(), attendant);
        player.is_standing_in = inner.is_standing_in;
        inner.running = Some((controller, courier));
        Some(player)
    }

    /// Builds the rack and drops it, which is the only way to learn its latency and its faults.
    pub(crate) fn rehearse(&self, (rate, most_frames): (f64, usize)) {
        drop(self.activate(rate, most_frames));
        self.deactivate();
    }

    pub(crate) fn deactivate(&self) {
        lock(&self.inner).running = None;
        // A save may be waiting for the player to have room.
        self.subscription.thread().inspect(|thread| thread.unpark());
    }

    pub(crate) fn save(&self) -> Vec<u8> {
        let inner = lock(&self.inner);
        let mut values = inner.absent.clone();
        (inner.latest.parameters.iter()).for_each(|parameter| values.keep(parameter));
        values.to_bytes()
    }

    /// Says whether the state could be read. If not, nothing changes.
    pub(crate) fn load(&self, stream: impl Read) -> bool {
        let Some(mut values) = Values::read(stream) else {
            return false;
        };
        let inner = &mut *lock(&self.inner);
        (inner.latest.parameters.iter()).for_each(|parameter| values.restore(parameter));
        (inner.absent, inner.news.values) = (values, true);
        self.signals.has_values.store(true, Release);
        true
    }
}

impl Inner {
    fn attend(&mut self, edition: &Edition) {
        self.signals.is_calling.store(false, SeqCst);
        let (faults, has_room) = match &mut self.running {
            Some((controller, courier)) => (controller.poll(), courier.tidy()),
            None => (Vec::new(), true),
        };
        if let Some(fault) = faults.first() {
            self.report(Some(format!(
                "`{}` {}; save the rack to start it again",
                fault.name, fault.cause
            )));
        }
        self.news.values |=
            std::mem::replace(&mut self.troubles[0], edition.trouble.clone()) != edition.trouble;
        let is_new =
            |rack: &&Arc<RackFile>| !self.tried.as_ref().is_some_and(|it| Arc::ptr_eq(it, rack));
        if let Some(rack) = edition.rack.as_ref().filter(is_new).filter(|_| has_room) {
            let outcome = self.reload(rack);
            if outcome != Ok(false) {
                self.tried = Some(rack.clone());
                self.report(outcome.err());
            }
        }
    }

    fn report(&mut self, trouble: Option<String>) {
        if self.troubles[1] != trouble {
            trouble.iter().for_each(complain);
            (self.troubles[1], self.news.values) = (trouble, true);
        }
    }

    /// Gives `false` if the player must catch up first. Unless it gives `true`, the old rack plays on.
    fn reload(&mut self, rack: &RackFile) -> Result<bool, String> {
        let (old, mut absent) = (&self.latest, self.absent.clone());
        let mut sheet = Sheet::new(rack, old.tempo.value.clone())?;
        for gone in old
            .parameters
            .iter()
            .filter(|it| sheet.find(it.id).is_none())
        {
            absent.keep(gone);
        }
        for parameter in &mut sheet.parameters {
            // As in `live`, a value lasts until the one in the file is edited.
            let written = (parameter.default, parameter.scale.unit);
            match old.find(parameter.id) {
                Some(was) if (was.default, was.scale.unit) != written => {}
                Some(was) if was.scale == parameter.scale => parameter.value = was.value.clone(),
                Some(was) => parameter.value.set(parameter.scale.fit(was.value.get())),
                None => absent.restore(parameter),
            }
        }
        let sheet = Arc::new(sheet);
        if let Some((controller, courier)) = &mut self.running {
            for (target, value) in old.settings().filter(|_| !self.is_standing_in) {
                controller.note(target.stage, target.param.map(|(_, index)| index), value);
            }
            match controller.reload(sheet.describe(self.layout.inputs)) {
                Ok(()) => courier.send(sheet.clone()),
                Err(Error::Busy) => return Ok(false),
                Err(error) => return Err(describe(&error)),
            }
            (self.latency, self.is_standing_in) = (controller.latency(), false);
        }
        (self.latest, self.absent, self.news.values) = (sheet, absent, true);
        Ok(true)
    }
}

/// In one line.
fn describe(error: &Error) -> String {
    match error {
        Error::Rack(diagnostic) => diagnostic.message().into(),
        Error::TooManyChannels { channels, .. } => {
            format!(
                "the rack gives {channels} channels, and a plug-in has two; end it with `matrix stereo`"
            )
        }
        error => error.to_string(),
    }
}
