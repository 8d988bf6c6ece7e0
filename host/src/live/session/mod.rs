//! The control thread, from the command line to the exit.

mod link;
mod reloading;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use baton_control::Controller;

use super::connection::Layout;
use super::decoder::Decoder;
use super::devices::Worker;
use super::event::{Event, Events};
use super::realtime::Gauges;
use super::recorder::Recorder;
use super::remote::{self, Midi, OscRequest, Touch, Watch};
use super::view::{Action, Scene, View};
use super::{Buffering, Settings, Source};
use crate::cli::terminal;
use link::Link;

/// How often the callback's queue is read: when an answer is due, and otherwise.
const EAGER: Duration = Duration::from_millis(5);
const CALM: Duration = Duration::from_millis(200);
/// How long a fade-out, and then closing the devices, may take before the run ends regardless.
const LAST_PATIENCE: Duration = Duration::from_secs(2);
/// At most one complaint about OSC is shown in this time.
const COMPLAINT_GAP: Duration = Duration::from_secs(1);

enum Input {
    File(Decoder),
    Device(Buffering),
}

struct Session {
    settings: Settings,
    input: Input,
    controller: Controller,
    view: View,
    gauges: Arc<Gauges>,
    worker: Worker,
    link: Link,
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

/// Plays until the source ends, the duration is up or the user stops it.
pub(crate) fn run(source: Source, settings: Settings) -> Result<()> {
    let (events, received) = Events::new();
    let mut session = Session::new(source, settings, &events)?;
    let interrupts = events.clone();
    ctrlc::set_handler(move || interrupts.send(Event::Interrupt)).context("cannot catch Ctrl-C")?;
    let outcome = session
        .listen(&events)
        .and_then(|()| session.play(&received, &events));
    // No thread may be left waiting for room in the queue.
    drop(received);
    session.finish(outcome)
}

impl Session {
    fn new(source: Source, settings: Settings, events: &Events) -> Result<Self> {
        let mut controller = Controller::new(settings.rack.load()?, &settings.rack.options()?);
        controller.set_input_gain_db(settings.input_gain_db);
        let input = match source {
            Source::Playback(playback) => Input::File(Decoder::open(playback, events.clone())?),
            Source::Device(buffering) => Input::Device(buffering),
        };
        Ok(Self {
            input,
            controller,
            view: View::new(settings.display),
            gauges: Arc::default(),
            worker: Worker::spawn(events.clone())?,
            link: Link::Down(Instant::now()),
            layout: None,
            has_run: false,
            earlier: 0.0,
            earlier_in_file: 0.0,
            trouble: String::new(),
            recorder: (settings.record.clone()).map(|path| Recorder::new(path, settings.force)),
            watch: None,
            midi: Midi::new(settings.midi.clone(), events.clone()),
            next_complaint: Instant::now(),
            end: None,
            stopping: Arc::default(),
            failure: None,
            settings,
        })
    }

    /// Opens every way in but the keyboard.
    fn listen(&mut self, events: &Events) -> Result<()> {
        if let Some(address) = self.settings.osc {
            let address = remote::listen(address, events.clone())?;
            self.view.note(format!("listening for OSC on {address}"));
        }
        self.start_watching(events);
        match self.connect_midi() {
            Err(error) if self.midi.is_named() => return Err(error),
            Err(error) => self
                .view
                .warn(format!("{error}, so `midi( )` does nothing")),
            Ok(()) => {}
        }
        Ok(())
    }

    fn connect_midi(&mut self) -> Result<()> {
        if self.midi.is_named() || !self.controller.file().midi().is_empty() {
            for name in self.midi.connect()? {
                self.view.note(format!("listening to MIDI from {name}"));
            }
        }
        Ok(())
    }

    fn play(&mut self, received: &Receiver<Event>, events: &Events) -> Result<()> {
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
            let scene = Scene {
                gauges: &self.gauges,
                layout: self.layout.as_ref(),
                trouble: (!matches!(self.link, Link::Up(..))).then_some(&self.trouble),
                file: self.input.file(),
                position: self.position(),
                is_recording: self.recorder.is_some(),
            };
            self.view.refresh(now, &scene, &mut self.controller);
            if let Ok(event) = received.recv_timeout(self.next_wake(now)) {
                self.handle(event, events)?;
            }
        }
    }

    /// The seconds played: of the file, or else of the run.
    fn position(&self) -> f64 {
        match self.input {
            Input::File(_) => self.earlier_in_file + self.seconds(self.gauges.file_frames.get()),
            Input::Device(_) => self.earlier + self.seconds(self.gauges.frames.get()),
        }
    }

    /// The length of some frames of the present connection.
    fn seconds(&self, frames: u64) -> f64 {
        match (&self.link, &self.layout) {
            (Link::Up(..), Some(layout)) => frames as f64 / f64::from(layout.rate),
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
        let times = [save, self.end, self.view.due().filter(|_| is_up)];
        times.into_iter().flatten().fold(poll, Instant::min) - now
    }

    fn handle(&mut self, event: Event, events: &Events) -> Result<()> {
        let now = Instant::now();
        match event {
            Event::Interrupt => self.stop(now),
            Event::Key(key) => match self.view.press(key, &mut self.controller) {
                Some(Action::Quit) => self.stop(now),
                Some(Action::Reload) => self.touch(Touch::Saved, now),
                None => {}
            },
            Event::File(touch) => self.touch(touch, now),
            Event::Osc(request) => {
                if let Err(complaint) = request.and_then(|request| self.obey(request))
                    && now >= self.next_complaint
                {
                    self.next_complaint = now + COMPLAINT_GAP;
                    self.view.warn(format!("OSC: {complaint}"));
                }
            }
            Event::Midi(message) => self.controller.midi(&message),
            Event::Found(offers) => self.found(offers, now)?,
            Event::Started(running) => self.started(running, now, events)?,
            Event::Decoded(Ok(warnings)) => {
                warnings.into_iter().for_each(|text| self.view.warn(text))
            }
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
            self.view
                .warn(format!("{fault}; it is silent until the rack is reloaded"));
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
            Some(Ok(Some(message))) => self.view.note(message),
            Some(Err(error)) => self.abandon_recording(error),
            _ => {}
        }
    }

    fn abandon_recording(&mut self, error: Error) {
        if self.end.is_none() {
            self.view
                .warn(format!("the recording has stopped: {error:#}"));
        }
        (self.recorder, self.failure) = (None, Some(error));
    }

    fn finish(mut self, outcome: Result<()>) -> Result<()> {
        self.end = Some(Instant::now());
        let summary = self.layout.as_ref().filter(|_| self.has_run);
        self.view
            .close(summary.map(|layout| (&*self.gauges, layout)));
        let lost_frames = self
            .recorder
            .as_ref()
            .map_or(0, |_| self.gauges.unrecorded.get());
        // The recording comes first, as closing a device can hang.
        self.finish_take();
        self.worker.close(LAST_PATIENCE);
        if let clipped @ 1.. = self.gauges.clipped.get() {
            terminal::warning(format_args!(
                "{clipped} samples went beyond full scale: lower the gain, or end the rack with `limiter`"
            ));
        }
        outcome?;
        if lost_frames > 0 {
            bail!("the recording lacks {lost_frames} frames, which could not be written in time");
        }
        self.failure.map_or(Ok(()), Err)
    }
}

impl Input {
    fn file(&self) -> Option<&Decoder> {
        match self {
            Self::File(decoder) => Some(decoder),
            Self::Device(_) => None,
        }
    }
}
