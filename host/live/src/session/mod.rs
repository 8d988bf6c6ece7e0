//! The control thread, from the start of a run to its end.

mod actions;
mod link;
mod midi;
mod osc;
mod reloading;
mod watchdog;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use baton_control::{Controller, Peaks};
use baton_effects::{Category, Value};
use baton_engine::Automation;
use baton_files::identity::Sources;
use baton_watch::{Stamps, Watch};

use crate::connection::Layout;
use crate::decoder::{Decoder, Track};
use crate::devices::{Answer, Midi, Worker};
use crate::error::{Error, Result};
use crate::event::{Event, Events, Waker};
use crate::frontend::{Frontend, Scene};
use crate::realtime::Gauges;
use crate::recorder::Recorder;
use crate::remote::{Osc, Taps};
use crate::settings::{Buffering, Input, Settings};
use link::Link;
use osc::Subscriptions;

/// How often the callback's queue is read: when an answer is due, and otherwise.
const EAGER: Duration = Duration::from_millis(5);
const CALM: Duration = Duration::from_millis(200);
const DROWSY: Duration = Duration::from_secs(1);
/// The least time that a reading of gain reduction covers. It is longer than any usual callback.
const REDUCTION_SPAN: Duration = Duration::from_millis(45);
/// How long a fade-out, and then closing the devices, may take before the run ends regardless.
const LAST_PATIENCE: Duration = Duration::from_secs(2);
/// At most one complaint about OSC or MIDI is shown in this time.
const COMPLAINT_GAP: Duration = Duration::from_secs(1);

/// An [`Input`] that has been opened.
enum OpenInput {
    File(Decoder),
    Device(Buffering),
}

/// One run of the live host.
pub struct Session {
    settings: Settings,
    input: OpenInput,
    controller: Controller,
    frontend: Box<dyn Frontend>,
    events: Events,
    /// Taken by the run, and dropped at its end.
    received: Option<Receiver<Event>>,
    gauges: Arc<Gauges>,
    worker: Worker,
    link: Link,
    /// When the devices were last looked for.
    last_attempt: Instant,
    /// The latest connection's layout, and whether any connection has worked.
    layout: Option<Layout>,
    has_run: bool,
    /// Seconds of the run that went by before this connection.
    earlier: f64,
    /// Why the devices are not in use, as last shown.
    trouble: String,
    recorder: Option<Recorder>,
    watch: Option<Watch>,
    /// The preset that is watched, and the files of the others as they were read.
    preset: usize,
    stamps: Vec<Stamps>,
    /// Whether the rack or the guard does anything at a set time.
    keeps_time: bool,
    midi: Midi,
    next_midi_scan: Instant,
    taps: Taps,
    osc: Option<Osc>,
    subscriptions: Subscriptions,
    /// The latest readings, and when the next gain reductions are due.
    peaks: Peaks,
    reductions: Vec<(usize, f32)>,
    next_reductions: Instant,
    /// What has been said of the files, and why some could not be played. A repeat says neither again.
    said: HashSet<String>,
    skipped: HashSet<String>,
    next_complaint: Instant,
    /// When the run ends, once that is known.
    end: Option<Instant>,
    stopping: Arc<AtomicBool>,
    /// Something that went wrong without ending the run. It makes the run a failure.
    failure: Option<Error>,
}

impl Session {
    /// Opens a file that is to be played, but no device yet.
    pub fn new(
        input: Input,
        controller: Controller,
        settings: Settings,
        frontend: Box<dyn Frontend>,
    ) -> Result<Self> {
        let (events, received) = Events::new();
        let mut sources = Sources::default();
        (controller.presets()).for_each(|(file, _)| sources.add(file.files()));
        sources.add(controller.guard().map_or(&[], |guard| guard.files()));
        let input = match input {
            Input::File(playback) => {
                let decoder = Decoder::open(playback, events.sender(Event::Decoded))?;
                if settings.record.is_some() {
                    decoder
                        .paths
                        .iter()
                        .for_each(|path| sources.add_input(path));
                }
                OpenInput::File(decoder)
            }
            Input::Device(buffering) => OpenInput::Device(buffering),
        };
        Ok(Self {
            input,
            frontend,
            gauges: Arc::default(),
            worker: Worker::spawn(events.sender(Event::Devices))?,
            link: Link::Down(Instant::now()),
            last_attempt: Instant::now(),
            layout: None,
            has_run: false,
            earlier: 0.0,
            trouble: String::new(),
            recorder: (settings.record.clone())
                .map(|path| Recorder::new(path, settings.replace, sources))
                .transpose()?,
            watch: None,
            preset: controller.selected(),
            stamps: Vec::new(),
            keeps_time: keeps_time(&controller),
            midi: Midi::new(
                controller.selector(),
                settings.midi_channel,
                events.offerer(Event::Midi),
            ),
            next_midi_scan: Instant::now(),
            taps: Taps::default(),
            osc: None,
            subscriptions: Subscriptions::default(),
            peaks: Peaks::default(),
            reductions: Vec::new(),
            next_reductions: Instant::now(),
            said: HashSet::new(),
            skipped: HashSet::new(),
            controller,
            next_complaint: Instant::now(),
            end: None,
            stopping: Arc::default(),
            failure: None,
            settings,
            events,
            received: Some(received),
        })
    }

