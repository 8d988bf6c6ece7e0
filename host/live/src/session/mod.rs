//! The control thread, from the start of a run to its end.

mod link;
mod reloading;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use baton_control::Controller;
use baton_files::identity::Sources;

use crate::connection::Layout;
use crate::decoder::Decoder;
use crate::devices::{Answer, Worker};
use crate::error::{Error, Result};
use crate::event::{Event, Events, Waker};
use crate::frontend::{Action, Frontend, Scene};
use crate::realtime::Gauges;
use crate::recorder::Recorder;
use crate::remote::{self, Midi, OscRequest, Watch};
use crate::settings::{Buffering, Input, Settings};
use link::Link;

/// How often the callback's queue is read: when an answer is due, and otherwise.
const EAGER: Duration = Duration::from_millis(5);
const CALM: Duration = Duration::from_millis(200);
/// How long a fade-out, and then closing the devices, may take before the run ends regardless.
const LAST_PATIENCE: Duration = Duration::from_secs(2);
/// At most one complaint about OSC is shown in this time.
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
    /// Seconds of the run, and of the file, that went by before this connection.
    earlier: f64,
    earlier_in_file: f64,
    /// Why the devices are not in use, as last shown.
    trouble: String,
    recorder: Option<Recorder>,
    watch: Option<Watch>,
    midi: Midi,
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
        sources.add(controller.file().files());
        sources.add(controller.guard().map_or(&[], |guard| guard.files()));
        let input = match input {
            Input::File(playback) => {
                sources.add_input(&playback.path);
                OpenInput::File(Decoder::open(playback, events.sender(Event::Decoded))?)
            }
            Input::Device(buffering) => OpenInput::Device(buffering),
        };
        Ok(Self {
            input,
            controller,
            frontend,
            gauges: Arc::default(),
            worker: Worker::spawn(events.sender(Event::Devices))?,
            link: Link::Down(Instant::now()),
            last_attempt: Instant::now(),
            layout: None,
            has_run: false,
            earlier: 0.0,
            earlier_in_file: 0.0,
            trouble: String::new(),
            recorder: (settings.record.clone())
                .map(|path| Recorder::new(path, settings.replace, sources))
                .transpose()?,
            watch: None,
            midi: Midi::new(settings.midi.clone(), events.offerer(Event::Midi)),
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
            let address = remote::listen(address, self.events.sender(Event::Osc))?;
            self.frontend
                .note(&format_args!("listening for OSC on {address}"));
        }
        self.start_watching();
        match self.connect_midi() {
            Err(error) if self.midi.is_named() => return Err(error),
            Err(error) => self
                .frontend
                .warn(&format_args!("{error}, so `midi( )` does nothing")),
            Ok(()) => {}
        }
        Ok(())
    }

    fn connect_midi(&mut self) -> Result<()> {
        if self.midi.is_named() || self.controller.file().listens_to_midi() {
            for name in self.midi.connect()? {
                self.frontend
                    .note(&format_args!("listening to MIDI from {name}"));
            }
        }
        Ok(())
    }

    fn play(&mut self, received: &Receiver<Event>) -> Result<()> {
        let mut last = Instant::now();
        loop {
            let now = Instant::now();
            self.hear_from_callback(now);
            if self.end.is_some_and(|end| now >= end) {
                return Ok(());
            }
            self.tend_link(now, now - std::mem::replace(&mut last, now))?;
            self.reload_if_due(now);
            if self.recorder.as_ref().is_some_and(Recorder::has_failed) {
                self.finish_take();
            }
            match self.show(|frontend, scene, controller| frontend.refresh(now, scene?, controller))
            {
                Some(Action::Quit) => self.stop(now),
                Some(Action::Reload) => self.ask_for_reload(now),
                None => {}
            }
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
        let position = self.position();
        let layout = self.layout.as_ref().filter(|_| self.has_run);
        let scene = layout.map(|layout| Scene {
            gauges: &self.gauges,
            route: &layout.route,
            reports_xruns: layout.choice.device.host.reports_xruns(),
            is_waiting: !matches!(self.link, Link::Up(..)),
            track: match &self.input {
                OpenInput::File(decoder) => Some(&decoder.track),
                OpenInput::Device(_) => None,
            },
            position,
            is_recording: self.recorder.is_some(),
        });
        call(&mut *self.frontend, scene.as_ref(), &mut self.controller)
    }

    /// The seconds played: of the file, or else of the run.
    fn position(&self) -> f64 {
        match self.input {
            OpenInput::File(_) => {
                self.earlier_in_file + self.seconds(self.gauges.file_frames.get())
            }
            OpenInput::Device(_) => self.earlier + self.seconds(self.gauges.frames.get()),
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
        let poll = match self.link {
            Link::Down(retry) => retry,
            _ if is_up && (self.controller.is_busy() || self.stopping.load(Relaxed)) => now + EAGER,
            _ => now + CALM,
        };
        let save = self
            .watch
            .as_ref()
            .and_then(Watch::due)
            .filter(|_| self.can_reload());
        let times = [save, self.end, self.frontend.due().filter(|_| is_up)];
        times.into_iter().flatten().fold(poll, Instant::min) - now
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        let now = Instant::now();
        match event {
            Event::Interrupt => self.stop(now),
            Event::Wake => {}
            Event::Osc(request) => {
                if let Err(complaint) = request.and_then(|request| self.obey(request))
                    && now >= self.next_complaint
                {
                    self.next_complaint = now + COMPLAINT_GAP;
                    self.frontend.warn(&format_args!("OSC: {complaint}"));
                }
            }
            Event::Midi(message) => self.controller.midi(&message),
            Event::Devices(Answer::Found(offers)) => self.found(offers, now)?,
            Event::Devices(Answer::Started(running)) => self.started(running)?,
            Event::Decoded(Ok(warnings)) => warnings
                .into_iter()
                .for_each(|text| self.frontend.warn(&text)),
            Event::Decoded(Err(error)) => self.failure = Some(error),
        }
        Ok(())
    }

    fn obey(&mut self, request: OscRequest) -> Result<(), String> {
        let controller = &mut self.controller;
        let mut outcome = Ok(());
        match request {
            OscRequest::Stage { label, name, value } if name == "bypass" => {
                outcome = controller.bypass(&label, value >= 0.5)
            }
            OscRequest::Stage { label, name, value } => {
                outcome = controller.set(&label, &name, value)
            }
            OscRequest::Knob(name, value) => outcome = controller.turn(&name, value),
            OscRequest::Mute(muted) => controller.set_muted(muted),
            OscRequest::InputGain(db) => controller.set_input_gain_db(db),
        }
        outcome.map_err(|error| error.to_string())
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
        if self.gauges.finished.load(Relaxed) {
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
        self.worker.close(LAST_PATIENCE);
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