    pub fn waker(&self) -> Waker {
        self.events.waker()
    }

    /// Plays until the input ends, the duration is up or the user stops it.
    pub fn run(mut self) -> Result<()> {
        let received = self.received.take().expect("a session runs once");
        let outcome = self.listen().and_then(|()| self.play(&received));
        // No thread may be left waiting for room in the queue.
        drop(received);
        self.finish(outcome)
    }

    /// Opens every way in but the frontend's.
    fn listen(&mut self) -> Result<()> {
        if let Some(address) = self.settings.osc {
            let (osc, address) = Osc::listen(address, self.events.sender(Event::Osc))?;
            self.osc = Some(osc);
            self.frontend
                .note(&format_args!("listening for OSC on {address}"));
        }
        self.start_watching();
        Ok(())
    }

    fn play(&mut self, received: &Receiver<Event>) -> Result<()> {
        let mut last = Instant::now();
        loop {
            let now = Instant::now();
            self.tend_midi(now);
            self.hear_from_callback(now);
            self.follow_preset(now);
            if self.end.is_some_and(|end| now >= end) {
                return Ok(());
            }
            self.tend_link(now, now - std::mem::replace(&mut last, now))?;
            self.reload_if_due(now);
            if self.recorder.as_ref().is_some_and(Recorder::has_failed) {
                self.finish_take();
            }
            self.read_meters(now);
            let action =
                self.show(|frontend, scene, controller| frontend.refresh(now, scene?, controller));
            if let Some(Err(why)) = action.map(|action| self.act(action, now)) {
                self.frontend.warn(&why);
            }
            self.mind_sleep();
            if let Ok(event) = received.recv_timeout(self.next_wake(now)) {
                self.handle(event)?;
            }
        }
    }

    /// Calls the frontend with the scene, which there is once a device has run.
    fn show<T>(
        &mut self,
        call: impl FnOnce(&mut dyn Frontend, Option<&Scene<'_>>, &mut Controller) -> T,
    ) -> T {
        let track = self.track();
        let run = self.earlier + self.seconds(self.gauges.frames.get());
        let layout = self.layout.as_ref().filter(|_| self.has_run);
        let scene = layout.map(|layout| Scene {
            gauges: &self.gauges,
            route: &layout.route,
            reports_xruns: layout.choice.device.host.reports_xruns(),
            is_waiting: !matches!(self.link, Link::Up(..)),
            position: track.as_ref().map_or(run, |track| track.cue.seconds),
            track,
            presets: &self.settings.presets,
            peaks: &self.peaks,
            reductions: &self.reductions,
            is_recording: self.recorder.is_some(),
        });
        call(&mut *self.frontend, scene.as_ref(), &mut self.controller)
    }

    /// What is being played, and where in it.
    fn track(&self) -> Option<Track> {
        let OpenInput::File(decoder) = &self.input else {
            return None;
        };
        let rate = self.layout.as_ref().map_or(1, |layout| layout.choice.rate);
        Some(decoder.track(self.gauges.file_frames.get(), rate))
    }

    fn read_meters(&mut self, now: Instant) {
        self.peaks = self.controller.take_peaks();
        if now >= self.next_reductions {
            self.next_reductions = now + REDUCTION_SPAN;
            self.reductions = self.controller.take_reductions();
        }
        self.publish(now);
    }

    /// Says whether the rack may sleep in silence, and wakes the streams if it has work.
    fn mind_sleep(&self) {
        // Its clock stops while it sleeps, and a mute hides a tail that still rings.
        let may_sleep = !self.keeps_time && !self.controller.is_muted() && self.end.is_none();
        self.gauges.may_sleep.store(may_sleep, Relaxed);
        if let Link::Up(watchdog) = &self.link
            && (!may_sleep || self.controller.has_news())
        {
            watchdog.health.rouse();
        }
    }

    /// The length of some frames of the present connection.
    fn seconds(&self, frames: u64) -> f64 {
        match (&self.link, &self.layout) {
            (Link::Up(..), Some(layout)) => frames as f64 / f64::from(layout.choice.rate),
            _ => 0.0,
        }
    }

    fn next_wake(&self, now: Instant) -> Duration {
        let is_up = matches!(self.link, Link::Up(..));
        let is_dozing = self.gauges.is_dozing.load(Relaxed);
        let is_due = self.controller.is_busy() && !self.gauges.is_paused.load(Relaxed);
        let poll = match self.link {
            Link::Down(retry) => retry,
            _ if is_up && (is_due || self.stopping.load(Relaxed) || self.awaits_midi()) => {
                now + EAGER
            }
            _ if is_dozing => now + DROWSY,
            _ => now + CALM,
        };
        let save = self
            .watch
            .as_ref()
            .and_then(Watch::due)
            .filter(|_| self.can_reload());
        let times = [
            save,
            self.end,
            self.subscriptions.due,
            self.frontend.due().filter(|_| is_up && !is_dozing),
        ];
        times.into_iter().flatten().fold(poll, Instant::min) - now
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        let now = Instant::now();
        match event {
            Event::Interrupt => self.stop(now),
            Event::Wake => {}
            Event::Osc((request, sender)) => {
                let outcome = request.and_then(|request| self.obey_osc(request, sender, now));
                self.complain("OSC", outcome, now);
            }
            Event::Midi(message) => self.obey_midi(message),
            Event::Devices(Answer::Found(offers)) => self.found(offers, now)?,
            Event::Devices(Answer::Started(health)) => self.started(health)?,
            Event::Decoded(Ok(warnings)) => {
                for warning in warnings
                    .into_iter()
                    .filter(|text| self.said.insert(text.clone()))
                {
                    self.frontend.warn(&warning);
                }
            }
            Event::Decoded(Err(error)) if self.track().is_some_and(|track| track.count > 1) => {
                if self.skipped.insert(error.with_causes()) {
                    self.frontend.warn(&format_args!(
                        "{}; going on without it",
                        error.with_causes()
                    ));
                }
                self.failure = Some(Error::Skipped(self.skipped.len()));
            }
            Event::Decoded(Err(error)) => self.failure = Some(error),
        }
        Ok(())
    }

    fn complain(&mut self, source: &str, outcome: Result<(), String>, now: Instant) {
        if let Err(complaint) = outcome
            && now >= self.next_complaint
        {
            self.next_complaint = now + COMPLAINT_GAP;
            self.frontend.warn(&format_args!("{source}: {complaint}"));
        }
    }

    fn stop(&mut self, now: Instant) {
        let fades = !self.stopping.swap(true, Relaxed) && matches!(self.link, Link::Up(..));
        self.end_by(if fades { now + LAST_PATIENCE } else { now });
    }

    fn end_by(&mut self, time: Instant) {
        self.end = Some(self.end.map_or(time, |end| end.min(time)));
    }

    fn hear_from_callback(&mut self, now: Instant) {
        for fault in self.controller.poll() {
            self.frontend.warn(&format_args!(
                "{fault}; it is silent until the rack is reloaded"
            ));
        }
        if let Some(fault) = self.controller.take_guard_fault() {
            self.frontend.warn(&format_args!(
                "the guard's {fault}; the output is silent until you start again"
            ));
            self.failure = Some(Error::GuardFailed);
        }
        // A short file may be over before the news that the device has started.
        if self.has_run && self.gauges.finished.load(Relaxed) {
            // What the device still holds has yet to be heard.
            let (gauges, margin) = (&self.gauges, 0.05);
            let held =
                f64::from(gauges.output_latency.get()) + self.seconds(2 * gauges.period.get());
            self.end_by(now + Duration::from_secs_f64(held.min(5.0) + margin));
        }
    }

    /// Completes the recording so far. After a failure there is no more of it.
    fn finish_take(&mut self) {
        match self.recorder.as_mut().map(Recorder::finish) {
            Some(Ok(Some(message))) => self.frontend.note(&message),
            Some(Err(error)) => self.abandon_recording(error),
            _ => {}
        }
    }

    fn abandon_recording(&mut self, error: Error) {
        if self.end.is_none() {
            self.frontend.warn(&format_args!(
                "the recording has stopped: {}",
                error.with_causes()
            ));
        }
        (self.recorder, self.failure) = (None, Some(error));
    }

    fn finish(mut self, outcome: Result<()>) -> Result<()> {
        self.end = Some(Instant::now());
        self.show(|frontend, scene, _| frontend.close(scene));
        let lost_frames = self
            .recorder
            .as_ref()
            .map_or(0, |_| self.gauges.unrecorded.get());
        // The recording comes first, as closing a device can hang.
        self.finish_take();
        self.worker.finish(LAST_PATIENCE);
        if let clipped @ 1.. = self.gauges.clipped.get() {
            self.frontend.warn(&format_args!(
                "{clipped} samples went beyond full scale: lower the gain, or end the rack with `limiter`"
            ));
        }
        outcome?;
        if lost_frames > 0 {
            return Err(Error::RecordingLacks(lost_frames));
        }
        self.failure.map_or(Ok(()), Err)
    }
}

fn keeps_time(controller: &Controller) -> bool {
    let files = controller.guard().into_iter().chain([controller.file()]);
    files
        .flat_map(|file| file.description().items())
        .any(|item| {
            item.values().iter().any(|value| match value {
                Value::Automated(automation) => matches!(automation, Automation::Breakpoints(_)),
                Value::Audio(_) | Value::Recording(_) => item.effect().category != Category::Space,
                _ => false,
            })
        })
}
